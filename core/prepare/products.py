"""The products whose specifications are known. A new product is a new row of `PRODUCTS`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from ..choices import Choice
from .quality import MaskKind
from .units import Conversion, Unit


class Sensor(Choice):
    AUTO = "auto"
    SENTINEL2 = "sentinel2"
    LANDSAT8 = "landsat8"
    LANDSAT7 = "landsat7"
    MODIS = "modis"
    BGRN = "bgrn"
    RGBN = "rgbn"


@dataclass(frozen=True, eq=False)
class Product:
    name: str
    mark: str
    """A pattern for its names and identifiers, in which punctuation has become spaces."""
    bands: Mapping[str, str] = field(default_factory=dict)
    """What each band measures, by its number or by the maker's own word for it."""
    reflectance: tuple[Conversion, ...] = ()
    """If there are several, only metadata can tell which holds."""
    thermal: Conversion | None = None
    fill: float | None = None
    index_fill: float | None = None
    """Set if it has vegetation indices, whose fill differs from that of its reflectances."""
    darkest: float = -0.15
    """The atmospheric correction leaves no part of a scene darker than this."""
    layouts: tuple[str, ...] = ()
    """The usual orders of its bands in one file."""
    fmask: MaskKind | None = None
    sensor: Sensor | None = None
    is_sensor_only: bool = False
    """The name gives the sensor, and so the colours, but not how the values were processed."""
    is_optical: bool = True
    is_level1: bool = False
    """Its reflectance has yet to be divided by the sine of the sun's elevation."""
    goes_by_place: bool = False
    """Its bands are known by their place in the file, under `layouts`."""

    def codes_in_order(self, count: int) -> list[str]:
        """Such as b2, b3, b4 and b8, for a file of so many bands. Empty if no layout has them."""
        layouts = {len(layout.split()): layout.split() for layout in self.layouts}
        return [f"b{number}" for number in layouts.get(count, [])]


def _bands(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


_OLI = _bands(
    "b1=coastal b2=blue b3=green b4=red b5=nir b6=swir1 b7=swir2 b8=pan b9=cirrus b10=thermal "
    "b11=thermal2 nir08=nir"
)
_TM = _bands("b1=blue b2=green b3=red b4=nir b5=swir1 b6=thermal b7=swir2 b8=pan nir08=nir")
_MSI = _bands(
    "b1=coastal b2=blue b3=green b4=red b5=rededge1 b6=rededge2 b7=rededge3 b8=nir b8a=nir08 "
    "b9=vapour b10=cirrus b11=swir1 b12=swir2"
)
# HLS matches Sentinel-2's narrow band 8A, and not band 8, to Landsat's near infrared.
_HLS_MSI = {**_MSI, **_bands("b8a=nir nir08=nir b8=broadnir")}
_MODIS = _bands("b1=red b2=nir b3=blue b4=green b5=nir12 b6=swir1 b7=swir2 mir=swir2")

TEN_THOUSANDTHS = Conversion(1e-4)
SENTINEL2_OFFSET = Conversion(1e-4, -0.1)
"""From processing baseline 04.00 on."""
LANDSAT_LEVEL2 = Conversion(2.75e-5, -0.2)
_LANDSAT_KELVIN = Conversion(0.00341802, 149, Unit.KELVIN)
_UNCALIBRATED = Conversion(unit=Unit.UNCALIBRATED)

# As USGS, AppEEARS and people write them.
_OLI_NAME = r"(L[COT]0?[89]|L0[89] 002|landsat ?[89])"
_TM_NAME = r"(LE0?7|LT0?[45]|L0[457] 002|landsat ?[457])"
_TILE, _MOMENT = r"T\d\d[A-Z]{3}", r"\d{8}T\d{6}"

LANDSAT8 = Product(
    "Landsat 8 or 9",
    rf"{_OLI_NAME}(\d{{13}}|\b)",
    _OLI,
    (LANDSAT_LEVEL2, TEN_THOUSANDTHS),
    layouts=("2 3 4 5", "2 3 4 5 6 7", "1 2 3 4 5 6 7", "1 2 3 4 5 6 7 10"),
    sensor=Sensor.LANDSAT8,
    is_sensor_only=True,
)
LANDSAT7 = replace(
    LANDSAT8,
    name="Landsat 4, 5 or 7",
    mark=rf"{_TM_NAME}(\d{{13}}|\b)",
    bands=_TM,
    layouts=("1 2 3 4", "1 2 3 4 5", "1 2 3 4 5 7", "1 2 3 4 5 6 7"),
    sensor=Sensor.LANDSAT7,
)
SENTINEL2 = Product(
    "Sentinel-2",
    rf"S2[A-D]?\b|{_TILE}\b|sentinel ?2|B8A\b|QA60\b|SCL\b|MSK CLASSI\b",
    _MSI,
    (TEN_THOUSANDTHS, SENTINEL2_OFFSET),
    darkest=-0.03,
    layouts=(
        "2 3 4 8",
        "2 3 4 8 11 12",
        "2 3 4 5 6 7 8 8a 11 12",
        "1 2 3 4 5 6 7 8 8a 9 11 12",
        "1 2 3 4 5 6 7 8 8a 9 10 11 12",
    ),
    sensor=Sensor.SENTINEL2,
    is_sensor_only=True,
)
MODIS = Product(
    "MODIS",
    r"M[OYC]D43|sur refl",
    _MODIS,
    (TEN_THOUSANDTHS,),
    layouts=("1 2", "1 2 3 4 5 6 7"),
    sensor=Sensor.MODIS,
    is_sensor_only=True,
)


def _camera(sensor: Sensor, bands: str) -> Product:
    return Product("", "", _bands(bands), layouts=("1 2 3 4",), sensor=sensor, is_sensor_only=True)


BY_SENSOR = {
    Sensor.SENTINEL2: SENTINEL2,
    Sensor.LANDSAT8: LANDSAT8,
    Sensor.LANDSAT7: LANDSAT7,
    Sensor.MODIS: MODIS,
    Sensor.BGRN: _camera(Sensor.BGRN, "b1=blue b2=green b3=red b4=nir"),
    Sensor.RGBN: _camera(Sensor.RGBN, "b1=red b2=green b3=blue b4=nir"),
}


def _row(like: Product, name: str, mark: str, fill: float = 0, **facts: Any) -> Product:
    return replace(like, name=name, mark=mark, fill=fill, is_sensor_only=False, **facts)


_Facts = dict[str, Any]
_HLS: _Facts = {"reflectance": (TEN_THOUSANDTHS,), "fmask": MaskKind.HLS, "darkest": -0.15}
_C2_LEVEL2: _Facts = {"reflectance": (LANDSAT_LEVEL2,), "thermal": _LANDSAT_KELVIN}
_C1_LEVEL2: _Facts = {"reflectance": (TEN_THOUSANDTHS,), "thermal": Conversion(0.1, 0, Unit.KELVIN)}
_OLI_LEVEL1: _Facts = {
    "reflectance": (Conversion(2e-5, -0.1, Unit.SUN_UNKNOWN),),
    "is_level1": True,
}
_TM_LEVEL1: _Facts = {"reflectance": (_UNCALIBRATED,), "is_level1": True}
_PLANET: _Facts = {
    "bands": _bands("b1=coastal b2=blue b3=green1 b4=green b5=yellow b6=red b7=rededge b8=nir"),
    "layouts": ("2 4 6 8", "1 2 3 4 5 6 7 8"),
    "goes_by_place": True,
    "fill": 0,
}
_C2_MARK = r" (L2S[PR]\b|(CU|AK|HI) \d{6} \d{8} \d{8} 02\b|.*\bS[RT] B\d)"
_C1_MARK = r" (L1\w\w .*\b(sr|toa|bt) band ?\d|(CU|AK|HI) \d{6} \d{8} \d{8} C01\b)"
_HLS_KELVIN = Conversion(0.01, 273.15, Unit.KELVIN)

PRODUCTS = (
    # HLS comes first, because its metadata also name the Landsat or Sentinel scene behind it.
    _row(LANDSAT8, "HLS L30", r"HLS ?L30", -9999, thermal=_HLS_KELVIN, **_HLS),
    _row(SENTINEL2, "HLS S30", r"HLS ?S30", -9999, bands=_HLS_MSI, **_HLS),
    _row(LANDSAT8, "Landsat 8/9 Collection 2 Level 2", _OLI_NAME + _C2_MARK, 0, **_C2_LEVEL2),
    _row(LANDSAT7, "Landsat 4–7 Collection 2 Level 2", _TM_NAME + _C2_MARK, 0, **_C2_LEVEL2),
    _row(LANDSAT8, "Landsat 8 Collection 1 Level 2", _OLI_NAME + _C1_MARK, -9999, **_C1_LEVEL2),
    _row(LANDSAT7, "Landsat 4–7 Collection 1 Level 2", _TM_NAME + _C1_MARK, -9999, **_C1_LEVEL2),
    # Level 1 is scaled alike in both collections.
    _row(LANDSAT8, "Landsat 8/9 Level 1", rf"{_OLI_NAME} L1\w\w\b", **_OLI_LEVEL1),
    _row(LANDSAT7, "Landsat 4–7 Level 1", rf"{_TM_NAME} L1\w\w\b", **_TM_LEVEL1),
    _row(
        SENTINEL2,
        "Sentinel-2, Earth Search",
        rf"S2[A-D] T?\d\d?[A-Z]{{3}} (\d{{8}} \d+|{_MOMENT}) L(1C|2A)",
    ),
    _row(SENTINEL2, "Sentinel-2, Earth Engine", rf"{_MOMENT} {_MOMENT} {_TILE}\b"),
    # Planetary Computer keeps the names and the numbers of SAFE.
    _row(SENTINEL2, "Sentinel-2", rf"S2[A-D] MSIL(1C|2A)|S2MSI|{_TILE} {_MOMENT}"),
    _row(MODIS, "MODIS 09", r"M[OY]D09\w\w", -28672),
    _row(MODIS, "MODIS 43", r"MCD43[AC]4", 32767),
    _row(MODIS, "MODIS 13", r"M[OY]D13\w\w", -1000, index_fill=-3000),
    Product(
        "PlanetScope surface reflectance",
        r"(3B|3A|BGRN) (Analytic(MS)? )?SR\b",
        reflectance=(TEN_THOUSANDTHS,),
        **_PLANET,
    ),
    Product(
        "PlanetScope", r"(3B|3A|BGRN) (Analytic|udm2\b)", reflectance=(_UNCALIBRATED,), **_PLANET
    ),
    Product("Sentinel-1", r"S1[A-D] (IW|EW|SM|S[1-6])\b|RTC S1\b", fill=0, is_optical=False),
    Product(
        "AlphaEarth embeddings",
        r"A00 A01 A02 .*A63\b",
        reflectance=(Conversion(1 / 127.5, 0, Unit.EMBEDDING),),
        fill=-128,
        is_optical=False,
    ),
    # Earth Engine's band names, and those that 0.3.0 wrote, give the units but not the satellite.
    Product(
        "Landsat Collection 2 Level 2",
        r"S[RT] B\d+\b|Landsat SR\b",
        reflectance=(LANDSAT_LEVEL2,),
        thermal=_LANDSAT_KELVIN,
        fill=0,
    ),
    Product("Landsat Level 1", r"Landsat L1\b", fill=0, **_OLI_LEVEL1),
    LANDSAT8,
    LANDSAT7,
    SENTINEL2,
    MODIS,
)


@lru_cache(maxsize=4096)
def product_in(text: str) -> Product | None:
    spaced = re.sub(r"[\W_]+", " ", text)
    return next((row for row in PRODUCTS if re.search(rf"(?i)\b({row.mark})", spaced)), None)
