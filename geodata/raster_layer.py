"""One raster as QGIS shows it, read with GDAL from any thread."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, gdal_array
from qgis.core import (
    Qgis,
    QgsCoordinateTransformContext,
    QgsProviderRegistry,
    QgsRasterFileWriter,
    QgsRasterLayer,
    QgsRasterPipe,
    QgsRasterRange,
)

from ..core.arrays import Array, spread_evenly
from ..core.errors import LandClassError
from ..core.runs import Window
from .crs import Crs, warp_options
from .errors import reading
from .grid import Grid

# Beyond this a float is a fill value that lost its tag, or whose tag was rounded.
_FLOAT_FILL = 1e38
# GDAL interpolates a reprojection along each row of its target. Fixed spans of columns keep that,
# and so the result, independent of our windows.
_WARP_SPAN = 1024


@dataclass(frozen=True)
class RasterSource:
    """What a layer adds to its file. It is taken on the main thread, where the layer lives."""

    name: str
    uri: str
    crs: Crs
    ignored_tags: frozenset[int] = frozenset()
    nodata_ranges: dict[int, list[QgsRasterRange]] = field(default_factory=dict)
    pipe: QgsRasterPipe | None = None
    """Set for a layer that only QGIS can read, such as a virtual raster."""

    @classmethod
    def of(cls, layer: QgsRasterLayer) -> RasterSource:
        provider = layer.dataProvider()
        if provider is None or not layer.isValid():
            raise LandClassError(f"“{layer.name()}” cannot be opened. Check that its file exists.")
        if not layer.width() or provider.dataType(1) in (
            Qgis.DataType.ARGB32,
            Qgis.DataType.ARGB32_Premultiplied,
        ):
            raise LandClassError(
                f"“{layer.name()}” is a web map, which has pictures but no grid of values. "
                "Export the part that you need as a GeoTIFF."
            )
        pipe = None
        if layer.providerType() != "gdal":
            pipe = QgsRasterPipe()
            pipe.set(provider.clone())
        bands = range(1, layer.bandCount() + 1)
        ignored = frozenset(
            band
            for band in bands
            if provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band)
        )
        ranges = {band: provider.userNoDataValues(band) for band in bands}
        return cls(layer.name(), layer.source(), Crs.of(layer.crs()), ignored, ranges, pipe)


@dataclass(frozen=True)
class Band:
    number: int
    description: str
    dtype: np.dtype[Any]
    tag: float | None
    ranges: list[QgsRasterRange]
    scale: float
    offset: float

    @property
    def is_scaled(self) -> bool:
        return self.scale != 1 or self.offset != 0

    def missing(self, raw: Array, shown: Array, nodata: float | None) -> Array | None:
        """Where the band has no data, or None if its kind of values cannot be missing."""
        tests = [~(np.abs(raw) < _FLOAT_FILL)] if self.dtype.kind == "f" else []
        for value in (self.tag, nodata):
            if value is None or not abs(value) < _FLOAT_FILL:
                continue
            if self.dtype.kind == "f":
                tests.append(raw == self.dtype.type(value))
            elif value.is_integer() and np.iinfo(raw.dtype).min <= value <= np.iinfo(raw.dtype).max:
                tests.append(raw == raw.dtype.type(value))
        for limits in self.ranges:
            kind, bounds = QgsRasterRange.BoundsType, limits.bounds()
            below = np.less if bounds in (kind.IncludeMinAndMax, kind.IncludeMin) else np.less_equal
            above = np.less if bounds in (kind.IncludeMinAndMax, kind.IncludeMax) else np.less_equal
            tests.append(~(below(shown, limits.min()) | above(limits.max(), shown)))
        for test in tests[1:]:
            tests[0] |= test
        return tests[0] if tests else None


class RasterLayer:
    def __init__(self, source: RasterSource, scratch: Path) -> None:
        self.name = source.name
        self._options: list[str] = []
        if source.pipe is not None:
            self.path = _export(source.pipe, source.name, scratch)
        else:
            parts = QgsProviderRegistry.instance().decodeUri("gdal", source.uri)
            self._options = parts.pop("openOptions", None) or []
            self.path = QgsProviderRegistry.instance().encodeUri("gdal", parts)
        self._local = threading.local()
        with reading(self.name):
            dataset = self.dataset()
            if not dataset.RasterCount:
                raise LandClassError(f"“{self.name}” has several variables. Add one as a layer.")
            # QGIS draws a raster with no georeferencing downwards from the origin.
            transform = dataset.GetGeoTransform(can_return_null=True) or (0, 1, 0, 0, 0, -1)
            self.grid = Grid(dataset.RasterYSize, dataset.RasterXSize, tuple(transform), source.crs)
            first = dataset.GetRasterBand(1)
            self.block_width, self.block_height = first.GetBlockSize()
            self._alpha = self._real_alpha(dataset)
            self._has_mask = first.GetMaskFlags() == gdal.GMF_PER_DATASET
            numbers = [n for n in range(1, dataset.RasterCount + 1) if n != self._alpha]
            self.bands = [_band(dataset, number, source) for number in numbers]
            structure = dataset.GetMetadata("IMAGE_STRUCTURE") or {}
            self._by_pixel = structure.get("INTERLEAVE") == "PIXEL" and dataset.RasterCount > 1
            self._is_mosaic = dataset.GetDriver().ShortName == "VRT"
            self._plain = dataset.GetDriver().ShortName == "GTiff" and not (
                structure.get("COMPRESSION") or self.path.startswith("/vsi")
            )

    def dataset(self, direct: bool = False) -> gdal.Dataset:
        """This thread's own handle. A direct one bypasses GDAL's cache of blocks."""
        handles, key = vars(self._local), f"direct {direct}"
        if key not in handles:
            flags = gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR
            with gdal.config_option("GTIFF_DIRECT_IO", "YES" if direct else "NO"):
                handles[key] = gdal.OpenEx(self.path, flags, open_options=self._options)
        return handles[key]

    def close(self) -> None:
        self._local = threading.local()

    def _release_blocks(self) -> None:
        """Otherwise they stay in a cache that may take a twentieth of the machine's memory."""
        handles = vars(self._local)
        for dataset in handles.values():
            dataset.FlushCache()
        # A VRT's sources give theirs up only when it is closed; what depends on it goes first.
        while self._is_mosaic and handles:
            handles.popitem()

    def files(self) -> list[str]:
        with reading(self.name):
            return self.dataset().GetFileList() or []

    def _real_alpha(self, dataset: gdal.Dataset) -> int | None:
        """GDAL tags any fourth Byte band as alpha, so the values decide: on or off, nearly all."""
        last = dataset.GetRasterBand(dataset.RasterCount)
        if dataset.RasterCount == 1 or last.GetColorInterpretation() != gdal.GCI_AlphaBand:
            return None
        rows = spread_evenly(last.YSize, 16)
        values = np.array([last.ReadAsArray(0, int(row), last.XSize, 1) for row in rows])
        dataset.FlushCache()
        return dataset.RasterCount if np.isin(values, (0, 255, 65535)).mean() > 0.8 else None

    def read(self, numbers: list[int], window: Window) -> tuple[Array, Array | None]:
        """Raw values (bands, pixels), and which pixels the layer hides, if it has a mask."""
        box = window.column, window.row, window.width, window.height
        with reading(self.name):
            dataset = self.dataset(self._plain)
            if self._plain and self._by_pixel:
                # In the file's own order this is a plain copy, three times faster than any other.
                values = dataset.ReadAsArray(*box, interleave="pixel")
                values = values.reshape(-1, dataset.RasterCount).T
                if numbers != list(range(1, dataset.RasterCount + 1)):
                    values = values[np.array(numbers) - 1]
            else:
                values = dataset.ReadAsArray(*box, band_list=numbers).reshape(len(numbers), -1)
            hidden = None
            if self._alpha or self._has_mask:
                cached = self.dataset()
                mask = cached.GetRasterBand(self._alpha or 1)
                mask = mask if self._alpha else mask.GetMaskBand()
                hidden = mask.ReadAsArray(*box).ravel() == 0
                mask.FlushCache()
            self._release_blocks()
        return values, hidden

    def read_onto(self, grid: Grid, numbers: list[int], window: Window) -> tuple[Array, Array]:
        """As `read`, on another grid. The nearest pixel is taken, so no value is invented."""
        same_crs = self.grid.crs.agrees_with(grid.crs)
        spans = [window]
        if not same_crs:
            first = window.column // _WARP_SPAN * _WARP_SPAN
            columns = range(first, window.column + window.width, _WARP_SPAN)
            spans = [Window(window.row, column, window.height, _WARP_SPAN) for column in columns]
        with reading(self.name):
            source = self._warp_source(numbers, same_crs)
            pieces = [_warp(source, grid.part(span), same_crs) for span in spans]
            self._release_blocks()
        warped = np.concatenate(pieces, axis=2)[:, :, window.slices(spans[0])[1]]
        warped = warped.reshape(len(warped), -1)
        return warped[: len(numbers)], (warped[len(numbers) :] == 0).any(axis=0)

    def _warp_source(self, numbers: list[int], same_crs: bool) -> gdal.Dataset:
        """The bands and the mask as plain bands, so that warping leaves every value as it is."""
        key = f"warp {numbers} {same_crs}"
        if key not in vars(self._local):
            bands = [*map(str, numbers)]
            bands += [str(self._alpha)] if self._alpha else ["mask"] * self._has_mask
            options = ["-of", "VRT", "-a_nodata", "none", "-mask", "none", "-nogcp"]
            for place, band in enumerate(bands, 1):
                options += ["-b", band, f"-colorinterp_{place}", "undefined"]
            source = gdal.Translate("", self.dataset(), options=options)
            source.SetGeoTransform(self.grid.transform)
            source.SetProjection("" if same_crs else self.grid.crs.wkt)
            vars(self._local)[key] = source
        return vars(self._local)[key]


def _warp(source: gdal.Dataset, grid: Grid, same_crs: bool) -> Array:
    """The source's bands on the grid, and a last band that is 0 beyond the source."""
    kinds = [source.GetRasterBand(band + 1).DataType for band in range(source.RasterCount)]
    dtype = np.result_type(*map(gdal_array.GDALTypeCodeToNumericTypeCode, kinds))
    values = np.zeros((source.RasterCount + 1, grid.height, grid.width), dtype)
    target = gdal_array.OpenArray(values)
    target.SetGeoTransform(grid.transform)
    target.SetProjection("" if same_crs else grid.crs.wkt)
    options = "-r near -et 0.01 -ovr NONE -novshift -nomd -dstalpha -nosrcalpha -wo INIT_DEST=0"
    options += " -wo DST_ALPHA_MAX=1" + ("" if same_crs else warp_options())
    gdal.Warp(target, source, options=options)
    target.FlushCache()
    return values


def _band(dataset: gdal.Dataset, number: int, source: RasterSource) -> Band:
    band = dataset.GetRasterBand(number)
    dtype = np.dtype(gdal_array.GDALTypeCodeToNumericTypeCode(band.DataType))
    if dtype.kind == "c":
        raise LandClassError(f"“{source.name}” holds complex numbers. Use their amplitude.")
    tag = None if number in source.ignored_tags else band.GetNoDataValue()
    return Band(
        number,
        band.GetDescription().strip(),
        dtype,
        None if tag is None else float(tag),
        source.nodata_ranges.get(number, []),
        band.GetScale() or 1.0,
        band.GetOffset() or 0.0,
    )


def _export(pipe: QgsRasterPipe, name: str, scratch: Path) -> str:
    path = str(scratch / f"layer-{id(pipe)}.tif")
    provider = pipe.provider()
    grid = provider.xSize(), provider.ySize(), provider.extent(), provider.crs()
    outcome = QgsRasterFileWriter(path).writeRaster(pipe, *grid, QgsCoordinateTransformContext())
    if outcome != Qgis.RasterFileWriterResult.Success:
        raise LandClassError(f"“{name}” could not be read. Export it as a GeoTIFF first.")
    return path
