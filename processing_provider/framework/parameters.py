"""Short ways to declare parameters, and those that several algorithms share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from qgis.core import (
    Qgis,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)
from qgis.core import QgsProcessingParameterDefinition as Parameter

from ...core.choices import Choice
from ...core.scaling import STREAMED_SCALINGS
from ...ui.text import tr

Defined = TypeVar("Defined", bound=Parameter)

POLYGONS = (Qgis.ProcessingSourceType.VectorPolygon,)
POINTS_OR_POLYGONS = (Qgis.ProcessingSourceType.VectorPoint, *POLYGONS)
ANY_ROWS = (Qgis.ProcessingSourceType.Vector,)


def helped(parameter: Defined, help_text: str) -> Defined:
    parameter.setHelp(help_text)
    return parameter


def _flagged(parameter: Defined, flag: Qgis.ProcessingParameterFlag) -> Defined:
    parameter.setFlags(parameter.flags() | flag)
    return parameter


def optional(parameter: Defined) -> Defined:
    return _flagged(parameter, Qgis.ProcessingParameterFlag.Optional)


def advanced(*parameters: Parameter) -> list[Parameter]:
    return [_flagged(parameter, Qgis.ProcessingParameterFlag.Advanced) for parameter in parameters]


def raster(name: str, label: str, help_text: str) -> Parameter:
    return helped(QgsProcessingParameterRasterLayer(name, label), help_text)


def rasters(name: str, label: str, help_text: str) -> Parameter:
    kind = Qgis.ProcessingSourceType.Raster
    return helped(QgsProcessingParameterMultipleLayers(name, label, kind), help_text)


def source(name: str, label: str, help_text: str, kinds: Sequence[Any] = POLYGONS) -> Parameter:
    return helped(QgsProcessingParameterFeatureSource(name, label, list(kinds)), help_text)


def table(name: str, label: str, help_text: str) -> Parameter:
    return optional(source(name, label, help_text, ANY_ROWS))


def field(name: str, label: str, help_text: str, parent: str = "INPUT") -> Parameter:
    return helped(QgsProcessingParameterField(name, label, None, parent), help_text)


def fields(name: str, label: str, help_text: str) -> Parameter:
    kind = Qgis.ProcessingFieldParameterDataType.Any
    parameter = QgsProcessingParameterField(name, label, None, "INPUT", kind, True, True)
    return helped(parameter, help_text)


def numeric_field(name: str, label: str, help_text: str) -> Parameter:
    kind = Qgis.ProcessingFieldParameterDataType.Numeric
    parameter = QgsProcessingParameterField(name, label, None, "INPUT", kind, False, True)
    return helped(parameter, help_text)


def integer(
    name: str, label: str, help_text: str, default: int | None, low: int = 0, high: int = 2**31 - 1
) -> Parameter:
    kind = Qgis.ProcessingNumberParameterType.Integer
    parameter = QgsProcessingParameterNumber(name, label, kind, default, default is None, low, high)
    return helped(parameter, help_text)


def number(
    name: str, label: str, help_text: str, default: float | None, low: float = 0, high: float = 1e15
) -> Parameter:
    kind = Qgis.ProcessingNumberParameterType.Double
    parameter = QgsProcessingParameterNumber(name, label, kind, default, default is None, low, high)
    return helped(parameter, help_text)


def choice(name: str, label: str, help_text: str, choices: Iterable[Choice]) -> Parameter:
    """The first is the default."""
    options = [member.value for member in choices]
    parameter = QgsProcessingParameterEnum(name, label, options, False, options[0], False, True)
    return helped(parameter, help_text)


def several(name: str, label: str, help_text: str, choices: Iterable[Choice]) -> Parameter:
    """Any number of them."""
    options = [choice.value for choice in choices]
    return helped(
        QgsProcessingParameterEnum(name, label, options, True, None, True, True), help_text
    )


def flag(name: str, label: str, help_text: str, default: bool = True) -> Parameter:
    return helped(QgsProcessingParameterBoolean(name, label, default), help_text)


def text(name: str, label: str, help_text: str, default: str | None = None) -> Parameter:
    return helped(QgsProcessingParameterString(name, label, default, False, True), help_text)


def raster_output(name: str, label: str, help_text: str) -> Parameter:
    extra = name != "OUTPUT"
    parameter = QgsProcessingParameterRasterDestination(name, label, None, extra, not extra)
    return helped(parameter, help_text)


def vector_output(name: str, label: str, help_text: str, main: bool = False) -> Parameter:
    main = main or name == "OUTPUT"
    kind = Qgis.ProcessingSourceType.VectorAnyGeometry
    return helped(
        QgsProcessingParameterFeatureSink(name, label, kind, None, not main, main), help_text
    )


def table_output(name: str, label: str, help_text: str) -> Parameter:
    parameter = vector_output(name, label, help_text)
    parameter.setDataType(Qgis.ProcessingSourceType.Vector)
    return parameter


def model_output() -> Parameter:
    parameter = QgsProcessingParameterFileDestination(
        "OUTPUT_MODEL", tr("Saved model"), tr("JSON files (*.json)"), None, True, False
    )
    return helped(parameter, tr("For “Apply a saved model”, to map other scenes or tiles alike."))


def report() -> Parameter:
    parameter = QgsProcessingParameterFileDestination(
        "OUTPUT_HTML", tr("Report"), tr("HTML files (*.html)"), None, True
    )
    return helped(parameter, tr("One self-contained page with the figures, charts and settings."))


def result(name: str, label: str) -> QgsProcessingOutputNumber:
    return QgsProcessingOutputNumber(name, label)


def field_result() -> QgsProcessingOutputString:
    return QgsProcessingOutputString("FIELD", tr("Name of the field that holds the result"))


def seed() -> Parameter:
    return integer("SEED", tr("Random seed"), tr("The same seed gives the same result."), 0)


def scaling() -> Parameter:
    return choice(
        "SCALING",
        tr("Scaling"),
        tr(
            "standardize gives each band the same spread, none keeps their units, and "
            "range maps each onto 0 to 1."
        ),
        STREAMED_SCALINGS,
    )


def validation_results() -> list[QgsProcessingOutputNumber]:
    return [
        result("CV_OVERALL", tr("Overall accuracy, cross-validated over whole sites")),
        result("CV_CLASS_MEAN", tr("Class-mean accuracy, cross-validated over whole sites")),
    ]
