"""An image, or a layer's variables, made ready for a saved model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...core.errors import MAX_BANDS, LandClassError, listed
from ...core.models.band_matching import BandRange, label_of, labels_of, match_bands, match_series
from ...core.monitor import SILENT, Monitor
from ...core.prepare import series
from ...core.prepare.band_names import categories_of
from ...core.prepare.series import Labels
from ...geodata.prepare.series import filled, in_order
from ...geodata.raster.image import whole_numbers
from ...geodata.raster.stack import Stack
from ...geodata.vector.features import Features
from ...geodata.vector.field_values import KnownCategories
from ...geodata.vector.variables import Variables
from ...geodata.vector.zonal import VariableOptions
from ..framework.images import is_one_scene, least_clear, read_bands, with_gaps
from ..framework.job import Job
from ..framework.variables import masked_variables, raster_parts


def image_for_model(job: Job, bands: Sequence[BandRange]) -> Stack:
    """INPUT, masked, with exactly the model's bands in the model's order."""
    wanted = labels_of(bands)
    if coded := categories_of(wanted):
        raise LandClassError(
            f"This model goes by the categories in {listed(coded)}, which an image does not have. "
            "Apply it to features."
        )
    stack = _like_model(job, read_bands(job, kept=[band.name for band in bands]), bands)
    if series.tracks(wanted) and series.tracks(stack.labels):
        stack = with_gaps(job, stack)
        targets = match_series(wanted, stack.labels, job.options.given("BANDS"))
    else:
        stack = with_gaps(job, _taking(stack, _order(job, wanted, stack.labels, "bands")))
        targets = stack.labels
    _log_pairs(wanted, targets, job.monitor)
    return filled(stack, targets, least_clear(job))


def variables_for_model(
    job: Job, features: Features, bands: Sequence[BandRange], monitor: Monitor, partial: bool
) -> Variables:
    """The means of INPUT and the fields that have the model's names, in the model's order."""
    wanted = labels_of(bands)
    names = list(dict.fromkeys(label.source for label in wanted))
    in_series = [label for label in wanted if label.step is not None]
    stacks, dated = [], {}
    for part in raster_parts(job, "INPUT", names):
        part = with_gaps(job, _like_model(job, part, bands))
        targets = part.labels
        if in_series and series.tracks(targets):
            made = match_series(in_series, targets, job.options.given("BANDS"))
            dated = {one.name: label.name for one, label in zip(in_series, made)}
            targets = [*(label for label in targets if label.step is None), *made]
        stacks.append(filled(part, targets, least_clear(job)))
    supplied = {*dated, *(name for stack in stacks for name in stack.names)}
    dated.update({f"sd_{name}": f"sd_{dated[name]}" for name in dated})
    if stacks:
        supplied |= {f"sd_{name}" for name in supplied}
        fields = [name for name in names if name not in supplied and features.has(name)]
    else:
        written = [f"mean_{name}" if features.has(f"mean_{name}") else name for name in names]
        fields = [name for name in written if features.has(name)]
    fate = "They are kept, with a NULL result"
    options = VariableOptions(
        known_categories={**dict.fromkeys(fields), **_categories(wanted)},
        partial=partial,
        spread=any(label.variable == "spread" for label in wanted),
    )
    found = masked_variables(job, features, fields, stacks, fate, monitor, options)
    # The series is paired already, under the names that its bands have now.
    paired = [label_of(dated[one.name]) if one.name in dated else one for one in wanted]
    order = _order(job, paired, found.labels, "fields and bands")
    _log_pairs(wanted, [found.labels[place] for place in order], monitor)
    return found.taking(order)


def _categories(labels: Labels) -> KnownCategories:
    return {
        field: [str(labels[place].category) for place in places]
        for field, places in categories_of(labels).items()
    }


def reordered(stack: Stack, names: Sequence[str], what: str, monitor: Monitor = SILENT) -> Stack:
    """The bands of a stack that a model knows by name alone, as it does its ancillary layers."""
    wanted = [label_of(name) for name in names]
    order = match_bands(wanted, stack.labels, what) if names else []
    _log_pairs(wanted, [stack.labels[place] for place in order], monitor)
    return _taking(stack, order)


def _like_model(job: Job, stack: Stack, bands: Sequence[BandRange]) -> Stack:
    """The stack read as the model's own image was, where only the model can tell how that is."""
    shifts = [band.offset for _, band in stack.bands if band.offset_is_products]
    lowest = sorted(band.low for band in bands)[len(bands) // 4]
    if shifts and not bands[0].label and lowest > -0.9 * max(shifts):
        # A version 1 model learnt the values as they are stored, and these had the offset in them.
        job.monitor.info("The model learnt the values without that offset, so it is taken off.")
        plain = [
            (layer, replace(band, offset=0.0) if band.offset_is_products else band)
            for layer, band in stack.bands
        ]
        stack = replace(stack, bands=tuple(plain))
    dated = [label for label in labels_of(bands) if label.step is not None]
    if is_one_scene(job) or series.tracks(stack.labels) or not dated:
        return stack
    per_date = len(series.tracks(dated))

    def as_learnt(part: Stack) -> Labels | None:
        fits = len(part.bands) in (per_date * (dated[0].steps or 0), len(dated))
        return series.in_order(part.labels, per_date) if fits else None

    return in_order(stack, as_learnt)


def _order(job: Job, wanted: Labels, present: Labels, what: str) -> list[int]:
    """A list under BANDS that is not in the files' order is meant as the model's order."""
    numbers = whole_numbers(job.options.text("BANDS"), "Bands", MAX_BANDS)
    order = match_bands(wanted, present, what, bool(numbers))
    if numbers == sorted(numbers) or len(wanted) != len(present) or order == sorted(order):
        return order
    job.monitor.warn("The bands are taken in the order listed, though their names suggest another.")
    return sorted(order)


def _taking(stack: Stack, order: Sequence[int]) -> Stack:
    stack = replace(stack, bands=tuple(stack.bands[place] for place in order))
    return stack.labelled(series.numbered(stack.labels))


def _log_pairs(wanted: Labels, used: Labels, monitor: Monitor) -> None:
    pairs = [f"“{one.name}” ← “{other.name}”" for one, other in zip(wanted, used)]
    if all(one.name == other.name for one, other in zip(wanted, used)):
        pairs = [f"“{one.name}”" for one in wanted]
        if pairs:
            monitor.info(f"Each band has the name that the model knows: {listed(pairs, 6)}.")
    else:
        monitor.info(f"In the model ← given here: {listed(pairs, 40)}.")
