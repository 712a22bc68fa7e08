"""The best plan that can be put together from zones that were met one by one.

Annealing passes through thousands of zones that keep their limits, but under tight limits seldom
through a plan in which all do at once. Choosing zones that cover every node once is the set
partitioning problem, which Knuth's depth-first search solves quickly at this size.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..monitor import Monitor
from .annealing import PlanProblem

# A step among this many more candidates takes twice as long.
_CANDIDATES_TO_A_STEP = 500


def _candidates(
    problem: PlanProblem, pool: set[tuple[int, int]], count: int
) -> tuple[Array, Array]:
    """What each zone of the pool covers (candidates, items), and its cost; the cheapest first. The
    items are the nodes and, unless zones are interchangeable, then the zones' numbers."""
    graph, unit_cost = problem.graph, problem.unit_cost
    entries = sorted(pool if unit_cost else {(0, bits) for _, bits in pool})
    packed = b"".join(bits.to_bytes(-(-len(graph) // 8), "little") for _, bits in entries)
    rows = np.frombuffer(packed, np.uint8).reshape(len(entries), -1)
    covers = np.unpackbits(rows, axis=1, count=len(graph), bitorder="little").astype(bool)
    # Each cut edge is on the border of two zones.
    cost = (covers[:, graph.first] != covers[:, graph.second]).sum(axis=1) * problem.edge_price / 2
    if unit_cost:
        zone = np.array([number for number, _ in entries])
        candidate, node = np.nonzero(covers)
        cost += np.bincount(candidate, unit_cost(node, zone[candidate]))
        covers = np.hstack([covers, zone[:, None] == np.arange(count)])
    order = np.argsort(cost, kind="stable")
    return covers[order], cost[order]


def recombine(
    problem: PlanProblem, labels: Array, pool: set[tuple[int, int]], steps: int, monitor: Monitor
) -> Array:
    """A better plan of as many zones from the `Annealer`'s pool, if so many steps find one, or else
    the same labels."""
    if not pool:
        return labels
    count, nodes, rank = int(labels.max()) + 1, len(labels), problem.rank(labels)
    lowest = np.inf if rank.breach else rank.cost - 1e-9
    best: list[Array] = []

    def extend(chosen: list[Array], spent: float, free: Array, covers: Array, cost: Array) -> None:
        """`covers` and `cost` are of the candidates that overlap none of the chosen."""
        nonlocal lowest, best, steps
        missing = count - len(chosen)
        if not missing and not free.any() and spent < lowest:
            lowest, best = spent, chosen
        if not missing or len(cost) < missing or spent + missing * cost[0] >= lowest:
            return
        monitor.check()
        hardest_item = np.where(free, covers.sum(axis=0), len(cost) + 1).argmin()
        for row in np.flatnonzero(covers[:, hardest_item]).tolist():
            if steps <= 0 or spent + cost[row] + (missing - 1) * cost[0] >= lowest:
                break
            steps -= 1 + len(cost) // _CANDIDATES_TO_A_STEP
            zone = covers[row]
            apart = ~covers[:, zone].any(axis=1)
            extend([*chosen, zone], spent + cost[row], free & ~zone, covers[apart], cost[apart])

    covers, cost = _candidates(problem, pool, count)
    extend([], 0, np.ones(covers.shape[1], bool), covers, cost)
    if not best:
        return labels
    table = np.array(best)
    number = table[:, nodes:].argmax(axis=1) if problem.unit_cost else np.arange(count)
    return number[table[:, :nodes].argmax(axis=0)]
