"""Where one more site would help the classifier most.

The most doubtful pixel is usually a freak or a mixture, and helps less than one at random. So a
place must also resemble much other doubtful ground that no site resembles, and lie in a patch.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arrays import Array, spread_evenly
from ..learn.features import Predictors, principal_axes
from ..learn.supervised import Supervised
from ..monitor import Monitor
from .growing import band_gains

_MAX_CANDIDATES = 2_000
_SHORTLIST_SIZE = 32
_MAX_COMPONENTS = 12
# A pixel counts as like this share of the scene.
_ALIKE_SHARE = 0.03
# Whoever cannot name a cloud cannot name the rest of it either, so a skipped place reaches further.
_SKIPPED_REACH = 3
_MAX_PIXELS_PER_PATCH = 12


def doubt(classifier: Supervised, values: Array) -> Array:
    """For values (n, d): 0 where one class is certain, up to 1 where two tie or the pixel is
    unlike any site."""
    layers = len(classifier.standardiser.layers)
    shares = classifier.own_probabilities(Predictors.without_layers(values, layers))
    shares = shares * (classifier.priors / classifier.shares)[:, None]
    second, first = np.sort(shares / shares.sum(axis=0), axis=0)[-2:]
    return 1 - (first - second) * classifier.familiarity.score_samples(values)


def best_place(
    classifier: Supervised,
    scene: Array,
    site_means: Array,
    skipped: Array,
    patch_at: Callable[[int], Array],
    monitor: Monitor,
) -> int:
    """A row of `scene` (n, d), which is a sample of the pixels outside the sites. `site_means` has
    a row for each site, and `skipped` one for each earlier suggestion that became none. `patch_at`
    gives the values of the new pixels that a click on that row's pixel would label."""
    rows = np.random.default_rng(len(site_means) + len(skipped)).permutation(len(scene))[
        :_MAX_CANDIDATES
    ]
    worth = _worth(scene[rows], doubt(classifier, scene[rows]), site_means, skipped)
    shortlist = np.argsort(-worth, kind="stable")[:_SHORTLIST_SIZE]
    patches = list(monitor.map(patch_at, rows[shortlist].tolist()))
    judged = [patch[spread_evenly(len(patch), _MAX_PIXELS_PER_PATCH)] for patch in patches]
    owner = np.repeat(np.arange(len(judged)), list(map(len, judged)))
    doubts = np.bincount(owner, doubt(classifier, np.concatenate(judged))) / np.bincount(owner)
    # As in training, a site counts as the square root of its pixels.
    scores = worth[shortlist] * np.sqrt(list(map(len, patches))) * doubts**2
    return int(rows[shortlist[scores.argmax()]])


def _worth(values: Array, doubts: Array, site_means: Array, skipped: Array) -> Array:
    """Each row's doubt, times that of the rows which it would resemble more than any site does."""
    centre, gains = values.mean(axis=0, dtype=float), band_gains(values)
    standard = (values - centre) * gains
    axes = principal_axes(standard.T, _MAX_COMPONENTS).T
    # Halfway to equal spreads: the first component is brightness, and the last ones are noise.
    axes = axes / np.sqrt((standard @ axes).std(axis=0) + 1e-3)
    points = standard @ axes
    squares = _squared_distances(points, points)
    width = max(float(np.quantile(squares[:200], _ALIKE_SHARE)), 1e-3)

    def likeness(others: Array, reach: float) -> Array:
        others = (others[spread_evenly(len(others), _MAX_CANDIDATES)] - centre) * gains @ axes
        nearest = _squared_distances(points, others).min(axis=1, initial=np.inf)
        return np.exp(-nearest / (reach**2 * width))

    doubts = doubts * (1 - likeness(skipped, _SKIPPED_REACH))
    gained = np.maximum(np.exp(-np.minimum(squares / width, 50)) - likeness(site_means, 1), 0)
    return doubts * (gained * doubts**2).sum(axis=1)


def _squared_distances(points: Array, others: Array) -> Array:
    from scipy.spatial.distance import cdist

    return cdist(points, others, "sqeuclidean").astype(np.float32)
