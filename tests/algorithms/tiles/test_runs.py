"""Reruns, damaged tiles, several CRSs, and what the VRT keeps."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    COVERS,
    NORTH,
    WEST,
    Log,
    legend_of,
    nodata_of,
    pixels,
    raster,
    refusal,
    report,
    run,
)
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProject
from tiling import counts, cut, fit, patches, sites, whole
from toolbox import legend_rows, load

from landclass.core.errors import LandClassError
from landclass.geodata.crs import Crs
from landclass.geodata.raster.grid import Grid
from landclass.geodata.raster.layer import RasterLayer
from landclass.geodata.tiles.files import absolute


@pytest.fixture(scope="module")
def model(plugin, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("model"))
        return fit("Bayes fusion")


@pytest.fixture
def scene():
    """Nine tiles of it lie in the folder `tiles`."""
    cut(path := raster(patches(1), 0), 20, options="-co BLOCKYSIZE=2")
    return path


def mapped(model, **options):
    return run("maptiles", **{"FOLDER": "tiles", "MODEL": model, "OUTPUT": "map.vrt", **options})


def tile_files():
    return {path.name: path.stat().st_mtime_ns for path in Path("map_tiles").glob("*.tif")}


def test_the_vrt_keeps_the_legend_and_knows_its_sites_wherever_it_is_moved(model, scene):
    mapped(model, OUTPUT="made/map.vrt")
    os.rename("made", "moved & åä")
    vrt, single = "moved & åä/map.vrt", run("applymodel", INPUT=[scene], MODEL=model)["OUTPUT"]
    assert list(legend_of(vrt).values()) == list(COVERS)
    found, expected = (
        run("accuracyraster", INPUT=one, **sites((20, 30, 40))) for one in (vrt, single)
    )
    assert found["OVERALL"] == expected["OVERALL"]
    assert "6 of the sites overlap the sites that trained the map" in found["log"]


def test_a_rerun_does_only_what_is_missing_or_out_of_date(model, scene):
    assert counts(mapped(model)) == (9, 0, 0, 0)
    before = tile_files()
    backwards = sorted(map(str, Path("tiles").iterdir()), reverse=True)
    assert counts(mapped(model, INPUT=backwards, FOLDER=None)) == (0, 9, 0, 0)
    assert tile_files() == before

    next(Path("map_tiles").glob("r1c1.*.tif")).unlink()
    os.truncate(next(Path("map_tiles").glob("r2c2.*.tif")), 10)
    assert counts(mapped(model)) == (2, 7, 0, 0)

    image = patches(1)
    image[:, :20, :20] = patches(2)[:, :20, :20]
    raster(image[:, :20, :20], 0, path="tiles/r0c0.tif")
    assert counts(mapped(model)) == (4, 5, 0, 0)
    assert np.array_equal(pixels("map.vrt"), whole(model, [raster(image, 0)]))
    assert len(tile_files()) == 9

    before = tile_files()
    made = mapped(model, OUTPUT_CONFIDENCE="sure.vrt")
    assert pixels(made["OUTPUT_CONFIDENCE"]).min() > 0
    assert tile_files() == before
    assert counts(mapped(model, NODATA=1)) == (9, 0, 0, 0)
    assert counts(mapped(fit("k-means"), NODATA=1)) == (9, 0, 0, 0)


def test_a_far_tile_that_changes_how_the_mask_is_read_outdates_the_rest(model, scene):
    codes = np.full((60, 60), 1, np.uint8)
    codes[:5], codes[5:9], codes[-1, -1] = 3, 4, 255
    masks = cut(raster(codes), 20, name="{}_fmask", folder="masks")
    mapped(model, EXCLUDE_RASTER=masks)
    assert (pixels("map.vrt")[[0, 6], 0] > 0).tolist() == [True, False]
    with gdal.Open(masks[-1], gdal.GA_Update) as last:
        last.WriteArray(np.full((20, 20), 5, np.uint8))
    mapped(model, EXCLUDE_RASTER=masks)
    assert (pixels("map.vrt")[[0, 6], 0] > 0).tolist() == [False, True]


def test_the_folders_own_maps_and_mosaic_are_no_tiles(model, scene):
    gdal.BuildVRT("tiles/all.vrt", [*map(str, Path("tiles").iterdir())]).Close()
    run("applymodel", INPUT=["tiles/r0c0.tif"], MODEL=model, OUTPUT="tiles/trial.tif")
    outputs = {"OUTPUT": "tiles/map.vrt", "OUTPUT_CONFIDENCE": "tiles/sure.vrt"}
    assert [counts(mapped(model, **outputs)) for _ in range(2)] == [(9, 0, 0, 0), (0, 9, 0, 0)]


@pytest.mark.parametrize("left", [4, 1500], ids=["no header", "half its pixels"])
@pytest.mark.parametrize("listed", [True, False], ids=["list", "folder"])
def test_a_damaged_tile_is_named_and_the_rest_go_on(model, scene, left, listed):
    given = {"FOLDER": None, "INPUT": sorted(map(str, Path("tiles").iterdir()))} if listed else {}
    shutil.copy("tiles/r0c0.tif", "spare.tif")
    os.truncate("tiles/r0c0.tif", left)
    made = mapped(model, OUTPUT_HTML=True, **given)
    assert counts(made) == (8, 0, 0, 1)
    assert "Not mapped: “r0c0”" in made["log"] and "Not mapped: “r0c0”" in report(made)
    expected = whole(model, [scene])
    assert not pixels("map.vrt")[:20, :20].any()
    assert np.array_equal(pixels("map.vrt")[21:], expected[21:])
    assert counts(mapped(model, **given)) == (0, 8, 0, 1)
    shutil.copy("spare.tif", "tiles/r0c0.tif")
    assert counts(mapped(model, **given)) == (4, 5, 0, 0)
    assert np.array_equal(pixels("map.vrt"), expected)


def test_a_tile_that_was_out_of_reach_for_a_while_leaves_no_seam(model, scene, monkeypatch):
    read = RasterLayer.read

    def flaky(layer, *arguments):
        if layer.name == "r1c1":
            raise LandClassError("The network is down.")
        return read(layer, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(RasterLayer, "read", flaky)
        assert counts(mapped(model)) == (8, 0, 0, 1)
    mapped(model)
    assert np.array_equal(pixels("map.vrt"), whole(model, [scene]))


def test_a_tile_is_not_mapped_without_its_damaged_mask(model, scene):
    masks = cut(raster(np.full((60, 60), 4, np.uint8)), 20, name="{}_SCL")
    os.truncate(masks[0], 4)
    assert "Not mapped: “r0c0”. It has no cloud mask" in mapped(model)["log"]
    assert "“r0c0_SCL” could not" in refusal(
        "maptiles", FOLDER="tiles", MODEL=model, EXCLUDE_RASTER=masks
    )


def test_tiles_that_do_not_fit_the_model_are_named(model, scene):
    raster(patches()[:2, :20, :20], path="tiles/r0c0.tif")
    for name, change in (
        ("r0c1", "-scale 0 1 1000 1001"),
        ("r0c2", "-ot Float32 -scale 0 1e4 0 1"),
    ):
        gdal.Translate("changed.tif", f"tiles/{name}.tif", options=change).Close()
        os.replace("changed.tif", f"tiles/{name}.tif")
    made = mapped(model)
    assert counts(made) == (6, 0, 0, 3)
    assert "Not mapped: “r0c0”. The model needs 3 bands" in made["log"]
    assert "Not mapped: “r0c1”" in made["log"]
    assert "Not mapped: “r0c2”. The model learnt" in made["log"]


def test_a_tile_with_the_wrong_offset_is_left_out_and_lends_no_edges(model, scene):
    shutil.move("tiles/r1c1.tif", "spare.tif")
    expected = pixels(mapped(model, OUTPUT="without.vrt")["OUTPUT"])
    gdal.Translate("tiles/r1c1.tif", "spare.tif", options="-scale 0 1 1000 1001").Close()
    assert counts(mapped(model)) == (8, 0, 0, 1)
    assert np.array_equal(pixels("map.vrt"), expected)
    assert counts(mapped(model)) == (0, 8, 0, 1)
    assert mapped(model, CHECK_RANGES=False)["TILES_FAILED"] == 0


def test_a_tile_without_the_mask_or_the_crs_that_the_others_have_fails(model, scene):
    masks = cut(raster(np.full((60, 60), 4, np.uint8)), 20, name="{}_SCL", folder="masks")
    results = mapped(model, EXCLUDE_RASTER=masks[1:])
    assert "Not mapped: “r0c0”. It has no cloud mask" in results["log"]
    assert not pixels("map.vrt")[:20, :20].any()
    raster(patches(), 0, epsg=None, path="tiles/nowhere.tif")
    assert "Not mapped: “nowhere”. It has no CRS" in mapped(model)["log"]


def test_a_change_behind_a_vrt_of_vrts_outdates_the_tile(model):
    inner = str(Path("inner.vrt").absolute())
    gdal.BuildVRT(inner, [raster(patches(1), 0, path="scene.tif")]).Close()
    gdal.BuildVRT("outer.vrt", [inner]).Close()
    given = {"FOLDER": None, "INPUT": ["outer.vrt"]}
    assert [counts(mapped(model, **given))[:2] for _ in range(2)] == [(1, 0), (0, 1)]
    changed = raster(patches(2), 0, path="scene.tif")
    mapped(model, **given)
    assert np.array_equal(pixels("map.vrt"), whole(model, [changed]))


def test_a_renamed_map_keeps_its_tiles_for_as_long_as_it_is_there(model, scene):
    old = pixels(mapped(model)["OUTPUT"])
    os.rename("map.vrt", "last year.vrt")
    mapped(model, NODATA=1)
    assert np.array_equal(pixels("last year.vrt"), old)
    os.remove("last year.vrt")
    mapped(model, NODATA=1)
    assert len(tile_files()) == 9


def test_a_second_run_into_one_vrt_is_refused_while_the_first_goes_on(model, scene):
    log, said = Log(), []

    def start_another(percent):
        if percent > 40 and not said:
            try:
                said.append(mapped(model)["log"])
            except QgsProcessingException as error:
                said.append(str(error))

    log.progressChanged.connect(start_another)
    assert counts(mapped(model, feedback=log)) == (9, 0, 0, 0)
    assert said[0].startswith("Another run is writing to")


@pytest.mark.parametrize("source", ["{}", "/vsizip/{}/a.tif", 'NETCDF:"{}":red'])
def test_workers_get_absolute_paths(source):
    (path := Path("product.zip")).touch()
    assert absolute(source.format(path)) == source.format(path.absolute())
    assert absolute("a layer's name") == "a layer's name"


def test_nothing_but_nodata_is_no_error(model):
    made = run("maptiles", INPUT=[raster(patches() * 0, 0)], MODEL=model, OUTPUT_HTML=True)
    assert counts(made) == (0, 0, 1, 0)
    assert not pixels(made["OUTPUT"]).any()


def test_cancelling_keeps_the_finished_tiles_and_the_old_map(model, scene):
    mapped(fit("k-means"))
    old, log = pixels("map.vrt"), Log()
    log.progressChanged.connect(lambda percent: percent > 40 and log.cancel())
    with pytest.raises(QgsProcessingException, match="^Cancelled.*kept for a rerun"):
        mapped(model, feedback=log)
    assert np.array_equal(pixels("map.vrt"), old)
    assert 0 < mapped(model)["TILES_KEPT"] < 9
    assert np.array_equal(pixels("map.vrt"), whole(model, [scene]))
    assert {path.name.partition(".")[0] for path in Path("map_tiles").iterdir()} == {
        path.stem for path in Path("tiles").iterdir()
    }


def in_both_zones():
    """One scene astride 18° east, as two overlapping tiles in two UTM zones."""
    scene = raster(patches(1), 0, (734_000, 30, 0, NORTH, 0, -30))
    Path("tiles").mkdir()
    gdal.Translate("tiles/a_west.tif", scene, srcWin=(0, 0, 40, 60)).Close()
    gdal.Translate("east.tif", scene, srcWin=(20, 0, 40, 60)).Close()
    gdal.Warp("tiles/b_east.tif", "east.tif", dstSRS="EPSG:32634", xRes=15, yRes=15).Close()
    return scene


def test_two_utm_zones_make_one_map_that_counts_no_ground_twice():
    model, scene = fit("k-means"), in_both_zones()
    results, layers = load("maptiles", ["OUTPUT"], "map.vrt", FOLDER="tiles", MODEL=model)
    assert [Path(path).name for path in results["MAPS"]] == ["map.vrt"]
    (layer,) = layers.values()
    assert layer.crs().authid() == "EPSG:32633" and len(legend_rows(layer)) == 5
    QgsProject.instance().clear()
    joined = pixels("map.vrt")
    rows, columns = np.nonzero(joined)
    assert len(rows) == 60 * 60
    assert np.array_equal(joined[rows, columns], whole(model, [scene]).ravel())
    before = tile_files()
    assert counts(mapped(model)) == (0, 2, 0, 0) and tile_files() == before


def test_the_map_and_its_confidence_take_the_crs_that_is_asked_for(model, scene):
    results = mapped(model, CRS="EPSG:4326", OUTPUT_CONFIDENCE="sure.vrt", OUTPUT_HTML=True)
    assert gdal.Open("map.vrt").GetSpatialRef().IsGeographic()
    assert np.array_equal(pixels("map.vrt") > 0, pixels("sure.vrt") != nodata_of("sure.vrt"))
    assert hectares(results["OUTPUT"]) == pytest.approx(60 * 60 * 0.09, rel=0.02)
    assert list(legend_of("map.vrt").values()) == list(COVERS)


def test_tiles_a_continent_apart_share_an_equal_area_crs(model):
    tiles = [
        raster(patches(1), 0, (WEST, 3000, 0, NORTH, 0, -3000), epsg) for epsg in (32633, 32645)
    ]
    results = run("maptiles", INPUT=tiles, MODEL=model)
    assert "EPSG:6933" in results["log"]
    assert hectares(results["OUTPUT"]) == pytest.approx(2 * 60 * 60 * 900, rel=0.01)


def hectares(path):
    with gdal.Open(path) as vrt:
        crs = Crs.of_gdal(vrt.GetSpatialRef())
        grid = Grid(vrt.RasterYSize, vrt.RasterXSize, vrt.GetGeoTransform(), crs)
    return np.count_nonzero(pixels(path)) * grid.mean_hectares


def test_tiles_of_two_pixel_sizes_share_the_finer_grid(model):
    coarse = raster(patches(2)[:, :30, :30], 0, (WEST + 1800, 60, 0, NORTH, 0, -60))
    made = run("maptiles", INPUT=[coarse, raster(patches(1), 0)], MODEL=model)
    doubled = np.kron(whole(model, [coarse]), np.ones((2, 2)))
    assert np.array_equal(pixels(made["OUTPUT"])[:, 60:], doubled)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: {"FOLDER": None}, "Give some tiles"),
        (lambda: {"FOLDER": os.mkdir("none") or "none"}, "No image"),
        (lambda: {"OUTPUT": "map.tif"}, "End the name with .vrt"),
        (lambda: {"BANDS": "1-2"}, "No tile could be mapped.*needs 3 bands"),
        (lambda: {"EXCLUDE_RASTER": [raster([[1]], epsg=32611)]}, "overlaps none of the tiles"),
    ],
)
def test_refusals(model, scene, change, message):
    said = refusal("maptiles", **{"FOLDER": "tiles", "MODEL": model, **change()})
    assert re.search(message, said)


def test_confidence_is_refused_of_a_model_that_has_none(scene):
    given = {"FOLDER": "tiles", "MODEL": fit("k-means"), "OUTPUT_CONFIDENCE": "sure.vrt"}
    assert "gives no confidence" in refusal("maptiles", **given)


def test_dask_is_needed_only_for_a_scheduler(model, scene, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert counts(mapped(model)) == (9, 0, 0, 0)
    said = refusal("maptiles", FOLDER="tiles", MODEL=model, SCHEDULER="unused")
    assert "needs the Python package distributed" in said
