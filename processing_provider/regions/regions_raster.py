from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Array, group_means, scramble
from ...core.cleanup.lakes import LakeDivider
from ...core.cluster.profiles import profile_groups
from ...core.errors import MAX_MERGE_PIXELS, MAX_SEGMENTS, LandClassError, check_limit, counted
from ...core.geometry.land_masses import Land
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ...core.regions.hierarchy import Hierarchy, RegionOptions
from ...core.regions.islands import Threshold, Thresholds
from ...core.regions.limits import SizeLimits, UnmetLimit
from ...core.regions.merging import merge
from ...core.regions.segmentation import ValueReader, segment
from ...core.scaling import Scaling, ScalingMethod, Summary
from ...geodata.deliver.polygon_layer import region_polygons
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.grid import Grid
from ...geodata.raster.pixel_sample import remark_on_bands, sample_pixels
from ...geodata.raster.stack import Stack
from ...geodata.sites.site_pixels import runs_of
from ...geodata.vector.features import Features
from ...ui import styles
from ...ui.palettes import MAX_LEGEND_ROWS, numbered_legend
from ...ui.reports.pictures import raster_picture
from ...ui.reports.regions import RegionTable, regions_page
from ...ui.text import tr
from ..deliver.shown import written_map
from ..framework import parameters as p
from ..framework.algorithm import REGIONS, Algorithm
from ..framework.images import image_inputs, image_options, read_image
from ..framework.job import Job
from . import shared
from .shared import ThresholdOptions

_SAMPLE_VALUES = 2_000_000
# At least this many of the last mergers are exact.
_EXACT_MERGERS = 10_000


@dataclass(frozen=True)
class _Options:
    regions: int
    mean_size: float | None
    scaling: ScalingMethod
    clean: bool
    min_size: int
    cleanup: ThresholdOptions


class RegionsRaster(Algorithm):
    ID = "regionsraster"
    TITLE = tr("Contiguous regions or segments (raster)")
    GROUP = REGIONS
    TAGS = tr("segmentation,segments,regionalization,region growing,ward,object-based,obia,zones")
    HELP = tr(
        "Merges neighbouring pixels with similar values, into a few zones or many segments.\n"
        "Regions never cross nodata or the borders of the zone layer. For object-based "
        "classification, write the regions as polygons and pass them to “K-means "
        "clusters (vector)”."
    )

    def declare(self) -> list[Any]:
        return [
            *image_inputs(),
            shared.count(MAX_SEGMENTS),
            p.number(
                "MEAN_SIZE",
                tr("Or: mean region size (pixels)"),
                tr("Replaces the number of regions. Try 50 to 200 for segments."),
                None,
                1,
            ),
            p.scaling(),
            shared.clean(),
            *p.advanced(
                p.integer("MIN_SIZE", tr("Minimum region size (pixels)"), tr("0 for none."), 0),
                p.optional(
                    p.source("ZONES", tr("Zones"), tr("Polygons whose borders no region crosses."))
                ),
                *shared.cleanup_inputs(tr("10%, or down to 1% with over 10 regions")),
            ),
            *image_options(),
            p.raster_output("OUTPUT", tr("Regions"), tr("The region of each pixel.")),
            shared.outlines_output(
                "OUTPUT_REGIONS", tr("Region polygons"), tr("With their band means.")
            ),
            *shared.results(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        job.layers.workspace.expect_second_pass()
        given, image, monitor = job.options.read(_Options), read_image(job), job.monitor
        grid = image.grid
        remedy = "Clip the image or resample it to larger pixels."
        check_limit(grid.size, MAX_MERGE_PIXELS, f"pixels in {image.title}", remedy)
        stack = image.filled(job.monitor)
        sample = sample_pixels(stack, _SAMPLE_VALUES // len(stack.bands), 0, monitor.span(0, 0.05))
        remark_on_bands(sample.values, stack.names, monitor)
        scaling = Summary.of(sample.values).scaling(given.scaling)
        count = given.regions
        if given.mean_size:
            count = max(round(sample.population / given.mean_size), 1)
            check_limit(count, MAX_SEGMENTS, "regions", "Choose a larger mean size.")

        options = _region_options(given, count, grid.mean_hectares)
        spare = count // 3 if options.clean or options.sizes.least else 0
        zones = job.layers.features("ZONES") if job.layers.given("ZONES") else None
        read = _reader(stack, scaling, zones, monitor)
        nodes = count + spare + _EXACT_MERGERS
        segments = segment(
            read,
            grid.shape,
            valid=sample.population,
            seeds=sample.pixels,
            nodes=nodes,
            scratch=job.scratch_file(),
            monitor=monitor.span(0.05, 0.7),
        )
        # The report's dendrogram needs the whole tree; clean-up needs one merger past the count.
        stop = 1 if count <= MAX_LEGEND_ROWS else count - 1
        tree = merge(segments.graph, stop=stop, monitor=monitor.span(0.7, 0.8))
        shore, lakes = (
            partial(segments.shore, monitor.cancel_only()),
            LakeDivider(segments, monitor.cancel_only()),
        )
        land = Land(
            segments.graph,
            shore,
            segments.zone,
            partial(segments.rescaled, given.scaling),
            lakes.graph,
        )
        hierarchy = Hierarchy(land, tree)
        try:
            partition = hierarchy.regions(options, monitor.cancel_only())
        except UnmetLimit as unmet:
            raise _too_few_pixels(segments.zone[unmet.nodes], zones, unmet.remedy) from None
        job.summary, results = shared.conclude(partition, land, "pixels", monitor)

        count = results["REGION_COUNT"]
        job.outputs.titles["OUTPUT"] = counted(count, "region")
        legend = numbered_legend(tr("Region"), count) if count <= MAX_LEGEND_ROWS else None
        if legend is None:
            # Similar neighbours would otherwise get close numbers, and so the same colour.
            partition = replace(
                partition, labels=np.argsort(scramble(np.arange(count)))[partition.labels]
            )
            job.outputs.styles["OUTPUT"] = styles.segments(count)
        encoding = replace(
            Encoding.for_codes(1, count),
            legend=legend,
            unclassified=None,
            record={"kind": "regions"},
        )
        codes = (partition.labels + 1).astype(encoding.dtype)
        divided = partition.removed & partition.is_divided
        strips = lakes.strips(divided, codes, 0, monitor.span(0.8, 0.85))
        job.outputs.rasters({"OUTPUT": encoding}, grid, ((at, [image]) for at, image in strips))

        if not job.outputs.wants("OUTPUT_REGIONS", "OUTPUT_HTML"):
            return results
        labels, values = partition.labels, scaling.invert(segments.graph.means)
        weight = np.where(partition.removed, 0, segments.graph.weight)
        sizes = lakes.graph(divided).size if divided.any() else segments.graph.size
        pixels = np.bincount(labels[~divided], sizes).astype(np.int64)
        hectares = pixels * grid.mean_hectares
        if not grid.has_equal_pixels:
            hectares = _hectares(
                grid, lakes.strips(divided, codes, 0, monitor.cancel_only()), count
            )
        table = RegionTable(
            "region",
            {"pixels": pixels, "area_ha": hectares},
            stack.labels,
            group_means(labels, values, count, weight),
            legend,
            profile=lambda: profile_groups(labels, values, count, weight),
        )
        if job.outputs.wants("OUTPUT_REGIONS"):
            shapes = region_polygons(written_map(job, grid), count, monitor.span(0.85, 0.95))
            shared.write_outlines(
                job.outputs, "OUTPUT_REGIONS", shapes, grid.crs.to_qgis(), table, monitor
            )
        if job.outputs.wants("OUTPUT_HTML"):
            picture = raster_picture(job.outputs.path("OUTPUT"), encoding)
            job.outputs.report(regions_page(partition, hierarchy, table, picture, monitor))
        return results


def _region_options(given: _Options, count: int, pixel_hectares: float) -> RegionOptions:
    # Among a few zones a lake is an island; among many segments it is one of the objects.
    island = Threshold(float(np.clip(1 / count, 0.01, 0.1)))
    defaults = Thresholds(island, Threshold(Thresholds.barrier.size))
    return RegionOptions(
        regions=count,
        clean=given.clean,
        refine=False,
        thresholds=given.cleanup.thresholds(defaults, given.clean, hectare=1 / pixel_hectares),
        sizes=SizeLimits(given.min_size),
        compactness=0,
    )


def _too_few_pixels(zone: Array, zones: Features | None, remedy: str) -> LandClassError:
    """Zone 0 is what lies outside the features."""
    places = []
    if zones and zone.any():
        places.append(f"the zones with ids {zones.ids(np.unique(zone[zone > 0]) - 1)}")
    if not zone.all():
        places.append("the part outside the zones" if zones else "the image")
    return LandClassError(
        f"There are fewer pixels than the minimum size in {' and '.join(places)}. {remedy}"
    )


def _reader(
    stack: Stack, scaling: Scaling, zones: Features | None, monitor: Monitor
) -> ValueReader:
    runs = None
    if zones:
        runs = runs_of(*zones.placed_on(stack.grid), stack.grid, monitor)

    def read(window: Window) -> tuple[Array, Array]:
        block = stack.read(window)
        zone = np.zeros(len(block.values), np.int32)
        if runs is not None:
            pixels, owner = runs.pixels(window)
            zone[pixels] = owner + 1
        values = block.values
        if block.valid is not None:
            zone[~block.valid] = -1
            values = np.where(block.valid[:, None], values, scaling.offset)
        return scaling.apply(values).astype(np.float32, order="C"), zone.reshape(window.shape)

    return read


def _hectares(grid: Grid, strips: Iterable[tuple[Window, Array]], count: int) -> Array:
    total = np.zeros(count + 1)
    for window, image in strips:
        present, _, hectares = grid.count_and_measure(window, None, image.ravel())
        total[present] += hectares
    return total[1:]
