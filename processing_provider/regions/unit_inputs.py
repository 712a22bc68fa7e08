"""The parameters that say what units are: their neighbours, sizes, weights and totals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import Qgis

from ...core.arrays import Array
from ...core.choices import Choice
from ...core.errors import LandClassError
from ...core.geometry.graph import Contiguity
from ...core.monitor import Monitor
from ...core.regions.refinement import DEFAULT_COMPACTNESS
from ...core.scaling import ScalingMethod
from ...core.zones.measures import known_sums, poisson_rates
from ...geodata.vector.features import Features
from ...geodata.vector.field_values import read_numbers
from ...geodata.vector.links import read_links
from ...geodata.vector.units import GraphOptions, Units, by_field
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.job import Job
from ..framework.layers import Layers
from ..framework.variables import scaling_inputs, variable_inputs
from .shared import refuse_unused


def units_input() -> p.Parameter:
    return p.source(
        "INPUT",
        tr("Polygons or points"),
        tr("The units to group. Points are neighbours where no other lies between them."),
        p.POINTS_OR_POLYGONS,
    )


def read_input(job: Job) -> Features:
    """Its geometries wait on disk, since the search needs only the graph."""
    source, context = job.inputs.sources["INPUT"], job.layers.transform_context
    return Features(source, context, job.monitor, job.scratch_file())


def _is_advanced(parameter: p.Parameter) -> bool:
    return bool(parameter.flags() & Qgis.ProcessingParameterFlag.Advanced)


def main_variables() -> list[p.Parameter]:
    return [parameter for parameter in variable_inputs() if not _is_advanced(parameter)]


def advanced_variables() -> list[p.Parameter]:
    """Most are about rasters and their clouds, so they follow an algorithm's own settings."""
    return [*p.advanced(*scaling_inputs()), *filter(_is_advanced, variable_inputs())]


def size_field() -> p.Parameter:
    return p.numeric_field(
        "SIZE_FIELD",
        tr("Size field"),
        tr("Such as population. Without one, size is the count of units."),
    )


def weight_field() -> p.Parameter:
    return p.numeric_field("WEIGHT_FIELD", tr("Weight field"), tr("Such as population."))


def chosen_measure(choice: Choice, field: str, choice_name: str, field_name: str) -> str:
    """As `GraphOptions` takes it. Naming a field is enough to choose it over the default."""
    is_default = choice is next(iter(type(choice)))
    if choice.value == "field" and not field:
        raise LandClassError(f"{choice_name} is set to a field. Choose the field ({field_name}).")
    if choice.value != "field" and not is_default:
        refuse_unused(f"while {choice_name} is “{choice}”", **{field_name: field})
    return by_field(field) or choice.value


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


def reruns() -> p.Parameter:
    return p.integer(
        "RERUNS",
        tr("Reruns to measure stability"),
        tr(
            "Another seed gives other borders. With 20, the field stability has the share of 20 "
            "other seeds under which a unit stays with the core of its region or zone."
        ),
        0,
        0,
        1000,
    )


def neighbours() -> list[p.Parameter]:
    return [
        p.choice(
            "CONTIGUITY",
            tr("Neighbours"),
            tr("rook needs a shared border; queen also accepts a shared corner."),
            Contiguity,
        ),
        p.number(
            "TOLERANCE",
            tr("Widest gap between neighbours (metres)"),
            tr("Empty bridges slivers only: 0.5% of the smaller polygon's side."),
            None,
        ),
    ]


@dataclass(frozen=True)
class NeighbourOptions:
    scaling: ScalingMethod
    contiguity: Contiguity
    tolerance: float | None
    nodata: float | None

    def graph_options(self, **measures: Any) -> GraphOptions:
        return GraphOptions(
            self.scaling, self.contiguity, self.tolerance, nodata=self.nodata, **measures
        )


def links() -> list[p.Parameter]:
    return [
        p.table(
            "LINKS",
            tr("Further neighbours"),
            tr(
                "Lines, such as ferries and bridges, whose ends make two units neighbours; or a "
                "table of pairs of ids, in the columns from and to."
            ),
        ),
        p.optional(
            p.field(
                "ID_FIELD",
                tr("Id field"),
                tr("Names the units in a table of pairs, and in the layer of neighbours."),
            )
        ),
        p.flag(
            "LINKS_ONLY",
            tr("Those are the only neighbours"),
            tr("For a layer of neighbours from which you have deleted some, as across a ridge."),
            False,
        ),
    ]


@dataclass(frozen=True)
class LinkOptions:
    id_field: str
    links_only: bool

    def applied(self, units: Units, layers: Layers, monitor: Monitor) -> Units:
        if not layers.given("LINKS"):
            refuse_unused("without further neighbours (LINKS)", LINKS_ONLY=self.links_only)
            return units
        given = layers.features("LINKS")
        pairs = read_links(given, layers.table_source("LINKS"), units, self.id_field, monitor)
        monitor.info(f"Pairs of neighbours from “{given.name}”: {len(pairs):,}.")
        return units.with_links(pairs, self.links_only)


def totals() -> list[p.Parameter]:
    return [
        p.fields(
            "SUM_FIELDS", tr("Fields to add up"), tr("Each one's total goes into a field sum_….")
        ),
        p.numeric_field(
            "RATE_COUNT",
            tr("Count for a rate"),
            tr("Such as cases. Gives rate, and its exact 95% interval in rate_low and rate_high."),
        ),
        p.numeric_field(
            "RATE_BASE",
            tr("Base of the rate"),
            tr(
                "Such as people or expected cases. The rate is the total count over the total base."
            ),
        ),
    ]


@dataclass(frozen=True)
class TotalOptions:
    sum_fields: tuple[str, ...]
    rate_count: str
    rate_base: str
    nodata: float | None

    def __bool__(self) -> bool:
        return bool(self.sum_fields or self.rate_count or self.rate_base)

    def read(self, features: Features, monitor: Monitor, more: Sequence[str] = ()) -> UnitTotals:
        """`more` fields are added up too."""
        if bool(self.rate_count) != bool(self.rate_base):
            raise LandClassError(
                "A rate needs both its count (RATE_COUNT) and its base (RATE_BASE)."
            )
        rated = [self.rate_count, self.rate_base] if self.rate_count else []
        summed = [*self.sum_fields, *more]
        values = {
            name: read_numbers(features, name, self.nodata, monitor)
            for name in dict.fromkeys(summed + rated)
        }
        for name, column in values.items():
            if name in rated and np.any(negative := column < 0):
                raise LandClassError(
                    f"“{name}” is negative for some features, so it gives no rate: "
                    f"ids {features.ids(negative)}. Correct those, or give their code as NODATA."
                )
            if name not in more and np.any(unknown := np.isnan(column)):
                left_out = "its totals and the rates" if name in rated else "its totals"
                monitor.warn(
                    f"“{name}” is NULL for some features, which are left out of {left_out}: "
                    f"ids {features.ids(unknown)}."
                )
        return UnitTotals({name: values[name] for name in summed}, [values[name] for name in rated])


@dataclass(frozen=True)
class UnitTotals:
    """What each feature adds to its group's totals."""

    summed: dict[str, Array]
    count_and_base: list[Array]
    """Empty if there is no rate."""

    def columns(self, group: Array, groups: int) -> dict[str, Array]:
        """`group` is each feature's, or -1."""
        columns = {
            f"sum_{name}": known_sums(group, values, groups) for name, values in self.summed.items()
        }
        if self.count_and_base:
            # A base without its count would lower the rate, and a count without its base raise it.
            group = np.where(np.isnan(self.count_and_base).any(axis=0), -1, group)
            rates = poisson_rates(
                *(known_sums(group, values, groups) for values in self.count_and_base)
            )
            columns.update(rate=rates.rate, rate_low=rates.low, rate_high=rates.high)
        return columns


def cleanup_field(help_text: str) -> p.Parameter:
    return p.optional(
        p.field("CLEANUP_FIELD", tr("Field that marks islands and barriers"), help_text)
    )
