from __future__ import annotations

from typing import Any

from ...core.choices import Switch
from ...core.learn import distillation
from ...core.learn.features import Predictors
from ...core.learn.training import TrainingSet, train
from ...core.models.band_matching import bands_of
from ...core.models.model_file import Model
from ...core.scaling import Summary
from ...geodata.sites.surroundings import neighbourhoods, scene_rows
from ...ui.reports.pictures import raster_picture
from ...ui.text import percent, tr
from ..framework import parameters as p
from ..framework.algorithm import CLASSIFY, Algorithm
from ..framework.images import apply_masks, image_input, image_options, read_bands
from ..framework.job import Job
from ..framework.site_inputs import read_sites, training_inputs, training_record
from . import class_map, supervised
from .ancillary import ancillary_parameters
from .training import prior_inputs, read_training_pixels, threshold_input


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
            image_input(),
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
                *prior_inputs(),
                threshold_input(),
                p.choice(
                    "FAST",
                    tr("Map with a small network taught by the classifier"),
                    tr(
                        "It is about as accurate, and fifty times as fast. auto does so above "
                        "250,000 pixels. Choose yes to train on a clip and apply to large scenes."
                    ),
                    Switch,
                ),
                p.seed(),
            ),
            *image_options(),
            p.raster_output("OUTPUT", tr("Classes"), tr("The class of each pixel.")),
            class_map.confidence_output(),
            class_map.probabilities_output(),
            *supervised.results(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        stack, sites, monitor = read_bands(job), read_sites(job), job.monitor
        supervised.check_size(job, len(sites.legend), len(stack.bands))
        stack, seed = apply_masks(job, stack), job.options.integer("SEED")
        taught = read_training_pixels(job, stack, sites, monitor.span(0, 0.05))
        sites, sample, ancillary = taught.sites, taught.sample, taught.ancillary
        data = TrainingSet(
            rows=Predictors.split(sample.values, len(stack.bands)),
            site=sample.site,
            pixels=sample.weight,
            site_class=sites.classes,
            site_fold=sites.folds(seed),
            classes=len(sites.legend),
            categorical=taught.categorical,
        )
        context, around = job.options.choice("CONTEXT", Switch).forced, None
        options = supervised.training_options(job, data, sites.legend, context)
        if context is not False and sample.pixel is not None:
            around = neighbourhoods(stack, ancillary, data, sample.pixel, monitor.span(0.05, 0.1))
        size = distillation.sample_size(len(stack.bands))
        scene, population = scene_rows(stack, ancillary, size, seed, monitor.span(0.1, 0.15))

        trained = train(data, scene, around, options, monitor.span(0.15, 0.35))
        classifier = trained.classifier
        if classifier.context is not None:
            monitor.info("Each pixel's surroundings count as evidence for its class.")
        fast = job.options.choice("FAST", Switch).forced
        if fast or (fast is None and distillation.pays(classifier, population)):
            classifier, agreement = distillation.distil(
                classifier, scene, data.rows, seed, monitor.span(0.35, 0.5)
            )
            monitor.info(
                "For speed, a small network was taught the classifier's answers and makes the map. "
                f"The two agree on {percent(agreement)} of the pixels."
            )
        model = Model(
            bands_of(stack.labels, Summary.of(data.rows.bands)),
            sites.legend,
            classifier,
            taught.ancillary_names,
            training_record(job, sites, trained.validated.overall),
        )
        measure = job.outputs.wants("OUTPUT_TABLE", "OUTPUT_HTML")
        made = class_map.write_classes(
            job, stack, ancillary, model, monitor.span(0.5, 0.95), measure
        )
        if options.threshold:
            monitor.info(f"{percent(made.unclassified)} of the pixels are unclassified.")
        return supervised.finish(
            job,
            trained,
            sites,
            model,
            sources=taught.source_names(stack),
            hectares=made.hectares,
            picture=lambda: raster_picture(job.outputs.path("OUTPUT"), made.encoding),
            monitor=monitor.span(0.95, 1),
        )
