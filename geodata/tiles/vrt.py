"""The VRT over mapped tiles."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from osgeo import gdal, gdal_array

from ..errors import writing
from ..output.raster_writer import relabel
from ..raster.encoding import Encoding
from ..raster.grid import Grid
from ..xml_tree import Element, parse_xml
from .footprints import bounds


def write_vrt(
    path: Path, grid: Grid, encoding: Encoding, declined: bool, tiles: Mapping[Path, Grid]
) -> None:
    """A relative path of a tile starts from the VRT's folder. No tile is opened."""
    with writing(path.name):
        # The legend goes in before the tiles, for GDAL would open each.
        path.write_text(mosaic_xml(grid, encoding, {}), encoding="utf-8")
        relabel(path, encoding, declined)
        root = parse_xml(path.read_text(encoding="utf-8"))
        root.findall("VRTRasterBand")[0].children += _sources(grid, encoding, tiles)
        path.write_text(root.xml(), encoding="utf-8")


def mosaic_xml(grid: Grid, encoding: Encoding, tiles: Mapping[Path, Grid]) -> str:
    """Where tiles overlap, a pixel comes from the last that has a value."""
    data_type = gdal.GetDataTypeName(gdal_array.NumericTypeCodeToGDALTypeCode(encoding.dtype))
    band = Element("VRTRasterBand", {"dataType": data_type, "band": "1"})
    band.children.append(Element("NoDataValue", text=str(encoding.nodata)))
    band.children += _sources(grid, encoding, tiles)
    root = Element("VRTDataset", {"rasterXSize": str(grid.width), "rasterYSize": str(grid.height)})
    if grid.crs.wkt:
        root.children.append(Element("SRS", text=grid.crs.wkt))
    root.children += [Element("GeoTransform", text=", ".join(map(repr, grid.transform))), band]
    return root.xml()


def _sources(grid: Grid, encoding: Encoding, tiles: Mapping[Path, Grid]) -> list[Element]:
    boxes = bounds(list(tiles.values()), grid).tolist() if tiles else []
    sources = []
    for (file, own), box in zip(tiles.items(), boxes):
        # Tiles that are off by a rounding error must not be resampled.
        top, left, bottom, right = (round(edge, 1) for edge in box)
        is_relative = "0" if file.is_absolute() else "1"
        parts = [
            Element("SourceFilename", {"relativeToVRT": is_relative}, file.as_posix()),
            Element("SourceBand", text="1"),
            _rectangle("SrcRect", 0, 0, own.width, own.height),
            _rectangle("DstRect", left, top, right - left, bottom - top),
            Element("NODATA", text=str(encoding.nodata)),
        ]
        sources.append(Element("ComplexSource", children=parts))
    return sources


def _rectangle(tag: str, *numbers: float) -> Element:
    return Element(tag, dict(zip(("xOff", "yOff", "xSize", "ySize"), map(str, numbers))))
