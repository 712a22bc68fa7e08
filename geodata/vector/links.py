"""Neighbours and centres that the user supplies, found among the units; and neighbours as lines."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import numpy as np
from qgis.core import Qgis, QgsGeometry, QgsPointXY, QgsSpatialIndex, QgsWkbTypes

from ...core.arrays import Array
from ...core.errors import LandClassError, listed
from ...core.geometry.graph import GIVEN_LINK, POINT_CONTACT
from ...core.legend import class_key
from ...core.monitor import Monitor
from .features import Features
from .tables import Table, read_table
from .units import Units

_PAIR_COLUMNS = ("from", "to")
# A pier can lie off a generalised coast, by up to this share of its ferry's length.
_MAX_GAP_SHARE = 0.25


def _nodes_at(units: Units, points: Array, reach: Array, monitor: Monitor) -> Array:
    """The node under each point (n, 2), or else the nearest within its reach, or -1."""
    shapes, index = units.shapes(monitor), QgsSpatialIndex()
    for node, shape in enumerate(shapes):
        monitor.check()
        index.addFeature(node, shape.boundingBox())
    nodes = np.full(len(points), -1)
    for row, ((x, y), furthest) in enumerate(zip(points.tolist(), reach.tolist())):
        monitor.check()
        point = QgsGeometry.fromPointXY(QgsPointXY(x, y))
        for radius in (0, furthest):
            near = index.intersects(point.boundingBox().buffered(radius))
            distance, node = min(
                ((point.distance(shapes[at]), at) for at in near), default=(np.inf, -1)
            )
            if distance <= radius:
                nodes[row] = node
                break
    return nodes


def read_links(
    links: Features, table: Features | Path, units: Units, id_field: str, monitor: Monitor
) -> Array:
    """The pairs of nodes (n, 2) that some lines join or, if there are no shapes, that the `table`
    lists. That is the same layer, or its text file."""
    if links.wkb_type == Qgis.WkbType.NoGeometry:
        return _from_table(read_table(table, _PAIR_COLUMNS, any_width=2), units, id_field)
    if QgsWkbTypes.geometryType(links.wkb_type) != Qgis.GeometryType.Line:
        raise LandClassError(
            f"“{links.name}” has no lines. Give lines, or a table with no geometry."
        )
    return _from_lines(links, units, monitor)


def _from_lines(lines: Features, units: Units, monitor: Monitor) -> Array:
    """The pairs of nodes (n, 2) at the two ends of each line, or of each of its parts."""
    parts = lines.as_sites()
    outlines = parts.placed_in(units.features.frame)[1]
    first, vertices = outlines.first_vertices(), np.column_stack([outlines.x, outlines.y])
    # A line's ring goes there and back.
    ends = vertices[np.column_stack([first, first + outlines.ring_size // 2])]
    reach = _MAX_GAP_SHARE * np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
    pairs = _nodes_at(units, ends.reshape(-1, 2), np.repeat(reach, 2), monitor).reshape(-1, 2)
    joins = (pairs >= 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])
    if joins.any() and not joins.all():
        monitor.warn(
            f"Some lines of “{lines.name}” do not lead from one unit to another, and link "
            f"nothing: ids {parts.ids(outlines.ring_owner[~joins])}."
        )
    return _require_some(pairs[joins], lines.name, units)


def _from_table(table: Table, units: Units, id_field: str) -> Array:
    """The pairs of nodes (n, 2) whose values in the field a table lists."""
    features = units.features
    if not id_field:
        raise LandClassError(
            f"“{table.name}” is a table of pairs. Choose the field of “{features.name}” that "
            "holds their ids (ID_FIELD)."
        )
    columns = [name for name in table.header if name and name != "fid"]
    columns = list(_PAIR_COLUMNS) if set(_PAIR_COLUMNS) <= set(columns) else columns
    if len(columns) != 2:
        raise LandClassError(
            f"“{table.name}” has the columns {listed(columns)}. Name the two that hold the ids "
            "“from” and “to”."
        )
    keys = list(map(class_key, features.column(id_field)))
    node_of, uses = dict(zip(keys, units.node.tolist())), Counter(keys)
    ids = [cell for pair in zip(*map(table.text, columns)) for cell in pair]
    if all(class_key(name) in node_of for name in columns):
        # The table has no header, and its first pair was taken for one.
        ids += columns
    if unclear := [cell for cell in ids if not cell or uses[class_key(cell)] != 1]:
        quoted = listed(f"“{cell}”" for cell in dict.fromkeys(unclear))
        raise LandClassError(
            f"Each id in “{table.name}” must be that of one feature under “{id_field}” in "
            f"“{features.name}”. These are not: {quoted}."
        )
    pairs = np.array([node_of[class_key(cell)] for cell in ids], np.intp).reshape(-1, 2)
    return _require_some(
        pairs[(pairs >= 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])], table.name, units
    )


def _require_some(pairs: Array, name: str, units: Units) -> Array:
    if not len(pairs):
        raise LandClassError(
            f"“{name}” links no two units of “{units.features.name}”. Give lines that start in "
            "one unit and end in another, or a table of pairs of ids."
        )
    return pairs


def centre_nodes(centres: Features, units: Units, monitor: Monitor) -> Array:
    """The node of each centre. One may lie outside the units by the width of a usual one."""
    outlines = centres.placed_in(units.features.frame)[1]
    if len(centres) == 0:
        raise LandClassError(f"“{centres.name}” has no centres. Give a layer of points.")
    if np.any(unclear := np.bincount(outlines.ring_owner, outlines.ring_size, len(centres)) != 1):
        raise LandClassError(
            f"Each centre must be a single point. These of “{centres.name}” are not: "
            f"ids {centres.ids(unclear)}."
        )
    width = np.sqrt(np.median([shape.area() for shape in units.shapes(monitor)]))
    points = np.column_stack([outlines.x, outlines.y])
    nodes = _nodes_at(units, points, np.full(len(points), width), monitor)
    if np.any(nodes < 0):
        raise LandClassError(
            f"These centres of “{centres.name}” lie outside “{units.features.name}”: "
            f"ids {centres.ids(nodes < 0)}. Move them, or leave them out."
        )
    if np.any(shared := np.bincount(nodes)[nodes] > 1):
        raise LandClassError(
            f"These centres of “{centres.name}” share a unit, which can be in only one zone: "
            f"ids {centres.ids(shared)}. Make them one centre, or use smaller units."
        )
    return nodes


def neighbour_lines(
    units: Units, id_field: str, monitor: Monitor
) -> tuple[list[QgsGeometry], dict[str, list]]:
    """A line for each pair of neighbours, with their ids and how they meet."""
    features, graph, rows = units.features, units.graph, units.rows.tolist()
    ids = features.column(id_field) if id_field else [row.id() for row in features.rows]
    points, lines = [], []
    for row in rows:
        monitor.check()
        points.append(features.repaired[row].pointOnSurface().asPoint())
    for first, second in zip(graph.first.tolist(), graph.second.tolist()):
        monitor.check()
        lines.append(QgsGeometry.fromPolylineXY([points[first], points[second]]))
    columns = {
        name: [ids[rows[node]] for node in nodes.tolist()]
        for name, nodes in zip(_PAIR_COLUMNS, (graph.first, graph.second))
    }
    is_link, is_corner = graph.length < 1e5 * GIVEN_LINK, graph.length < 1e9 * POINT_CONTACT
    return lines, {
        **columns,
        "kind": np.select([is_link, is_corner], ["link", "corner"], "border").tolist(),
    }
