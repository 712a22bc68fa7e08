"""The features that a classifier is trained on: those under sites, or with a class of their own."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array, best_in_group, sum_by_pair
from ...core.errors import LandClassError
from ...core.monitor import Monitor
from ..vector.features import Features
from .overlay import Overlay, overlay
from .sites import Sites, Tally


@dataclass(frozen=True)
class TrainingFeatures:
    sites: Sites
    row: Array
    """The features that train the classifier, each once."""
    site: Array
    amount: Array
    laid: Overlay


def labelled_features(own: Sites, usable: Array, monitor: Monitor) -> TrainingFeatures:
    """Each feature of the layer that has a class is a site."""
    sites = own.without(~usable, "lack a value", monitor)
    rows = np.flatnonzero(sites.used)
    if not len(rows):
        raise LandClassError(
            f"Every feature of “{own.features.name}” with a known class lacks a value, so there is "
            "nothing to learn from. Leave out the fields or rasters that do not cover them."
        )
    # One that lacks a value trained nothing, but keeps its class, so it cannot test the map either.
    known = np.flatnonzero(own.used)
    tally = Tally(known, known, np.ones(len(known)), np.zeros(len(known)))
    laid = Overlay(own, tally, [own.features.shapes[row] for row in known])
    return TrainingFeatures(sites, rows, rows, np.ones(len(rows)), laid)


def features_under(
    sites: Sites, units: Features, usable: Array, monitor: Monitor
) -> TrainingFeatures:
    """A feature under several sites goes to the leading one of the class that has most of it.
    Otherwise cross-validation would test on a feature that it had learnt through another site."""
    laid = overlay(sites, units, usable, monitor)
    sites, tally, amount = laid.sites, laid.tally, as_pixels(laid.tally, units)
    classes = sites.classes[tally.site]
    row, kind, total = sum_by_pair(tally.value, classes, amount)
    leading = best_in_group(row, -total)
    row, kind, total = row[leading], kind[leading], total[leading]
    agrees = classes == kind[np.searchsorted(row, tally.value)]
    site = tally.site[agrees][best_in_group(tally.value[agrees], -amount[agrees])]

    def lacking(present: Array) -> Array:
        return np.bincount(present, minlength=len(sites.classes)) == 0

    reason = "lie only in features that another class has more of"
    sites = sites.without(lacking(tally.site[agrees]), reason, monitor)
    sites = replace(sites, classes=np.where(lacking(site), -1, sites.classes))
    return TrainingFeatures(sites, row, site, total, laid)


def as_pixels(tally: Tally, units: Features) -> Array:
    """Training counts pixels. Here one is a point, a usual polygon, or a usual site if smaller."""
    if not np.all(tally.hectares > 0):
        return tally.count
    site_area = np.bincount(tally.site, tally.hectares)[tally.site]
    return tally.hectares / min(np.median(units.hectares[tally.value]), np.median(site_area))
