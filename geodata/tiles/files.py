"""The files of a tile set: finding them, describing them, and opening only a few at a time."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsCoordinateTransformContext, QgsProcessingUtils, QgsProviderRegistry

from ...core.errors import Cancelled, LandClassError, check_limit
from ...core.monitor import SILENT, Monitor
from ..errors import reading
from ..locations import Location
from ..raster.grid import Grid
from ..raster.layer import RasterLayer
from ..raster.source import Band, RasterSource
from ..scenes.declarations import describe_bands
from ..scenes.listing import MAX_FILES
from ..scenes.sidecars import Sidecars
from ..vrt_files import files_behind

# For each thread. Many systems let a program have no more than 1,024 files open.
_MAX_OPEN_FILES = 24
# QGIS adds these as it draws a layer. What they say of the values is compared by other means.
_CACHES = (".aux.xml", ".ovr")


@dataclass(frozen=True, eq=False)
class TileFile:
    """A raster that is described, and closed. A `FileOpener` opens it."""

    source: RasterSource
    layer: RasterLayer
    has_alpha_tag: bool
    has_alpha: bool
    has_mask: bool
    paths: list[str]
    stamps: list[tuple[int, int]]
    """The size and the time of change of each file that it is read from."""

    @property
    def name(self) -> str:
        return self.layer.name

    @property
    def grid(self) -> Grid:
        return self.layer.grid

    @property
    def bands(self) -> list[Band]:
        return self.layer.bands


def meaning(band: Band) -> str:
    """How its stored values are read, as text that is the same for bands that agree."""
    ranges = [(span.min(), span.max(), int(span.bounds())) for span in band.ranges]
    units = band.scale, band.offset, band.facts.conversions, band.facts.masks
    return repr((band.dtype.name, band.tag, band.markers, ranges, units))


class FileOpener:
    """Opens files as they are needed, and notes those that fail."""

    def __init__(self) -> None:
        self._local = threading.local()
        self.damaged: dict[TileFile, str] = {}

    def layer(self, file: TileFile) -> RasterLayer:
        """This thread's own copy, whose file closes when it is dropped."""
        recent = vars(self._local).setdefault("layers", {})
        layer = recent.pop(file, None)
        if layer is None:
            (layer := copy(file.layer)).close()
        recent[file] = layer
        if len(recent) > _MAX_OPEN_FILES:
            del recent[next(iter(recent))]
        return layer

    def close(self) -> None:
        """For this thread. Another's files close when it ends."""
        vars(self._local).clear()


def source_of(uri: str) -> RasterSource:
    """For a file that is no layer in the project. Its CRS is read when it is described."""
    if os.path.exists(uri):
        return RasterSource(Path(uri).stem, os.path.abspath(uri))
    if product := re.fullmatch(r"SENTINEL2\w*:(.*)[/\\]MTD\w+\.xml:(\d+m):\w+", uri):
        return RasterSource(f"{Path(product[1]).stem} {product[2]}", uri)
    location = Location.parse(uri)
    return RasterSource(location.layer_name, uri)


def absolute(uri: str) -> str:
    """A cluster's workers have other current folders. The path can be part of a longer source."""
    # Such a source is /vsizip/a.zip/b.tif, or NETCDF:"a.nc":red.
    in_archive = QgsProviderRegistry.instance().decodeUri("gdal", uri).get("path", "")
    for path in (in_archive, *uri.split('"')[1:2]):
        if os.path.exists(path):
            return uri.replace(path, os.path.abspath(path), 1)
    return uri


def describe_files(
    sources: Sequence[RasterSource], context: QgsCoordinateTransformContext, monitor: Monitor
) -> tuple[list[TileFile], list[tuple[str, str]]]:
    """Those that open, and the name of each other one with what is wrong."""
    check_limit(len(sources), MAX_FILES, "files", "Map them in several runs.")
    sidecars = Sidecars()

    def attempt(source: RasterSource) -> TileFile | str:
        try:
            return _describe(source, context, sidecars)
        except Cancelled:
            raise
        except LandClassError as error:
            return str(error)

    outcomes = list(monitor.map(attempt, sources))
    whole = [file for file in outcomes if isinstance(file, TileFile)]
    # A tile that is mostly border makes near infrared look like alpha. The others tell better.
    measured = {len(file.bands) for file in whole if file.has_alpha_tag and not file.has_alpha}
    for place, file in enumerate(whole):
        if file.has_alpha and len(file.bands) + 1 in measured:
            whole[place] = _describe(replace(file.source, alpha_is_data=True), context, sidecars)
    return whole, [
        (source.name, why) for source, why in zip(sources, outcomes) if isinstance(why, str)
    ]


def _describe(
    source: RasterSource, context: QgsCoordinateTransformContext, sidecars: Sidecars
) -> TileFile:
    layer = RasterLayer(source, Path(QgsProcessingUtils.tempFolder()), context, SILENT)
    with reading(source.name), closing(layer):
        dataset = layer.dataset()
        describe_bands(layer, source, sidecars)
        last = dataset.GetRasterBand(dataset.RasterCount)
        has_alpha = len(layer.bands) < dataset.RasterCount
        paths = [path for path in files_behind(dataset) if not path.endswith(_CACHES)]
        return TileFile(
            source,
            layer,
            has_alpha_tag=last.GetColorInterpretation() == gdal.GCI_AlphaBand,
            has_alpha=has_alpha,
            has_mask=has_alpha or last.GetMaskFlags() == gdal.GMF_PER_DATASET,
            paths=paths,
            stamps=[_stamp(path) for path in paths],
        )


def _stamp(path: str) -> tuple[int, int]:
    """GDAL can see into archives and onto servers, but only to the second."""
    if os.path.exists(path):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns
    remote = gdal.VSIStatL(path)
    return (remote.size, remote.mtime) if remote else (0, 0)
