"""What the algorithms that train on sites share."""

from __future__ import annotations

import numpy as np

from ...core.arrays import Array
from ...core.choices import Choice
from ...core.errors import LandClassError, listed
from ...core.legend import Legend, class_key
from ...core.monitor import Monitor
from ...geodata.imagery.ancillary import ancillary_stack
from ...geodata.raster.pixel_sample import remark_on_bands, remark_on_codes, spot_values
from ...geodata.raster.stack import Stack
from ...geodata.sites.image_training import TrainingPixels
from ...geodata.sites.site_pixels import SitePixels
from ...geodata.sites.sites import Sites
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.job import Job
from ..framework.layers import Layers


class Priors(Choice):
    AUTO = "auto"
    EQUAL = "equal"
    PROPORTIONAL = "proportional"
    TABLE = "table"


def prior_inputs(on_auto: str = "") -> list[p.Parameter]:
    help_text = tr(
        "How common each class is taken to be: equal, as in the sites, or from the table."
    )
    on_auto = on_auto or tr("auto goes by the map, and keeps rare classes without flooding it.")
    return [
        p.choice("PRIORS", tr("Priors"), f"{help_text} {on_auto}", Priors),
        p.table("PRIORS_TABLE", tr("Table of priors"), tr("The columns class and prior.")),
    ]


def threshold_input() -> p.Parameter:
    help_text = tr("Anything with a lower confidence, from 0 to 1, stays unclassified.")
    return p.number("THRESHOLD", tr("Least confidence"), help_text, 0, 0, 1)


def read_priors(
    choice: Priors, layers: Layers, legend: Legend, in_sites: Array, monitor: Monitor
) -> Array | None:
    """None for `auto`. `in_sites` is what `proportional` gives."""
    if layers.given("PRIORS_TABLE"):
        return _table_priors(layers, legend, monitor)
    if choice is Priors.TABLE:
        raise LandClassError("The priors are set to come from a table. Give the table.")
    return {Priors.EQUAL: np.ones(len(legend)), Priors.PROPORTIONAL: in_sites}.get(choice)


def _table_priors(layers: Layers, legend: Legend, monitor: Monitor) -> Array:
    table, known = layers.table("PRIORS_TABLE", ["class", "prior"]), legend.positions()
    priors = np.full(len(legend), np.nan)
    for row, (name, prior) in enumerate(zip(table.text("class"), table.numbers("prior"))):
        place = known.get(class_key(name))
        if place is None:
            monitor.info(f"“{table.name}” has a prior for “{name}”, which has no site.")
        elif prior < 0 or (np.isfinite(priors[place]) and priors[place] != prior):
            raise table.fault(row, f"“{name}” needs one prior, of 0 or more.")
        else:
            priors[place] = prior
    # Priors that are all 0 are as good as none.
    lacking = np.isnan(priors) | np.all(priors == 0)
    if lacking.any():
        raise LandClassError(
            f"“{table.name}” gives no prior for "
            f"{listed(np.compress(lacking, legend.names))}. Add it, spelt as in the sites."
        )
    return priors


def usable_sites(sites: Sites, where: str, monitor: Monitor) -> Sites:
    """Without the classes that have no site left, and refused if fewer than two remain."""
    sites = sites.compact()
    if len(sites.legend) < 2:
        raise LandClassError(
            f"Only “{sites.legend.names[0]}” has sites {where}. Add another class."
        )
    sites.remark_on_single_sites(monitor)
    return sites


def read_training_pixels(job: Job, stack: Stack, sites: Sites, monitor: Monitor) -> TrainingPixels:
    ancillary, categorical = ancillary_stack(
        job.layers.rasters("ANCILLARY"), job.layers.rasters("CATEGORICAL"), stack
    )
    sites, sample = SitePixels.of(sites, stack.grid).sample(stack, monitor, ancillary)
    sites = usable_sites(sites, "on the image", monitor)
    training = TrainingPixels(stack, sites, sample, ancillary, categorical)
    bands, layers = np.hsplit(sample.values, [len(stack.bands)])
    remark_on_bands(bands, stack.names, monitor)
    remark_on_codes(spot_values(stack), stack.names, monitor)
    if (empty := np.isnan(layers).all(axis=0)).any():
        names = listed(f"“{name}”" for name in np.compress(empty, training.ancillary_names))
        raise LandClassError(
            f"These ancillary layers have no value beneath any site: {names}. Leave them out, or "
            "add sites where they have values."
        )
    return training
