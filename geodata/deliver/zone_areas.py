"""The area of each class in each polygon, with a pixel counted by the share that is covered."""

from __future__ import annotations

from collections.abc import Generator
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, ranges, ratio, run_starts, sum_by_pair
from ...core.deliver.areas import ZoneAreas
from ...core.errors import LandClassError
from ...core.geometry.outlines import Cover
from ...core.geometry.runs import Runs, Window
from ...core.legend import Legend
from ...core.monitor import Monitor
from ..output.geopackage_rows import Rows
from ..output.vector_writer import Columns, VectorResult, plain
from ..raster.class_raster import ClassRaster
from ..vector.features import Features
from .bulk_writer import BulkResult

# Zones can overlap, so a block's pixels may be needed many times over.
_PIXELS_AT_A_TIME = 1 << 17
_ROWS_AT_A_TIME = 10_000
# Of a zone, or of a thousand pixels. Rounding leaves such slivers along a pixel's edge.
_MAX_SLIVER_SHARE = 1e-6


class _Tally(NamedTuple):
    zone: Array
    code: Array
    hectares: Array
    covered: Array
    """Pixels with data, for each of the zones in `of`."""
    of: Array


def _tally(raster: ClassRaster, runs: Runs) -> _Tally:
    grid, block = raster.grid, raster.stack.read(runs.bounds())
    length, (zones, zone) = runs.stop - runs.start, np.unique(runs.owner, return_inverse=True)
    pixels = ranges(runs.offsets(block.window), length)
    if block.valid is not None:
        valid = block.valid.take(pixels)
        length = np.add.reduceat(valid, np.cumsum(length) - length, dtype=np.int64)
        pixels = pixels[valid]
    if grid.has_equal_pixels:
        hectares = np.repeat(runs.weight * grid.mean_hectares, length)
    else:
        hectares = np.repeat(runs.weight, length) * grid.hectares(block.window).take(pixels)
    place, code, hectares = sum_by_pair(
        np.repeat(zone.astype(np.min_scalar_type(len(zones))), length),
        raster.codes(block.values.take(pixels, axis=0)),
        hectares,
    )
    return _Tally(zones[place], code, hectares, np.bincount(zone, runs.weight * length), zones)


def zone_areas(raster: ClassRaster, zones: Features, monitor: Monitor) -> ZoneAreas:
    grid = raster.grid
    _, placed = zones.placed_on(grid)
    outlines = grid.in_pixels(placed)
    low, high = outlines.boxes()

    def tallies(window: Window) -> list[_Tally]:
        corner = np.array([window.column, window.row])
        near = np.all((high > corner) & (low < corner + window.shape[::-1]), axis=1)
        runs = Cover(outlines.of_features(np.flatnonzero(near))).runs(window)
        starts = run_starts(np.cumsum(runs.stop - runs.start) // _PIXELS_AT_A_TIME).tolist()
        pieces = [runs[start:stop] for start, stop in zip(starts, [*starts[1:], None])]
        return list(monitor.cancel_only().map(partial(_tally, raster), pieces))

    parts = [part for block in monitor.map(tallies, raster.stack.windows()) for part in block]
    if not any(len(part.zone) for part in parts):
        advice = "The map has no data under any of them. Check its nodata value."
        raise LandClassError(
            f"No polygon of “{zones.name}” ({placed.extent()}) lies on the classes of "
            f"“{raster.name}” ({grid.extent}). "
            + (advice if parts else "Give polygons that lie on the map, and check both CRSs.")
        )
    total = _Tally(*map(np.concatenate, zip(*parts)))
    zone, code, hectares = sum_by_pair(total.zone, total.code, total.hectares)
    whole = outlines.areas()
    real = hectares > _MAX_SLIVER_SHARE * np.minimum(whole[zone], 1000) * grid.mean_hectares
    coverage = np.nan_to_num(ratio(np.bincount(total.of, total.covered, len(zones)), whole))
    return ZoneAreas(zone[real], code[real], hectares[real], coverage.round(6))


def zone_table(areas: ZoneAreas, of_zones: Columns, legend: Legend) -> BulkResult:
    """A row for each class in each zone, after that zone's fields. A zone with no class has one."""
    zone, entry = areas.rows()
    place = np.append(np.searchsorted(legend.codes, areas.code), -1)[entry]
    hectares = np.append(areas.hectares, 0)[entry]
    share = np.where(entry < 0, np.array(None), ratio(hectares, areas.totals[zone]))
    of_classes = {"code": legend.codes, "name": legend.names}
    measured = {"area_ha": hectares, "share": share, "coverage": areas.coverage[zone]}
    columns = [np.array(list(map(plain, values)), object)[zone] for values in of_zones.values()]
    columns += [np.array([*values, None], object)[place] for values in of_classes.values()]
    columns += measured.values()

    def batches(_: int | None, monitor: Monitor) -> Generator[Rows, None, None]:
        for start in range(0, len(zone), _ROWS_AT_A_TIME):
            monitor.progress(start / len(zone))
            yield Rows([column[start : start + _ROWS_AT_A_TIME].tolist() for column in columns])

    like = VectorResult({**of_zones, **of_classes, **dict.fromkeys(measured, np.zeros(0))})
    return BulkResult(like, len(zone), batches)
