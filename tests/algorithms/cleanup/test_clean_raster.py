import numpy as np
import pytest
from helpers import pixels, raster, refusal, report, run
from scipy import ndimage

from landclass.core.geometry.patches import Patches


def river_and_lake():
    clean = np.tile(np.where(np.arange(60) >= 36, 2, 1), (60, 1)).astype(np.uint8)
    image = clean.copy()
    image[:, 17:19], image[20:22, 45:48] = 3, 4
    return image, clean


@pytest.mark.parametrize("tile", [(99, 99), (7, 18), (1, 60)])
def test_cleaning_removes_the_river_and_the_lake(tile, monkeypatch):
    monkeypatch.setattr("landclass.core.geometry.seams.TILE", tile)
    image, clean = river_and_lake()
    made = run("cleanraster", INPUT=raster(image), BARRIERS=True, OUTPUT_HTML=True)
    assert np.array_equal(pixels(made["OUTPUT"]), clean)
    assert (made["ISLANDS_REMOVED"], made["BARRIERS_REMOVED"]) == (1, 1)
    assert "vanished from the map: 3, 4" in report(made)


def test_a_strip_between_unlike_classes_stays():
    image = river_and_lake()[1]
    image[:, 35:37] = 3
    assert np.array_equal(
        pixels(run("cleanraster", INPUT=raster(image), BARRIERS=True)["OUTPUT"]), image
    )


def test_protection_units_and_nodata():
    image, clean = river_and_lake()
    image[50:55, 50:55] = 9
    image[52, 52] = 1
    layer = raster(image, 9)

    def cleaned(**options):
        return pixels(run("cleanraster", INPUT=layer, **options)["OUTPUT"])

    assert np.array_equal(cleaned(PROTECT="3, 4", BARRIERS=True), image)
    assert np.array_equal(cleaned(ISLAND_SIZE=0.54, SIZE_UNIT="hectares", BARRIERS=False), image)
    assert np.array_equal(
        cleaned(ISLAND_SIZE=0.6, SIZE_UNIT="hectares", BARRIERS=True),
        np.where(np.isin(image, (3, 4)), clean, image),
    )
    assert "there is no class 8" in refusal("cleanraster", INPUT=layer, PROTECT="8")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("grain", [0, 0.5])
def test_no_patch_under_the_unit_is_left_even_at_seams(seed, grain, monkeypatch):
    monkeypatch.setattr("landclass.core.geometry.seams.TILE", (5 + 20 * seed, 64))
    noise = np.random.default_rng(seed).normal(size=(2, 3, 290, 290))
    smooth = 4 * ndimage.gaussian_filter(noise[0], (0, 3, 3))
    image = (smooth + (grain + 0.1) * noise[1]).argmax(axis=0).astype(np.int16) - 1
    made = run("cleanraster", INPUT=raster(image), ISLAND_SIZE=12)
    assert Patches(pixels(made["OUTPUT"])).area.min() >= 12
    assert 0 < made["ISLANDS_REMOVED"] <= np.sum(Patches(image).area < 12)


def test_by_default_a_river_stays_and_a_lost_class_is_named():
    image, clean = river_and_lake()
    made = run("cleanraster", INPUT=raster(image))
    assert np.array_equal(pixels(made["OUTPUT"]), np.where(image == 4, clean, image))
    assert "lost over a fifth of their area: “4” (100%)." in made["log"]


def test_the_default_size_stays_in_pixels():
    image = np.ones((30, 30), np.uint8)
    image[2:5, 2:5], image[20:22, 20:24] = 2, 3
    made = run("cleanraster", INPUT=raster(image), SIZE_UNIT="hectares")
    assert np.array_equal(pixels(made["OUTPUT"]), np.where(image == 3, 1, image))


def test_a_diagonal_stream_survives_by_the_queens_rule():
    image = 1 + np.eye(30, dtype=np.uint8)
    queen, rook = (run("cleanraster", INPUT=raster(image), CONTIGUITY=c) for c in ("queen", "rook"))
    assert np.array_equal(pixels(queen["OUTPUT"]), image)
    assert "lost over" not in queen["log"]
    assert np.all(pixels(rook["OUTPUT"]) == 1)


def test_real_roads_are_named_when_they_shrink_and_whole_when_protected(data):
    path = str(data / "zion-nlcd/nlcd2011.tif")
    before, made = pixels(path), run("cleanraster", INPUT=path, CONTIGUITY="queen")
    after = pixels(made["OUTPUT"])
    for code in np.unique(before):
        lost = 1 - np.sum(after == code) / np.sum(before == code)
        assert (f"“{code}” ({lost:.0%})" in made["log"]) == (lost > 0.2)
    patches = ndimage.label(before == 21, np.ones((3, 3)))[0]
    stretches = (patches > 0) & (np.bincount(patches.ravel())[patches] >= 9)
    assert np.all(after[stretches] == 21)
    kept = pixels(run("cleanraster", INPUT=path, PROTECT="21,22")["OUTPUT"])
    assert np.array_equal(np.isin(kept, (21, 22)), np.isin(before, (21, 22)))


def test_a_large_map_names_its_losses_and_keeps_its_nodata(monkeypatch):
    monkeypatch.setattr(
        "landclass.processing_provider.cleanup.clean_raster._MAX_PIXELS_MEASURED", 0
    )
    image = np.zeros((30, 30), np.int16)
    image[2:5, 2:6], image[-1] = 2, -9999
    clean = image.copy()
    image[20:22, 20:22] = 2
    made = run("cleanraster", INPUT=raster(image, -9999))
    assert np.array_equal(pixels(made["OUTPUT"]), clean)
    assert "lost over a fifth of their area: “2” (25%)." in made["log"]
