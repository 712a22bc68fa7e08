"""The three bands in which an image is best looked at, and their stretch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..prepare.band_names import BandLabel

_USUAL_COMPOSITES = ("swir1", "nir", "red"), ("nir", "red", "green")
_CLIPPED_SHARE = 0.02
# Of the clearest band's pixels.
_MIN_CLEAR_SHARE = 0.9


def stretch(values: Array) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    low, high = np.quantile(known, (_CLIPPED_SHARE, 1 - _CLIPPED_SHARE)) if len(known) else (0, 1)
    return float(low), float(high)


def composite(labels: Sequence[BandLabel], values: Array) -> list[int]:
    """The places of red, green and blue among three or more bands. `values` is (bands, pixels),
    with NaN for gaps and clouds."""
    known = np.isfinite(values).sum(axis=1)
    ranked = np.argsort(-known, kind="stable")
    clear = ranked[: max(int(np.sum(known >= _MIN_CLEAR_SHARE * known.max())), 3)].tolist()
    for colours in _USUAL_COMPOSITES:
        for time in dict.fromkeys(labels[at].time for at in clear):
            places = {labels[at].variable: at for at in clear if labels[at].time == time}
            if set(colours) <= set(places):
                return [places[colour] for colour in colours]
    is_series = any(label.step is not None for label in labels)
    # Bands come in the order of their wavelengths, and the longest is shown as red.
    return sorted((clear[at] for at in _most_telling(values[clear], is_series)), reverse=True)


def _most_telling(values: Array, is_series: bool) -> list[int]:
    """Each explains the most of what those before it leave of all the bands. The least correlated
    would be those with noise or an unmasked cloud, which explain only themselves."""
    known = np.isfinite(values)
    rest = np.where(known, values, 0).astype(float)
    rest -= known * (rest.sum(axis=1) / np.maximum(known.sum(axis=1), 1))[:, None]
    # A cloudy date has a wide spread and must not count for more. A thermal band has a narrow one,
    # and should count for less.
    if is_series:
        rest /= np.maximum(np.linalg.norm(rest, axis=1), 1e-30)[:, None]
    shared = np.einsum("ip,jp->ij", rest, rest)
    chosen: list[int] = []
    for _ in range(3):
        own = np.maximum(shared.diagonal(), 1e-9 * shared.max() + 1e-30)
        explained = (shared**2).sum(axis=1) / own
        explained[chosen] = -1
        chosen.append(best := int(explained.argmax()))
        shared = shared - np.outer(shared[best], shared[best]) / own[best]
    return chosen
