"""Small region graphs, built without the code that reads layers."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from landclass.core.geometry.graph import RegionGraph
from landclass.core.geometry.land_masses import Land


def grid_graph(image):
    """A square cell for each pixel of an image (rows, columns, variables)."""
    node = np.arange(image.shape[0] * image.shape[1]).reshape(image.shape[:2])
    first = np.append(node[:, :-1], node[:-1])
    second = np.append(node[:, 1:], node[1:])
    ones = np.ones(node.size)
    values = image.reshape(node.size, image.shape[2])
    return RegionGraph.of_pixels(values, ones, 4 * ones, (first, second, np.ones(len(first))))


def grid_land(image, size=None, dry=None, district=None):
    """Of the `dry` cells, in the order of the rows."""
    graph, shape = grid_graph(image), image.shape[:2]
    dry = np.ones(shape, bool) if dry is None else dry
    district = (np.zeros(shape, int) if district is None else district)[dry]
    graph = replace(graph, size=graph.size if size is None else np.ravel(size).astype(float))
    graph = graph.take(np.flatnonzero(dry)).within(district)
    return Land(graph, lambda: (np.argwhere(dry).astype(float), np.arange(len(graph))), district)


def pieces(labels, dry):
    """How many pieces each group of the dry cells is in."""
    image = np.full(dry.shape, -1)
    image[dry] = labels
    return np.array([ndimage.label(image == k)[1] for k in range(labels.max() + 1)])
