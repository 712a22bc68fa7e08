from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.choices import Switch
from ...core.classify.fusion import FusionRule
from ...core.classify.fusion_training import (
    FusionOptions,
    FusionTrainer,
    SourceAccuracies,
    TrainedFusion,
)
from ...core.classify.privacy import with_stand_ins
from ...core.errors import (
    MAX_COVARIANCES,
    MAX_SAVED_COVARIANCES,
    LandClassError,
    check_limit,
)
from ...core.learn.distillation import sample_size
from ...core.models import model_file
from ...core.models.band_matching import bands_of
from ...core.models.model import ClassModel
from ...core.monitor import Monitor
from ...core.scaling import Summary
from ...geodata.output.vector_writer import Columns
from ...geodata.prepare.recipes import recorded_recipe
from ...geodata.raster.pixel_sample import sample_pixels
from ...geodata.sites.image_training import TrainingPixels, filled_for_sites
from ...geodata.sites.sites import Sites
from ...geodata.sites.surroundings import neighbourhoods
from ...ui.reports.fusion import fusion_report
from ...ui.reports.labels import validation_summary
from ...ui.reports.pictures import raster_picture
from ...ui.text import percent, tr
from ..framework import parameters as p
from ..framework.algorithm import CLASSIFY, Algorithm
from ..framework.images import image_inputs, image_options, read_image
from ..framework.job import Job
from ..framework.outputs import Outputs
from ..framework.site_inputs import (
    RecordOptions,
    SiteOptions,
    read_sites,
    training_inputs,
)
from . import class_map
from .ancillary import ancillary_parameters
from .training import Priors, prior_inputs, read_priors, read_training_pixels, threshold_input


@dataclass(frozen=True)
class _BayesOptions:
    rule: FusionRule
    priors: Priors
    threshold: float
    neighbours: Switch
    shrink: bool
    seed: int


class BayesFusion(Algorithm):
    ID = "bayesfusion"
    TITLE = tr("Bayes fusion (supervised classification)")
    GROUP = CLASSIFY
    TAGS = tr("bayes,supervised,maximum likelihood,fusion,ancillary,dem,classification,land cover")
    HELP = tr(
        "Classifies an image from training sites, with elevation, soils or other layers as further "
        "evidence.\n"
        "A pixel that lacks an ancillary value is classified from the other sources. The report "
        "shows, by cross-validation over whole sites, whether fusion helped and which layer did."
    )

    def declare(self) -> list[Any]:
        return [
            *image_inputs(),
            *ancillary_parameters(),
            *training_inputs(required=True),
            p.choice(
                "RULE",
                tr("Rule"),
                tr(
                    "gaussian models the bands jointly. product multiplies a histogram for each "
                    "source. vote lets each source back only its most probable class."
                ),
                FusionRule,
            ),
            *p.advanced(
                *prior_inputs(
                    tr("auto is equal, but keeps a class of one site from flooding the map.")
                ),
                threshold_input(),
                p.choice(
                    "NEIGHBOURS",
                    tr("Use neighbouring pixels"),
                    tr("For the gaussian rule. auto uses them if they win in cross-validation."),
                    Switch,
                ),
                p.flag(
                    "SHRINK",
                    tr("Shrink the covariances"),
                    tr("Makes small classes reliable. Untick for plain maximum likelihood."),
                ),
                p.seed(),
            ),
            *image_options(),
            p.raster_output("OUTPUT", tr("Classes"), tr("The class of each pixel.")),
            class_map.confidence_output(),
            p.table_output(
                "OUTPUT_TABLE",
                tr("Recognition rates"),
                tr("Each class's cross-validated rate with the fusion and with each source alone."),
            ),
            p.model_output(),
            p.report(),
            *p.validation_results(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, monitor, outputs = job.options.read(_BayesOptions), job.monitor, job.outputs
        job.layers.workspace.expect_second_pass()
        image = read_image(job)
        sites = read_sites(job.layers, job.options.read(SiteOptions), job.monitor)
        if options.rule is FusionRule.GAUSSIAN:
            _limit_covariances(outputs, len(sites.legend), len(image.bands))
        elif options.neighbours is Switch.YES or not options.shrink:
            raise LandClassError(
                f"Neighbours and shrinking belong to the gaussian rule, and not to {options.rule}. "
                "Leave them as they were, or choose that rule."
            )
        stack = filled_for_sites(image, sites, monitor)
        training = read_training_pixels(job, stack, sites, monitor.span(0, 0.1))
        sites, legend, bands = training.sites, training.sites.legend, len(stack.bands)

        in_sites = np.bincount(training.classes, training.sample.weight)
        priors = read_priors(options.priors, job.layers, legend, in_sites, monitor)
        trainer = _trainer(training, options, priors, monitor.span(0.1, 0.15))
        trained = trainer.train(monitor)
        if trained.fusion.neighbours:
            monitor.info("Each pixel's eight neighbours count as evidence for its class.")
        score = trained.validated
        model = ClassModel(
            bands_of(stack.labels, Summary.of(training.sample.values[:, :bands])),
            legend,
            trained.fusion,
            training.ancillary_names,
            job.options.read(RecordOptions).record(sites, score.overall, job.monitor),
            recorded_recipe(image, stack),
        )
        mapped = class_map.write_classes(
            outputs, stack, training.ancillary, model, monitor.span(0.2, 0.9)
        )
        if outputs.wants("OUTPUT_MODEL"):
            outputs.text("OUTPUT_MODEL", model_file.dumps(model))

        if outputs.wants("OUTPUT_TABLE", "OUTPUT_HTML"):
            by_source = trainer.by_source(trained.fusion, monitor.span(0.9, 1))
            names = training.source_names
            outputs.table("OUTPUT_TABLE", _rates(sites, trained, by_source, names, bands))
        if outputs.wants("OUTPUT_HTML"):
            picture = raster_picture(outputs.path("OUTPUT"), mapped.encoding)
            outputs.report(
                fusion_report(trained, by_source, legend, names, mapped.unclassified, picture)
            )
        job.summary = validation_summary(score.overall, score.class_mean)
        job.summary += f" Unclassified: {percent(mapped.unclassified)}."
        return {"CV_OVERALL": score.overall, "CV_CLASS_MEAN": score.class_mean}


def _trainer(
    training: TrainingPixels, options: _BayesOptions, priors: Array | None, monitor: Monitor
) -> FusionTrainer:
    stack, sites, sample = training.stack, training.sites, training.sample
    bands, layers = np.hsplit(sample.values, [len(stack.bands)])

    def read_scene() -> Array:
        return sample_pixels(stack, sample_size(len(stack.bands)), options.seed, monitor).values

    values = np.hstack([with_stand_ins(bands, training.classes, read_scene), layers])
    neighbours = options.neighbours.forced if options.rule is FusionRule.GAUSSIAN else False
    around = None
    if neighbours is not False:
        around = neighbourhoods(stack, training.ancillary, sample.pixel, 1, monitor)
    settings = FusionOptions(
        bands=len(stack.bands),
        categorical=training.categorical,
        rule=options.rule,
        priors=priors,
        neighbours=neighbours,
        shrink=options.shrink,
        threshold=options.threshold,
    )
    sample, folds = replace(sample, values=values), sites.folds(options.seed)
    return FusionTrainer(sample, sites.classes, folds, len(sites.legend), settings, around)


def _limit_covariances(outputs: Outputs, classes: int, bands: int) -> None:
    what, most = "covariances (classes × bands²)", MAX_COVARIANCES
    if outputs.wants("OUTPUT_MODEL"):
        what, most = f"{what} to save", MAX_SAVED_COVARIANCES
    check_limit(classes * bands**2, most, what, "Choose fewer bands, or the product rule.")


def _rates(
    sites: Sites, trained: TrainedFusion, by_source: SourceAccuracies, names: list[str], bands: int
) -> Columns:
    return {
        "class": sites.legend.values,
        "sites": np.bincount(sites.classes[sites.used]),
        "prior": trained.fusion.priors,
        "fusion": trained.validated.producers,
        "bands_only": by_source.bands_only.producers,
        **{f"without_{n}": m.producers for n, m in zip(names[bands:], by_source.without)},
        **{f"only_{n}": m.producers for n, m in zip(names, by_source.alone)},
    }
