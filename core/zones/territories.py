"""A connected zone round each of some centres, as near to it as the limits of size allow."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Array, spread
from ..geometry.graph import RegionGraph
from ..geometry.land_masses import Land
from ..monitor import SILENT, Monitor
from ..regions.limits import SizeLimits, UnmetLimit
from ..regions.sizing import amount, in_words
from .annealing import PlanProblem
from .design import Goal, ZoneOptions
from .search import PlanSearch

# A unit first goes to one of this many nearest centres.
_MAX_CANDIDATES = 32
_HANDICAP_ROUNDS = 80
# A handicap's step grows while it keeps its direction, and shrinks when that turns.
_STEP_GROWTH, _STEP_SHRINKAGE = 1.2, 0.5
# Costs are in mean units carried from one unit to the next.
_EDGE_PRICE, _TEMPERATURES = 0.5, (0.3, 1.5)
_WORK = 1_000_000
# While a limit is broken, the search is repeated with distance counting for this much.
_DISTANCE_DISCOUNTS = (0.1, 0.02, 0.02, 0.005, 0.005)


def grow_territories(
    land: Land,
    places: Array,
    centres: Array,
    options: ZoneOptions,
    capacity: Array | None = None,
    monitor: Monitor = SILENT,
) -> Array:
    """Each node's zone, which is the position of its centre. `places` (nodes, 2) are on a plane,
    `centres` are distinct nodes, and `capacity` is the greatest size of each one's zone.

    The zones keep the limits, and seek the least sum of size × distance from the centre."""
    is_centre = spread(np.ones(len(centres), bool), centres, len(places), False)
    sizes = _territory_limits(land, centres, options, capacity)
    graph = land.linked(lambda mass, _: np.bincount(mass, is_centre) == 0, monitor)
    steps = np.linalg.norm(places[graph.first] - places[graph.second], axis=1)
    places = places / ((np.median(steps) if len(steps) else 0) or 1)
    load = graph.size / graph.size.mean()

    def unit_cost(nodes: Array, zones: Array) -> Array:
        return load[nodes] * np.hypot(*(places[nodes] - places[centres[zones]]).T)

    rng = np.random.default_rng(options.seed)
    while True:
        problem = PlanProblem(graph, sizes, _EDGE_PRICE, unit_cost, is_centre)
        labels = _by_handicaps(graph, places, centres, sizes, monitor.span(0, 0.3))
        if sizes.bind:
            labels = _searched(problem, unit_cost, labels, rng, monitor.span(0.3, 1))
        if not (breach := problem.breaches(labels)).any():
            return labels
        if graph.components().max() + 1 == land.districts:
            raise UnmetLimit(
                f"No way was found to give every centre a connected zone of {in_words(sizes)}, "
                "around these",
                np.flatnonzero(breach[labels]),
                "Widen the limits, move or add centres, or use smaller units.",
            )
        # An island's centre may have to serve the mainland too, or be helped from there.
        graph = land.linked(lambda _, accompanied: accompanied, monitor)


def _searched(
    problem: PlanProblem,
    unit_cost: Callable[[Array, Array], Array],
    labels: Array,
    rng: np.random.Generator,
    monitor: Monitor,
) -> Array:
    """Among crowded centres a surplus must pass through many zones, against distance."""

    def improved(start: Array, discount: float) -> Array:
        cheaper = replace(
            problem, unit_cost=lambda nodes, zones: discount * unit_cost(nodes, zones)
        )
        return PlanSearch(cheaper, _TEMPERATURES, rng, monitor).improve(start, _WORK)

    labels = improved(labels, 1)
    for discount in _DISTANCE_DISCOUNTS if problem.breaches(labels).any() else ():
        labels = improved(labels, discount)
        if not problem.breaches(labels).any():
            return improved(labels, 1)
    return labels


def _territory_limits(
    land: Land, centres: Array, options: ZoneOptions, capacity: Array | None
) -> SizeLimits:
    """Of each zone. Refuses those that plainly cannot be met."""
    district, sizes = land.district[centres], options.sizes
    served = np.bincount(district, minlength=land.districts)
    if not served.all():
        raise UnmetLimit(
            "These make up an area whose border may not be crossed, and it has no centre",
            np.flatnonzero(served[land.district] == 0),
            "Add a centre there, or leave them out.",
        )
    total = np.bincount(land.district, land.graph.size)
    if capacity is not None:
        sizes = replace(sizes, most=np.minimum(capacity, sizes.most))
    if options.goal is Goal.EQUAL:
        sizes = sizes.around((total / served)[district], options.tolerance)
    least, most = (
        np.bincount(district, np.broadcast_to(end, len(centres)))
        for end in (sizes.floor, sizes.ceiling)
    )
    if np.any(unfit := (total < least) | (total > most)):
        worst = int(unfit.argmax())
        bound = (
            f"need at least {amount(least[worst])}"
            if total[worst] < least[worst]
            else f"can take at most {amount(most[worst])}"
        )
        raise UnmetLimit(
            f"These add up to {amount(total[worst])}, and their centres {bound}",
            np.flatnonzero(land.district == worst),
            "Change the limits, or the number of centres.",
        )
    return sizes


def _by_handicaps(
    graph: RegionGraph, places: Array, centres: Array, sizes: SizeLimits, monitor: Monitor
) -> Array:
    """Each node goes to the centre with the least distance plus handicap. The handicaps rise where
    a zone is too large and fall where it is too small: they are the dual prices of the transport
    problem. Gives the connected plan that came closest to the limits."""
    from scipy.spatial import cKDTree

    count, nodes = len(centres), np.arange(len(places))
    distance, candidate = cKDTree(places[centres]).query(
        places, np.arange(min(count, _MAX_CANDIDATES)) + 1
    )
    handicap, step, direction = np.zeros(count), np.full(count, 0.5), np.zeros(count)
    closest, lowest = nodes, np.inf
    for done in range(_HANDICAP_ROUNDS):
        monitor.progress(done / _HANDICAP_ROUNDS)
        labels = candidate[nodes, (distance + handicap[candidate]).argmin(axis=1)]
        labels[centres] = np.arange(count)
        piece = graph.within(labels).components()
        labels = graph.flood(np.where(piece == piece[centres][labels], labels, -1))
        totals = graph.group_sizes(labels)
        if (breach := sizes.breach(totals).sum()) < lowest:
            closest, lowest = labels, breach
        if not lowest:
            break
        previous, direction = direction, np.sign(sizes.excess(totals) - sizes.shortfall(totals))
        step *= np.select(
            [previous * direction > 0, previous * direction < 0], [_STEP_GROWTH, _STEP_SHRINKAGE], 1
        )
        handicap += step * direction
    return closest
