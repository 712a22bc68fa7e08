"""A classifier for each date, from sites that are carried to it over unchanged ground."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.accuracy.error_matrix import ErrorMatrix
from ...core.arrays import Array, distinct, members, spread_evenly
from ...core.change.change_model import DateClassifier
from ...core.change.detector import HALO
from ...core.classify.classifier import no_ancillary
from ...core.classify.cross_validation import SitePixelSample
from ...core.errors import LandClassError, listed
from ...core.learn import distillation
from ...core.learn.features import Predictors
from ...core.learn.supervised import Supervised
from ...core.learn.training import TrainingOptions, train_classifier
from ...core.legend import Legend
from ...core.monitor import Monitor
from ..raster.pixel_sample import PixelSample, sample_pixels
from ..sites.sites import Sites
from .dated_images import DatedImage, Detectors

_MAX_PATCH_VALUES = 5_000_000
# Of each class in the first date's map. They count as a few sites, so that real ones still weigh.
_MAX_MAPPED_PIXELS, _MAPPED_SITES = 100, 5


class LabelledPixels(NamedTuple):
    pixel: Array
    """Flat numbers in the grid, in order."""
    values: Array
    classes: Array
    """Positions in the common legend."""
    group: Array
    weight: Array
    """How many pixels each row stands for."""

    @classmethod
    def of_sites(cls, sites: Sites, sample: SitePixelSample, places: Array) -> LabelledPixels:
        """`places` is the position of each of their classes in the common legend."""
        classes, groups = places[sites.classes[sample.site]], sites.groups[sample.site]
        return cls(sample.pixel, sample.values, classes, groups, sample.weight)

    @classmethod
    def together(cls, parts: Sequence[LabelledPixels]) -> LabelledPixels:
        apart = [part._replace(group=part.group * len(parts) + at) for at, part in enumerate(parts)]
        return cls(*map(np.concatenate, zip(*apart)))


class DateTraining(NamedTuple):
    classifier: DateClassifier
    site_pixels: float
    validated: ErrorMatrix


def carried(
    labelled: LabelledPixels,
    steps: Sequence[tuple[int, int]],
    date: int,
    images: Sequence[DatedImage],
    detectors: Detectors,
    monitor: Monitor,
) -> LabelledPixels:
    """The pixels that changed in none of the steps between two dates, with their values on one."""
    if not steps:
        return labelled
    dates = sorted({at for step in steps for at in step})

    def carry(pixels: Array) -> tuple[Array, Array]:
        patches = {at: images[at].patches(pixels, HALO, monitor.cancel_only()) for at in dates}
        log_odds = [detectors[step].log_odds(patches[step[0]], patches[step[1]]) for step in steps]
        return patches[date][:, :, HALO, HALO].T, np.max(log_odds, axis=0).ravel() < 0

    depth = sum(len(images[at].stack.bands) for at in dates) * (2 * HALO + 1) ** 2
    parts = np.array_split(labelled.pixel, len(labelled.pixel) * depth // _MAX_PATCH_VALUES + 1)
    values, unchanged = map(np.concatenate, zip(*monitor.map(carry, parts)))
    return LabelledPixels(*(column[unchanged] for column in labelled._replace(values=values)))


def _surely_mapped(classifier: Supervised, scene: PixelSample) -> LabelledPixels:
    """Pixels of each class from all over the first date's map. Sites alone are too few to show a
    class in another season, and clouds can hide them all."""
    probabilities = classifier.predict_proba(scene.values)
    classes, sureness = probabilities.argmax(axis=1), probabilities.max(axis=1)
    chosen = []
    for rows in filter(len, members(classes, probabilities.shape[1])):
        sure = rows[sureness[rows] >= np.median(sureness[rows])]
        chosen.append(sure[spread_evenly(len(sure), _MAX_MAPPED_PIXELS)])
    rows = np.sort(np.concatenate(chosen))
    group = classes[rows] * _MAPPED_SITES + np.arange(len(rows)) % _MAPPED_SITES
    return LabelledPixels(
        scene.pixels[rows], scene.values[rows], classes[rows], group, np.ones(len(rows))
    )


def train_dates(
    images: Sequence[DatedImage],
    detectors: Detectors,
    earlier: LabelledPixels,
    later: LabelledPixels | None,
    legend: Legend,
    options: TrainingOptions,
    monitor: Monitor,
) -> list[DateTraining]:
    """From the sites of the first date, and any of the last. Those never reach the first date,
    when their class may not have existed. Every date has the same kind of classifier, so that no
    difference of method shows as change."""

    def share(date: int) -> Monitor:
        return monitor.span(date / len(images), (date + 1) / len(images)).without_info()

    def scene_of(date: int) -> PixelSample:
        stack, span = images[date].stack, share(date).span(0, 0.1)
        return sample_pixels(stack, distillation.sample_size(len(stack.bands)), options.seed, span)

    scene = scene_of(0)
    # The first date's size decides for all whether a small network makes the map.
    size = scene.population
    first, validated = _train(earlier, scene, size, options, share(0))
    mapped = _surely_mapped(first.classifier, scene)
    trainings = [DateTraining(first, earlier.weight.sum(), validated)]
    for date, image in enumerate(images[1:], 1):
        carry = partial(
            carried,
            date=date,
            images=images,
            detectors=detectors,
            monitor=monitor.without_progress(),
        )
        sites = [carry(earlier, [(0, date)])]
        if later:
            sites.append(carry(later, [(at, at + 1) for at in range(date, len(images) - 1)]))
        rows = LabelledPixels.together([*sites, carry(mapped, [(0, date)])])
        known = distinct(rows.classes)
        _check_classes(np.setdiff1d(first.classes, known), known, legend, image.name, monitor)
        classifier, validated = _train(rows, scene_of(date), size, options, share(date))
        trainings.append(
            DateTraining(classifier, sum(part.weight.sum() for part in sites), validated)
        )
    return trainings


def _train(
    rows: LabelledPixels,
    scene: PixelSample,
    scene_pixels: int,
    options: TrainingOptions,
    monitor: Monitor,
) -> tuple[DateClassifier, ErrorMatrix]:
    """Also gives its cross-validated score."""
    known, scene_rows = (
        distinct(rows.classes),
        Predictors(scene.values, no_ancillary(len(scene.values))),
    )
    trained = train_classifier(
        rows.values,
        np.searchsorted(known, rows.classes),
        rows.group,
        options,
        monitor.span(0.2, 0.7),
        scene=scene_rows,
        pixels=rows.weight,
    )
    classifier = distillation.for_scene(
        trained.classifier,
        fast=None,
        scene=scene_rows,
        scene_pixels=scene_pixels,
        training=trained.data.rows,
        seed=options.seed,
        monitor=monitor.span(0.7, 1),
    )
    return DateClassifier(classifier, known), trained.validated


def _check_classes(lost: Array, known: Array, legend: Legend, name: str, monitor: Monitor) -> None:
    if not len(lost):
        return
    names = listed(f"“{legend.names[place]}”" for place in lost)
    cause = f"All the ground of {names} has changed, or is hidden, in “{name}”"
    if len(known) < 2:
        raise LandClassError(f"{cause}, which leaves too few classes. Give sites for that date.")
    monitor.warn(f"{cause}. If such a class is still there, give it sites for the later date.")
