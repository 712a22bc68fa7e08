"""How common each class is taken to be, judged from the scene that is to be mapped."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, spread_evenly
from ..monitor import SILENT, Monitor
from .features import Predictors
from .supervised import Supervised, probabilities_on_threads
from .training_set import TrainingSet

_MAX_SCENE_ROWS = 3_000
# Between 0 for equal priors, which flood a map with rare classes, and 1 for the classes' shares of
# the scene, which lose them.
_PRIOR_POWER = 0.45
# A class floods the map with this many times its share of the clear pixels, and over an eighth.
_MAX_TIMES_CLEAR_SHARE, _MIN_FLOOD_SHARE = 3, 0.125
_CLEAR_POWER = 8
_MIN_ROWS_TO_JUDGE = 10
_MIN_PRIOR_FACTOR = 0.2


def scene_priors(
    classifier: Supervised, data: TrainingSet, scene: Predictors, monitor: Monitor = SILENT
) -> Array:
    """In any unit."""
    shares, scene = classifier.shares, scene.take(spread_evenly(scene.size, _MAX_SCENE_ROWS))
    own = probabilities_on_threads(classifier, scene, monitor)
    priors = (0.98 * own.mean(axis=1) + 0.02 * shares) ** _PRIOR_POWER

    def mapped_shares(trial: Array) -> Array:
        labels = (own * (trial / shares)[:, None]).argmax(axis=0)
        return np.bincount(labels, minlength=len(shares)) / scene.size

    classes = data.site_class[data.site]
    in_sites = np.bincount(classes, data.pixels, data.classes)
    limits = _flood_limits(own.astype(float), mapped_shares(priors), in_sites / in_sites.sum())
    # A class of very few pixels is unclear for want of examples, wherever it lies.
    limits[np.bincount(classes, minlength=data.classes) < _MIN_ROWS_TO_JUDGE] = 1
    lowered = np.ones(len(shares))
    for _ in range(20):
        excess = np.maximum(mapped_shares(priors * lowered) / limits, 1)
        if excess.max() == 1:
            break
        lowered = np.maximum(lowered / excess**0.7, _MIN_PRIOR_FACTOR)
    return priors * lowered


def _flood_limits(own: Array, mapped: Array, in_sites: Array) -> Array:
    """The largest share of the map that each class may take, from probabilities (classes, n).

    A class that lies between the others, as shrubs do between grass and trees, takes all their
    mixed pixels. It shows by having few pixels that are clearly its own. But it is no flood to take
    as much of the map as of the sites: a forest is large, and need not stand out clearly."""
    clear = np.mean(own**_CLEAR_POWER, axis=1)
    limits = np.maximum(_MAX_TIMES_CLEAR_SHARE * clear / clear.sum(), _MIN_FLOOD_SHARE)
    limits = np.maximum(limits, in_sites)
    # Nor are two classes floods if they take each other's pixels. They are twins, and lowering both
    # would hand those pixels to some third class.
    is_over = mapped > limits
    for place in np.flatnonzero(is_over):
        rivals = own[:, own.argmax(axis=0) == place].sum(axis=1)
        rivals[place] = -1
        if is_over[rivals.argmax()]:
            limits[place] = 1
    return limits
