"""Mending a plan that is in use, by moving as little as can be found."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, best_in_group, pair_keys, per_group, renumber, sum_by_pair
from ..errors import LandClassError
from ..geometry.graph import RegionGraph
from ..geometry.land_masses import Land
from ..monitor import SILENT, Monitor
from ..regions.balancing import balance
from ..regions.limits import SizeLimits, UnmetLimit
from ..regions.sizing import in_words, require_possible
from .annealing import PlanProblem
from .design import Goal, ZoneOptions
from .measures import mean_sizes
from .relay import relay_surplus
from .search import PlanSearch

# Costs are in multiples of the mean unit's size. Where much must move, the fewest people would be
# reached by tendrils through empty land. So a cut edge costs this share of what the usual zone at
# fault has to give or take beyond a few units, within these bounds.
_MAX_FREE_TRANSFER = 3
_EDGE_SHARE, _MIN_EDGE_PRICE, _MAX_EDGE_PRICE = 0.03, 0.002, 0.2
_TEMPERATURES = (0.05, 0.8)
_WORK = 1_000_000


@dataclass(frozen=True)
class Revision:
    labels: Array
    """From 0, in the order of the zones that are kept."""
    kept_zones: Array
    """The number that each had in the plan."""
    moved: Array
    """Which nodes had a zone and now have another."""
    moved_share: float
    """Of the total size."""
    lower_bound: float
    """No plan of these zones that keeps the limits moves a smaller share."""


def _zone_limits(land: Land, labels: Array, options: ZoneOptions) -> SizeLimits:
    """Of each zone of a plan whose number of zones is settled."""
    if options.goal is not Goal.EQUAL:
        return options.sizes
    size = np.bincount(labels, land.graph.size)
    target = mean_sizes(size, per_group(labels, land.district))
    return options.sizes.around(target, options.tolerance)


def revise_plan(
    land: Land, plan: Array, locked: Array, options: ZoneOptions, monitor: Monitor = SILENT
) -> Revision:
    """`plan` has each node's zone 0, 1, 2..., or -1 for a new unit. The `locked` nodes stay. Under
    the goal of the most zones, one that cannot be brought up to the minimum is given up."""
    require_possible(land, options.sizes)
    count = int(plan.max()) + 1
    if options.zones and (
        options.zones < count or (options.zones > count and options.goal is Goal.EQUAL)
    ):
        raise LandClassError(
            f"The plan to start from has {count:,} zones, and not {options.zones:,}. Leave the "
            "number of zones empty, or add or remove zones in the plan first."
        )
    graph, labels = _connected_plan(land, plan, locked, monitor)
    rng, kept = np.random.default_rng(options.seed), np.arange(count)
    sizes, totals = _zone_limits(land, labels, options), graph.group_sizes(labels)
    breach, first_shortfall = sizes.breach(totals), sizes.shortfall(totals)
    transfer = breach.sum() / max(np.count_nonzero(breach), 1) / graph.size.mean()
    edge_price = float(
        np.clip(_EDGE_SHARE * (transfer - _MAX_FREE_TRANSFER), _MIN_EDGE_PRICE, _MAX_EDGE_PRICE)
    )
    # A unit pays back the cut edges that it could save, so that none moves for the shape alone.
    on_border = graph.outside_neighbours(labels)
    move_cost = np.where(plan >= 0, graph.size / graph.size.mean() + edge_price * on_border, 0)

    def unit_cost(nodes: Array, zones: Array) -> Array:
        return move_cost[nodes] * (kept[zones] != plan[nodes])

    has_all_links = is_recut = False
    while True:
        sizes = _zone_limits(land, labels, options)
        problem = PlanProblem(graph, sizes, edge_price, unit_cost, locked)
        if is_recut or len(kept) < count or problem.breaches(labels).any():
            labels = _searched(
                PlanSearch(problem, _TEMPERATURES, rng, monitor), labels, options.goal
            )
        if not (breach := problem.breaches(labels)).any():
            break
        if not has_all_links and land.pieces > land.districts:
            linked = land.with_graph(graph).linked(lambda _, accompanied: accompanied, monitor)
            graph, has_all_links = linked, True
            continue
        if options.goal is Goal.EQUAL and not is_recut:
            labels, is_recut = _recut(problem, labels, rng, monitor), True
            continue
        given_up = _zones_to_give_up(graph, labels, sizes, locked, first_shortfall[kept])
        if options.goal is Goal.EQUAL or not given_up.any():
            raise UnmetLimit(
                f"No way was found to mend the plan into zones of {in_words(sizes)}, around these",
                np.flatnonzero(breach[labels]),
                "Widen the limits, or unlock some units." if locked.any() else "Widen the limits.",
            )
        labels, kept = (
            renumber(graph.flood(np.where(given_up[labels], -1, labels))),
            kept[~given_up],
        )

    moved, total = (plan >= 0) & (kept[labels] != plan), graph.size.sum()
    bound = _least_to_move(graph.size, plan, kept, sizes)
    return Revision(labels, kept, moved, float(graph.size[moved].sum() / total), bound / total)


def _searched(search: PlanSearch, labels: Array, goal: Goal) -> Array:
    """Annealing goes first, since it moves fewer people. A zone that it leaves short would be given
    up, so a surplus is then fetched from further away."""
    problem = search.problem
    labels = search.improve(labels, _WORK)
    if goal is Goal.EQUAL or not problem.breaches(labels).any():
        return labels
    labels = relay_surplus(problem, labels, search.monitor)
    return labels if problem.breaches(labels).any() else search.improve(labels, _WORK)


def _recut(
    problem: PlanProblem, labels: Array, rng: np.random.Generator, monitor: Monitor
) -> Array:
    """Where single moves are trapped, as among a few very large units, the zones there are cut
    anew. Each takes the number of the old one that it has most of. Locks can forbid that."""
    from scipy.optimize import linear_sum_assignment

    graph = problem.graph
    recut = balance(graph, labels, problem.sizes.of(labels), rng, monitor, any_count=False)
    new, old, shared = sum_by_pair(recut, labels, graph.size + 1e-9 * graph.size.mean())
    changed = (np.bincount(new) > 1)[new] | (np.bincount(old) > 1)[old]
    number = per_group(new, old)
    if changed.any():
        rows, row = np.unique(new[changed], return_inverse=True)
        columns, column = np.unique(old[changed], return_inverse=True)
        overlap = np.zeros((len(rows), len(columns)))
        overlap[row, column] = shared[changed]
        number[rows] = columns[linear_sum_assignment(overlap, maximize=True)[1]]
    return labels if np.any((number[recut] != labels)[problem.fixed]) else number[recut]


def _least_to_move(size: Array, plan: Array, kept: Array, sizes: SizeLimits) -> float:
    """What the zones have over must leave them, and what they lack must come in."""
    new, *totals = np.bincount(plan + 1, size).tolist()
    own = np.array(totals)[kept]
    leaving = np.maximum(own - sizes.most, 0).sum() + np.delete(totals, kept).sum()
    return float(max(leaving, np.maximum(sizes.least - own, 0).sum() - new))


def _zones_to_give_up(
    graph: RegionGraph, labels: Array, sizes: SizeLimits, locked: Array, first_shortfall: Array
) -> Array:
    """Zones without locked units from each cluster round those that are below the minimum: as
    many as its shortfall would use up, and at least one. The search shifts a shortfall about, so
    those that were worst off at first go."""
    zones = graph.contract(labels)
    shortfall = sizes.shortfall(zones.sizes)
    is_short = shortfall > 0
    zones = zones.with_edges(is_short[zones.first] | is_short[zones.second])
    cluster = zones.components()
    can_go = (np.bincount(cluster) > 1)[cluster] & (np.bincount(labels, locked) == 0)
    weakness = (first_shortfall + shortfall / 2) * can_go
    given_up = np.isin(np.arange(len(zones)), best_in_group(cluster, -weakness)) & (weakness > 0)
    # A zone that goes takes its own shortfall with it, and its units make up for others'.
    minimum, unmet = sizes.shortfall(0 * zones.sizes), np.bincount(cluster, shortfall)
    for zone in np.argsort(-weakness, kind="stable")[: np.count_nonzero(weakness)].tolist():
        if shortfall[zone] and unmet[cluster[zone]] >= minimum[zone]:
            given_up[zone] = True
            unmet[cluster[zone]] -= minimum[zone]
            _share_out(zones, zone, minimum[zone], shortfall)
    return given_up


def _share_out(zones: RegionGraph, source: int, amount: float, shortfall: Array) -> None:
    """Take the amount off the shortfall of the zones nearest to the source, its own first. Those
    that are served in full then stay, so the zones that go lie apart."""
    queue, seen = deque([source]), {source}
    while queue and amount > 0:
        zone = queue.popleft()
        served = min(amount, shortfall[zone])
        shortfall[zone] -= served
        amount -= served
        queue.extend(other for other in zones.neighbours[zone] if other not in seen)
        seen.update(zones.neighbours[zone])


def _connected_plan(
    land: Land, plan: Array, locked: Array, monitor: Monitor
) -> tuple[RegionGraph, Array]:
    """The graph with links that hold a zone together across water, and the plan in which new units
    and pieces that are cut off on land have joined their neighbours."""
    from scipy.spatial import cKDTree

    graph = land.linked(lambda mass, _: np.bincount(mass, plan >= 0) == 0, monitor)
    labels = graph.flood(plan)
    mass, piece = graph.components(), graph.within(labels).components()
    zone, district = per_group(piece, labels), per_group(piece, land.district)
    # The piece to keep has locked units or, failing that, the largest size.
    merit = np.bincount(piece, graph.size + locked * (graph.size.sum() + 1))
    main = np.zeros(int(plan.max()) + 2, np.intp)
    best = best_in_group(zone, -merit)
    main[zone[best]] = best
    stays = best_in_group(pair_keys(zone, per_group(piece, mass)), -merit)
    stays = stays[(zone[stays] >= 0) & (district[stays] == district[main[zone[stays]]])]
    if np.any(stranded := locked & ~np.isin(piece, stays)):
        raise UnmetLimit(
            "These are locked, but cut off from the other locked units of their zone",
            np.flatnonzero(stranded),
            "Unlock them, or link them to it.",
        )
    labels = np.where(np.isin(piece, stays), labels, -1)

    overseas = stays[stays != main[zone[stays]]]
    if len(overseas):
        points, node = land.shore()
        ends = []
        for part in overseas.tolist():
            monitor.check()
            # A piece with no coast of its own is linked by any of its nodes.
            sides = [np.flatnonzero(piece[node] == side) for side in (part, main[zone[part]])]
            if not all(map(len, sides)):
                ends.append([np.argmax(piece == side) for side in (part, main[zone[part]])])
                continue
            distance, nearest = cKDTree(points[sides[1]]).query(points[sides[0]])
            closest = distance.argmin()
            ends.append([node[sides[0][closest]], node[sides[1][nearest[closest]]]])
        graph = graph.with_links(*np.array(ends).T)
    graph = land.with_graph(graph).linked(
        lambda mass, _: np.bincount(mass, labels >= 0) == 0, monitor
    )
    labels = graph.flood(labels)
    if np.any(labels < 0):
        raise UnmetLimit(
            "These make up an area whose border may not be crossed, and no zone of the plan "
            "lies mainly in it",
            np.flatnonzero(labels < 0),
            "Give it a zone of its own in the plan.",
        )
    return graph, labels
