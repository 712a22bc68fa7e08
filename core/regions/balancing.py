"""Zones of even size: splitting land into so many, and evening them out until limits hold."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, best_in_group, number_chosen, per_group, renumber
from ..geometry.graph import RegionGraph
from ..monitor import Monitor
from .cuts import Pairs, RandomOrders
from .limits import SizeLimits

_SPLIT_ROUGHNESS, _RECUT_ROUGHNESS = 0.2, 0.9
_ORDERS_FOR_A_SPLIT = 4
# Work is counted in units visited, and not in time, so that the result is repeatable.
_WORK, _MIN_ROUNDS, _MAX_ROUNDS = 100_000, 30, 150
# A new cut may take a pair further outside the limits by about this share of what it and the usual
# zone at fault are outside them, to get out of a trap.
_LEEWAY = 0.3
# Beside a breach of the limits, which costs 1.
_UNEVENNESS_PRICE = 0.05
_MAX_ATTEMPTS = 100
_MAX_FAILURES = 14
# After this many attempts without gain, the number of zones gives way where it may.
_MAX_FAILURES_AT_A_COUNT = 4


def split(
    graph: RegionGraph, piece: Array, counts: Array, rng: np.random.Generator, monitor: Monitor
) -> Array:
    """Each connected piece cut into its count of zones of about equal size, by halving it again
    and again. A piece needs at least as many nodes as zones."""
    while np.any(counts > 1):
        monitor.check()
        piece, counts = _halved(graph, piece, counts, rng, monitor)
    return piece


def _halved(
    graph: RegionGraph, piece: Array, counts: Array, rng: np.random.Generator, monitor: Monitor
) -> tuple[Array, Array]:
    """The pieces and their counts, once each piece with several zones has been cut in two."""
    measures, several = np.column_stack([graph.size, np.ones(len(graph))]), counts > 1
    halved = number_chosen(several)[piece]
    orders = RandomOrders(graph, halved, _SPLIT_ROUGHNESS, rng, _ORDERS_FOR_A_SPLIT, monitor)
    monitor.check()
    (near, near_nodes), (far, far_nodes) = (s.T for s in orders.sides(measures, orders.cuts))
    zones = counts[several][orders.group[orders.cuts]]
    due = zones * near / np.maximum(near + far, 1e-300)
    given = np.clip(np.rint(due), np.ceil(zones / 3), zones - np.ceil(zones / 3))
    given = np.clip(given, zones - far_nodes, near_nodes).astype(np.int64)
    best = orders.best(orders.cuts, np.abs(due - given) / np.minimum(given, zones - given))
    nodes, group, beyond = orders.divided(orders.cuts[best])
    piece = piece.astype(np.int64)
    piece[nodes[beyond]] = len(counts) + group[beyond]
    counts = np.append(counts, zones[best] - given[best])
    counts[np.flatnonzero(several)] = given[best]
    return piece, counts


def breaches(graph: RegionGraph, labels: Array, sizes: SizeLimits) -> Array:
    """By how much each zone is outside the limits, which are given for each node."""
    return sizes.of_groups(labels).breach(graph.group_sizes(labels))


def _even_out(
    graph: RegionGraph, labels: Array, sizes: SizeLimits, rng: np.random.Generator, monitor: Monitor
) -> Array:
    """Cut pairs of zones anew, as evenly as can be. Those within the limits take part, so that
    what is lacking or over can pass through them."""
    breach = breaches(graph, labels, sizes)
    closest, lowest = labels, breach.sum()
    for _ in range(np.clip(_WORK // len(graph), _MIN_ROUNDS, _MAX_ROUNDS)):
        monitor.check()
        if not lowest or not len(pairs := Pairs(graph, labels, rng)):
            break
        orders = RandomOrders(graph, pairs.group, _RECUT_ROUGHNESS, rng)
        near, far = orders.sides(graph.sizes, orders.cuts)
        own, unevenness = sizes.of_groups(labels).of(pairs.near), np.abs(near - far)[:, 0]
        if sizes.others:
            # The evenest cut in size need not be the best for the other limits.
            of_cut = own.of(orders.group[orders.cuts])
            unevenness = _UNEVENNESS_PRICE * unevenness + of_cut.breach(near) + of_cut.breach(far)
        best = orders.best(orders.cuts, unevenness)
        after = own.breach(near[best]) + own.breach(far[best])
        before = breach[pairs.near] + breach[pairs.far]
        leeway = _LEEWAY * (before + breach[breach > 0].mean())
        taken = after <= before + leeway * rng.standard_exponential(len(pairs))
        labels = pairs.recut(orders, orders.cuts[best[taken]])
        breach = breaches(graph, labels, sizes)
        if breach.sum() <= lowest:
            closest, lowest = labels, breach.sum()
    return closest


def _around(graph: RegionGraph, labels: Array, zones: Array, steps: int) -> Array:
    """The nodes of some zones, a mask, and of the zones up to so many steps from them."""
    first, second, zones = labels[graph.first], labels[graph.second], zones.copy()
    for _ in range(steps):
        touching = zones[first] | zones[second]
        zones[first[touching]] = zones[second[touching]] = True
    return np.flatnonzero(zones[labels])


def _recounted(
    graph: RegionGraph,
    labels: Array,
    area: Array,
    sizes: SizeLimits,
    rng: np.random.Generator,
    monitor: Monitor,
) -> Array:
    """With the worst zone of each area, and others by how bad they are, cut in two if too large
    or given up if too small."""
    totals = graph.group_sizes(labels)
    breach = sizes.breach(totals)
    chosen = rng.random(len(totals)) * totals[:, 0] < breach
    chosen[best_in_group(per_group(labels, area), -breach)] = True
    over = chosen & (sizes.excess(totals) > 0) & (np.bincount(labels) > 1)
    halved = split(graph, labels, 1 + over.astype(np.int64), rng, monitor)
    rest = graph.flood(np.where((chosen & ~over)[labels], -1, halved))
    return renumber(np.where(rest < 0, halved, rest))


def balance(
    graph: RegionGraph,
    labels: Array,
    sizes: SizeLimits,
    rng: np.random.Generator,
    monitor: Monitor,
    *,
    any_count: bool,
) -> Array:
    """The connected zones brought within the limits, which are given for each node, or as close
    as the search gets.

    It works only around the zones at fault. While that does not help, it takes in more of their
    surroundings, and every other time splits those afresh.
    """
    failures = 0
    for _ in range(_MAX_ATTEMPTS):
        breach = breaches(graph, labels, sizes)
        if not breach.any() or failures > _MAX_FAILURES:
            break
        nodes = _around(graph, labels, breach > 0, 2 + failures // 2)
        part, old, local = graph.take(nodes), renumber(labels[nodes]), sizes.of(nodes)
        area, new = part.components(), old
        if any_count and failures >= _MAX_FAILURES_AT_A_COUNT and not failures % 2:
            new = _recounted(part, old, area, sizes, rng, monitor)
        elif failures % 2:
            new = split(part, area, np.bincount(per_group(old, area)), rng, monitor)
        new = _even_out(part, new, local, rng, monitor)
        before, after = (
            np.bincount(per_group(zones, area), breaches(part, zones, local))
            for zones in (old, new)
        )
        kept = (after <= before)[area]
        labels = labels.astype(np.int64)
        labels[nodes[kept]] = len(breach) + new[kept]
        labels = renumber(labels)
        failures = 0 if np.minimum(before, after).sum() < 0.95 * before.sum() else failures + 1
    return labels
