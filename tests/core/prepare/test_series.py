"""Reading dates and variables from names, and filling a series."""

import numpy as np
import pytest
from seasons import clouds, interpolated

from landclass.core.prepare import series
from landclass.core.prepare.band_names import BandLabel, read_label
from landclass.core.prepare.dates import date_text
from landclass.core.prepare.interpolation import Filling
from landclass.core.prepare.over_time import median


@pytest.mark.parametrize(
    ("name", "day", "variable"),
    [
        ("LC08_L2SP_190028_20200105_20200823_02_T1_SR_B4", "2020-01-05", "red"),
        ("LE07_L2SP_190028_20200113_20200823_02_T1_SR_B4", "2020-01-13", "nir"),
        ("LE70220491999322EDC01_B3", "1999-11-18", "red"),
        ("T34UCF_20230823T095559_B8A_20m", "2023-08-23", "nir08"),
        ("20200103T100401_20200104T100400_T33TWM_B11", "2020-01-03", "swir1"),
        ("HLS.L30.T33TWM.2020060T100401.v2.0.B05", "2020-02-29", "nir"),
        ("MOD13Q1.061__250m_16_days_NDVI_doy2012017_aid0001", "2012-01-17", "ndvi"),
        ("2020_03_05_EVI", "2020-03-05", "evi"),
        ("X2020.03.05", "2020-03-05", "x"),
        ("Near infrared", None, "nir"),
        ("lsat7_2000_10", None, ""),
        ("tile_20201341", None, "tile"),
    ],
)
def test_names_as_products_write_them(name, day, variable):
    label = read_label(name)
    assert (label.day and date_text(label.day), label.variable) == (day, variable)


def found_in(*names):
    labels = series.by_dates([*map(read_label, names)])
    return series.tracks(labels) or series.tracks(series.by_names(labels))


def test_which_names_make_a_series():
    assert found_in("20200301_B4", "20200301_B8", "dem", "20200101_B8", "20200101_B4") == {
        "b4": [4, 0],
        "b8": [3, 1],
    }
    assert found_in("2020-01-01", "2020-02-01", "2020-02-01", "2020-03-01") == {
        "band 1": [0, 1, 2, 3]
    }
    assert found_in("B4", "B8", "B4_1", "B8_1", "B4_2", "B8_2") == {
        "b4": [0, 2, 4],
        "b8": [1, 3, 5],
    }
    assert found_in("Jan", "Feb", "Mar") == {"band 1": [0, 1, 2]}
    assert not found_in("20200301_B2", "20200301_B3", "20200301_B4", "dem_20190101")
    assert not found_in("ndvi_min", "ndvi_mean", "ndvi_max")
    assert not found_in("PC1", "PC2", "PC3")


def test_clouds_are_told_from_a_ragged_edge_and_from_stripes():
    assert series.look_like_clouds(clouds())
    assert series.look_like_clouds(np.repeat(clouds(4), 3, axis=0))
    column, row = np.meshgrid(np.arange(60), np.arange(60))
    assert not series.look_like_clouds(np.array([column + row // 5 < 3 * n for n in range(6)]))
    stripes = [(row + column // 9 + (n + column) % 7 // 6) % 20 < 6 for n in range(6)]
    assert not series.look_like_clouds(np.array(stripes))


@pytest.mark.parametrize(("dates", "dtype"), [(9, np.uint16), (255, np.float32), (300, float)])
def test_filling_is_linear_interpolation(dates, dtype):
    rng = np.random.default_rng(dates)
    days = 730_000 + np.cumsum(rng.integers(1, 30, dates))
    values = rng.integers(0, 60_000, (dates, 4, 5)).astype(dtype)
    hidden = rng.random(values.shape) < 0.5
    hidden[2:4] = False
    wanted = np.append(days, rng.integers(days[0] - 20, days[-1] + 20, 9))
    sources, targets = ([BandLabel("", "v", day, 0) for day in one] for one in (days, wanted))
    found, unfit = Filling(sources, targets).apply(
        values.reshape(dates, -1), list(hidden.reshape(dates, -1))
    )
    expected = interpolated(values, hidden, days, wanted).reshape(len(wanted), -1)
    assert found == pytest.approx(expected, abs=0.02)
    assert not unfit.any()


def test_a_pixel_needs_a_fair_share_of_clear_dates():
    labels = series.in_order([BandLabel("")] * 20, 1)
    gaps = list(np.arange(20)[:, None] >= [0, 1, 2, 3, 10])
    values = np.where(gaps, np.nan, 1)
    assert Filling(labels, labels).apply(values, gaps)[1].tolist() == [1, 1, 1, 0, 0]
    assert Filling(labels, labels, 0).apply(values, gaps)[1].tolist() == [1, 0, 0, 0, 0]
    assert Filling(labels, labels, 0.55).apply(values, gaps)[1].all()


@pytest.mark.parametrize("dates", [1, 2, 3, 6, 7, 13, 32, 40, 41])
def test_the_median_of_the_clear_dates(dates):
    rng = np.random.default_rng(dates)
    values, gaps = rng.random((dates, 500), np.float32), rng.random((dates, 500)) < 0.4
    never = median(list(values), list(gaps), out := np.empty(500, np.float32))
    assert np.array_equal(never, gaps.all(axis=0))
    expected = np.ma.median(np.ma.array(values, mask=gaps), axis=0)
    assert out[~never] == pytest.approx(expected.compressed())


def test_months_across_new_year_and_percentiles():
    assert found_in("dec", "feb", "jan", "nov") == {"band 1": [3, 0, 2, 1]}
    assert found_in("ndvi_1", "ndvi_10", "ndvi_2") == {"ndvi": [0, 2, 1]}
    assert not found_in("NDVI_10", "NDVI_50", "NDVI_90")
