"""What labelling a raster and labelling polygons share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.classify.cross_validation import SiteSample
from ...core.cluster.label_decision import Decision, SiteEvidence, decide_labels
from ...core.cluster.labelling import ClusterLabeller, Clusters, ClusterSample, LabelRule
from ...core.errors import LandClassError, listed
from ...core.legend import Legend, class_key, is_no_class
from ...core.monitor import Monitor
from ...geodata.sites.sites import Sites
from ...ui.palettes import coloured
from ...ui.reports.labels import label_report, validation_summary
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.job import Job
from ..framework.layers import Layers
from ..framework.site_inputs import SiteOptions, read_sites, training_inputs


@dataclass(frozen=True)
class LabelOptions:
    rule: LabelRule
    seed: int


def inputs() -> list[p.Parameter]:
    return [
        *training_inputs(),
        p.choice(
            "RULE",
            tr("Rule"),
            tr(
                "balanced weighs the sites and the clusters' values so that neither large nor tiny "
                "classes dominate. area takes the class with most site pixels in the cluster, "
                "percentage the class with the largest share of its own, and nearest the class "
                "with the nearest mean."
            ),
            LabelRule,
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


def optional_sites(job: Job, rule: LabelRule, has_values: bool, values_name: str) -> Sites | None:
    if not job.layers.given("SITES"):
        if not job.layers.given("LABELS"):
            raise LandClassError("There is nothing to label from. Give training sites or labels.")
        return None
    if rule is LabelRule.NEAREST and not has_values:
        raise LandClassError(f"The nearest rule compares means, so it needs {values_name}.")
    return read_sites(job.layers, job.options.read(SiteOptions), job.monitor)


def labeller(
    sites: Sites,
    sample: SiteSample | None,
    cluster_sample: ClusterSample | None,
    seed: int,
    monitor: Monitor,
) -> ClusterLabeller:
    probe = cluster_sample.probe if cluster_sample and len(cluster_sample.probe) else None
    return ClusterLabeller(
        site_class=sites.classes,
        classes=len(sites.legend),
        folds=sites.folds(seed),
        sample=sample,
        probe=probe,
        monitor=monitor,
    )


def _own_labels(layers: Layers, clusters: Legend, monitor: Monitor) -> dict[int, str]:
    """The class that the table gives each cluster that it lists, by position."""
    if not layers.given("LABELS"):
        return {}
    table, known = layers.table("LABELS", ["cluster", "class"]), clusters.positions()
    own: dict[int, str] = {}
    absent = []
    for row, (cluster, name) in enumerate(zip(table.text("cluster"), table.text("class"))):
        name = "" if is_no_class(name) else name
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
        monitor.warn(f"“{table.name}” lists clusters that the map lacks: {listed(absent)}.")
    return own


def decide(
    job: Job,
    rule: LabelRule,
    names: Legend,
    hectares: Array,
    from_sites: tuple[Sites, ClusterLabeller, Clusters] | None,
) -> Decision:
    evidence = None
    if from_sites:
        sites, labeller, clusters = from_sites
        sites.remark_on_single_sites(job.monitor)
        rules = labeller.rules if job.outputs.wants("OUTPUT_HTML") else [rule]
        evidence = SiteEvidence.of(sites.legend, labeller, clusters, rule=rule, compared=rules)
    decision = decide_labels(
        names=names,
        hectares=hectares,
        evidence=evidence,
        own=_own_labels(job.layers, names, job.monitor),
        scheme=(from_sites[0].scheme if from_sites else job.layers.scheme()).legend,
        monitor=job.monitor,
    )
    colours = {}
    if evidence:
        colours = dict(zip(map(class_key, evidence.legend.values), evidence.legend.colours))
    return replace(decision, legend=coloured(decision.legend, colours))


def finish(
    job: Job,
    rule: LabelRule,
    decision: Decision,
    sites: Sites | None,
    means: dict[str, Array],
    picture: Callable[[], str],
) -> dict[str, Any]:
    columns = {**decision.columns, **{f"mean_{name}": column for name, column in means.items()}}
    job.outputs.table("OUTPUT_TABLE", columns)
    if job.outputs.wants("OUTPUT_HTML"):
        site_names = sites.legend.names if sites else ()
        job.outputs.report(label_report(decision, rule, site_names, picture()))
    used = len(set(decision.classes.tolist()) - {-1})
    job.summary = f"{len(decision.classes)} clusters became {used} classes."
    if np.isfinite(decision.overall):
        job.summary += f" {validation_summary(decision.overall, decision.class_mean)}"
    return {"CV_OVERALL": decision.overall, "CV_CLASS_MEAN": decision.class_mean}
