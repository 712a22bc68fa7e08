"""Change detection as it is usually written in numpy, over all pixels."""

import numpy as np
import rasterio
from scipy import linalg, stats

from peers import pixel_rows


def _otsu(values):
    counts, edges = np.histogram(values, 256)
    below, sums = np.cumsum(counts)[:-1].astype(float), np.cumsum(counts * edges[1:])
    above = len(values) - below
    gap = (sums[-1] - sums[:-1]) / above.clip(1) - sums[:-1] / below.clip(1)
    return edges[1 + np.argmax(below * above * gap**2)]


def _write(distance, profile, output):
    profile.update(count=1, dtype="uint8", nodata=None)
    changed = (distance > _otsu(distance)).astype(np.uint8)
    with rasterio.open(output, "w", **profile) as target:
        target.write(1 + changed.reshape(profile["height"], -1), 1)


def _no_change(squares, bands):
    """The chi-square's tail for an even number of bands, many times as fast as scipy's."""
    half = np.minimum(squares / 2, 60)
    term = total = np.exp(-half)
    for order in range(1, bands // 2):
        term = term * half / order
        total = total + term
    return total


def irmad(before, after, output, most_rounds=50):
    """Nielsen's (2007), until no correlation moves by 0.001, and then Otsu's threshold."""
    (earlier, profile), later = pixel_rows(before), pixel_rows(after)[0]
    both, bands = np.vstack([earlier.T, later.T], dtype=np.float32), earlier.shape[1]
    del earlier, later
    parts = np.array_split(both, both.shape[1] // 65_536 + 1, axis=1)
    squares, last = [np.zeros(part.shape[1], np.float32) for part in parts], np.zeros(bands)
    both -= both.mean(axis=1, dtype=float)[:, None].astype(np.float32)
    rounds = 0
    while rounds < most_rounds:
        rounds += 1
        total, sums, products = 0.0, np.zeros(2 * bands), np.zeros((2 * bands, 2 * bands))
        for part, square in zip(parts, squares):
            weight = _no_change(square, bands)
            total += weight.sum(dtype=float)
            sums += part @ weight
            products += (part * weight) @ part.T
        mean = sums / total
        covariance = products / total - np.outer(mean, mean)
        own, cross, other = (
            covariance[:bands, :bands],
            covariance[:bands, bands:],
            covariance[bands:, bands:],
        )
        squared, left = linalg.eigh(cross @ linalg.solve(other, cross.T), own)
        correlations = np.sqrt(squared)
        right = linalg.solve(other, cross.T @ left) / correlations
        matrix = np.hstack([left.T, -right.T]) / np.sqrt(2 * (1 - correlations))[:, None]
        matrix, offset = matrix.astype(np.float32), (matrix @ mean).astype(np.float32)[:, None]
        squares = [np.sum((matrix @ part - offset) ** 2, axis=0) for part in parts]
        if np.abs(correlations - last).max() < 1e-3:
            break
        last = correlations
    _write(np.sqrt(np.concatenate(squares)), profile, output)
    return lambda: {"rounds": rounds}


def change_vectors(before, after, output):
    """The length of the difference of standardised bands, and Otsu's threshold."""
    (earlier, profile), later = pixel_rows(before), pixel_rows(after)[0]
    _write(np.linalg.norm(stats.zscore(later) - stats.zscore(earlier), axis=1), profile, output)
    return dict
