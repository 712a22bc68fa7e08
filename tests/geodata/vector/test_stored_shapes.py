"""Geometries that wait in a file come back as they went in."""

import io

import numpy as np
from qgis.core import QgsGeometry

from landclass.core.monitor import SILENT
from landclass.geodata.vector.shapes import outlines_of
from landclass.geodata.vector.stored_shapes import StoredShapes

TEXTS = [
    "Point ZM (1 2 3 4)",
    "",
    "CurvePolygon (CircularString (0 0, 2 0, 0 0))",
    "Polygon EMPTY",
    "MultiPolygon (((0 0, 1 0, 1 1, 0 0)))",
]


def stored(texts):
    shapes = StoredShapes(io.BytesIO())
    shapes.extend(map(QgsGeometry.fromWkt, texts[:2]))
    shapes.extend(map(QgsGeometry.fromWkt, texts[2:]))
    return shapes


def texts_of(shapes):
    return [shape.asWkt() for shape in shapes]


def test_every_kind_comes_back_and_a_copy_is_changed_alone():
    shapes, expected = stored(TEXTS), texts_of(map(QgsGeometry.fromWkt, TEXTS))
    part = shapes[2:]
    part[0] = shapes[0]
    assert texts_of(part) == [expected[0], *expected[3:]]
    assert texts_of(shapes) == expected
    assert texts_of(shapes.take(np.array([4, 1]))) == [expected[4], ""]


def test_empty_shapes_have_no_outline():
    texts = ["Point EMPTY", "", "Polygon EMPTY", "MultiPoint EMPTY", "Point (1 2)"]
    outlines = outlines_of(stored(texts), SILENT)
    assert (outlines.ring_owner.tolist(), *outlines.x, *outlines.y) == ([4], 1, 2)


def test_snapping_drops_the_vertices_that_coincide():
    texts = ["Point (0.1 0)", "Polygon ((0 0, 0.2 0.1, 2.1 0, 1.9 0.2, 2 2.2, 0.3 0.1, 0 0))"]
    outlines = outlines_of(stored(texts), SILENT, grain=1)
    assert outlines.ring_size.tolist() == [1, 4]
    assert list(zip(outlines.x, outlines.y)) == [(0, 0), (0, 0), (2, 0), (2, 2), (0, 0)]
    assert not len(outlines_of(stored(["", ""]), SILENT, grain=1).x)
