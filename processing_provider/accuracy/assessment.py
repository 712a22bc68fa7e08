"""What assessing a raster and assessing polygons share: parameters, outputs and results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from qgis.core import QgsProcessingOutputVariant

from ...core.accuracy.estimators import UNDEFINED_ESTIMATE
from ...core.accuracy.interpreters import interpreter_agreement
from ...core.accuracy.result import VERDICTS, AccuracyResult
from ...core.errors import MAX_CLASSES, LandClassError
from ...core.legend import Legend
from ...core.monitor import Monitor
from ...geodata.accuracy.against_raster import against_raster
from ...geodata.accuracy.against_sites import against_sites
from ...geodata.accuracy.assessment import AssessmentOptions
from ...geodata.accuracy.interpretation import REFERENCE, SECOND_ANSWER, first_answers
from ...geodata.accuracy.maps import Map, RasterMap
from ...geodata.accuracy.sample_design import STRATUM_CLASS, Sampling, has_strata
from ...geodata.output.vector_writer import VectorResult
from ...ui import styles
from ...ui.palettes import coloured
from ...ui.reports.accuracy import accuracy_report
from ...ui.reports.accuracy_text import conclusion
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.job import Job
from ..framework.layers import Layers
from ..framework.site_inputs import SiteOptions, read_sites, site_inputs
from .maps import named_raster, read_merges, training_parameters, training_sites
from .zones import ReportingZoneOptions, read_zones, zone_inputs

TAGS = tr(
    "accuracy,confusion matrix,error matrix,kappa,olofsson,area estimation,validation,mcnemar"
)
HELP = tr(
    "Test sites that overlap the map's training sites are left out and counted. Points from “Draw "
    "sample points” give estimates for the whole map, and areas adjusted for its errors. Other "
    "sites give figures for those sites, with each whole site as the unit of uncertainty."
)
_VERDICT_COLOURS = ("#0072b2", "#8fbfdd", "#f5b971", "#d55e00")


@dataclass(frozen=True)
class AccuracyOptions:
    sites: SiteOptions
    second_class_field: str
    design: Sampling
    exclude_training: bool
    zones: ReportingZoneOptions


def declarations(second_map: Sequence[p.Parameter]) -> list[Any]:
    return [
        *site_inputs(tr("Test sites")),
        p.optional(
            p.raster("REFERENCE", tr("Or: reference raster"), tr("A raster of the true classes."))
        ),
        p.choice(
            "DESIGN",
            tr("How the sites were chosen"),
            tr(
                "auto recognises points from “Draw sample points”, and takes anything else as "
                "sites, which are areas that you chose. The others are probability samples."
            ),
            Sampling,
        ),
        *zone_inputs(tr("Districts or other polygons, to give each class's area in each.")),
        *p.advanced(
            p.optional(
                p.field(
                    "SECOND_CLASS_FIELD",
                    tr("Second interpreter's field"),
                    tr("Another person's classes for some of the sites. Empty is answer_2."),
                    "SITES",
                )
            ),
            *map(p.optional, second_map),
            p.optional(
                p.raster(
                    "STRATA",
                    tr("Strata"),
                    tr("The raster that a sample was stratified by, if not this map."),
                )
            ),
            p.table(
                "MERGE",
                tr("Classes to merge"),
                tr(
                    "A table with the columns class and merged. A further column, side, can limit "
                    "a row to the map or to the reference."
                ),
            ),
        ),
        *training_parameters(tr("Unticked, the figures are not independent.")),
        p.table_output(
            "OUTPUT", tr("Class accuracy"), tr("Rates, areas and intervals for each class.")
        ),
        p.table_output(
            "OUTPUT_MATRIX", tr("Error matrix"), tr("Rows are the map, columns the reference.")
        ),
        p.table_output(
            "OUTPUT_BY_ZONE", tr("Areas by zone"), tr("Each class's area and bounds in each zone.")
        ),
        p.vector_output("OUTPUT_ERRORS", tr("Errors"), tr("Where the map is right and wrong.")),
        p.report(),
        p.result("OVERALL", tr("Overall accuracy")),
        p.result("OVERALL_CI", tr("Overall accuracy, conventional 95% half-width")),
        p.result("OVERALL_LOW", tr("Overall accuracy, lower 95% bound")),
        p.result("OVERALL_HIGH", tr("Overall accuracy, upper 95% bound")),
        p.result("UNANSWERED", tr("Sample points with no answer")),
        p.result("OVERALL_WORST", tr("Overall accuracy if the map is wrong at all of those")),
        p.result("OVERALL_BEST", tr("Overall accuracy if it is right at all of those")),
        p.result("INTERPRETER_AGREEMENT", tr("Share of points on which two interpreters agree")),
        p.result("CLASS_MEAN", tr("Mean producer's accuracy")),
        p.result("KAPPA", tr("Kappa")),
        p.result("KAPPA_VARIANCE", tr("Variance of kappa")),
        p.result("QUANTITY", tr("Quantity disagreement")),
        p.result("ALLOCATION", tr("Allocation disagreement")),
        p.result("UNCLASSIFIED", tr("Unclassified share")),
        QgsProcessingOutputVariant(
            "INDEPENDENT", tr("Independent of the training (null if unknown)")
        ),
        p.result("CV_OVERALL", tr("The map's cross-validated accuracy")),
        p.result("DIFFERENCE", tr("The second map's overall accuracy less the first's")),
        p.result("DIFFERENCE_LOW", tr("Difference, lower 95% bound")),
        p.result("DIFFERENCE_HIGH", tr("Difference, upper 95% bound")),
        p.result("P_VALUE", tr("p-value of the difference")),
    ]


def _against_sites(
    layers: Layers,
    maps: Sequence[Map],
    given: AccuracyOptions,
    options: AssessmentOptions,
    monitor: Monitor,
) -> tuple[AccuracyResult, VectorResult | None]:
    expected = {*maps[0].legend.positions(), *options.merges.reference}
    sites = read_sites(layers, given.sites, monitor, expected=expected, unlabelled=None)
    features, field = sites.features, given.sites.class_field.lower()
    is_stratum = field in ("stratum", STRATUM_CLASS) and has_strata(features)
    if is_stratum or (field == "mapped" and features.has("verdict")):
        raise LandClassError(
            f"The field {field} of “{features.name}” holds what a map says, and not what is on the "
            "ground. Choose the field of true classes, such as reference."
        )
    strata = None
    if layers.given("STRATA"):
        strata = RasterMap(layers.class_raster("STRATA", MAX_CLASSES), monitor)
    result, errors = against_sites(
        maps, sites, kind=given.design, strata=strata, options=options, monitor=monitor
    )
    second_field = given.second_class_field
    if not second_field and field == REFERENCE and features.has(SECOND_ANSWER):
        second_field = SECOND_ANSWER
    if second_field:
        first, settled = first_answers(features, field)
        second = features.column(second_field)
        agreement = interpreter_agreement(first, second, settled, result.named_map_legend)
        result = replace(result, interpreters=agreement)
    return result, errors


def assess(job: Job, maps: Sequence[Map], picture: Callable[[Legend], str]) -> dict[str, Any]:
    given, layers = job.options.read(AccuracyOptions), job.layers
    if layers.given("SITES") == layers.given("REFERENCE"):
        raise LandClassError("Give either test sites or a reference raster.")
    zones = read_zones(layers, given.zones, maps[0], job.monitor)
    options = AssessmentOptions(
        merges=read_merges(layers),
        training=training_sites(layers, maps, job.monitor),
        exclude_training=given.exclude_training,
        with_errors=job.outputs.wants("OUTPUT_ERRORS"),
        context=layers.transform_context,
        zones=zones if len(zones) or job.outputs.wants("OUTPUT_BY_ZONE") else None,
    )
    if layers.given("SITES"):
        result, errors = _against_sites(layers, maps, given, options, job.monitor)
    elif given.design not in (Sampling.AUTO, Sampling.SITES) or layers.given("STRATA"):
        raise LandClassError("A sampling design needs its points. Give them as the test sites.")
    else:
        result, errors = against_raster(
            maps, named_raster(job.layers, "REFERENCE"), options, job.monitor
        )

    if result.by_zone:
        job.outputs.table("OUTPUT_BY_ZONE", result.by_zone.table(result.legend))
    job.outputs.table("OUTPUT", result.class_table())
    job.outputs.table("OUTPUT_MATRIX", result.matrix_table())
    if errors:
        job.outputs.vector("OUTPUT_ERRORS", errors, job.monitor.cancel_only())
        verdicts = Legend(tuple(range(len(VERDICTS))), tuple(VERDICTS), True, _VERDICT_COLOURS)
        job.outputs.styles["OUTPUT_ERRORS"] = styles.categories(errors.names["verdict"], verdicts)
    if job.outputs.wants("OUTPUT_HTML"):
        legend = coloured(result.named_map_legend, job.layers.colours("INPUT"))
        job.outputs.report(accuracy_report(result, picture(legend), legend))
    job.summary = f"Design: {result.method}. {conclusion(result)}"
    assessment, second = result.assessment, result.comparison
    unanswered, interpreters = result.unanswered, result.interpreters
    kappa = UNDEFINED_ESTIMATE if result.misses_most_classes else assessment.kappa
    return {
        "OVERALL": result.overall.value,
        "OVERALL_CI": result.overall.half_width,
        "OVERALL_LOW": result.overall.low,
        "OVERALL_HIGH": result.overall.high,
        "UNANSWERED": unanswered.points if unanswered else 0,
        "OVERALL_WORST": unanswered and unanswered.worst,
        "OVERALL_BEST": unanswered and unanswered.best,
        "INTERPRETER_AGREEMENT": interpreters and interpreters.share.value,
        "CLASS_MEAN": assessment.matrix.class_mean,
        "KAPPA": kappa.value,
        "KAPPA_VARIANCE": kappa.error**2,
        "QUANTITY": assessment.matrix.quantity,
        "ALLOCATION": assessment.matrix.allocation,
        "UNCLASSIFIED": assessment.matrix.unclassified,
        "INDEPENDENT": result.independent,
        "CV_OVERALL": result.cross_validated,
        "DIFFERENCE": second and second.difference.value,
        "DIFFERENCE_LOW": second and second.difference.low,
        "DIFFERENCE_HIGH": second and second.difference.high,
        "P_VALUE": second and second.p,
    }
