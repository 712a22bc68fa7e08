"""What regions and zones of features share: their layers and their table."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from qgis.core import Qgis

from ...core.arrays import Array, by_position, per_group, ratio
from ...core.cluster.profiles import profile_groups
from ...core.errors import LandClassError, counted, listed
from ...core.legend import Legend
from ...core.monitor import Monitor
from ...core.regions.islands import FATES, NO_VALUE, PLAIN
from ...core.regions.limits import UnmetLimit
from ...core.zones.stability import stability
from ...geodata.output.vector_writer import VectorResult
from ...geodata.vector.features import Features
from ...geodata.vector.links import neighbour_lines
from ...geodata.vector.units import Units
from ...geodata.vector.variables import Variables
from ...ui import styles
from ...ui.palettes import distinct_colour, numbered_legend
from ...ui.reports.pictures import vector_picture
from ...ui.reports.regions import RegionTable
from ...ui.text import percent, tr
from ..framework import parameters as p
from ..framework.outputs import Outputs
from . import shared

WITHOUT_VALUES = "They go with their neighbours, count towards sizes, and are marked “no value”"
# With more regions than this, colours repeat, but never in neighbours.
_MAX_OWN_COLOURS = 20


def neighbours_output() -> p.Parameter:
    return p.vector_output(
        "OUTPUT_NEIGHBOURS",
        tr("Neighbours as lines"),
        tr("A line for each pair of neighbours. It can be edited, and given back as LINKS."),
    )


def shape_results() -> list[Any]:
    return [
        p.result("MEAN_COMPACTNESS", tr("Mean compactness (Polsby-Popper)")),
        p.result("CUT_EDGES", tr("Pairs of neighbouring units that are kept apart")),
    ]


def stability_result() -> Any:
    return p.result("STABILITY", tr("Share of the total size that stays with its core in a rerun"))


@contextmanager
def naming_units(units: Units) -> Iterator[None]:
    """Say which features cannot meet a limit."""
    try:
        yield
    except UnmetLimit as unmet:
        where = ""
        if units.land.districts > 1:
            districts = np.unique(units.land.district[unmet.nodes])
            where = f" (in {listed(by_position(units.districts, districts))})"
        raise LandClassError(
            f"{unmet.cause}: ids {units.ids(unmet.nodes)} of “{units.features.name}”{where}. "
            f"{unmet.remedy}"
        ) from None


def measure_stability(
    units: Units,
    labels: Array,
    solve: Callable[[int], Array],
    seed: int,
    reruns: int,
    monitor: Monitor,
) -> Array | None:
    """Of each node, under the seeds that follow the run's own."""
    if not reruns:
        return None
    size = units.graph.size
    shares = stability(labels, solve, range(seed + 1, seed + 1 + reruns), size, monitor)
    monitor.info(
        f"Under another seed, {percent(1 - np.average(shares, weights=size))} of the total size "
        "leaves its core on average. The field “stability” shows where."
    )
    return shares


@dataclass(frozen=True)
class Grouping:
    """Units in regions or zones."""

    noun: str
    """Which of the two, as the name of their field."""
    title: str
    units: Units
    variables: Variables | None
    labels: Array
    totals: dict[str, Array] = field(default_factory=dict)
    """Each group's sums and rates."""
    stability: Array | None = None
    """Of each node."""
    own_legend: Legend | None = None
    """Where the groups have numbers or names already."""

    @cached_property
    def legend(self) -> Legend:
        legend = self.own_legend or numbered_legend(self.title, int(self.labels.max()) + 1)
        if len(legend) <= _MAX_OWN_COLOURS and legend.colours:
            return legend
        colours = np.arange(len(legend))
        if len(legend) > _MAX_OWN_COLOURS:
            colours = self.units.touching.contract(self.labels).colours()
        return replace(legend, colours=tuple(map(distinct_colour, colours.tolist())))

    @cached_property
    def table(self) -> RegionTable:
        units, graph, labels = self.units, self.units.graph, self.labels
        measures = {
            "units": np.bincount(labels[units.node[units.node >= 0]]),
            "total": np.bincount(labels, graph.size),
            "area_ha": np.bincount(labels, graph.area),
            "compactness": units.touching.compactness(labels),
            **self.totals,
        }
        if self.stability is not None:
            measures["stability"] = ratio(
                np.bincount(labels, graph.size * self.stability), measures["total"]
            )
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

    def results(self) -> dict[str, Any]:
        touching = self.units.touching
        results = {
            "MEAN_COMPACTNESS": touching.compactness(self.labels).mean(),
            "CUT_EDGES": touching.cut_edges(self.labels),
        }
        if self.stability is not None:
            results["STABILITY"] = np.average(self.stability, weights=self.units.graph.size)
        return results

    def picture(self) -> str:
        return vector_picture(
            self.units.features.sketched(),
            self.units.spread(self.labels),
            self.legend.colours,
            self.legend.values,
        )

    def write_units(
        self, outputs: Outputs, source: Features, columns: dict[str, Any], monitor: Monitor
    ) -> VectorResult:
        """OUTPUT: every feature of the source, with its group and these columns."""
        group = self.units.spread(self.labels)
        monitor.check()
        columns = {self.noun: by_position(self.legend.values, group), **columns}
        if self.stability is not None:
            columns["stability"] = self.units.spread(self.stability, np.nan)
        for name, totals in self.totals.items():
            columns[name] = np.where(group >= 0, totals[group], np.nan)
        monitor.check()
        result = VectorResult.extending(source, columns)
        outputs.vector("OUTPUT", result, monitor)
        outputs.styles["OUTPUT"] = styles.bordered(result.names[self.noun], self.legend)
        outputs.titles["OUTPUT"] = counted(len(self.legend), self.noun)
        return result

    def write_outlines(self, outputs: Outputs, name: str, monitor: Monitor) -> None:
        if outputs.wants(name):
            shapes, crs = self.units.dissolved(self.labels, monitor), self.units.features.qgis_crs
            shared.write_outlines(outputs, name, shapes, crs, self.table, monitor)


def write_neighbours(
    outputs: Outputs, units: Units, labels: Array, id_field: str, monitor: Monitor
) -> None:
    if outputs.wants("OUTPUT_NEIGHBOURS"):
        lines, columns = neighbour_lines(units, id_field, monitor)
        is_cut = (labels[units.graph.first] != labels[units.graph.second]).astype(np.int32)
        result = VectorResult(
            {**columns, "cut": is_cut}, lines, Qgis.WkbType.LineString, units.features.qgis_crs
        )
        outputs.vector("OUTPUT_NEIGHBOURS", result, monitor.cancel_only())
        legend = Legend(
            (0, 1), (tr("Kept together"), tr("Kept apart")), colours=("#777777", "#d55e00")
        )
        outputs.styles["OUTPUT_NEIGHBOURS"] = styles.categories("cut", legend)


def fate_names(units: Units, fate: Array) -> list[str | None]:
    """The word for what befell each feature, if anything, from its position in FATES."""
    return by_position(FATES, np.where((fate == PLAIN) & (units.weight == 0), NO_VALUE, fate))
