from __future__ import annotations

from typing import Any

from ...core.cluster.clustering import sample_rows
from ...core.cluster.labelling import PROBE_ROWS
from ...core.cluster.missing import nearest_by_known
from ...core.cluster.sweep import sweep
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import CLUSTER, Algorithm
from ..framework.job import Job
from ..framework.variables import (
    ScalingOptions,
    read_variables,
    remark_on_outliers,
    scaling_inputs,
    variable_inputs,
)
from . import sweeping


class SweepVector(Algorithm):
    ID = "sweepvector"
    TITLE = tr("Choose the number of clusters (vector)")
    GROUP = CLUSTER
    TAGS = tr("kmeans,unsupervised,sweep,elbow,silhouette,calinski-harabasz,typology,attributes")
    HELP = tr(
        "Runs k-means on features for several numbers of clusters, and recommends one.\n"
        "It goes by the silhouette, which is highest where the clusters stand apart. Give “K-means "
        "clusters (vector)” that number, with the same fields, scaling and weights."
    )

    def declare(self) -> list[Any]:
        return [
            p.source(
                "INPUT", tr("Features"), tr("Polygons, points, lines or a table."), p.ANY_ROWS
            ),
            *variable_inputs(),
            sweeping.counts_input("2-10, 12, 15, 20"),
            *scaling_inputs(),
            *sweeping.search_inputs(),
            *sweeping.results(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options = job.options.read(sweeping.SweepOptions)
        counts = sweeping.read_counts(options)
        features, monitor = job.layers.features("INPUT"), job.monitor
        part, fate = monitor.span(0.1, 0.3), "They are left out"
        variables = read_variables(job, features, part, fate, partial=True)
        population = int(variables.valued.sum())
        plan = sweeping.plan(options, counts, [PROBE_ROWS], population, "features", monitor)
        scaling = variables.scaling(job.options.read(ScalingOptions).scaling, variables.valued)
        pool = sample_rows(variables.weighted.values, scaling, 2 * PROBE_ROWS, plan.seed, monitor)
        result = sweep(pool, sweeping.probe(pool, plan), scaling.linear, plan, monitor.span(0.3, 1))
        model = scaling.curves.model(result.centres)
        cluster = nearest_by_known(model, variables.weighted.values, monitor)
        remark_on_outliers(
            features, variables, cluster, job.options.read(ScalingOptions), job.monitor
        )
        sweeping.finish(job, result, of_pixels=False)
        return {"BEST_CLUSTERS": result.best_count}
