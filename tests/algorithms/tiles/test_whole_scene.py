"""The tiles' map is the whole scene's, pixel for pixel."""

from pathlib import Path

import numpy as np
import pytest
import seasons
from helpers import NORTH, WEST, box, fresh, pixels, raster, run, vector
from osgeo import gdal
from tiling import MODELS, SIZE, TRUTH, counts, cut, fit, patches, whole

from landclass.geodata.raster import stack

ROWS, COLUMNS = np.indices((SIZE, SIZE))


@pytest.fixture(scope="module")
def model(plugin, tmp_path_factory):
    """Its map of a pixel depends on all within four."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("model"))
        return fit("classifier")


def tiled(model, tiles, **options):
    made = run("maptiles", INPUT=tiles, MODEL=model, **options)
    assert not made["TILES_FAILED"], made["log"]
    return pixels(made["OUTPUT"])


@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_of_model(kind, monkeypatch):
    gaps = (abs(ROWS - COLUMNS) < 2) | ((ROWS >= 40) & (COLUMNS >= 40))
    model, scene = fit(kind), raster(patches(1) * ~gaps, 0)
    outputs = dict.fromkeys(("OUTPUT", "OUTPUT_CONFIDENCE")[: 1 if kind == "k-means" else 2], True)
    expected = run("applymodel", INPUT=[scene], MODEL=model, **outputs)
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 200)
    tiles = cut(scene, 20, options="-co BLOCKYSIZE=4")
    made = run("maptiles", FOLDER="tiles", MODEL=model, **outputs)
    assert counts(made) == (8, 0, 1, 0)
    for output in outputs:
        assert np.array_equal(pixels(made[output]), pixels(expected[output]))
    alone = whole(model, tiles[:1])
    assert np.array_equal(alone, pixels(expected["OUTPUT"])[:20, :20]) == (kind == "k-means")


@pytest.mark.parametrize("nodata", [0, None], ids=["tagged", "untagged"])
def test_overlapping_tiles_whose_borders_cover_their_neighbours(model, nodata):
    scene = raster(patches(1), nodata)
    tiles = cut(scene, 18, overlap=6)
    with gdal.Open(tiles[4], gdal.GA_Update) as middle:
        middle.WriteArray(np.zeros((3, 5, 24), np.uint16))
    assert np.array_equal(tiled(model, tiles), whole(model, [scene]))


def test_a_border_and_real_black_are_told_apart_as_in_the_whole_scene(model):
    image = patches(1, np.uint8)
    image[:, ROWS + COLUMNS < 50] = 0
    # In a tile's corner, where the tile alone would take it for a border.
    image[:, 40:43, 40:43] = 0
    scene = raster(image)
    expected, tiles = whole(model, [scene]), cut(scene)
    assert (expected[0, 0], expected[40, 40] > 0, whole(model, tiles[-1:])[0, 0]) == (0, True, 0)
    assert np.array_equal(tiled(model, tiles), expected)


def test_tiles_that_do_not_fill_their_rectangle(model):
    image = patches(1, np.uint8) * ((ROWS < 50) | (COLUMNS > 30)).astype(np.uint8)
    tiles = cut(raster(image))
    del tiles[6], tiles[4]
    gdal.BuildVRT(mosaic := fresh(".vrt"), tiles).Close()
    expected = whole(model, [mosaic], NODATA=0)
    assert np.array_equal(tiled(model, tiles), expected)


def test_near_infrared_is_no_alpha_in_a_tile_that_is_mostly_border():
    image = np.vstack([patches(0, np.uint8), patches(1, np.uint8)[:1]])
    scene = raster(image * ((ROWS > 20) | (COLUMNS > 30)).astype(np.uint8))
    model = fit("k-means", [scene])
    assert np.array_equal(tiled(model, cut(scene)), whole(model, [scene]))


@pytest.mark.parametrize("each", [True, False], ids=["a mask for each tile", "one mask"])
def test_a_mask_is_recognised_once_and_buffered_across_edges(model, each):
    # Python-fmask's codes, of which only water gives the kind away.
    codes = np.ones((SIZE, SIZE), np.uint8)
    codes[17:20, 5:19], codes[50:, 50:], codes[30:33, 30:33] = 2, 5, 3
    scene, mask = raster(patches(1)), raster(codes, path="fmask.tif")
    masks = cut(mask, name="{}_fmask", folder="masks")[::-1] if each else [mask]
    options = {"EXCLUDE_BUFFER": 2, "MASK": vector([box(0, 0, 60, 40), box(0, 0, 30, 60)])}
    expected = whole(model, [scene], EXCLUDE_RASTER=[mask], **options)
    assert (expected[[21, 31, 55, 35], [10, 31, 40, 10]] > 0).tolist() == [0, 0, 0, 1]
    assert np.array_equal(tiled(model, cut(scene), EXCLUDE_RASTER=masks, **options), expected)


def test_a_file_for_each_band_in_two_resolutions_with_a_quality_band():
    image, coarse = patches(1), (WEST, 60, 0, NORTH, 0, -60)
    clouds = np.where(abs(ROWS - 2 * COLUMNS) < 5, 9, 4).astype(np.uint8)
    bands = {
        "B02": raster(image[0], path="B02.tif"),
        "B03": raster(image[1], path="B03.tif"),
        "B11": raster(image[2, ::2, ::2], transform=coarse, path="B11.tif"),
        "SCL": raster(clouds[::2, ::2], transform=coarse, path="SCL.tif"),
    }
    model = fit("classifier", list(bands.values()))
    for name, path in bands.items():
        step = 1 if name < "B1" else 2
        cut(path, 26 // step, 8 // step, f"{{}}_{name}", folder=f"tiles/{name}")
    made = run("maptiles", FOLDER="tiles", MODEL=model)
    assert counts(made) == (4, 0, 0, 0)
    assert np.array_equal(pixels(made["OUTPUT"]), whole(model, list(bands.values())))


@pytest.mark.parametrize("dated", [True, False])
def test_a_cloudy_series_with_dates_that_some_tiles_never_saw(dated):
    hidden = np.kron(seasons.clouds(), np.ones((2, 2), bool))
    hidden[3], hidden[7, :30, :30], hidden[:, 40:, :20] = True, True, True
    values = np.concatenate([patches(seed, np.float32) for seed in range(4)])
    scene = raster(np.where(hidden, np.nan, values), names=seasons.named() if dated else ())
    model = fit("classifier", [scene], BANDS_PER_DATE=None if dated else 1)
    made = run("maptiles", INPUT=cut(scene), MODEL=model)
    assert counts(made) == (8, 0, 1, 0)
    assert "A time series of 12 dates" in made["log"]
    assert np.array_equal(pixels(made["OUTPUT"]), whole(model, [scene]))


def test_ancillary_layers_in_another_crs_and_in_tiles():
    heights = raster((TRUTH * 100.0 + ROWS).astype(np.float32), path="utm.tif")
    gdal.Warp("heights.tif", heights, options="-t_srs EPSG:4326 -dstnodata -1").Close()
    soils = raster(((TRUTH + (COLUMNS % 7 == 0)) % 3 + 1).astype(np.uint8), path="soils.tif")
    layers = {"ANCILLARY": ["heights.tif"], "CATEGORICAL": [soils]}
    model, scene = fit("Bayes fusion", **layers), raster(patches(1))
    in_tiles = {**layers, "CATEGORICAL": cut(soils, name="soils_{}", folder="soils")}
    assert np.array_equal(tiled(model, cut(scene), **in_tiles), whole(model, [scene], **layers))


def test_tiles_of_other_days_and_types_still_lend_their_edges(model):
    scene = raster(patches(1))
    tiles = cut(scene)
    tiles[4] = cut(scene, options="-ot Float32", folder="floats")[4]
    tiles[5] = cut(scene, name="{}_2024-06-01", folder="june")[5]
    made = run("maptiles", INPUT=tiles, MODEL=model)
    assert "3 scenes" in made["log"]
    assert np.array_equal(pixels(made["OUTPUT"]), whole(model, [scene]))


def test_another_day_fills_the_gaps_of_a_tile(model):
    may, june, cloud = patches(1), patches(2), COLUMNS > 2 * ROWS
    Path("tiles").mkdir()
    raster(may, 0, path="tiles/2024-05-01.tif")
    raster(june * ~cloud, 0, path="tiles/2024-06-01.tif")
    made = run("maptiles", FOLDER="tiles", MODEL=model)
    assert np.array_equal(
        pixels(made["OUTPUT"]), whole(model, [raster(np.where(cloud, may, june))])
    )


def test_far_apart_tiles_are_mapped_without_a_pass_over_what_lies_between(model):
    image = patches(1, np.uint8) * (ROWS + COLUMNS > 9).astype(np.uint8)
    far = raster(image, transform=(WEST + 30 * 10**4, 30, 0, NORTH - 30 * 10**5, 0, -30))
    made = run("maptiles", INPUT=[raster(image), far], MODEL=model)
    with gdal.Open(made["OUTPUT"]) as mosaic:
        assert np.array_equal(mosaic.ReadAsArray(10**4, 10**5, SIZE, SIZE), whole(model, [far]))
