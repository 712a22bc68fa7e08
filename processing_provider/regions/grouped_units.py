"""What regions and zones of features share: their limits, their layers and their table."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Array, by_position, per_group
from ...core.cluster.profiles import profile_groups
from ...core.errors import LandClassError, listed
from ...core.legend import Legend
from ...core.regions.islands import FATES, NO_VALUE, PLAIN
from ...core.regions.limits import SizeLimits, UnmetLimit
from ...core.regions.refinement import DEFAULT_COMPACTNESS
from ...geodata.output.vector_writer import VectorResult
from ...geodata.vector.units import Units
from ...geodata.vector.variables import Variables
from ...ui import styles
from ...ui.palettes import distinct_colour, numbered_legend
from ...ui.reports.pictures import vector_picture
from ...ui.reports.regions import RegionTable
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.job import Job
from . import shared

WITHOUT_VALUES = "They go with their neighbours, count towards sizes, and are marked “no value”"
# With more regions than this, colours repeat, but never in neighbours.
_OWN_COLOURS = 20


def units_input() -> p.Parameter:
    return p.source(
        "INPUT",
        tr("Polygons or points"),
        tr("The units to group. Points are neighbours where no other lies between them."),
        p.POINTS_OR_POLYGONS,
    )


def size_field() -> p.Parameter:
    return p.numeric_field(
        "SIZE_FIELD",
        tr("Size field"),
        tr("Such as population. Without one, size is the count of units."),
    )


def min_size(label: str) -> p.Parameter:
    return p.number("MIN_SIZE", label, tr("The least total of the size field, or 0 for none."), 0)


def max_size(label: str) -> p.Parameter:
    return p.number(
        "MAX_SIZE", label, tr("The greatest total of the size field, or empty for none."), None
    )


def within_field() -> p.Parameter:
    return p.optional(
        p.field(
            "WITHIN_FIELD",
            tr("Keep within"),
            tr("A field, such as the state, whose borders are never crossed."),
        )
    )


def compactness() -> p.Parameter:
    return p.number(
        "COMPACTNESS",
        tr("Compactness (0 to 1)"),
        tr("0 follows the values wherever they lead; 1 gives the roundest shapes. In tenths."),
        DEFAULT_COMPACTNESS,
        0,
        1,
    )


def compactness_result() -> Any:
    return p.result("MEAN_COMPACTNESS", tr("Mean compactness (Polsby-Popper)"))


def read_sizes(job: Job) -> SizeLimits:
    return SizeLimits(job.options.number("MIN_SIZE"), job.options.number("MAX_SIZE") or np.inf)


@contextmanager
def naming_units(units: Units) -> Iterator[None]:
    """Say which features cannot meet a limit."""
    try:
        yield
    except UnmetLimit as unmet:
        where = ""
        if units.land.districts > 1:
            names = (units.districts[one] for one in np.unique(units.land.district[unmet.nodes]))
            where = f" (in {listed(names)})"
        raise LandClassError(
            f"{unmet.cause}: ids {units.ids(unmet.nodes)} of “{units.features.name}”{where}. "
            f"{unmet.remedy}"
        ) from None


@dataclass(frozen=True)
class Grouping:
    """Units in regions or zones."""

    noun: str
    """Which of the two, as the name of their field."""
    title: str
    units: Units
    variables: Variables | None
    labels: Array

    @cached_property
    def legend(self) -> Legend:
        legend = numbered_legend(self.title, int(self.labels.max()) + 1)
        if len(legend) <= _OWN_COLOURS:
            return legend
        colours = self.units.touching.contract(self.labels).colours()
        return replace(legend, colours=tuple(map(distinct_colour, colours.tolist())))

    @cached_property
    def table(self) -> RegionTable:
        units, graph, labels = self.units, self.units.graph, self.labels
        measures = {
            "units": np.bincount(labels[units.node[units.node >= 0]]),
            "total": np.bincount(labels, graph.size),
            "area_ha": np.bincount(labels, graph.area),
            "compactness": graph.compactness(labels),
        }
        values = self.variables.values if self.variables else np.empty((len(units.node), 0))
        district = per_group(labels, units.land.district)
        return RegionTable(
            self.noun,
            measures,
            variables=self.variables.labels if self.variables else [],
            means=units.means(values, labels),
            legend=self.legend,
            profile=lambda: profile_groups(
                units.spread(labels), values, len(self.legend), units.weight
            ),
            districts=by_position(units.districts, district) if units.land.districts > 1 else (),
        )

    @property
    def mean_compactness(self) -> float:
        return float(self.units.graph.compactness(self.labels).mean())

    def picture(self) -> str:
        return vector_picture(
            self.units.features, self.units.spread(self.labels), self.legend.colours, borders=True
        )

    def write_units(self, job: Job, columns: dict[str, Any]) -> VectorResult:
        """OUTPUT: every feature, with its number and these columns."""
        group = self.units.spread(self.labels)
        means = self.variables.raster_columns() if self.variables else {}
        job.monitor.check()
        numbers = by_position(self.legend.codes, group)
        job.monitor.check()
        result = VectorResult.extending(
            self.units.features, {self.noun: numbers, **columns, **means}
        )
        job.outputs.vector("OUTPUT", result, job.monitor.span(0.8, 0.9))
        job.outputs.styles["OUTPUT"] = styles.bordered(result.names[self.noun], self.legend)
        job.outputs.titles["OUTPUT"] = shared.counted(len(self.legend), self.noun)
        return result

    def write_outlines(self, job: Job, name: str) -> None:
        if job.outputs.wants(name):
            shapes = self.units.dissolved(self.labels, job.monitor.span(0.9, 1))
            shared.write_outlines(job, name, shapes, self.units.features.qgis_crs, self.table)


def fate_names(units: Units, fate: Array) -> list[str | None]:
    """What befell each feature, if anything."""
    fate = units.spread(fate)
    return by_position(FATES, np.where((fate == PLAIN) & (units.weight == 0), NO_VALUE, fate))
