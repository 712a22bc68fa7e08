"""Masks are read by their product, their name or the settings, and never by a guess."""

import numpy as np
import pytest
from downloads import CLOUD, FOREST, as_layers, flags, saved, stored
from helpers import fields, pixels, refusal, run

QA_PIXEL = [21824, 21952, 30048], [1, 21762, 22280, 23888, 54596]
SCL = [4, 5, 6, 7, 2, 11], [0, 1, 3, 8, 9, 10]
# The file's name, the codes that stay, those that go, and any settings.
MASKS = {
    "QA_PIXEL": (*QA_PIXEL, {}),
    "x_pixel_qa": ([322, 324, 336], [1, 328, 480, 834], {}),
    "x_BQA": ([2720, 3744], [1, 2800, 2976, 6816], {}),
    "SCL": (*SCL, {}),
    "QA60": ([0], [1024, 2048], {}),
    "cfmask": ([0, 1, 3], [2, 4, 255], {}),
    "a_Fmask": ([0, 1, 3], [2, 4, 255], {}),
    "b_Fmask": ([64, 96, 128, 80], [66, 68, 72, 194, 255], {}),
    "c_fmask": ([1, 4, 5], [0, 2, 3], {}),
    "dataMask": ([1], [0], {}),
    "valid_pixels": ([255], [0], {}),
    "cloud_free_mask": ([1], [0], {}),
    "cloud_mask": ([0], [1, 2], {}),
    "MSK_CLDPRB_20m": ([0, 1, 15], [40, 100], {}),
    "pixel_reliability": ([0, 1, 2], [3], {}),
    "band 8": ([0], [2, 4], {"EXCLUDE_BAND": 1}),
    "mine": ([1], [0], {"EXCLUDE_KIND": "zero"}),
    "d_fmask": ([1, 4], [2, 3], {"EXCLUDE_KIND": "python_fmask"}),
    "stated bits": ([0, 2, 4], [1, 9, 128], {"EXCLUDE_BITS": "0, 7"}),
    "bits as values QA_PIXEL": ([21824, 21762], [22280, 23888], {"EXCLUDE_VALUES": "3,4"}),
    "their values QA_PIXEL": ([21824, 21762], [22280, 23888], {"EXCLUDE_VALUES": "8,16"}),
}
DOUBTS = {
    "mask": ([0], [1]),
    "quality": QA_PIXEL,
    "classes": SCL,
    "from SCL": ([1], [0]),
    "no water fmask": ([1], [2, 3]),
    "cloud": ([0, 5, 10], [60, 100]),
}


def scene():
    return saved("scene.tif", [stored(value) for value in FOREST.values()])


def left_out(**options):
    return pixels(run("kmeansraster", CLUSTERS=1, **options)["OUTPUT"]) == 0


@pytest.mark.parametrize("name", MASKS)
def test_clouds_go_and_clear_ground_stays(name):
    clear, cloud, options = MASKS[name]
    masks = [saved(f"{name}.tif", flags(clear, cloud))]
    assert np.array_equal(left_out(INPUT=[scene()], EXCLUDE_RASTER=masks, **options), CLOUD)
    if not options:
        assert np.array_equal(left_out(INPUT=as_layers([scene(), *masks])), CLOUD)


@pytest.mark.parametrize("name", DOUBTS)
def test_a_mask_that_can_be_read_in_two_ways_stops_the_run(name):
    masks = [saved(f"{name}.tif", flags(*DOUBTS[name]))]
    assert "Set Kind of mask" in refusal("kmeansraster", INPUT=[scene()], EXCLUDE_RASTER=masks)


@pytest.mark.parametrize(
    "name",
    ["ndvi_scl_masked", "cloud_forest", "cloud_free_composite", "clear_cut", "num_valid", "range"],
)
def test_a_band_whose_name_only_resembles_a_masks_is_a_band(name):
    layers = [scene(), saved(f"{name}.tif", flags([0], [1]))]
    made = run("kmeansraster", INPUT=layers, CLUSTERS=1, OUTPUT_TABLE=True)
    assert pixels(made["OUTPUT"]).all()
    assert f"mean_{name}" in fields(made["OUTPUT_TABLE"])


def test_the_bands_of_a_stack_beside_its_mask_are_not_called_quality():
    made = run("kmeansraster", INPUT=[scene(), saved("SCL.tif", flags([4], [9]))], CLUSTERS=1)
    assert "Bands: band 1, band 2, band 3, band 4, band 5, band 6\n" in made["log"]
    assert "quality" not in made["log"]


def test_a_probability_in_fractions():
    mask = saved("cloud_probability.tif", flags([0, 0.2], [0.6], np.float32))
    assert np.array_equal(left_out(INPUT=[scene()], EXCLUDE_RASTER=[mask]), CLOUD)
