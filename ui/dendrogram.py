"""The layout of a dendrogram, for the report and the panel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, best_in_group, sum_by_pair
from ..core.regions.merging import Tree


@dataclass(frozen=True)
class Dendrogram:
    """The top of a tree, laid out in a unit square with the leaves along y = 0."""

    links: list[list[tuple[float, float]]]
    leaf_x: list[float]
    units: Array
    leaf: Array
    """Of each of those units, counted from the left."""
    heights: Array

    @classmethod
    def of(cls, tree: Tree, units: Array, mergers: int) -> Dendrogram:
        """The last mergers of a tree whose leaves are these units."""
        first = max(len(tree) - mergers, 0)
        children = dict(enumerate(zip(tree.left.tolist(), tree.right.tolist()), tree.leaves))
        # A contiguous merger can cost less than the one before; the running highest never does.
        heights = np.sqrt(np.maximum.accumulate(tree.cost[first:]))
        heights = heights / (1.05 * heights.max(initial=0) or 1)
        count = tree.leaves - first
        links, first_members = [], []

        def place(node: int) -> tuple[float, float]:
            if node < tree.leaves + first:
                while node >= tree.leaves:
                    node = children[node][0]
                first_members.append(node)
                return (len(first_members) - 0.5) / count, 0.0
            left, right = map(place, children[node])
            top = float(heights[node - tree.leaves - first])
            links.append([left, (left[0], top), (right[0], top), right])
            return (left[0] + right[0]) / 2, top

        for top in np.setdiff1d(np.arange(tree.leaves + len(tree)), [tree.left, tree.right]):
            place(int(top))
        group = tree.cut(count)
        leaf = np.argsort(group[first_members])[group]
        return cls(links, [(place + 0.5) / count for place in range(count)], units, leaf, heights)

    def leaf_labels(self, labels: Array) -> list[int]:
        """The commonest of the units' labels in each leaf."""
        leaf, label, count = sum_by_pair(self.leaf, labels[self.units])
        return label[best_in_group(leaf, -count)].tolist()

    def level(self, regions: int) -> float:
        """A height at which that many regions are left."""
        edges = np.concatenate([[0], self.heights, [1]])
        done = int(np.clip(len(self.leaf_x) - regions, 0, len(self.heights)))
        return float(edges[done] + edges[done + 1]) / 2

    def regions_at(self, level: float) -> int:
        return len(self.leaf_x) - int(np.searchsorted(self.heights, level))
