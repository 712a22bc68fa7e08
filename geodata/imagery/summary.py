"""What was understood of an image, and where each fact came from, as a short table."""

from __future__ import annotations

from collections.abc import Iterable

from ...core.errors import counted, listed
from ...core.imagery.band_facts import BandRole
from ...core.prepare import series
from ...core.prepare.band_names import plain_words
from ...core.prepare.dates import date_text
from ...core.prepare.quality import MaskKind
from ...core.prepare.units import Conversion, Unit
from ...core.prepare.words import is_measure
from ..raster.grid import Grid
from .description import CloudMask, FileBand
from .footprints import is_same_footprint
from .image import Image
from .selection import short_name

_AS_STORED = Conversion(unit=Unit.STORED)

SummaryRow = tuple[str, str, str]
"""The subject, what was understood, and where that came from."""


def summary_of(image: Image) -> list[SummaryRow]:
    pieces = [piece for band in image.bands for piece in band.pieces]
    rows = [
        _scenes(pieces),
        _dates(image, pieces),
        _bands(image),
        _units(pieces),
        _masks(image, pieces),
        _grid(image),
    ]
    left_out = [
        f"{listed(dict.fromkeys(names))} ({reason})"
        for reason, names in image.left_out.names.items()
    ]
    rows.append(("Left out", "; ".join(left_out), ""))
    return [row for row in rows if row[1]]


def _distinct(texts: Iterable[str], most: int = 4) -> str:
    return listed(filter(None, dict.fromkeys(texts)), most)


def _scenes(pieces: list[FileBand]) -> SummaryRow:
    places: list[Grid] = []
    for grid in dict.fromkeys(piece.layer.grid for piece in pieces):
        if not any(is_same_footprint(grid, place) for place in reversed(places)):
            places.append(grid)
    text = counted(len({piece.layer for piece in pieces}), "file")
    if len(places) > 1:
        text += f" with {len(places):,} footprints"
    products = _distinct(piece.facts.product.name for piece in pieces if piece.facts.product)
    if products:
        return "Scenes", f"{text}: {products}", "names and metadata"
    return "Scenes", text, ""


def _dates(image: Image, pieces: list[FileBand]) -> SummaryRow:
    source = "the settings" if image.options.dates or image.options.bands_per_date else ""
    source = source or _distinct(piece.facts.date_source for piece in pieces)
    if series.tracks(image.labels):
        text = f"A time series of {series.describe_dates(image.labels)}"
        return "Dates", text, source or "the order of the bands"
    days = sorted({label.day for label in image.labels if label.day})
    text = listed(map(date_text, days), 4)
    return "Dates", f"{text}; gaps are not filled" if len(days) > 1 else text, source


def _bands(image: Image) -> SummaryRow:
    variables = list(series.tracks(image.labels))
    others = [
        label.variable if band.facts.product and is_measure(label.variable) else label.name
        for label, band in zip(image.labels, image.bands)
        if label.step is None
    ]
    text = listed(others)
    if variables:
        beside = f"; and once, {text}" if text else ""
        text = f"{len(variables)} on each date: {listed(variables)}{beside}"
    return "Bands", text, ""


def _units(pieces: list[FileBand]) -> SummaryRow:
    known = [piece.facts for piece in pieces if piece.facts.conversions]
    text = "; ".join(list(dict.fromkeys(str(facts.conversions[0]) for facts in known))[:4])
    converted = [facts for facts in known if facts.conversions[0] != _AS_STORED]
    return "Units", text if converted else "", _distinct(facts.units_source for facts in converted)


def _masks(image: Image, pieces: list[FileBand]) -> SummaryRow:
    masks = list(dict.fromkeys(mask for piece in pieces for mask in piece.masks))
    if not masks:
        is_optical = any(
            piece.facts.is_of_product and piece.facts.product.is_optical
            for piece in pieces
            if piece.facts.product
        )
        return "Clouds", "No mask, so any clouds stay in" if is_optical else "", ""
    rules = {str(mask.rule): mask for mask in reversed(masks)}
    texts = [f"{_mask_name(mask)} leaves out {rule}" for rule, mask in rules.items()]
    options = image.options
    is_stated = (
        options.exclude_kind is not MaskKind.AUTO or options.exclude_values or options.exclude_bits
    )
    text = "; ".join(texts)
    if len({piece.masks for piece in pieces if piece.masks}) > 1:
        text += ", each scene by its own"
    return "Clouds", text, "the settings" if is_stated else "the masks' names"


def _mask_name(mask: CloudMask) -> str:
    facts = mask.band.facts
    has_own_name = facts.role is BandRole.MASK and bool(plain_words(facts.label.name))
    return short_name(facts) if has_own_name else mask.layer.name


def _grid(image: Image) -> SummaryRow:
    grid = image.grid
    size = f"{abs(grid.transform[1]) or abs(grid.transform[2]):.6g}"
    if grid.crs.is_geographic:
        size += "°"
    elif grid.crs.metres_per_unit == 1:
        size += " m"
    name = grid.crs.to_gdal().GetName() if grid.crs.wkt else ""
    crs = "" if name in ("", "unnamed", "unknown") else f", {name}"
    return "Grid", f"{grid.width:,} × {grid.height:,} pixels of {size}{crs}", ""
