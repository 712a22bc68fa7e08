"""A map knows which sites trained it, and does not tell where they are."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import UTM, fields, pixels, raster, run, stripe_sites, vector, xy
from osgeo import gdal
from roles import play
from usual import TRUTH

from landclass.geodata import site_store

KINDS = ["raster", "vector"]
ROWS = (2, 14, 28)


def train(kind, sites, **options):
    return play(f"label{kind}.SITES", sites, OUTPUT_HTML=None, **options)["OUTPUT"]


def assess(kind, layer, sites, **options):
    options = {"MAP_FIELD": "class", "SITES": sites, "CLASS_FIELD": "cover", **options}
    return run(f"accuracy{kind}", INPUT=layer, **options)


def record(path):
    return json.loads(gdal.Open(path).GetMetadataItem("LANDCLASS"))["training"]


def as_a_colleague():
    shutil.rmtree(site_store.folder(), ignore_errors=True)


@pytest.fixture(autouse=True)
def profile_of_the_tests():
    """These tests empty the store, so it must not be the user's own."""
    assert site_store.folder().is_relative_to(os.environ["QGIS_CUSTOM_CONFIG_PATH"])


def test_outputs_hold_a_key_that_repeats_and_that_the_sites_alone_do_not_give():
    made, again = (play("bayesfusion.SITES", stripe_sites(), OUTPUT_MODEL=True) for _ in range(2))
    (key,) = (one["key"] for one in record(made["OUTPUT"])["site_sets"])
    only_the_key = {"cross_validated": 1, "site_sets": [{"key": key}]}
    assert record(made["OUTPUT"]) == only_the_key
    assert json.loads(Path(made["OUTPUT_MODEL"]).read_bytes())["training"] == only_the_key
    for name in ("OUTPUT", "OUTPUT_MODEL"):
        assert Path(made[name]).read_bytes() == Path(again[name]).read_bytes()
    as_a_colleague()
    assert record(train("raster", stripe_sites()))["site_sets"] != [{"key": key}]


def test_no_polygon_is_marked_out_as_holding_a_site():
    (entry,) = set(fields(train("vector", stripe_sites((2,))))["taught_by"])
    assert site_store.is_key(entry.split("|")[2])


@pytest.mark.parametrize("kind", KINDS)
def test_a_colleague_needs_the_layer_or_embedded_shapes(kind):
    sites, tests = stripe_sites(ROWS), stripe_sites((2, 40))
    keyed, embedded = train(kind, sites), train(kind, sites, EMBED_SITES=True)
    as_a_colleague()
    blind = assess(kind, keyed, tests)
    assert blind["INDEPENDENT"] is None
    assert "not in this QGIS profile" in blind["log"]
    for made in (assess(kind, keyed, tests, TRAINING_SITES=sites), assess(kind, embedded, tests)):
        assert made["INDEPENDENT"] is True
        assert "3 of the sites overlap" in made["log"]


def test_a_profile_that_cannot_be_written_stops_no_run():
    as_a_colleague()
    site_store.folder().parent.mkdir(parents=True, exist_ok=True)
    site_store.folder().touch()
    try:
        made = play("labelraster.SITES", stripe_sites())
    finally:
        site_store.folder().unlink()
    assert "cannot be written to" in made["log"]
    assert np.array_equal(pixels(made["OUTPUT"]), TRUTH + 1)


def test_a_record_made_of_a_known_and_an_unknown_one_claims_no_independence():
    layer = train("raster", stripe_sites(ROWS))
    with gdal.Open(layer, gdal.GA_Update) as dataset:
        stored = json.loads(dataset.GetMetadataItem("LANDCLASS"))
        stored["training"] = site_store.combined([stored["training"], None])
        dataset.SetMetadataItem("LANDCLASS", json.dumps(stored))
    made = assess("raster", layer, stripe_sites((2, 40)))
    assert made["INDEPENDENT"] is None
    assert "3 of the sites overlap" in made["log"]


@pytest.mark.parametrize("kind", KINDS)
def test_points_three_metres_from_the_training_points_are_not_independent(kind):
    def points(shift):
        places = [xy(20 * i + 5.5 + shift, row + 0.5) for i in range(3) for row in ROWS]
        return vector([f"POINT ({at})" for at in places], cover=np.repeat(list("abc"), 3))

    layer = train(kind, points(0))
    assert assess(kind, layer, points(0.1))["INDEPENDENT"] is False
    apart = assess(kind, layer, points(2))
    assert apart["INDEPENDENT"] is True
    assert "overlap" not in apart["log"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("embed", [False, True])
@pytest.mark.parametrize("crss", [(None, UTM), (UTM, None)])
def test_the_same_sites_with_and_without_a_crs(kind, embed, crss):
    layer = train(kind, stripe_sites(epsg=crss[0]), EMBED_SITES=embed)
    assert assess(kind, layer, stripe_sites(epsg=crss[1]))["INDEPENDENT"] is False


def square(x, y, side=2000):
    return f"POLYGON (({x} {y}, {x + side} {y}, {x + side} {y + side}, {x} {y + side}, {x} {y}))"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("embed", [False, True])
@pytest.mark.parametrize(
    ("epsg", "x", "y"), [(3031, 0, 0), (32760, 819_450, 8_118_000)], ids=["pole", "180°"]
)
def test_the_guard_holds_across_a_seam(kind, embed, epsg, x, y):
    astride, beside = square(x - 1000, y - 1000), square(x + 5000, y - 1000)
    clusters = vector([square(x - 10_000, y - 10_000, 20_000)], epsg, k=[1])
    if kind == "raster":
        grid = (x - 10_000, 500, 0, y + 10_000, 0, -500)
        clusters = raster(np.ones((40, 40), np.uint8), transform=grid, epsg=epsg)
    layer = train(
        kind, vector([astride], epsg, cover=[1]), INPUT=clusters, FIELDS=None, EMBED_SITES=embed
    )
    tests = vector(
        [beside, square(x - 500, y - 500, 1000), square(x - 8000, y)], epsg, cover=[1] * 3
    )
    assert "trained the map, and are left out: ids 2." in assess(kind, layer, tests)["log"]
