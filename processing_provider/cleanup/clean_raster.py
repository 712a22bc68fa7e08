from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Array, sum_by_key
from ...core.cleanup.mapping_unit import MappingUnit
from ...core.cleanup.raster_barriers import Shape, find_barriers
from ...core.cleanup.sieve import Sieve
from ...core.errors import MAX_SEGMENTS
from ...core.geometry.graph import Contiguity
from ...core.geometry.runs import Window
from ...core.geometry.seams import CodeReader, TiledClassMap
from ...core.legend import ClassKey, Legend
from ...core.monitor import Monitor
from ...core.regions.limits import ELONGATION
from ...geodata.raster.class_raster import Census, ClassRaster
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.stack import Block
from ...ui import styles
from ...ui.palettes import MAX_LEGEND_ROWS, coloured
from ...ui.reports.cleanup import cleanup_report, cleanup_summary
from ...ui.reports.pictures import raster_picture
from ...ui.text import tr
from ..deliver.shown import written_map
from ..framework import parameters as p
from ..framework.algorithm import CLEANUP, Algorithm
from ..framework.job import Job
from ..regions import shared
from . import patch_options
from .patch_options import PatchSizeUnit

_ISLAND_PIXELS, _BARRIER_WIDTH = 9, 3
# Without a report, areas serve only to warn of losses, and a larger map's are taken by the block.
_MAX_PIXELS_MEASURED = 20_000_000


@dataclass(frozen=True)
class _Options:
    island_size: float | None
    size_unit: PatchSizeUnit
    contiguity: Contiguity
    barriers: bool
    protect: str
    barrier_width: float
    elongation: float


class CleanRaster(Algorithm):
    ID = "cleanraster"
    TITLE = tr("Remove islands and barriers (raster)")
    GROUP = CLEANUP
    TAGS = tr("sieve,minimum mapping unit,mmu,speckle,generalize,clean,islands,barriers")
    HELP = tr(
        "Absorbs the small patches of any class raster, and thin strips if asked, into "
        "their surroundings.\n"
        "A patch under the island size takes the class of its largest neighbour. Nodata and "
        "protected classes neither change nor absorb anything. The legend and the record of "
        "training sites carry over."
    )

    def declare(self) -> list[Any]:
        return [
            p.raster("INPUT", tr("Map"), tr("A raster of classes, clusters or regions.")),
            p.number(
                "ISLAND_SIZE",
                tr("Minimum mapping unit (empty for 9 pixels)"),
                tr("Smaller patches are absorbed."),
                None,
            ),
            p.choice(
                "SIZE_UNIT",
                tr("Unit"),
                tr("Of the minimum mapping unit, if you give one."),
                PatchSizeUnit,
            ),
            patch_options.contiguity(),
            shared.barriers(False),
            patch_options.protect(),
            *p.advanced(
                p.number(
                    "BARRIER_WIDTH",
                    tr("Widest barrier (pixels)"),
                    tr("A strip's mean width: twice its area over its perimeter."),
                    _BARRIER_WIDTH,
                    1,
                    50,
                ),
                shared.elongation(),
            ),
            p.raster_output("OUTPUT", tr("Cleaned"), tr("The map without them.")),
            p.report(),
            *shared.cleanup_results(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options = job.options.read(_Options)
        if not options.barriers:
            shared.refuse_unused(
                "while barriers are not removed",
                BARRIER_WIDTH=options.barrier_width != _BARRIER_WIDTH,
                ELONGATION=options.elongation != ELONGATION,
            )
        monitor, raster = job.monitor, job.layers.class_raster("INPUT", None)
        grid = raster.grid
        is_exact = job.outputs.wants("OUTPUT_HTML") or grid.size <= _MAX_PIXELS_MEASURED
        take_census = ClassRaster.census if is_exact else _rough_census
        census = take_census(raster, monitor.span(0, 0.05), MAX_SEGMENTS * 20)
        encoding, protected = _encoding(
            raster, census.codes, options.protect, job.layers.colours("INPUT")
        )
        diagonal = options.contiguity is Contiguity.QUEEN
        compact = Encoding.for_codes(int(census.codes[0]), int(census.codes[-1]))
        whole = TiledClassMap(_reader(raster, compact, protected), grid.shape, diagonal)
        barriers, start = 0, 0.05
        if options.barriers:
            shape = Shape(options.barrier_width, options.elongation)
            strips = find_barriers(whole, shape, job.scratch_file(), monitor.span(0.05, 0.5))
            whole, barriers, start = strips.removed_from(whole), strips.count, 0.5
        size = _ISLAND_PIXELS
        if options.island_size is not None:
            size = patch_options.size_in_pixels(
                options.island_size, options.size_unit, grid.mean_hectares
            )
        encoding = replace(encoding, mapping_unit=MappingUnit(size, diagonal))
        sieve = Sieve(whole, size, job.scratch_file(), monitor.span(start, 0.85))

        def blocks() -> Iterator[tuple[Window, list[Array]]]:
            for window, codes in sieve.strips(monitor.span(0.85, 0.95)):
                image = codes.astype(encoding.dtype, copy=False)
                if compact.nodata != encoding.nodata:
                    image[codes == compact.nodata] = encoding.nodata
                yield window, [image]

        job.outputs.rasters({"OUTPUT": encoding}, grid, blocks())
        islands, path = sieve.absorbed, job.outputs.path("OUTPUT")
        job.summary = cleanup_summary(islands, barriers)
        legend, before, after = encoding.legend or Legend((), ()), np.zeros(0), np.zeros(0)
        if encoding.legend:
            result = written_map(job, grid)
            cleaned = take_census(result, monitor.span(0.95, 1), len(census.codes))
            before, after = census.hectares_of(legend.codes), cleaned.hectares_of(legend.codes)
            remedy = "To keep them, protect them, or lower the minimum mapping unit."
            if not diagonal:
                remedy += " Diagonal lines survive if pixels form a patch by the queen's rule."
            shared.name_losses(legend, before, after, remedy, monitor)
        else:
            job.outputs.styles["OUTPUT"] = styles.segments(int(census.codes[-1]))
        if job.outputs.wants("OUTPUT_HTML"):
            picture = raster_picture(path, encoding)
            job.outputs.report(cleanup_report(islands, barriers, legend, before, after, picture))
        return {"ISLANDS_REMOVED": islands, "BARRIERS_REMOVED": barriers}


def _rough_census(raster: ClassRaster, monitor: Monitor, most: int) -> Census:
    """In which every pixel has the area of the one in the middle of its block. Where pixels differ
    in area, measuring each would take as long as sieving."""

    def count(block: Block) -> tuple[Array, Array, Array]:
        codes, pixels = sum_by_key(raster.codes(block.rows()))
        raster.limit_classes(codes, most)
        row, column, height, width = block.window
        middle = Window(row + height // 2, column + width // 2, 1, 1)
        return codes, pixels, pixels * raster.grid.hectares(middle)

    codes, pixels, hectares = map(np.concatenate, zip(*raster.stack.map(count, monitor)))
    present, totals = sum_by_key(codes, pixels.astype(float))
    raster.limit_classes(present, most)
    return Census(present, totals.astype(np.int64), sum_by_key(codes, hectares)[1])


def _reader(raster: ClassRaster, compact: Encoding, protected: list[int]) -> CodeReader:
    """It gives the codes in the `compact` encoding, with its nodata."""

    def read(window: Window) -> tuple[Array, Array]:
        codes, valid = raster.read(window)
        codes = codes.astype(compact.dtype).reshape(window.shape)
        usable = np.ones(window.shape, bool)
        if valid is not None:
            usable = valid.reshape(window.shape)
            codes[~usable] = compact.nodata
        return codes, usable & ~np.isin(codes, protected) if protected else usable

    return read


def _encoding(
    raster: ClassRaster, present: Array, protect: str, colours: dict[ClassKey | None, str]
) -> tuple[Encoding, list[int]]:
    """The input's own encoding with a full legend, and the codes of the protected classes."""
    legend, _ = raster.legend(present)
    protected = patch_options.protected_classes(protect, legend)
    encoding = raster.encoding
    # A scaled band is read as 64 bits too, and few programs take integers of that size.
    if encoding.nodata is None or encoding.nodata in present or encoding.dtype.itemsize == 8:
        roomy = Encoding.for_codes(int(present[0]), int(present[-1]))
        encoding = replace(encoding, dtype=roomy.dtype, nodata=roomy.nodata)
    shown = len(legend) <= MAX_LEGEND_ROWS or encoding.legend
    encoding = replace(encoding, legend=coloured(legend, colours) if shown else None)
    return encoding, [legend.codes[place] for place in protected]
