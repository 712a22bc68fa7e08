"""Downloads as the services that hand them out lay them out, and data that only look like them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from downloads import (
    CLOUD,
    FOREST,
    MSI,
    NDVI,
    OLI,
    flags,
    safe,
    saved,
    stac_item,
    stored,
    written,
)
from helpers import pixels, refusal, run
from osgeo import gdal

SCL = flags([4], [9], np.uint8)
LANDSAT = {f"SR_B{OLI[colour]}": stored(value, 2.75e-5, -0.2) for colour, value in FOREST.items()}
LANDSAT["QA_PIXEL"] = flags([21824], [22280])
SENTINEL = {**{MSI[colour]: stored(value) for colour, value in FOREST.items()}, "SCL": SCL}


def files(pattern, bands):
    return [saved(pattern.format(name), values) for name, values in bands.items()]


def stack(path, bands):
    return [saved(path, np.array(list(bands.values())), names=list(bands))]


def appeears_hls():
    bands = {f"B0{OLI[colour]}": stored(value, dtype=np.int16) for colour, value in FOREST.items()}
    bands["Fmask"] = flags([64], [66], np.uint8)
    return files("HLSL30.020_{}_doy2020011_aid0001_33N.tif", bands)


def collection_1_ard():
    bands = {f"SRB{OLI[colour]}": stored(value, dtype=np.int16) for colour, value in FOREST.items()}
    bands.update(PIXELQA=flags([322], [480]), RADSATQA=SCL, LINEAGEQA=SCL, SRAEROSOLQA=SCL)
    return files("LC08_CU_027009_20130701_20170729_C01_V01_{}.tif", bands)


def earth_search_collection_1():
    """With a probability that is called "cloud", and more bands in the near infrared."""
    path = Path(stac_item())
    item = json.loads(path.read_text())
    saved(path.with_name("CLD_20m.tif"), flags([0, 3, 10], [90], np.uint8))
    item["assets"]["cloud"] = {"href": "CLD_20m.tif"}
    for key, name, micrometres in (("rededge3", "B07.tif", 0.783), ("nir08", "B8A.tif", 0.865)):
        saved(path.with_name(name), stored(0.2))
        item["assets"][key] = {"href": name, "bands": [{"eo:center_wavelength": micrometres}]}
    saved(path.with_name("TCI.tif"), np.array([SCL] * 3))
    colours = [{"common_name": colour} for colour in ("red", "green", "blue")]
    item["assets"]["visual"] = {"href": "TCI.tif", "roles": ["data"], "eo:bands": colours}
    path.write_text(json.dumps(item))
    return [str(path)]


def two_tiles_in_one_export():
    bands = {}
    for tile, columns in (("T33TWL", np.arange(20) < 12), ("T33TWM", np.arange(20) > 8)):
        for name, values in SENTINEL.items():
            scene = f"20210815T095031_20210815T095630_{tile}"
            bands[f"{scene}_{name.replace('B0', 'B')}"] = values * columns
    return stack("export.tif", bands)


def level_1c():
    scene = "S2A_MSIL1C_20210815T095031_N0301_R079_T33TWL_20210815T170000.SAFE/GRANULE/L1C/"
    bands = {name: values for name, values in SENTINEL.items() if name != "SCL"}
    cloud_cirrus_snow = np.array([CLOUD, 0 * CLOUD, ~CLOUD], np.uint8)
    mask = saved(f"{scene}QI_DATA/MSK_CLASSI_B00.tif", cloud_cirrus_snow)
    return [*files(scene + "IMG_DATA/T33TWL_20210815T095031_{}.tif", bands), mask]


LAYOUTS = {
    "HLS from AppEEARS": appeears_hls,
    "Landsat from AppEEARS": lambda: files("L08.002_{}_CU_doy2020011_aid0001.tif", LANDSAT),
    "ARD": lambda: files(
        "LC08_CU_003009_20200105_20210504_02_{}.TIF", {**LANDSAT, "QA_LINEAGE": SCL}
    ),
    "ARD of Collection 1": collection_1_ard,
    "Landsat from Earth Engine": lambda: stack("export.tif", LANDSAT),
    "words after the band": lambda: files(
        "LC08_L2SP_190028_20200105_20220101_02_T1_{}_of_my_study_area.tif", LANDSAT
    ),
    "Earth Search's Collection 1": earth_search_collection_1,
    "two tiles in one export": two_tiles_in_one_export,
    "Level 1C": level_1c,
    "bare names beside an SCL": lambda: files("{}.tif", SENTINEL),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_by_path_and_as_its_folder(layout):
    for given in (LAYOUTS[layout](), ["."]):
        (ndvi,) = written("derivebands", given, INDICES=["ndvi"]).values()
        assert np.array_equal(np.isnan(ndvi), CLOUD)
        assert ndvi[~CLOUD] == pytest.approx(NDVI, abs=2e-3)


def test_collection_1_ard_is_reflectance_without_its_quality_bands():
    bands = written("fillgaps", collection_1_ard())
    means = [band[~CLOUD].mean() for band in bands.values()]
    assert means == pytest.approx(list(FOREST.values()))


def test_the_logos_in_a_product_are_passed_over():
    folder = safe()
    (folder / "HTML").mkdir()
    gdal.Translate(str(folder / "HTML" / "banner_1.png"), saved("logo.tif", SCL)).Close()
    (folder / "HTML" / "banner_1.png.aux.xml").unlink()
    named = folder.rename("S2A_MSIL2A_20230823T095559_N0509_R122_T33TWL_20230823T124759.SAFE")
    everything = [str(path) for path in named.rglob("*.*")]
    assert len(written("fillgaps", everything)) == len(FOREST)


def test_an_unpacked_scene_stands_only_for_its_own_archive():
    for day in ("2020-01-05", "2020-03-05"):
        saved(f"{day}/B04.tif", stored(0.1))
        shutil.make_archive(day, "zip", day)
    shutil.rmtree("2020-03-05")
    assert list(written("fillgaps", ["."])) == ["2020-01-05 b4", "2020-03-05 b4"]


def test_an_item_is_read_in_a_folder_that_begins_as_gdals_own_paths_do():
    Path("vsingh").mkdir()
    folder = Path(shutil.move(Path(stac_item()).parent, "vsingh"))
    paths = [str(folder / f"{name}.tif") for name in ("B04", "B08")]
    assert "from the STAC item" in run("derivebands", INPUT=paths)["log"]


def test_dated_tiles_are_one_mosaic_unless_a_place_has_two_dates():
    west = saved("USGS_13_n40w106_20220331.tif", stored(0.1))
    east = saved("USGS_13_n40w105_20230602.tif", stored(0.2), column=20)
    assert pixels(run("fillgaps", INPUT=[west, east])["OUTPUT"]).shape == (20, 40)
    again = saved("USGS_13_n40w106_20240331.tif", stored(0.3))
    assert pixels(run("fillgaps", INPUT=[west, again])["OUTPUT"]).shape == (2, 20, 20)


@pytest.mark.parametrize(
    ("dates", "names"),
    [(("2", "9", "10"), ("red", "nir")), (("mar", "apr", "may"), ())],
    ids=["numbered", "months with unnamed bands"],
)
def test_a_sorted_listing_of_stacks_is_put_in_the_order_of_time(dates, names):
    images = np.ones((3, 2, 20, 20), np.float32) * np.arange(1, 7).reshape(3, 2, 1, 1)
    holed = images.copy()
    holed[1, :, CLOUD] = np.nan
    paths = [saved(f"scene_{date}.tif", image, names=names) for date, image in zip(dates, holed)]
    filled = pixels(run("fillgaps", INPUT=sorted(paths))["OUTPUT"])
    assert filled == pytest.approx(images.reshape(6, 20, 20))


def test_the_bands_of_a_scene_that_is_named_for_a_month_are_no_series():
    scene = saved("scene_may.tif", np.array([stored(value) for value in FOREST.values()]))
    assert "like one date" in refusal("fillgaps", INPUT=[scene, saved("dem.tif", stored(0.1))])


def test_statistics_of_one_index_are_told_apart_in_any_order():
    names = ["min_2020-01-01", "max_2020-01-01", "max_2020-06-01", "min_2020-06-01"]
    levels = [0.1, 0.8, np.nan, 0.1]
    images = [np.where(CLOUD, level, 0.5).astype(np.float32) for level in levels]
    paths = [saved(f"ndvi_{name}.tif", image) for name, image in zip(names, images)]
    assert written("fillgaps", paths)["ndvi_max_2020-06-01"][CLOUD] == pytest.approx(0.8)


def test_the_ranks_of_viirs_are_not_read_as_those_of_modis():
    name = "VNP13A1.002__500_m_16_days_{}_doy2020001_aid0001.tif"
    paths = files(name, {"NDVI": stored(0.5), "pixel_reliability": flags([0, 3], [9])})
    assert "Kind of mask" in refusal("kmeansraster", INPUT=paths)


def test_a_mask_in_the_folder_is_not_taken_for_a_band():
    saved("ndvi.tif", stored(0.5))
    mask = saved("mask.tif", CLOUD.astype(np.uint8))
    assert "Set Kind of mask" in refusal("fillgaps", INPUT=["."])
    unnamed = shutil.move(mask, Path("bad.tif").absolute())
    bands = written("fillgaps", ["."], EXCLUDE_RASTER=[str(unnamed)], EXCLUDE_KIND="nonzero")
    assert list(bands) == ["ndvi"]
    assert np.array_equal(np.isnan(bands["ndvi"]), CLOUD)


def test_a_file_that_is_given_beside_its_folder_counts_once():
    saved("scene/slope.tif", stored(0.5))
    saved("scene/dem.tif", stored(0.1))
    log = run("kmeansraster", INPUT=["scene/dem.tif", "scene"], CLUSTERS=1)["log"]
    assert "Bands: dem, slope\n" in log
