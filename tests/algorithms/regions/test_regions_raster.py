import numpy as np
import pytest
from helpers import box, fields, pixels, raster, refusal, run, vector
from osgeo import gdal
from partitions import same_partition
from qgis.core import QgsVectorLayer
from scipy import ndimage

from landclass.core.geometry.patches import Patches
from landclass.core.regions import segmentation


def textured(size, seed=0):
    noise = np.random.default_rng(seed).normal(size=(3, size, size))
    return (4 * ndimage.gaussian_filter(noise, (0, 3, 3)) + 0.1 * noise).astype(np.float32)


def test_river_and_lake_are_removed():
    halves = np.tile(np.arange(60) >= 36, (60, 1))
    image = halves * 5.0 + np.random.default_rng(0).normal(0, 0.2, (60, 60))
    image[:, 17:19], image[20:24, 45:49] = 60, -60
    made = run("regionsraster", INPUT=[raster(image)], REGIONS=2, OUTPUT_HTML=True)
    assert same_partition(pixels(made["OUTPUT"]), halves)
    assert (made["ISLANDS_REMOVED"], made["BARRIERS_REMOVED"]) == (1, 1)


def test_a_lake_is_divided_pixel_by_pixel_and_counts_in_no_figure():
    halves = np.tile(np.arange(140) >= 70, (140, 1))
    image = np.stack([halves * 5.0, halves * 2.0]) + np.random.default_rng(0).normal(
        0, 0.3, (2, 140, 140)
    )
    lake = np.zeros_like(halves)
    lake[50:90, 60:80] = True
    image[0, lake] = 900
    results = run("regionsraster", INPUT=[raster(image)], REGIONS=2, OUTPUT_REGIONS=True)
    assert np.array_equal(pixels(results["OUTPUT"]), halves + 1)
    table, sides = (
        fields(results["OUTPUT_REGIONS"]),
        [image[:, ~lake & (halves == side)] for side in (0, 1)],
    )
    assert table["pixels"] == [9800, 9800]
    assert table["mean_band 1"] == pytest.approx([side[0].mean() for side in sides], abs=1e-3)
    unexplained = sum(side.var(axis=1) for side in sides) / 2 / image[:, ~lake].var(axis=1)
    assert results["R2"] == pytest.approx(1 - unexplained.mean(), abs=1e-4)


def test_segments_are_connected_seamless_and_as_good_as_exact(monkeypatch):
    image = textured(200)
    settings = {"INPUT": [raster(image)], "REGIONS": 600, "SCALING": "none", "CLEAN": False}
    monkeypatch.setattr(
        "landclass.processing_provider.regions.regions_raster._EXACT_MERGERS", 40_000
    )
    exact = run("regionsraster", **settings)
    monkeypatch.setattr("landclass.processing_provider.regions.regions_raster._EXACT_MERGERS", 500)
    monkeypatch.setattr(segmentation, "TILE", 40)
    made = run("regionsraster", OUTPUT_REGIONS=True, OUTPUT_HTML=True, **settings)
    labels = pixels(made["OUTPUT"])
    assert len(Patches(labels).area) == labels.max() == made["REGION_COUNT"] == 600
    assert made["R2"] > 0.98 * exact["R2"]
    means = np.array([ndimage.mean(band, labels, np.arange(1, 601)) for band in image])
    assert made["R2"] == pytest.approx(
        1 - ((image - means[:, labels - 1]) ** 2).sum() / image.var(axis=(1, 2)).sum() / 200**2,
        abs=1e-5,
    )
    borders = (labels[1:] != labels[:-1]).mean(axis=1) + (labels[:, 1:] != labels[:, :-1]).mean(
        axis=0
    )
    assert borders[39::40].mean() < 1.15 * borders.mean()
    with gdal.Open(made["OUTPUT"]) as dataset:
        assert dataset.GetRasterBand(1).GetDefaultRAT() is None
    shapes = [
        feature.geometry() for feature in QgsVectorLayer(made["OUTPUT_REGIONS"]).getFeatures()
    ]
    assert all(shape.isGeosValid() for shape in shapes)
    assert [shape.area() / 900 for shape in shapes] == np.bincount(labels.ravel())[1:].tolist()
    assert fields(made["OUTPUT_REGIONS"])["mean_band 2"] == pytest.approx(means[1], abs=1e-5)


def test_mean_and_minimum_size():
    made = run("regionsraster", INPUT=[raster(textured(80))], MEAN_SIZE=64, MIN_SIZE=25)
    sizes = np.bincount(pixels(made["OUTPUT"]).ravel())[1:]
    assert len(sizes) == 100
    assert sizes.min() >= 25


def test_regions_stay_within_zones_and_data():
    image = np.ones((20, 30), np.float32)
    image[:, 20] = image[:3, 26] = image[2, 26:] = np.nan
    zones = vector([box(0, 0, 8, 20)])
    labels = pixels(run("regionsraster", INPUT=[raster(image)], ZONES=zones, REGIONS=4)["OUTPUT"])
    assert np.array_equal(labels == 0, np.isnan(image))
    assert len({labels[5, 0], labels[5, 10], labels[5, 25]}) == 3
    assert labels[0, 29] == labels[5, 25]


@pytest.mark.parametrize("clean", [True, False])
def test_a_speck_that_nodata_cuts_off_takes_no_region(clean):
    quarters = np.add.outer(np.arange(40) >= 20, 2 * (np.arange(40) >= 20))
    image = (5 * quarters + np.random.default_rng(0).normal(0, 0.2, (40, 40))).astype(np.float32)
    image[1, :3] = image[0, 2] = np.nan
    results = run("regionsraster", INPUT=[raster(image)], REGIONS=4, CLEAN=clean)
    assert same_partition(pixels(results["OUTPUT"])[~np.isnan(image)], quarters[~np.isnan(image)])
    assert "joined the nearest" in results["log"]


def test_more_zones_than_regions_get_a_region_each():
    zones = vector([box(10 * column, 10 * row, 10, 10) for row, column in np.ndindex(3, 4)])
    image = [raster(textured(40)[:, :30])]
    made = run("regionsraster", INPUT=image, ZONES=zones)
    assert same_partition(
        pixels(made["OUTPUT"]), np.kron(np.arange(12).reshape(3, 4), np.ones((10, 10)))
    )
    assert "12 regions and not 10" in made["log"]
    message = refusal("regionsraster", INPUT=image, ZONES=vector([box(0, 0, 2, 2)]), MIN_SIZE=5)
    assert "fewer pixels than the minimum size in the zones with ids 1." in message


def test_a_minimum_that_plainly_fits_does_not_cost_regions():
    made = run("regionsraster", INPUT=[raster(textured(30))], REGIONS=10, MIN_SIZE=75)
    labels = pixels(made["OUTPUT"])
    assert len(Patches(labels).area) == labels.max() == 10
    assert np.bincount(labels.ravel())[1:].min() >= 75


def test_a_flat_scene_with_specks_still_gives_the_count():
    image = np.zeros((300, 300), np.uint8)
    image[1::6, 1::6] = 9
    assert run("regionsraster", INPUT=[raster(image)], REGIONS=7, CLEAN=False)["REGION_COUNT"] == 7


def test_a_report_does_not_change_the_regions():
    settings = {"INPUT": [raster(textured(90) ** 5)], "REGIONS": 12}
    plain, reported = (
        run("regionsraster", **settings),
        run("regionsraster", OUTPUT_HTML=True, **settings),
    )
    assert np.array_equal(pixels(plain["OUTPUT"]), pixels(reported["OUTPUT"]))
