"""What a class raster's values mean, and how that is stored: by us, or by another tool."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from osgeo import gdal

from ...core.arrays import Array
from ...core.cleanup.mapping_unit import NO_UNIT, MappingUnit
from ...core.errors import MAX_CLUSTERS, LandClassError
from ...core.legend import UNCLASSIFIED, Legend, class_key
from ...core.stored import DAMAGE, read_legend, require, write_legend
from .. import site_store
from ..errors import reading
from ..vrt_files import computes_values
from .layer import RECIPE_KEY, RasterLayer

RECORD_KEY = "LANDCLASS"
SOFTWARE_KEY, SOFTWARE = "TIFFTAG_SOFTWARE", "LandClass"
RECORD_VERSION = 2
# Apart from the record, which another tool's map does not get by being cleaned.
UNIT_KEY = "LANDCLASS_MAPPING_UNIT"
UNCLASSIFIED_COLOUR = "#303030"


@dataclass(frozen=True)
class Encoding:
    """How a band's values are stored, and what they mean."""

    dtype: np.dtype[Any]
    nodata: float | None
    legend: Legend | None = None
    unclassified: int | None = None
    record: dict[str, Any] = field(default_factory=dict)
    """Kept in the file's metadata: the kind of map, its training sites, its centres."""
    band_names: tuple[str, ...] = ()
    """For a raster of several bands, or of one that is named."""
    band_units: tuple[str, ...] = ()
    mapping_unit: MappingUnit = NO_UNIT
    recipe: str = ""
    """How derived bands were made, as JSON."""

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

    def encode(self, positions: Array) -> Array:
        """The stored values for positions in the legend."""
        lookup = self.lookup()
        counts_from_one = np.array_equal(lookup[:-1], np.arange(1, len(lookup)))
        if counts_from_one and positions.dtype.kind == "u":
            # Many times faster than looking up.
            return positions.astype(self.dtype) + 1
        return np.take(lookup, positions)


def stored_kind(path: str) -> str:
    """What kind of map a file says that LandClass made, or nothing."""
    with suppress(LandClassError, ValueError, KeyError, TypeError), reading(path):
        return json.loads(gdal.Open(path).GetMetadataItem(RECORD_KEY))["kind"]
    return ""


def read_encoding(layer: RasterLayer, dtype: np.dtype[Any]) -> Encoding:
    dataset = layer.dataset()
    band = dataset.GetRasterBand(1)
    stored = dataset.GetMetadataItem(RECORD_KEY)
    plain = Encoding(dtype, layer.bands[0].tag, mapping_unit=_mapping_unit(dataset))
    if stored:
        return _stored_encoding(stored, plain, layer.name)
    if tiles := _records_of_tiles(dataset):
        return _mosaic_encoding(
            [_stored_encoding(record, plain, layer.name) for record in tiles], layer.name
        )
    return replace(plain, legend=_foreign_legend(band))


def _mapping_unit(dataset: gdal.Dataset) -> MappingUnit:
    stated = re.fullmatch(r"(\d+) pixels, (rook|queen)", dataset.GetMetadataItem(UNIT_KEY) or "")
    return MappingUnit(int(stated[1]), stated[2] == "queen") if stated else NO_UNIT


def _records_of_tiles(dataset: gdal.Dataset) -> list[str]:
    """Those of a VRT's sources, if it leaves their values as they are and each has one."""
    if dataset.GetDriver().ShortName != "VRT" or dataset.RasterCount > 2:
        return []
    if computes_values(dataset):
        return []
    paths = [path for path in dataset.GetFileList() or [] if re.search(r"(?i)\.tiff?$", path)]
    records = [gdal.Open(path).GetMetadataItem(RECORD_KEY) for path in paths]
    return list(dict.fromkeys(records)) if all(records) else []


def _mosaic_encoding(tiles: list[Encoding], name: str) -> Encoding:
    if len(tiles) == 1:
        return tiles[0]
    classes: dict[int, tuple[str, str]] = {}
    legends = [tile.legend for tile in tiles if tile.legend is not None]
    for legend in legends:
        for code, label, colour in zip(legend.codes, legend.names, legend.colours):
            if class_key(classes.setdefault(code, (label, colour))[0]) != class_key(label):
                raise LandClassError(
                    f"The tiles of “{name}” give the code {code} to both “{classes[code][0]}” and "
                    f"“{label}”. Map them with one model, or with one class scheme."
                )
    codes = tuple(sorted(classes))
    names, colours = (tuple(classes[code][part] for code in codes) for part in (0, 1))
    whole = Legend(codes, names, any(legend.made_up for legend in legends), colours)
    try:
        training = site_store.combined([tile.record.get("training") for tile in tiles])
    except DAMAGE as error:
        raise _damaged(name) from error
    record = {"kind": tiles[0].record.get("kind"), "training": training}
    return replace(tiles[0], legend=whole if codes else None, record=record)


def _damaged(name: str) -> LandClassError:
    return LandClassError(f"The {RECORD_KEY} metadata of “{name}” is damaged. Make the map again.")


def _stored_encoding(stored: str, plain: Encoding, name: str) -> Encoding:
    try:
        record = json.loads(stored)
        if record.pop("version") > RECORD_VERSION:
            raise LandClassError(f"“{name}” was made by a newer LandClass. Update the plugin.")
        saved, unclassified = record.pop("legend"), record.pop("unclassified")
        legend = None if saved is None else read_legend(saved)
        centres = np.array(record.get("centres", []), float)
        require(unclassified is None or unclassified == int(unclassified), "unclassified")
        require(not centres.size or centres.shape[1:] == (len(record["bands"]),), "centres")
    except DAMAGE as error:
        raise _damaged(name) from error
    return replace(plain, legend=legend, unclassified=unclassified, record=record)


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
        shown = _table_colours(table)
        for row in range(table.GetRowCount()):
            code = table.GetValueAsInt(row, value) if value >= 0 else row
            if name >= 0:
                names[code] = table.GetValueAsString(row, name)
            if shown:
                colours[code] = shown[row]
    codes = sorted({*names, *colours})
    shades = tuple("#" + bytes(colours[code]).hex() if code in colours else "" for code in codes)
    named = tuple(names.get(code, "") for code in codes)
    return Legend(tuple(codes), named, False, shades) if codes else None


def _table_colours(table: gdal.RasterAttributeTable) -> list[list[int]]:
    """Each row's red, green and blue from 0 to 255, if it has them. Some tables count to 65,535."""
    rgb = [table.GetColOfUsage(use) for use in (gdal.GFU_Red, gdal.GFU_Green, gdal.GFU_Blue)]
    if min(rgb) < 0:
        return []
    rows = range(table.GetRowCount())
    levels = np.array([[table.GetValueAsInt(row, at) for at in rgb] for row in rows], float)
    full = 255 if levels.max(initial=0) <= 255 else 65_535
    return (levels / full * 255).round().clip(0, 255).astype(np.uint8).tolist()


def legend_rows(encoding: Encoding, declined: bool) -> list[tuple[int, str, bytes]]:
    legend = encoding.legend or Legend((), ())
    rows = list(zip(legend.codes, legend.names, legend.colours))
    if declined and encoding.unclassified is not None:
        rows.append((encoding.unclassified, UNCLASSIFIED, UNCLASSIFIED_COLOUR))
    return [(code, name, bytes.fromhex(colour[1:])) for code, name, colour in rows]


def describe(dataset: gdal.Dataset, encoding: Encoding, declined: bool) -> None:
    if encoding.record:
        stored = {
            "version": RECORD_VERSION,
            "legend": write_legend(encoding.legend) if encoding.legend is not None else None,
            "unclassified": encoding.unclassified,
            **encoding.record,
        }
        if "training" in stored:
            stored["training"] = site_store.sealed(encoding.record["training"])
        dataset.SetMetadataItem(RECORD_KEY, json.dumps(stored, separators=(",", ":")))
    if encoding.recipe:
        dataset.SetMetadataItem(RECIPE_KEY, encoding.recipe)
    if encoding.mapping_unit.pixels:
        pixels, diagonal = encoding.mapping_unit
        dataset.SetMetadataItem(UNIT_KEY, f"{pixels} pixels, {'queen' if diagonal else 'rook'}")
    if encoding.legend is None:
        return
    table = gdal.RasterAttributeTable()
    table.SetTableType(gdal.GRTT_THEMATIC)
    table.CreateColumn("value", gdal.GFT_Integer, gdal.GFU_MinMax)
    table.CreateColumn("name", gdal.GFT_String, gdal.GFU_Name)
    for channel in ("Red", "Green", "Blue", "Alpha"):
        table.CreateColumn(channel.lower(), gdal.GFT_Integer, getattr(gdal, f"GFU_{channel}"))
    for row, (code, name, colour) in enumerate(legend_rows(encoding, declined)):
        table.SetValueAsInt(row, 0, code)
        table.SetValueAsString(row, 1, name)
        for column, level in enumerate((*colour, 255), 2):
            table.SetValueAsInt(row, column, level)
    dataset.GetRasterBand(1).SetDefaultRAT(table)
