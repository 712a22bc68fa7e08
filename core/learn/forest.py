"""Extremely randomised trees, all grown together, a level at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, run_starts
from ..monitor import Monitor
from ..stored import Stored, read_array, require

_MAX_DEPTH = 32
_SPLITS_TRIED = (3, 10)
# In standard deviations. Between two equal values, a threshold would be a training pixel's own.
_THRESHOLD_STEP = np.float32(2**-10)
_CHUNK_WALKS = 1 << 16
# Finished walks are dropped after this many levels: doing so costs about as much as a level.
_LEVELS_PER_PASS = 4


@dataclass(frozen=True)
class Forest:
    """All the trees' nodes in one table. A row goes to `child` if its feature is at most the
    threshold, and otherwise to the node after that. A leaf is its own child."""

    roots: Array
    feature: Array
    threshold: Array
    child: Array
    label: Array
    """The commonest class in each node."""

    def votes(self, features: Array, classes: int) -> Array:
        """The trees (classes, n) that vote for each class, for features (d, n)."""
        step = max(_CHUNK_WALKS // len(self.roots), 1)
        votes = np.empty((classes, features.shape[1]), np.float32)
        for start in range(0, features.shape[1], step):
            rows = np.ascontiguousarray(features[:, start : start + step].T)
            cells = self.label[self._leaves(rows)] * len(rows) + np.arange(len(rows))
            counts = np.bincount(cells.ravel(), minlength=classes * len(rows))
            votes[:, start : start + step] = counts.reshape(classes, -1)
        return votes

    def _leaves(self, rows: Array) -> Array:
        """The leaf (trees, n) that each of rows (n, d) ends in."""
        leaves = node = np.repeat(self.roots, len(rows))
        offset = np.tile(np.arange(len(rows), dtype=np.intp) * rows.shape[1], len(self.roots))
        walking, flat = np.arange(len(node), dtype=np.intp), rows.ravel()
        while len(node):
            for _ in range(_LEVELS_PER_PASS):
                value = flat.take(offset + self.feature.take(node), mode="clip")
                node = self.child.take(node) + (value > self.threshold.take(node))
            leaves[walking] = node
            going_on = np.flatnonzero(self.child.take(node) != node)
            node, offset, walking = node[going_on], offset[going_on], walking[going_on]
        return leaves.reshape(len(self.roots), -1)

    def to_stored(self) -> Stored:
        return {
            "trees": len(self.roots),
            "feature": self.feature.tolist(),
            "threshold": np.where(np.isinf(self.threshold), 0, self.threshold).tolist(),
            "child": self.child.tolist(),
            "label": self.label.tolist(),
        }

    @classmethod
    def from_stored(cls, stored: Stored, features: int, classes: int) -> Forest:
        child = read_array(stored, "child", None, least=0)
        nodes = np.arange(len(child))
        feature, label = (
            read_array(stored, key, len(child), least=0) for key in ("feature", "label")
        )
        is_leaf = child == nodes
        # Children come after their parents, so no walk can go round in a circle.
        require(np.all(is_leaf | ((child >= nodes + 1) & (child + 1 < len(child)))), "child")
        require(feature.max() < features and label.max() < classes, "forest")
        require(0 < stored["trees"] <= len(child), "trees")
        threshold = np.where(is_leaf, np.inf, read_array(stored, "threshold", len(child)))
        return cls(
            roots=np.arange(stored["trees"], dtype=np.intp),
            feature=feature.astype(np.intp),
            threshold=threshold.astype(np.float32),
            child=child.astype(np.intp),
            label=label.astype(np.intp),
        )


def grow_forest(
    features: Array,
    classes: Array,
    samples: Sequence[Array],
    candidates: Array,
    rng: np.random.Generator,
    monitor: Monitor,
) -> Forest:
    """A tree on each sample of the rows of features (d, n). Each node takes the best of a few
    random splits, on features drawn from `candidates`, where one can be repeated."""
    rows = np.concatenate(
        [sample[np.argsort(classes[sample], kind="stable")] for sample in samples]
    )
    level = _Level(rows, np.array([len(sample) for sample in samples], np.intp), classes)
    ids = np.arange(len(samples), dtype=np.intp)
    count, tables = len(ids), []
    for depth in range(_MAX_DEPTH + 1):
        monitor.check()
        label, grows = level.commonest(), (level.class_count > 1) & (depth < _MAX_DEPTH)
        feature, child = np.zeros(len(ids), np.intp), ids.copy()
        threshold = np.full(len(ids), np.inf, np.float32)
        tables.append((ids, feature, threshold, child, label))
        if not grows.any():
            break
        level = level.keeping(grows)
        chosen, cut, left = level.best_splits(features, candidates, rng)
        on_left = np.add.reduceat(left, level.first, dtype=np.intp)
        parted = (on_left > 0) & (on_left < level.size)
        nodes = np.flatnonzero(grows)[parted]
        feature[nodes], threshold[nodes] = chosen[parted], cut[parted]
        child[nodes] = count + 2 * np.arange(len(nodes), dtype=np.intp)
        ids, count = np.append(child[nodes], child[nodes] + 1), count + 2 * len(nodes)
        if not len(nodes):
            break
        # All the left children and then all the right ones, which keeps each node's rows in order.
        kept = np.repeat(parted, level.size)
        sizes = np.append(on_left[parted], (level.size - on_left)[parted])
        level = _Level(np.append(level.rows[left & kept], level.rows[~left & kept]), sizes, classes)
    ids, *columns = map(np.concatenate, zip(*tables))
    order = np.argsort(ids)
    return Forest(np.arange(len(samples), dtype=np.intp), *(column[order] for column in columns))


class _Level:
    """The nodes at one depth. Their rows lie end to end, each node's sorted by class into runs."""

    def __init__(self, rows: Array, size: Array, classes: Array) -> None:
        self.rows, self.size, self._classes = rows, size, classes
        self.first = np.cumsum(size, dtype=np.intp) - size
        own = classes[rows]
        begins = np.append(True, own[1:] != own[:-1])
        begins[self.first] = True
        self._runs = np.flatnonzero(begins)
        self._run_size = np.diff(self._runs, append=len(rows))
        self._first_run = np.searchsorted(self._runs, self.first)
        self.class_count = np.diff(self._first_run, append=len(self._runs))

    def keeping(self, nodes: Array) -> _Level:
        return _Level(self.rows[np.repeat(nodes, self.size)], self.size[nodes], self._classes)

    def commonest(self) -> Array:
        largest = np.repeat(np.maximum.reduceat(self._run_size, self._first_run), self.class_count)
        winners = np.flatnonzero(self._run_size == largest)
        node = np.repeat(np.arange(len(self.size)), self.class_count)[winners]
        return self._classes[self.rows[self._runs[winners[run_starts(node)]]]].astype(np.intp)

    def _unlike_pairs(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """For each node, two of its rows that differ in class."""
        draws = rng.random((2, len(self.size)))
        first = self.first + (draws[0] * self.size).astype(np.intp)
        run = np.searchsorted(self._runs, first, side="right") - 1
        other = self.first + (draws[1] * (self.size - self._run_size[run])).astype(np.intp)
        other += self._run_size[run] * (other >= self._runs[run])
        return self.rows[first], self.rows[other]

    def best_splits(
        self, features: Array, candidates: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Each node's feature and threshold with the lowest Gini impurity, and which rows go left.
        A threshold is drawn between two rows of different classes, so it parts at least those."""
        nodes = len(self.size)
        best = np.full(nodes, -1.0)
        chosen, cut = np.zeros(nodes, np.intp), np.zeros(nodes, np.float32)
        for _ in range(int(np.clip(np.sqrt(len(candidates)), *_SPLITS_TRIED))):
            feature = candidates[rng.integers(len(candidates), size=nodes)]
            start, end = (features[feature, row] for row in self._unlike_pairs(rng))
            threshold = start + (end - start) * rng.random(nodes, np.float32)
            threshold = np.rint(threshold / _THRESHOLD_STEP) * _THRESHOLD_STEP
            left = self._goes_left(features, feature, threshold)
            on_left = np.add.reduceat(left, self._runs, dtype=np.intp).astype(float)
            purity = self._purity(on_left) + self._purity(self._run_size - on_left)
            better = purity > best
            best[better] = purity[better]
            chosen[better], cut[better] = feature[better], threshold[better]
        return chosen, cut, self._goes_left(features, chosen, cut)

    def _goes_left(self, features: Array, feature: Array, threshold: Array) -> Array:
        cells = np.repeat(feature * features.shape[1], self.size) + self.rows
        return features.ravel().take(cells) <= np.repeat(threshold, self.size)

    def _purity(self, counts: Array) -> Array:
        """Of one side of each node, from its rows in each run. The sum over both sides rises as
        the impurity falls."""
        total = np.add.reduceat(counts, self._first_run)
        return np.add.reduceat(counts * counts, self._first_run) / np.maximum(total, 1)
