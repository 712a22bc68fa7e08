from __future__ import annotations

from typing import Any

import numpy as np

from ..core.arrays import group_means, ratio, sum_by_pair
from ..core.errors import MAX_CLUSTERS, LandClassError, check_limit
from ..core.labelling import Clusters, SiteSample, Teacher, probe_rows
from ..core.legend import UNCLASSIFIED, classes_of
from ..geodata import training_record
from ..geodata.overlay import overlay
from ..geodata.vector_writer import VectorResult, by_position
from ..ui import styles
from ..ui.pictures import vector_picture
from ..ui.text import tr
from . import labels
from . import parameters as p
from .algorithm import CLASSIFY, Algorithm
from .job import Job


class LabelVector(Algorithm):
    ID = "labelvector"
    TITLE = tr("Label clusters (vector)")
    GROUP = CLASSIFY
    TAGS = tr("label,unsupervised,land cover,classes,object-based,obia,training sites")
    HELP = tr(
        "Turns clusters of polygons into classes, from training sites or from your own table.\n"
        "Give the fields or rasters that were clustered as well: the labels are then better, and "
        "clusters that no site touches get one too. The output adds the field class, and the field "
        "taught_by, which lets the accuracy algorithms leave the training sites out."
    )

    def declare(self) -> list[Any]:
        return [
            p.source(
                "INPUT",
                tr("Clustered polygons"),
                tr("Polygons with a cluster field."),
                p.POINTS_OR_POLYGONS,
            ),
            p.field("CLUSTER_FIELD", tr("Cluster field"), tr("Each polygon's cluster.")),
            *p.polygon_values(),
            *labels.options(),
            p.vector_output("OUTPUT", tr("Classes"), tr("Every feature, with its class.")),
            *labels.results(),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        monitor, field = job.monitor, job.text("CLUSTER_FIELD")
        has_values = job.given("FIELDS") or job.given("RASTERS")
        sites = labels.read_sites(job, has_values, "fields or rasters")
        units = job.features("INPUT")
        names, cluster = classes_of(units.column(field), monitor)
        if not len(names):
            raise LandClassError(f"No feature of “{units.name}” has a cluster in “{field}”.")
        check_limit(len(names), MAX_CLUSTERS, "clusters", f"Check that “{field}” holds clusters.")
        hectares = np.bincount(cluster + 1, units.hectares, len(names) + 1)[1:]

        signatures, sample, probe, means, probed, weight, taught = (
            {},
            None,
            None,
            None,
            None,
            None,
            None,
        )
        if has_values:
            variables = job.variables(
                units, monitor.span(0.1, 0.3), "They do not describe their cluster"
            )
            known = np.flatnonzero(variables.complete & (cluster >= 0))
            known = np.random.default_rng(0).permutation(
                known[np.lexsort(variables.values[known].T)]
            )
            means = group_means(cluster[known], variables.values[known], len(names))
            signatures = dict(zip(variables.names, means.T))
            rows = known[probe_rows(cluster[known], len(names))]
            probe, probed = variables.values[rows], cluster[rows]
            weight = ratio(
                *(np.bincount(cluster[part], minlength=len(names)) for part in (known, rows))
            )[probed]
        if sites:
            laid = overlay(sites, units, cluster >= 0, monitor.span(0.3, 0.5))
            sites, tally = laid.sites, laid.tally
            amount = tally.count
            if np.all(tally.hectares > 0):
                # The rules count in pixels. Here that is a usual polygon, or a usual site if
                # smaller.
                site_area = np.bincount(tally.site, tally.hectares)[tally.site]
                amount = tally.hectares / min(
                    np.median(units.hectares[tally.value]), np.median(site_area)
                )
            if has_values:
                on = variables.complete[tally.value]
                sample = SiteSample(tally.site[on], variables.values[tally.value[on]], amount[on])
            teacher = Teacher(
                sites.classes,
                len(sites.legend),
                job.integer("SEED"),
                sample,
                probe,
                monitor.quiet(),
            )
            counts = sum_by_pair(tally.site, cluster[tally.value], amount)
            taught = sites, teacher, Clusters(len(names), *counts, means, probed, weight)

        decision = labels.decide(job, names, hectares, taught)
        legend, classes = decision.legend, np.append(decision.classes, -1)[cluster]
        columns = {"class": by_position(legend.values, classes)}
        declined = (classes < 0) & (cluster >= 0)
        if declined.any():
            # A NULL class alone could not tell unclassified, an error, from having no data.
            columns[training_record.DECLINED_FIELD] = [
                UNCLASSIFIED if no else None for no in declined
            ]
        if sites:
            columns[training_record.FIELD] = training_record.field_entries(
                units, laid, decision.overall, monitor
            )
        result = VectorResult.extending(units, columns)
        style = styles.categories(result.names["class"], legend, bool(np.any(classes < 0)))
        job.outputs.vector("OUTPUT", result, monitor.span(0.6, 1), style)
        results = labels.finish(
            job, decision, sites, signatures, lambda: vector_picture(units, classes, legend.colours)
        )
        return {**results, "FIELD": result.names["class"]}
