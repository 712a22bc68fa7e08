"""Which bands of an image are a time series, and whether its gaps are to be filled."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...core.errors import LandClassError, listed
from ...core.monitor import Monitor
from ...core.prepare import series
from ...core.prepare.band_names import plain_words
from ...core.prepare.series import Labels
from ...core.prepare.words import is_amount, is_imagery, is_measure, says_nothing
from ..raster.stack import Stack
from ..raster.survey import sample_views, transects
from .description import ImageBand, ImageOptions, LeftOut, Purpose, first_pieces, relabelled

_MIN_UNNAMED_BANDS = 3
_MIN_SCENE_BANDS = 3
# Below this share of the ground, whether gaps are filled does not change the map.
_MIN_DOUBTED_SHARE = 0.01


def with_series(
    bands: Sequence[ImageBand],
    masks: Sequence[ImageBand],
    options: ImageOptions,
    purpose: Purpose,
) -> list[ImageBand]:
    """With the steps of any series: by the settings, the dates, the model, the names, or a mask
    for each date."""
    if options.is_one_scene:
        if options.bands_per_date:
            raise LandClassError(
                "Dates is none, so there can be no Bands for each date. Clear one."
            )
        return list(bands)
    if options.states_series:
        dates, per_date = options.dates, options.bands_per_date
        return _in_order(bands, lambda labels: series.stated(labels, dates, per_date))
    labels = first_pieces(bands).labels
    readings: list[Callable[[], Sequence[ImageBand]]] = [
        lambda: relabelled(bands, series.by_dates(labels)),
        lambda: relabelled(bands, labels if purpose.is_early_model else _by_files(bands, labels)),
        lambda: relabelled(bands, _as_in_model(labels, purpose)),
        lambda: relabelled(bands, series.by_names(labels)),
        lambda: _in_order(bands, lambda part: _by_model(part, purpose.model_bands)),
        lambda: _in_order(bands, lambda part: _by_masks(part, masks)),
        lambda: _scene_by_scene(bands, purpose),
    ]
    for reading in readings:
        stepped = list(reading())
        if has_series(stepped):
            if options.bands:
                return stepped
            return [stepped[at] for at in series.time_order([band.label for band in stepped])]
    return list(bands)


def has_series(bands: Sequence[ImageBand]) -> bool:
    return any(band.label.step is not None for band in bands)


def _in_order(
    bands: Sequence[ImageBand], read: Callable[[Labels], Labels | None]
) -> list[ImageBand]:
    """With the labels, if any, that `read` gives for the bands that can be a series. Those beside
    it, such as a DEM, have a name that does not recur, or a file to themselves."""
    count = Counter(band.label.variable for band in bands)
    sizes = [len(band.pieces[0].layer.bands) for band in bands]
    places = [
        place
        for place, band in enumerate(bands)
        if (count[band.label.variable] > 1 or max(count.values()) == 1)
        and not (max(sizes) > 2 and sizes[place] == 1)
    ]
    labels = [band.label for band in bands]
    stepped = dict(zip(places, (read([labels[at] for at in places]) if places else None) or ()))
    return relabelled(bands, [stepped.get(at, label) for at, label in enumerate(labels)])


def _by_files(bands: Sequence[ImageBand], labels: Labels) -> Labels:
    """Stacks that are named by month or by number, as scene_apr and scene_aug, are dates."""
    named = list(labels)
    for place, (band, label) in enumerate(zip(bands, labels)):
        piece = band.pieces[0]
        if len(piece.layer.bands) > 1 and not band.label.day:
            variable = label.variable or f"band {piece.band.number}"
            name = f"{piece.layer.name} {band.label.name}"
            named[place] = replace(label, name=name, variable=variable)
    stepped = series.by_names(named)
    dates = [
        {bands[place].pieces[0].layer for place in places}
        for places in series.tracks(stepped).values()
    ]
    has_stack_for_each = all(
        len(layers) > 1 and all(len(layer.bands) > 1 for layer in layers) for layers in dates
    )
    if not has_stack_for_each:
        return labels
    return [old if new.step is None else new for old, new in zip(labels, stepped)]


def _as_in_model(labels: Labels, purpose: Purpose) -> Labels:
    """Undated bands with the very names of a model's series have their steps in it."""
    learnt = {
        label.name: label
        for label in purpose.model_bands
        if label.step is not None and not label.day
    }
    if not learnt or not learnt.keys() <= {label.name for label in labels}:
        return labels
    stepped = [learnt.get(label.name, label) for label in labels]
    for places in series.tracks(stepped).values():
        first = stepped[places[0]]
        # The model lacks the dates that were dropped as cloud.
        free_steps = sorted({*range(first.steps or 0)} - {stepped[at].step or 0 for at in places})
        variable = labels[places[0]].variable
        dropped = [
            at
            for at, label in enumerate(stepped)
            if label.step is None and label.variable == variable
        ]
        # An early model took its dates in the order given, whatever their names said.
        if free_steps and not (purpose.is_early_model and len(dropped) == len(free_steps)):
            return labels
        for place, step in zip(dropped, free_steps):
            stepped[place] = replace(first, step=step)
    return stepped


def _by_model(labels: Labels, model: Labels) -> Labels | None:
    dated = [label for label in model if label.step is not None]
    per_date = len(series.tracks(dated))
    fits = dated and len(labels) in (per_date * (dated[0].steps or 0), len(dated))
    return series.in_order(labels, per_date) if fits and len(labels) > per_date else None


def _by_masks(labels: Labels, masks: Sequence[ImageBand]) -> Labels | None:
    # Masks that are named differently, such as cloud and shadow, are for one date.
    if len({mask.label.variable for mask in masks}) != 1 or len(labels) % len(masks):
        return None
    if any(label.day for label in labels):
        return None
    return _recurring(labels, len(labels) // len(masks))


def _recurring(labels: Labels, per_date: int) -> Labels | None:
    """With so many bands a date, unless the names tell against that."""
    variables = [label.variable for label in labels]
    dates = len(variables) // per_date
    fits = dates > 1 and variables == variables[:per_date] * dates
    return series.in_order(labels, per_date) if fits else None


def _scene_by_scene(bands: Sequence[ImageBand], purpose: Purpose) -> list[ImageBand]:
    """Asked to fill or to summarise undated files of like bands, we take each for a date."""
    if not purpose.fills_gaps:
        return list(bands)
    if purpose.is_composite and not any(band.label.day for band in bands):
        scenes = {len(band.pieces) for band in bands}
        if len(scenes) == 1 and (count := scenes.pop()) > 1:
            apart = [
                replace(band, pieces=(band.pieces[at],)) for at in range(count) for band in bands
            ]
            return relabelled(apart, series.in_order([band.label for band in apart], len(bands)))
    sizes = Counter(band.pieces[0].layer for band in bands)
    per_date = max(sizes.values())
    is_alike = len(sizes) > 1 and set(sizes.values()) == {per_date}
    # Three numbered indices would have been a series already, unless they are percentiles.
    is_pair = len(bands) == 2 and len({tuple(plain_words(band.label.name)) for band in bands}) == 1
    is_open = per_date > 1 or all(map(is_unnamed, bands))
    is_open |= is_pair and is_imagery(bands[0].label.name)
    if not (is_alike and is_open):
        return list(bands)
    return _in_order(bands, lambda labels: _recurring(labels, per_date))


def without_odd_bands(
    bands: Sequence[ImageBand], purpose: Purpose, left_out: LeftOut
) -> list[ImageBand]:
    """Less the bands that only some sensors or one date of a series have. Their clouds could not
    be filled, and they would leave the other scenes' ground without a result."""
    if purpose.model_bands:
        return list(bands)
    optical = [
        (band.label.variable, piece.facts.product.name)
        for band in bands
        for piece in band.pieces
        if piece.facts.product
        and piece.facts.product.is_optical
        and is_measure(band.label.variable)
    ]
    variables = {variable for variable, _ in optical}
    of_products: dict[str, set[str]] = {}
    for variable, product in optical:
        of_products.setdefault(product, set()).add(variable)
    common = variables.intersection(*of_products.values())
    odd = variables - common if common else set()
    times = series.times_of([band.label for band in bands])
    odd |= {
        band.label.variable
        for band in bands
        if band.label.step is None and band.label.day in times and is_measure(band.label.variable)
    }
    left_out.add("not in all scenes", sorted(odd))
    return [band for band in bands if band.label.variable not in odd]


def with_fillable_series(
    bands: Sequence[ImageBand],
    is_asked: bool,
    read: Callable[[Sequence[ImageBand]], Stack],
    monitor: Monitor,
) -> list[ImageBand]:
    """Only imagery and its indices stay a series, unless filling `is_asked` for. Where the names
    do not tell and it matters, the run stops."""
    if is_asked:
        return list(bands)
    labels = [band.label for band in bands]
    variables = series.tracks(labels)
    if not variables:
        _doubt_unnamed(bands, read, monitor)
    for variable, places in variables.items():
        own = [bands[place] for place in places]
        if _is_imagery(own[0], len(variables)):
            continue
        text = naming_text(own[0])
        if not is_amount(text) and _costs_ground(read(own), monitor):
            raise LandClassError(
                f"The dates of “{variable}” in {first_pieces(own).title} have gaps, and nothing "
                "says whether it is imagery. To fill them from other dates, give a Least share of "
                "clear dates, such as 15. To leave those pixels out, state Dates as none."
            )
        for place in places:
            labels[place] = replace(labels[place], step=None, steps=None)
    return relabelled(bands, labels)


def naming_text(band: ImageBand) -> str:
    """What names its variable: its own name, or else its file's."""
    own = " ".join(plain_words(band.label.name))
    if not says_nothing(own) or is_imagery(band.label.name):
        return band.label.name
    return f"{band.pieces[0].layer.name} {band.facts.declared.file_name}"


def _is_imagery(band: ImageBand, bands_per_date: int) -> bool:
    facts, text = band.facts, naming_text(band)
    if facts.is_of_product or any(piece.masks for piece in band.pieces):
        return True
    if is_amount(text):
        return False
    is_unnamed_scene = bands_per_date >= _MIN_SCENE_BANDS and not band.label.name
    is_nameless = says_nothing(" ".join(plain_words(text)))
    return is_imagery(text) or facts.declared.is_picture or is_unnamed_scene or is_nameless


def _costs_ground(stack: Stack, monitor: Monitor) -> bool:
    gaps = np.isnan(transects(stack, monitor))
    ground = ~gaps.all(axis=0)
    return bool(np.sum(gaps.any(axis=0) & ground) > _MIN_DOUBTED_SHARE * ground.sum())


def is_unnamed(band: ImageBand) -> bool:
    """Whether its name is no more than a word such as "band" or "scene", and a number."""
    return says_nothing(re.sub(r"[\W\d_]+", " ", band.label.name.casefold()))


def _doubt_unnamed(
    bands: Sequence[ImageBand], read: Callable[[Sequence[ImageBand]], Stack], monitor: Monitor
) -> None:
    unnamed = [band for band in bands if is_unnamed(band) and not band.facts.declared.is_picture]
    if len(unnamed) < _MIN_UNNAMED_BANDS:
        return
    stack = read(unnamed)
    gaps = (np.isnan(image) for _, image in sample_views(stack, monitor))
    if not any(np.any(gap != gap[0]) for gap in gaps):
        return
    if series.look_like_clouds(np.isnan(transects(stack, monitor))):
        raise LandClassError(
            f"The bands of {stack.title} ({listed(stack.names, 3)}) have no names or dates, and "
            "their gaps lie elsewhere in each, as clouds do. If they are a time series, state its "
            "Dates or its Bands for each date. If not, state Dates as none."
        )
