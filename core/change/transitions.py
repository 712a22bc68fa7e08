"""The classes of a map of change, and what the areas of its transitions add up to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from ..arrays import Array, spread
from ..errors import LandClassError, listed
from ..legend import Legend, class_key


@dataclass(frozen=True)
class Transitions:
    """A pixel's state on a date is the position of its class, or else `unclassified` or `unseen`.
    Its pair is the earlier state × `states` + the later one."""

    classes: Legend
    is_loss_and_gain: bool = False
    """Whether the classes are just one that was chosen, and all the others."""
    has_classes: ClassVar[bool] = True

    @classmethod
    def of_chosen(cls, classes: Legend, chosen: Sequence[int]) -> tuple[Transitions, Array]:
        """With all the other classes as one. Also gives each class's new position."""
        kept = classes.subset(chosen)
        names = [*kept.names, f"non-{kept.names[0]}" if len(kept) == 1 else "other"]
        if class_key(names[-1]) in map(class_key, kept.names):
            names[-1] = "all the rest"
        legend = Legend(tuple(range(len(names))), tuple(names), True, (*kept.colours, "#b0b0b0"))
        place = spread(np.arange(len(kept)), np.array(chosen), len(classes), len(kept))
        return cls(legend, len(kept) == 1), place

    @property
    def unclassified(self) -> int:
        return len(self.classes)

    @property
    def unseen(self) -> int:
        return len(self.classes) + 1

    @property
    def states(self) -> int:
        return len(self.classes) + 2

    @property
    def last_unchanged_code(self) -> int:
        return len(self.classes)

    @property
    def codes(self) -> Array:
        """(before, after). The unchanged classes come first, from 1, and then the changes."""
        count = len(self.classes)
        codes = np.diag(np.arange(1, count + 1, dtype=np.int64))
        codes[codes == 0] = np.arange(count, count**2) + 1
        return codes

    def name(self, before: int, after: int) -> str:
        names = self.classes.names
        if not self.is_loss_and_gain:
            return f"{names[before]} → {names[after]}"
        if before == after:
            return f"stable {names[before]}"
        return f"{names[0]} {'gain' if before else 'loss'}"

    def changed(self, before: Array, after: Array) -> Array:
        return (before != after) & (before < self.unclassified) & (after < self.unclassified)

    def pairs(self, before: Array, after: Array) -> Array:
        kind = np.min_scalar_type(self.states**2)
        return before.astype(kind, copy=False) * kind.type(self.states) + after


class _ChangedOrNot(Transitions):
    """With no classes. Every pixel starts as unchanged, and the map's codes are 1 and 2."""

    has_classes = False

    @property
    def last_unchanged_code(self) -> int:
        return 1

    @property
    def codes(self) -> Array:
        return np.array([[1, 2], [1, 2]])

    def name(self, before: int, after: int) -> str:
        return self.classes.names[after]


CHANGED_OR_NOT: Transitions = _ChangedOrNot(
    Legend((1, 2), ("unchanged", "changed"), False, ("#b0b0b0", "#b0b0b0"))
)


def joined_legend(earlier: Legend, later: Legend) -> tuple[Legend, Array]:
    """The earlier classes and then those that are new, and the position of each later one."""
    known, joined, places = earlier.positions(), earlier, []
    for code, name, value in zip(later.codes, later.names, later.values):
        place = known.get(class_key(value), known.get(class_key(name), len(joined)))
        places.append(place)
        if place < len(joined):
            continue
        needs_code = later.made_up or code in joined.codes
        joined = replace(
            joined,
            codes=(*joined.codes, max(*joined.codes, *later.codes) + 1 if needs_code else code),
            names=(*joined.names, name),
            colours=(*joined.colours, ""),
            made_up=joined.made_up or needs_code,
        )
    has_names = [
        any(isinstance(class_key(name), str) for name in side.names) for side in (earlier, later)
    ]
    if min(places) >= len(earlier) and has_names[0] != has_names[1]:
        raise LandClassError(
            f"The earlier sites have the classes {listed(earlier.names)}, and the later ones "
            f"{listed(later.names)}. Give both by name or both by code, or give a class scheme."
        )
    return joined, np.array(places)


@dataclass(frozen=True)
class Change:
    transitions: Transitions
    pixels: Array
    all_hectares: Array
    """Both (states, states), with the earlier date down the rows."""

    @property
    def hectares(self) -> Array:
        """Of the ground that has a class on both dates."""
        return self.all_hectares[:-2, :-2]

    @property
    def compared(self) -> float:
        return float(self.hectares.sum())

    @property
    def changes(self) -> Array:
        """As `hectares`, without what stayed the same."""
        return self.hectares - np.diag(self.hectares.diagonal())

    @property
    def unseen(self) -> tuple[float, float, float]:
        """The hectares with no data on the earlier date alone, the later alone, and both."""
        whole = self.all_hectares
        return whole[-1, :-1].sum(), whole[:-1, -1].sum(), whole[-1, -1]

    @property
    def unclassified(self) -> float:
        """The hectares that were seen on both dates, but have no class on one."""
        return float(self.all_hectares[-2, :-1].sum() + self.all_hectares[:-2, -2].sum())

    @property
    def listed(self) -> tuple[Array, Array]:
        """The earlier and later class of each row of the legend. Loss and gain are there even if
        the map has none, since a sample can still find some."""
        shown = (self.hectares > 0) | self.transitions.is_loss_and_gain
        shown[0] |= not self.transitions.has_classes
        before, after = np.nonzero(shown)
        order = np.argsort(self.transitions.codes[before, after])
        return before[order], after[order]

    @property
    def legend(self) -> Legend:
        before, after = self.listed
        codes = self.transitions.codes[before, after].tolist()
        names = tuple(map(self.transitions.name, before, after))
        return Legend(tuple(codes), names, made_up=self.transitions.has_classes)

    def transition_table(self) -> dict[str, Any]:
        (before, after), legend = self.listed, self.legend
        classes = np.array(self.transitions.classes.values, object)
        return {
            "from": classes[before],
            "to": classes[after],
            "area_ha": self.hectares[before, after],
            "pixels": self.pixels[before, after],
            "code": legend.codes,
            "name": legend.names,
        }

    def class_table(self) -> dict[str, Any]:
        loss, gain = self.changes.sum(axis=1), self.changes.sum(axis=0)
        return {
            "class": self.transitions.classes.values,
            "before_ha": self.hectares.sum(axis=1),
            "after_ha": self.hectares.sum(axis=0),
            "loss_ha": loss,
            "gain_ha": gain,
            "net_ha": gain - loss,
        }
