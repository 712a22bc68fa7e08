"""Cloud and quality bands: which kind a name says one is, and which values it leaves out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..arrays import Array
from ..choices import Choice
from ..errors import listed
from .dates import split_date
from .words import is_measure, words_of


class MaskKind(Choice):
    AUTO = "auto"
    QA_PIXEL = "qa_pixel"
    SCL = "scl"
    QA60 = "qa60"
    HLS = "hls"
    FMASK = "fmask"
    PYTHON_FMASK = "python_fmask"
    NONZERO = "nonzero"
    NONE = "none"
    ZERO = "zero"
    PROBABILITY = "probability"
    PIXEL_QA = "pixel_qa"
    BQA = "bqa"
    UDM2 = "udm2"
    MODIS_RELIABILITY = "modis_reliability"
    MODIS_STATE = "modis_state"
    MODIS_VI_QUALITY = "modis_vi_quality"


@dataclass(frozen=True)
class MaskRule:
    """A pixel is left out if it meets any of these. With none of them, if it is not 0."""

    codes: Sequence[int] = ()
    bits: Sequence[int] = ()
    meaning: str = ""
    fields: Sequence[tuple[int, int]] = ()
    """Numbers of two bits each: the lower bit, and the value."""
    least: float | None = None

    def hits(self, values: Array) -> Array:
        if self.least is not None:
            return values >= self.least
        if not (self.codes or self.bits or self.fields):
            return values != 0
        if len(self.codes) > 8:
            hits = np.isin(values, self.codes)
        else:
            hits = np.zeros(values.shape, bool)
            for code in self.codes:
                hits |= values == code
        if self.bits or self.fields:
            with np.errstate(invalid="ignore"):
                flags: Array = values.astype(np.int64 if values.itemsize > 2 else np.uint16)
            wanted = np.array(sum(1 << bit for bit in self.bits), np.int64).astype(flags.dtype)
            hits |= (flags & wanted) != 0
            for bit, value in self.fields:
                hits |= (flags >> bit) & 3 == value
        return hits

    def __str__(self) -> str:
        lists = {"codes": self.codes, "bits": self.bits}
        text = " and ".join(f"{name} {listed(items)}" for name, items in lists.items() if items)
        if self.least is not None:
            text = f"{self.least:g} and over"
        return (text or "all values but 0") + (f" ({self.meaning})" if self.meaning else "")


# Snow and water are covers, and stay.
RULES = {
    MaskKind.QA_PIXEL: MaskRule((), (0, 1, 2, 3, 4), "fill, cloud edge, cirrus, cloud, shadow"),
    MaskKind.PIXEL_QA: MaskRule((), (0, 3, 5), "fill, shadow, cloud; also cirrus", [(8, 3)]),
    MaskKind.BQA: MaskRule((), (0, 4), "fill, cloud; also shadow, cirrus", [(7, 3), (11, 3)]),
    MaskKind.SCL: MaskRule((0, 1, 3, 8, 9, 10), (), "no data, defective, shadow, cloud, cirrus"),
    MaskKind.QA60: MaskRule((), (10, 11), "cloud, cirrus"),
    MaskKind.HLS: MaskRule((), (1, 2, 3), "cloud, its edge, shadow, fill"),
    MaskKind.FMASK: MaskRule((2, 4, 255), (), "shadow, cloud, fill"),
    MaskKind.PYTHON_FMASK: MaskRule((0, 2, 3), (), "fill, cloud, shadow"),
    MaskKind.UDM2: MaskRule((0,), (), "neither clear nor snow"),
    MaskKind.MODIS_RELIABILITY: MaskRule((-1, 3, 255), (), "fill, cloud"),
    MaskKind.MODIS_STATE: MaskRule(
        (), (2, 9, 10), "shadow, cirrus, cloud; also the cloudy and mixed states", [(0, 1), (0, 2)]
    ),
    MaskKind.MODIS_VI_QUALITY: MaskRule((), (1,), "cloudy or not produced"),
    MaskKind.PROBABILITY: MaskRule(meaning="percent probability of cloud", least=40),
    MaskKind.NONZERO: MaskRule(),
    MaskKind.ZERO: MaskRule((0,), (), "not valid"),
}
FMASKS = (MaskKind.FMASK, MaskKind.HLS, MaskKind.PYTHON_FMASK)
UNKNOWN_KIND = (MaskKind.AUTO,)
"""For a name such as "mask", which does not say whether 1 is good or bad."""
# The lower its rank, the more a mask knows. A scene uses its best.
RANKS = {
    MaskKind.PROBABILITY: 1,
    MaskKind.MODIS_VI_QUALITY: 1,
    MaskKind.BQA: 1,
    MaskKind.NONZERO: 2,
    MaskKind.QA60: 3,
    MaskKind.AUTO: 4,
}

_PRODUCTS_MASKS = {
    "qa pixel": (MaskKind.QA_PIXEL,),
    "pixel qa": (MaskKind.PIXEL_QA,),
    "bqa": (MaskKind.BQA,),
    "scl": (MaskKind.SCL,),
    "qa60": (MaskKind.QA60,),
    "cfmask|fmask4": (MaskKind.FMASK,),
    "fmask": FMASKS,
    "udm2": (MaskKind.UDM2,),
    "pixel reliability|summaryqa": (MaskKind.MODIS_RELIABILITY,),
    r"state (1km|[25]\d0m)|state ?qa|state flags": (MaskKind.MODIS_STATE,),
    "vi quality|detailedqa": (MaskKind.MODIS_VI_QUALITY,),
    "cldprb|cloud ?prob(ability)?": (MaskKind.PROBABILITY,),
    "msk classi (opaque|cirrus)": (MaskKind.NONZERO,),
}
_CLOUD = re.compile(r"\b(clouds?|clm|(cloud)?shadows?) ?(masks?)?$")
_VALID = re.compile(
    r"\b(data ?mask|is data|(valid(ity)?|clear( ?sky)?|good)( ?(masks?|pixels|data))?)$"
)
_CLOUD_FREE = re.compile(r"\b((no|without) ?clouds?|cloud ?(free|less)) ?masks?$")
_ANY_MASK = re.compile("masks?|qa|qa (band|mask)|quality (band|flags?|mask)")
# In such names a cloud is what was removed, or is counted.
_NOT_A_MASK = re.compile(
    r"\b(no|without|point|mean|max|min|median|total|percent|pct|count|n|num|annual|to) "
    r"(clouds?|valid|clear|good)\b|\bmasked\b"
)
_AUXILIARY = re.compile(
    r"\b(qa radsat|radsat qa|qa aerosol|qa lineage|sr aerosol|cloud qa|cfmask conf|atmos opacity"
    r"|qc (day|night)|fpar(lai|extra) qc|^dayofyear$"
    r"|st (qa|atran|cdist|[dtu]rad|emis|emsd)|aot|wvp|snw|qa[12]0|tci [rgb]|[sv][az]a"
    r"|(sun|solar|view|sensor|relative) ?(zenith|azimuth)( angle)?|composite day of the year)\b"
)
_PRODUCTS_AUXILIARY = re.compile(
    r"\b(msk \w+|tci|pvi|visual|thumb\w*|browse|preview|overview|udm|qc\w*|gflags|range|angle"
    r"|atran|cdist|[dtu]rad|emis|emsd|qa|snow|obscov|iobs|(orbit|granule) pnt|q scan|gm b\d"
    r"|num observations|day ?of ?(the )?year|szen|vzen|raz|mandatory quality"
    r"|s[oe][az]4|ls map|inc map|rtc\d\d .* (dem|area|rgb)$|opera .* mask$)\b"
)
# In a file's name a quality band comes last, but for a resolution or a word such as "clip".
_LAST_WORDS = 3
_SUFFIX = re.compile(r"\d+m?|clip(ped)?|crop(ped)?|subset|raw|r\d+(c\d+)?")
# What AppEEARS puts after a band's name: a Landsat region, the date, the area and a UTM zone.
APPEEARS_ENDING = re.compile(r"(_(CU|AK|HI))?_(doy\d+|\d{8}T\d{6})_aid\d+.*")
_CLASSI_FILE = re.compile(r"(?i)MSK_CLASSI_B00")


def _name_words(name: str) -> list[str]:
    """GDAL puts an explanation after a band's name, as in "SCL, Scene Classification"."""
    name = re.sub(r"^([A-Z]{3}), .*", r"\1", APPEEARS_ENDING.sub("", name))
    return words_of(split_date(name)[1])


def _without_suffixes(words: list[str]) -> str:
    while words and _SUFFIX.fullmatch(words[-1]) and words[-2:-1] != ["state"]:
        words = words[:-1]
    return " ".join(words)


@lru_cache(maxsize=4096)
def kinds_named(name: str, of_product: bool = False) -> tuple[MaskKind, ...]:
    """The kinds of mask that a name can mean. Most names mean none, and "Fmask" means three.
    In the name of a product's band, any words may follow that of its mask."""
    if _CLASSI_FILE.search(name):
        return (MaskKind.NONZERO,)
    words = _name_words(name)
    text = _without_suffixes(words)
    if _CLOUD_FREE.search(text):
        return (MaskKind.ZERO,)
    # Such as ndvi_scl_masked, which a quality band was applied to.
    if any(is_measure(word) and word != "cirrus" for word in words) or _NOT_A_MASK.search(text):
        return ()
    ending = text if of_product else " ".join(text.split()[-_LAST_WORDS:])
    for mark, kinds in _PRODUCTS_MASKS.items():
        if re.search(rf"\b({mark})\b", ending) and not _AUXILIARY.search(ending):
            return kinds
    if _CLOUD.search(text):
        return (MaskKind.NONZERO,)
    if _VALID.search(text):
        return (MaskKind.ZERO,)
    return UNKNOWN_KIND if _ANY_MASK.fullmatch(text) and not of_product else ()


def kinds_given(name: str) -> tuple[MaskKind, ...]:
    """As `kinds_named`, for a raster that is known to be a mask: any mention of cloud will do."""
    text = " ".join(_name_words(name))
    if kinds := kinds_named(name):
        return () if kinds == UNKNOWN_KIND else kinds
    if re.search(r"\b((no|without) ?clouds?|cloud ?(free|less)|valid|clear)\b", text):
        return (MaskKind.ZERO,)
    return (MaskKind.NONZERO,) if re.search(r"cloud|shadow|\bexclu|\binvalid\b", text) else ()


def is_auxiliary(name: str, of_product: bool) -> bool:
    """Whether a band describes the air, the angles or the processing, and not the ground."""
    words = _name_words(name)
    text = _without_suffixes(words)
    if of_product and _PRODUCTS_AUXILIARY.search(text):
        return True
    if any(map(is_measure, words)) and not of_product:
        return False
    return bool(_AUXILIARY.search(text) or re.search(r"\bmsk (snwprb|classi)\b", text))


def fmasks_possible(values: Array, nodata: float | None) -> list[MaskKind]:
    """The kinds of Fmask whose specifications allow these values and that nodata tag."""
    codes = {*np.unique(values).tolist(), *([] if nodata is None else [nodata])}
    kinds = []
    if nodata != 0 and codes <= {*range(5), 255}:
        kinds.append(MaskKind.FMASK)
    # HLS leaves its lowest bit unused, and sets it in its fill alone.
    if nodata != 0 and not any(code % 2 for code in codes - {255}):
        kinds.append(MaskKind.HLS)
    if codes <= set(range(6)):
        kinds.append(MaskKind.PYTHON_FMASK)
    return kinds or [MaskKind.HLS]


def rule_for(kind: MaskKind, codes: Sequence[int], bits: Sequence[int]) -> MaskRule:
    """The user's codes and bits, or else the kind's own."""
    if not codes and not bits:
        return RULES[kind]
    if kind is MaskKind.QA_PIXEL and codes and min(codes) >= 0 and 1 < max(codes) <= 32:
        # No pixel has so low a code, so these are bits: 3 and 4, or their values 8 and 16.
        are_powers_of_two = all(bin(code).count("1") == 1 for code in codes)
        as_values = are_powers_of_two and max(codes) >= 8
        meant = [code.bit_length() - 1 for code in codes] if as_values else codes
        return MaskRule(bits=sorted({*meant, *bits}), meaning="Landsat's QA_PIXEL holds bits")
    return MaskRule(codes, bits)
