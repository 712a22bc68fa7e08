from __future__ import annotations

from typing import Any

import numpy as np

from ...core.arrays import Array, by_position, spread
from ...core.cluster.missing import nearest_by_known
from ...core.cluster.nearest import Centres, Distance
from ...core.cluster.signatures import Signatures
from ...core.legend import Legend
from ...core.models.band_matching import bands_of
from ...core.models.model_file import Model
from ...core.scaling import ScalingMethod, Summary
from ...geodata.output.vector_writer import VectorResult
from ...geodata.panel_state.made_from import ClusterOrigin
from ...geodata.vector.features import Features
from ...geodata.vector.variables import Variables
from ...ui import styles
from ...ui.palettes import numbered_legend
from ...ui.reports.clusters import cluster_report
from ...ui.reports.pictures import vector_picture
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import CLUSTER, Algorithm
from ..framework.job import Job
from ..framework.variables import (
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
        features, monitor = job.layers.features("INPUT"), job.monitor
        variables = read_variables(job, features, monitor.span(0.1, 0.4), partial=True)
        used, distance = variables.weighted, job.options.choice("DISTANCE", Distance)
        method = job.options.choice("SCALING", ScalingMethod)
        scaling = variables.scaling(method, variables.valued, distance)
        curves, start = scaling.curves, clustering.starting_means(job, used.names)
        rows = curves.apply(used.values)
        size = job.options.integer("SAMPLE_SIZE") or len(features)
        size, seed = max(size, job.options.integer("CLUSTERS")), job.options.integer("SEED")
        sample = variables.sample(scaling, size, seed, monitor)

        def sizes(centres: Centres) -> Array:
            cluster = nearest_by_known(centres, rows, monitor)
            return np.bincount(cluster + 1, minlength=len(centres.means) + 1)[1:]

        start = None if start is None else curves.apply(start)
        fit = clustering.fit(job, sample, scaling.linear, start, sizes, monitor.span(0.4, 0.6))
        centres, legend = fit.centres, numbered_legend(tr("Cluster"), len(fit.centres.means))
        cluster = nearest_by_known(centres, rows, monitor)
        remark_on_outliers(job, features, variables, cluster)
        placed = cluster >= 0
        labels, rows = cluster[placed], rows[placed]
        # With the centre's own value in each gap, only the known values count.
        whole = np.where(np.isnan(rows), centres.means[labels], rows)
        squares = centres.costs(whole, labels, Distance.EUCLIDEAN)
        away = np.sqrt(squares) if distance is Distance.EUCLIDEAN else centres.costs(whole, labels)
        sse = float(squares.sum())
        away = spread(away, placed, len(features), np.nan)
        field = _write_features(job, features, variables, legend, cluster, away)

        if job.outputs.wants("OUTPUT_TABLE", "OUTPUT_HTML"):
            signatures = Signatures.of_known(labels, variables.values[placed], len(legend))
            area = features.hectares[placed] if features.hectares.any() else labels * np.nan
            hectares = np.bincount(labels, area, len(legend))
            clustering.write_table(job, variables.labels, signatures, hectares)
        if job.outputs.wants("OUTPUT_HTML"):
            picture = vector_picture(features, cluster, legend.colours)
            share = Signatures.of_known(labels, rows, len(legend)).explained(sse, centres.scale)
            figures = signatures, hectares, sse, share
            job.outputs.report(
                cluster_report(fit, legend, variables.labels, *figures, sample, picture)
            )
        bands = bands_of(used.labels, Summary.of_known(used.values))
        model = Model(bands, legend, curves.model(centres))
        return {**clustering.finish(job, fit, model, sse), "FIELD": field}


def _write_features(
    job: Job, features: Features, variables: Variables, legend: Legend, cluster: Array, away: Array
) -> str:
    """Gives the field that holds the clusters."""
    columns: dict[str, Any] = {"cluster": by_position(legend.codes, cluster), "distance": away}
    gaps = variables.weighted.gaps
    if gaps[cluster >= 0].any():
        columns["missing"] = gaps
    result = VectorResult.extending(features, {**columns, **variables.raster_columns()})
    job.outputs.vector("OUTPUT", result, job.monitor.span(0.6, 1))
    field = result.names["cluster"]
    values = {"FIELDS": variables.weighted.fields_in(result)}
    if coded := variables.weighted.coded_in(result):
        values["CATEGORY_FIELDS"] = coded
    style = styles.categories(field, legend, bool(np.any(cluster < 0)))
    job.outputs.styles["OUTPUT"] = styles.remembering(ClusterOrigin(values, field), style)
    return field
