"""Training and test sites, and which of them can be used."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Array, best_in_group, distinct, renumber, spread, sum_by_pair
from ...core.classify.folds import groups_per_class, site_folds, split_sites
from ...core.errors import MAX_CLASSES, LandClassError, check_limit, listed
from ...core.geometry.clumps import clumps
from ...core.geometry.earth import SQUARE_METRES_PER_HECTARE
from ...core.geometry.outlines import Extent
from ...core.legend import (
    ClassKey,
    Legend,
    class_key,
    classes_of,
    count_classes,
    is_no_class,
    sort_key,
)
from ...core.measurements import refuse_measurements
from ...core.monitor import Monitor
from ...core.slips import likely_slips
from ..raster.grid import Grid
from ..vector.features import Features
from .scheme import NO_SCHEME, Scheme, scheme_in_fields

# Shapes whose sizes differ by no more than this are plots or pixels, and stand for points.
_MAX_PLOT_SIZE_RATIO = 1.5
# Leaving out more than this share of the sites may well change the answer.
_MAX_QUIET_LOSS = 0.1


@dataclass(frozen=True)
class Sites:
    features: Features
    legend: Legend
    classes: Array
    """Each feature's position in the legend, or -1 if it is left out."""
    grid: Grid | None = None
    """The raster that they were laid on, if any."""
    scheme: Scheme = NO_SCHEME
    """It may list classes that have no site."""

    @classmethod
    def read(
        cls,
        features: Features,
        field: str,
        monitor: Monitor,
        scheme: Scheme = NO_SCHEME,
        expected: Collection[object] = (),
        unlabelled: str | None = "have no class",
    ) -> Sites:
        """Each part of a multipart feature is a site, with a row of its own in `features`."""
        features.require_shapes()
        sites = cls.of_rows(
            features.as_sites(),
            field,
            monitor=monitor,
            scheme=scheme,
            expected=expected,
            unlabelled=unlabelled,
        )
        rings = np.bincount(sites.features.outlines.ring_owner, minlength=len(sites.classes))
        if not rings[sites.used].any():
            raise LandClassError(f"No site of “{features.name}” has a shape. Draw them first.")
        return sites.without(rings == 0, "have no shape", monitor)

    @classmethod
    def of_rows(
        cls,
        features: Features,
        field: str,
        monitor: Monitor,
        scheme: Scheme = NO_SCHEME,
        expected: Collection[object] = (),
        unlabelled: str | None = "have no class",
    ) -> Sites:
        """Each feature as it is, whatever its shape. `unlabelled` is the reason to give for those
        with no class, or None if they are to be expected. A value whose key is `expected` is a
        class, and is never taken for a slip or a measurement."""
        if not field:
            raise LandClassError(f"Choose the field that holds the class in “{features.name}”.")
        values = features.column(field)
        counts = count_classes(values)
        remedy = "Check that the class field holds classes, and not measurements or ids."
        check_limit(len(counts), MAX_CLASSES, f"classes in “{features.name}”", remedy)
        known = {*expected, *(() if scheme.guessed else scheme.legend.positions())}
        if scheme.guessed and any(isinstance(key, str) for key in counts):
            # Beside a name, codes survive only as the names of their classes.
            scheme = NO_SCHEME
        if scheme.guessed or not len(scheme.legend):
            in_fields = scheme_in_fields(features, field, values)
            scheme = in_fields if len(in_fields.legend) else scheme
        named = scheme.legend.positions() if scheme.names_are_classes else {}
        refuse_measurements(counts, {*known, *named}, f"“{field}” of “{features.name}”")
        _remark_on_slips(features, values, counts, known, monitor)
        legend, classes = classes_of(values, monitor, scheme.legend)
        nameless = np.isin(classes, np.flatnonzero(list(map(is_no_class, legend.names))))
        sites = cls(features, legend, np.where(nameless, -1, classes), scheme=scheme).compact()
        if not len(sites.legend):
            raise LandClassError(
                f"No site in “{features.name}” has a class in “{field}”. Fill the field in first."
            )
        if unlabelled:
            sites.report(~sites.used, unlabelled, monitor)
        sites._remark_on_scheme(field, monitor)
        return sites

    def _remark_on_scheme(self, field: str, monitor: Monitor) -> None:
        scheme, names = self.scheme.legend, self.legend.names
        unlisted = [name for name in names if name not in scheme.names]
        if self.scheme.guessed:
            pairs = listed(f"{code} {name}" for code, name in zip(self.legend.codes, names))
            monitor.info(
                f"The classes' codes and names, as “{self.features.name}” has them: {pairs}."
            )
        elif len(scheme) and len(unlisted) == len(names):
            raise LandClassError(
                f"The class scheme has {listed(scheme.names)}, and none of the classes in "
                f"“{field}”: {listed(names)}. Choose the field that holds its codes or names."
            )
        elif len(scheme) and unlisted:
            monitor.info(f"These classes are not in the scheme, and are added: {listed(unlisted)}.")

    @property
    def used(self) -> Array:
        return self.classes >= 0

    @cached_property
    def groups(self) -> Array:
        """For each site, the group that is held out together: 0, 1, 2... A polygon is its own
        group, and so is a scattered point. The points of one patch share a group."""
        low, high = self.features.outlines.boxes()
        size = np.hypot(*(high - low).T)
        as_points = self.used & np.isfinite(size)
        if as_points.any():
            small, large = np.quantile(size[as_points], [0.1, 0.9])
            are_alike = large <= _MAX_PLOT_SIZE_RATIO * small
            as_points &= size <= (_MAX_PLOT_SIZE_RATIO * small if are_alike else 0)
        rows = np.flatnonzero(as_points)
        groups = np.arange(len(self.classes))
        if len(rows):
            crs, hectares = self.features.crs, self.grid.mean_hectares if self.grid else 0
            clump = clumps(
                places=crs.in_metres((low + high)[rows] / 2),
                classes=self.classes[rows],
                pixel=np.sqrt(hectares * SQUARE_METRES_PER_HECTARE),
                monitor=self.features.monitor,
            )
            groups[rows] = rows[np.unique(clump, return_index=True)[1]][clump]
        return renumber(groups)

    def folds(self, seed: int) -> Array:
        """Each site's fold for cross-validation, or -1 for one that is never held out."""
        return site_folds(self._classes_as_typed, seed, self.groups)

    def split(self, test_share: float, seed: int, sizes: Array | None = None) -> Array:
        """Which sites are for testing."""
        return split_sites(self._classes_as_typed, self.groups, test_share, seed, sizes)

    @property
    def _classes_as_typed(self) -> Array:
        """Numbered in the order of the field's own values, so that a scheme changes no draw."""
        keys = [sort_key(class_key(value)) for value in self.legend.values]
        ordered = sorted(keys)
        return np.array([*map(ordered.index, keys), -1], np.intp)[self.classes]

    def report(self, dropped: Array, reason: str, monitor: Monitor) -> None:
        if dropped.any():
            say = monitor.warn if dropped.mean() > _MAX_QUIET_LOSS else monitor.info
            say(
                f"{int(dropped.sum()):,} of the sites {reason}, and are left out: "
                f"ids {self.features.ids(dropped)}."
            )

    def without(self, dropped: Array, reason: str, monitor: Monitor) -> Sites:
        """Leave sites out, counting them and naming any class that goes with them."""
        self.report(dropped & self.used, reason, monitor)
        rest = replace(self, classes=np.where(dropped, -1, self.classes))
        lost = sorted(set(self.classes[self.used]) - set(rest.classes))
        if lost and rest.used.any():
            names = listed(f"“{self.legend.names[place]}”" for place in lost)
            monitor.warn(f"That leaves no site of {names}.")
        return rest

    def keeping(
        self, on_data: Array, where: str, extent: Extent, placed: Extent, monitor: Monitor
    ) -> Sites:
        """Only the sites among `on_data`, which are those that have data beneath them. `extent` is
        that of the data, and `placed` that of the sites in the same coordinates."""
        if not len(on_data):
            advice = "Check that their CRSs are right."
            if placed.meets(extent):
                advice = (
                    "They lie within its extent, but on nodata, on masked pixels or on each other. "
                    "Look for bands with gaps, masks, and overlapping sites of different classes."
                )
            raise LandClassError(
                f"No site of “{self.features.name}” ({placed}) lies on data in {where} ({extent}). "
                f"{advice}"
            )
        missed = np.bincount(on_data, minlength=len(self.classes)) == 0
        reason = f"lie off {where}, on nodata, or wholly under other sites"
        return self.without(missed, reason, monitor)

    def remark_on_groups(self, monitor: Monitor) -> None:
        sites, groups = int(self.used.sum()), len(distinct(self.groups[self.used]))
        if groups < sites:
            monitor.info(
                f"Neighbouring sites of one class are not independent, so the {sites:,} sites "
                f"count as {groups:,} groups, each kept whole."
            )

    def remark_on_single_sites(self, monitor: Monitor) -> None:
        """Say what cross-validation takes for a site, and which classes it cannot score."""
        self.remark_on_groups(monitor)
        single = groups_per_class(self.classes, self.groups, len(self.legend)) == 1
        if single.any():
            names = listed(f"“{name}”" for name in np.compress(single, self.legend.names))
            monitor.warn(
                f"With a single site or patch, these train but cannot be cross-validated: {names}."
            )

    def compact(self) -> Sites:
        """Without the classes that have no site left."""
        kept = np.flatnonzero(np.bincount(self.classes[self.used], minlength=len(self.legend)))
        classes = np.where(self.used, np.searchsorted(kept, self.classes), -1)
        return replace(self, legend=self.legend.subset(kept), classes=classes)


def _remark_on_slips(
    features: Features,
    values: list[Any],
    counts: Counter[ClassKey],
    known: set[object],
    monitor: Monitor,
) -> None:
    """A label is the user's, so one that looks mistyped is only named."""
    keys = {value: class_key(value) for value in set(values)}
    spelling = {keys[value]: value for value in dict.fromkeys(values)}
    for slip, meant in likely_slips(counts, {*known, *filter(is_no_class, counts)}).items():
        rows = np.array([keys[value] == slip for value in values])
        guess = f"for “{spelling.get(meant, meant)}”" if meant else "among codes"
        monitor.warn(
            f"“{spelling[slip]}” is kept as a class of its own, but looks like a slip {guess}: "
            f"ids {features.ids(rows)}. If it is one, correct it and run again."
        )


@dataclass(frozen=True)
class Tally:
    """How much of each site lies on each value of a map."""

    site: Array
    value: Array
    count: Array
    """Pixels or points; for polygons and lines on a polygon map, the share of the site."""
    hectares: Array
    metres: Array | None = None
    """For lines on a polygon map."""

    def __getitem__(self, chosen: Array) -> Tally:
        return Tally(
            site=self.site[chosen],
            value=self.value[chosen],
            count=self.count[chosen],
            hectares=self.hectares[chosen],
            metres=None if self.metres is None else self.metres[chosen],
        )

    def majority(self, sites: int, missing: int) -> Array:
        """The value that takes up most of each of so many sites."""
        site, value, count = sum_by_pair(self.site, self.value, self.count)
        rows = best_in_group(site, -count)
        return spread(value[rows], site[rows], sites, missing)
