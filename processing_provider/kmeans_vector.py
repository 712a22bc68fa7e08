from __future__ import annotations

from typing import Any

import numpy as np

from ..core.scaling import Summary
from ..core.signatures import Signatures
from ..geodata.vector_writer import VectorResult, by_position
from ..ui import styles
from ..ui.palettes import numbered_legend
from ..ui.pictures import vector_picture
from ..ui.reports.clusters import cluster_report
from ..ui.text import tr
from . import clustering
from . import parameters as p
from .algorithm import CLUSTER, Algorithm
from .job import Job


class KMeansVector(Algorithm):
    ID = "kmeansvector"
    TITLE = tr("K-means clusters (vector)")
    GROUP = CLUSTER
    TAGS = tr("kmeans,k-means,unsupervised,cluster,attributes,polygons,zonal")
    HELP = tr(
        "Groups features with similar values into clusters, wherever they lie.\n"
        "The values are fields, the means of rasters within each feature, or both. The output "
        "adds the fields cluster and distance (to the cluster's centre, on the scaled values). "
        "For groups that are contiguous, use “Contiguous regions”."
    )

    def declare(self) -> list[Any]:
        return [
            p.source(
                "INPUT", tr("Features"), tr("Polygons, points, lines or a table."), p.ANY_ROWS
            ),
            *p.polygon_values(),
            *clustering.options(),
            p.vector_output("OUTPUT", tr("Clusters"), tr("Every feature, with its cluster.")),
            *clustering.results(),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        features, monitor = job.features("INPUT"), job.monitor
        variables = job.variables(features, monitor.span(0.1, 0.4))
        names, rows = variables.names, variables.values[variables.complete]
        # Sorted, so that the order of the features does not change the clusters.
        sample = rows[np.lexsort(rows.T)]
        summary = Summary.of(sample)
        size = max(job.integer("SAMPLE_SIZE") or len(rows), job.integer("CLUSTERS"))
        if size < len(rows):
            sample = np.random.default_rng(job.integer("SEED")).choice(sample, size, replace=False)
        start = clustering.starting_means(job, names)
        fit = clustering.fit(job, sample, summary, start, monitor.span(0.4, 0.6))

        legend = numbered_legend(tr("Cluster"), len(fit.centres.means))
        labels = fit.centres.assign(rows)[0]
        costs = fit.centres.costs(rows, labels)
        sse = float(fit.centres.costs(rows, labels, "euclidean").sum())
        cluster = variables.spread(labels, -1)
        distance = np.sqrt(costs) if fit.centres.distance == "euclidean" else costs
        columns = {
            "cluster": by_position(legend.codes, cluster),
            "distance": variables.spread(distance, np.nan),
            **variables.raster_columns(),
        }
        result = VectorResult.extending(features, columns)
        job.outputs.vector("OUTPUT", result, monitor.span(0.6, 1))
        style = styles.categories(result.names["cluster"], legend, len(rows) < len(features))
        memo = {
            "cluster_field": result.names["cluster"],
            "values": {"FIELDS": variables.fields_in(result)},
        }
        job.outputs.styles["OUTPUT"] = styles.remembering(memo, style)

        if job.outputs.wants("OUTPUT_TABLE", "OUTPUT_HTML"):
            signatures = Signatures.of(labels, rows, len(legend), summary.mean)
            area = (
                features.hectares[variables.complete]
                if features.hectares.any()
                else labels * np.nan
            )
            hectares = np.bincount(labels, area, len(legend))
            clustering.write_table(job, names, signatures, hectares)
        if job.outputs.wants("OUTPUT_HTML"):
            picture = vector_picture(features, cluster, legend.colours)
            job.report(
                cluster_report(fit, legend, names, signatures, hectares, sse, sample, picture)
            )
        results = clustering.finish(job, fit, legend, names, summary, sse)
        return {**results, "FIELD": result.names["cluster"]}
