from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.cluster.clustering import ClusteringOptions, fit_centres
from ...core.cluster.nearest import Centres
from ...core.cluster.profiles import profile_pixels
from ...core.cluster.streamed_rows import StreamedRows
from ...core.models.band_matching import bands_of
from ...core.models.model import ClusterModel
from ...core.scaling import ScalingMethod, Summary
from ...geodata.imagery.description import ImageOptions
from ...geodata.raster.pixel_sample import limit_sample, remark_on_bands, sample_values
from ...ui.palettes import numbered_legend
from ...ui.reports.clusters import ClusterFigures, cluster_report
from ...ui.reports.pictures import raster_picture
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import CLUSTER, Algorithm
from ..framework.images import image_inputs, image_options, read_image
from ..framework.job import Job
from ..prepare import derived_bands
from ..prepare.derived_bands import DerivedOptions
from . import clustering
from .cluster_map import cluster_origin, write_clusters

# The default sample shrinks to this for hyperspectral stacks. Beyond it, all pixels are streamed.
_MAX_VALUES_IN_MEMORY = 8_000_000


@dataclass(frozen=True)
class _RasterOptions:
    clustering: ClusteringOptions
    scaling: ScalingMethod
    derived: DerivedOptions


class KMeansRaster(Algorithm):
    ID = "kmeansraster"
    TITLE = tr("K-means clusters (raster)")
    GROUP = CLUSTER
    TAGS = tr("kmeans,k-means,unsupervised,cluster,isodata,classification,image")
    HELP = tr(
        "Groups pixels with similar values into clusters, by k-means or ISODATA.\n"
        "The centres are fitted on a sample spread over the image, and then every pixel goes to "
        "the nearest. The clusters are numbered from dark to bright. To turn them into land-cover "
        "classes, run “Label clusters” next."
    )

    def declare(self) -> list[Any]:
        return [
            *image_inputs(),
            *clustering.declarations(p.scaling()),
            *derived_bands.added_inputs(),
            *image_options(),
            p.raster_output("OUTPUT", tr("Clusters"), tr("The cluster of each pixel.")),
            *clustering.results(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, monitor = job.options.read(_RasterOptions), job.monitor
        job.layers.workspace.expect_second_pass()
        image = read_image(job, purpose=options.derived.purpose)
        size = asked = options.clustering.sample_size
        if asked in (0, ClusteringOptions.sample_size):
            size = min(asked or image.grid.size, _MAX_VALUES_IN_MEMORY // max(len(image.bands), 4))
            if size < min(asked, image.grid.size):
                monitor.info(f"With {len(image.bands)} bands, the sample is {size:,} pixels.")
        size = max(size, options.clustering.clusters)
        limit_sample(image.grid, len(image.bands), size)
        stack, recipe = derived_bands.with_added_bands(
            image, image.filled(monitor), options.derived, monitor
        )
        start = clustering.starting_means(job.layers, stack.names, monitor)
        options.clustering.check(start)
        sample = sample_values(stack, size, options.clustering.seed, monitor.span(0, 0.2))
        remark_on_bands(sample, stack.names, monitor)

        def visit(work: Callable[[Any, Array], Any]) -> Iterator[Any]:
            results = stack.map(
                lambda block: work(block.window, block.rows()) if block.count else None,
                monitor.without_progress(),
            )
            return (result for result in results if result is not None)

        def count_members(centres: Centres) -> Array:
            count = len(centres.means)
            parts = visit(lambda _, rows: np.bincount(centres.assign(rows)[0], minlength=count))
            return sum(parts, np.zeros(count, np.int64))

        all_rows, summary = None, Summary.of(sample)
        if asked == 0 and len(sample) == size < stack.grid.size:
            all_rows = StreamedRows(visit, sample, job.scratch_file())
            summary = reduce(operator.add, visit(lambda _, rows: Summary.of(rows)))
        scaling, fitting = summary.scaling(options.scaling), monitor.span(0.2, 0.5)
        fit = fit_centres(
            sample, scaling, options.clustering, count_members, fitting, start, all_rows
        )

        legend = numbered_legend(tr("Cluster"), len(fit.centres.means))
        describe = job.outputs.wants("OUTPUT_TABLE", "OUTPUT_HTML")
        origin = cluster_origin(job.layers, job.options.read(ImageOptions))
        encoding, totals = write_clusters(
            job.outputs, origin, stack, fit.centres, legend, monitor.span(0.5, 1), describe
        )
        if describe:
            clustering.write_table(job.outputs, stack.labels, totals.signatures, totals.hectares)
        if job.outputs.wants("OUTPUT_HTML"):
            figures = ClusterFigures(
                count=totals.signatures.count,
                hectares=totals.hectares,
                sse=totals.sse,
                explained=totals.signatures.explained(totals.sse, scaling.scale),
                profiles=profile_pixels(fit.centres, sample, totals.signatures),
            )
            picture = raster_picture(job.outputs.path("OUTPUT"), encoding)
            job.outputs.report(cluster_report(fit, legend, stack.labels, figures, sample, picture))
        model = ClusterModel(bands_of(stack.labels, summary), legend, fit.centres, recipe=recipe)
        return clustering.finish(job, fit, model, totals.sse)
