"""Polygons or points as a region graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from qgis.core import QgsGeometry

from ...core.arrays import Array, members, pair_keys, per_group, spread
from ...core.cluster.missing import known_means
from ...core.errors import LandClassError
from ...core.geometry.graph import GIVEN_LINK, WEIGHTLESS, Contiguity, RegionGraph, unit_weights
from ...core.geometry.land_masses import Land
from ...core.legend import classes_of
from ...core.monitor import Monitor
from ...core.regions.islands import FATES, PLAIN, REMOVED
from ...core.scaling import ScalingMethod
from .coverage import Coverage, read_coverage
from .features import Features
from .field_values import read_numbers
from .shapes import dissolved
from .stored_shapes import shapes_in_rows
from .variables import Variables

_FIELD = "field:"
# A larger graph outgrows the processor's cache, unless neighbours lie together in memory.
_MANY_NODES = 10_000


@dataclass(frozen=True)
class GraphOptions:
    """How features and their values become a graph. A measure is `field:NAME`, `area` or
    `hectares`, or anything else for a plain count."""

    scaling: ScalingMethod = ScalingMethod.STANDARDIZE
    contiguity: Contiguity = Contiguity.ROOK
    tolerance: float | None = None
    """In metres."""
    weight: str = "equal"
    size: str = "count"
    within: str = ""
    """The field whose borders no edge crosses."""
    other_sizes: tuple[str, ...] = ()
    """Further fields whose totals are limited."""
    nodata: float | None = None
    """The number that stands for NULL in the fields of weights and sizes."""


def by_field(name: str) -> str:
    """The measure that is a field's total; empty for no name."""
    return name and _FIELD + name


@dataclass(frozen=True)
class Units:
    land: Land
    """Its areas are in hectares."""
    touching: RegionGraph
    """The land's graph with the edges between districts too."""
    features: Features
    node: Array
    """Each feature's node, or -1. Points in one place share theirs."""
    weight: Array
    """Each feature's, which is 0 if it has no value."""
    districts: list[str]
    """Their names."""
    coverage: Coverage
    polygon: Array
    """Each node's, in the coverage."""

    @property
    def graph(self) -> RegionGraph:
        return self.land.graph

    @property
    def rows(self) -> Array:
        """A feature of each node."""
        used = np.flatnonzero(self.node >= 0)
        return per_group(self.node[used], used)

    @property
    def places(self) -> Array:
        """Of the nodes (nodes, 2), on a plane where shapes are about right."""
        return self.coverage.places[np.searchsorted(self.coverage.rows, self.rows)]

    def shapes(self, monitor: Monitor) -> Sequence[QgsGeometry]:
        """Each node's polygon, in the layer's CRS."""
        return shapes_in_rows(self.coverage.shapes(self.features, monitor), self.polygon)

    def with_links(self, pairs: Array, alone: bool) -> Units:
        """With these pairs of nodes (n, 2) as neighbours too or, if `alone`, as the only ones."""
        touching = self.touching.with_links(pairs[:, 0], pairs[:, 1], GIVEN_LINK)
        edges = touching.within(self.land.district)
        if alone:
            given = pair_keys(pairs.min(axis=1), pairs.max(axis=1))
            edges = edges.with_edges(np.isin(pair_keys(edges.first, edges.second), given))
        graph = replace(self.graph, first=edges.first, second=edges.second, length=edges.length)
        return replace(self, land=self.land.with_graph(graph), touching=touching)

    def without_weight(self, nodes: Array) -> Units:
        """In which the features of these nodes, a mask, count in no mean."""
        return replace(self, weight=np.where(self.spread(nodes, False), 0, self.weight))

    def spread(self, per_node: Array, fill: float = -1) -> Array:
        """Results for the nodes, laid out over all the features."""
        return np.where(self.node >= 0, per_node[self.node], fill)

    def ids(self, nodes: Array) -> str:
        return self.features.ids(np.isin(self.node, nodes))

    def means(self, values: Array, labels: Array) -> Array:
        """Each group's means (groups, variables), from the features' own values."""
        valued = self.weight > 0
        count = int(labels.max()) + 1
        return known_means(labels[self.node[valued]], values[valued], count, self.weight[valued])

    def dissolved(self, labels: Array, monitor: Monitor) -> list[QgsGeometry]:
        shapes, groups = self.shapes(monitor), members(labels, int(labels.max()) + 1)
        return dissolved([shapes_in_rows(shapes, nodes) for nodes in groups], monitor)


def read_removed(features: Features, field: str) -> Array:
    """Each feature's fate if the field calls it an island or a barrier, and otherwise PLAIN."""
    if not field:
        return np.full(len(features), PLAIN)
    fates = {FATES[fate]: fate for fate in REMOVED}
    return np.array(
        [fates.get(str(value).strip().lower(), PLAIN) for value in features.column(field)], np.intp
    )


def _measure(
    features: Features,
    measure: str,
    hectares: Array,
    usable: Array,
    nodata: float | None,
    monitor: Monitor,
) -> Array:
    """For each of the usable features."""
    if not measure.startswith(_FIELD):
        return hectares if measure in ("area", "hectares") else np.ones(len(hectares))
    name = measure.removeprefix(_FIELD)
    values = read_numbers(features, name, nodata, monitor)
    if np.any(negative := usable & (values < 0)):
        raise LandClassError(
            f"“{name}” is negative for some features, so it cannot weigh or size them: "
            f"ids {features.ids(negative)}. Correct those, or choose another field."
        )
    if not np.any(values[usable] > 0):
        raise LandClassError(f"“{name}” is 0 or NULL for every feature. Choose another field.")
    if np.any(unknown := usable & np.isnan(values)):
        monitor.warn(
            f"“{name}” is NULL for some features, which therefore add nothing to its totals: "
            f"ids {features.ids(unknown)}."
        )
    return np.nan_to_num(values[usable])


def _districts(
    features: Features, field: str, usable: Array, monitor: Monitor
) -> tuple[Array, list[str]]:
    """The district of each usable feature, and their names."""
    if not field:
        return np.zeros(int(usable.sum()), np.intp), [features.name]
    legend, place = classes_of(features.column(field), monitor)
    if np.any(blank := usable & (place < 0)):
        monitor.warn(
            f"“{field}” is empty for some features, which are kept apart from all others: "
            f"ids {features.ids(blank)}."
        )
    present, district = np.unique(place[usable], return_inverse=True)
    return district, [legend.names[place] if place >= 0 else "NULL" for place in present]


def read_units(
    features: Features,
    variables: Variables | None,
    options: GraphOptions,
    monitor: Monitor,
    chosen: Array | None = None,
) -> Units:
    """The graph of all the features that have a shape, or of the `chosen` ones.

    A feature with no value still joins its neighbours and has a size, but has no weight. One that
    lacks only some takes those from the feature that is most alike.
    The nodes' order follows from their values and places, so that of the features changes nothing.
    """
    if variables and variables.outside is not None:
        chosen = ~variables.outside if chosen is None else chosen & ~variables.outside
    coverage = read_coverage(features, options.contiguity, options.tolerance, monitor, chosen)
    rows, polygon = coverage.rows, coverage.polygon
    usable = spread(np.ones(len(rows), bool), rows, len(features), False)
    hectares = coverage.graph.area[polygon] / np.bincount(polygon)[polygon]
    district, names = _districts(features, options.within, usable, monitor)
    each = _described(features, variables, options, hectares, usable, monitor)
    monitor.check()
    east, north = coverage.places.T
    node = _numbered(pair_keys(polygon, district), [east, -north, *each.means.T])
    if node.max() >= _MANY_NODES:
        node = coverage.graph.take(per_group(node, polygon)).banded_order()[node]
    valued = np.isfinite(each.means).all(axis=1)
    each = replace(each, means=np.nan_to_num(each.means))
    monitor.check()

    polygon, district = per_group(node, polygon), per_group(node, district)
    touching = coverage.graph.take(polygon)
    inside = touching.within(district)
    graph = replace(
        each.contract(node),
        area=inside.area,
        perimeter=inside.perimeter,
        first=inside.first,
        second=inside.second,
        length=inside.length,
        inner_squares=each.within_squares(node),
    )
    graph = _with_gaps_filled(graph, np.bincount(node, valued) > 0)
    if not any(measure.startswith(_FIELD) for measure in (options.weight, options.size)):
        graph = graph.with_bodies_as_one()

    def rescale(removed: Array) -> tuple[Array, float]:
        counted = valued & ~removed[node]
        if not variables or not counted.any():
            return graph.means, graph.inner_squares
        chosen_rows = spread(counted, rows, len(features), False)
        values = variables.scaled_without_gaps(options.scaling, chosen_rows, monitor)[usable]
        rest = replace(each, means=np.where(counted[:, None], values, 0))
        nodes = replace(graph, means=rest.contract(node).means)
        return _with_gaps_filled(nodes, np.bincount(node, counted) > 0).means, rest.within_squares(
            node
        )

    return Units(
        Land(graph, partial(_shore, coverage, polygon), district, rescale),
        touching=touching,
        features=features,
        node=spread(node, rows, len(features)),
        weight=spread(each.weight * valued, rows, len(features), 0),
        districts=names,
        coverage=coverage,
        polygon=polygon,
    )


def _shore(coverage: Coverage, polygon: Array) -> tuple[Array, Array]:
    """The shore's points and their nodes, given each node's polygon."""
    nodes = np.arange(len(polygon))
    node_of = spread(nodes, polygon, len(coverage.graph))
    ashore = node_of[coverage.shore_polygon] >= 0
    # Of two districts' points in one place, one has no outline of its own.
    hidden = nodes[node_of[polygon] != nodes]
    places = coverage.places[
        per_group(coverage.polygon, np.arange(len(coverage.rows)))[polygon[hidden]]
    ]
    return np.vstack([coverage.shore[ashore], places]), np.append(
        node_of[coverage.shore_polygon[ashore]], hidden
    )


def _described(
    features: Features,
    variables: Variables | None,
    options: GraphOptions,
    hectares: Array,
    usable: Array,
    monitor: Monitor,
) -> RegionGraph:
    """The usable features' values and measures, as a graph with no edges."""
    values = np.empty((len(hectares), 0))
    if variables:
        rows = usable & variables.valued
        if not rows.any():
            raise LandClassError(f"No feature of “{features.name}” has both a shape and a value.")
        values = variables.scaled_without_gaps(options.scaling, rows, monitor)[usable]
    other_sizes = list(map(by_field, options.other_sizes))
    measures = {
        measure: _measure(features, measure, hectares, usable, options.nodata, monitor)
        for measure in dict.fromkeys([options.weight, options.size, *other_sizes])
    }
    weight = unit_weights(measures[options.weight])
    weight[~np.isfinite(values).all(axis=1)] = WEIGHTLESS
    fields = [
        size / size.mean() for measure, size in measures.items() if measure.startswith(_FIELD)
    ]
    no_edges = np.zeros(0, np.intp)
    return RegionGraph(
        means=values,
        weight=weight,
        area=hectares,
        perimeter=hectares,
        size=measures[options.size],
        importance=np.max(fields, axis=0) if fields else np.ones(len(hectares)),
        first=no_edges,
        second=no_edges,
        length=np.zeros(0),
        other_sizes=np.column_stack([measures[name] for name in other_sizes])
        if other_sizes
        else None,
    )


def _numbered(keys: Array, order_by: list[Array]) -> Array:
    """0, 1, 2... for the distinct keys, as they first come up when sorted by these columns, of
    which the last counts most."""
    order = np.lexsort(order_by)
    _, first, group = np.unique(keys[order], return_index=True, return_inverse=True)
    return spread(np.argsort(np.argsort(first))[group], order, len(keys))


def _with_gaps_filled(graph: RegionGraph, valued: Array) -> RegionGraph:
    """A node with no values has those of the nearest that has some, and so merges with it first."""
    if valued.all():
        return graph
    source = graph.flood(np.where(valued, np.arange(len(graph)), -1))
    return replace(graph, means=np.where(source[:, None] >= 0, graph.means[source], 0))
