"""The classifier that follows the sites: a quick one first, and then that of `classifyraster`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array, group_means, run_starts
from ...core.classify.cross_validation import SitePixelSample
from ...core.learn import distillation
from ...core.learn.features import Predictors
from ...core.learn.supervised import Supervised
from ...core.learn.training import Trained, TrainingOptions, train_quickly
from ...core.learn.training_set import TrainingSet
from ...core.monitor import Monitor
from ..raster.pixel_sample import PixelSample, sample_pixels
from ..raster.stack import Stack
from ..sites.image_training import AncillaryLayers, TrainingPixels, train_on_image
from ..sites.site_pixels import SitePixels
from ..sites.sites import Sites
from ..sites.surroundings import ancillary_at

_SEED = 0
_MAX_QUICK_ROWS = 3_000


@dataclass(frozen=True)
class LiveFit:
    sites: Sites
    data: TrainingSet
    pixels: Array
    """Each row's flat number in the grid."""
    classifier: Supervised

    @property
    def site_means(self) -> Array:
        """(sites that have data, bands)."""
        means = group_means(self.data.site, self.data.rows.bands, len(self.sites.classes))
        return means[np.isfinite(means[:, 0])]


def scene_sample(stack: Stack, monitor: Monitor) -> PixelSample:
    return sample_pixels(stack, distillation.sample_size(len(stack.bands)), _SEED, monitor)


class SiteValues:
    """The pixels beneath each shape, so that an edit reads the image only under what is new."""

    def __init__(self, stack: Stack, ancillary: Stack | None = None) -> None:
        self._stack, self._ancillary = stack, ancillary
        self._known: dict[bytes, tuple[Array, Array, Array]] = {}
        """The values, weights and pixels of each shape that lies on data."""

    def sample(self, sites: Sites, monitor: Monitor) -> tuple[Sites, SitePixelSample]:
        keys = [bytes(row.geometry().asWkb()) for row in sites.features.rows]
        used = np.flatnonzero(sites.used).tolist()
        known = {keys[site]: self._known[keys[site]] for site in used if keys[site] in self._known}
        wanted = np.array([key not in known for key in keys])
        # With one that is known to lie on data, a new site off the image is no reason to refuse.
        wanted[[site for site in used if keys[site] in known][:1]] = True
        laid = SitePixels.of(sites, self._stack.grid, resolve_overlaps=False)
        laid = replace(laid, runs=laid.runs[wanted[laid.runs.owner]])
        quiet = replace(monitor.cancel_only(), threads=monitor.threads)
        _, new = laid.sample(self._stack, quiet, self._ancillary)
        order = np.argsort(new.site, kind="stable")
        for rows in np.split(order, run_starts(new.site[order])[1:]):
            beneath = new.values[rows], new.weight[rows], new.pixel[rows]
            known.setdefault(keys[new.site[rows[0]]], beneath)
        self._known = known

        on_data = [site for site in used if keys[site] in known]
        values, weight, pixel = map(np.concatenate, zip(*(known[keys[site]] for site in on_data)))
        site = np.repeat(on_data, [len(known[keys[site]][0]) for site in on_data])
        lost = np.bincount(site, minlength=len(keys)) == 0
        sites = laid.sites.without(lost, "lie off the image or on nodata", monitor).compact()
        return sites, SitePixelSample(site, values, weight, pixel)


def fit_quickly(
    sites: Sites,
    sample: SitePixelSample,
    scene: Array | None,
    monitor: Monitor,
    categorical: Sequence[bool] = (),
) -> LiveFit | None:
    """`scene` (n, bands) shows how common the classes are. There is no fit for a single class."""
    if len(sites.legend) < 2:
        return None
    data = TrainingSet.of(
        sample.values,
        sites.classes[sample.site],
        sample.site,
        pixels=sample.weight,
        site_fold=np.full(len(sites.classes), -1),
        categorical=categorical,
    )
    scene = scene if scene is not None and len(scene) else data.rows.bands
    rows, chance = data.validation_rows(_MAX_QUICK_ROWS)
    few = replace(
        data, rows=data.rows.take(rows), site=data.site[rows], pixels=data.pixels[rows] / chance
    )
    return LiveFit(
        sites,
        data,
        sample.pixel,
        train_quickly(few, Predictors.without_layers(scene, len(categorical)), monitor),
    )


def fit_fully(
    stack: Stack, ancillary: AncillaryLayers, sites: Sites, scene: PixelSample, monitor: Monitor
) -> tuple[Sites, Trained | None]:
    """As `classifyraster` does with its defaults. There is none for a single class."""
    sites, sample = SitePixels.of(sites, stack.grid).sample(stack, monitor, ancillary.stack)
    sites = sites.compact()
    if len(sites.legend) < 2:
        return sites, None
    training = TrainingPixels(stack, sites, sample, *ancillary)
    rows = Predictors(scene.values, ancillary_at(ancillary.stack, scene.pixels, monitor))
    return sites, train_on_image(training, rows, TrainingOptions(context=None), monitor)
