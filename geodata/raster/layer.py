"""One raster as QGIS shows it, read with GDAL from any thread."""

from __future__ import annotations

import threading
from functools import lru_cache
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array, osr
from qgis.core import QgsCoordinateTransformContext

from ...core.arrays import Array, spread_evenly
from ...core.errors import LandClassError
from ...core.geometry.pixels import ALL, Chosen, taken
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ..crs import Crs, warp_options
from ..errors import closing, reading
from ..vrt_files import files_behind, unchanged_sources
from .blocks import blocks_of
from .grid import Grid
from .source import RasterSource

# GDAL interpolates a reprojection along each row of its target. Fixed spans of columns keep that,
# and so the result, independent of our windows.
_WARP_SPAN = 1024

RECIPE_KEY = "LANDCLASS_RECIPE"


class RasterLayer:
    def __init__(
        self,
        source: RasterSource,
        scratch: Path,
        context: QgsCoordinateTransformContext,
        monitor: Monitor,
    ) -> None:
        self.name, self._context, self._drivers = source.name, context, list(source.drivers)
        self._operations: dict[Crs, str] = {}
        self._turns: dict[Grid, tuple[list[float], bool]] = {}
        self.path, self._options = source.for_gdal(scratch, monitor)
        self._local = threading.local()
        with reading(self.name):
            dataset = self.dataset()
            if not dataset.RasterCount:
                raise LandClassError(f"“{self.name}” has several variables. Add one as a layer.")
            if _needs_warping(dataset):
                dataset = self._warped_as_shown(scratch / f"layer-{id(self)}.vrt")
            # QGIS draws a raster with no georeferencing downwards from the origin.
            transform = dataset.GetGeoTransform(can_return_null=True) or (0, 1, 0, 0, 0, -1)
            crs = source.crs or _crs_of(dataset.GetProjection())
            self.grid = Grid(dataset.RasterYSize, dataset.RasterXSize, tuple(transform), crs)
            self.recipe: str = dataset.GetMetadataItem(RECIPE_KEY) or ""
            """How its bands were derived, if it says."""
            first = dataset.GetRasterBand(1)
            self.blocks = blocks_of(dataset)
            self._alpha = None if source.alpha_is_data else self._real_alpha(dataset)
            self._has_mask = first.GetMaskFlags() == gdal.GMF_PER_DATASET
            numbers = [n for n in range(1, dataset.RasterCount + 1) if n != self._alpha]
            self.bands = [source.band(dataset, number) for number in numbers]
            _require_whole(dataset, gdal.GetDataTypeSize(first.DataType) // 8 * dataset.RasterCount)
            # The bands of a VRT can differ in type, and GDAL would then read all as Float32.
            self._dtype = common = np.result_type(*{band.dtype for band in self.bands})
            self.pixel_bytes = len(numbers) * common.itemsize
            self._type = gdal_array.NumericTypeCodeToGDALTypeCode(common)
            self._is_mosaic = dataset.GetDriver().ShortName in ("VRT", "SENTINEL2")
            # A VRT that changes nothing is passed over, for GDAL is slow to read through it.
            self._behind = [] if self._has_mask else unchanged_sources(dataset)
            stored = self._holders(direct=False)
            structure = stored[0].GetMetadata("IMAGE_STRUCTURE") or {}
            self._by_pixel = structure.get("INTERLEAVE") == "PIXEL" and stored[0].RasterCount > 1
            self.is_plain = all(map(_is_plain, stored))
            self.is_slow = any(map(_is_slow, stored))

    def dataset(self) -> gdal.Dataset:
        """This thread's own handle."""
        return self._open(self.path, self._options, direct=False)

    def _holders(self, direct: bool) -> list[gdal.Dataset]:
        """What the pixels are read from: one dataset, or one for each band."""
        behind = [self._open(path, [], direct) for path in self._behind]
        return behind or [self._open(self.path, self._options, direct)]

    def _open(self, path: str, options: list[str], direct: bool) -> gdal.Dataset:
        """A direct handle bypasses GDAL's cache of blocks."""
        handles, key = vars(self._local), f"{path} {direct}"
        if key not in handles:
            flags = gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR
            with gdal.config_option("GTIFF_DIRECT_IO", "YES" if direct else "NO"):
                drivers = self._drivers if path == self.path else []
                handles[key] = gdal.OpenEx(path, flags, drivers, options)
        return handles[key]

    def _warped_as_shown(self, path: Path) -> gdal.Dataset:
        options = "-of VRT -r near -dstalpha -wo DST_ALPHA_MAX=255" + warp_options()
        options += "" if self._real_alpha(self.dataset()) else " -nosrcalpha"
        with closing(gdal.Warp(str(path), self.dataset(), options=options)):
            self.path, self._options, self._drivers = str(path), [], []
        self.close()
        return self.dataset()

    def close(self) -> None:
        self._local = threading.local()

    def close_here(self) -> None:
        """This thread's handles only."""
        handles = vars(self._local)
        while handles:
            handles.popitem()

    def _release_blocks(self) -> None:
        """Otherwise they stay in a cache that may take a twentieth of the machine's memory."""
        handles = vars(self._local)
        for dataset in handles.values():
            dataset.FlushCache()
        # A VRT's sources give theirs up only when it is closed; what depends on it goes first.
        in_use = not self._behind or any(key.startswith("warp") for key in handles)
        while self._is_mosaic and in_use and handles:
            handles.popitem()

    def files(self) -> list[str]:
        """Those that it is read from, such as a VRT's sources. A GeoPackage goes by its table."""
        if self.path.startswith("/vsicurl"):
            # GDAL would ask the server for each file that might lie beside it.
            return []
        with reading(self.name):
            dataset = self.dataset()
            return [] if dataset.GetDriver().ShortName == "GPKG" else files_behind(dataset)

    def _real_alpha(self, dataset: gdal.Dataset) -> int | None:
        """GDAL tags any fourth Byte band as alpha, so the values decide: on or off, nearly all."""
        last = dataset.GetRasterBand(dataset.RasterCount)
        if dataset.RasterCount == 1 or last.GetColorInterpretation() != gdal.GCI_AlphaBand:
            return None
        rows = spread_evenly(last.YSize, 16)
        values = np.array([last.ReadAsArray(0, int(row), last.XSize, 1) for row in rows])
        dataset.FlushCache()
        return dataset.RasterCount if np.isin(values, (0, 255, 65535)).mean() > 0.8 else None

    def read(
        self, numbers: list[int], window: Window, chosen: Chosen = ALL
    ) -> tuple[Array, Array | None]:
        """Raw values (bands, pixels), and which pixels the layer hides, if it has a mask."""
        box = window.column, window.row, window.width, window.height
        with reading(self.name):
            dataset, *others = files = self._holders(self.is_plain)
            if others:
                values = np.empty((len(numbers), window.height * window.width), self._dtype)
                for number, row in zip(numbers, values):
                    files[number - 1].ReadAsArray(*box, buf_obj=row.reshape(window.shape))
            elif self.is_plain and self._by_pixel:
                # In the file's own order this is a plain copy, faster than any other.
                values = dataset.ReadAsArray(*box, buf_type=self._type, interleave="pixel")
                values = values.reshape(-1, dataset.RasterCount).T
                if numbers != list(range(1, dataset.RasterCount + 1)):
                    values = values[np.array(numbers) - 1]
            else:
                values = dataset.ReadAsArray(*box, buf_type=self._type, band_list=numbers)
                values = values.reshape(len(numbers), -1)
            hidden = None
            if self._alpha or self._has_mask:
                cached = self.dataset()
                mask = cached.GetRasterBand(self._alpha or 1)
                mask = mask if self._alpha else mask.GetMaskBand()
                hidden = mask.ReadAsArray(*box).ravel()[chosen] == 0
                mask.FlushCache()
            self._release_blocks()
        return taken(values, chosen), hidden

    def operation_to(self, crs: Crs) -> str:
        if crs not in self._operations:
            centre = self.grid.to_map(
                np.array([self.grid.width / 2]), np.array([self.grid.height / 2])
            )
            self._operations[crs] = self.grid.crs.operation_to(crs, *centre, self._context)
        return self._operations[crs]

    def read_onto(self, grid: Grid, numbers: list[int], window: Window) -> tuple[Array, Array]:
        """As `read`, on another grid. The nearest pixel is taken, so no value is invented."""
        spans, operation, crs = [window], "", ""
        if not self.grid.crs.agrees_with(grid.crs):
            first = window.column // _WARP_SPAN * _WARP_SPAN
            columns = range(first, window.column + window.width, _WARP_SPAN)
            wide = min(_WARP_SPAN, grid.width)
            spans = [Window(window.row, column, window.height, wide) for column in columns]
            operation = self.operation_to(grid.crs)
            # Given the CRSs as well, GDAL would swap the axes before the operation.
            crs = "" if operation else self.grid.crs.wkt
        with reading(self.name):
            source = self._warp_source(numbers, crs)
            pieces = [self._warp_all_round(source, grid, span, operation) for span in spans]
            self._release_blocks()
        warped = np.concatenate(pieces, axis=2)[:, :, window.slices(spans[0])[1]]
        warped = warped.reshape(len(warped), -1)
        return warped[: len(numbers)], (warped[len(numbers) :] == 0).any(axis=0)

    def _warp_all_round(self, source: gdal.Dataset, grid: Grid, span: Window, move: str) -> Array:
        """GDAL takes longitudes as they are written, so each turn of the globe is warped apart."""
        if grid not in self._turns:
            self._turns[grid] = self.grid.shifts_onto(grid), grid.wraps_in(self.grid.crs)
        shifts, wraps = self._turns[grid]
        west, *rest = self.grid.transform
        parts: list[Array] = []
        for shift in shifts:
            source.SetGeoTransform((west + shift, *rest))
            parts.append(_warp(source, grid.part(span), move, wraps))
            if len(parts) > 1:
                np.copyto(parts[0], parts[-1], where=parts[0][-1] == 0)
            if parts[0][-1].all():
                break
        return parts[0]

    def _warp_source(self, numbers: list[int], crs: str) -> gdal.Dataset:
        """The bands and the mask as plain bands, so that warping leaves every value as it is."""
        key = f"warp {numbers} {bool(crs)}"
        if key not in vars(self._local):
            bands = [*map(str, numbers)]
            if self._alpha or self._has_mask:
                bands.append(str(self._alpha or "mask"))
            options = ["-of", "VRT", "-a_nodata", "none", "-mask", "none", "-nogcp"]
            options += ["-ot", gdal.GetDataTypeName(self._type)]
            for place, band in enumerate(bands, 1):
                options += ["-b", band, f"-colorinterp_{place}", "undefined"]
            source = gdal.Translate("", self.dataset(), options=options)
            source.SetProjection(crs)
            vars(self._local)[key] = source
        return vars(self._local)[key]


def _warp(source: gdal.Dataset, grid: Grid, operation: str, wraps: bool) -> Array:
    """The source's bands on the grid, and a last band that is 0 beyond the source."""
    dtype = gdal_array.GDALTypeCodeToNumericTypeCode(source.GetRasterBand(1).DataType)
    values = np.zeros((source.RasterCount + 1, grid.height, grid.width), dtype)
    target = gdal_array.OpenArray(values)
    target.SetGeoTransform(grid.transform)
    target.SetProjection(grid.crs.wkt if source.GetProjection() else "")
    options = "-r near -ovr NONE -novshift -nomd -dstalpha -nosrcalpha -wo INIT_DEST=0"
    # Where longitudes jump, GDAL can neither interpolate nor tell from the edges what to read.
    options += " -et 0 -wo SAMPLE_GRID=YES -wo SAMPLE_STEPS=ALL" if wraps else " -et 0.01"
    options += " -wo DST_ALPHA_MAX=1" + (f' -ct "{operation}"' if operation else "")
    options += warp_options() if operation or source.GetProjection() else ""
    gdal.Warp(target, source, options=options)
    target.FlushCache()
    return values


@lru_cache(maxsize=64)
def _crs_of(wkt: str) -> Crs:
    return Crs.of_gdal(osr.SpatialReference(wkt) if wkt else None)


def _is_plain(dataset: gdal.Dataset) -> bool:
    """Whether its pixels can be copied straight from a local file."""
    compressed = dataset.GetMetadataItem("COMPRESSION", "IMAGE_STRUCTURE")
    local = not dataset.GetDescription().startswith("/vsi")
    return dataset.GetDriver().ShortName == "GTiff" and local and not compressed


def _is_slow(dataset: gdal.Dataset) -> bool:
    """Whether it is JPEG 2000 or remote."""
    is_jpeg2000 = dataset.GetDriver().ShortName.startswith(("JP2", "SENTINEL2"))
    return is_jpeg2000 or "/vsicurl" in dataset.GetDescription()


def _needs_warping(dataset: gdal.Dataset) -> bool:
    """Whether control points or a sensor model place the raster, as in a scan or a radar scene."""
    placed = dataset.GetGCPCount() or any(map(dataset.GetMetadata, ("RPC", "GEOLOCATION")))
    return bool(placed) and dataset.GetGeoTransform() == (0, 1, 0, 0, 0, 1)


def _require_whole(dataset: gdal.Dataset, pixel_bytes: int) -> None:
    """GDAL reads the missing end of an ENVI or a classic netCDF file as zeros."""
    if dataset.GetDriver().ShortName not in ("ENVI", "netCDF"):
        return
    path = Path(dataset.GetFileList()[0])
    if path.is_file():
        with path.open("rb") as file:
            compressed = file.read(4).startswith((b"\x1f\x8b", b"\x89HDF"))
        needed = dataset.RasterXSize * dataset.RasterYSize * pixel_bytes
        if not compressed and path.stat().st_size < needed:
            raise OSError("part of the file is missing")
