"""Everything that an accuracy assessment gives, for its tables and its report."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..legend import UNCLASSIFIED, Legend
from .comparison import Comparison
from .domains import AreasByZone
from .error_matrix import ErrorMatrix
from .estimators import UNDEFINED_ESTIMATE, Assessment, Design, Estimate
from .interpreters import InterpreterAgreement
from .matching import MatchedClasses

VERDICTS = {"right": 1 - 1e-9, "mostly right": 0.5, "mostly wrong": 1e-9, "wrong": 0.0}
"""What a site is called, if at least that share of it is right."""


@dataclass(frozen=True)
class Ground:
    """In hectares."""

    mapped: Array
    """Each of the map's classes, and last the unclassified."""
    masked: float
    """Where the map has no data."""
    assessed: float
    """What the figures describe."""
    training: float
    """The training sites, where they were taken out of a census or of a sample's frame."""


@dataclass(frozen=True)
class Unanswered:
    """The points of a probability sample that have no true class."""

    points: int
    hectares: float
    """The area that they stand for."""
    worst: float
    best: float
    """The overall accuracy if the map were wrong at all of them, and if it were right."""


@dataclass(frozen=True)
class AccuracyResult:
    classes: MatchedClasses
    map_legend: Legend
    counts: ErrorMatrix
    """In `unit`, with no weighting for the design."""
    unit: str
    assessment: Assessment
    ground: Ground
    method: str
    independent: bool | None
    training_share: float
    """The part of the reference that trained the map, and was not left out."""
    cross_validated: float | None
    comparison: Comparison | None
    sites: int | None = None
    """The number of independent units."""
    sample: Design | None = None
    """That of a probability sample, in hectares; None where no adjusted areas follow."""
    training_hectares: Array | None = None
    """As `Ground.mapped`, of the training sites that such a sample leaves out."""
    unanswered: Unanswered | None = None
    by_zone: AreasByZone | None = None
    interpreters: InterpreterAgreement | None = None

    @property
    def legend(self) -> Legend:
        return self.classes.legend

    @property
    def named_map_legend(self) -> Legend:
        """With the reference's names for the codes that had none."""
        own = self.map_legend
        lent = dict(zip(self.codes, self.legend.names))
        names = [lent.get(c, n) if n == str(c) else n for c, n in zip(own.codes, own.names)]
        return replace(own, names=tuple(names))

    @property
    def mapped_hectares(self) -> Array:
        return self.classes.totals(self.ground.mapped)

    @property
    def areas(self) -> list[Estimate]:
        """Each class's hectares: adjusted for error where the design allows, else as mapped."""
        if self.sample is None:
            return list(map(Estimate.exact, self.mapped_hectares))
        value, error, low, high = np.transpose([*map(self.sample.area_of, self.assessment.area)])
        known = 0 if self.training_hectares is None else self.classes.totals(self.training_hectares)
        return list(map(Estimate, value + known, error, low + known, high + known))

    @property
    def untested(self) -> list[str]:
        """The classes on the map that the test sites say nothing about."""
        tested = self.counts.reference > 0
        if self.sample is not None:
            tested = tested | (self.counts.mapped > 0)
        return np.compress((self.mapped_hectares > 0) & ~tested, self.legend.names).tolist()

    @property
    def misses_most_classes(self) -> bool:
        """Then no overall figure says how good the map is. A census misses nothing, and a
        probability sample of every stratum stands for the rare classes that it did not hit."""
        if self.sites is None or (self.sample and not self.sample.unsampled_area):
            return False
        return bool(2 * len(self.untested) > np.sum(self.mapped_hectares > 0))

    @property
    def overall(self) -> Estimate:
        """The figure to quote, if there is one."""
        return UNDEFINED_ESTIMATE if self.misses_most_classes else self.assessment.overall

    @property
    def codes(self) -> list[int | None]:
        """The map's code for each class, unless that is none of its classes or several."""
        places = self.classes.of_map[:-1].tolist()
        single = {p: code for p, code in zip(places, self.map_legend.codes) if places.count(p) == 1}
        return [single.get(place) for place in range(len(self.legend))]

    @property
    def confusions(self) -> list[str | None]:
        """What takes most of the area that each class loses."""
        names = [*self.legend.names, UNCLASSIFIED, None]
        return [names[place] for place in self.assessment.matrix.confused_with]

    @property
    def row_names(self) -> list[str]:
        """The matrix's rows, with unclassified only where there is any."""
        names = list(self.legend.names)
        return [*names, UNCLASSIFIED] if self.counts.cells[-1].any() else names

    def class_table(self) -> dict[str, Any]:
        columns: dict[str, Any] = {"class": self.legend.values}
        estimates = {
            "producers": self.assessment.producers,
            "users": self.assessment.users,
            "area_ha": self.areas,
        }
        for name, column in estimates.items():
            value, _, low, high = np.array(column, float).T
            half = np.array([estimate.half_width for estimate in column])
            columns.update(
                {name: value, f"{name}_ci": half, f"{name}_low": low, f"{name}_high": high}
            )
        return {
            **columns,
            "area_kind": ["mapped" if self.sample is None else "adjusted"] * len(self.legend),
            "mapped_ha": self.mapped_hectares,
            "f1": self.assessment.matrix.f1,
            "correct": self.counts.correct,
            "total": self.counts.reference,
            "mapped_total": self.counts.mapped,
            "site_share": self.counts.shares.sum(axis=0),
            "count_producers": self.counts.producers,
            "count_users": self.counts.users,
            "confused_with": self.confusions,
            "map_code": self.codes,
            **{name: [value] * len(self.legend) for name, value in self._of_whole_map().items()},
        }

    def _of_whole_map(self) -> dict[str, Any]:
        """Repeated in each row, so that the class table is enough for a map sheet."""
        return {
            "overall": self.overall.value,
            "overall_low": self.overall.low,
            "overall_high": self.overall.high,
            "unanswered": self.unanswered.points if self.unanswered else 0,
            "overall_worst": self.unanswered.worst if self.unanswered else np.nan,
            "design": self.method,
            "sample_size": self.sites,
            "independent": None if self.independent is None else int(self.independent),
        }

    def matrix_table(self) -> dict[str, Any]:
        rows = self.row_names
        named = zip(self.legend.names, self.counts.cells.T)
        return {"map": rows, **{f"reference_{name}": cells[: len(rows)] for name, cells in named}}
