from __future__ import annotations

from typing import Any

import numpy as np

from ...core.choices import Switch
from ...core.classify.fusion import FusionRule
from ...core.classify.fusion_training import (
    FusionOptions,
    FusionTrainer,
    SourceAccuracies,
    TrainedFusion,
)
from ...core.classify.pixel_views import ALONE, WITH_NEIGHBOURS
from ...core.errors import (
    MAX_COVARIANCES,
    MAX_SAVED_COVARIANCES,
    check_limit,
)
from ...core.models import model_file
from ...core.models.band_matching import bands_of
from ...core.scaling import Summary
from ...geodata.output.vector_writer import Columns
from ...geodata.sites.sites import Sites
from ...ui.reports.fusion import fusion_report
from ...ui.reports.labels import validation_summary
from ...ui.reports.pictures import raster_picture
from ...ui.text import percent, tr
from ..framework import parameters as p
from ..framework.algorithm import CLASSIFY, Algorithm
from ..framework.images import apply_masks, image_input, image_options, read_bands
from ..framework.job import Job
from ..framework.site_inputs import read_sites, training_inputs, training_record
from . import class_map
from .ancillary import ancillary_parameters
from .training import Priors, prior_inputs, read_priors, read_training_pixels, threshold_input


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
            image_input(),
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
                *prior_inputs((Priors.EQUAL, Priors.PROPORTIONAL, Priors.TABLE)),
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
        stack, sites, monitor = read_bands(job), read_sites(job), job.monitor
        rule = job.options.choice("RULE", FusionRule)
        if rule is FusionRule.GAUSSIAN:
            _limit_covariances(job, len(sites.legend), len(stack.bands))
        stack = apply_masks(job, stack)
        neighbours = job.options.choice("NEIGHBOURS", Switch).forced
        neighbours = neighbours if rule is FusionRule.GAUSSIAN else False
        view = ALONE if neighbours is False else WITH_NEIGHBOURS
        taught = read_training_pixels(job, stack, sites, monitor.span(0, 0.1), view)
        sites, sample = taught.sites, taught.sample
        legend, bands = sites.legend, len(stack.bands)

        options = FusionOptions(
            bands=bands,
            categorical=taught.categorical,
            rule=rule,
            priors=read_priors(job, legend, None),
            neighbours=neighbours,
            shrink=job.options.flag("SHRINK"),
            threshold=job.options.number("THRESHOLD"),
        )
        folds = sites.folds(job.options.integer("SEED"))
        trainer = FusionTrainer(sample, sites.classes, folds, len(legend), options)
        trained = trainer.train(monitor)
        if trained.fusion.neighbours:
            monitor.info("Each pixel's eight neighbours count as evidence for its class.")
        score = trained.validated
        model = model_file.Model(
            bands_of(stack.labels, Summary.of(sample.own_values[:, :bands])),
            legend,
            trained.fusion,
            taught.ancillary_names,
            training_record(job, sites, score.overall),
        )
        made = class_map.write_classes(job, stack, taught.ancillary, model, monitor.span(0.2, 0.9))
        if job.outputs.wants("OUTPUT_MODEL"):
            job.outputs.text("OUTPUT_MODEL", model_file.dumps(model))

        if job.outputs.wants("OUTPUT_TABLE", "OUTPUT_HTML"):
            by_source = trainer.by_source(trained.fusion, monitor.span(0.9, 1))
            names = taught.source_names(stack)
            job.outputs.table("OUTPUT_TABLE", _rates(sites, trained, by_source, names, bands))
        if job.outputs.wants("OUTPUT_HTML"):
            picture = raster_picture(job.outputs.path("OUTPUT"), made.encoding)
            job.outputs.report(
                fusion_report(trained, by_source, legend, names, made.unclassified, picture)
            )
        job.summary = validation_summary(score.overall, score.class_mean)
        job.summary += f" Unclassified: {percent(made.unclassified)}."
        return {"CV_OVERALL": score.overall, "CV_CLASS_MEAN": score.class_mean}


def _limit_covariances(job: Job, classes: int, bands: int) -> None:
    what, most = "covariances (classes × bands²)", MAX_COVARIANCES
    if job.outputs.wants("OUTPUT_MODEL"):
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
