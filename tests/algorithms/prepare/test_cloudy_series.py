"""A cloudy series as each provider delivers it, read with default settings."""

import os
from contextlib import ExitStack

import numpy as np
import pytest
from helpers import (
    NORTH,
    WEST,
    box,
    clouds_file,
    fields,
    fresh,
    pixels,
    raster,
    refusal,
    run,
    vector,
    xy,
)
from osgeo import gdal
from partitions import same_partition
from qgis.core import QgsProject
from seasons import CROP, DAYS, SIZE, clouds, greenness, interpolated, named
from toolbox import load

from landclass.geodata.panel_state.made_from import read_origin
from landclass.geodata.raster import stack

VALUES, HIDDEN = greenness(), clouds()
HOLED = np.where(HIDDEN, np.float32("nan"), VALUES)
FILLED = interpolated(VALUES, HIDDEN)


def means(layers, **options):
    """What the reader gives under three parcels, (bands, parcels), and the log."""
    parcels = vector([box(10 * stripe, 3, 10, 9) for stripe in range(3)])
    made = run("kmeansvector", INPUT=parcels, RASTERS=layers, CLUSTERS=1, **options)
    table = fields(made["OUTPUT"])
    return np.array([table[name] for name in table if name.startswith("mean_")]), made["log"]


def under_parcels(image):
    return image[:, 3:12].reshape(len(image), 9, 3, 10).mean(axis=(1, 3))


def files(image, pattern):
    return [raster(band, path=name) for band, name in zip(image, named(pattern=pattern))]


def stacked(paths):
    gdal.BuildVRT(path := fresh(".vrt"), paths, separate=True).Close()
    return path


def dated_in_metadata():
    paths = [raster(band) for band in HOLED]
    for path, day in zip(paths, named()):
        with gdal.Open(path, gdal.GA_Update) as dataset:
            dataset.SetMetadataItem("DATE_ACQUIRED", day)
    return paths


def masked_by(masks):
    return [raster(np.where(HIDDEN, 0.9, VALUES), names=named())], {"EXCLUDE_RASTER": masks}


DATED = {
    "descriptions": lambda: ([raster(HOLED, names=named())], {}),
    "file names": lambda: (files(HOLED, "ndvi_{:%Y%m%d}.tif"), {}),
    "a VRT of dated files": lambda: ([stacked(files(HOLED, "MOD13Q1.A{:%Y%j}.NDVI.tif"))], {}),
    "metadata": lambda: (dated_in_metadata(), {}),
    "stated": lambda: ([raster(HOLED)], {"DATES": ", ".join(named())}),
    "clouds as -9999": lambda: ([raster(np.where(HIDDEN, -9999, VALUES), names=named())], {}),
    "clouds as 0": lambda: ([raster(VALUES * ~HIDDEN, names=named(pattern="NDVI_{:%Y%m%d}"))], {}),
    "a mask band a date": lambda: masked_by(clouds_file(HIDDEN)),
    "mask files out of order": lambda: masked_by(
        files(HIDDEN.astype(np.uint8), "cloud_{:%Y%m%d}.tif")[::-1]
    ),
}


@pytest.mark.parametrize("kind", DATED)
def test_gaps_are_interpolated_between_the_dates(kind):
    layers, options = DATED[kind]()
    found, log = means(layers, **options)
    assert found == pytest.approx(under_parcels(FILLED), abs=1e-6)
    assert "12 dates from 2021-01-05 to 2021-12-11" in log
    assert f"{HIDDEN.mean():.1%} of the values are gaps" in log


@pytest.mark.parametrize("told_by", ["masks", "the user"])
def test_undated_bands_are_taken_in_order_and_band_by_band(told_by):
    image = np.stack([VALUES + 1, 5 - VALUES], axis=1).reshape(-1, SIZE, SIZE)
    gaps = np.repeat(HIDDEN, 2, axis=0)
    fill, options = {
        "masks": (9, {"EXCLUDE_RASTER": clouds_file(HIDDEN)}),
        "the user": (np.nan, {"BANDS_PER_DATE": 2}),
    }[told_by]
    found, log = means([raster(np.where(gaps, fill, image))], **options)
    expected = under_parcels(interpolated(VALUES, HIDDEN, np.arange(12)))
    assert found[::2] == pytest.approx(expected + 1, abs=1e-5)
    assert found[1::2] == pytest.approx(5 - expected, abs=1e-5)
    assert "12 dates, evenly spaced" in log
    assert "2 on each date" in log


def test_landsat_files_mask_themselves_and_the_sensors_are_matched_by_colour():
    paths = []
    for step, day in enumerate(named(pattern="{:%Y%m%d}")[:6]):
        sensor, red, nir = ("LE07", 3, 4) if step % 2 else ("LC08", 4, 5)
        bands = {
            f"SR_B{red}": np.where(HIDDEN[step], 40_000, 9_000 + 10 * DAYS[step]),
            f"SR_B{nir}": np.where(HIDDEN[step], 40_000, 20_000),
            "QA_PIXEL": np.where(HIDDEN[step], 22_280, 21_824),
            "QA_RADSAT": 0 * CROP,
        }
        for name, values in bands.items():
            path = f"{sensor}_L2SP_190028_{day}_20220101_02_T1_{name}.TIF"
            paths.append(raster(values.astype(np.uint16), path=path))
    found, log = means(paths)
    ramp = np.broadcast_to(9_000 + 10 * DAYS[:6, None, None], HIDDEN[:6].shape)
    red = under_parcels(interpolated(ramp, HIDDEN[:6], DAYS[:6])) * 2.75e-5 - 0.2
    assert found[::2] == pytest.approx(red, abs=1e-6)
    assert found[1::2] == pytest.approx(0.35)
    assert "2 on each date: red, nir" in log


def test_every_pixel_is_mapped_in_any_blocks_and_a_cloudy_date_is_named(monkeypatch):
    image = HOLED.copy()
    image[4, 1:] = np.nan
    image[1:, 20, 20] = np.nan
    assert np.isnan(image).any(axis=0).all()
    made = run("kmeansraster", INPUT=[raster(image, names=named())], CLUSTERS=3, OUTPUT_TABLE=True)
    found = pixels(made["OUTPUT"])
    assert np.argwhere(found == 0).tolist() == [[20, 20]]
    assert same_partition(found[found > 0], CROP[found > 0])
    assert "are dropped: 2021-04-20." in made["log"]
    assert "too few clear dates" in made["log"]
    assert "mean_2021-04-20" not in fields(made["OUTPUT_TABLE"])
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 256)
    tiled = raster(image, names=named(), options=["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16"])
    assert run("kmeansraster", INPUT=[tiled], CLUSTERS=3)["SSE"] == pytest.approx(made["SSE"])


def test_dates_on_different_grids_are_one_series():
    paths = files(HOLED, "ndvi_{:%Y%m%d}.tif")
    raster(HOLED[5, :, 10:], transform=(WEST + 300, 30, 0, NORTH, 0, -30), path=paths[5])
    hidden = HIDDEN.copy()
    hidden[5, :, :10] = True
    assert means(paths)[0] == pytest.approx(under_parcels(interpolated(VALUES, hidden)), abs=1e-6)


@pytest.mark.parametrize("pixel", [30, 90], ids=["on its grid", "on another"])
@pytest.mark.parametrize("masked", [False, True])
def test_a_dem_beside_an_undated_series_is_no_date(pixel, masked):
    dem = raster(np.full((900 // pixel,) * 2, 700), transform=(WEST, pixel, 0, NORTH, 0, -pixel))
    options = {"EXCLUDE_RASTER": clouds_file(HIDDEN)} if masked else {"BANDS_PER_DATE": 1}
    found, _ = means([raster(VALUES if masked else HOLED), dem], **options)
    expected = under_parcels(interpolated(VALUES, HIDDEN, np.arange(12)))
    assert found == pytest.approx(np.vstack([expected, [700] * 3]), abs=1e-4)


def test_the_panel_can_read_the_image_again_as_it_was_clustered():
    masks = clouds_file(HIDDEN)
    options = {"INPUT": [raster(VALUES)], "EXCLUDE_RASTER": masks, "EXCLUDE_BUFFER": 1}
    (layer,) = load("kmeansraster", ["OUTPUT"], "TEMPORARY_OUTPUT", **options)[1].values()
    values = read_origin(layer).values
    QgsProject.instance().clear()
    assert (values["EXCLUDE_RASTER"], values["EXCLUDE_BUFFER"]) == ([masks], "1")


def test_a_single_scene_keeps_its_ragged_edge():
    ragged = np.arange(SIZE) < np.arange(6)[:, None, None]
    made = run("kmeansraster", INPUT=[raster(np.where(ragged, np.nan, VALUES[:6]))])
    assert np.array_equal(pixels(made["OUTPUT"]) == 0, np.tile(np.arange(SIZE) < 5, (SIZE, 1)))


def test_dry_days_are_not_gaps():
    rain = np.random.default_rng(0).gamma(1, 8, VALUES.shape) * ~HIDDEN
    found, _ = means([raster(rain, names=named(pattern="rain_{:%Y%m%d}"))])
    assert found == pytest.approx(under_parcels(rain))


def test_gaps_that_cannot_be_filled_do_not_blame_the_crs():
    image, parcels = [raster(HOLED, names=named())], vector([box(0, 0, 9, 9)])
    assert "state their dates" in refusal("kmeansraster", INPUT=image, DATES="none")
    message = refusal("kmeansvector", INPUT=parcels, RASTERS=image, MIN_CLEAR=99)
    assert "least share of clear dates" in message
    assert "CRS" not in message
    lines = vector([f"LINESTRING ({xy(1, 1)}, {xy(5, 5)})"])
    assert "buffer lines" in refusal("kmeansvector", INPUT=lines, RASTERS=image)
    assert "CRS" in refusal("kmeansvector", INPUT=vector([box(900, 900)]), RASTERS=image)
    five_masks = clouds_file(HIDDEN[:5])
    assert "5 masks" in refusal("kmeansraster", INPUT=image, EXCLUDE_RASTER=five_masks)
    assert "not a date" in refusal("kmeansraster", INPUT=image, DATES="spring")


@pytest.fixture
def model():
    image = HOLED.copy()
    image[4] = np.nan
    return run("kmeansraster", INPUT=[raster(image, names=named())], CLUSTERS=3, OUTPUT_MODEL=True)


def test_a_model_applies_to_another_year_with_other_dates_names_and_clouds(model):
    days = np.arange(12, 366, 24)
    image = np.where(clouds(len(days), 1), np.nan, greenness(days, 1))
    later = raster(image, names=named(days, 2024, "{:%Y%m%d}_NDVI"))
    made = run("applymodel", INPUT=[later], MODEL=model["OUTPUT_MODEL"])
    assert np.array_equal(pixels(made["OUTPUT"]), pixels(model["OUTPUT"]))
    assert "“2021-01-20” ← “2024-01-20 ndvi”" in made["log"]
    spring = {"INPUT": [later], "BANDS": "1-5", "MODEL": model["OUTPUT_MODEL"]}
    assert "same seasons" in refusal("applymodel", **spring)


@pytest.mark.parametrize("names", [named(), ()], ids=["dated", "undated"])
def test_tiles_get_the_whole_scenes_map_though_their_cloudy_dates_differ(names):
    options = {"CLUSTERS": 12, "OUTPUT_MODEL": True, "BANDS_PER_DATE": None if names else 1}
    whole = run("kmeansraster", INPUT=[raster(HOLED, names=names)], **options)
    for rows in (slice(8), slice(8, SIZE)):
        tile = raster(HOLED[:, rows], names=names)
        made = run("applymodel", INPUT=[tile], MODEL=whole["OUTPUT_MODEL"])
        assert np.array_equal(pixels(made["OUTPUT"]), pixels(whole["OUTPUT"])[rows])


def test_slovenia(data):
    folder = data / "slovenia-ndvi"
    image, masks = [str(folder / "ndvi.tif")], str(folder / "clouds.tif")
    assert pixels(run("kmeansraster", INPUT=image, EXCLUDE_RASTER=masks)["OUTPUT"]).all()
    parcels = str(folder / "parcels.gpkg")
    made = run("regionsvector", INPUT=parcels, RASTERS=image, EXCLUDE_RASTER=masks)
    assert None not in fields(made["OUTPUT"])[made["FIELD"]]


def test_a_model_of_parcels_applies_to_another_year():
    parcels = vector([box(10 * stripe, row, 10, 9) for stripe in range(3) for row in (0, 15)])
    first = [raster(HOLED, names=named())]
    made = run("kmeansvector", INPUT=parcels, RASTERS=first, CLUSTERS=3, OUTPUT_MODEL=True)
    days = np.arange(12, 366, 24)
    image = np.where(clouds(len(days), 1), np.nan, greenness(days, 1))
    later = {"INPUT": [raster(image, names=named(days, 2024))], "FEATURES": parcels}
    applied = run("applymodel", MODEL=made["OUTPUT_MODEL"], OUTPUT_FEATURES=True, **later)
    assert fields(applied["OUTPUT_FEATURES"])["cluster"] == fields(made["OUTPUT"])["cluster"]


@pytest.mark.parametrize("in_one_file", [False, True])
def test_one_scene_takes_its_own_mask_from_those_of_many_dates(in_one_file):
    hidden = HIDDEN.astype(np.uint8)
    masks = (
        [clouds_file(hidden, names=named())]
        if in_one_file
        else files(hidden, "cloud_{:%Y%m%d}.tif")
    )
    scene = raster(VALUES[:5], path=f"scene_{named()[1]}.tif")
    made = run("kmeansraster", INPUT=[scene], EXCLUDE_RASTER=masks, CLUSTERS=3)
    assert np.array_equal(pixels(made["OUTPUT"]) == 0, HIDDEN[1])


def coarse(path):
    return raster(np.full((10, 10), 7.0), transform=(WEST, 90, 0, NORTH, 0, -90), path=path)


def test_numbered_masks_leave_a_dem_on_another_grid_alone():
    masks = [raster(one.astype(np.uint8), path=f"cloud_{at}.tif") for at, one in enumerate(HIDDEN)]
    found, _ = means([raster(VALUES, names=named()), coarse("dem.tif")], EXCLUDE_RASTER=masks)
    assert np.allclose(found[:-1], under_parcels(FILLED), atol=1e-5)
    assert np.allclose(found[-1], 7)


def test_a_scene_on_two_grids_gets_a_dated_and_an_undated_mask():
    cloud, water = np.zeros((2, SIZE, SIZE), np.uint8)
    cloud[:5], water[10:] = 1, 1
    scene = raster(np.where(cloud | water, 0.9, 0.2), path="B04_20210105.tif")
    masks = [raster(cloud, path="cloud_20210105.tif"), raster(water, path="excluded_water.tif")]
    found, _ = means([scene, coarse("B11_20210105.tif")], EXCLUDE_RASTER=masks)
    assert np.allclose(found[0], 0.2)


@pytest.mark.parametrize("method", ["interpolate", "median"])
def test_a_band_that_only_one_date_has_is_left_out(method):
    cloudy = np.where(HIDDEN, 0.99, VALUES)
    layers = [*files(cloudy, "red_{:%Y%m%d}.tif"), *files(cloudy[:1], "blue_{:%Y%m%d}.tif")]
    masks = files(HIDDEN.astype(np.uint8), "cloud_{:%Y%m%d}.tif")
    made = run("fillgaps", INPUT=layers, EXCLUDE_RASTER=masks, METHOD=method)
    assert np.nanmax(pixels(made["OUTPUT"])) < 0.9
    assert not np.isnan(pixels(made["OUTPUT"])).any()
    assert "blue (not in all scenes)" in made["log"]


def test_an_exclusion_band_without_a_mask_is_the_images_own():
    image = raster(np.vstack([VALUES[:3], HIDDEN[:1]]))
    made = run("kmeansraster", INPUT=[image], EXCLUDE_BAND=4, EXCLUDE_KIND="nonzero", CLUSTERS=2)
    assert np.array_equal(pixels(made["OUTPUT"]) == 0, HIDDEN[0])
    assert "would have no effect" in refusal("kmeansraster", INPUT=[image], EXCLUDE_BUFFER=2)


def test_a_series_can_have_more_files_than_a_program_may_open_at_first():
    resource = pytest.importorskip("resource")
    layers = files(HOLED, "ndvi_{:%Y%m%d}.tif")
    with ExitStack() as cleanup:
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        cleanup.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        # Enough for QGIS's own layers, and not for our handles as well.
        room = len(os.listdir("/dev/fd")) + 2 * len(layers)
        resource.setrlimit(resource.RLIMIT_NOFILE, (room, limits[1]))
        made = run("fillgaps", INPUT=layers)
    assert np.allclose(pixels(made["OUTPUT"]), FILLED, atol=1e-5)
