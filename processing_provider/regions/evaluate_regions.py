from __future__ import annotations

import re
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsWkbTypes

from ...core.arrays import Array, by_position
from ...core.errors import MAX_CLASSES, MAX_PAIR_TESTS, LandClassError, check_limit, counted
from ...core.legend import Legend, classes_of
from ...core.monitor import Monitor
from ...core.regions.anova import Evaluation, evaluate, explained_share
from ...core.regions.islands import PLAIN
from ...core.scaling import ScalingMethod
from ...geodata.vector.features import Features
from ...geodata.vector.units import read_removed
from ...geodata.vector.variables import Variables
from ...ui.palettes import coloured
from ...ui.reports.page import Page
from ...ui.reports.pictures import vector_picture
from ...ui.reports.profiles import add_profiles
from ...ui.reports.regions import CAVEAT, add_evaluation, add_measures
from ...ui.text import number, probability, tr
from ..framework import parameters as p
from ..framework.algorithm import REGIONS, Algorithm
from ..framework.job import Job
from ..framework.variables import has_variables, read_variables
from . import grouped_units, shared, unit_inputs
from .plan_measures import EvaluationOptions, measure_shapes, plan_summary, plan_table

_REGION_FIELD = re.compile(r"(sub)?region(_\d+)?")
_CLEANUP_FIELD = re.compile(r"cleanup(_\d+)?")
_TEST_RESULTS = ("R2", "F", "P_VALUE", "WILKS", "PILLAI")
_SHAPE_RESULTS = ("MEAN_COMPACTNESS", "CUT_EDGES", "BROKEN_REGIONS")


class EvaluateRegions(Algorithm):
    ID = "evaluateregions"
    TITLE = tr("Check regions or zones")
    GROUP = REGIONS
    TAGS = tr(
        "test whether regions differ,manova,anova,f-test,wilks,pillai,least-squares means,"
        "regionalization,plan,districts,deviation,contiguity,compactness,cut edges"
    )
    HELP = tr(
        "Measures the regions or zones of any plan, and tests whether they differ.\n"
        "Each one gets its total, its deviation from the mean, its pieces and its compactness. "
        "With fields or rasters, they are also compared with F-tests, and pair by pair. Regions "
        "that were built from the same values pass these tests even on noise. Variables that "
        "played no part in making the regions are the fairer test."
    )

    def declare(self) -> list[Any]:
        return [
            p.source("INPUT", tr("Units"), tr("Features with a region field."), p.ANY_ROWS),
            p.field("REGION_FIELD", tr("Region field"), tr("Each unit's region.")),
            unit_inputs.size_field(),
            *unit_inputs.main_variables(),
            p.number(
                "ALPHA",
                tr("Significance level"),
                tr("Two regions differ in a variable if the adjusted p-value is below this."),
                0.05,
                1e-12,
                0.5,
            ),
            *p.advanced(
                *unit_inputs.totals(),
                *unit_inputs.neighbours(),
                *unit_inputs.links(),
                unit_inputs.cleanup_field(
                    tr(
                        "Units for which it says island or barrier are left out of the means and "
                        "tests. Empty takes the field cleanup that follows a field region."
                    )
                ),
            ),
            *unit_inputs.advanced_variables(),
            p.table_output(
                "OUTPUT",
                tr("Pairs of regions"),
                tr("Differences and adjusted p-values. With no variables, a row for each region."),
            ),
            shared.outlines_output(
                "OUTPUT_REGIONS",
                tr("Regions"),
                tr("Dissolved, with their sizes, shapes and means."),
            ),
            grouped_units.neighbours_output(),
            p.report(),
            p.result("REGION_COUNT", tr("Number of regions")),
            p.result("SMALLEST", tr("Size of the smallest region")),
            p.result("LARGEST", tr("Size of the largest region")),
            p.result(
                "MAX_DEVIATION", tr("Greatest departure from the mean size, as a share of it")
            ),
            p.result("BROKEN_REGIONS", tr("Regions that are in more than one piece")),
            *grouped_units.shape_results(),
            p.result("R2", tr("R²: the share of the variation that lies between regions")),
            p.result("F", tr("F, from Wilks' lambda")),
            p.result("P_VALUE", tr("p-value of F")),
            p.result("WILKS", tr("Wilks' lambda")),
            p.result("PILLAI", tr("Pillai's trace")),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, features = job.options.read(EvaluationOptions), job.layers.features("INPUT")
        monitor, outputs, field = job.monitor, job.outputs, options.region_field
        legend, region = classes_of(features.column(field), monitor)
        if not len(legend):
            raise LandClassError(
                f"“{field}” is empty for every feature. Choose the field of the regions."
            )
        legend, variables = coloured(legend, job.layers.colours("INPUT")), None
        if has_variables(job, bool(options.size_field or options.totals)):
            check_limit(len(legend), MAX_CLASSES, "regions", f"Check that “{field}” holds regions.")
            variables = read_variables(
                job, features, monitor.span(0.1, 0.5), "They are left out of the tests"
            )
            variables = _without_removed(variables, features, options, monitor)
        table = plan_table(features, region, legend, variables, options, monitor)
        results = dict.fromkeys(_TEST_RESULTS + _SHAPE_RESULTS)

        # Finding the neighbours takes most of the time, and the tests alone do not need it.
        asks_for_shapes = job.layers.given("LINKS") or outputs.wants("OUTPUT_NEIGHBOURS")
        if _has_shapes(features) and (
            asks_for_shapes
            or options.size_field
            or not variables
            or outputs.wants("OUTPUT_REGIONS", "OUTPUT_HTML")
        ):
            table, shape_results = measure_shapes(job, features, region, table, options)
            results.update(shape_results)
        else:
            shared.refuse_unused(
                f"as “{features.name}” has no polygons or points",
                LINKS=job.layers.given("LINKS"),
                OUTPUT_NEIGHBOURS=outputs.wants("OUTPUT_NEIGHBOURS"),
            )
            outputs.table("OUTPUT_REGIONS", table.columns())
        size = np.nan_to_num(table.measures["total"])
        furthest = np.abs(table.measures["deviation"]).max()
        results.update(
            REGION_COUNT=len(legend),
            SMALLEST=size.min(),
            LARGEST=size.max(),
            MAX_DEVIATION=furthest,
        )
        job.summary = conclusion = plan_summary(table, results)
        figures = {"regions": number(len(legend))}

        if variables:
            evaluation, tested = _test(variables, region, field)
            r_squared = _r_squared(variables, region, options.neighbours.scaling, monitor)
            wilks = evaluation.wilks
            results.update(
                R2=r_squared,
                F=wilks.f,
                P_VALUE=wilks.p,
                WILKS=wilks.statistic,
                PILLAI=evaluation.pillai.statistic,
            )
            outputs.table(
                "OUTPUT", _pairs(evaluation, legend.subset(tested), variables.names, options.alpha)
            )
            figures = {"R²": f"{r_squared:.4f}", "F": number(wilks.f), "p": probability(wilks.p)}
            monitor.info(conclusion)
            monitor.info(CAVEAT)
            job.summary = ", ".join(f"{name} {value}" for name, value in figures.items()) + "."
            conclusion = (
                f"The {len(tested)} regions hold {r_squared:.1%} of the variation. {CAVEAT}"
            )
        else:
            outputs.table("OUTPUT", table.columns())
            outputs.titles["OUTPUT"] = f"Table of {counted(len(legend), 'region')}"

        if outputs.wants("OUTPUT_HTML"):
            if results["CUT_EDGES"] is not None:
                figures["mean compactness"] = f"{results['MEAN_COMPACTNESS']:.3f}"
                figures["cut edges"] = number(results["CUT_EDGES"])
            page = Page(
                "Whether the regions differ" if variables else "The plan", conclusion, figures
            )
            page.map(vector_picture(features, region, legend.colours, legend.values), legend)
            add_measures(page, table)
            if variables:
                add_profiles(page, "region", legend, variables.labels, table.profile())
                add_evaluation(
                    page, evaluation, legend.subset(tested), variables.names, options.alpha
                )
            outputs.report(page)
        return results


def _has_shapes(features: Features) -> bool:
    return (
        features.are_polygons
        or QgsWkbTypes.geometryType(features.wkb_type) == Qgis.GeometryType.Point
    )


def _cleanup_field_of(features: Features, region_field: str) -> str:
    """Our own regions are followed by their field `cleanup`. Either name may have got a number."""
    fields = features.fields.names()[features.fields.lookupField(region_field) :]
    for place, name in enumerate(fields):
        if not _REGION_FIELD.fullmatch(name):
            return name if place and _CLEANUP_FIELD.fullmatch(name) else ""
    return ""


def _without_removed(
    variables: Variables, features: Features, options: EvaluationOptions, monitor: Monitor
) -> Variables:
    field = options.cleanup_field or _cleanup_field_of(features, options.region_field)
    removed = read_removed(features, field) != PLAIN
    if not removed.any():
        return variables
    monitor.info(
        f"Units that “{field}” marks as islands or barriers are left out of the means and tests: "
        f"{removed.sum():,}."
    )
    return variables.without_rows(removed)


def _test(variables: Variables, region: Array, field: str) -> tuple[Evaluation, Array]:
    """And the regions that took part."""
    used = variables.complete & (region >= 0)
    present, labels = np.unique(region[used], return_inverse=True)
    if not 2 <= len(present) < used.sum():
        raise LandClassError(
            f"“{field}” puts {int(used.sum())} units in {len(present)} regions. The tests need "
            "at least two regions, and more units than regions."
        )
    cells = len(present) * (len(present) - 1) // 2 * len(variables.names)
    check_limit(cells, MAX_PAIR_TESTS, "tests (pairs × variables)", "Choose fewer variables.")
    return evaluate(variables.values[used], labels), present


def _pairs(
    evaluation: Evaluation, legend: Legend, names: list[str], alpha: float
) -> dict[str, Any]:
    first, second, difference, adjusted = evaluation.pairs()
    return {
        "region_a": by_position(legend.values, first),
        "region_b": by_position(legend.values, second),
        "alike_in": np.sum(~(adjusted < alpha), axis=1),
        **{f"diff_{name}": column for name, column in zip(names, difference.T)},
        **{f"p_{name}": column for name, column in zip(names, adjusted.T)},
    }


def _r_squared(
    variables: Variables, region: Array, scaling: ScalingMethod, monitor: Monitor
) -> float:
    """Gaps are filled as they are when regions are made, so that both report the same figure."""
    rows = variables.valued & (region >= 0)
    scaled = variables.scaled_without_gaps(scaling, rows, monitor)
    return explained_share(scaled[rows], np.unique(region[rows], return_inverse=True)[1])
