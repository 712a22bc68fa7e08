"""Short ways to declare parameters, and those that several algorithms share."""

from __future__ import annotations

from collections.abc import Sequence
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

from ..ui.text import tr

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
    return [_flagged(one, Qgis.ProcessingParameterFlag.Advanced) for one in parameters]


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


def numeric_field(name: str, label: str, help_text: str, many: bool = False) -> Parameter:
    kind = Qgis.ProcessingFieldParameterDataType.Numeric
    parameter = QgsProcessingParameterField(name, label, None, "INPUT", kind, many, True)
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


def choice(name: str, label: str, help_text: str, options: Sequence[str]) -> Parameter:
    """The first option is the default."""
    parameter = QgsProcessingParameterEnum(name, label, options, False, options[0], False, True)
    return helped(parameter, help_text)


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
            "standardize gives each band or field the same spread, none keeps their units, and "
            "range maps each onto 0 to 1."
        ),
        ("standardize", "none", "range"),
    )


def image(name: str = "INPUT") -> Parameter:
    return rasters(
        name,
        tr("Image"),
        tr("One multiband raster, or several rasters of one area. The finest sets the grid."),
    )


def image_options() -> list[Parameter]:
    return advanced(
        text(
            "BANDS",
            tr("Bands"),
            tr("Band numbers such as 1-5, 7, counted through all the rasters. Empty is all."),
        ),
        optional(source("MASK", tr("Mask polygons"), tr("Only pixels inside these are used."))),
        number(
            "NODATA",
            tr("Nodata value"),
            tr(
                "Nodata in every band, beside the rasters' own. "
                "It replaces the search for a zero border."
            ),
            None,
            -1e308,
            1e308,
        ),
        optional(
            raster("EXCLUDE_RASTER", tr("Exclusion raster"), tr("A cloud or quality raster."))
        ),
        integer(
            "EXCLUDE_BAND",
            tr("Exclusion band"),
            tr("The band of the exclusion raster that holds the codes."),
            1,
            1,
        ),
        text(
            "EXCLUDE_VALUES",
            tr("Values to exclude"),
            tr("Codes such as 2, 4, 8-10 whose pixels are left out. Empty is all but 0."),
        ),
    )


def polygon_values() -> list[Parameter]:
    return [
        numeric_field(
            "FIELDS", tr("Fields"), tr("Numeric fields that describe each feature."), True
        ),
        optional(
            rasters(
                "RASTERS",
                tr("Rasters"),
                tr("Each band's area-weighted mean in a feature is used like a field."),
            )
        ),
        *image_options(),
    ]


def sites(label: str, required: bool = False) -> list[Parameter]:
    layer = source(
        "SITES", label, tr("Points or polygons of known class, in any CRS."), POINTS_OR_POLYGONS
    )
    column = field(
        "CLASS_FIELD", tr("Class field"), tr("The sites' class: a name or a code."), "SITES"
    )
    return [layer, column] if required else [optional(layer), optional(column)]


def validation_results() -> list[QgsProcessingOutputNumber]:
    return [
        result("CV_OVERALL", tr("Overall accuracy, cross-validated over whole sites")),
        result("CV_CLASS_MEAN", tr("Class-mean accuracy, cross-validated over whole sites")),
    ]
