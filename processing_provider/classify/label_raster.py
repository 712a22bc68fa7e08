from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Array, translate
from ...core.cluster.labelling import Clusters, ClusterSample
from ...core.errors import MAX_CLUSTERS, LandClassError
from ...core.geometry.runs import Window
from ...geodata.imagery.description import Purpose
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.pixel_sample import remark_on_bands, sample_by_code
from ...geodata.raster.stack import Block
from ...geodata.sites.site_pixels import SitePixels
from ...ui.reports.pictures import raster_picture
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import CLUSTER, Algorithm
from ..framework.images import folder_input, image_input, image_options, read_image
from ..framework.job import Job
from ..framework.site_inputs import RecordOptions
from . import labels


class LabelRaster(Algorithm):
    ID = "labelraster"
    TITLE = tr("Label clusters (raster)")
    GROUP = CLUSTER
    TAGS = tr("label,unsupervised,land cover,classes,reclassify,training sites")
    HELP = tr(
        "Turns clusters into land-cover classes, from training sites or from your own table.\n"
        "The cluster map can come from any tool. Give the image as well: the labels are then "
        "better, and clusters that no site touches get one too. The report gives the accuracy, "
        "cross-validated over whole sites, of every rule."
    )

    def declare(self) -> list[Any]:
        return [
            p.raster("INPUT", tr("Clusters"), tr("A raster of cluster numbers.")),
            image_input("IMAGE"),
            folder_input(),
            *labels.inputs(),
            *p.advanced(*image_options()),
            p.raster_output("OUTPUT", tr("Classes"), tr("The class of each pixel.")),
            *labels.results(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, monitor = job.options.read(labels.LabelOptions), job.monitor
        sites = labels.optional_sites(job, options.rule, job.layers.given("IMAGE"), "the image")
        raster = job.layers.class_raster("INPUT", MAX_CLUSTERS)
        laid = tally = None
        if sites:
            laid = SitePixels.of(sites, raster.grid)
            sites, tally = laid.tally(raster, monitor.span(0, 0.1))
            laid = replace(laid, sites=sites)
        census = raster.census(monitor.span(0.1, 0.3), MAX_CLUSTERS)
        names, positions = raster.legend(census.codes)
        hectares = census.hectares_of(names.codes)

        record = raster.encoding.record
        centres = record.get("centres", [])
        signatures = (
            dict(zip(record["bands"], np.transpose(centres)))
            if len(centres) == len(names) > 0
            else {}
        )
        cluster_sample = sample = from_sites = None
        if job.layers.given("IMAGE") and len(names):
            image = read_image(job, "IMAGE", Purpose(raster.grid)).filled(job.monitor)
            values, codes = sample_by_code(
                image, raster, census, seed=options.seed, monitor=monitor.span(0.3, 0.5)
            )
            if not len(values):
                raise LandClassError(
                    f"{image.title} has no data where “{raster.name}” has clusters."
                )
            remark_on_bands(values, image.names, monitor)
            cluster = positions(codes)
            cluster_sample = ClusterSample.of(
                values[cluster >= 0], cluster[cluster >= 0], hectares / raster.grid.mean_hectares
            )
            signatures = dict(zip(image.names, cluster_sample.means.T))
            sample = laid.sample(image, monitor.cancel_only())[1] if laid else None
        if laid and tally:
            sites, cluster = laid.sites, positions(tally.value)
            on = cluster >= 0
            labeller = labels.labeller(
                sites, sample, cluster_sample, options.seed, monitor.span(0.5, 0.6)
            )
            from_sites = (
                sites,
                labeller,
                Clusters(
                    count=len(names),
                    site=tally.site[on],
                    cluster=cluster[on],
                    amount=tally.count[on],
                    cluster_sample=cluster_sample,
                ),
            )

        decision = labels.decide(job, options.rule, names, hectares, from_sites)
        training = (
            job.options.read(RecordOptions).record(sites, decision.overall, job.monitor)
            if sites
            else record.get("training")
        )
        encoding = Encoding.for_legend(decision.legend, "classes", training=training)
        stored = encoding.lookup()[np.append(decision.classes, -1)[positions(census.codes)]]

        def relabel(block: Block) -> tuple[Window, list[Array]]:
            classes = translate(raster.codes(block.rows()), census.codes, stored)
            return block.window, [block.image(classes, encoding.nodata or 0)]

        job.outputs.rasters(
            {"OUTPUT": encoding}, raster.grid, raster.stack.map(relabel, monitor.span(0.7, 1))
        )
        return labels.finish(
            job,
            options.rule,
            decision,
            sites,
            means=signatures,
            picture=lambda: raster_picture(job.outputs.path("OUTPUT"), encoding),
        )
