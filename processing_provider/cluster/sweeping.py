"""What the sweeps over pixels and over features share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.cluster.labelling import PROBE_ROWS
from ...core.cluster.sweep import Sweep, SweepPlan
from ...core.errors import MAX_CLUSTERS, MAX_SWEEP_CELLS, LandClassError, check_limit, listed
from ...core.monitor import Monitor
from ...geodata.raster.image import whole_numbers
from ...ui.reports.sweep import recommendation, sweep_report
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.job import Job


@dataclass(frozen=True)
class SweepOptions:
    cluster_counts: str
    extend: bool
    repeats: int
    seed: int


def counts_input(default: str) -> p.Parameter:
    return p.text(
        "CLUSTER_COUNTS",
        tr("Numbers of clusters"),
        tr("A list such as 5, 10, 20 or 2-12."),
        default,
    )


def search_inputs() -> list[p.Parameter]:
    return p.advanced(
        p.flag(
            "EXTEND",
            tr("Try further numbers round the winner"),
            tr("Beyond the end of the list, and in its gaps. Untick to try only those listed."),
        ),
        p.integer("REPEATS", tr("Repeats"), tr("Runs of each setting, for the spread."), 3, 1, 50),
        p.seed(),
    )


def results() -> list[Any]:
    return [
        p.table_output("OUTPUT", tr("Sweep table"), tr("The figures for every setting.")),
        p.report(),
        p.result("BEST_CLUSTERS", tr("Recommended number of clusters")),
    ]


def listed_numbers(text: str, what: str) -> list[int]:
    return sorted(whole_numbers(text, what, MAX_SWEEP_CELLS))


def read_counts(options: SweepOptions, sizes: int = 1) -> list[int]:
    counts = listed_numbers(options.cluster_counts, tr("Numbers of clusters"))
    if not counts or counts[0] < 2:
        raise LandClassError("List numbers of clusters from 2 upwards.")
    check_limit(len(counts) * sizes, MAX_SWEEP_CELLS, "settings", "List fewer.")
    check_limit(counts[-1], MAX_CLUSTERS, "clusters", "Ask for fewer.")
    return counts


def plan(
    options: SweepOptions,
    counts: list[int],
    sizes: list[int],
    population: int,
    noun: str,
    monitor: Monitor,
) -> SweepPlan:
    """With no sample larger than the population, and at least two of it to a cluster."""
    if population < 4:
        raise LandClassError(
            f"Only {population} {noun} have values, which is too few to compare numbers of "
            "clusters. Give at least 4."
        )
    most = population // 2
    if counts[-1] > most:
        monitor.info(f"With {population:,} {noun}, no more than {most} clusters are tried.")
    return SweepPlan(
        counts=[count for count in counts if count <= most] or [most],
        sizes=sorted({min(size, population) for size in sizes}),
        population=population,
        repeats=options.repeats,
        seed=options.seed,
        extend=options.extend,
    )


def probe(pool: Array, plan: SweepPlan) -> Array:
    """The rows on which every fit is judged, in random order."""
    rng = np.random.default_rng([plan.seed, plan.repeats])
    return pool[rng.permutation(len(pool))[:PROBE_ROWS]]


def finish(job: Job, sweep: Sweep, of_pixels: bool) -> None:
    _remark_on_range(sweep, job.monitor)
    sizes = sweep.plan.sizes
    columns = {
        "clusters": np.repeat(sweep.counts, len(sizes)),
        "sample_size": np.tile(sizes, len(sweep.counts)),
    }
    for name in sweep.figures:
        columns[name] = sweep.mean(name).ravel()
        columns[f"{name}_sd"] = sweep.spread(name).ravel()
    columns["as_good_as_best"] = sweep.as_good.ravel().astype(np.int64)
    if of_pixels:
        columns["too_few_pixels"] = sweep.unstable.ravel().astype(np.int64)
    job.outputs.table("OUTPUT", columns)
    if job.outputs.wants("OUTPUT_HTML"):
        job.outputs.report(sweep_report(sweep, of_pixels))
    job.summary = recommendation(sweep, of_pixels)


def _remark_on_range(sweep: Sweep, monitor: Monitor) -> None:
    best = sweep.best_count
    if added := sorted({*sweep.counts} - {*sweep.plan.counts}):
        monitor.info(f"Beside the numbers listed, these were tried: {listed(added, 30)}.")
    if sweep.fewer_untried:
        monitor.warn(f"{best} clusters are the fewest that were tried. List lower numbers too.")
    if sweep.more_untried and best < sweep.plan.population // 2:
        remedy = "higher numbers" if sweep.plan.allows(best + 1) else "a larger sample"
        monitor.warn(f"{best} clusters are the most that could be judged. Try {remedy} too.")
