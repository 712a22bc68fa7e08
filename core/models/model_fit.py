"""Whether an image is in the units that a model learnt."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from ..arrays import Array, spread_evenly
from ..classify.classifier import FittedClassifier
from ..cluster.nearest import Distance, cost_matrix
from ..errors import LandClassError, listed
from .band_matching import BandRange

_MAX_SCALE_RATIO = 30
# In quarters of the learnt ranges: how far the usual pixel may lie from the nearest learnt mean.
_MAX_RMS_DISTANCE = 0.5
_MAX_CORRECTED_MISFIT = 0.4
# One cover alone can be shifted onto some class by chance, so a uniform tile is never judged.
_MIN_VARIATION = 0.25
_MAX_ROWS = 500
_MAX_BANDS_SWAPPED = 16
_MIN_SEEN_SHARE = 0.25
_REMEDY = "If the image is right as it is, untick the check of its units."


def check_image(bands: Sequence[BandRange], means: Array, sample: Array) -> None:
    """Refuse a sample (n, d) that would fit the model's means (k, d) far better if it were
    shifted, rescaled or in another order. One that merely shows something new passes."""
    _check_units(bands, sample)
    unit = np.array([(band.high - band.low) / 4 or np.inf for band in bands])
    sample, means = (
        sample[spread_evenly(len(sample), _MAX_ROWS)].astype(float),
        means[:, : len(bands)],
    )
    means = means[spread_evenly(len(means), 64)]

    def misfit(rows: Array) -> float:
        squares = cost_matrix(means / unit, rows / unit, Distance.EUCLIDEAN).min(axis=0)
        return float(np.sqrt(np.median(squares) / len(bands)))

    def variation(rows: Array) -> float:
        return float(np.linalg.norm(rows.std(axis=0) / unit))

    before = misfit(sample)
    if before <= _MAX_RMS_DISTANCE:
        return
    for cause, rows in _corrections([band.name for band in bands], means, sample):
        varied = variation(rows) >= _MIN_VARIATION * variation(means)
        if varied and misfit(rows) < min(_MAX_CORRECTED_MISFIT * before, _MAX_RMS_DISTANCE):
            raise LandClassError(f"The image does not fit the model: {cause}. {_REMEDY}")


def _corrections(names: Sequence[str], means: Array, sample: Array) -> Iterator[tuple[str, Array]]:
    """Likely mistakes, each with the sample as it would be without it."""
    middle, everything = np.median(sample, axis=0), listed(f"“{name}”" for name in names)
    offsets = np.median(middle - means, axis=1)
    for offset in [1000, -1000, 0.1, -0.1, *np.quantile(offsets, (0.5, 0.25, 0.75, 0.1, 0.9))]:
        side = "above" if offset > 0 else "below"
        cause = (
            f"{everything} are all about {_roughly(abs(offset))} {side} "
            "what it learnt, as when Sentinel-2's offset is in one image and not in the other"
        )
        yield cause, sample - offset
    for gain in np.quantile(
        np.abs(middle).sum() / (np.abs(means).sum(axis=1) + 1e-30), (0.5, 0.2, 0.8)
    ):
        if gain > 0:
            yield f"{everything} are all about {_roughly(gain)} times what it learnt", sample / gain
    if len(names) > _MAX_BANDS_SWAPPED:
        return
    for first, other in combinations(range(len(names)), 2):
        order = list(range(len(names)))
        order[first], order[other] = other, first
        yield f"“{names[first]}” and “{names[other]}” seem to be swapped", sample[:, order]
    by_level = np.argsort(middle)[np.argsort(np.argsort(np.median(means, axis=0)))]
    for rows in (sample[:, ::-1], sample[:, by_level]):
        yield f"{everything} seem to be in another order", rows


def _roughly(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def check_ancillary(model: FittedClassifier, names: Sequence[str], sample: Array) -> None:
    """Refuse layers (layers, n) whose values are mostly not those that the model learnt. One that
    is the same everywhere, as heights are at sea, is not judged."""
    known = [values[np.isfinite(values)] for values in sample]
    places = [place for place, values in enumerate(known) if len(values) and np.ptp(values)]

    def seen(place: int, given: int) -> float:
        return float(model.has_seen(place - len(names), known[given]).mean())

    for first, other in combinations(places, 2):
        gains = seen(first, other) - seen(first, first), seen(other, first) - seen(other, other)
        if min(gains) >= 0 and max(gains) > 2 * _MIN_SEEN_SHARE:
            raise LandClassError(
                f"The ancillary layers “{names[first]}” and “{names[other]}” seem to be swapped. "
                f"{_REMEDY}"
            )
    for place in places:
        if seen(place, place) < _MIN_SEEN_SHARE:
            raise LandClassError(
                f"The ancillary layer given as “{names[place]}” runs from {known[place].min():.6g} "
                f"to {known[place].max():.6g}, and {1 - seen(place, place):.0%} of it is unlike "
                f"what the model learnt. Check its units. {_REMEDY}"
            )


def _check_units(bands: Sequence[BandRange], sample: Array) -> None:
    """Refuse values in other units. A tile of nothing but water or cloud must still pass, so it
    takes most of the bands, or one that is far too large."""
    low, high, mean = np.array([(band.low, band.high, band.mean) for band in bands]).T
    middle, largest = np.median(sample, axis=0), np.abs(sample.astype(float)).max(axis=0)
    reach = 3 * (high - low)
    too_large = (np.abs(middle) > _MAX_SCALE_RATIO * np.maximum(-low, high)) & (high > low)
    odd = (
        (largest * _MAX_SCALE_RATIO < np.abs(mean))
        | (middle < low - reach)
        | (middle > high + reach)
    )
    if too_large.any() or odd.mean() > 0.5:
        band = int(np.argmax(too_large if too_large.any() else odd))
        raise LandClassError(
            f"The model learnt “{bands[band].name}” in the range {low[band]:.6g} to "
            f"{high[band]:.6g}, but here it runs from {sample[:, band].min():.6g} to "
            f"{sample[:, band].max():.6g}. Convert the image to the same units, or fit a new model."
        )
