"""Reading any tool's raster of classes."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from osgeo import gdal

from ...core.arrays import Array, distinct, spread_evenly, sum_by_key
from ...core.errors import MAX_CLASSES, MAX_CLUSTERS, LandClassError
from ...core.geometry.runs import Window
from ...core.legend import Legend, is_no_class, means_nodata, named_by
from ...core.monitor import SILENT, Monitor
from ..errors import reading
from .encoding import read_encoding
from .grid import Grid
from .layer import RasterLayer
from .source import Band
from .stack import Block, Stack

_MAX_CLASS_LIKE_VALUES = 64


@dataclass(frozen=True)
class Census:
    codes: Array
    pixels: Array
    hectares: Array

    def hectares_of(self, codes: Sequence[int]) -> Array:
        hectares = dict(zip(self.codes.tolist(), self.hectares))
        return np.array([hectares.get(code, 0) for code in codes], float)


class ClassRaster:
    """The first band of a raster, taken as whole-numbered classes."""

    def __init__(self, layer: RasterLayer, grid: Grid | None = None) -> None:
        self.layer, self.name = layer, layer.name
        self.stack = Stack(grid or layer.grid, ((layer, layer.bands[0]),))
        with reading(self.name):
            self.encoding = read_encoding(layer, self.stack.dtype)
        self._apply_reserved_names()

    @property
    def grid(self) -> Grid:
        return self.stack.grid

    def _apply_reserved_names(self) -> None:
        """Another tool says by a name alone that a code is unclassified, or nodata."""
        legend, encoding = self.encoding.legend or Legend((), ()), self.encoding
        for code, name in zip(legend.codes, legend.names):
            if code == encoding.nodata or not is_no_class(name):
                continue
            if means_nodata(name):
                self.stack = replace(self.stack, nodata=float(code))
                encoding = replace(encoding, nodata=code) if encoding.nodata is None else encoding
            elif encoding.unclassified is None:
                encoding = replace(encoding, unclassified=code)
        self.encoding = encoding

    def named_by(self, scheme: Legend) -> ClassRaster:
        """With the scheme's names for the codes that have none, and its colours."""
        known, named = self.encoding.legend or Legend((), ()), copy.copy(self)
        entries = {code: (str(code), "") for code in (() if known.made_up else scheme.codes)}
        for code, name, colour in zip(known.codes, known.names, known.colours):
            entries[code] = name or str(code), colour
        if entries:
            names, colours = zip(*entries.values())
            legend = named_by(Legend(tuple(entries), names, known.made_up, colours), scheme)
            named.encoding = replace(self.encoding, legend=legend)
            named._apply_reserved_names()
        return named

    def with_stack(self, stack: Stack) -> ClassRaster:
        """The same map, read on another grid or with some pixels left out."""
        changed = copy.copy(self)
        changed.stack = stack
        return changed

    def on(self, grid: Grid) -> ClassRaster:
        return self.with_stack(replace(self.stack, grid=grid))

    def where(self, other: ClassRaster) -> ClassRaster:
        """With data only where the other has some too."""
        read = other.on(self.grid).read

        def lacking(window: Window) -> Array:
            codes, valid = read(window)
            return np.zeros(len(codes), bool) if valid is None else ~valid

        return self.with_stack(self.stack.without(f"no data in “{other.name}”", lacking))

    def read(self, window: Window) -> tuple[Array, Array | None]:
        """Every pixel's code, and which pixels have one, or None if all do."""
        block = self.stack.read(window)
        values = block.values
        if block.valid is not None and values.itemsize > 1:
            values = np.where(block.valid[:, None], values, 0)
        return self.codes(values), block.valid

    def codes(self, values: Array) -> Array:
        """Valid pixels (n, 1) as integers."""
        column = values[:, 0]
        if column.dtype.kind != "f" and column.itemsize < 8:
            return column
        with np.errstate(invalid="ignore"):
            whole = column.astype(np.int32)
        if np.any(whole != column):
            raise self._not_classes(f"holds values such as {column[whole != column][0]:g}")
        return whole

    def _not_classes(self, evidence: str) -> LandClassError:
        return LandClassError(
            f"“{self.name}” {evidence}, so it looks continuous and not like a map of classes. "
            "Cluster or reclassify it first."
        )

    def limit_classes(self, codes: Array, most: int) -> None:
        if len(codes) > most:
            raise self._not_classes(f"has more than {most:,} different values")

    def probe(self, most: int | None, monitor: Monitor = SILENT) -> None:
        """Refuse a continuous raster or a picture after a few rows. With no limit any number of
        regions will do, as long as neighbouring pixels tend to share them."""
        height, width = self.grid.height, self.grid.width
        tall = max(min(16_384 // width, height // 8), 1)
        rows = spread_evenly(height - tall + 1, 8)
        windows = [Window(int(row), 0, tall, width) for row in rows]
        self._refuse_continuous(windows, most)
        self._refuse_picture(windows)
        if len(self.layer.bands) > 1:
            self._refuse_several_maps(windows)
            monitor.info(
                f"“{self.name}” has {len(self.layer.bands)} bands. The classes are read from the "
                "first, and the others are not used."
            )

    def _refuse_several_maps(self, windows: list[Window]) -> None:
        """Another band may be the map that is meant, such as that of another year. One that
        repeats the first, or holds measurements such as a confidence, is not."""

        def sample(band: Band) -> Array:
            stack = Stack(self.grid, ((self.layer, band),))
            return np.concatenate([stack.read_each(window)[0] for window in windows])

        first, *others = self.layer.bands
        classes = sample(first)
        most_values = max(_MAX_CLASS_LIKE_VALUES, 2 * len(distinct(classes[np.isfinite(classes)])))
        for band in others:
            values = sample(band)
            present = distinct(values[np.isfinite(values)])
            are_codes = 0 < len(present) <= most_values and np.all(present == present.round())
            if are_codes and not np.array_equal(values, classes, equal_nan=True):
                raise LandClassError(
                    f"“{self.name}” has {len(self.layer.bands)} bands, and band {band.number} "
                    f"could be a map of classes as well as band {first.number}. Take out the one "
                    "that you mean with “Rearrange bands”, and give that."
                )

    def _refuse_picture(self, windows: list[Window]) -> None:
        """In a picture of a map, classes that differ can have the same red."""
        bands = self.layer.bands
        if len(bands) < 3 or self.encoding.record or self.encoding.legend:
            return
        with reading(self.name):
            first = self.layer.dataset().GetRasterBand(1).GetColorInterpretation()
        if first != gdal.GCI_RedBand and (len(bands) > 4 or bands[0].description):
            return
        colours = Stack(self.grid, tuple((self.layer, band) for band in bands[:3]))
        rows = np.concatenate([colours.read(window).rows() for window in windows])
        if not len(rows) or np.any(rows != rows[:, :1]):
            raise LandClassError(
                f"“{self.name}” is a picture, in red, green and blue, and not a band of "
                "class codes. Give each colour a code with “RGB to PCT” or, if one band does hold "
                "the classes, extract it with “Rearrange bands”."
            )

    def _refuse_continuous(self, windows: list[Window], most: int | None) -> None:
        blocks = [self.stack.read(window) for window in windows]
        codes = np.concatenate([self.codes(block.rows()) for block in blocks])
        steps, present = np.abs(np.diff(codes.astype(float))), distinct(codes)
        patchy = 2 * np.sum(steps == 0) > len(codes)
        if most is None and (self.encoding.record or patchy):
            return
        self.limit_classes(present, most or MAX_CLASSES)
        named = self.encoding.record or self.encoding.legend
        if named or patchy or len(present) <= _MAX_CLASS_LIKE_VALUES:
            return
        # An 8-bit image stays within the limits. Another tool's clusters can look as smooth.
        if len(self.layer.bands) > 2:
            raise self._not_classes(f"has {len(self.layer.bands)} bands")
        if most != MAX_CLUSTERS and np.median(steps) < 0.5 * np.std(codes):
            raise self._not_classes(f"has {len(present)} or more values that change gradually")

    def census(self, monitor: Monitor, most: int) -> Census:
        def count(block: Block) -> tuple[Array, ...]:
            counts = self.grid.count_and_measure(
                block.window, block.valid, self.codes(block.rows())
            )
            self.limit_classes(counts[0], most)
            return counts

        codes, pixels, hectares = map(np.concatenate, zip(*self.stack.map(count, monitor)))
        present, counts = sum_by_key(codes, pixels.astype(float))
        self.limit_classes(present, most)
        return Census(present, counts.astype(np.int64), sum_by_key(codes, hectares)[1])

    def legend(self, present: Array) -> tuple[Legend, Callable[[Array], Array]]:
        """The named classes and any others present, and a function from codes to positions in
        that legend, with -1 for unclassified."""
        known = self.encoding.legend or Legend((), ())
        named, colours = dict(zip(known.codes, known.names)), dict(zip(known.codes, known.colours))
        listed_only = named if self.encoding.record else {}
        codes = sorted({*listed_only, *present.tolist()} - {self.encoding.unclassified})
        legend = Legend(
            tuple(codes),
            tuple(named.get(code) or str(code) for code in codes),
            known.made_up,
            tuple(colours.get(code, "") for code in codes),
        )

        def positions(values: Array) -> Array:
            places = np.searchsorted(legend.codes, values)
            return np.where(values == self.encoding.unclassified, -1, places)

        return legend, positions


def thumbnail(
    path: Path | str, size: Callable[[int, int], tuple[int, int]], monitor: Monitor = SILENT
) -> Array:
    """The first band from north to south, at the width and height that `size` gives for its own."""
    with reading(Path(path).name), gdal.Open(str(path)) as dataset:
        width, height = size(dataset.RasterXSize, dataset.RasterYSize)
        band, rows = dataset.GetRasterBand(1), []
        down = ((np.arange(height) + 0.5) * band.YSize / height).astype(np.int64)
        for row in down[:: -1 if (dataset.GetGeoTransform(True) or [0] * 6)[5] > 0 else 1]:
            monitor.check()
            rows.append(band.ReadAsArray(0, int(row), band.XSize, 1, width, 1)[0])
            if not len(rows) % 16:
                band.FlushCache()
    return np.array(rows)
