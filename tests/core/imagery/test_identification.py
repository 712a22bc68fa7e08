"""What names, metadata and specifications make of a band, and the look-alikes that they spare."""

import numpy as np
import pytest

from landclass.core.imagery.band_facts import BandRole, Declared
from landclass.core.imagery.calibration import with_units
from landclass.core.imagery.identification import colours_by_wavelength, identify
from landclass.core.imagery.untagged_fill import markers_among
from landclass.core.prepare.dates import axis_day, date_text
from landclass.core.prepare.products import SENTINEL2_OFFSET, TEN_THOUSANDTHS, product_in
from landclass.core.prepare.quality import MaskKind, fmasks_possible, kinds_named
from landclass.core.prepare.units import Conversion, possible
from landclass.core.prepare.words import measure_in

LC08 = "LC08_L2SP_190028_20200105_20200823_02_T1"


@pytest.mark.parametrize(
    ("name", "variable", "role", "units"),
    [
        (f"{LC08}_SR_B4", "red", "GROUND", (2.75e-5, -0.2)),
        (f"{LC08}_nir08", "nir", "GROUND", (2.75e-5, -0.2)),
        (f"{LC08}_ST_B10", "thermal", "MINOR", (0.00341802, 149)),
        (f"{LC08}_ST_EMIS", "", "AUXILIARY", None),
        (f"{LC08}_SR_B4_ndvi", "ndvi", "GROUND", None),
        ("LE07_L2SP_190028_20200113_20200823_02_T1_SR_B4", "nir", "GROUND", (2.75e-5, -0.2)),
        ("LT05_L1TP_190028_20000113_20160823_01_T1_sr_band3", "red", "GROUND", (1e-4, 0)),
        ("LC08_190028_20200105_SR_B5", "nir", "GROUND", (2.75e-5, -0.2)),
        ("HLS.L30.T33TWM.2020060T100401.v2.0.B09", "cirrus", "MINOR", (1e-4, 0)),
        ("HLS.S30.T33TWM.2020060T100401.v2.0.B09", "vapour", "MINOR", (1e-4, 0)),
        ("HLS.S30.T33TWM.2020060T100401.v2.0.B8A", "nir", "GROUND", (1e-4, 0)),
        ("HLS.S30.T33TWM.2020060T100401.v2.0.VZA", "", "AUXILIARY", None),
        ("T33TWM_20200105T100401_B05_20m", "rededge1", "GROUND", (1e-4, 0)),
        ("MOD13Q1.061__250m_16_days_NDVI_doy2014145000000_aid0001", "ndvi", "GROUND", (1e-4, 0)),
        ("MOD13Q1.061__250m_16_days_VI_Quality_doy2014145_aid0001", "", "MASK", None),
        ("MOD09GA.061_state_1km_1_doy2014145_aid0001", "", "MASK", None),
        ("MCD43A4.061_Nadir_Reflectance_Band1_doy2020011_aid0001", "red", "GROUND", (1e-4, 0)),
        ("MCD43A4.061_BRDF_Albedo_Band_Mandatory_Quality_Band1", "", "AUXILIARY", None),
        ("MOD11A2.061_QC_Day_doy2020001_aid0001", "", "AUXILIARY", None),
        ("S1A_IW_20200107T050505_DVP_RTC30_G_gpuned_ABCD_VV", "vv", "GROUND", None),
        ("S1A_IW_20200107T050505_DVP_RTC30_G_gpuned_ABCD_area", "", "AUXILIARY", None),
        ("OPERA_L2_RTC-S1_T069-147170-IW1_20200107T050505Z_v1.0_mask", "", "AUXILIARY", None),
        ("2021-08-15-00_00_Sentinel-2_L2A_dataMask_(Raw)", "", "MASK", None),
        ("1km Reflectance Data State QA", "", "MASK", None),
        ("CLD_20m", "", "MASK", None),
        ("cld", "cld", "GROUND", None),
        ("green_bay_B2", "b2", "GROUND", None),
        ("Blue_Nile_ndvi", "ndvi", "GROUND", None),
        ("red_river_clouds", "", "MASK", None),
        ("B04", "b4", "GROUND", None),
        ("model13q1_red", "red", "GROUND", None),
        ("snow_depth", "snow depth", "GROUND", None),
    ],
)
def test_a_files_name(name, variable, role, units):
    facts = identify(Declared(file_name=name))
    assert facts.role is BandRole[role]
    assert facts.label.variable == variable or not variable
    assert [(own.scale, own.offset) for own in facts.conversions] == ([units] if units else [])


def test_a_layer_that_was_saved_in_a_products_folder_is_not_of_it():
    assert identify(Declared(file_name="B4", folders=(LC08,))).is_of_product
    assert identify(Declared(file_name="dem", folders=(LC08,))).product is None
    assert product_in("block08_l2sp_survey") is None


def test_metadata_come_before_the_specification():
    name = "T33TWM_20230105T100401_B04"
    assert identify(Declared(file_name=name)).conversions == (TEN_THOUSANDTHS, SENTINEL2_OFFSET)
    stated = identify(Declared(file_name=name, metadata={"BOA_ADD_OFFSET": "-1250"}))
    assert stated.conversions == with_units(stated).conversions == (Conversion(1e-4, -0.125),)


def test_values_rule_out_only_what_is_impossible():
    both = [TEN_THOUSANDTHS, SENTINEL2_OFFSET]
    assert possible(both, [np.array([300.0]), np.array([3000.0])], -0.03) == [TEN_THOUSANDTHS]
    assert possible(both, [np.array([1300.0]), np.array([4000.0])], -0.03) == both
    assert possible(both, [np.array([0.3])], -0.03) == []


def test_each_colour_goes_to_the_nearest_wavelength():
    lengths = [0.443, 0.49, 0.531, 0.565, 0.61, 0.665, None, 0.865]
    assert colours_by_wavelength(lengths) == ["", "blue", "", "green", "", "red", "", "nir"]


def test_names_of_masks_and_measures():
    assert kinds_named("SCL, Scene Classification") == (MaskKind.SCL,)
    assert kinds_named("scene_clouds_20200101") == (MaskKind.NONZERO,)
    assert not kinds_named("point_cloud")
    assert (measure_in("coastal_blue"), measure_in("green_i")) == ("coastal", "green1")
    assert fmasks_possible(np.array([1, 2, 3]), 0) == [MaskKind.PYTHON_FMASK]
    assert fmasks_possible(np.array([1, 2, 3]), 255) == [MaskKind.FMASK]


@pytest.mark.parametrize(
    ("elapsed", "units", "calendar", "day"),
    [
        (59, "days since 2000-01-01", "gregorian", "2000-02-29"),
        (7300 + 59, "days since 1980-01-01", "noleap", "2000-03-01"),
        (59, "days since 2001-1-1", "360_day", "2001-02-28"),
        (13, "months since 2000-01-15", "", "2001-02-15"),
        (13, "hours since 2000-01-01 12:00", "", "2000-01-02"),
    ],
)
def test_calendars(elapsed, units, calendar, day):
    assert date_text(axis_day(elapsed, units, calendar)) == day
    assert axis_day(elapsed, "metres", calendar) is None


def test_a_marker_that_real_values_run_through_is_a_value():
    assert -9999 in markers_among(np.array([-9999.0, -50]))
    assert -9999 not in markers_among(np.arange(-10_500.0, -9_500))
