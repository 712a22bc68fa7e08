"""Which pixels are left out: fill that has no tag, and what quality bands flag."""

import numpy as np
import pytest
from helpers import fresh, pixels, raster, run
from osgeo import gdal
from scipy import ndimage
from usual import HOLE, IMAGE

from landclass.geodata.raster import stack, survey

ROW, COLUMN = np.indices(HOLE.shape)
BORDER = (ROW + COLUMN < 22) | (ROW + COLUMN > 100)
STRIPES = (ROW + COLUMN // 8) % 15 < 2
WEDGES = (ROW + COLUMN // 7) % 15 < (COLUMN - 10) / 20
LONE = (ROW == 26) & (COLUMN == 33)
WIDE = IMAGE.astype(np.int16) * 20


def left_out(layers, **options):
    layers = layers if isinstance(layers, list) else [layers]
    made = run("kmeansraster", INPUT=layers, CLUSTERS=1, **options)
    return pixels(made["OUTPUT"]) == 0, made["log"]


def painted(where, value, image=IMAGE):
    return np.where(where, np.array(value, image.dtype), image)


FILLS = {
    "stripes": (painted(STRIPES | LONE, 0), STRIPES),
    "stripes that taper": (painted(WEDGES, 0), WEDGES),
    "clouds as 0": (painted(HOLE | LONE, 0, WIDE), HOLE | LONE),
    "clouds as -9999": (painted(HOLE, -9999, WIDE), HOLE),
    "a white border": (painted(BORDER | HOLE, 255), BORDER),
    "a noisy black border": (
        np.where(BORDER, np.random.default_rng(0).integers(0, 4, IMAGE.shape, np.uint8), IMAGE),
        BORDER,
    ),
}


@pytest.mark.parametrize("kind", FILLS)
def test_untagged_fill_is_nodata_and_is_said(kind):
    image, fill = FILLS[kind]
    found, log = left_out(raster(image, names=["red", "green", "blue"]))
    assert np.array_equal(found, fill)
    assert "treated as nodata" in log


def test_fill_that_a_glance_at_a_large_scene_misses(monkeypatch):
    monkeypatch.setattr(survey, "_WHOLE_VALUES", 0)
    monkeypatch.setattr(survey, "_SPOT_SHAPE", (4, 4))
    cloud = (abs(ROW - 54) < 3) & (abs(COLUMN - 20) < 5)
    found, log = left_out(raster(painted(cloud, 0, WIDE), names=["B2", "B3", "B4"]))
    assert np.array_equal(found, cloud)
    assert "fill of 0" in log


def test_shadows_and_glare_that_fade_in_are_kept():
    away = ndimage.distance_transform_edt(~HOLE)
    shadow = (IMAGE * np.minimum(away / 16, 1)).astype(np.uint8)
    assert np.array_equal(left_out(raster(painted(BORDER, 0, shadow)))[0], BORDER)
    glare = np.maximum(IMAGE, (400 - 9 * (ROW + COLUMN)).clip(0, 255)).astype(np.uint8)
    assert not left_out(raster(glare))[0].any()


def test_the_ringing_border_of_a_jpeg():
    path = fresh(".tif")
    options = "-co COMPRESS=JPEG -co PHOTOMETRIC=YCBCR -co TILED=YES"
    gdal.Translate(path, raster(painted(BORDER, 0)), options=options).Close()
    assert pixels(path)[:, BORDER].any(axis=0).mean() > 0.3
    found, _ = left_out(path)
    assert found[BORDER].mean() > 0.99
    assert not found[~BORDER].any()


def test_only_the_chosen_bands_decide_on_a_border():
    path = raster(np.vstack([painted(BORDER, 0), [7 + HOLE]]).astype(np.int16))
    assert np.array_equal(left_out(path, BANDS="1-3")[0], BORDER)
    assert np.array_equal(left_out(path, BANDS="2")[0], BORDER)


def test_real_values_that_run_through_a_marker_are_kept():
    assert not left_out(raster((60 * ROW + COLUMN - 11_000).astype(np.int16)))[0].any()


def test_a_quality_band_in_the_image_is_its_mask_unless_told_otherwise():
    bands = np.vstack([WIDE, [np.where(HOLE, 9, 4)]]).astype(np.int16)
    path = raster(bands, names=["B2", "B3", "B4", "SCL"])
    assert np.array_equal(left_out(path)[0], HOLE)
    assert not left_out(path, EXCLUDE_KIND="none")[0].any()
    assert not left_out(path, BANDS="1-4")[0].any()


def test_a_buffer_is_round_and_crosses_blocks(monkeypatch):
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 256)
    image = raster(IMAGE, options=["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16"])
    masks = [
        raster(one.astype(np.uint8), path=n)
        for one, n in ((HOLE, "cloud.tif"), (LONE, "shadow.tif"))
    ]
    found, _ = left_out(image, EXCLUDE_RASTER=masks, EXCLUDE_BUFFER=5)
    assert np.array_equal(found, ndimage.distance_transform_edt(~(HOLE | LONE)) <= 5)


def test_a_mask_that_excludes_nothing_is_named():
    _, log = left_out(raster(IMAGE), EXCLUDE_RASTER=raster(HOLE * 3), EXCLUDE_VALUES="4")
    assert "excludes nothing" in log
    assert "0, 3" in log
