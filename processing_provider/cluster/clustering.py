"""What k-means on rasters and on features share."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.cluster import kmeans
from ...core.cluster.clustering import ClusteringMethod, ClusteringOptions
from ...core.cluster.nearest import Distance
from ...core.cluster.signatures import Signatures
from ...core.errors import MAX_CLUSTERS, LandClassError, check_limit, listed
from ...core.models import model_file
from ...core.models.model import Model
from ...core.monitor import Monitor
from ...core.prepare.series import Labels
from ...geodata.vector.tables import column_key
from ...ui.reports.profiles import mode_columns
from ...ui.text import number, tr
from ..framework import parameters as p
from ..framework.job import Job
from ..framework.layers import Layers
from ..framework.outputs import Outputs


def declarations(*scaling: p.Parameter) -> list[p.Parameter]:
    return [
        p.integer(
            "CLUSTERS",
            tr("Number of clusters"),
            tr("For a land-cover map, ask for four to six times as many clusters as classes."),
            ClusteringOptions.clusters,
            1,
            MAX_CLUSTERS,
        ),
        p.choice(
            "METHOD",
            tr("Method"),
            tr(
                "kmeans makes exactly that many clusters. isodata starts with as many, and then "
                "splits wide clusters and merges close ones; its settings are advanced."
            ),
            ClusteringMethod,
        ),
        *scaling,
        *p.advanced(
            *_isodata_declarations(),
            p.choice(
                "DISTANCE",
                tr("Distance"),
                tr("cityblock takes medians as the centres, which resists outliers but is slower."),
                Distance,
            ),
            p.integer(
                "SAMPLE_SIZE",
                tr("Sample size"),
                tr("The centres are fitted on this many pixels or features; 0 uses all."),
                ClusteringOptions.sample_size,
            ),
            p.table(
                "INITIAL_MEANS",
                tr("Starting means"),
                tr("A row for each cluster and a column for each band, as in the cluster table."),
            ),
            p.integer("RESTARTS", tr("Starts"), tr("The best of this many is kept."), 1, 1, 1000),
            p.number(
                "STABLE_PERCENT",
                tr("Stop when this percentage keeps its cluster"),
                tr("100 runs until nothing moves. Empty is 100 where that is quick, else 99.9."),
                None,
                50,
                100,
            ),
            p.integer(
                "MAX_ITERATIONS",
                tr("Iteration limit"),
                tr("The fit stops here even if the clusters have not settled."),
                ClusteringOptions.max_iterations,
                1,
            ),
            p.seed(),
        ),
    ]


def _isodata_declarations() -> list[p.Parameter]:
    units = tr("On the scaled values, which are the input's own if the scaling is none.")
    return [
        p.integer(
            "MIN_CLUSTERS",
            tr("ISODATA: fewest clusters"),
            tr("Empty is half the number of clusters."),
            None,
            1,
            MAX_CLUSTERS,
        ),
        p.integer(
            "MAX_CLUSTERS",
            tr("ISODATA: most clusters"),
            tr("Empty is twice the number of clusters."),
            None,
            1,
            MAX_CLUSTERS,
        ),
        p.number(
            "MAX_DEVIATION",
            tr("ISODATA: split above this standard deviation"),
            tr("In any band. {} Empty is half that of all the values.").format(units),
            None,
        ),
        p.number(
            "MIN_DISTANCE",
            tr("ISODATA: merge below this distance"),
            tr("Between centres. {} Empty is one standard deviation of them all.").format(units),
            None,
        ),
        p.integer(
            "MIN_SIZE",
            tr("ISODATA: least size of a cluster"),
            tr("In pixels or features. Empty is 0.01% of them."),
            None,
        ),
    ]


def results() -> list[Any]:
    return [
        p.table_output(
            "OUTPUT_TABLE",
            tr("Cluster table"),
            tr("Each cluster's count, hectares, and mean and standard deviation in every band."),
        ),
        p.model_output(),
        p.report(),
        p.result("CLUSTER_COUNT", tr("Number of clusters made")),
        p.result("SSE", tr("Sum of squared errors, on the scaled values")),
        p.result("ITERATIONS", tr("Iterations")),
    ]


def starting_means(layers: Layers, names: list[str], monitor: Monitor) -> Array | None:
    if not layers.given("INITIAL_MEANS"):
        return None
    prefixed = [f"mean_{name}" for name in names]
    table = layers.table("INITIAL_MEANS", prefixed, names, ["cluster"], any_width=len(names))
    for wanted in (prefixed, names):
        columns = [column_key(name) for name in wanted]
        if set(columns) <= set(table.header):
            break
    else:
        columns = [name for name in table.header if name.startswith("mean_")] or [
            name for name in table.header if name not in ("", "cluster", "fid", "id")
        ]
        known = {column_key(name) for name in prefixed + names}
        numeric = all(name.replace(".", "").replace("_", "").isdigit() for name in columns)
        if len(columns) != len(names) or numeric or known & set(columns):
            raise LandClassError(
                f"“{table.name}” needs a header row with a column for each of {listed(names)}, "
                f"but its columns are {listed(table.header)}."
            )
        monitor.info(f"The starting means are taken, in order, from {listed(columns)}.")
    check_limit(len(table.rows), MAX_CLUSTERS, f"rows in “{table.name}”", "Use fewer clusters.")
    if not table.rows:
        raise LandClassError(f"“{table.name}” has no rows. Give one for each cluster.")
    return np.array([table.numbers(column) for column in columns]).T


def write_table(outputs: Outputs, labels: Labels, signatures: Signatures, hectares: Array) -> None:
    """A category's mean is its share of the cluster's features."""
    means, deviations = signatures.mean, signatures.deviation
    columns: dict[str, Any] = {
        "cluster": np.arange(len(hectares)) + 1,
        "count": signatures.count,
        "area_ha": hectares,
        **mode_columns(labels, means),
    }
    columns.update((f"mean_{label.name}", column) for label, column in zip(labels, means.T))
    for label, column in zip(labels, deviations.T):
        if label.category is None:
            columns[f"sd_{label.name}"] = column
    outputs.table("OUTPUT_TABLE", columns)


def finish(job: Job, fit: kmeans.KMeansFit, model: Model, sse: float) -> dict[str, Any]:
    if job.outputs.wants("OUTPUT_MODEL"):
        job.outputs.text("OUTPUT_MODEL", model_file.dumps(model))
    count, iterations = len(model.legend), len(fit.history)
    job.outputs.titles["OUTPUT"] = f"{count} clusters"
    job.summary = f"{count} clusters, SSE {number(sse)}, {iterations} iterations."
    return {"CLUSTER_COUNT": count, "SSE": sse, "ITERATIONS": iterations}
