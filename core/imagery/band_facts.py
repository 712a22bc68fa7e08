"""What is stated of a band, and what follows from that."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from ..prepare.band_names import BandLabel
from ..prepare.products import Product
from ..prepare.quality import MaskKind
from ..prepare.units import Conversion

FOLDER = "the folders' names"
ID_KEYS = (
    *("PRODUCT_URI", "PRODUCT_TYPE", "LANDSAT_PRODUCT_ID", "SPACECRAFT_ID", "SPACECRAFT_NAME"),
    *("SHORTNAME", "LOCALGRANULEID", "ITEM_ID"),
)
OFFSET_KEYS = ("BOA_ADD_OFFSET", "RADIO_ADD_OFFSET")


class BandRole(Enum):
    GROUND = "measures the ground"
    MINOR = "of the air or of heat, or panchromatic"
    MASK = "a mask"
    AUXILIARY = "angles, quality and previews"


@dataclass(frozen=True)
class Declared:
    """All that is stated of one band."""

    description: str = ""
    file_name: str = ""
    """Without its ending. Behind a VRT it is the source's."""
    layer_name: str = ""
    """Set where the layer has no other band."""
    folders: tuple[str, ...] = ()
    """The nearest first."""
    number: int = 1
    siblings: tuple[str, ...] = ("",)
    """The descriptions of all bands of its file."""
    is_integer: bool = True
    bits: int = 16
    scale: float = 1.0
    offset: float = 0.0
    unit: str = ""
    colour: str = ""
    """By its wavelength."""
    day: int | None = None
    """By its own metadata, or by a time axis."""
    metadata: Mapping[str, str] = field(default_factory=dict)
    """The file's tags and what lies beside it, with keys in capitals."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """Where a key is from, if not from the file's tags."""
    is_picture: bool = False
    """Its file has wavelengths, or is tagged as red, green and blue."""
    is_mosaic: bool = False
    """It is a VRT's band, made of several files."""
    has_one_date: bool = True
    conflict: str = ""
    """Set if those files differ in their units."""

    def value(self, *keys: str) -> float | None:
        for key in keys:
            if re.fullmatch(r"\s*[-+]?\d{1,18}\.?\d*([Ee][-+]?\d\d?)?\s*", self.text(key)):
                return float(self.metadata[key])
        return None

    def text(self, *keys: str) -> str:
        return " ".join(self.metadata[key] for key in keys if key in self.metadata)

    def source(self, *keys: str) -> str:
        key = next(key for key in keys if key in self.metadata)
        return self.sources.get(key, "the file's tags")


@dataclass(frozen=True)
class BandFacts:
    declared: Declared = Declared()
    label: BandLabel = BandLabel("")
    role: BandRole = BandRole.GROUND
    product: Product | None = None
    code: str = ""
    """Its number on its sensor, such as b4, or else the measure that its name mentions."""
    date_source: str = ""
    masks: tuple[MaskKind, ...] = ()
    """The kinds of mask that it can be."""
    conversions: tuple[Conversion, ...] = ()
    """Those that it can have."""
    units_source: str = ""
    is_certain: bool = True
    """Whether its units hold whatever its values are."""
    nodata: float | None = None
    """Where it has no tag."""

    @property
    def is_of_product(self) -> bool:
        return self.product is not None and not self.product.is_sensor_only

    @property
    def stated_offset(self) -> float:
        """Sentinel-2's, in stored numbers, where the tags or the XML of this very file give it."""
        declared = self.declared
        is_plain = declared.is_integer and declared.scale == 1 and not declared.is_mosaic
        if not is_plain or self.role in (BandRole.MASK, BandRole.AUXILIARY):
            return 0.0
        return declared.value(*OFFSET_KEYS) or 0.0
