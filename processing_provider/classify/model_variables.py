"""A layer's variables, made ready for a saved model."""

from __future__ import annotations

from collections.abc import Sequence

from ...core.models.band_matching import BandRange, label_of, labels_of, match_series
from ...core.monitor import Monitor
from ...core.prepare import series
from ...core.prepare.band_names import categories_of
from ...core.prepare.series import Labels
from ...geodata.imagery import for_models
from ...geodata.imagery.description import ImageOptions
from ...geodata.vector.features import Features
from ...geodata.vector.field_values import KnownCategories
from ...geodata.vector.variables import Variables
from ...geodata.vector.zonal import VariableOptions
from ..framework.job import Job
from ..framework.variables import masked_variables, raster_parts


def variables_for_model(
    job: Job, features: Features, bands: Sequence[BandRange], monitor: Monitor, partial: bool
) -> Variables:
    """The means of INPUT and the fields that have the model's names, in the model's order."""
    wanted, reading = labels_of(bands), job.options.read(ImageOptions)
    names = list(dict.fromkeys(label.source for label in wanted))
    in_series = [label for label in wanted if label.step is not None]
    stacks, dated = [], {}
    for part in raster_parts(job, "INPUT", for_models.purpose_of(bands)):
        part = for_models.in_models_terms(part)
        targets = part.labels
        if in_series and series.tracks(targets):
            on_dates = match_series(in_series, targets, bool(reading.bands))
            dated = {learnt.name: label.name for learnt, label in zip(in_series, on_dates)}
            targets = [*(label for label in targets if label.step is None), *on_dates]
        stacks.append(part.filled(job.monitor, targets))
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
    variables = masked_variables(job, features, fields, stacks, fate, monitor, options)
    # The series is paired already, under the names that its bands have now.
    paired = [label_of(dated[label.name]) if label.name in dated else label for label in wanted]
    order = for_models.band_order(paired, variables.labels, reading, "fields and bands", monitor)
    used = [variables.labels[place] for place in order]
    for_models.require_units(wanted, used, "the image")
    for_models.log_pairs(wanted, used, monitor)
    return variables.taking(order)


def _categories(labels: Labels) -> KnownCategories:
    return {
        field: [str(labels[place].category) for place in places]
        for field, places in categories_of(labels).items()
    }
