"""Tracing and simplifying, against flood filling and plain geometry."""

import numpy as np
import pytest
from scipy import ndimage

from landclass.core.cleanup.mapping_unit import NO_UNIT, MappingUnit
from landclass.core.deliver.areas import ZoneAreas
from landclass.core.deliver.paths import chained
from landclass.core.deliver.polygons import Polygons
from landclass.core.deliver.whole_patches import WholePatches
from landclass.core.geometry import seams
from landclass.core.geometry.outlines import centre_runs
from landclass.core.geometry.runs import Window
from landclass.core.monitor import SILENT


def traced(classes, tolerance=0, pixel_hectares=None, unit=NO_UNIT):
    """Each polygon's class, hectares and outlines."""
    areas = np.ones(classes.shape) if pixel_hectares is None else pixel_hectares
    polygons = Polygons(
        lambda w: classes[w.slices()],
        lambda w: areas[w.slices()].ravel(),
        classes.shape,
        SILENT,
        unit,
    )
    found = [
        (batch.classes[at], batch.hectares[at], batch.outlines.of_features(np.array([at])))
        for batch in polygons.map(lambda batch: batch, tolerance, SILENT)
        for at in range(batch.outlines.count)
    ]
    assert len(found) == polygons.count
    return found


def blobs(seed, shape=(26, 31)):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).random((4, *shape)), (0, 1.5, 1.5))
    return noise.argmax(axis=0).astype(np.uint8)


@pytest.mark.parametrize("seed", range(4))
def test_chains_and_loops_come_in_order(seed):
    rng = np.random.default_rng(seed)
    following = np.where(rng.random(300) < 0.01 * seed, -1, rng.permutation(300))
    order, sizes = chained(following)
    assert sorted(order) == list(range(300))
    for chain in np.split(order, np.cumsum(sizes)[:-1]):
        assert following[chain[:-1]].tolist() == chain[1:].tolist()
        assert following[chain[-1]] == (chain[0] if chain[0] in following else -1)


@pytest.mark.parametrize("tile", [(512, 2048), (5, 7), (1, 4)])
@pytest.mark.parametrize("classes", [2, 4])
def test_each_polygon_is_one_patch_with_its_area(classes, tile, monkeypatch):
    monkeypatch.setattr(seams, "TILE", tile)
    rng = np.random.default_rng(classes)
    image = rng.choice(classes, (14, 17), p=[0.4, 0.6] if classes == 2 else None).astype(np.uint8)
    areas, expected = rng.uniform(1, 2, image.shape), {}
    for code in range(1, classes):
        labels, count = ndimage.label(image == code)
        expected.update({(labels == one + 1).tobytes(): code for one in range(count)})
    for code, hectares, outlines in traced(image, pixel_hectares=areas):
        inside = centre_runs(outlines, *image.shape).mask(Window(0, 0, *image.shape))
        assert expected.pop(inside.tobytes()) == code
        assert hectares == pytest.approx(areas.ravel()[inside].sum())
    assert not expected


def test_a_patch_that_meets_itself_at_a_corner_has_a_hole():
    ((_, hectares, outlines),) = traced(np.array([[1, 1, 0], [1, 0, 1], [1, 1, 1]], np.uint8))
    assert (hectares, outlines.ring_size.tolist()) == (7, [7, 5])


def test_a_staircase_becomes_a_line():
    rows, columns = np.indices((40, 40))
    for _, hectares, outlines in traced((1 + (rows > columns)).astype(np.uint8), 1):
        assert len(outlines.x) <= 7
        assert hectares == pytest.approx(800, abs=40)


def edges_of(outlines):
    first, _ = outlines.edges()
    points = outlines.x + 1j * outlines.y
    return points[first], points[first + 1]


@pytest.mark.parametrize("tolerance", [1, 2.5])
@pytest.mark.parametrize("tile", [(512, 2048), (9, 12)])
def test_simplified_borders_are_shared_and_stay_near(tile, tolerance, monkeypatch):
    monkeypatch.setattr(seams, "TILE", tile)
    image = blobs(1) + 1
    exact, simple = traced(image), traced(image, tolerance)
    assert sum(len(one[2].x) for one in simple) < 0.8 * sum(len(one[2].x) for one in exact)
    assert sum(one[1] for one in simple) == pytest.approx(image.size)
    edges = {edge for one in simple for edge in zip(*edges_of(one[2]))}
    for start, stop in edges:
        on_rim = (start.real == stop.real and start.real in (0, 31)) or (
            start.imag == stop.imag and start.imag in (0, 26)
        )
        assert on_rim != ((stop, start) in edges)
    for (_, _, before), (_, _, after) in zip(exact, simple):
        start, stop = edges_of(after)
        offset = ((before.x + 1j * before.y)[:, None] - start) / (stop - start)
        away = np.abs(offset - offset.real.clip(0, 1)) * np.abs(stop - start)
        assert away.min(axis=1).max() <= tolerance + 1e-9


@pytest.mark.parametrize("tile", [(512, 2048), (5, 7)])
def test_patches_that_meet_at_corners_are_one_feature(tile, monkeypatch):
    monkeypatch.setattr(seams, "TILE", tile)
    image = np.random.default_rng(0).choice(3, (14, 17)).astype(np.uint8)
    expected = set()
    for code in (1, 2):
        labels, count = ndimage.label(image == code, np.ones((3, 3)))
        expected |= {(labels == label + 1).tobytes() for label in range(count)}
    for _, hectares, outlines in traced(image, unit=MappingUnit(0, True)):
        inside = centre_runs(outlines, *image.shape).mask(Window(0, 0, *image.shape))
        expected.remove(inside.tobytes())
        parts = ndimage.label(inside.reshape(image.shape))[1]
        assert (hectares, np.sum(~outlines.ring_is_hole)) == (inside.sum(), parts)
    assert not expected


def test_simplifying_takes_no_feature_below_the_unit():
    disc = (np.hypot(*(np.indices((30, 30)) - 14.5)) < 9).astype(np.uint8)
    ((_, free, _),) = traced(disc, 3, unit=MappingUnit(10, False))
    ((_, held, outlines),) = traced(disc, 3, unit=MappingUnit(int(disc.sum()) - 5, False))
    assert free < disc.sum() - 5 <= held
    assert len(outlines.x) < len(traced(disc)[0][2].x)


def test_a_zone_with_no_class_has_one_row():
    areas = ZoneAreas(np.array([0, 0, 2]), np.array([5, 6, 5]), np.array([1.0, 2, 4]), np.ones(3))
    assert areas.totals.tolist() == [3, 0, 4]
    assert np.array(areas.rows()).tolist() == [[0, 0, 1, 2], [0, 1, -1, 2]]


def test_patches_are_measured_across_tiles(monkeypatch):
    monkeypatch.setattr(seams, "TILE", (4, 5))
    mask = blobs(2) == 1
    whole = seams.TiledClassMap(lambda window: (mask[window.slices()],) * 2, mask.shape)
    patches, labels = WholePatches(whole, SILENT), ndimage.label(mask)[0]
    sizes = np.bincount(labels.ravel())
    assert (patches.count, patches.smallest) == (labels.max(), sizes[1:].min())
    for tile in seams.map_tiles(lambda tile: tile, whole, SILENT):
        inside, own = mask[tile.window.slices()], labels[tile.window.slices()]
        assert np.array_equal(tile.patches.image(patches.areas(tile))[inside], sizes[own][inside])
