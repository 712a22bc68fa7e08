"""Training the classifier on an image, for the algorithms and the panel alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, spread_evenly
from ...core.classify.cross_validation import SitePixelSample
from ...core.classify.neighbours import Neighbourhoods
from ...core.errors import LandClassError, listed
from ...core.learn.context import HALO
from ...core.learn.distillation import sample_size
from ...core.learn.features import Predictors
from ...core.learn.members import Method
from ...core.learn.repair import NEVER_SPOILT, dates_of
from ...core.learn.training import Trained, TrainingOptions, train_classifier
from ...core.models.derivations import MultiscaleBands
from ...core.models.recipe import Recipe
from ...core.monitor import SILENT, Monitor
from ...core.prepare.band_names import BandLabel
from ...core.prepare.series import time_text, tracks
from ..imagery import series
from ..imagery.image import Image
from ..prepare.derived import NewBands
from ..prepare.recipes import with_derived
from ..raster.stack import Stack
from .site_pixels import SitePixels
from .sites import Sites
from .surroundings import ancillary_at, neighbourhoods, scene_rows

_MAX_WINDOW_VALUES = 8_000_000
_MAX_CHECKED_PIXELS, _MIN_CLEAR_IN_SITES = 2_000, 0.05
_MAX_UNSEEN_SHARE = 0.25
# Texture blurs borders, which sites seldom show, so it must win where the bands alone do well.
# Where they do poorly it nearly always makes the better map, and a small loss is the folds' luck.
_GOOD_SCORE, _MIN_TEXTURE_GAIN, _MAX_TEXTURE_LOSS = 0.9, 0.01, 0.05


class AncillaryLayers(NamedTuple):
    stack: Stack | None
    categorical: Sequence[bool]
    """For each of its bands."""


@dataclass(frozen=True)
class TrainingPixels:
    stack: Stack
    sites: Sites
    """Every class of their legend has a row in the sample."""
    sample: SitePixelSample
    ancillary: Stack | None = None
    categorical: Sequence[bool] = ()

    @property
    def classes(self) -> Array:
        """Each row's position in the legend."""
        return self.sites.classes[self.sample.site]

    @property
    def ancillary_names(self) -> list[str]:
        return self.ancillary.names if self.ancillary else []

    @property
    def source_names(self) -> list[str]:
        bands = self.stack.names
        layers = [f"{name} (ancillary)" if name in bands else name for name in self.ancillary_names]
        return [*bands, *layers]


def filled_for_sites(
    image: Image, sites: Sites, monitor: Monitor, step: int | None = None
) -> Stack:
    """The image ready for use. A series is put on a regular step of so many days, or else loses the
    dates that the sites do not show, such as another orbit's. A classifier would know only
    interpolated values there, and be thrown by the real ones elsewhere."""
    regular = image.at_step(step)
    if not tracks(image.labels):
        return image.filled(monitor)
    gappy = image.mask_clouds(monitor)
    remarks = monitor.without_info() if regular else monitor
    clear = series.clear_dates(gappy, image.gap_shares(gappy, remarks), remarks)
    unseen = _unseen_by_sites(gappy, sites, monitor) & set(clear)
    dates = listed(sorted(set(map(time_text, unseen))), 100)
    shown = [label for label in clear if label not in unseen]
    if regular and len(unseen) > _MAX_UNSEEN_SHARE * len(clear):
        raise LandClassError(
            "A regular step needs sites under every orbit, and these show next to nothing on "
            f"{dates}. Add sites where those scenes lie, or leave the step empty."
        )
    if unseen and not regular and tracks(shown).keys() == tracks(clear).keys():
        monitor.info(
            f"The sites show next to nothing on these dates, so they only fill others: {dates}."
        )
        clear = shown
    return series.filled(gappy, regular or clear, image.min_clear, image.despiked)


def _unseen_by_sites(gappy: Stack, sites: Sites, monitor: Monitor) -> set[BandLabel]:
    """The bands of a series that are gaps beneath nearly all the sites."""
    part, labels = series.series_part(gappy)
    runs = SitePixels.of(sites, gappy.grid).runs
    runs = runs[spread_evenly(len(runs), _MAX_CHECKED_PIXELS)]
    middles = runs.row.astype(np.int64) * gappy.grid.width + (runs.start + runs.stop) // 2
    is_clear = np.isfinite(ancillary_at(part, middles, monitor.without_progress()))
    # Each site counts the same, whatever its size, and not at all off the data.
    weight = is_clear.any(axis=0) / np.bincount(runs.owner)[runs.owner]
    return set(compress(labels, is_clear @ weight < _MIN_CLEAR_IN_SITES * weight.sum()))


def train_on_image(
    training: TrainingPixels, scene: Predictors, options: TrainingOptions, monitor: Monitor
) -> Trained:
    """`scene` is a sample of the image, as `scene_rows` gives."""
    stack, sample = training.stack, training.sample

    def read_windows(rows: Array, monitor: Monitor) -> Neighbourhoods | None:
        pixels = sample.pixel[rows]
        return neighbourhoods(stack, training.ancillary, pixels, HALO, monitor, _MAX_WINDOW_VALUES)

    return train_classifier(
        sample.values,
        training.classes,
        sample.site,
        replace(options, dates=options.dates or dates_of(stack.labels)),
        monitor,
        scene=scene,
        pixels=sample.weight,
        site_fold=training.sites.folds(options.seed),
        categorical=training.categorical,
        read_windows=read_windows,
    )


@dataclass(frozen=True)
class ImageFit:
    training: TrainingPixels
    recipe: Recipe | None
    trained: Trained
    scene: Predictors
    """A sample of the image, large enough to train a student on."""
    scene_pixels: int

    @property
    def score(self) -> float:
        return (self.trained.validated.overall + self.trained.validated.class_mean) / 2


def _scene_sample(training: TrainingPixels, seed: int, monitor: Monitor) -> tuple[Predictors, int]:
    size = sample_size(len(training.stack.bands))
    return scene_rows(training.stack, training.ancillary, size, seed, monitor)


def fit_image(
    training: TrainingPixels, recipe: Recipe | None, options: TrainingOptions, monitor: Monitor
) -> ImageFit:
    scene, pixels = _scene_sample(training, options.seed, monitor.span(0, 0.2))
    trained = train_on_image(training, scene, options, monitor.span(0.2, 1))
    return ImageFit(training, recipe, trained, scene, pixels)


def fit_trying_texture(
    training: TrainingPixels, is_forced: bool, options: TrainingOptions, monitor: Monitor
) -> ImageFit:
    """With texture at several scales, unless the bands alone do better on the same folds. A forest
    stands in for the pool on the bands alone, which is trained only if texture does not win."""
    if is_forced:
        scene = _scene_sample(training, options.seed, monitor.span(0, 0.1))[0]
        monitor.info("Texture at several scales is used.")
        return _fit_with_texture(training, scene, options, monitor.span(0.1, 1))
    is_pool = options.method is Method.AUTO
    trial_options = replace(options, method=Method.FOREST) if is_pool else options
    plain = fit_image(training, None, trial_options, monitor.span(0, 0.2))
    textured = None
    if plain.score + _MIN_TEXTURE_GAIN <= 1:
        textured = _fit_with_texture(training, plain.scene, options, monitor.span(0.2, 0.7))
    if is_pool and not (textured and _texture_wins(textured.score, plain.score)):
        trained = train_on_image(training, plain.scene, options, monitor.span(0.7, 1))
        plain = replace(plain, trained=trained)
    if textured is None:
        return plain
    is_used = _texture_wins(textured.score, plain.score)
    monitor.info(
        f"Texture at several scales gives a cross-validated accuracy of {textured.score:.1%}, "
        f"against {plain.score:.1%} in a trial without, and is {'used' if is_used else 'not used'}."
    )
    return textured if is_used else plain


def _texture_wins(textured: float, plain: float) -> bool:
    return textured - plain >= (_MIN_TEXTURE_GAIN if plain >= _GOOD_SCORE else -_MAX_TEXTURE_LOSS)


def _fit_with_texture(
    training: TrainingPixels, scene: Predictors, options: TrainingOptions, monitor: Monitor
) -> ImageFit:
    # All that there is to say about the image and the sites has been said.
    quiet = replace(monitor, info=SILENT.info, warn=SILENT.warn)
    texture = MultiscaleBands.fit(scene.bands)
    stack, recipe = with_derived(
        training.stack, [NewBands.by(texture, texture.names, quiet)], quiet
    )
    laid = SitePixels.of(training.sites, stack.grid)
    sample = laid.sample(stack, quiet.span(0, 0.1), training.ancillary)[1]
    # No cloud or fault spoils one of these bands alone, and they make no series of the others.
    options = replace(
        options, dates=dates_of(training.stack.labels) + [NEVER_SPOILT] * texture.count
    )
    training = replace(training, stack=stack, sample=sample)
    return fit_image(training, recipe, options, quiet.span(0.1, 1))
