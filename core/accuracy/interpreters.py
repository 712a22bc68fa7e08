"""How far two people agree on the true classes of the same points."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..legend import Legend, class_key, tidy
from .estimators import Estimate
from .labels import assess_labels


def answer_names(answers: Sequence[object], legend: Legend) -> list[str | None]:
    """One spelling for each class, whether it was given by name or by code; None for no answer."""
    names = {key: legend.names[place] for key, place in legend.positions().items()}
    return [
        None if class_key(answer) is None else names.setdefault(class_key(answer), tidy(answer))
        for answer in answers
    ]


@dataclass(frozen=True)
class InterpreterAgreement:
    points: int
    """Those that both answered."""
    share: Estimate
    kappa: float
    disputes: Counter[tuple[str, str]]
    """The points for each pair of answers that differ."""
    unsettled: int


def interpreter_agreement(
    first: Sequence[object], second: Sequence[object], settled: Sequence[bool], legend: Legend
) -> InterpreterAgreement | None:
    """From each point's answers as first given, or None if no point has both."""
    names = answer_names([*first, *second], legend)
    both = [
        (ours, theirs, is_settled)
        for ours, theirs, is_settled in zip(names, names[len(first) :], settled)
        if ours and theirs
    ]
    if not both:
        return None
    assessment = assess_labels([row[0] for row in both], [row[1] for row in both])
    disputed = [row for row in both if row[0] != row[1]]
    return InterpreterAgreement(
        points=len(both),
        share=assessment.overall,
        kappa=assessment.kappa.value,
        disputes=Counter(row[:2] for row in disputed),
        unsettled=sum(not row[2] for row in disputed),
    )
