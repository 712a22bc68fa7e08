import io

import numpy as np
import pytest
from graphs import grid_graph
from scipy import ndimage

from landclass.core.cleanup.lakes import LakeDivider
from landclass.core.geometry.patches import Patches
from landclass.core.monitor import SILENT
from landclass.core.regions import segmentation
from landclass.core.regions.batch_merging import BatchMerger
from landclass.core.scaling import ScalingMethod

SHAPE = (37, 45)


@pytest.fixture
def scene(monkeypatch):
    """In several tiles and two zones, with some nodata: the image, its zones and its segments."""
    monkeypatch.setattr(segmentation, "TILE", 16)
    rng = np.random.default_rng(0)
    image = ndimage.gaussian_filter(rng.normal(size=(*SHAPE, 2)), (2, 2, 0)).astype(np.float32)
    zones = np.tile(np.arange(SHAPE[1]) > 30, (SHAPE[0], 1)).astype(np.int32)
    zones[10:14, 5:20] = -1

    def read(window):
        part = np.s_[
            window.row : window.row + window.height, window.column : window.column + window.width
        ]
        return image[part].reshape(-1, 2), zones[part]

    valid = np.flatnonzero(zones >= 0)
    return (
        image,
        zones,
        segmentation.segment(
            read,
            SHAPE,
            valid=len(valid),
            seeds=valid,
            nodes=60,
            scratch=io.BytesIO(),
            monitor=SILENT,
        ),
    )


def painted(strips):
    return np.vstack([image for _, image in strips])


def pixel_graph(image, zones, node):
    """The graph of an image of nodes, worked out pixel by pixel."""
    valid = zones >= 0
    return (
        grid_graph(image.astype(float))
        .take(np.flatnonzero(valid))
        .within(zones[valid])
        .contract(node[valid])
    )


def assert_same_ground(graph, expected):
    for name in ("size", "perimeter", "first", "second", "length"):
        assert np.array_equal(getattr(graph, name), getattr(expected, name)), name


def test_the_graph_and_the_squares_are_those_of_the_pixels(scene):
    image, zones, segments = scene
    node = painted(segments.strips(np.arange(len(segments.graph)), -1, SILENT))
    expected = pixel_graph(image, zones, node)
    assert_same_ground(segments.graph, expected)
    removed = np.arange(len(expected)) % 3 == 0
    kept = (node >= 0) & ~removed[node]
    stretch = image[node >= 0].std(axis=0) / image[kept].std(axis=0)
    means, squares = segments.rescaled(ScalingMethod.STANDARDIZE, removed)
    assert means == pytest.approx(expected.means * stretch, abs=1e-5)
    assert squares == pytest.approx(np.sum((image[kept] * stretch - means[node[kept]]) ** 2), 1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_removed_pixels_join_segments_that_stay_whole_and_in_their_zone(scene, seed):
    image, zones, segments = scene
    count, divider = len(segments.graph), LakeDivider(segments, SILENT)
    removed = np.random.default_rng(seed).random(count) < 0.4
    before = painted(segments.strips(np.arange(count), -1, SILENT))
    after = painted(divider.strips(removed, np.arange(count), -1, SILENT))
    assert np.array_equal(before != after, (before >= 0) & removed[before])
    assert np.array_equal(segments.zone[after][zones >= 0], zones[zones >= 0])
    assert Patches(after, zones >= 0).valid.sum() == np.sum(~removed)
    assert_same_ground(
        divider.graph(removed), pixel_graph(image, zones, (np.cumsum(~removed) - 1)[after])
    )


def test_a_round_merges_the_mutually_best_pairs():
    merger = BatchMerger.of(grid_graph(np.array([[[0.0], [1], [5], [20], [22]]])))
    assert merger.merge(np.ones(4, bool)) == 2
    assert merger.labels().tolist() == [0, 0, 1, 2, 2]
    assert merger.means.ravel().tolist() == [0.5, 5, 21]
