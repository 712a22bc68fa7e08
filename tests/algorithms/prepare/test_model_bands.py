"""Pairing an image's bands and files with a saved model's."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import pixels, raster, refusal, run, text_file
from osgeo import gdal
from usual import IMAGE

from landclass.core.errors import LandClassError
from landclass.core.models.band_matching import label_of, match_bands


def paired(wanted, present):
    return match_bands(
        *([*map(label_of, names.split(","))] for names in (wanted, present)), "bands"
    )


@pytest.mark.parametrize(
    ("wanted", "present", "order"),
    [
        ("red,green,blue", "Blue,GREEN,nir,Red", [3, 1, 0]),
        ("B02,B8A", "scene_b8a,scene_B2", [1, 0]),
        ("LT05_x_B3,LT05_x_B4", "LC08_y_B5,LC08_y_B3,LC08_y_B4", [2, 0]),
        ("a band 1,a band 2,b band 1", "b band 1,a band 1,a band 2", [1, 2, 0]),
        ("band 2,band 1", "band 1,band 2", [0, 1]),
        ("red,band 2,dem", "DEM,Band 2,red", [2, 1, 0]),
        ("red,nir", "band 1,band 2", [0, 1]),
        ("band 1,band 2", "band 1,band 2,band 3", None),
        ("a band 1,a band 2", "a band 1,a band 2,a band 3", None),
        ("red,green,blue", "red,green,nir", None),
        ("slope,dem", "dem,aspect", None),
    ],
)
def test_names(wanted, present, order):
    if order:
        assert paired(wanted, present) == order
    else:
        with pytest.raises(LandClassError, match="The model needs"):
            paired(wanted, present)


def fitted(layers):
    made = run("kmeansraster", INPUT=layers, CLUSTERS=6, OUTPUT_MODEL=True)
    return made["OUTPUT_MODEL"], pixels(made["OUTPUT"])


def test_unnamed_bands_go_by_the_list_and_never_by_their_numbers():
    model, expected = fitted([raster(IMAGE)])
    longer = [raster(np.vstack([IMAGE[:1] // 2, IMAGE[::-1]]).astype(np.int16))]
    assert "needs 3 bands" in refusal("applymodel", INPUT=longer, MODEL=model)
    made = run("applymodel", INPUT=longer, MODEL=model, BANDS="4,3,2")
    assert np.array_equal(pixels(made["OUTPUT"]), expected)
    assert "“band 1” ← “band 4”" in made["log"]


def test_another_scenes_files_in_another_order():
    model, expected = fitted([raster(IMAGE[n], path=f"north_B{n + 2}.tif") for n in (0, 1, 2)])
    swapped = [raster(IMAGE[n], path=f"south_B0{n + 2}.tif") for n in (2, 0, 1)]
    assert np.array_equal(pixels(run("applymodel", INPUT=swapped, MODEL=model)["OUTPUT"]), expected)


def with_offset(values, key="BOA_ADD_OFFSET"):
    path = raster(values + np.uint16(1000))
    with gdal.Open(path, gdal.GA_Update) as dataset:
        owners = [dataset] if key == "BOA_ADD_OFFSET" else map(dataset.GetRasterBand, (1, 2, 3))
        for owner in owners:
            owner.SetMetadataItem(key, "-1000")
    return path


@pytest.mark.parametrize("key", ["BOA_ADD_OFFSET", "RADIO_ADD_OFFSET"])
def test_an_offset_in_the_metadata_is_applied(key):
    image = IMAGE.astype(np.uint16) * 10
    model, expected = fitted([raster(image)])
    made = run("applymodel", INPUT=[with_offset(image, key)], MODEL=model)
    assert np.array_equal(pixels(made["OUTPUT"]), expected)
    assert "value − 1000" in made["log"]


def test_a_version_1_model_that_learnt_values_with_their_offset_still_gets_them():
    image = IMAGE.astype(np.uint16) * 10
    model, expected = fitted([raster(image + np.uint16(1000))])
    stored = json.loads(Path(model).read_text())
    for band in stored["bands"]:
        del band["variable"]
    old = text_file(json.dumps(stored), ".json")
    made = run("applymodel", INPUT=[with_offset(image)], MODEL=old)
    assert np.array_equal(pixels(made["OUTPUT"]), expected)
