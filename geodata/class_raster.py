"""Class rasters: reading any tool's, and writing ours with their legend and record."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, gdal_array

from ..core.arrays import Array, distinct, spread_evenly, sum_by_key
from ..core.errors import MAX_CLASSES, MAX_CLUSTERS, LandClassError
from ..core.legend import UNCLASSIFIED, Legend
from ..core.model_file import read_legend
from ..core.monitor import Monitor
from ..core.runs import Window
from .errors import closing, reading, writing
from .grid import Grid
from .raster_layer import RasterLayer
from .stack import Block, Stack

RECORD_KEY = "LANDCLASS"
RECORD_VERSION = 1
UNCLASSIFIED_COLOUR = "#303030"
_FEW_VALUES = 64


@dataclass(frozen=True)
class Encoding:
    """How a band's values are stored, and what they mean."""

    dtype: np.dtype[Any]
    nodata: float | None
    legend: Legend | None = None
    unclassified: int | None = None
    record: dict[str, Any] = field(default_factory=dict)
    """Kept in the file's metadata: the kind of map, its training sites, its centres."""

    @classmethod
    def for_codes(cls, low: int, high: int) -> Encoding:
        """The smallest type with room for nodata and unclassified beside these codes."""
        kinds = [np.iinfo(kind) for kind in (np.uint8, np.uint16, np.int16, np.int32)]
        kind = next((kind for kind in kinds if kind.min <= low and high < kind.max - 1), None)
        if kind is None:
            raise LandClassError(
                f"The code {high} is too large for a class. If it is nodata, set it so."
            )
        return cls(kind.dtype, 0 if low > 0 else kind.max, unclassified=kind.max - 1)

    @classmethod
    def for_legend(cls, legend: Legend, kind: str, **record: Any) -> Encoding:
        plain = cls.for_codes(min(legend.codes, default=1), max(legend.codes, default=1))
        unclassified = plain.unclassified if kind == "classes" else None
        record = {"kind": kind, **record}
        return replace(plain, legend=legend, unclassified=unclassified, record=record)

    def lookup(self) -> Array:
        """The stored value for each position in the legend; position -1 is unclassified."""
        codes = self.legend.codes if self.legend else ()
        return np.array([*codes, self.unclassified or 0], self.dtype)


@dataclass(frozen=True)
class Census:
    codes: Array
    pixels: Array
    hectares: Array

    def hectares_of(self, codes: Sequence[int]) -> Array:
        found = dict(zip(self.codes.tolist(), self.hectares))
        return np.array([found.get(code, 0) for code in codes], float)


class ClassRaster:
    """The first band of a raster, taken as whole-numbered classes."""

    def __init__(self, layer: RasterLayer, grid: Grid | None = None) -> None:
        self.layer, self.name = layer, layer.name
        self.stack = Stack(grid or layer.grid, ((layer, layer.bands[0]),))
        self.grid = self.stack.grid
        with reading(self.name):
            self.encoding = _read_encoding(layer, self.stack.dtype)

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

    def probe(self, most: int | None) -> None:
        """Refuse a continuous raster after a few rows. With no limit any number of regions will
        do, as long as neighbouring pixels tend to share them."""
        height, width = self.grid.height, self.grid.width
        tall = max(min(16_384 // width, height // 8), 1)
        rows = spread_evenly(height - tall + 1, 8)
        blocks = [self.stack.read(Window(int(row), 0, tall, width)) for row in rows]
        codes = np.concatenate([self.codes(block.rows()) for block in blocks])
        steps, present = np.abs(np.diff(codes.astype(float))), distinct(codes)
        patchy = 2 * np.sum(steps == 0) > len(codes)
        if most is None and (self.encoding.record or patchy):
            return
        self.limit_classes(present, most or MAX_CLASSES)
        named = self.encoding.record or self.encoding.legend
        if named or patchy or len(present) <= _FEW_VALUES:
            return
        # An 8-bit image stays within the limits. Another tool's clusters can look as smooth.
        if len(self.layer.bands) > 2:
            raise self._not_classes(f"has {len(self.layer.bands)} bands")
        if most != MAX_CLUSTERS and np.median(steps) < 0.5 * np.std(codes):
            raise self._not_classes(f"has {len(present)} or more values that change gradually")

    def census(self, monitor: Monitor, most: int) -> Census:
        def count(block: Block) -> tuple[Array, Array, Array]:
            found = area_by_code(self.codes(block.rows()), block, self.grid)
            self.limit_classes(found[0], most)
            return found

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
            found = np.searchsorted(legend.codes, values)
            return np.where(values == self.encoding.unclassified, -1, found)

        return legend, positions


def area_by_code(codes: Array, block: Block, grid: Grid) -> tuple[Array, Array, Array]:
    """The codes among a block's valid pixels, with the pixels and hectares of each."""
    present, pixels = sum_by_key(codes)
    if grid.has_equal_pixels:
        return present, pixels, pixels * grid.mean_hectares
    return present, pixels, sum_by_key(codes, block.keep(grid.hectares(block.window)))[1]


def stored_kind(path: str) -> str:
    """What kind of map a file says that LandClass made, or nothing."""
    with suppress(LandClassError, ValueError, KeyError, TypeError), reading(path):
        return json.loads(gdal.Open(path).GetMetadataItem(RECORD_KEY))["kind"]
    return ""


def _read_encoding(layer: RasterLayer, dtype: np.dtype[Any]) -> Encoding:
    dataset = layer.dataset()
    band = dataset.GetRasterBand(1)
    stored = dataset.GetMetadataItem(RECORD_KEY)
    if not stored:
        return Encoding(dtype, layer.bands[0].tag, _foreign_legend(band))
    try:
        record = json.loads(stored)
        if record.pop("version") > RECORD_VERSION:
            raise LandClassError(
                f"“{layer.name}” was made by a newer LandClass. Update the plugin."
            )
        saved, unclassified = record.pop("legend"), record.pop("unclassified")
        legend = None if saved is None else read_legend(saved)
        centres = np.array(record.get("centres", []), float)
        if unclassified != (unclassified and int(unclassified)) or (
            centres.size and centres.shape[1:] != (len(record["bands"]),)
        ):
            raise ValueError("its parts disagree")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise LandClassError(
            f"The {RECORD_KEY} metadata of “{layer.name}” is damaged. Make the map again."
        ) from error
    return Encoding(dtype, layer.bands[0].tag, legend, unclassified, record)


def _foreign_legend(band: gdal.Band) -> Legend | None:
    """Names and colours from another tool's attribute table, category names or colour table."""
    names = dict(enumerate(band.GetCategoryNames() or []))
    colours = {}
    palette = band.GetColorTable()
    if palette and palette.GetCount() <= 256:
        colours = {code: palette.GetColorEntry(code)[:3] for code in range(palette.GetCount())}
    table = band.GetDefaultRAT()
    if table and table.GetRowCount() <= MAX_CLUSTERS:
        value, name = table.GetColOfUsage(gdal.GFU_MinMax), table.GetColOfUsage(gdal.GFU_Name)
        headings = [table.GetNameOfCol(column).lower() for column in range(table.GetColumnCount())]
        value = headings.index("value") if "value" in headings else value
        value = value if value >= 0 else table.GetColOfUsage(gdal.GFU_Min)
        rgb = [table.GetColOfUsage(use) for use in (gdal.GFU_Red, gdal.GFU_Green, gdal.GFU_Blue)]
        for row in range(table.GetRowCount()):
            code = table.GetValueAsInt(row, value) if value >= 0 else row
            if name >= 0:
                names[code] = table.GetValueAsString(row, name)
            if min(rgb) >= 0:
                colours[code] = tuple(table.GetValueAsInt(row, column) for column in rgb)
    codes = sorted({*names, *colours})
    shades = tuple("#" + bytes(colours[code]).hex() if code in colours else "" for code in codes)
    named = tuple(names.get(code, "") for code in codes)
    return Legend(tuple(codes), named, False, shades) if codes else None


def write_rasters(
    targets: Sequence[tuple[Path, Encoding]],
    grid: Grid,
    blocks: Iterable[tuple[Window, Sequence[Array]]],
) -> None:
    """Write one single-band GeoTIFF for each target, from blocks that have an image for each."""
    datasets: list[gdal.Dataset] = []
    declined = [False] * len(targets)
    with writing(targets[0][0].name), ExitStack() as files:
        for window, images in blocks:
            for path, encoding in targets[len(datasets) :]:
                datasets.append(files.enter_context(closing(_create(path, grid, encoding, window))))
            for place, (dataset, image) in enumerate(zip(datasets, images)):
                band = dataset.GetRasterBand(1)
                band.WriteArray(image, window.column, window.row)
                band.FlushCache()
                unclassified = targets[place][1].unclassified
                if unclassified is not None and not declined[place]:
                    declined[place] = bool(np.any(image == unclassified))
        for dataset, (_, encoding), any_declined in zip(datasets, targets, declined):
            _describe(dataset, encoding, any_declined)
            dataset.FlushCache()
    for path, encoding in targets:
        # Older GDALs let some failed writes pass, which leaves a short file or a broken directory.
        with writing(path.name), gdal.Open(str(path)) as written:
            if path.stat().st_size < grid.size * encoding.dtype.itemsize:
                raise OSError("the file came out incomplete")
            written.ReadAsArray(window.column, window.row, window.width, window.height)


def _create(path: Path, grid: Grid, encoding: Encoding, first: Window) -> gdal.Dataset:
    options = ["BIGTIFF=IF_SAFER"]
    if first.width < grid.width:
        side = next((s for s in (256, 128, 64) if not first.width % s + first.height % s), 256)
        options += ["TILED=YES", f"BLOCKXSIZE={side}", f"BLOCKYSIZE={side}"]
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(encoding.dtype)
    driver = gdal.GetDriverByName("GTiff")
    dataset = driver.Create(str(path), grid.width, grid.height, 1, kind, options)
    dataset.SetGeoTransform(grid.transform)
    if grid.crs.wkt:
        dataset.SetSpatialRef(grid.crs.to_gdal())
    band = dataset.GetRasterBand(1)
    if encoding.nodata is not None:
        band.SetNoDataValue(encoding.nodata)
    if encoding.dtype == np.uint8 and encoding.legend:
        # For other software; QGIS prefers the attribute table.
        palette = gdal.ColorTable()
        for code, _, colour in _legend_rows(encoding, True):
            palette.SetColorEntry(code, (*colour, 255))
        band.SetColorTable(palette)
    return dataset


def _legend_rows(encoding: Encoding, declined: bool) -> list[tuple[int, str, bytes]]:
    legend = encoding.legend or Legend((), ())
    rows = list(zip(legend.codes, legend.names, legend.colours))
    if declined and encoding.unclassified is not None:
        rows.append((encoding.unclassified, UNCLASSIFIED, UNCLASSIFIED_COLOUR))
    return [(code, name, bytes.fromhex(colour[1:])) for code, name, colour in rows]


def _describe(dataset: gdal.Dataset, encoding: Encoding, declined: bool) -> None:
    if encoding.record:
        stored = {
            "version": RECORD_VERSION,
            "legend": vars(encoding.legend) if encoding.legend is not None else None,
            "unclassified": encoding.unclassified,
            **encoding.record,
        }
        dataset.SetMetadataItem(RECORD_KEY, json.dumps(stored, separators=(",", ":")))
    if encoding.legend is None:
        return
    table = gdal.RasterAttributeTable()
    table.SetTableType(gdal.GRTT_THEMATIC)
    table.CreateColumn("value", gdal.GFT_Integer, gdal.GFU_MinMax)
    table.CreateColumn("name", gdal.GFT_String, gdal.GFU_Name)
    for channel in ("Red", "Green", "Blue", "Alpha"):
        table.CreateColumn(channel.lower(), gdal.GFT_Integer, getattr(gdal, f"GFU_{channel}"))
    for row, (code, name, colour) in enumerate(_legend_rows(encoding, declined)):
        table.SetValueAsInt(row, 0, code)
        table.SetValueAsString(row, 1, name)
        for column, level in enumerate((*colour, 255), 2):
            table.SetValueAsInt(row, column, level)
    dataset.GetRasterBand(1).SetDefaultRAT(table)
