from __future__ import annotations

from dataclasses import dataclass

import pytest
from qgis.core import QgsApplication, QgsProcessingContext

from landclass.core.prepare.indices import Index
from landclass.core.prepare.products import Sensor
from landclass.processing_provider.framework.options import Options


@dataclass(frozen=True)
class Greys:
    grey_min: float | None
    grey_max: float | None


@dataclass(frozen=True)
class Wanted:
    window: int
    sensor: Sensor
    indices: tuple[Index, ...]
    texture_bands: str
    greys: Greys


@dataclass(frozen=True)
class Mistyped:
    windwo: int


def options_of(**values):
    algorithm = QgsApplication.processingRegistry().algorithmById("landclass:derivebands")
    return Options(algorithm, values, QgsProcessingContext())


def test_parameters_become_typed_fields():
    options = options_of(SENSOR="modis", INDICES=["evi", "ndvi"], GREY_MIN=0, TEXTURE_BANDS=[1, 2])
    assert options.read(Wanted) == Wanted(
        5, Sensor.MODIS, (Index.EVI, Index.NDVI), "1,2", Greys(0.0, None)
    )


def test_an_undeclared_name_is_an_error():
    with pytest.raises(KeyError, match="WINDWO"):
        options_of().read(Mistyped)
