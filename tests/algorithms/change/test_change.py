"""Maps of change, against counting pixel by pixel."""

import colorsys
from collections import Counter

import numpy as np
import pytest
from helpers import (
    NORTH,
    WEST,
    fields,
    fresh,
    landscape,
    legend_of,
    named_pixels,
    nodata_of,
    pixels,
    raster,
    refusal,
    report,
    run,
    stripe_sites,
    text_file,
)
from osgeo import gdal
from qgis.core import QgsRasterLayer
from scipy import ndimage
from toolbox import legend_rows

from landclass.core.geometry import seams
from landclass.geodata.raster import stack

# On UTM's central meridian a metre of the grid is a little more on the ground.
PIXEL_HA = 0.09 / 0.9996**2
BEFORE, AFTER = np.random.default_rng(0).integers(0, 4, (2, 20, 24)).astype(np.uint8)


def named(codes, *names, **options):
    """A map whose codes from 1 have these names, as another tool gives them."""
    path = raster(np.array(codes, np.uint8), 0, **options)
    with gdal.Open(path, gdal.GA_Update) as dataset:
        dataset.GetRasterBand(1).SetCategoryNames(["", *names])
    return path


def change(before, after, **options):
    return run("changeraster", INPUT=before, AFTER=after, OUTPUT_TABLE=True, **options)


def transitions(made, column="pixels"):
    table = fields(made["OUTPUT_TABLE"])
    return dict(zip(zip(table["from"], table["to"]), table[column]))


def test_a_case_worked_by_hand():
    before = named([[1, 1, 1, 1, 2, 2, 1, 0, 0]], "forest", "cleared")
    after = named([[2, 2, 1, 1, 2, 1, 0, 1, 0]], "Cleared", "forest")
    made = change(before, after, OUTPUT_CLASSES=True, OUTPUT_HTML=True)
    assert named_pixels(made["OUTPUT"])[0].tolist() == [
        *["forest → forest"] * 2,
        *["forest → cleared"] * 2,
        "cleared → forest",
        "cleared → cleared",
        *[None] * 3,
    ]
    assert transitions(made, "area_ha")["forest", "cleared"] == pytest.approx(2 * PIXEL_HA)
    table = fields(made["OUTPUT_CLASSES"])
    assert table["class"] == ["forest", "cleared"]
    counts = [table[f"{name}_ha"] for name in ("before", "after", "loss", "gain", "net")]
    assert np.allclose(np.divide(counts, PIXEL_HA), [[4, 2], [3, 3], [2, 1], [1, 2], [-1, 1]])
    areas = [made[name] / PIXEL_HA for name in ("CHANGED_HA", "COMPARED_HA", "NODATA_HA")]
    assert areas == pytest.approx([3, 6, 3])
    assert "add up the errors of both maps" in report(made)
    assert "<b>0.270</b>ha of cloud or no data" in report(made)


@pytest.mark.parametrize("codes", [(1, 2, 3), (-1, 0, 70000), range(100, 130)])
def test_the_users_codes_are_counted_pair_by_pair(codes, monkeypatch):
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 100)
    before, after = np.random.default_rng(1).choice([99, *codes], (2, 40, 30))
    made, both = change(raster(before, 99), raster(after, 99)), (before != 99) & (after != 99)
    assert transitions(made) == Counter(zip(before[both].tolist(), after[both].tolist()))
    expected = [f"{one} → {other}" for one, other in zip(before[both], after[both])]
    assert named_pixels(made["OUTPUT"])[both].tolist() == expected
    assert np.all(pixels(made["OUTPUT"])[~both] == nodata_of(made["OUTPUT"]))


@pytest.mark.parametrize("swapped", [False, True])
def test_other_grids_meet_on_the_finer_one_where_they_overlap(swapped, monkeypatch):
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 100)
    fine = AFTER.repeat(3, 0).repeat(3, 1)
    fine = raster(
        np.pad(fine[6:], ((0, 9), (12, 0)), constant_values=7),
        0,
        (WEST - 120, 10, 0, NORTH - 60, 0, -10),
    )
    maps, pairs = [raster(BEFORE, 0), fine], np.array([BEFORE[2:], AFTER[2:]])
    made = change(*maps[:: -1 if swapped else 1])
    pairs = pairs[:: -1 if swapped else 1, pairs.all(axis=0)]
    assert transitions(made) == {pair: 9 * n for pair, n in Counter(zip(*pairs.tolist())).items()}
    with gdal.Open(made["OUTPUT"]) as written:
        assert written.GetGeoTransform() == (WEST, 10, 0, NORTH - 60, 0, -10)
        assert (written.RasterYSize, written.RasterXSize) == (54, 72)


def test_a_map_in_degrees_gives_the_same_hectares():
    before, after = (one.repeat(4, 0).repeat(4, 1) for one in (BEFORE, AFTER))
    moved = fresh(".tif")
    gdal.Warp(moved, raster(after, 0), dstSRS="EPSG:4326", xRes=5e-5, yRes=5e-5).Close()
    found, expected = (change(raster(before, 0), one) for one in (moved, raster(after, 0)))
    assert transitions(found, "area_ha") == pytest.approx(transitions(expected, "area_ha"), 0.02)


def test_a_small_map_on_one_of_the_world():
    world = raster(np.full((18, 36), 1), None, (0, 10, 0, 90, 0, -10), 4326)
    assert transitions(change(raster(np.ones((5, 6), np.uint8), epsg=32611), world)) == {(1, 1): 30}


def test_cloud_is_no_change_and_unclassified_is_not_nodata():
    names = "cloud forest", "Cloud shadow", "clouds", "unclassified", "snow"
    before, after = named([[1] * 5], *names), named([[1, 2, 3, 4, 5]], *names)
    made = change(before, after, OUTPUT_HTML=True)
    assert named_pixels(made["OUTPUT"])[0, 1:].tolist() == [
        None,
        None,
        "Unclassified",
        "cloud forest → snow",
    ]
    assert made["NODATA_HA"] == pytest.approx(2 * PIXEL_HA)
    assert "Unclassified on either date" in report(made)
    assert len(transitions(change(before, after, NODATA_CLASSES="snow, 2, 3"))) == 1


def test_the_loss_and_gain_of_chosen_classes():
    names = "forest", "crops", "water"
    maps = named([[1, 1, 1, 2, 2, 3]], *names), named([[1, 2, 3, 1, 3, 3]], *names)
    assert named_pixels(change(*maps, CLASSES="Forest")["OUTPUT"])[0].tolist() == [
        "stable forest",
        *["forest loss"] * 2,
        "forest gain",
        *["stable non-forest"] * 2,
    ]
    assert list(legend_of(change(*maps, CLASSES="water, 1")["OUTPUT"]).values()) == [
        "water → water",
        "forest → forest",
        "forest → water",
        "forest → other",
        "other → water",
        "other → forest",
    ]
    message = refusal("changeraster", INPUT=maps[0], AFTER=maps[1], CLASSES="forrest")
    assert "no class forrest. Choose from forest, crops, water" in message


def test_two_legends_are_paired_by_a_table():
    maps = named([[1, 2, 3]], "oak", "pine", "field"), named([[1, 2, 2]], "wood", "field")
    assert "“oak”, “pine”, and only" in refusal("changeraster", INPUT=maps[0], AFTER=maps[1])
    assert ("oak", "wood") in transitions(change(*maps, MERGE=text_file("class,merged\noak,oak")))
    table = text_file("class,merged,side\noak,wood,before\npine,wood,before")
    assert transitions(change(*maps, MERGE=table, CLASSES="wood")) == {
        ("wood", "wood"): 1,
        ("non-wood", "non-wood"): 1,
        ("wood", "non-wood"): 1,
        ("non-wood", "wood"): 0,
    }


@pytest.mark.parametrize("contiguity", ["rook", "queen"])
@pytest.mark.parametrize("tile", [(512, 2048), (3, 5)])
def test_small_patches_of_change_keep_their_earlier_class(tile, contiguity, monkeypatch):
    monkeypatch.setattr(seams, "TILE", tile)
    before = BEFORE[:10, :12].repeat(2, 0).repeat(2, 1)
    after, around = AFTER.copy(), np.ones((3, 3)) if contiguity == "queen" else None
    for code in (1, 2, 3):
        labels, _ = ndimage.label((before == code) & (code != AFTER) & (AFTER > 0), around)
        after[(labels > 0) & (np.bincount(labels.ravel())[labels] < 4)] = code
    size = {"MIN_PATCH": 0.36, "SIZE_UNIT": "hectares", "CONTIGUITY": contiguity}
    found = change(raster(before, 0), raster(AFTER, 0), **size)
    expected = change(raster(before, 0), raster(after, 0))
    assert np.array_equal(named_pixels(found["OUTPUT"]), named_pixels(expected["OUTPUT"]))
    assert transitions(found) == transitions(expected)
    assert 0 < found["CHANGED_HA"] < change(raster(before, 0), raster(AFTER, 0))["CHANGED_HA"]


def test_the_buffer_lies_on_unchanged_ground_near_change(monkeypatch):
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 100)
    before = np.tile(BEFORE, (20, 1))
    after = np.where(np.random.default_rng(2).random(before.shape) < 0.02, 1, before)
    made = change(raster(before, 0), raster(after, 0), OUTPUT_STRATA=True, BUFFER=3)
    changed = (before != after) & (before > 0)
    near = (ndimage.distance_transform_edt(~changed) <= 3) & ~changed & (before > 0)
    expected = np.where(near, "near change", named_pixels(made["OUTPUT"]))
    assert np.array_equal(named_pixels(made["OUTPUT_STRATA"]), expected)
    assert "OUTPUT_STRATA" in refusal(
        "changeraster", INPUT=raster(before), AFTER=raster(after), BUFFER=3
    )


def test_changes_stand_out_and_none_looks_like_forest_or_water():
    names = "forest", "water", "urban", "crops", "grass"
    before, after = np.indices((5, 5)) + 1
    rows = legend_rows(
        QgsRasterLayer(change(named(before, *names), named(after, *names))["OUTPUT"])
    )
    assert len(set(rows.values())) == 25
    for name, colour in rows.items():
        hue, light, saturation = colorsys.rgb_to_hls(*(p / 255 for p in bytes.fromhex(colour[1:])))
        if len(set(name.split(" → "))) == 1:
            assert light > 0.72
        else:
            assert light < 0.73 and saturation > 0.6 and not 60 < 360 * hue < 255
            assert name.endswith("forest") == (255 < 360 * hue < 290)


def test_the_sites_of_both_dates_are_kept_out_of_an_assessment():
    clusters = raster(landscape()[1])
    maps = [
        run("labelraster", INPUT=clusters, SITES=stripe_sites(rows), CLASS_FIELD="cover")["OUTPUT"]
        for rows in ((2, 12), (22, 32))
    ]
    made = change(*maps)["OUTPUT"]
    stable = [f"{name}->{name}" for name in ("forest", "urban", "water")]
    sites = stripe_sites((2, 22, 42, 52), stable)
    assessed = run("accuracyraster", INPUT=made, SITES=sites, CLASS_FIELD="cover")
    assert (assessed["OVERALL"], assessed["CV_OVERALL"]) == (1, None)
    assert "ids 1, 2, 5, 6, 9, 10" in assessed["log"]
    drawn = fields(run("samplesites", INPUT=made)["OUTPUT"])
    assert set(drawn["stratum_px"]) == {1200 - 4 * 25}


def test_clusters_are_compared_only_if_one_model_made_both():
    images = [[raster(landscape(seed=seed)[0])] for seed in (0, 1)]
    first = run("kmeansraster", INPUT=images[0], CLUSTERS=3, OUTPUT_MODEL=True)
    second = run("kmeansraster", INPUT=images[1], CLUSTERS=3)["OUTPUT"]
    assert "Label them" in refusal("changeraster", INPUT=first["OUTPUT"], AFTER=second)
    applied = run("applymodel", INPUT=images[1], MODEL=first["OUTPUT_MODEL"])["OUTPUT"]
    assert change(first["OUTPUT"], applied)["CHANGED_HA"] == 0


def cleared(codes):
    return np.where(np.pad(np.ones((4, 5), bool), ((20, 16), (20, 15))), 2, codes).astype(np.uint8)


ROWS, COLUMNS = np.indices((40, 40))
COVER = np.where(COLUMNS < 30, 1, np.where(ROWS < 20, 2, 3)).astype(np.uint8)
FROM_CENTRE = np.abs(ROWS - 19.5) + np.abs(COLUMNS - 19.5)


@pytest.mark.parametrize(
    ("earlier_fill", "later_fill", "code"),
    [
        (ROWS < 0, ROWS < 6, 0),
        (ROWS + COLUMNS < 9, ROWS < 0, 255),
        (FROM_CENTRE > 20, FROM_CENTRE > 17, 0),
    ],
    ids=["a side", "a corner", "a collar on both dates"],
)
def test_an_untagged_border_is_a_doubt_and_no_change(earlier_fill, later_fill, code):
    before = raster(np.where(earlier_fill, code, COVER).astype(np.uint8))
    after = raster(np.where(later_fill, code, cleared(COVER)).astype(np.uint8))
    assert f"type {code} under" in refusal("changeraster", INPUT=before, AFTER=after)
    without = change(before, after, NODATA_CLASSES=str(code))
    assert without["CHANGED_HA"] == pytest.approx(20 * PIXEL_HA)
    as_class = change(before, after, NODATA_CLASSES="none")
    changed = 20 + np.sum(earlier_fill != later_fill)
    assert as_class["CHANGED_HA"] == pytest.approx(changed * PIXEL_HA)


def test_a_border_of_0_is_a_doubt_where_0_is_a_class_too():
    forest = (COVER == 1).astype(np.uint8)
    assert "clip the border" in refusal(
        "changeraster", INPUT=raster(forest), AFTER=raster(forest * (COLUMNS > 3))
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (COVER == 1, cleared(COVER) == 1),
        (COVER * 0, cleared(COVER * 0)),
        (COVER % 2 * COVER, cleared(COVER) % 2 * cleared(COVER)),
        (COVER * (ROWS > 5), cleared(COVER) * (ROWS > 5)),
    ],
    ids=["forest and not", "a background", "a class of three", "one border on both dates"],
)
def test_a_class_of_0_needs_no_setting(before, after):
    changed = change(raster(before.astype(np.uint8)), raster(after.astype(np.uint8)))["CHANGED_HA"]
    assert changed == pytest.approx(np.sum(before != after) * PIXEL_HA)


def test_maps_that_cannot_be_compared():
    def message(before, after):
        return refusal("changeraster", INPUT=before, AFTER=after)

    far = raster(AFTER, transform=(WEST + 9000, 30, 0, NORTH, 0, -30))
    assert "does not overlap" in message(raster(BEFORE), far)
    assert "no class in common" in message(named([[1]], "oak"), named([[1]], "elm"))
    assert "No pixel has a class on both" in message(raster([[1, 0]], 0), raster([[0, 1]], 0))
    assert "has no data where" in message(raster([[1, 1]], 0), raster([[0, 0]], 0))
