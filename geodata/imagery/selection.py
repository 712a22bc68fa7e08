"""Which files to open, and which of their bands make the image."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...core.errors import MAX_BANDS, LandClassError, listed
from ...core.imagery.band_facts import BandFacts, BandRole
from ...core.imagery.identification import identify
from ...core.monitor import Monitor
from ...core.prepare.indices import NEAR_INFRARED
from ...core.prepare.quality import APPEEARS_ENDING, MaskKind
from ...core.prepare.words import MEASURES, is_measure, measure_in, words_of
from ..raster.image import whole_numbers
from ..raster.source import RasterSource
from ..raster.stack import Layer
from ..scenes.declarations import declared_by_name
from ..scenes.listing import list_rasters
from ..scenes.remote import whole_path
from .description import (
    AreaOfInterest,
    ImageBand,
    ImageOptions,
    LeftOut,
    Purpose,
    Source,
    first_pieces,
)
from .footprints import degrees_grid, may_meet

_MINOR, _AUXILIARY = "of the air, of heat or panchromatic", "quality, angles or previews"
# Up to the last date, and then Landsat's collection and tier, or HLS's version.
_SCENE_IDENTIFIER = re.compile(r"^.*\d{4}[^_.]*[_.]((0\d_)?(T\d|RT)_|v\d\.\d\.)?(?=\D)")
_ORDER = {variable: at for at, variable in enumerate(MEASURES)}


class Needed(NamedTuple):
    rasters: list[RasterSource | Layer]
    is_listed: bool
    """Whether a folder, an archive or a catalog named them, and not the user."""
    bands: str
    """BANDS, by name if it has been applied to the files already."""


def needed_rasters(
    given: Sequence[Source],
    area: AreaOfInterest | None,
    options: ImageOptions,
    purpose: Purpose,
    left_out: LeftOut,
    monitor: Monitor,
) -> Needed:
    """Of a product's files, only those are kept that the area, BANDS and the purpose need."""
    picked = _paths_of(given)
    rasters = [
        raster for item in given if isinstance(item, str) for raster in list_rasters(item, monitor)
    ]
    near = [
        source
        for source, bounds in rasters
        if not (area and bounds) or may_meet(degrees_grid(bounds), area.bounds)
    ]
    if rasters and not near and area:
        raise LandClassError(f"No item of the catalog lies within “{area.name}”. Check the mask.")
    named = {
        source.uri: (source, identify(declared_by_name(source), options.sensor))
        for source in near
        if whole_path(source.uri) not in picked
    }
    files = sorted(named.values(), key=lambda file: _place_in_series(*file))
    known = [facts for source, facts in files if _is_known(source, facts)]
    bands, wanted = options.bands, _wanted(purpose)
    if known and len(known) == len(files) and not picked:
        variables = list(dict.fromkeys(_ground(known)))
        if bands:
            bands = ", ".join(_as_names(bands, variables))
            wanted = set(_variables_named(bands, known))
    needed = []
    for source, facts in files:
        reason = ""
        if _is_known(source, facts):
            reason = _why_not(facts, wanted, bands, options, purpose)
        if reason in (_MINOR, _AUXILIARY):
            left_out.add(reason, [short_name(facts)])
        if not reason:
            needed.append(source)
    chosen = [item for item in given if not isinstance(item, str)]
    return Needed([*chosen, *needed], bool(files), bands)


def without_masks(needed: Needed, masks: Sequence[Source]) -> Needed:
    """A folder may hold the very files that were given as cloud masks."""
    paths = _paths_of(masks)

    def is_listed_mask(raster: RasterSource | Layer) -> bool:
        if not isinstance(raster, RasterSource) or not raster.drivers:
            return False
        return whole_path(raster.uri) in paths

    others = [raster for raster in needed.rasters if not is_listed_mask(raster)]
    return needed._replace(rasters=others or needed.rasters)


def _paths_of(sources: Sequence[Source]) -> set[str]:
    """On Windows QGIS writes a path with forward slashes, and a folder's listing does not."""
    return {whole_path(source.uri) for source in sources if isinstance(source, RasterSource)}


def _is_known(source: RasterSource, facts: BandFacts) -> bool:
    """Whether its name tells what its one band is."""
    says_what = is_measure(facts.label.variable) or facts.role is not BandRole.GROUND
    return says_what and (facts.is_of_product or len(source.stated) == 1)


def _place_in_series(source: RasterSource, facts: BandFacts) -> tuple[float, int]:
    if not _is_known(source, facts):
        return float("inf"), 0
    return facts.label.day or 0, _ORDER.get(facts.label.variable, len(_ORDER))


def _ground(known: Sequence[BandFacts]) -> list[str]:
    variables = [facts.label.variable for facts in known if facts.role is BandRole.GROUND]
    return sorted(variables, key=lambda variable: _ORDER.get(variable, len(_ORDER)))


def _wanted(purpose: Purpose) -> set[str]:
    colours = set(purpose.colours)
    return colours | set(NEAR_INFRARED if "nir" in colours else ())


def _is_in_model(facts: BandFacts, name: str, purpose: Purpose) -> bool:
    own = {facts.label.variable, facts.code} - {""}
    is_measured = facts.role in (BandRole.GROUND, BandRole.MINOR)
    return any(
        label.name == name or (is_measured and label.variable in own)
        for label in purpose.model_bands
    )


def _why_not(
    facts: BandFacts, wanted: set[str], bands: str, options: ImageOptions, purpose: Purpose
) -> str:
    if facts.label.variable in wanted or _is_in_model(facts, facts.label.name, purpose):
        return ""
    if facts.role is BandRole.MASK:
        return _AUXILIARY if options.exclude_kind is MaskKind.NONE else ""
    if facts.role is BandRole.AUXILIARY:
        return _AUXILIARY
    if wanted:
        return "not chosen"
    has_names = re.search("[a-zA-Z]", bands)
    return _MINOR if facts.role is BandRole.MINOR and not has_names else ""


def short_name(facts: BandFacts) -> str:
    """Without the scene's identifier, which would fill a message."""
    name = facts.label.name or f"band {facts.declared.number}"
    if facts.role is BandRole.MINOR:
        return facts.label.variable
    name = re.sub(r"_[126]0m$", "", APPEEARS_ENDING.sub("", name))
    return _SCENE_IDENTIFIER.sub("", name)


def _items(text: str) -> list[str | int]:
    """The numbers and the names in a list such as "1-3, nir"."""
    items: list[str | int] = []
    for item in filter(None, map(str.strip, re.split("[,;]", text))):
        has_letters = re.search(r"[^\W\d]", item)
        items += [item] if has_letters else whole_numbers(item, "Bands", MAX_BANDS)
    return list(dict.fromkeys(items))


def _as_names(text: str, variables: Sequence[str]) -> list[str]:
    """In a folder or a catalog, numbers count the bands of one scene."""
    items = _items(text)
    if beyond := [n for n in items if isinstance(n, int) and not 1 <= n <= len(variables)]:
        raise LandClassError(
            f"There is no band {listed(beyond)}: each scene has bands 1 to {len(variables)} "
            f"({listed(variables)})."
        )
    return [item if isinstance(item, str) else variables[item - 1] for item in items]


def _is_named(facts: BandFacts, item: str) -> bool:
    names = facts.label.name, short_name(facts), facts.label.variable
    if item.casefold() in map(str.casefold, names):
        return True
    is_one_measure = len(words_of(item)) == 1 and is_measure(measure_in(item))
    return is_one_measure and measure_in(item) in (facts.label.variable, facts.code)


def _variables_named(text: str, known: Sequence[BandFacts]) -> list[str]:
    names = [str(item) for item in _items(text)]
    return [facts.label.variable for facts in known if any(_is_named(facts, n) for n in names)]


def chosen_bands(
    bands: Sequence[ImageBand],
    needed: Needed,
    options: ImageOptions,
    purpose: Purpose,
    left_out: LeftOut,
) -> list[ImageBand]:
    """Those under BANDS, or else those that measure the ground."""
    if needed.bands:
        return _listed_bands(bands, needed)
    if options.exclude_kind is MaskKind.NONE and not needed.is_listed:
        return list(bands)
    if purpose.is_early_model and len(bands) == len(purpose.model_bands) and not needed.is_listed:
        # It learnt every band, perhaps a mask among them, under names that were cut short.
        return list(bands)
    # Someone who picks a thermal band by hand means it. A whole download has by-products too.
    has_by_products = any(
        band.facts.role is BandRole.AUXILIARY and band.facts.product for band in bands
    )
    reasons = {BandRole.AUXILIARY: _AUXILIARY}
    if needed.is_listed or has_by_products:
        reasons[BandRole.MINOR] = _MINOR
    chosen: list[ImageBand] = []
    aside: list[ImageBand] = []
    for band, name in zip(bands, first_pieces(bands).names):
        is_used = band.facts.role not in (*reasons, BandRole.MASK)
        if is_used or _is_in_model(band.facts, name, purpose):
            chosen.append(band)
        else:
            aside.append(band)
    if not chosen:
        return list(bands)
    for band in aside:
        if band.facts.role in reasons:
            left_out.add(reasons[band.facts.role], [short_name(band.facts)])
    return chosen


def _listed_bands(bands: Sequence[ImageBand], needed: Needed) -> list[ImageBand]:
    """A name stands for that band on every date. Numbers count through all the rasters, or
    through one scene of a folder."""
    title, chosen = first_pieces(bands).title, []
    by_number = [[band] for band in bands]
    if needed.is_listed and len({band.label.day for band in bands}) > 1:
        by_number = _across_dates([band for band in bands if band.facts.role is BandRole.GROUND])
    items = _items(needed.bands)
    for item in items:
        if isinstance(item, str):
            matches = [band for band in bands if _is_named(band.facts, item)]
        else:
            matches = by_number[item - 1] if 1 <= item <= len(by_number) else []
        if not matches:
            names = dict.fromkeys(short_name(band.facts) for band in bands)
            raise LandClassError(
                f"There is no band {item}: {title} has bands 1 to {len(by_number)} "
                f"({listed(names)})."
            )
        chosen += matches
    chosen = list(dict.fromkeys(chosen))
    if len(chosen) > len(items):
        chosen.sort(key=lambda band: band.label.day or float("inf"))
    return chosen


def _across_dates(bands: Sequence[ImageBand]) -> list[list[ImageBand]]:
    groups: dict[object, list[ImageBand]] = {}
    for band in bands:
        variable = band.label.variable
        key = variable if is_measure(variable) else (variable, band.pieces[0].band.number)
        groups.setdefault(key, []).append(band)
    return list(groups.values())


def with_near_infrared(bands: Sequence[ImageBand]) -> list[ImageBand]:
    """Where no band is called nir, the next best is."""
    variables = {band.label.variable for band in bands}
    best = next((variable for variable in NEAR_INFRARED if variable in variables), "nir")
    return [
        replace(band, label=replace(band.label, variable="nir"))
        if band.label.variable == best
        else band
        for band in bands
    ]
