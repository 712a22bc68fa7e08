from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import by_position
from ...core.legend import classes_of
from ...core.regions.islands import FATES, Threshold, Thresholds, clean_classes
from ...geodata.output.vector_writer import VectorResult
from ...geodata.vector.units import read_units
from ...ui import styles
from ...ui.palettes import coloured
from ...ui.reports.cleanup import cleanup_report, cleanup_summary
from ...ui.reports.pictures import vector_picture
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import CLEANUP, Algorithm
from ..framework.job import Job
from ..framework.variables import has_variables, read_variables
from ..regions import shared, unit_inputs
from ..regions.shared import ThresholdOptions
from ..regions.unit_inputs import NeighbourOptions
from . import patch_options

_DEFAULTS = Thresholds(island=Threshold(0.25))


@dataclass(frozen=True)
class _Options:
    class_field: str
    protect: str
    cleanup: ThresholdOptions
    neighbours: NeighbourOptions


class CleanVector(Algorithm):
    ID = "cleanvector"
    TITLE = tr("Remove islands and barriers (vector)")
    GROUP = CLEANUP
    TAGS = tr("sieve,eliminate,minimum mapping unit,generalize,clean,islands,barriers")
    HELP = tr(
        "Absorbs the small patches of any polygon map, and thin strips if asked, into their "
        "surroundings.\n"
        "With fields or rasters, an island joins its most similar neighbour; without, the one with "
        "the longest shared border. The output keeps the class field as it is, and adds cleaned, "
        "the new class, and cleanup, which says whether a polygon was an island or a barrier."
    )

    def declare(self) -> list[Any]:
        return [
            p.source("INPUT", tr("Map"), tr("Polygons of classes, clusters or regions.")),
            p.field("CLASS_FIELD", tr("Class field"), tr("Each polygon's class or region.")),
            *shared.island_size(
                tr("Minimum mapping unit (empty for 25% of the mean patch)"), tr("Unit")
            ),
            shared.barriers(False),
            patch_options.protect(),
            *unit_inputs.main_variables(),
            *p.advanced(*shared.barrier_shape(), *unit_inputs.neighbours()),
            *unit_inputs.advanced_variables(),
            p.vector_output("OUTPUT", tr("Cleaned"), tr("Every feature, with its new class.")),
            p.report(),
            *shared.cleanup_results(),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options = job.options.read(_Options)
        thresholds = options.cleanup.thresholds(_DEFAULTS)
        features, monitor = job.layers.features("INPUT"), job.monitor
        legend, before = classes_of(features.column(options.class_field), monitor)
        legend = coloured(legend, job.layers.colours("INPUT"))
        variables = None
        if has_variables(job):
            fate = "They count with their neighbours' values"
            variables = read_variables(job, features, monitor.span(0.1, 0.3), fate, partial=True)
        graph_options = options.neighbours.graph_options()
        units = read_units(features, variables, graph_options, monitor.span(0.3, 0.6), before >= 0)
        classes = before[units.rows]
        protected = np.isin(classes, patch_options.protected_classes(options.protect, legend))
        cleaned = clean_classes(units.graph, classes, thresholds, protected)

        after = np.where(units.node >= 0, units.spread(cleaned.labels), before)
        columns = {
            "cleaned": by_position(legend.values, after),
            "cleanup": by_position(FATES, units.spread(cleaned.fate)),
        }
        result = VectorResult.extending(features, columns)
        job.outputs.vector("OUTPUT", result, monitor.span(0.7, 1))
        job.outputs.styles["OUTPUT"] = styles.categories(
            result.names["cleaned"], legend, bool(np.any(after < 0))
        )
        job.summary = cleanup_summary(cleaned.islands, cleaned.barriers)
        areas = [
            np.bincount(classes + 1, features.hectares, len(legend) + 1)[1:]
            for classes in (before, after)
        ]
        shared.name_losses(
            legend,
            areas[0],
            areas[1],
            "To keep them, protect them, or lower the minimum mapping unit.",
            monitor,
        )
        if job.outputs.wants("OUTPUT_HTML"):
            picture = vector_picture(features, after, legend.colours)
            job.outputs.report(
                cleanup_report(
                    cleaned.islands, cleaned.barriers, legend, areas[0], areas[1], picture
                )
            )
        return {
            "ISLANDS_REMOVED": cleaned.islands,
            "BARRIERS_REMOVED": cleaned.barriers,
            "FIELD": result.names["cleaned"],
        }
