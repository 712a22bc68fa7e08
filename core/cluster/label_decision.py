"""Each cluster's final class: the rule's, unless the user gave another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..accuracy.error_matrix import ErrorMatrix
from ..arrays import Array, by_position, ratio
from ..errors import MAX_CLASSES, check_limit, listed
from ..legend import Legend, class_key, classes_of
from ..monitor import Monitor
from ..slips import likely_slips
from .labelling import ClusterClasses, ClusterLabeller, Clusters, LabelRule


@dataclass(frozen=True)
class SiteEvidence:
    legend: Legend
    rule: LabelRule | None
    labels: ClusterClasses
    counts: Array
    """Site pixels, (clusters, classes)."""
    validated: dict[LabelRule, ErrorMatrix]

    @classmethod
    def of(
        cls,
        legend: Legend,
        labeller: ClusterLabeller,
        clusters: Clusters,
        rule: LabelRule,
        compared: Sequence[LabelRule],
    ) -> SiteEvidence:
        validated = {other: labeller.cross_validate(clusters, other) for other in compared}
        return cls(
            legend=legend,
            rule=rule,
            labels=labeller.label(clusters, rule),
            counts=labeller.counts(clusters),
            validated=validated,
        )

    @classmethod
    def none(cls, clusters: int) -> SiteEvidence:
        labels = ClusterClasses(
            np.full(clusters, -1), np.full(clusters, -1), np.full(clusters, np.nan)
        )
        return cls(
            Legend((), ()), rule=None, labels=labels, counts=np.zeros((clusters, 0)), validated={}
        )


@dataclass(frozen=True)
class Decision:
    legend: Legend
    classes: Array
    """Each cluster's position in the legend, or -1."""
    columns: dict[str, Any]
    validated: dict[LabelRule, ErrorMatrix]
    """The cross-validated error matrix of each rule."""
    overall: float
    class_mean: float


def decide_labels(
    names: Legend,
    hectares: Array,
    evidence: SiteEvidence | None,
    own: Mapping[int, str],
    scheme: Legend,
    monitor: Monitor,
) -> Decision:
    """`own` has the user's class for some of the clusters, by their position in `names`."""
    count = len(names)
    evidence = evidence or SiteEvidence.none(count)
    known = evidence.legend.positions()
    new = [name for name in own.values() if class_key(name) not in known]
    typed = Counter(key for key in map(class_key, own.values()) if key is not None)
    for slip, meant in likely_slips(typed, {*known, *scheme.positions()}).items():
        if meant:
            monitor.warn(f"The label “{slip}” is a class of its own. Is it a slip for “{meant}”?")
    legend, place = classes_of([*evidence.legend.values, *new], monitor, scheme)
    check_limit(len(legend), MAX_CLASSES, "classes", "Check the table's class column.")
    from_sites = np.append(place[: len(evidence.legend)], -1)
    by_rule = from_sites[evidence.labels.best]
    classes, positions = by_rule.copy(), legend.positions()
    for cluster, name in own.items():
        classes[cluster] = positions.get(class_key(name), -1)
    changed = classes != by_rule
    support = np.zeros((count, len(legend) + 1))
    support[:, from_sites[:-1]] = evidence.counts

    if np.any(classes < 0):
        left = listed(np.array(names.values)[classes < 0])
        monitor.warn(f"These clusters have no label or evidence, and stay unclassified: {left}.")
    missing = sorted(set(from_sites[:-1]) - set(classes))
    if missing:
        monitor.warn(
            f"No cluster went to {listed(f'“{legend.names[i]}”' for i in missing)}, although there "
            "are sites of it. More clusters may set it apart."
        )
    columns = {
        "cluster": names.values,
        "class": by_position(legend.values, classes),
        "support": support.sum(axis=1),
        "purity": ratio(support[np.arange(count), classes], support.sum(axis=1)),
        "runner_up": by_position(
            legend.values, np.where(changed, by_rule, from_sites[evidence.labels.runner_up])
        ),
        "margin": np.where(changed, np.nan, evidence.labels.margin),
        "decided_by": [
            "you" if mine else evidence.rule and evidence.rule.value for mine in changed
        ],
        "area_ha": hectares,
    }
    # The figure is the rule's, and says nothing about labels that were changed by hand.
    score = evidence.validated[evidence.rule] if evidence.rule and not changed.any() else None
    return Decision(
        legend=legend,
        classes=classes,
        columns=columns,
        validated=evidence.validated,
        overall=score.overall if score else np.nan,
        class_mean=score.class_mean if score else np.nan,
    )
