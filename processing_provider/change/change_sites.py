"""The sites of one or both dates, and what is trained on them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.change.transitions import joined_legend
from ...core.classify.cross_validation import SitePixelSample
from ...core.errors import LandClassError, listed
from ...core.learn.members import Method
from ...core.learn.training import TrainingOptions
from ...core.legend import Legend, class_key
from ...core.monitor import Monitor
from ...core.stored import Stored
from ...geodata import site_store
from ...geodata.change.carried_sites import DateTraining, LabelledPixels, train_dates
from ...geodata.change.dated_images import DatedImage, Detectors
from ...geodata.sites.site_pixels import SitePixels
from ...geodata.sites.sites import Sites
from ...ui.palettes import coloured
from ...ui.text import tr
from ..classify import supervised
from ..classify.training import usable_sites
from ..framework import parameters as p
from ..framework.layers import Layers
from ..framework.site_inputs import (
    SITE_SHAPES,
    RecordOptions,
    SiteOptions,
    read_sites,
    scheme_for,
    training_inputs,
)

FORBIDDEN_LABEL = tr("Changes that cannot happen")


@dataclass(frozen=True)
class ChangeSiteOptions:
    earlier: SiteOptions
    field_after: str
    forbidden: str
    method: Method
    records: RecordOptions


class TrainedDates(NamedTuple):
    legend: Legend
    dates: list[DateTraining]
    record: Stored | None


def change_site_inputs() -> list[p.Parameter]:
    later = p.source(
        "SITES_AFTER",
        tr("Sites for the later date"),
        tr("Needed only for classes that are new, such as a burn or a reservoir."),
        SITE_SHAPES,
    )
    field = p.field(
        "FIELD_AFTER", tr("Their class field"), tr("Empty is the same name."), "SITES_AFTER"
    )
    forbidden = p.text(
        "FORBIDDEN", FORBIDDEN_LABEL, tr("Such as urban -> forest, water -> forest.")
    )
    return [
        *training_inputs(),
        *p.advanced(p.optional(later), p.optional(field), forbidden, supervised.method_input()),
    ]


def read_dated_sites(layers: Layers, options: ChangeSiteOptions, monitor: Monitor) -> list[Sites]:
    """The earlier sites, and the later ones if there are any."""
    earlier = read_sites(layers, options.earlier, monitor)
    if not layers.given("SITES_AFTER"):
        if options.field_after:
            raise LandClassError("FIELD_AFTER is a field of SITES_AFTER. Give those sites too.")
        return [earlier]
    later = Sites.read(
        layers.features("SITES_AFTER"),
        options.field_after or options.earlier.class_field,
        monitor,
        scheme=scheme_for(layers, "SITES_AFTER"),
        expected=earlier.legend.positions(),
    )
    return [earlier, later]


def train_on_sites(
    layers: Layers,
    dated_sites: Sequence[Sites],
    images: Sequence[DatedImage],
    detectors: Detectors,
    given: ChangeSiteOptions,
    seed: int,
    monitor: Monitor,
) -> TrainedDates:
    def sampled(sites: Sites, image: DatedImage) -> tuple[Sites, SitePixelSample]:
        supervised.check_size(given.method, len(sites.legend), len(image.stack.bands))
        return SitePixels.of(sites, image.stack.grid).sample(
            image.stack, monitor.without_progress()
        )

    sites, sample = sampled(dated_sites[0], images[0])
    sites = usable_sites(sites, "on the earlier image", monitor)
    legend, later = sites.legend, None
    earlier = LabelledPixels.of_sites(sites, sample, np.arange(len(legend)))
    # A date's cross-validated accuracy is not that of a map decided from all the dates.
    records = [given.records.record(sites, np.nan, monitor.without_progress())]
    if len(dated_sites) > 1:
        later_sites, sample = sampled(dated_sites[1], images[-1])
        later_sites = later_sites.compact()
        legend, places = joined_legend(legend, later_sites.legend)
        legend = coloured(legend, layers.colours("SITES_AFTER"))
        later = LabelledPixels.of_sites(later_sites, sample, places)
        records.append(given.records.record(later_sites, np.nan, monitor.without_progress()))
    if new := legend.names[len(sites.legend) :]:
        monitor.info(f"These classes are new on the later date: {listed(new)}.")
    options = TrainingOptions(given.method, seed=seed)
    trainings = train_dates(images, detectors, earlier, later, legend, options, monitor)
    return TrainedDates(legend, trainings, site_store.combined(records))


def allowed_changes(forbidden: str, legend: Legend) -> Array:
    """(classes, classes), from a text such as “urban -> forest, water -> forest”."""
    allowed, known = np.ones((len(legend), len(legend)), bool), legend.positions()
    for change in filter(str.strip, re.split("[,;]", forbidden)):
        places = [known.get(class_key(name)) for name in re.split("→|-+>|=>", change)]
        if len(places) != 2 or None in places or places[0] == places[1]:
            raise LandClassError(
                f"{FORBIDDEN_LABEL}: “{change.strip()}” is not two classes with -> between them. "
                f"Choose from {listed(legend.names)}."
            )
        allowed[places[0], places[1]] = False
    return allowed
