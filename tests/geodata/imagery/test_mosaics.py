"""Scenes of any footprints, CRSs and dates make one image."""

import numpy as np
import pytest
from downloads import CLOUD, DESERT, FOREST, SIDE, as_layers, landsat, saved, written
from helpers import NORTH, box, fields, fresh, pixels, raster, refusal, run, vector
from osgeo import gdal

from landclass.geodata.raster import block_cache, stack
from landclass.geodata.raster.layer import RasterLayer

WHOLE = np.random.default_rng(0).integers(100, 9_000, (3, 40, 80)).astype(np.uint16)
COLOURS = ["red", "green", "blue"]
TILED = ["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16", "COMPRESS=DEFLATE"]


def halves(name, bands=slice(None), **options):
    """Three scenes that overlap by half."""
    return [
        saved(name.format(at), WHOLE[bands, :, left : left + 40], column=left, **options)
        for at, left in enumerate((0, 20, 40), 1)
    ]


SCENES = {
    "unnamed": lambda: halves("scene{}.tif"),
    "named": lambda: halves("part {}.tif", names=COLOURS, nodata=0),
    "of three days": lambda: halves("scene_2021-03-0{}.tif", names=COLOURS),
    "a file for each band": lambda: [
        path for at, colour in enumerate(COLOURS) for path in halves(f"t{{}}_{colour}.tif", at)
    ],
}


@pytest.mark.parametrize("kind", SCENES)
def test_a_composite_covers_the_union(kind):
    paths = SCENES[kind]()
    for given in (paths, as_layers(paths)):
        made = run("fillgaps", INPUT=given, METHOD="median")
        assert np.array_equal(pixels(made["OUTPUT"]), WHOLE)
    assert pixels(run("kmeansraster", INPUT=paths)["OUTPUT"]).all()


def test_a_sparse_layer_that_comes_first_does_not_hide_the_lost_ground():
    sparse = WHOLE[0].astype(np.float32)
    sparse[:, sparse.shape[1] // 4 :] = np.nan
    layers = [saved("depth.tif", sparse), saved("dem.tif", WHOLE[0]), saved("slope.tif", WHOLE[1])]
    assert "75% of the ground that had data" in run("kmeansraster", INPUT=layers)["log"]


def test_layers_that_measure_other_things_are_stacked_and_not_mosaicked():
    dem = saved("dem.tif", WHOLE[0, :, :40])
    slope = saved("slope.tif", WHOLE[1, :, 20:60], column=20)
    made = run("kmeansraster", INPUT=[dem, slope], OUTPUT_TABLE=True)
    assert {"mean_dem", "mean_slope"} <= set(fields(made["OUTPUT_TABLE"]))
    assert "50% of the ground that had data gets no result" in made["log"]
    same_place = [saved(f"ndvi_{kind}_20210301.tif", WHOLE[0]) for kind in ("min", "max")]
    table = run("kmeansraster", INPUT=same_place, OUTPUT_TABLE=True)["OUTPUT_TABLE"]
    assert sum(name.startswith("mean_") for name in fields(table)) == 2


def test_a_median_of_undated_scenes_counts_each():
    levels = [saved(f"s{n}.tif", np.full((3, 9, 9), n, np.uint16), column=3 * n) for n in (1, 2, 3)]
    composite = pixels(run("fillgaps", INPUT=levels, METHOD="median")["OUTPUT"])
    assert composite[0, 0, ::3].tolist() == [1, 1.5, 2, 2.5, 3]


def test_two_rows_of_one_day_are_one_scene_and_fill_each_others_clouds():
    north, south = landsat(), landsat(wrs="190029", cover=DESERT, row=8)
    bands = written("fillgaps", north + south)
    assert list(bands) == list(FOREST)
    expected = np.full((SIDE + 8, SIDE), np.nan)
    expected[:SIDE][~CLOUD] = FOREST["red"]
    expected[8:][~CLOUD] = DESERT["red"]
    assert bands["red"] == pytest.approx(expected, abs=1e-4, nan_ok=True)


def test_a_scene_without_a_mask_among_masked_ones_is_refused():
    for second in (landsat("20200121"), landsat(wrs="190029", row=15)):
        assert "There is no mask for" in refusal("kmeansraster", INPUT=landsat() + second[:-1])


def test_sites_on_both_scenes_train_one_map():
    west, east = landsat(), landsat("20200112", wrs="189028", cover=DESERT, column=SIDE)
    shapes = [box(left + column, 12, 3, 6) for left in (0, SIDE) for column in (1, 8, 15)]
    sites = {"SITES": vector(shapes, cover=["forest"] * 3 + ["sand"] * 3), "CLASS_FIELD": "cover"}
    made = run("classifyraster", INPUT=west + east, METHOD="gaussian", OUTPUT_MODEL=True, **sites)
    classes = pixels(made["OUTPUT"])
    assert np.array_equal(classes, np.hstack([~CLOUD, 2 * ~CLOUD]))
    tiles = run("maptiles", INPUT=west + east, MODEL=made["OUTPUT_MODEL"])
    assert np.array_equal(pixels(tiles["OUTPUT"]), classes)


def test_a_mask_chooses_among_scenes_that_lie_far_apart():
    paths = landsat() + landsat("20200112", wrs="090084", epsg=32755)
    assert "too far apart" in refusal("kmeansraster", INPUT=paths)
    bands = written("fillgaps", ["."], MASK=vector([box(1, 12, 5, 4)]))
    assert bands["red"] == pytest.approx(np.full((4, 5), FOREST["red"]), abs=1e-4)


def in_next_zone(path, **options):
    source = raster(WHOLE, 0, (720_000, 30, 0, NORTH, 0, -30), names=COLOURS)
    gdal.Warp(path, source, dstSRS="EPSG:32634", xRes=30, yRes=30, **options).Close()
    return path


def test_another_utm_zone_is_placed_as_gdal_places_it_in_any_blocks(monkeypatch):
    first = raster(WHOLE, 0, (718_500, 30, 0, NORTH, 0, -30), names=COLOURS, options=TILED)
    second = in_next_zone(fresh(".tif"), creationOptions=TILED)
    made = run("fillgaps", INPUT=[first, second])["OUTPUT"]
    with gdal.Open(made) as ours:
        west, _, _, north, _, _ = ours.GetGeoTransform()
        bounds = west, north - 30 * ours.RasterYSize, west + 30 * ours.RasterXSize, north
    options = {"outputBounds": bounds, "xRes": 30, "yRes": 30, "errorThreshold": 0}
    expected = gdal.Warp("", [first, second], format="MEM", **options).ReadAsArray()
    assert np.mean(np.nan_to_num(pixels(made)) == expected) > 0.995
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 256)
    monkeypatch.setattr(stack, "_LARGEST_BLOCK_BYTES", 4096)
    again = run("fillgaps", INPUT=[first, second])["OUTPUT"]
    assert np.array_equal(pixels(again), pixels(made), equal_nan=True)


@pytest.mark.parametrize("room", [1 << 20, 3_000], ids=["room for all", "a full cache"])
def test_each_block_is_decoded_once(monkeypatch, room):
    paths = [
        saved(
            f"scene_2021-03-0{day}.tif",
            WHOLE,
            column=5 * day,
            names=COLOURS,
            nodata=0,
            options=TILED,
        )
        for day in (1, 2, 3)
    ]
    decoded, read = [], RasterLayer.read

    def counted(layer, numbers, window, *rest):
        decoded.append((layer.name, window))
        return read(layer, numbers, window, *rest)

    monkeypatch.setattr(RasterLayer, "read", counted)
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 256)
    monkeypatch.setattr(stack, "_LARGEST_BLOCK_BYTES", 4096)
    monkeypatch.setattr(block_cache, "_MIN_BYTES", room)
    monkeypatch.setattr(block_cache, "_MAX_BYTES", room)
    composite = pixels(run("fillgaps", INPUT=paths, METHOD="median")["OUTPUT"])
    assert np.array_equal(
        composite[:, :, 10:80], np.median([WHOLE[..., n : n + 70] for n in (0, 5, 10)], 0)
    )
    assert (len(decoded) == len(set(decoded))) == (room > 3_000)
    assert sum(window.height * window.width for _, window in set(decoded)) == 3 * WHOLE[0].size


def test_each_scenes_own_border_is_fill():
    image = WHOLE[:, :, :40].copy()
    image[:, np.add.outer(np.arange(40), np.arange(40)) < 12] = 0
    paths = [saved("under.tif", WHOLE[:, :, :40]), saved("over.tif", image, column=25)]
    mosaic = pixels(run("fillgaps", INPUT=paths)["OUTPUT"])
    assert np.array_equal(mosaic[:, 0, 25:37], WHOLE[:, 0, 25:37])


def test_polygons_take_their_means_from_a_mosaic():
    parcels = vector([box(30, 0, 40, 10)])
    made = run("kmeansvector", INPUT=parcels, RASTERS=SCENES["named"](), CLUSTERS=1)
    assert fields(made["OUTPUT"])["mean_red"] == pytest.approx([WHOLE[0, :10, 30:70].mean()])
