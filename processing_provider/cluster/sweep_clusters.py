from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...core.cluster.labelling import PROBE_ROWS, ClusterLabeller
from ...core.cluster.sweep import sweep
from ...core.errors import LandClassError
from ...core.scaling import ScalingMethod, Summary
from ...geodata.raster.pixel_sample import limit_sample, remark_on_bands, sample_pixels
from ...geodata.sites.site_pixels import SitePixels
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import CLUSTER, Algorithm
from ..framework.images import image_inputs, image_options, read_image
from ..framework.job import Job
from ..framework.site_inputs import SiteOptions, read_sites, site_inputs
from ..prepare import derived_bands
from ..prepare.derived_bands import DerivedOptions
from . import sweeping
from .sweeping import SweepOptions


@dataclass(frozen=True)
class _PixelSweepOptions:
    search: SweepOptions
    sample_sizes: str
    scaling: ScalingMethod
    derived: DerivedOptions


class SweepClusters(Algorithm):
    ID = "sweepclusters"
    TITLE = tr("Choose the number of clusters (raster)")
    GROUP = CLUSTER
    TAGS = tr("kmeans,unsupervised,sweep,elbow,silhouette,calinski-harabasz,sample size")
    HELP = tr(
        "Runs k-means for several numbers of clusters and sample sizes, and recommends one.\n"
        "With sites, it recommends the simplest setting whose cross-validated accuracy cannot be "
        "told from the best. Without them it goes by the silhouette."
    )

    def declare(self) -> list[Any]:
        return [
            *image_inputs(),
            sweeping.counts_input("2-6, 8, 10, 15, 20, 30, 40, 60, 80"),
            p.text(
                "SAMPLE_SIZES",
                tr("Sample sizes"),
                tr("A list of pixel counts, written without thousands separators."),
                "5000, 20000, 100000",
            ),
            *site_inputs(tr("Training sites")),
            p.scaling(),
            *sweeping.search_inputs(),
            *derived_bands.added_inputs(),
            *image_options(),
            *sweeping.results(),
            p.result("BEST_SAMPLE_SIZE", tr("Recommended sample size")),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, monitor = job.options.read(_PixelSweepOptions), job.monitor
        seed = options.search.seed
        sizes = sweeping.listed_numbers(options.sample_sizes, tr("Sample sizes"))
        counts = sweeping.read_counts(options.search, len(sizes))
        if not job.layers.given("SITES") and any(map(job.layers.given, ("CLASS_FIELD", "SCHEME"))):
            raise LandClassError(
                "A class field or scheme has no effect without sites. Give the training sites too."
            )
        if not sizes or sizes[0] < counts[0]:
            raise LandClassError(
                "List sample sizes that are larger than the numbers of clusters, without "
                "thousands separators."
            )

        image, pool_size = (
            read_image(job, purpose=options.derived.purpose),
            max(2 * sizes[-1], PROBE_ROWS),
        )
        limit_sample(image.grid, len(image.bands), pool_size)
        laid = (
            SitePixels.of(
                read_sites(job.layers, job.options.read(SiteOptions), job.monitor), image.grid
            )
            if job.layers.given("SITES")
            else None
        )
        stack, _ = derived_bands.with_added_bands(
            image, image.filled(monitor), options.derived, monitor
        )
        sampled = laid.sample(stack, monitor.span(0, 0.02)) if laid else None
        drawn = sample_pixels(stack, pool_size, seed, monitor.span(0.02, 0.1))
        pool = drawn.values
        plan = sweeping.plan(options.search, counts, sizes, drawn.population, "pixels", monitor)
        remark_on_bands(pool, stack.names, monitor)
        probe = sweeping.probe(pool, plan)
        training = None
        if sampled:
            sites, sample = sampled
            sites.remark_on_single_sites(monitor)
            labeller = ClusterLabeller(
                site_class=sites.classes,
                classes=len(sites.legend),
                folds=sites.folds(seed),
                sample=sample,
                probe=probe,
                monitor=monitor.cancel_only(),
            )
            training = labeller, sample
        scaling = Summary.of(pool).scaling(options.scaling)
        result = sweep(pool, probe, scaling, plan, monitor.span(0.1, 1), training)
        sweeping.finish(job, result, of_pixels=True)
        return {"BEST_CLUSTERS": result.best_count, "BEST_SAMPLE_SIZE": result.best_size}
