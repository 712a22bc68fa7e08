from __future__ import annotations

from typing import Any

import numpy as np

from ...core.arrays import by_position
from ...core.cluster.clustering import ClusteredRows, ClusteringOptions, cluster_rows
from ...core.cluster.profiles import profile_groups
from ...core.cluster.signatures import Signatures
from ...core.legend import Legend
from ...core.models.band_matching import bands_of
from ...core.models.model import ClusterModel
from ...core.monitor import Monitor
from ...core.scaling import Summary
from ...geodata.output.vector_writer import VectorResult
from ...geodata.panel_state.made_from import ClusterOrigin
from ...geodata.vector.features import Features
from ...geodata.vector.variables import Variables
from ...ui import styles
from ...ui.palettes import numbered_legend
from ...ui.reports.clusters import ClusterFigures, cluster_report
from ...ui.reports.pictures import vector_picture
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import CLUSTER, Algorithm
from ..framework.job import Job
from ..framework.outputs import Outputs
from ..framework.variables import (
    ScalingOptions,
    read_variables,
    remark_on_outliers,
    scaling_inputs,
    variable_inputs,
)
from . import clustering


class KMeansVector(Algorithm):
    ID = "kmeansvector"
    TITLE = tr("K-means clusters (vector)")
    GROUP = CLUSTER
    TAGS = tr("kmeans,k-means,unsupervised,cluster,isodata,typology,attributes,polygons,zonal")
    HELP = tr(
        "Groups features with similar values into clusters, wherever they lie.\n"
        "The values are fields of numbers or categories, the means of rasters within each feature, "
        "or both. A feature that lacks some goes by the others. The output adds the fields cluster "
        "and distance (to the cluster's centre, on the scaled values). "
        "For groups that are contiguous, use “Contiguous regions”."
    )

    def declare(self) -> list[Any]:
        return [
            p.source(
                "INPUT", tr("Features"), tr("Polygons, points, lines or a table."), p.ANY_ROWS
            ),
            *variable_inputs(),
            *clustering.declarations(*scaling_inputs()),
            p.vector_output("OUTPUT", tr("Clusters"), tr("Every feature, with its cluster.")),
            *clustering.results(),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, method = job.options.read(ClusteringOptions), job.options.read(ScalingOptions)
        features, monitor = job.layers.features("INPUT"), job.monitor
        variables = read_variables(job, features, monitor.span(0.1, 0.4), partial=True)
        used = variables.weighted
        scaling = variables.scaling(method.scaling, variables.valued, options.distance)
        start = clustering.starting_means(job.layers, used.names, monitor)
        clustered = cluster_rows(used.values, scaling, options, monitor.span(0.4, 0.6), start)
        fit, cluster, sse = clustered.fit, clustered.labels, clustered.sse
        legend = numbered_legend(tr("Cluster"), len(fit.centres.means))
        remark_on_outliers(
            features, variables, cluster, job.options.read(ScalingOptions), job.monitor
        )
        field = _write_features(job.outputs, features, variables, legend, clustered, monitor)

        placed = cluster >= 0
        labels = cluster[placed]
        if job.outputs.wants("OUTPUT_TABLE", "OUTPUT_HTML"):
            signatures = Signatures.of_known(labels, variables.values[placed], len(legend))
            area = features.hectares[placed] if features.hectares.any() else labels * np.nan
            hectares = np.bincount(labels, area, len(legend))
            clustering.write_table(job.outputs, variables.labels, signatures, hectares)
        if job.outputs.wants("OUTPUT_HTML"):
            curved = scaling.curves.apply(used.values[placed])
            as_fitted = Signatures.of_known(labels, curved, len(legend))
            figures = ClusterFigures(
                count=signatures.count,
                hectares=hectares,
                sse=sse,
                explained=as_fitted.explained(sse, fit.centres.scale),
                profiles=profile_groups(cluster, variables.values, len(legend)),
            )
            picture = vector_picture(features, cluster, legend.colours)
            job.outputs.report(
                cluster_report(fit, legend, variables.labels, figures, clustered.sample, picture)
            )
        bands = bands_of(used.labels, Summary.of_known(used.values))
        model = ClusterModel(bands, legend, scaling.curves.model(fit.centres))
        return {**clustering.finish(job, fit, model, sse), "FIELD": field}


def _write_features(
    outputs: Outputs,
    features: Features,
    variables: Variables,
    legend: Legend,
    clustered: ClusteredRows,
    monitor: Monitor,
) -> str:
    """Gives the field that holds the clusters."""
    cluster = clustered.labels
    columns = {"cluster": by_position(legend.codes, cluster), "distance": clustered.distance}
    gaps = variables.weighted.gaps
    if gaps[cluster >= 0].any():
        columns["missing"] = gaps
    result = VectorResult.extending(features, {**columns, **variables.raster_columns()})
    outputs.vector("OUTPUT", result, monitor.span(0.6, 1))
    field = result.names["cluster"]
    values = {"FIELDS": variables.weighted.fields_in(result)}
    if coded := variables.weighted.coded_in(result):
        values["CATEGORY_FIELDS"] = coded
    style = styles.categories(field, legend, bool(np.any(cluster < 0)))
    outputs.styles["OUTPUT"] = styles.remembering(ClusterOrigin(values, field), style)
    return field
