from __future__ import annotations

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
from ..framework.variables import has_variables, read_variables, scaling_inputs, variable_inputs
from ..regions import shared

_DEFAULTS = Thresholds(island=Threshold(0.25))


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
            p.source("INPUT", tr("Polygons"), tr("A map of classes, clusters or regions.")),
            p.field("CLASS_FIELD", tr("Class field"), tr("Each polygon's class or region.")),
            *shared.island_size("25%"),
            shared.barriers(False),
            *variable_inputs(),
            *p.advanced(*shared.barrier_shape(), *scaling_inputs(), *shared.neighbours()),
            p.vector_output("OUTPUT", tr("Cleaned"), tr("Every feature, with its new class.")),
            p.report(),
            *shared.cleanup_results(),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        features, monitor = job.layers.features("INPUT"), job.monitor
        legend, before = classes_of(features.column(job.options.text("CLASS_FIELD")), monitor)
        legend = coloured(legend, job.inputs.colours["INPUT"])
        variables = None
        if has_variables(job):
            fate = "They count with their neighbours' values"
            variables = read_variables(job, features, monitor.span(0.1, 0.3), fate, partial=True)
        graph_options = shared.read_neighbours(job)
        units = read_units(features, variables, graph_options, monitor.span(0.3, 0.6), before >= 0)
        found = clean_classes(
            units.graph, before[units.rows], shared.read_thresholds(job, _DEFAULTS)
        )

        after = np.where(units.node >= 0, units.spread(found.labels), before)
        columns = {
            "cleaned": by_position(legend.values, after),
            "cleanup": by_position(FATES, units.spread(found.fate)),
        }
        result = VectorResult.extending(features, columns)
        job.outputs.vector("OUTPUT", result, monitor.span(0.7, 1))
        job.outputs.styles["OUTPUT"] = styles.categories(
            result.names["cleaned"], legend, bool(np.any(after < 0))
        )
        job.summary = cleanup_summary(found.islands, found.barriers)
        areas = [
            np.bincount(m + 1, features.hectares, len(legend) + 1)[1:] for m in (before, after)
        ]
        shared.name_losses(job, legend, areas[0], areas[1], "To keep them, lower the island size.")
        if job.outputs.wants("OUTPUT_HTML"):
            picture = vector_picture(features, after, legend.colours)
            job.outputs.report(
                cleanup_report(found.islands, found.barriers, legend, areas[0], areas[1], picture)
            )
        return {
            "ISLANDS_REMOVED": found.islands,
            "BARRIERS_REMOVED": found.barriers,
            "FIELD": result.names["cleaned"],
        }
