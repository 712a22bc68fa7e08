from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import sum_by_pair
from ...core.classify.classifier import Prediction
from ...core.classify.cross_validation import SiteSample
from ...core.cluster.labelling import Clusters, ClusterSample
from ...core.cluster.missing import known_means
from ...core.errors import MAX_CLUSTERS, LandClassError, check_limit
from ...core.legend import classes_of
from ...core.models.model import NO_VALUES
from ...core.scaling import ScalingMethod
from ...geodata.sites import training_record
from ...geodata.sites.overlay import overlay
from ...geodata.sites.training_features import as_pixels
from ...ui.reports.pictures import vector_picture
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import CLUSTER, Algorithm
from ..framework.job import Job
from ..framework.site_inputs import RecordOptions
from ..framework.variables import has_variables, read_variables, variable_inputs
from . import class_fields, labels


@dataclass(frozen=True)
class _LabelVectorOptions(labels.LabelOptions):
    cluster_field: str


class LabelVector(Algorithm):
    ID = "labelvector"
    TITLE = tr("Label clusters (vector)")
    GROUP = CLUSTER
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
            *variable_inputs(),
            *labels.inputs(),
            p.vector_output("OUTPUT", tr("Classes"), tr("Every feature, with its class.")),
            *labels.results(),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, monitor = job.options.read(_LabelVectorOptions), job.monitor
        field = options.cluster_field
        has_values = has_variables(job)
        sites = labels.optional_sites(job, options.rule, has_values, "fields or rasters")
        units = job.layers.features("INPUT")
        names, cluster = classes_of(units.column(field), monitor)
        if not len(names):
            raise LandClassError(f"No feature of “{units.name}” has a cluster in “{field}”.")
        check_limit(len(names), MAX_CLUSTERS, "clusters", f"Check that “{field}” holds clusters.")
        hectares = np.bincount(cluster + 1, units.hectares, len(names) + 1)[1:]

        signatures, cluster_sample, sample, from_sites = {}, None, None, None
        if has_values:
            fate = "They do not describe their cluster"
            variables = read_variables(job, units, monitor.span(0.1, 0.3), fate, partial=True)
            valued, values = variables.valued, variables.values.copy()
            values[valued] = variables.filled(
                variables.scaling(ScalingMethod.STANDARDIZE, valued), monitor
            )
            known = np.flatnonzero(valued & (cluster >= 0))
            # Sorted first, so that the order of the features changes nothing.
            known = np.random.default_rng(0).permutation(known[np.lexsort(values[known].T)])
            cluster_sample = ClusterSample.of(
                values[known], cluster[known], np.bincount(cluster[known], minlength=len(names))
            )
            means = known_means(cluster[known], variables.values[known], len(names))
            signatures = dict(zip(variables.names, means.T))
        if sites:
            laid = overlay(sites, units, cluster >= 0, monitor.span(0.3, 0.5))
            sites, tally, amount = laid.sites, laid.tally, as_pixels(laid.tally, units)
            if has_values:
                on = valued[tally.value]
                sample = SiteSample(tally.site[on], values[tally.value[on]], amount[on])
            counts = sum_by_pair(tally.site, cluster[tally.value], amount)
            from_sites = (
                sites,
                labels.labeller(
                    sites, sample, cluster_sample, options.seed, monitor.span(0.5, 0.6)
                ),
                Clusters(len(names), *counts, cluster_sample),
            )

        decision = labels.decide(job, options.rule, names, hectares, from_sites)
        legend, classes = decision.legend, np.append(decision.classes, -1)[cluster]
        more = {}
        if sites:
            more[training_record.FIELD] = job.options.read(RecordOptions).entries(
                units, laid, decision.overall, job.monitor
            )
        prediction = Prediction(np.where(cluster < 0, NO_VALUES, classes))
        written = class_fields.write_features(
            job.outputs, "OUTPUT", units, legend, prediction, more, monitor
        )
        results = labels.finish(
            job,
            options.rule,
            decision,
            sites,
            means=signatures,
            picture=lambda: vector_picture(units, classes, legend.colours),
        )
        return {**results, "FIELD": written}
