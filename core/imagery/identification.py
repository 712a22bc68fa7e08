"""From what a file declares of a band to what the band is. No pixel is looked at.

Each fact comes from the file and the metadata beside it, or else from the specification of the
product that those identify."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..prepare.band_names import BandLabel, is_placeholder, read_label
from ..prepare.dates import split_date
from ..prepare.products import BY_SENSOR, Product, Sensor, product_in
from ..prepare.quality import FMASKS, MaskKind, is_auxiliary, kinds_named
from ..prepare.words import SPECTRUM, THERMAL, is_measure, measure_in, words_of
from .band_facts import FOLDER, ID_KEYS, OFFSET_KEYS, BandFacts, BandRole, Declared
from .calibration import with_units

_DATE_KEYS = (
    *("DATE_ACQUIRED", "ACQUISITION_DATE", "ACQUISITIONDATETIME", "PRODUCT_START_TIME"),
    *("SENSING_TIME", "RANGEBEGINNINGDATE", "DATETIME", "DATE", "TIME"),
)
_NAME_KEYS = ("BAND_NAME", "BANDNAME", "NETCDF_VARNAME", "LONG_NAME")
_MINOR = ("pan", "cirrus", "vapour", *THERMAL)
_EARTH_ENGINE_HLS = re.compile(r"(\d_)*T\d\d[A-Z]{3}_\d{8}T\d{6}")
_OLI_ONLY = frozenset(("SR_B6", "ST_B10", "SR_QA_AEROSOL"))
_TM_ONLY = frozenset(("ST_B6", "SR_ATMOS_OPACITY", "SR_CLOUD_QA"))
_CLASSI_SNOW_BAND = 3
# Each colour's range and its middle, in micrometres.
_WAVELENGTHS = {
    "blue": (0.45, 0.485, 0.51),
    "green": (0.52, 0.56, 0.59),
    "red": (0.63, 0.66, 0.69),
    "nir": (0.76, 0.845, 0.90),
    "swir1": (1.55, 1.61, 1.75),
    "swir2": (2.08, 2.2, 2.35),
}


def colours_by_wavelength(micrometres: Sequence[float | None]) -> list[str]:
    """Of one file's bands, the one that is nearest to each colour gets its name."""
    colours = [""] * len(micrometres)
    known = [(at, length) for at, length in enumerate(micrometres) if length]
    for colour, (low, middle, high) in _WAVELENGTHS.items():
        away = {at: abs(length - middle) for at, length in known if low <= length <= high}
        for place in away:
            # A series has the same wavelength on each date.
            if away[place] == min(away.values()):
                colours[place] = colour
    return colours


def identify(declared: Declared, sensor: Sensor = Sensor.AUTO, code: str = "") -> BandFacts:
    """`sensor` and `code` are what the user states of the band."""
    product = _with_sensor(_product(declared), sensor)
    is_of_product = product is not None and not product.is_sensor_only
    names = _names(declared)
    name = next((name for name in names if _says_what(name, is_of_product)), "")
    masks = _mask_kinds(name, declared, product)
    code = code or _code_in_layout(declared, product) or measure_in(split_date(name)[1])
    variable = read_label(name or next(filter(_has_variable, names), ""), product).variable
    if code and not masks:
        variable = product.bands.get(code, code) if product else code
    # Several of Sentinel-2's bands lie in the near infrared, and their names tell them apart.
    if declared.colour and variable not in SPECTRUM:
        variable = declared.colour
    day, date_source = _day(declared, names)
    label = BandLabel(names[0] if names else "", variable, day)

    role = BandRole.GROUND
    if masks:
        role = BandRole.MASK
    elif is_auxiliary(name, is_of_product) or (is_of_product and _is_preview(declared)):
        role = BandRole.AUXILIARY
        if is_measure(variable):
            # The quality of a band, or its picture, is not that band.
            label = replace(label, variable="")
    elif is_of_product and _is_minor(variable, product):
        role = BandRole.MINOR
    if role is BandRole.GROUND and product and not is_measure(variable) and product.is_optical:
        # Such as a DEM in a scene's folder. Unnamed bands may be a stack of the product's.
        is_unnamed_stack = len(declared.siblings) > 1 and not variable
        if not is_unnamed_stack and declared.value(*OFFSET_KEYS) is None:
            product = None
    facts = _by_place_in_mask(BandFacts(declared, label, role, product, code, date_source, masks))
    return with_units(facts) if facts.role in (BandRole.GROUND, BandRole.MINOR) else facts


def _mask_kinds(name: str, declared: Declared, product: Product | None) -> tuple[MaskKind, ...]:
    kinds = kinds_named(name, product is not None and not product.is_sensor_only)
    if kinds == FMASKS and product and product.fmask:
        return (product.fmask,)
    # Earth Search's asset "cloud" is a probability, as only its file's name says.
    if kinds == (MaskKind.NONZERO,) and MaskKind.PROBABILITY in kinds_named(declared.file_name):
        return (MaskKind.PROBABILITY,)
    return kinds


def _is_preview(declared: Declared) -> bool:
    """A catalog gives Sentinel-2's true-colour picture the names of real bands."""
    return "tci" in words_of(declared.file_name)


def _has_variable(name: str) -> bool:
    return bool(read_label(name).variable)


def _names(declared: Declared) -> list[str]:
    """Those that can say what this very band is, the most telling first."""
    names = ["" if is_placeholder(declared.description) else declared.description]
    names += [declared.metadata.get(key, "") for key in _NAME_KEYS]
    names = [name for name in names if not is_placeholder(name)]
    if len(declared.siblings) == 1:
        return [name for name in (*names, declared.layer_name, declared.file_name) if name]
    # All bands of a file of masks are masks. That is not so of a stack that is named after a band.
    return [*names, declared.file_name] if _is_file_of_masks(declared) else names


def _is_file_of_masks(declared: Declared) -> bool:
    name = declared.file_name
    if any(map(measure_in, declared.siblings)):
        return False
    kinds = kinds_named(name)
    if kinds == (MaskKind.ZERO,) and declared.bits > 8 and "mask" not in name.casefold():
        # Such as summer_clear, a stack of which the clouds have been removed.
        return False
    return bool(kinds) or is_auxiliary(name, product_in(name) is not None)


def _says_what(name: str, is_of_product: bool) -> bool:
    is_mask = kinds_named(name, is_of_product)
    return bool(measure_in(name) or is_mask or is_auxiliary(name, is_of_product))


def _is_minor(variable: str, product: Product | None) -> bool:
    # Sentinel-2's coastal band has pixels of 60 m.
    coarse = product is not None and product.sensor is Sensor.SENTINEL2 and not product.fmask
    return variable in _MINOR or (coarse and variable == "coastal")


def _product(declared: Declared) -> Product | None:
    """A band's own name counts for most, then its file's, its metadata, its folders, and the
    names of the other bands in its file."""
    identifiers = declared.text(*ID_KEYS)
    if declared.value(*OFFSET_KEYS) is not None:
        identifiers += " S2MSI"
    clues = [declared.description, declared.file_name, declared.layer_name, identifiers]
    clues.append(_landsat_mark(declared))
    if hls := _hls_mark(declared):
        return product_in(hls)
    # A folder says nothing of a stack or a layer that was merely saved in it.
    if len(declared.siblings) == 1 or product_in(declared.file_name):
        clues += declared.folders
    sensor_only = without_colours = None
    for count in range(1, len(clues) + 1):
        # Identifiers come before band names, as they do in a product's file names.
        product = product_in(" ".join(reversed(clues[:count])))
        if product is None or (sensor_only and product.sensor is not sensor_only.sensor):
            continue
        if product.is_sensor_only:
            sensor_only = sensor_only or product
            continue
        # A name such as SR_B4 gives the units, and a later clue may add the satellite.
        lacks_colours = product.reflectance and not product.bands
        if not (lacks_colours and any(map(product_in, clues[count:]))):
            return product
        without_colours = product
    if without_colours:
        return without_colours
    among_bands = product_in(" ".join(declared.siblings[:64]))
    if among_bands and (among_bands.is_sensor_only or not among_bands.is_optical):
        return sensor_only or among_bands
    return sensor_only


def _landsat_mark(declared: Declared) -> str:
    """Earth Engine names the bands of all Landsats alike, but each sensor has some of its own."""
    is_oli = not _OLI_ONLY.isdisjoint(declared.siblings)
    is_tm = not _TM_ONLY.isdisjoint(declared.siblings)
    if is_oli == is_tm:
        return ""
    return "LC08" if is_oli else "LE07"


def _hls_mark(declared: Declared) -> str:
    """For HLS that has lost its file's name. Earth Engine's ids for it look like Sentinel-2's file
    names, but have no leading zeros in the bands' numbers."""
    if "HLS_PROCESSING_TIME" in declared.metadata:
        is_landsat = any(key.startswith("LANDSAT") for key in declared.metadata)
        return "HLS L30" if is_landsat else "HLS S30"
    scene = _EARTH_ENGINE_HLS.match(declared.description)
    prefix = scene[0] + "_" if scene else ""
    bands = {name.removeprefix(prefix) for name in declared.siblings if name.startswith(prefix)}
    has_angles = {"Fmask", "SZA"} <= bands
    if not has_angles and not (scene and bands & {"Fmask", "B2", "B3", "B4", "B5"}):
        return ""
    codes = set(map(measure_in, bands))
    # Landsat has no such bands, and never has a band 11 without its band 6 or 10.
    is_sentinel = codes & {"b8", "b8a", "b12"} or codes & {"b6", "b10", "b11"} == {"b11"}
    return "HLS S30" if is_sentinel else "HLS L30"


def _with_sensor(product: Product | None, sensor: Sensor) -> Product | None:
    """The stated sensor gives the colours. A product that it agrees with still gives the units."""
    if sensor is Sensor.AUTO or (product and product.sensor is sensor):
        return product
    stated = BY_SENSOR[sensor]
    if product and not product.sensor and not product.is_sensor_only:
        return replace(product, bands=stated.bands, layouts=stated.layouts)
    return stated


def _code_in_layout(declared: Declared, product: Product | None) -> str:
    """PlanetScope's bands go by their place, for their descriptions repeat a colour."""
    if not product or not product.goes_by_place:
        return ""
    codes = product.codes_in_order(len(declared.siblings))
    return codes[declared.number - 1] if codes and not _is_file_of_masks(declared) else ""


def _day(declared: Declared, names: list[str]) -> tuple[int | None, str]:
    # The last is for folders such as 2020/01/05.
    folders = [*declared.folders, "/".join(reversed(declared.folders[:3]))]
    # A listing puts the folder's or the item's name before a name such as B04.
    prefixes = tuple(filter(None, (*declared.folders[:1], declared.text("ITEM_ID"))))
    if declared.layer_name.startswith(prefixes):
        names = [name for name in names if name != declared.layer_name]
    metadata_day = split_date(declared.text(*_DATE_KEYS))[0]
    candidates = [
        (split_date(declared.description)[0], "the bands' names"),
        (declared.day, "the bands' metadata"),
        (split_date(" ".join([*names, declared.file_name]))[0], "the files' names"),
        (metadata_day, declared.source(*_DATE_KEYS) if metadata_day else ""),
        *((split_date(folder)[0], FOLDER) for folder in folders),
    ]
    if not declared.has_one_date:
        candidates = candidates[:1]
    return next(((day, source) for day, source in candidates if day), (None, ""))


def _by_place_in_mask(facts: BandFacts) -> BandFacts:
    """UDM2 says all in its first two bands, and the rest only tell why. Sentinel-2's MSK_CLASSI
    has cloud, cirrus and then snow, which is a cover."""
    declared = facts.declared
    is_udm2 = MaskKind.UDM2 in (*facts.masks, *kinds_named(declared.file_name))
    if is_udm2 and declared.number == 1:
        return replace(facts, role=BandRole.MASK, masks=(MaskKind.UDM2,))
    is_snow = "classi" in words_of(declared.file_name) and declared.number == _CLASSI_SNOW_BAND
    if is_udm2 or (is_snow and facts.masks):
        return replace(facts, role=BandRole.AUXILIARY, masks=())
    return facts
