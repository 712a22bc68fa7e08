"""The units of a band: those that its metadata state, or else its product's."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from datetime import date

from ..prepare.products import SENTINEL2_OFFSET, TEN_THOUSANDTHS
from ..prepare.units import Conversion, Unit
from ..prepare.words import INDEX_NAMES, THERMAL, is_reflective
from .band_facts import ID_KEYS, OFFSET_KEYS, BandFacts, Declared

_SPECIFICATION = "the product's specification"
_OFFSET_SINCE = date(2022, 1, 25).toordinal()


def with_units(facts: BandFacts) -> BandFacts:
    declared, product = facts.declared, facts.product
    facts = replace(facts, nodata=declared.value("NODATA", "SPECIAL_VALUE_NODATA"))
    if facts.nodata is None and product and (declared.is_integer or (product.fill or 0) < 0):
        is_index = product.index_fill is not None and _natural_unit(facts) is not Unit.REFLECTANCE
        facts = replace(facts, nodata=product.index_fill if is_index else product.fill)
    options: tuple[Conversion, ...]
    if stated := _stated_conversion(facts):
        conversion, source = stated
        is_certain = declared.is_integer or conversion == _as_shown(declared, conversion.unit)
        options = (conversion,)
        if not is_certain:
            # Floats may have been converted already, and kept their metadata.
            options += (Conversion(unit=conversion.unit),)
        return replace(facts, conversions=options, units_source=source, is_certain=is_certain)
    options = _specified_conversions(facts)
    if not options:
        return facts
    is_certain = declared.is_integer and len(options) == 1 and not options[0].offset
    if options[0].unit is Unit.KELVIN:
        # The values say nothing that could rule a temperature's scale out.
        is_certain = True
        if not declared.is_integer:
            options = ()
    elif not declared.is_integer:
        # Floats may have been converted already.
        unit = Unit.INDEX if options[0].unit is Unit.INDEX else Unit.REFLECTANCE
        options += (Conversion(unit=unit),)
    is_certain &= facts.is_of_product
    return replace(facts, conversions=options, units_source=_SPECIFICATION, is_certain=is_certain)


def _as_shown(declared: Declared, unit: Unit) -> Conversion:
    return Conversion(declared.scale, declared.offset, unit)


def _natural_unit(facts: BandFacts) -> Unit:
    variable = facts.label.variable
    if variable in THERMAL:
        return Unit.KELVIN
    if variable in INDEX_NAMES:
        return Unit.INDEX
    return Unit.REFLECTANCE if is_reflective(variable) else Unit.STORED


def _stated_conversion(facts: BandFacts) -> tuple[Conversion, str] | None:
    declared, product, unit = facts.declared, facts.product, _natural_unit(facts)
    if declared.unit in [known.value for known in Unit if known is not Unit.STORED]:
        return _as_shown(declared, Unit(declared.unit)), "the file's tags"
    is_applied = declared.text("OFFSET_APPLIED") == "True"
    if declared.scale != 1 or declared.offset != 0:
        if not (product and facts.is_of_product) or unit is Unit.STORED:
            return None
        if unit is Unit.KELVIN and product.thermal:
            return product.thermal, _SPECIFICATION
        # MODIS 13 divides by its scale_factor, where every other product multiplies.
        scale = 1 / declared.scale if declared.scale >= 100 else declared.scale
        return Conversion(scale, 0 if is_applied else declared.offset, unit), "the file's tags"
    if (scale := declared.value("ASSET_SCALE") or 0) and unit is not Unit.KELVIN:
        offset = 0 if is_applied else declared.value("ASSET_OFFSET") or 0
        return _with_sun(Conversion(scale, offset, unit), facts), declared.source("ASSET_SCALE")
    if declared.bits > 8 and (shift := declared.value(*OFFSET_KEYS)) is not None:
        return Conversion(1e-4, shift * 1e-4), declared.source(*OFFSET_KEYS)
    if unit is Unit.REFLECTANCE and facts.is_of_product:
        return _calibration(facts)
    return None


def _calibration(facts: BandFacts) -> tuple[Conversion, str] | None:
    """By Landsat's MTL, or by PlanetScope's XML."""
    declared, product = facts.declared, facts.product
    if not product:
        return None
    numbers = [code for code, variable in product.bands.items() if variable == facts.label.variable]
    number = numbers[0][1:] if numbers else ""
    keys = f"REFLECTANCE_MULT_BAND_{number}", f"REFLECTANCE_COEFFICIENT_{declared.number}"
    scale = declared.value(*keys)
    # The MTL that comes with Collection 1's Level 2 is that of its Level 1.
    if not scale or product.reflectance == (TEN_THOUSANDTHS,):
        return None
    offset = declared.value(f"REFLECTANCE_ADD_BAND_{number}") or 0
    return _with_sun(Conversion(scale, offset), facts), declared.source(*keys)


def _with_sun(conversion: Conversion, facts: BandFacts) -> Conversion:
    """Level 1 has yet to be divided by the sine of the sun's elevation."""
    if not (facts.product and facts.product.is_level1):
        return conversion
    elevation = facts.declared.value("SUN_ELEVATION") or 0
    if elevation <= 0:
        return replace(conversion, unit=Unit.SUN_UNKNOWN)
    sine = math.sin(math.radians(elevation))
    return Conversion(conversion.scale / sine, conversion.offset / sine)


def _specified_conversions(facts: BandFacts) -> tuple[Conversion, ...]:
    declared, product, unit = facts.declared, facts.product, _natural_unit(facts)
    if not product or not product.reflectance or declared.scale != 1:
        return ()
    first = product.reflectance[0]
    if first.unit is Unit.EMBEDDING:
        return (first,) if declared.bits == 8 else ()
    if declared.bits == 8 and first.unit is not Unit.UNCALIBRATED:
        return ()
    if unit is Unit.KELVIN:
        return (product.thermal,) if product.thermal else ()
    if unit is Unit.INDEX:
        return (replace(first, unit=unit),) if product.index_fill is not None else ()
    if unit is Unit.STORED:
        return ()
    if SENTINEL2_OFFSET in product.reflectance:
        return _sentinel2_conversions(facts)
    if first.unit is Unit.SUN_UNKNOWN:
        return (_with_sun(first, facts),)
    return product.reflectance


def _sentinel2_conversions(facts: BandFacts) -> tuple[Conversion, ...]:
    declared = facts.declared
    if declared.text("OFFSET_APPLIED") == "True":
        return (TEN_THOUSANDTHS,)
    names = " ".join([declared.file_name, declared.text(*ID_KEYS), *declared.folders])
    named = re.search(r"MSIL\w\w_\d{8}T\d{6}_N(\d\d)\d\d", names)
    baseline = declared.value("PROCESSING_BASELINE") or (int(named[1]) if named else None)
    if baseline is not None:
        return (SENTINEL2_OFFSET if baseline >= 4 else TEN_THOUSANDTHS,)
    is_early = facts.label.day and facts.label.day < _OFFSET_SINCE
    return (TEN_THOUSANDTHS,) if is_early else (TEN_THOUSANDTHS, SENTINEL2_OFFSET)
