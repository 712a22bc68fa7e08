"""An image made ready for a saved model: its bands, in its order, its units and on its dates."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.errors import LandClassError, listed
from ...core.learn.calendars import unseen_dates
from ...core.models.band_matching import BandRange, labels_of, match_bands, match_series
from ...core.monitor import Monitor
from ...core.prepare import series
from ...core.prepare.band_names import categories_of
from ...core.prepare.series import Labels
from ...core.prepare.units import Unit
from ...core.prepare.words import is_measure, is_reflective
from ..raster.stack import Stack
from . import units
from .description import ImageOptions, Purpose
from .image import Image

# No product stores its reflectance in numbers as small as this.
_MAX_REFLECTANCE = 2
# Sentinel-2's offset is 1,000, and reflectance is seldom much below 0.
_MIN_WITH_OFFSET = 900
_MAX_QUIET_UNSEEN = 0.25


def purpose_of(bands: Sequence[BandRange]) -> Purpose:
    """A model that records no unit learnt the numbers as they were stored."""
    labels = labels_of(bands)
    has_units = any(label.unit is not Unit.STORED for label in labels)
    measured = [band for band, label in zip(bands, labels) if is_measure(label.variable)]
    holds_fractions = all(band.high <= _MAX_REFLECTANCE for band in measured or bands)
    lowest = sorted(band.low for band in bands)[len(bands) // 4]
    is_reflectance = any(label.unit is Unit.REFLECTANCE for label in labels)
    return Purpose(
        model_bands=labels,
        as_stored=not has_units and not holds_fractions,
        # Version 1 knew nothing of the offset, and so may have learnt it.
        with_stated_offset=bands[0].label is not None or lowest <= _MIN_WITH_OFFSET,
        is_early_model=not bands[0].records_unit,
        needs_reflectance=is_reflectance,
    )


def stack_for_model(image: Image, monitor: Monitor) -> Stack:
    """With exactly the bands of the model that the image was opened for."""
    wanted = image.purpose.model_bands
    if coded := categories_of(wanted):
        raise LandClassError(
            f"This model goes by the categories in {listed(coded)}, which an image does not have. "
            "Apply it to features."
        )
    image = in_models_terms(image)
    if series.tracks(wanted) and series.tracks(image.labels):
        targets = match_series(wanted, image.labels, bool(image.options.bands))
        remark_on_calendar(targets, image.labels, monitor)
    else:
        image = image.taking(band_order(wanted, image.labels, image.options, "bands", monitor))
        targets = image.labels
    require_units(wanted, targets, image.title)
    log_pairs(wanted, targets, monitor)
    return image.filled(monitor, targets)


def remark_on_calendar(targets: Labels, present: Labels, monitor: Monitor) -> None:
    """Say how many of a model's dates, moved to the image's year, the image has no scene on."""
    unseen, days = unseen_dates(targets, present)[0], series.times_of(targets)
    if not unseen:
        return
    text = (
        f"The image has no scene on {unseen} of the model's {len(days)} dates, so its values "
        "there are interpolated."
    )
    # A model on a regular step was fitted to interpolated values itself.
    is_regular = len(days) > 2 and np.ptp(np.diff(days)) <= 1
    if is_regular or unseen <= _MAX_QUIET_UNSEEN * len(days):
        monitor.info(text)
    else:
        monitor.warn(
            f"{text} The model's accuracy does not hold for other dates, and its confidence falls "
            "where they look different. For a better map, fit it to these scenes too."
        )


def in_models_terms(image: Image) -> Image:
    """Earlier models know some bands by their numbers, and a tile may have just one of the dates
    of a model's series."""
    wanted = image.purpose.model_bands
    variables = {label.variable for label in wanted}
    present = {label.variable for label in image.labels}
    labels = [
        replace(label, variable=band.facts.code)
        if label.variable not in variables and band.facts.code in variables - present
        else label
        for label, band in zip(image.labels, image.bands)
    ]
    in_series = set(series.tracks(wanted))
    dated = {label.variable for label in labels if label.day}
    is_one_date = not series.tracks(labels) and not image.options.is_one_scene
    if is_one_date and series.is_dated(wanted) and in_series <= dated:
        labels = [
            replace(label, step=0, steps=1) if label.variable in in_series else label
            for label in labels
        ]
    return image.labelled(labels)


def band_order(
    wanted: Labels, present: Labels, options: ImageOptions, what: str, monitor: Monitor
) -> list[int]:
    """A list of numbers under BANDS that is not in the files' order is the model's order."""
    numbers = [int(number) for number in re.findall(r"(?<!\w)\d+\b", options.bands)]
    order = match_bands(wanted, present, what, bool(options.bands))
    if numbers == sorted(numbers) or len(wanted) != len(present) or order == sorted(order):
        return order
    monitor.warn("The bands are taken in the order listed, though their names suggest another.")
    return sorted(order)


def require_units(wanted: Labels, used: Labels, title: str) -> None:
    """Values of which nothing is known are left to the check of their ranges."""
    for learnt, given in zip(wanted, used):
        if Unit.STORED in (learnt.unit, given.unit) or learnt.unit is given.unit:
            continue
        if learnt.unit is Unit.REFLECTANCE and is_reflective(learnt.variable):
            raise LandClassError(f"The model learnt reflectance. {units.doubt(given.unit, title)}")
        raise LandClassError(
            f"The model learnt “{learnt.name}” as {learnt.unit}, but {title} is {given.unit}. Fit "
            "it again, with the scenes' metadata beside them or with Reflectance: scale and offset."
        )


def log_pairs(wanted: Labels, used: Labels, monitor: Monitor) -> None:
    pairs = list(zip(wanted, used))
    if any(learnt.name != given.name for learnt, given in pairs):
        texts = [f"“{learnt.name}” ← “{given.name}”" for learnt, given in pairs]
        monitor.info(f"In the model ← given here: {listed(texts, 40)}.")
    elif pairs:
        names = listed((f"“{label.name}”" for label in wanted), 6)
        monitor.info(f"The model's bands are {names}.")
