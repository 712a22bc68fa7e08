"""Merging in vectorised rounds: every cheap pair of mutually best neighbours at once."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, distinct, key_pairs, pair_keys, roots, scramble
from ..geometry.graph import RegionGraph
from .cost import merge_costs

# A region this many times heavier than a neighbour hardly changes by absorbing it, so it can
# take many in one round. Otherwise a flat area would take its specks one round each.
_MIN_LOPSIDED_RATIO = 64
_PAIRS_AT_A_TIME = 1 << 16


class BatchMerger:
    """Ward merging in float32. Ties go by each node's salt, not by its position in the arrays,
    so two overlapping windows of a scene make the same choices."""

    def __init__(
        self, means: Array, weight: Array, first: Array, second: Array, salt: Array
    ) -> None:
        self.means = np.array(means, np.float32, order="C")
        self.weight = weight.astype(np.float32)
        self.first, self.second = first.astype(np.intp), second.astype(np.intp)
        self.salt = (scramble(salt) >> np.uint64(33)).astype(np.int32)
        self.cost = self._costs(self.first, self.second)
        self.count = len(weight)
        self._parent = np.arange(self.count, dtype=np.intp)
        self._labels = np.arange(self.count, dtype=np.intp)

    @classmethod
    def of(cls, graph: RegionGraph) -> BatchMerger:
        return cls(graph.means, graph.weight, graph.first, graph.second, np.arange(len(graph)))

    def _costs(self, first: Array, second: Array) -> Array:
        costs = np.empty(len(first), np.float32)
        for start in range(0, len(first), _PAIRS_AT_A_TIME):
            part = slice(start, start + _PAIRS_AT_A_TIME)
            costs[part] = merge_costs(self.means, self.weight, first[part], second[part])
        return costs

    def cheapest(self, share: float) -> float:
        """The cost that this share of the edges does not exceed."""
        sample = np.sort(self.cost[:: len(self.cost) // 20_000 + 1])
        return float(sample[int(share * (len(sample) - 1))])

    def merge(self, allowed: Array, most: int | None = None) -> int:
        """One round along the allowed edges, a mask. Returns the number of mergers."""
        edges = np.flatnonzero(allowed)
        near, far = self.first[edges], self.second[edges]
        # Non-negative floats sort as their bits do.
        key = pair_keys(self.cost[edges].view(np.int32), self.salt[near] ^ self.salt[far])
        best = np.full(len(self.weight), np.iinfo(np.int64).max)
        np.minimum.at(best, near, key)
        np.minimum.at(best, far, key)
        best_for_near, best_for_far = best[near] == key, best[far] == key
        chosen = np.flatnonzero(best_for_near | best_for_far)
        near, far, best_for_near, best_for_far = (
            a[chosen] for a in (near, far, best_for_near, best_for_far)
        )
        near_weight, far_weight = self.weight[near], self.weight[far]
        swap = (near_weight < far_weight) | ((near_weight == far_weight) & (near > far))
        lopsided = np.maximum(near_weight, far_weight) >= _MIN_LOPSIDED_RATIO * np.minimum(
            near_weight, far_weight
        )
        taken = np.flatnonzero(
            (best_for_near & best_for_far)
            | (lopsided & np.where(swap, best_for_near, best_for_far))
        )
        if most is not None and len(taken) > most:
            taken = taken[np.argsort(key[chosen[taken]])[:most]]
        keep, drop = np.where(swap, far, near)[taken], np.where(swap, near, far)[taken]
        return self._join(keep, drop)

    def _join(self, keep: Array, drop: Array) -> int:
        parent = self._parent
        # An edge can be listed twice, and a node that absorbs can itself be absorbed.
        parent[drop] = np.arange(len(drop))
        once = parent[drop] == np.arange(len(drop))
        keep, drop = keep[once], drop[once]
        parent[drop] = keep
        while np.any(parent[keep] != keep):
            parent[drop] = keep = parent[keep]
        np.add.at(self.weight, keep, self.weight[drop])
        shift = np.take(self.means, drop, axis=0) - np.take(self.means, keep, axis=0)
        shift *= (self.weight[drop] / self.weight[keep])[:, None]
        for band, column in enumerate(shift.T):
            np.add.at(self.means[:, band], keep, column)
        self.count -= len(drop)

        changed = np.zeros(len(parent), bool)
        changed[keep] = True
        first, second = parent[self.first], parent[self.second]
        stale = changed[first] | changed[second]
        same, touched = np.flatnonzero(~stale), np.flatnonzero(stale)
        near, far = first[touched], second[touched]
        pairs = pair_keys(np.minimum(near, far), np.maximum(near, far))
        near, far = key_pairs(distinct(pairs[near != far]))
        self.first, self.second = np.append(first[same], near), np.append(second[same], far)
        self.cost = np.append(self.cost[same], self._costs(near, far))
        if self.count < len(parent) // 2:
            self.labels()
        return len(drop)

    def labels(self) -> Array:
        """The region 0, 1, 2... of each of the original nodes."""
        top = roots(self._parent)
        alive = np.flatnonzero(top == np.arange(len(top)))
        place = np.empty(len(top), np.intp)
        place[alive] = np.arange(len(alive))
        self._labels = place[top][self._labels]
        self.first, self.second = place[self.first], place[self.second]
        self.means, self.weight, self.salt = self.means[alive], self.weight[alive], self.salt[alive]
        self._parent = np.arange(len(alive), dtype=np.intp)
        return self._labels
