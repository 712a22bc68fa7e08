"""A job that passes over a compressed image twice decodes it once, as far as there is room."""

import numpy as np
import pytest
from helpers import pixels, raster, run

from landclass.geodata.raster import block_cache, stack
from landclass.geodata.raster.layer import RasterLayer

VALUES = np.random.default_rng(0).integers(100, 9_000, (3, 70, 90)).astype(np.uint16)
TILED = ["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16", "COMPRESS=DEFLATE"]
IMAGES = {
    "tiles": lambda options: [raster(VALUES, 0, options=options and TILED)],
    "strips": lambda options: [
        raster(VALUES, 0, options=options and ["COMPRESS=LZW", "BLOCKYSIZE=2"])
    ],
    "a file a band": lambda options: [
        raster(band, 0, options=options and TILED, path=f"{name}{len(options)}.tif")
        for name, band in zip(("height", "slope", "rain"), VALUES)
    ],
}


@pytest.fixture
def decoded(monkeypatch):
    """The values that each read of a file gave."""
    sizes, read = [], RasterLayer.read

    def counted(layer, numbers, window, *rest):
        sizes.append(len(numbers) * window.height * window.width)
        return read(layer, numbers, window, *rest)

    monkeypatch.setattr(RasterLayer, "read", counted)
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 512)
    monkeypatch.setattr(block_cache, "_MIN_BYTES", 4_000)
    monkeypatch.setattr(block_cache, "_MAX_BYTES", 4_000)
    return sizes


@pytest.mark.parametrize("layout", IMAGES)
@pytest.mark.parametrize("has_room", [True, False], ids=["room for all", "room for half"])
def test_k_means_decodes_once_what_it_can_keep(monkeypatch, decoded, layout, has_room):
    plain = pixels(run("kmeansraster", INPUT=IMAGES[layout](()), CLUSTERS=4)["OUTPUT"])
    decoded.clear()
    if not has_room:
        monkeypatch.setattr(block_cache, "_MAX_KEPT_BYTES", VALUES.nbytes // 2)
    found = run("kmeansraster", INPUT=IMAGES[layout](["compressed"]), CLUSTERS=4)
    assert np.array_equal(pixels(found["OUTPUT"]), plain)
    assert (sum(decoded) == VALUES.size) == has_room


@pytest.mark.parametrize("room", [1 << 20, 10_000, 0])
def test_windows_with_a_halo_are_put_together_from_what_is_kept(monkeypatch, decoded, room):
    monkeypatch.setattr(block_cache, "_MAX_KEPT_BYTES", room)
    plain, compressed = (
        pixels(
            run("derivebands", INPUT=[raster(VALUES, 0, options=options)], TEXTURE="mean")["OUTPUT"]
        )
        for options in ((), TILED)
    )
    assert np.array_equal(plain, compressed, equal_nan=True)
