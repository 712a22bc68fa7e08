"""Reading each feature's variables: its fields, and the rasters beneath it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from ...core.arrays import Array, group_sums, ranges, ratio
from ...core.errors import MAX_BANDS, LandClassError, check_limit, listed
from ...core.geometry.outlines import Cover, Outlines, point_runs
from ...core.geometry.runs import Runs, Window
from ...core.monitor import Monitor
from ...core.prepare.band_names import BandLabel
from ...core.scaling import useless_variables
from ..raster.pixel_sample import remark_on_codes, spot_values
from ..raster.stack import Stack, distinct_names
from .features import Features
from .field_values import KnownCategories, read_fields
from .variables import Variables

_ROUNDING = 1e-15


@dataclass(frozen=True)
class VariableOptions:
    coded: Collection[str] = ()
    """The fields that hold categories, though they may look like numbers."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """By the name of a field, a band or a band's field, in any letter case."""
    known_categories: KnownCategories = field(default_factory=dict)
    partial: bool = False
    """Whether a feature that lacks only some values is of use."""
    spread: bool = False
    """Whether the means are followed by each band's standard deviation, as sd_<name>."""
    nodata: float | None = None
    """The number that stands for NULL in the fields."""
    mask: Features | None = None
    """Only features inside its polygons have values in their fields."""


_PLAIN = VariableOptions()


def raster_moments(features: Features, stack: Stack, spread: bool, monitor: Monitor) -> list[Array]:
    """The share (features,) of each feature that has data, the means (features, bands), and if
    asked for the standard deviations. Each pixel is weighted by the area of it that the feature
    covers."""
    grid = stack.grid
    placed = features.outlines_on(grid)
    outlines = grid.in_pixels(placed)
    cover = Cover(outlines)
    is_point = outlines.ring_size == 1
    at = outlines.first_vertices()[is_point]
    owners = outlines.ring_owner[is_point]
    points = point_runs(outlines.x[at], outlines.y[at], owners, grid.height, grid.width)

    def totals(window: Window) -> tuple[Array, list[Array]] | None:
        runs = Runs.joined([cover.runs(window), points.within(window)])
        if not len(runs):
            return None
        window = runs.bounds()
        values = stack.read_each(window)
        length = runs.stop - runs.start
        pixels, starts = ranges(runs.offsets(window), length), np.cumsum(length) - length
        area = None if grid.has_equal_pixels else grid.hectares(window)[pixels]
        sums = np.empty((2 + spread, len(values), len(runs)))
        for band, column in enumerate(values):
            taken = column[pixels]
            valid = taken == taken
            whole = area is None and valid.all()
            weight = valid if area is None else valid * area
            taken = taken if whole else np.where(valid, taken, 0)
            weighted = taken if whole else taken * weight
            sums[0, band] = length if whole else np.add.reduceat(weight, starts, dtype=float)
            sums[1, band] = np.add.reduceat(weighted, starts, dtype=float)
            if spread:
                sums[2, band] = np.add.reduceat(np.multiply(weighted, taken, dtype=float), starts)
        present, local = np.unique(runs.owner, return_inverse=True)
        return present, [group_sums(local, term.T, len(present), runs.weight) for term in sums]

    sums, on_grid = np.zeros((2 + spread, len(features), len(stack.bands))), False
    for block_totals in monitor.map(totals, stack.windows()):
        if block_totals:
            owners_in_block, block_sums = block_totals
            sums[:, owners_in_block] += block_sums
            on_grid = True
    if not sums[0].any():
        raise LandClassError(_why_no_means(features, placed, stack, on_grid))
    whole = outlines.areas() if grid.has_equal_pixels else grid.crs.hectares(placed, monitor)
    with_data = sums[0].min(axis=1)
    # A point has no area, and is covered or not.
    coverage = np.where(whole > 0, ratio(with_data, whole), with_data > 0).clip(0, 1)
    means = ratio(sums[1], sums[0])
    if not spread:
        return [coverage, means]
    variance = ratio(sums[2], sums[0]) - means**2
    return [coverage, means, np.sqrt(np.where(variance <= _ROUNDING * means**2, 0, variance))]


def _why_no_means(features: Features, placed: Outlines, stack: Stack, on_grid: bool) -> str:
    if not len(placed.x):
        return (
            f"“{features.name}” has no polygons or points under which to read {stack.title}. "
            "Leave the rasters out, or give such a layer; buffer lines first."
        )
    if on_grid:
        masked = ", or is masked," if stack.exclusions else ""
        return (
            f"The features of “{features.name}” lie on {stack.title}, but it has no data{masked} "
            f"under any of them. {stack.remedy_for_gaps}"
        )
    grid = stack.grid
    x, y = grid.to_pixels(placed.x, placed.y)
    overlap = x.min() < grid.width and x.max() > 0 and y.min() < grid.height and y.max() > 0
    return (
        f"No feature of “{features.name}” ({placed.extent()}) lies on "
        f"{stack.title} ({grid.extent}). "
        + ("Give a raster that covers them." if overlap else "Check their CRSs and extents.")
    )


def variables_of(
    features: Features,
    fields: Sequence[str],
    stacks: Sequence[Stack],
    fate: str,
    monitor: Monitor,
    options: VariableOptions = _PLAIN,
) -> Variables:
    """Every usable variable, with a remark in the log on what is missing or useless.
    `fate` says what becomes of a feature that lacks too many values."""
    if not fields and not stacks:
        raise LandClassError("There are no values to work on. Choose fields, rasters or both.")
    if not len(features):
        raise LandClassError(f"“{features.name}” has no features. Check its filter or selection.")
    count = len(fields) + sum(len(stack.bands) for stack in stacks)
    check_limit(count, MAX_BANDS, "fields and bands", "Choose fewer.")
    labels, columns = read_fields(
        features, fields, options.coded, options.known_categories, options.nodata, monitor
    )
    own, deviations, coverages = len(labels), [], []
    labels += [label for stack in stacks for label in stack.labels]
    check_limit(len(labels), MAX_BANDS, "fields, categories and bands", "Choose fewer.")
    names = distinct_names([label.name for label in labels])
    labels = [replace(label, name=name) for label, name in zip(labels, names)]
    outputs = [None] * own + [f"mean_{name}" for name in names[own:]]
    for place, stack in enumerate(stacks):
        part = monitor.span(place / len(stacks), (place + 1) / len(stacks))
        coverage, means, *more = raster_moments(features, stack, options.spread, part)
        coverages.append(coverage)
        columns += list(means.T)
        deviations += more
        remark_on_codes(spot_values(stack), stack.names, monitor)
    if options.spread:
        outputs += (added := [f"sd_{name}" for name in names[own:]])
        labels += [BandLabel(name, "spread") for name in added]
    values = np.column_stack([*columns, *deviations])
    outside = None
    if options.mask is not None and fields:
        outside = _masked_out(features, options.mask, values[:, own:], monitor)
        values[outside] = np.nan
    least_covered = np.min(coverages, axis=0) if stacks else None
    variables = Variables(labels, values, outputs, outside=outside, coverage=least_covered)
    variables = replace(variables, weights=_weights(variables, options.weights))
    empty = np.isnan(values).all(axis=0)
    for label in compress(labels, empty):
        monitor.warn(f"“{label.source}” has no value for any feature, and is not used.")
    variables = variables.taking(np.flatnonzero(~empty).tolist())
    if not variables.weighted.labels:
        raise LandClassError(
            f"Every variable chosen for “{features.name}” is NULL throughout"
            f"{' or has a weight of 0' if options.weights else ''}. Choose others."
        )
    _remark_on_gaps(features, variables.weighted, fate, options.partial, monitor)
    # Two fields of categories can share one without being alike.
    compared = ~variables.is_category | (np.nanmin(variables.values, axis=0) == 1)
    names = list(compress(variables.names, compared))
    for remark in useless_variables(variables.values[:, compared], names):
        monitor.info(remark)
    return variables


def _masked_out(features: Features, mask: Features, means: Array, monitor: Monitor) -> Array:
    """A feature on the mask's edge stays if it has `means` (features, bands) from inside it."""
    outside = features.lie_outside(mask) & np.isnan(means).all(axis=1)
    if outside.all():
        raise LandClassError(
            f"No feature of “{features.name}” lies inside the mask “{mask.name}”. "
            "Give a mask that covers some of them."
        )
    monitor.info(f"{outside.sum():,} features lie outside “{mask.name}”, and are left out.")
    return outside


def _weights(variables: Variables, given: Mapping[str, float]) -> dict[str, float]:
    sources = [label.source for label in variables.labels]
    spellings = {new: source for new, source in zip(variables.columns, sources) if new}
    spellings.update(zip(sources, sources))
    known = {**{name.casefold(): source for name, source in spellings.items()}, **spellings}
    weights = {}
    for name, weight in given.items():
        source = known.get(name, known.get(name.casefold()))
        if source is None:
            raise LandClassError(
                f"There is a weight for “{name}”, which is not among the variables: "
                f"{listed(dict.fromkeys(sources))}. Correct the name, or choose that field."
            )
        weights[source] = weight
    return weights


def _remark_on_gaps(
    features: Features, variables: Variables, fate: str, partial: bool, monitor: Monitor
) -> None:
    def worst(rows: Array) -> str:
        return variables.labels[np.isnan(variables.values[rows]).sum(axis=0).argmax()].source

    usable = variables.valued if partial else variables.complete
    if not usable.any():
        raise LandClassError(
            f"No feature of “{features.name}” has a value for every variable. "
            f"Leave out “{worst(~usable)}”, which has the most NULLs."
        )
    lacking = ~usable if variables.outside is None else ~usable & ~variables.outside
    outcomes = [
        (lacking, "a value", fate),
        (usable & ~variables.complete, "some values", "They go by the values that they have"),
    ]
    for rows, what, outcome in outcomes:
        if rows.any():
            monitor.warn(
                f"{int(rows.sum()):,} features lack {what}, most often in “{worst(rows)}”. "
                f"{outcome}: ids {features.ids(rows)}."
            )
