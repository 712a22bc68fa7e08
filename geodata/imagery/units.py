"""Putting each scene into common units, or stopping where that takes a setting."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.errors import LandClassError, listed
from ...core.imagery.untagged_fill import MARKERS
from ...core.monitor import Monitor
from ...core.prepare.band_names import BandLabel
from ...core.prepare.products import (
    BY_SENSOR,
    LANDSAT8,
    LANDSAT_LEVEL2,
    SENTINEL2,
    SENTINEL2_OFFSET,
    TEN_THOUSANDTHS,
    Sensor,
)
from ...core.prepare.quality import MaskKind
from ...core.prepare.units import Conversion, Unit, possible
from ...core.prepare.words import is_band_number, is_measure, is_reflective
from ..raster.stack import Stack
from ..raster.survey import sample_views, sampled_values
from ..scenes.declarations import with_facts
from .description import FileBand, ImageBand, ImageOptions, Purpose

_BY_SETTINGS = "the settings"
_LOWEST_INDEX = -1.1
# Landsat Collection 2 stores a reflectance of 0 as 7,273, and other products as 1,000 at most.
_MIN_LANDSAT_NUMBER = 6_500
_SAMPLED_BANDS = ("red", "blue", "nir")
_REMEDIES = {
    Unit.OFFSET_UNKNOWN: (
        "Sentinel-2 from 25 January 2022 on may have 1,000 added to its values, and no metadata "
        "beside {} says whether it has. Set Reflectance: offset to -0.1 if it is as ESA delivers "
        "it, or to 0 if it is harmonised, as from Earth Engine and Earth Search."
    ),
    Unit.SUN_UNKNOWN: (
        "{} is Landsat Level 1, whose reflectance depends on the sun's elevation. Put its MTL "
        "file beside it, or set Reflectance: scale and offset."
    ),
    Unit.UNCALIBRATED: (
        "Nothing says how the numbers of {} become reflectance. Put the product's metadata beside "
        "it, or set Reflectance: scale and offset. For Landsat Collection 2 Level 2 they are "
        "0.0000275 and -0.2; for most others 0.0001 and 0."
    ),
}


def doubt(unit: Unit, title: str) -> LandClassError:
    """For bands that are not known to be reflectance, where the answer depends on it."""
    return LandClassError(_REMEDIES.get(unit, _REMEDIES[Unit.UNCALIBRATED]).format(title))


def with_sensor(pieces: list[FileBand], sensor: Sensor) -> list[FileBand]:
    """Identified again under the stated sensor. Failing that, a B04 that says nothing of its
    sensor is Sentinel-2's if it lies beside an SCL or a B8A."""
    if sensor is not Sensor.AUTO:
        return [_of_sensor(piece, sensor) for piece in pieces]
    if {piece.facts.product for piece in pieces} != {None, SENTINEL2}:
        return pieces
    if not any(piece.facts.code == "b8a" or MaskKind.SCL in piece.facts.masks for piece in pieces):
        return pieces
    return [
        _of_sensor(piece, Sensor.SENTINEL2) if is_band_number(piece.facts.code) else piece
        for piece in pieces
    ]


def _of_sensor(piece: FileBand, sensor: Sensor) -> FileBand:
    band = with_facts(piece.band, piece.facts.declared, sensor)
    return replace(piece, band=replace(band, label=replace(band.label, day=piece.band.label.day)))


def with_colours(bands: Sequence[ImageBand], sensor: Sensor) -> list[ImageBand]:
    """Bands that have no names are in the stated sensor's usual order."""
    by_order = sensor in (Sensor.BGRN, Sensor.RGBN)
    stepped = [band for band in bands if band.label.step is not None]
    is_named = any(is_measure(band.label.variable) for band in stepped or bands)
    if sensor is Sensor.AUTO or (is_named and not by_order):
        return list(bands)
    in_stack = [band for band in bands if len(band.pieces[0].layer.bands) > 1]
    spectral = stepped or in_stack or bands
    keys = {band: band.label.variable if stepped else band for band in spectral}
    order = list(dict.fromkeys(keys.values()))
    codes = BY_SENSOR[sensor].codes_in_order(len(order))
    if not codes:
        raise LandClassError(
            f"{len(order)} unnamed bands are no usual set for {sensor}. Under Bands, list those "
            f"that are its bands {' or '.join(BY_SENSOR[sensor].layouts)}, in that order."
        )

    def coloured(band: ImageBand) -> ImageBand:
        code = codes[order.index(keys[band])]
        band = band.with_pieces(
            lambda piece: replace(
                piece, band=with_facts(piece.band, piece.facts.declared, sensor, code)
            )
        )
        return replace(band, label=replace(band.label, variable=band.facts.label.variable))

    return [coloured(band) if band in keys else band for band in bands]


def with_units(
    bands: Sequence[ImageBand], options: ImageOptions, purpose: Purpose, monitor: Monitor
) -> list[ImageBand]:
    for piece in (piece for band in bands for piece in band.pieces):
        if piece.facts.declared.conflict and not purpose.as_stored:
            raise LandClassError(
                f"{piece.title} joins files that are in different units: "
                f"{piece.facts.declared.conflict}. Give the files themselves, and they will be "
                "put into common units and mosaicked."
            )
    is_stated = options.reflectance_scale is not None or options.reflectance_offset is not None
    if purpose.as_stored and not is_stated:
        return [band.with_pieces(lambda piece: _as_stored(piece, purpose)) for band in bands]
    tracks = _tracks(bands)
    conversions: dict[FileBand, Conversion] = {}
    is_needed = purpose.needs_reflectance or is_stated or any(map(_is_mixed, tracks))
    for scene in _scenes(bands):
        conversions.update(_settled(scene, is_needed, options, monitor))
    stated = _as_stated(bands, conversions, options) if is_stated else {}
    conversions.update(stated)
    for track in tracks:
        _require_common(track, conversions)

    def converted(piece: FileBand) -> FileBand:
        own = conversions[piece]
        source = _BY_SETTINGS if piece in stated else piece.facts.units_source
        facts = replace(piece.facts, conversions=(own,), units_source=source)
        label = replace(piece.band.label, unit=own.unit)
        band = replace(piece.band, scale=own.scale, offset=own.offset, facts=facts, label=label)
        return replace(piece, band=band)

    return [
        replace(band.with_pieces(converted), label=_in_unit(band, conversions)) for band in bands
    ]


def _in_unit(band: ImageBand, conversions: dict[FileBand, Conversion]) -> BandLabel:
    return replace(band.label, unit=conversions[band.pieces[0]].unit)


def _as_stored(piece: FileBand, purpose: Purpose) -> FileBand:
    offset = piece.facts.stated_offset if purpose.with_stated_offset else 0
    shown = Conversion(piece.band.scale, piece.band.offset + offset, Unit.STORED)
    facts = replace(piece.facts, conversions=(shown,), units_source="the model")
    return replace(piece, band=replace(piece.band, offset=shown.offset, facts=facts))


def _tracks(bands: Sequence[ImageBand]) -> list[list[FileBand]]:
    """The pieces that are mosaicked together, or filled from each other."""
    tracks: dict[object, list[FileBand]] = {}
    for band in bands:
        key = band if band.label.step is None else band.label.variable
        tracks.setdefault(key, []).extend(band.pieces)
    return list(tracks.values())


def _is_mixed(track: Sequence[FileBand]) -> bool:
    return len({(piece.facts.conversions, piece.facts.is_of_product) for piece in track}) > 1


def _scenes(bands: Sequence[ImageBand]) -> list[list[FileBand]]:
    """Pieces that can only have one and the same conversion."""
    scenes: dict[object, list[FileBand]] = {}
    for piece in (piece for band in bands for piece in band.pieces):
        facts, layer = piece.facts, piece.layer
        place = layer if len(layer.bands) > 1 else (layer.grid.extent, facts.declared.folders[2:])
        kind = facts.conversions, facts.is_certain, is_reflective(facts.label.variable)
        key = place, facts.label.day, facts.product, piece.band.scale, piece.band.offset, kind
        scenes.setdefault(key, []).append(piece)
    return list(scenes.values())


def _settled(
    scene: Sequence[FileBand], is_needed: bool, options: ImageOptions, monitor: Monitor
) -> dict[FileBand, Conversion]:
    band, facts = scene[0].band, scene[0].facts
    shown = Conversion(band.scale, band.offset, Unit.STORED)
    if facts.conversions and facts.is_certain:
        return dict.fromkeys(scene, facts.conversions[0])
    is_spectral = is_reflective(facts.label.variable)
    if not (facts.conversions and facts.is_of_product) and not (is_needed and is_spectral):
        return dict.fromkeys(scene, shown)
    candidates = facts.conversions or (replace(shown, unit=Unit.REFLECTANCE),)
    if candidates[0].unit is Unit.UNCALIBRATED and band.dtype.kind != "f":
        return dict.fromkeys(scene, candidates[0])
    darkest = facts.product.darkest if facts.product else LANDSAT8.darkest
    samples = _samples(scene, options.nodata, monitor)
    left = possible(candidates, samples, darkest if is_spectral else _LOWEST_INDEX)
    if not left and SENTINEL2_OFFSET in candidates:
        left = possible([TEN_THOUSANDTHS], samples, darkest)
    if len(left) > 1 and any(map(len, samples)):
        is_sentinel = set(left) == {TEN_THOUSANDTHS, SENTINEL2_OFFSET}
        unknown = replace(TEN_THOUSANDTHS, unit=Unit.OFFSET_UNKNOWN)
        left = [unknown if is_sentinel else replace(shown, unit=Unit.UNCALIBRATED)]
    if not left and _may_be_landsat(samples, band.scale):
        left = [replace(shown, unit=Unit.UNCALIBRATED)]
    return dict.fromkeys(scene, left[0] if left else shown)


def _may_be_landsat(samples: Sequence[Array], scale: float) -> bool:
    lows = [np.percentile(values, 5) for values in samples if len(values)]
    is_possible = bool(possible([LANDSAT_LEVEL2], samples, 0))
    return scale == 1 and bool(lows) and min(lows) > _MIN_LANDSAT_NUMBER and is_possible


def _samples(scene: Sequence[FileBand], nodata: float | None, monitor: Monitor) -> list[Array]:
    """Some stored values of a few bands. 0 is left out, as it may be fill."""
    telling = [piece for piece in scene if piece.facts.label.variable in _SAMPLED_BANDS]
    samples = []
    for piece in (telling or scene)[: len(_SAMPLED_BANDS)]:
        stored = replace(piece.band, scale=1.0, offset=0.0)
        stack = Stack(piece.layer.grid, ((piece.layer, stored),), nodata)
        (values,) = sampled_values(sample_views(stack, monitor))
        samples.append(values[~np.isnan(values) & (values != 0) & ~np.isin(values, MARKERS)])
    return samples


def _as_stated(
    bands: Sequence[ImageBand], settled: dict[FileBand, Conversion], options: ImageOptions
) -> dict[FileBand, Conversion]:
    """Where only some scenes are in doubt, the settings are for those."""
    pieces = [piece for band in bands for piece in band.pieces]
    spectral = [piece for piece in pieces if is_reflective(piece.facts.label.variable)]
    spectral = spectral or [piece for piece in pieces if len(piece.layer.bands) > 1] or pieces
    doubted = [piece for piece in spectral if settled[piece].unit is not Unit.REFLECTANCE]
    scale, offset = options.reflectance_scale, options.reflectance_offset
    stated = {}
    for piece in doubted or spectral:
        own, band = settled[piece], piece.band
        if scale is not None:
            # Of the values that QGIS shows. An offset that the metadata state still holds.
            shift = band.offset + (piece.facts.stated_offset if offset is None else 0)
            stated[piece] = Conversion(band.scale * scale, shift * scale + (offset or 0))
        elif own.unit in (Unit.REFLECTANCE, Unit.OFFSET_UNKNOWN):
            stated[piece] = Conversion(own.scale, offset or 0)
        else:
            raise LandClassError(
                f"The scale of {piece.title} is not known, so an offset alone cannot make it "
                "reflectance. Set Reflectance: scale too, such as 0.0001."
            )
    return stated


def _require_common(track: Sequence[FileBand], conversions: dict[FileBand, Conversion]) -> None:
    units = {conversions[piece].unit for piece in track}
    days = {piece.facts.label.day for piece in track}
    differs_by_day = units & {Unit.SUN_UNKNOWN, Unit.UNCALIBRATED} and len(days) > 1
    if len(units) > 1 or (differs_by_day and track[0].facts.is_of_product):
        known = (Unit.REFLECTANCE, Unit.INDEX, Unit.KELVIN, Unit.EMBEDDING)
        unknown = [piece for piece in track if conversions[piece].unit not in known] or [*track]
        unknown.sort(key=lambda piece: conversions[piece].unit is Unit.STORED)
        unit = conversions[unknown[0]].unit
        if unit is Unit.STORED and Unit.INDEX in units and _holds_floats(unknown):
            return
        title = listed(dict.fromkeys(piece.title for piece in unknown), 3)
        raise LandClassError(f"The scenes cannot be put into common units. {doubt(unit, title)}")


def _holds_floats(pieces: Sequence[FileBand]) -> bool:
    """An index in floating point is the index itself."""
    return all(piece.band.shown_dtype.kind == "f" for piece in pieces)
