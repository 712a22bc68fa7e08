"""Rows that lack some of their values, which are NaN."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, ratio, spread_evenly
from ..matmul import product
from ..monitor import SILENT, Monitor
from .curves import CurvedCentres
from .nearest import Centres, Distance, cost_matrix

_MAX_DONORS = 1_000
_ROWS_PER_BATCH = 1_000
# In scaled units. Centres that differ by less do so by rounding.
_MIN_DIFFERENCE = 1e-9


def known_means(labels: Array, values: Array, groups: int, weight: Array | None = None) -> Array:
    """Means (groups, d) of the values (n, d) that are known, NaN where a group has none."""
    means = np.empty((groups, values.shape[1]))
    for place, column in enumerate(values.T):
        share = np.isfinite(column) * (1.0 if weight is None else weight)
        total = np.bincount(labels, np.nan_to_num(column) * share, groups)
        means[:, place] = ratio(total, np.bincount(labels, share, groups))
    return means


def telling_rows(values: Array) -> Array:
    """Which rows (n, d) have a value by which to tell them from others."""
    varies = np.fmin.reduce(values) < np.fmax.reduce(values)
    return np.isfinite(values[:, varies | ~varies.any()]).any(axis=1)


def filled(values: Array, scaled: Array, monitor: Monitor = SILENT) -> Array:
    """The values (n, d) with each gap filled from the row that is most alike in the scaled values,
    which are centred on 0. Means in the gaps would pile up between the true groups."""
    known = np.isfinite(values)
    lacking = np.flatnonzero(~known.all(axis=1))
    if not len(lacking):
        return values
    order = np.lexsort(values.T)
    first_with_each_column = known[order].argmax(axis=0)
    donors = order[np.union1d(spread_evenly(len(order), _MAX_DONORS), first_with_each_column)]
    scaled = np.nan_to_num(scaled)
    # Where a donor lacks a value too, the difference is the one to be expected.
    variance = np.nan_to_num(ratio((scaled**2).sum(axis=0), known.sum(axis=0)))
    squares = np.where(known[donors], scaled[donors] ** 2, variance)
    terms = np.vstack([-2 * scaled[donors].T, squares.T])
    result = values.copy()
    for rows in np.array_split(lacking, len(lacking) // _ROWS_PER_BATCH + 1):
        monitor.check()
        costs = product(np.hstack([scaled[rows], known[rows]]), terms)
        for column in np.flatnonzero(~known[rows].all(axis=0)):
            gaps = ~known[rows, column]
            best = np.where(known[donors, column], costs[gaps], np.inf).argmin(axis=1)
            result[rows[gaps], column] = values[donors[best], column]
    # A column that no row has tells none apart, whatever stands in it.
    return np.nan_to_num(result, copy=False)


def nearest_by_known(
    model: Centres | CurvedCentres, values: Array, monitor: Monitor = SILENT
) -> Array:
    """Each row's nearest centre in the values that it has; -1 if none tells the centres apart."""
    if isinstance(model, CurvedCentres):
        return nearest_by_known(model.centres, model.curves.apply(values), monitor)
    known, labels = np.isfinite(values), np.full(len(values), -1, np.intp)
    telling = np.ptp(model.means, axis=0) > _MIN_DIFFERENCE * model.scale
    complete = known.all(axis=1)
    labels[complete] = model.assign(values[complete])[0]
    partial = np.flatnonzero(~complete & known[:, telling | ~telling.any()].any(axis=1))
    centres = model.means / model.scale
    for rows in np.array_split(partial, len(partial) // _ROWS_PER_BATCH + 1):
        monitor.check()
        scaled = values[rows] / model.scale
        costs = np.zeros((len(centres), len(rows)))
        for place in np.flatnonzero(telling):
            column = slice(place, place + 1)
            costs += np.nan_to_num(
                cost_matrix(centres[:, column], scaled[:, column], model.distance)
            )
        labels[rows] = costs.argmin(axis=0)
    return labels


def known_costs(
    model: Centres | CurvedCentres, values: Array, labels: Array, distance: Distance
) -> Array:
    """Each row's squared or city-block distance to its centre in the values that it has. Rows
    with the label -1 are left out."""
    if isinstance(model, CurvedCentres):
        return known_costs(model.centres, model.curves.apply(values), labels, distance)
    values, labels = values[labels >= 0], labels[labels >= 0]
    return model.costs(np.where(np.isnan(values), model.means[labels], values), labels, distance)
