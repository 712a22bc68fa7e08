"""What labelling a raster and labelling polygons share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.accuracy import Matrix
from ..core.arrays import Array, ratio
from ..core.errors import MAX_CLASSES, LandClassError, check_limit, listed
from ..core.labelling import RULES, Clusters, Labels, Looks, SiteSample, Teacher
from ..core.legend import UNCLASSIFIED, Legend, class_key, classes_of
from ..geodata.sites import Sites
from ..geodata.vector_writer import by_position
from ..ui.palettes import coloured
from ..ui.reports.labels import label_report
from ..ui.text import percent, tr
from . import parameters as p
from .job import Job


def options() -> list[p.Parameter]:
    return [
        *p.sites(tr("Training sites")),
        p.choice(
            "RULE",
            tr("Rule"),
            tr(
                "balanced weighs the sites and the clusters' looks so that neither large nor tiny "
                "classes dominate. area takes the class with most site pixels in the cluster, "
                "percentage the class with the largest share of its own, and nearest the class "
                "with the nearest mean."
            ),
            RULES,
        ),
        p.table(
            "LABELS",
            tr("Your own labels"),
            tr(
                "A table with the columns cluster and class, such as this algorithm's own, edited. "
                "It overrides the rule; an empty class leaves that cluster unclassified."
            ),
        ),
        *p.advanced(p.seed()),
    ]


def results() -> list[Any]:
    return [
        p.table_output(
            "OUTPUT_TABLE",
            tr("Label table"),
            tr("Each cluster's class, support, purity and runner-up, ready to edit."),
        ),
        p.report(),
        *p.validation_results(),
    ]


def read_sites(job: Job, has_values: bool, values_name: str) -> Sites | None:
    if not job.given("SITES"):
        if not job.given("LABELS"):
            raise LandClassError("There is nothing to label from. Give training sites or labels.")
        return None
    if job.choice("RULE") == "nearest" and not has_values:
        raise LandClassError(f"The nearest rule compares means, so it needs {values_name}.")
    return job.sites()


def teacher(job: Job, sites: Sites, sample: SiteSample | None, looks: Looks | None) -> Teacher:
    probe = looks.probe if looks and len(looks.probe) else None
    monitor = job.monitor.span(0.5, 0.6)
    return Teacher(sites.classes, len(sites.legend), job.integer("SEED"), sample, probe, monitor)


def _own_labels(job: Job, clusters: Legend) -> dict[int, str]:
    """The class that the table gives each cluster that it lists, by position."""
    if not job.given("LABELS"):
        return {}
    table, known = job.read_table("LABELS", ["cluster", "class"]), clusters.positions()
    own: dict[int, str] = {}
    absent = []
    for row, (cluster, name) in enumerate(zip(table.text("cluster"), table.text("class"))):
        name = "" if class_key(name) == class_key(UNCLASSIFIED) else name
        if class_key(cluster) not in known:
            if not isinstance(class_key(cluster), int) and (cluster or name):
                raise table.fault(
                    row, f"“{cluster}” is not a cluster of this map. Give its number."
                )
            absent += [cluster] if cluster else []
        elif class_key(own.setdefault(known[class_key(cluster)], name)) != class_key(name):
            raise table.fault(row, f"cluster {cluster} has two different classes. Keep one.")
    if absent and not own:
        raise LandClassError(
            f"The map has none of the clusters in “{table.name}”: {listed(absent)}."
        )
    if absent:
        job.monitor.warn(f"“{table.name}” lists clusters that the map lacks: {listed(absent)}.")
    return own


@dataclass(frozen=True)
class Decision:
    legend: Legend
    classes: Array
    """Each cluster's position in the legend, or -1."""
    columns: dict[str, Any]
    validated: dict[str, Matrix]
    """The cross-validated error matrix of each rule."""
    overall: float
    class_mean: float


def decide(
    job: Job, names: Legend, hectares: Array, taught: tuple[Sites, Teacher, Clusters] | None
) -> Decision:
    """Apply the rule, then the user's own labels, and say what is left over."""
    count, rule, own = len(names), job.choice("RULE"), _own_labels(job, names)
    site_legend, validated, counts = Legend((), ()), {}, np.zeros((count, 0))
    labels = Labels(np.full(count, -1), np.full(count, -1), np.full(count, np.nan))
    if taught:
        sites, teacher, clusters = taught
        site_legend, labels, counts = (
            sites.legend,
            teacher.label(clusters, rule),
            teacher.counts(clusters),
        )
        sites.remark_on_single_sites(job.monitor)
        rules = teacher.rules if job.outputs.wants("OUTPUT_HTML") else [rule]
        validated = {one: teacher.cross_validate(clusters, one) for one in rules}

    known = site_legend.positions()
    new = [name for name in own.values() if class_key(name) not in known]
    legend, place = classes_of([*site_legend.values, *new], job.monitor)
    check_limit(len(legend), MAX_CLASSES, "classes", "Check the table's class column.")
    legend = coloured(legend, dict(zip(map(class_key, site_legend.values), site_legend.colours)))
    from_sites = np.append(place[: len(site_legend)], -1)
    by_rule = from_sites[labels.best]
    classes, positions = by_rule.copy(), legend.positions()
    for cluster, name in own.items():
        classes[cluster] = positions.get(class_key(name), -1)
    changed = classes != by_rule
    support = np.zeros((count, len(legend) + 1))
    support[:, from_sites[:-1]] = counts

    if np.any(classes < 0):
        left = listed(np.array(names.values)[classes < 0])
        job.monitor.warn(
            f"These clusters have no label or evidence, and stay unclassified: {left}."
        )
    missing = sorted(set(from_sites[:-1]) - set(classes))
    if missing:
        job.monitor.warn(
            f"No cluster went to {listed(f'“{legend.names[i]}”' for i in missing)}, although there "
            "are sites of it. More clusters may set it apart."
        )
    columns = {
        "cluster": names.values,
        "class": by_position(legend.values, classes),
        "support": support.sum(axis=1),
        "purity": ratio(support[np.arange(count), classes], support.sum(axis=1)),
        "runner_up": by_position(
            legend.values, np.where(changed, by_rule, from_sites[labels.runner_up])
        ),
        "margin": np.where(changed, np.nan, labels.margin),
        "decided_by": ["you" if mine else rule if taught else None for mine in changed],
        "area_ha": hectares,
    }
    # The figure is the rule's, and says nothing about labels that were changed by hand.
    score = validated[rule] if validated and not changed.any() else None
    figures = (score.overall, score.class_mean) if score else (np.nan, np.nan)
    return Decision(legend, classes, columns, validated, *figures)


def finish(
    job: Job,
    decision: Decision,
    sites: Sites | None,
    means: dict[str, Array],
    picture: Callable[[], str],
) -> dict[str, Any]:
    columns = {**decision.columns, **{f"mean_{name}": column for name, column in means.items()}}
    job.write_table("OUTPUT_TABLE", columns)
    if job.outputs.wants("OUTPUT_HTML"):
        site_names = sites.legend.names if sites else ()
        job.report(
            label_report(
                decision.legend,
                decision.classes,
                decision.columns,
                job.choice("RULE"),
                decision.validated,
                site_names,
                picture(),
            )
        )
    used = len(set(decision.classes.tolist()) - {-1})
    job.summary = f"{len(decision.classes)} clusters became {used} classes."
    if np.isfinite(decision.overall):
        job.summary += (
            f" Cross-validated accuracy: {percent(decision.overall)} overall, "
            f"{percent(decision.class_mean)} class mean."
        )
    return {"CV_OVERALL": decision.overall, "CV_CLASS_MEAN": decision.class_mean}
