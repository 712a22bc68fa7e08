"""The files behind a VRT."""

from __future__ import annotations

import os
from typing import NamedTuple

from osgeo import gdal

from .xml_tree import Element, parse_xml

# GDAL itself reads no deeper, and a VRT can refer to itself.
_MAX_NESTING = 32
MAX_VRT_DEPTH = 4
"""How far the VRTs among scenes are followed, to learn what lies behind them."""
# A source with anything else in it, such as a scale or a lookup table, changes the values.
_PLAIN_PARTS = {"SourceFilename", "SourceBand", "SourceProperties", "SrcRect", "DstRect", "NODATA"}


class VrtSource(NamedTuple):
    band: int
    path: str
    window: tuple[float, ...]
    """Its column, row, width and height in the file, and then the same in the VRT."""
    source_band: int
    """0 for a mask, and behind a warp."""
    is_unchanged: bool
    """False under a scale, a lookup table, a pixel function or the like."""


def vrt_sources(dataset: gdal.Dataset) -> list[VrtSource]:
    """The files that a VRT names. A warped one's is given as band 0, with no window."""
    root, folder = _document(dataset), os.path.dirname(dataset.GetDescription())

    def path_in(name: Element) -> str:
        is_relative = name.attributes.get("relativeToVRT") == "1"
        return os.path.join(folder, name.text) if is_relative else name.text

    sources = [
        VrtSource(
            number, path_in(name), _window(source), _band_number(source), _is_plain(band, source)
        )
        for number, band in enumerate(root.findall("VRTRasterBand"), 1)
        for source in _sources_of(band)
        for name in source.findall("SourceFilename")
    ]
    for warp in root.findall("GDALWarpOptions"):
        sources += [
            VrtSource(0, path_in(name), (), 0, True) for name in warp.findall("SourceDataset")
        ]
    return sources


def files_behind(dataset: gdal.Dataset) -> list[str]:
    """Every file that a raster is read from. GDAL's own list stops at a VRT's first level."""
    files = dict.fromkeys(dataset.GetFileList() or [])
    level, visited = [source.path for source in vrt_sources(dataset)], set()
    for _ in range(_MAX_NESTING):
        paths, level = [path for path in dict.fromkeys(level) if path not in visited], []
        visited.update(paths)
        for source in filter(None, map(open_source, paths)):
            files.update(dict.fromkeys(source.GetFileList() or []))
            level += [inner.path for inner in vrt_sources(source)]
    return list(files)


def unchanged_sources(dataset: gdal.Dataset) -> list[str]:
    """If a VRT shows files whole and as they are, those: one for all bands, or one for each."""
    sources, numbers = vrt_sources(dataset), range(1, dataset.RasterCount + 1)
    size = dataset.RasterXSize, dataset.RasterYSize
    whole = (0, 0, *size) * 2
    if [(source.band, source.window) for source in sources] != [(n, whole) for n in numbers]:
        return []
    paths = list(dict.fromkeys(source.path for source in sources))
    for source, band in zip(sources, _document(dataset).findall("VRTRasterBand")):
        hidden = _sources_of(band)[-1].findtext("NODATA")
        if not source.is_unchanged or hidden not in ("", band.findtext("NoDataValue")):
            return []
        if source.source_band != (source.band if len(paths) == 1 else 1):
            return []
    data_types = []
    for file in map(open_source, paths):
        if not file or (file.RasterXSize, file.RasterYSize) != size:
            return []
        data_types += _data_types(file)
    return paths if data_types == _data_types(dataset) else []


def computes_values(dataset: gdal.Dataset) -> bool:
    """Whether a VRT scales, looks up or works out any of its values."""
    parts = _document(dataset).iter()
    return any(part.tag.startswith(("PixelFunction", "LUT", "Scale")) for part in parts)


def open_source(path: str) -> gdal.Dataset | None:
    """A source that is missing is reported when its pixels are read."""
    with gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
        source = gdal.Open(path)
        gdal.ErrorReset()
    return source if source and source.RasterCount else None


def _document(dataset: gdal.Dataset) -> Element:
    """Empty for a raster that is no VRT."""
    texts = dataset.GetMetadata("xml:VRT")
    return parse_xml(texts[0]) if texts else Element("VRTDataset")


def _sources_of(band: Element) -> list[Element]:
    """A band of raw bytes names its file itself."""
    return [band, *(child for child in band.children if child.tag.endswith("Source"))]


def _window(source: Element) -> tuple[float, ...]:
    return tuple(
        float(rectangle.attributes[name])
        for rectangle in (*source.findall("SrcRect"), *source.findall("DstRect"))
        for name in ("xOff", "yOff", "xSize", "ySize")
    )


def _band_number(source: Element) -> int:
    text = source.findtext("SourceBand")
    return int(text) if text.isdigit() else 0


def _is_plain(band: Element, source: Element) -> bool:
    parts = {part.tag for part in source.children}
    return "subClass" not in band.attributes and parts <= _PLAIN_PARTS


def _data_types(dataset: gdal.Dataset) -> list[int]:
    return [dataset.GetRasterBand(n + 1).DataType for n in range(dataset.RasterCount)]
