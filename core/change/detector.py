"""The evidence that each pixel has changed, from two images alone.

Images and samples are as in `registration`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..matmul import scatter
from .alteration import Projection, canonical_pairs, fit_alteration
from .registration import as_components, common_pixels, filtered, inner, matching_kernel, values_at

HALO = 2
# A kernel is used if it leaves no more than this share of the dates' squared difference.
_MAX_KERNEL_RESIDUAL = 0.8
_MIN_TEXTURE_CORRELATION = 0.5
# Haze that lies on less than a quarter of the scene cannot be told from change.
_HAZE_QUANTILE, _HAZE_WEIGHT = 0.75, 10
# Dates differ more at edges, as misregistration varies over a scene. Only this share of that is
# excused, since real change is often at edges too.
_EXCUSED_EDGE_SHARE, _MIN_EDGE_SLOPE = 0.3, 0.2
# The surroundings raise or lower a pixel's own distance by no more than this factor. A lone
# changed pixel then survives, and a clearing does not spread.
_MAX_CONTEXT_FACTOR = np.float32(1.5)
_FRINGE_QUANTILE, _MIN_FRINGE_PIXELS = 0.9, 500
_FALSE_ALARM_RATE = 0.002
# About half the scene's own standard deviation. Less is no change of cover, however clean the
# images are.
_MIN_DISTANCE = 1.2
_MIN_NOISE = 0.01
_MAX_USUAL_SQUARES = 4
_MAX_THRESHOLD_MEDIANS = 4.5
_STEEPNESS = np.float32(6)


def _patch_means(sample: Array) -> Array:
    """(bands, patches), of the pixels with data."""
    counts = np.isfinite(sample).sum(axis=(2, 3))
    return np.nansum(sample, axis=(2, 3)) / np.maximum(counts, 1)


def texture_correlations(before: Array, after: Array) -> Array:
    """For each patch of a sample, how well the dates agree on its pattern, whatever its mean. Haze
    leaves the pattern, and a new cover does not."""
    before, after = as_components(before, after)
    gaps = np.isnan(before[0] + after[0])
    textures = [np.where(gaps, np.nan, date) for date in (before, after)]
    textures = [np.nan_to_num(date - _patch_means(date)[:, :, None, None]) for date in textures]
    pixels = common_pixels(before, after)
    *matrices, _ = canonical_pairs(*(values_at(date, pixels) for date in textures))
    earlier, later = (
        Projection(np.zeros(len(date)), matrix).apply(date)
        for matrix, date in zip(matrices, textures)
    )
    shared, total = (
        np.sum(part, axis=(0, 2, 3)) for part in (earlier * later, earlier**2 + later**2)
    )
    return np.divide(2 * shared, total, out=np.full(len(total), np.nan), where=total > 0)


def _haze_damping(offsets: Array, noise: float) -> Array:
    """A matrix that discounts the directions in which patches that kept their pattern are offset
    between the dates. Their offsets are (variates, patches)."""
    if offsets.shape[1] <= len(offsets):
        return np.eye(len(offsets))
    axes = np.linalg.svd(offsets.astype(float), full_matrices=False)[0].T
    reach = np.quantile(np.abs(axes @ offsets), _HAZE_QUANTILE, axis=1)
    spread = np.sqrt(noise + _HAZE_WEIGHT * reach**2)
    return axes * (spread.min() / spread)[:, None]


def otsu_threshold(values: Array) -> float:
    """The cut that leaves the most variance between the values below it and those above."""
    ordered = np.sort(values).astype(float)
    below, sums = np.arange(1.0, len(ordered)), np.cumsum(ordered)
    above = len(ordered) - below
    gap = (sums[-1] - sums[:-1]) / above - sums[:-1] / below
    return float(ordered[np.argmax(below * above * gap**2)])


@dataclass(frozen=True)
class ChangeDetector:
    before: Projection
    after: Projection
    edge_weight: float
    """How fast the tolerated squared distance grows with the strength of an edge."""
    kernels: tuple[Array | None, Array | None] = None, None
    """For the date that is sharper, or is shifted by a part of a pixel."""
    fringe_factor: float = 1.0
    """How much more the dates differ beside a gap, where a mask has missed a cloud's edge."""
    threshold: float = 1.0

    @classmethod
    def fit(cls, before: Array, after: Array) -> ChangeDetector:
        """From samples of the two dates."""
        pixels, agreement = common_pixels(before, after), texture_correlations(before, after)
        of_pixels = np.nan_to_num(agreement[pixels // before[0, 0].size])
        earlier, later = fit_alteration(
            values_at(before, pixels), values_at(after, pixels), of_pixels >= np.median(of_pixels)
        )
        differences = later.apply(after) - earlier.apply(before)
        offsets = _patch_means(differences)[:, agreement > _MIN_TEXTURE_CORRELATION]
        damping = _haze_damping(offsets, _usual_square(differences))
        earlier, later = earlier.followed_by(damping), later.followed_by(damping)

        variates = earlier.apply(before), later.apply(after)
        kernels: list[Array | None] = [None, None]
        fits = matching_kernel(*variates), matching_kernel(*variates[::-1])
        sharper = int(fits[1][1] < fits[0][1])
        if fits[sharper][1] <= _MAX_KERNEL_RESIDUAL:
            kernels[sharper] = fits[sharper][0]
        variates = filtered(variates[0], kernels[0]), filtered(variates[1], kernels[1])
        differences = variates[1] - variates[0]
        edge_weight = _edge_weight(_shared_edges(*variates), inner(_squared_length(differences), 1))
        detector = cls(earlier, later, edge_weight, (kernels[0], kernels[1]))
        fringe_factor = _fringe_factor(
            detector.distances(before, after), _beside_gaps(before, after)
        )
        detector = replace(detector, fringe_factor=fringe_factor)
        freedom = _degrees_of_freedom(differences)
        return replace(detector, threshold=_threshold(detector.distances(before, after), freedom))

    def distances(self, before: Array, after: Array) -> Array:
        """How far apart the dates are at each pixel, (..., rows, columns), without the `HALO`."""
        earlier = filtered(self.before.apply(before), self.kernels[0])
        later = filtered(self.after.apply(after), self.kernels[1])
        own = np.sqrt(_squared_length(later - earlier))
        around, own = _smoothed(own), inner(own, 1)
        around = np.where(np.isnan(around), own, around)
        distance = np.clip(around, own / _MAX_CONTEXT_FACTOR, own * _MAX_CONTEXT_FACTOR)
        if self.fringe_factor > 1:
            distance[_beside_gaps(before, after)] /= np.float32(self.fringe_factor)
        return distance / np.sqrt(1 + _shared_edges(earlier, later) * np.float32(self.edge_weight))

    def log_odds(self, before: Array, after: Array) -> Array:
        """Of change, in the shape of `distances`. They are 0 at the threshold."""
        relative = self.distances(before, after) / np.float32(self.threshold)
        return _STEEPNESS * np.log(np.maximum(relative, np.float32(1e-3)))


def _threshold(distances: Array, freedom: float) -> float:
    """Otsu's, within bounds. It always finds something, so it may not be lower than noise reaches.
    A few extreme pixels can drag it up, so it has a ceiling too."""
    from scipy.special import chdtri

    distances = distances[np.isfinite(distances)]
    median = float(np.median(distances))
    noise_reach = median * np.sqrt(chdtri(freedom, _FALSE_ALARM_RATE) / chdtri(freedom, 0.5))
    otsu = otsu_threshold(distances)
    return max(min(otsu, _MAX_THRESHOLD_MEDIANS * median), float(noise_reach), _MIN_DISTANCE)


def _degrees_of_freedom(differences: Array) -> float:
    """Of the chi-square that their squared length follows, by Satterthwaite's approximation."""
    rows, squares = (
        differences.reshape(len(differences), -1).T,
        _squared_length(differences).ravel(),
    )
    usual = rows[squares <= _MAX_USUAL_SQUARES * _usual_square(differences)]
    variances = np.linalg.eigvalsh(scatter(usual)) + _MIN_NOISE
    return float(variances.sum() ** 2 / np.sum(variances**2))


def _usual_square(differences: Array) -> float:
    return max(float(np.nanmedian(_squared_length(differences))), _MIN_NOISE)


def _squared_length(vectors: Array) -> Array:
    return np.einsum("i...,i...->...", vectors, vectors)


def _smoothed(image: Array) -> Array:
    """With the weights 1, 2, 1 each way."""
    pairs = image[..., 1:] + image[..., :-1]
    across = pairs[..., 1:] + pairs[..., :-1]
    pairs = across[..., 1:, :] + across[..., :-1, :]
    return (pairs[..., 1:, :] + pairs[..., :-1, :]) / np.float32(16)


def _beside_gaps(before: Array, after: Array) -> Array:
    """Which pixels have no data within the `HALO`, on either date."""
    gaps = np.isnan(before).any(axis=0) | np.isnan(after).any(axis=0)
    steps = range(-HALO, HALO + 1)
    across = np.any([np.roll(gaps, step, axis=-1) for step in steps], axis=0)
    return np.any([inner(across, HALO, down) for down in steps], axis=0)


def _fringe_factor(distances: Array, is_fringe: Array) -> float:
    """It is 1 where the gaps are a border or stripes, beside which the ground is as elsewhere."""
    valid = np.isfinite(distances)
    parts = distances[valid & is_fringe], distances[valid & ~is_fringe]
    if min(map(len, parts)) < _MIN_FRINGE_PIXELS:
        return 1.0
    fringe, elsewhere = (np.quantile(part, _FRINGE_QUANTILE) for part in parts)
    return max(float(fringe / (elsewhere + _MIN_NOISE)), 1.0)


def _shared_edges(earlier: Array, later: Array) -> Array:
    """An edge that only one date has is no excuse: that is what a new clearing looks like."""
    return np.minimum(_edge_strength(earlier), _edge_strength(later))


def _edge_weight(edges: Array, squares: Array) -> float:
    """From a line through the medians of the smoothest and the roughest quarter of the pixels."""
    valid = np.isfinite(squares)
    order = np.argsort(edges[valid])
    table, quarter = np.column_stack([edges[valid], squares[valid]])[order], len(order) // 4 + 1
    smooth, rough = np.median(table[:quarter], axis=0), np.median(table[-quarter:], axis=0)
    run, rise = rough - smooth
    slope = max(rise / (run + _MIN_NOISE), _MIN_EDGE_SLOPE)
    return float(_EXCUSED_EDGE_SHARE * slope / max(smooth[1], _MIN_NOISE))


def _edge_strength(variates: Array) -> Array:
    """The mean squared step to the four neighbours. A step to no data counts as none."""
    across = np.fmax(_squared_length(np.diff(variates[..., 1:-1, :], axis=-1)), 0)
    down = np.fmax(_squared_length(np.diff(variates[..., 1:-1], axis=-2)), 0)
    return (across[..., 1:] + across[..., :-1] + down[..., 1:, :] + down[..., :-1, :]) / 4
