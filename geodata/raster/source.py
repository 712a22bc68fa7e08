"""What a raster layer in QGIS adds to its file: its name, its CRS and what counts as nodata."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, gdal_array
from qgis.core import (
    Qgis,
    QgsCoordinateTransformContext,
    QgsProviderRegistry,
    QgsRasterBlockFeedback,
    QgsRasterFileWriter,
    QgsRasterLayer,
    QgsRasterPipe,
    QgsRasterRange,
)
from qgis.PyQt.QtCore import QThread

from ...core.arrays import Array
from ...core.errors import LandClassError
from ...core.imagery.band_facts import BandFacts, Declared
from ...core.monitor import Monitor
from ...core.prepare.band_names import BandLabel
from ...core.prepare.units import Unit
from ..crs import Crs
from ..database_contents import raster_crs
from ..errors import reading
from ..locations import locations_of

# Beyond this a float is a fill value that lost its tag, or whose tag was rounded.
FLOAT_FILL = 1e38


@dataclass(frozen=True)
class RasterSource:
    """It is taken on the main thread, where the layer lives."""

    name: str
    uri: str
    crs: Crs | None = None
    """None for a file that is no layer in QGIS, and so has its own."""
    ignored_tags: frozenset[int] = frozenset()
    nodata_ranges: dict[int, list[QgsRasterRange]] = field(default_factory=dict)
    pipe: QgsRasterPipe | None = None
    """Set for a layer that only QGIS can read, such as a virtual raster or one with a login."""
    alpha_is_data: bool = False
    """Set where other tiles show that a band tagged as alpha is a measurement."""
    drivers: tuple[str, ...] = ()
    """The only ones that may open it, where a folder or a catalog named it and not the user."""
    file_name: str = ""
    """For a remote file, whose address must stay out of messages."""
    stated: Sequence[Mapping[str, str]] = ()
    """What a catalog says of each of its bands."""

    @classmethod
    def of(cls, layer: QgsRasterLayer) -> RasterSource:
        provider = layer.dataProvider()
        if not layer.width() or provider.dataType(1) in (
            Qgis.DataType.ARGB32,
            Qgis.DataType.ARGB32_Premultiplied,
        ):
            raise LandClassError(
                f"“{layer.name()}” is a web map, which has pictures but no grid of values. "
                "Export the part that you need as a GeoTIFF."
            )
        pipe = None
        if layer.providerType() != "gdal" or " authcfg=" in layer.source():
            pipe = QgsRasterPipe()
            pipe.set(provider.clone())
            pipe.moveToThread(None)
        # QGIS has given GDAL any keys already, and they must not reach a message or a project.
        uri = re.sub(r"\|credential:[^|]*", "", layer.source())
        bands = range(1, layer.bandCount() + 1)
        ignored = frozenset(
            band
            for band in bands
            if provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band)
        )
        ranges = {band: provider.userNoDataValues(band) for band in bands}
        return cls(_whole_name(layer), uri, _true_crs(layer), ignored, ranges, pipe)

    def for_gdal(self, scratch: Path, monitor: Monitor) -> tuple[str, list[str]]:
        """A path that GDAL can open, and the options to open it with."""
        if self.drivers:
            return self.uri, []
        if self.pipe is None:
            parts = QgsProviderRegistry.instance().decodeUri("gdal", self.uri)
            options = parts.pop("openOptions", None) or []
            return QgsProviderRegistry.instance().encodeUri("gdal", parts), options
        path, provider = str(scratch / f"layer-{id(self)}.tif"), self.pipe.provider()
        grid = provider.xSize(), provider.ySize(), provider.extent(), provider.crs()
        self.pipe.moveToThread(QThread.currentThread())
        writer, feedback = QgsRasterFileWriter(path), QgsRasterBlockFeedback()
        stop = feedback.cancel
        listening = feedback.progressChanged.connect(lambda: monitor.cancelled() and stop())
        outcome = writer.writeRaster(self.pipe, *grid, QgsCoordinateTransformContext(), feedback)
        feedback.progressChanged.disconnect(listening)
        monitor.check()
        if outcome != Qgis.RasterFileWriterResult.Success:
            raise LandClassError(f"“{self.name}” could not be read. Export it as a GeoTIFF first.")
        return path, []

    def band(self, dataset: gdal.Dataset, number: int) -> Band:
        band = dataset.GetRasterBand(number)
        dtype = np.dtype(gdal_array.GDALTypeCodeToNumericTypeCode(band.DataType))
        if dtype.kind == "c":
            raise LandClassError(f"“{self.name}” holds complex numbers. Use their amplitude.")
        tag = None if number in self.ignored_tags else band.GetNoDataValue()
        if dtype == np.float16:
            # Sums would overflow in so small a type.
            with np.errstate(over="ignore"):
                dtype, tag = np.dtype(np.float32), tag and np.float16(tag)
        scale, offset = band.GetScale() or 1.0, band.GetOffset() or 0.0
        return Band(
            number,
            band.GetDescription().strip(),
            dtype,
            None if tag is None else float(tag),
            self.nodata_ranges.get(number, []),
            scale,
            offset,
            BandFacts(Declared(scale=scale, offset=offset)),
        )


def _whole_name(layer: QgsRasterLayer) -> str:
    """Processing names a layer that it opens from a path up to the file name's first dot."""
    stem = Path(layer.source().partition("|")[0]).stem
    return stem if stem.partition(".")[0] == layer.name() else layer.name()


def _true_crs(layer: QgsRasterLayer) -> Crs:
    """The layer's, unless that is what GDAL 3.12 took from a GeoPackage's vector layers."""
    if layer.providerType() == "gdal" and layer.crs() == layer.dataProvider().crs():
        locations = locations_of(layer) if ".gpkg" in layer.source().lower() else []
        if len(locations) == 1 and locations[0].ending == ".gpkg" and locations[0].path.is_file():
            with reading(layer.name()):
                return Crs.of_gdal(raster_crs(locations[0].path, locations[0].layer_name))
    return Crs.of(layer.crs())


@dataclass(frozen=True)
class Band:
    number: int
    description: str
    dtype: np.dtype[Any]
    tag: float | None = None
    """The file's nodata value."""
    ranges: Sequence[QgsRasterRange] = ()
    scale: float = 1.0
    offset: float = 0.0
    facts: BandFacts = field(default_factory=BandFacts)
    label: BandLabel = BandLabel("")
    markers: tuple[float, ...] = ()
    """Further nodata values, which have no tag."""

    @property
    def is_scaled(self) -> bool:
        return self.scale != 1 or self.offset != 0

    @property
    def shown_dtype(self) -> np.dtype[Any]:
        if not self.is_scaled:
            return self.dtype
        # Single precision holds small whole numbers exactly, and any reflectance well enough.
        is_whole = self.dtype.itemsize <= 2 and self.scale == 1 and self.offset % 1 == 0
        is_small = is_whole and abs(self.offset) < 2**16
        return np.dtype(np.float32 if is_small or self.label.unit is not Unit.STORED else float)

    def show(self, stored: Array, out: Array) -> None:
        """Its values in their units."""
        if not self.is_scaled:
            out[:] = stored
            return
        with np.errstate(over="ignore", invalid="ignore"):
            np.multiply(stored, self.scale, out=out, dtype=out.dtype)
        if self.offset:
            out += self.offset
        if self.label.unit is Unit.EMBEDDING:
            out *= np.abs(out)

    @cached_property
    def nodata_values(self) -> list[Any]:
        """The tag and the markers, as far as the band's type can hold them."""
        values = [float(value) for value in (self.tag, *self.markers) if value is not None]
        if self.dtype.kind == "f":
            held = [value for value in values if abs(value) < FLOAT_FILL]
        else:
            held = [value for value in values if _fits(value, self.dtype)]
        return list(dict.fromkeys(map(self.dtype.type, held)))

    def missing(self, raw: Array, values: list[Any], finite: bool) -> Array | None:
        """Where the band has one of those values or no number, or None if it cannot."""
        tests = [] if finite or self.dtype.kind != "f" else [~(np.abs(raw) < FLOAT_FILL)]
        tests += [raw == value for value in values]
        for limits in self.ranges:
            # The ranges are of what QGIS shows.
            shown = raw * self.facts.declared.scale + self.facts.declared.offset
            kind, bounds = QgsRasterRange.BoundsType, limits.bounds()
            below = np.less if bounds in (kind.IncludeMinAndMax, kind.IncludeMin) else np.less_equal
            above = np.less if bounds in (kind.IncludeMinAndMax, kind.IncludeMax) else np.less_equal
            tests.append(~(below(shown, limits.min()) | above(limits.max(), shown)))
        for test in tests[1:]:
            tests[0] |= test
        return tests[0] if tests else None


def _fits(value: float, dtype: np.dtype[Any]) -> bool:
    return value.is_integer() and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
