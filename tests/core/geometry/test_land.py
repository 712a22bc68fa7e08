import numpy as np
import pytest
from graphs import grid_land
from scipy import sparse

from landclass.core.errors import LandClassError
from landclass.core.geometry.connectivity import land_of
from landclass.core.geometry.earth import Ellipsoid
from landclass.core.geometry.land_masses import Land
from landclass.core.geometry.outlines import Outlines
from landclass.core.monitor import SILENT


def strip(*dry) -> Land:
    return grid_land(np.arange(float(len(dry))).reshape(1, -1, 1), dry=np.array([dry], bool))


def test_an_island_is_hosted_by_and_linked_to_the_nearest_land():
    land = strip(1, 1, 0, 0, 0, 1, 0, 1, 1)
    assert land.hosts(np.array([1, 1, 0, 1, 1], bool)).tolist() == [0, 1, 3, 3, 4]
    linked = land.linked(lambda mass, _: np.bincount(mass) == 1, SILENT)
    assert linked.components().tolist() == [0, 0, 1, 1, 1]
    assert land.detached(linked.components()).tolist() == [False, False, True, False, False]


def test_removed_nodes_add_their_size_to_the_nearest_but_not_their_values():
    remaining, node = strip(*[1] * 7).without(np.array([0, 0, 1, 1, 1, 1, 0], bool))
    assert node.tolist() == [0, 1, 1, 1, 2, 2, 2]
    graph = remaining.graph
    assert (graph.means.ravel().tolist(), graph.size.tolist()) == ([0, 1, 6], [1, 3, 3])
    assert (graph.first.tolist(), graph.second.tolist()) == ([0, 1], [1, 2])


def test_a_matrix_gives_neighbours_in_either_direction():
    matrix = sparse.coo_matrix(([1, 1, 1, 0, 1], ([0, 1, 2, 0, 3], [1, 0, 1, 3, 3])), (4, 4))
    graph = land_of(np.eye(4), matrix, size=np.array([1, 2, 3, 4])).graph
    assert list(zip(graph.first, graph.second)) == [(0, 1), (1, 2)]
    assert graph.importance == pytest.approx([0.4, 0.8, 1.2, 1.6])
    with pytest.raises(LandClassError, match="X has 3 rows"):
        land_of(np.eye(3), matrix)
    with pytest.raises(LandClassError, match="never negative"):
        land_of(np.eye(4), matrix, size=np.array([1, -2, 3, 4]))


def test_an_octant_is_an_eighth_of_the_earth():
    """WGS 84 has a surface of 510,065,621.724 km²."""
    x, y = np.radians([[0, 90, 90, 0, 0], [0, 0, 90, 90, 0]])
    octant = Outlines(1, x, y, np.array([5]), np.array([0]), np.array([False]))
    hectares = Ellipsoid(6_378_137, 6_356_752.314245).hectares(octant, False)
    assert hectares == pytest.approx([51_006_562_172.4 / 8], rel=1e-10)
