from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.choices import Switch
from ...core.errors import LandClassError
from ...core.geometry.earth import SQUARE_METRES_PER_HECTARE
from ...core.learn import distillation
from ...core.models.band_matching import bands_of
from ...core.models.model import ClassModel
from ...core.models.recipe import Recipe
from ...core.scaling import Summary
from ...geodata.raster.stack import Stack
from ...geodata.sites.image_training import filled_for_sites, fit_image, fit_trying_texture
from ...ui.reports.labels import validation_summary
from ...ui.reports.pictures import raster_picture
from ...ui.text import percent, tr
from ..framework import parameters as p
from ..framework.algorithm import CLASSIFY, Algorithm
from ..framework.images import image_inputs, image_options, read_image
from ..framework.job import Job
from ..framework.site_inputs import (
    RecordOptions,
    SiteOptions,
    read_sites,
    training_inputs,
)
from ..prepare.derived_bands import DerivedOptions, added_inputs, with_added_bands
from . import class_map, supervised
from .ancillary import ancillary_parameters
from .training import prior_inputs, read_training_pixels, threshold_input

# In metres. Among coarser pixels, texture mostly marks the borders of fields.
_MAX_TEXTURED_PIXEL = 5


@dataclass(frozen=True)
class _RasterOptions(supervised.SupervisedOptions):
    context: Switch
    fast: Switch
    step: int | None
    auto_texture: Switch
    derived: DerivedOptions


class ClassifyRaster(Algorithm):
    ID = "classifyraster"
    TITLE = tr("Classify an image from training sites")
    GROUP = CLASSIFY
    TAGS = tr(
        "supervised,classification,random forest,neural network,maximum likelihood,"
        "spectral angle,sam,land cover,machine learning,pixels"
    )
    HELP = tr(
        "Makes a land-cover map from an image and sites of known class.\n"
        "It pools a random forest, a neural network and maximum likelihood, and uses each pixel's "
        "surroundings where that helps. The report gives the accuracy, cross-validated over whole "
        "sites, and lists the sites that look mislabelled."
    )

    def declare(self) -> list[Any]:
        return [
            *image_inputs(),
            *training_inputs(required=True),
            supervised.method_input(),
            *p.advanced(*ancillary_parameters()),
            *p.advanced(
                p.choice(
                    "CONTEXT",
                    tr("Use each pixel's surroundings"),
                    tr(
                        "auto uses them if they win in cross-validation. Clear thin lines are kept."
                    ),
                    Switch,
                ),
                p.choice(
                    "AUTO_TEXTURE",
                    tr("Use texture at several scales"),
                    tr("auto tries it on pixels under 5 m, and keeps it if it helps."),
                    Switch,
                ),
                p.integer(
                    "STEP",
                    tr("Regular time step, in days"),
                    tr("For scenes of several orbits. Empty keeps the dates that the sites show."),
                    None,
                    1,
                ),
                *prior_inputs(),
                threshold_input(),
                p.choice(
                    "FAST",
                    tr("Map with a small network that imitates the classifier"),
                    tr(
                        "It is about as accurate, and far faster. auto does so above "
                        "100,000 pixels, or 250,000 of a series. "
                        "Choose yes to train on a clip and apply to large scenes."
                    ),
                    Switch,
                ),
                p.seed(),
            ),
            *added_inputs(),
            *image_options(),
            p.raster_output("OUTPUT", tr("Classes"), tr("The class of each pixel.")),
            class_map.confidence_output(),
            class_map.probabilities_output(),
            *supervised.results(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, monitor = job.options.read(_RasterOptions), job.monitor
        job.layers.workspace.expect_second_pass()
        image, sites = (
            read_image(job, purpose=options.derived.purpose),
            read_sites(job.layers, job.options.read(SiteOptions), job.monitor),
        )
        supervised.check_size(options.method, len(sites.legend), len(image.bands))
        stack = filled_for_sites(image, sites, monitor, options.step)
        stack, recipe = with_added_bands(image, stack, options.derived, monitor)
        supervised.check_size(options.method, len(sites.legend), len(stack.bands))
        tries_texture = _tries_texture(options.auto_texture, stack, recipe)
        training = read_training_pixels(job, stack, sites, monitor.span(0, 0.05))
        sites, ancillary = training.sites, training.ancillary
        in_sites = np.bincount(training.classes, training.sample.weight)
        settings = supervised.training_options(options, job.layers, sites.legend, in_sites, monitor)
        settings = replace(
            settings, context=options.context.forced, is_interpolated=bool(options.step)
        )

        fitting = monitor.span(0.05, 0.35)
        if tries_texture:
            fit = fit_trying_texture(
                training, options.auto_texture is Switch.YES, settings, fitting
            )
        else:
            fit = fit_image(training, recipe, settings, fitting)
        trained, stack = fit.trained, fit.training.stack
        if trained.classifier.context is not None:
            monitor.info("Each pixel's surroundings count as evidence for its class.")
        classifier = distillation.for_scene(
            trained.classifier,
            fast=options.fast.forced,
            scene=fit.scene,
            scene_pixels=fit.scene_pixels,
            training=trained.data.rows,
            seed=options.seed,
            monitor=monitor.span(0.35, 0.5),
        )
        score = trained.validated
        model = ClassModel(
            bands_of(stack.labels, Summary.of(trained.data.rows.bands)),
            sites.legend,
            classifier,
            training.ancillary_names,
            job.options.read(RecordOptions).record(sites, score.overall, job.monitor),
            fit.recipe,
        )

        measure = job.outputs.wants("OUTPUT_TABLE", "OUTPUT_HTML")
        mapped = class_map.write_classes(
            job.outputs, stack, ancillary, model, monitor.span(0.5, 0.95), measure
        )
        if options.threshold:
            monitor.info(f"{percent(mapped.unclassified)} of the pixels are unclassified.")
        job.summary = validation_summary(score.overall, score.class_mean)
        return supervised.finish(
            job.outputs,
            trained,
            sites,
            model,
            labels=stack.labels,
            hectares=mapped.hectares,
            picture=lambda: raster_picture(job.outputs.path("OUTPUT"), mapped.encoding),
            monitor=monitor.span(0.95, 1),
        )


def _tries_texture(setting: Switch, stack: Stack, recipe: Recipe | None) -> bool:
    """Whoever derives bands has made that choice."""
    if recipe and setting is Switch.YES:
        raise LandClassError(
            "Texture at several scales cannot be added to other derived bands. Set it to auto, or "
            "leave those out."
        )
    is_fine = stack.grid.mean_hectares * SQUARE_METRES_PER_HECTARE < _MAX_TEXTURED_PIXEL**2
    return not recipe and (is_fine if setting is Switch.AUTO else setting is Switch.YES)
