"""Someone who has the image and a model searches the one for the numbers in the other."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import cells, pixels, point, raster, run, vector
from osgeo import gdal

RNG = np.random.default_rng(0)
TRUTH = np.tile(np.arange(30) // 10, (30, 1))
IMAGE = (4.0 * (np.arange(5)[:, None, None] == TRUTH) + RNG.normal(size=(5, 30, 30))).astype("f4")
HEIGHT = RNG.normal(500, 100, TRUTH.shape).astype("f4")
# The second class has two pixels, and the third only one.
SITES = np.array([*RNG.choice(np.flatnonzero(TRUTH == 0), 20, False), 45, 466, 205])


def numbers_in(stored):
    if isinstance(stored, dict):
        stored = list(stored.values())
    if isinstance(stored, list):
        return [number for part in stored for number in numbers_in(part)]
    return [stored] if isinstance(stored, float) else []


def parts_named(stored, key):
    if isinstance(stored, dict):
        own = [stored] if stored.get(key) is not None else []
        return own + parts_named(list(stored.values()), key)
    return (
        [part for item in stored for part in parts_named(item, key)]
        if isinstance(stored, list)
        else []
    )


def pixels_with(numbers, image):
    """The flat numbers of the pixels that have one of those values in some band."""
    return np.flatnonzero(np.isin(image, np.array(numbers, "f4")).any(axis=0))


def trained(name, **options):
    if name == "classifyvector":
        known = np.full(TRUTH.size, None)
        known[SITES] = TRUTH.flat[SITES].tolist()
        columns = {f"b{place}": band.astype(float) for place, band in enumerate(IMAGE)}
        given = {
            "INPUT": cells(**columns, known=known),
            "FIELDS": [*columns],
            "KNOWN_FIELD": "known",
        }
    else:
        rows, columns = np.divmod(SITES, 30)
        sites = vector(list(map(point, columns, rows)), cover=TRUTH.flat[SITES].tolist())
        given = {"INPUT": [raster(IMAGE)], "ANCILLARY": [raster(HEIGHT)], "SITES": sites}
        given["CLASS_FIELD"] = "cover"
    result = run(name, **given, **options, OUTPUT_MODEL=True)
    return json.loads(Path(result["OUTPUT_MODEL"]).read_text()), result


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("classifyraster", {}),
        ("classifyraster", {"METHOD": "angle"}),
        ("classifyvector", {"METHOD": "gaussian"}),
        ("bayesfusion", {}),
        ("bayesfusion", {"RULE": "product"}),
    ],
)
def test_no_number_in_a_model_leads_to_a_site(name, options):
    model, _ = trained(name, **options)
    numbers = numbers_in(model)
    for histogram in parts_named(model, "width"):
        first = histogram["low"] + histogram["width"] / 2
        numbers += [first, first + histogram["width"] * (len(histogram["shares"][0]) - 1)]
    assert not np.isin(pixels_with(numbers, np.vstack([IMAGE, HEIGHT[None]])), SITES).any()

    rows = IMAGE.reshape(5, -1).T
    tiny = SITES[-3:]
    for part in parts_named(model, "means"):
        nearest = np.linalg.norm(rows - np.array(part["means"])[:, None], axis=2).argmin(axis=1)
        assert tiny[-1] not in nearest
    for part in parts_named(model, "directions"):
        cosines = np.array(part["directions"]) @ (rows.T / np.linalg.norm(rows, axis=1))
        assert cosines[2].argmax() != tiny[-1]


def test_classes_of_one_or_two_pixels_are_still_mapped():
    _, result = trained("bayesfusion", NEIGHBOURS="no")
    assert np.mean(pixels(result["OUTPUT"]) == TRUTH) > 0.75


def test_the_ranges_and_thresholds_of_a_real_model_single_out_no_site(data):
    folder = data / "matogrosso-modis-ndvi"
    image, sites = str(folder / "ndvi.tif"), str(folder / "samples.gpkg")
    given = {"INPUT": [image], "SITES": sites, "CLASS_FIELD": "label", "METHOD": "forest"}
    result = run("classifyraster", **given, CONTEXT="no", OUTPUT_MODEL=True)
    model = json.loads(Path(result["OUTPUT_MODEL"]).read_text())
    with gdal.Translate("", image, format="MEM", bandList=[1], scaleParams=[[0, 1, 0, 0]]) as burnt:
        gdal.Rasterize(burnt, sites, burnValues=[1])
        is_site = burnt.ReadAsArray() == 1
    values = pixels(image)
    for band, stored in zip(values, model["bands"]):
        assert not (np.isin(band, np.array([stored["low"], stored["high"]], "f4")) & is_site).any()

    forest = model["classifier"]["committees"][0]["members"][0]["forest"]
    # Any threshold can lie near a pixel's value, but these could have come from no pixel at all.
    assert not np.any(np.array(forest["threshold"]) * 1024 % 1)
