from __future__ import annotations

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
from ..framework.images import apply_masks, image_input, image_options, read_bands
from ..framework.job import Job
from ..framework.site_inputs import read_sites, site_inputs
from . import sweeping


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
            image_input(),
            sweeping.counts_input("2-6, 8, 10, 15, 20, 30, 40, 60, 80"),
            p.text(
                "SAMPLE_SIZES",
                tr("Sample sizes"),
                tr("A list of pixel counts, written without thousands separators."),
                "5000, 20000, 100000",
            ),
            *site_inputs(tr("Training sites")),
            p.scaling(),
            *sweeping.options(),
            *image_options(),
            *sweeping.results(),
            p.result("BEST_SAMPLE_SIZE", tr("Recommended sample size")),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        monitor, seed = job.monitor, job.options.integer("SEED")
        sizes = sweeping.listed_numbers(job, "SAMPLE_SIZES")
        counts = sweeping.read_counts(job, len(sizes))
        if not sizes or sizes[0] < counts[0]:
            raise LandClassError(
                "List sample sizes that are larger than the numbers of clusters, without "
                "thousands separators."
            )

        stack, pool_size = read_bands(job), max(2 * sizes[-1], PROBE_ROWS)
        limit_sample(stack, pool_size)
        laid = SitePixels.of(read_sites(job), stack.grid) if job.options.given("SITES") else None
        stack = apply_masks(job, stack)
        sampled = laid.sample(stack, monitor.span(0, 0.02)) if laid else None
        drawn = sample_pixels(stack, pool_size, seed, monitor.span(0.02, 0.1))
        pool, plan = drawn.values, sweeping.plan(job, counts, sizes, drawn.population, "pixels")
        remark_on_bands(pool, stack.names, monitor)
        probe = sweeping.probe(pool, plan)
        taught = None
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
            taught = labeller, sample
        scaling = Summary.of(pool).scaling(job.options.choice("SCALING", ScalingMethod))
        found = sweep(pool, probe, scaling, plan, monitor.span(0.1, 1), taught)
        sweeping.finish(job, found, of_pixels=True)
        return {"BEST_CLUSTERS": found.best_count, "BEST_SAMPLE_SIZE": found.best_size}
