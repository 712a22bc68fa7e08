"""How much of a partition is owed to the seed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from ..arrays import Array, best_in_group, ratio, sum_by_pair
from ..monitor import Monitor
from ..regions.limits import UnmetLimit


def stays_with_core(labels: Array, rerun: Array, weight: Array) -> Array:
    """Which nodes are in their group's core: the heaviest part that the rerun keeps together."""
    # The trace of weight keeps a group of nodes that weigh nothing from dropping out.
    group, partner, shared = sum_by_pair(labels, rerun, weight + 1e-12 * weight.max())
    return rerun == partner[best_in_group(group, -shared)][labels]


def stability(
    labels: Array, solve: Callable[[int], Array], seeds: range, weight: Array, monitor: Monitor
) -> Array:
    """For each node, the share of the reruns in which it stays with its group's core. `solve` gives
    the labels for a seed. A rerun that does not meet the limits is not counted."""
    stayed, reruns = np.zeros(len(labels)), 0
    for done, seed in enumerate(seeds):
        monitor.progress(done / len(seeds))
        with suppress(UnmetLimit):
            stayed += stays_with_core(labels, solve(seed), weight)
            reruns += 1
    return ratio(stayed, reruns)
