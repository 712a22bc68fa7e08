from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from qgis.core import Qgis

from ...core.arrays import Array
from ...core.classify.classifier import Prediction
from ...core.errors import LandClassError
from ...core.learn import diagnostics
from ...core.learn.features import Predictors
from ...core.learn.repair import dates_of
from ...core.learn.training import Trained, train_classifier
from ...core.models.band_matching import bands_of
from ...core.models.model import ClassModel
from ...core.scaling import Summary
from ...geodata.sites.sites import Sites
from ...geodata.sites.training_features import TrainingFeatures, features_under, labelled_features
from ...geodata.sites.training_record import FIELD as RECORD_FIELD
from ...geodata.vector.features import Features
from ...geodata.vector.shape_variables import with_shape
from ...geodata.vector.variables import Variables
from ...ui.palettes import coloured
from ...ui.reports.labels import validation_summary
from ...ui.reports.pictures import vector_picture
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import CLASSIFY, Algorithm
from ..framework.job import Job
from ..framework.site_inputs import (
    RecordOptions,
    SiteOptions,
    read_sites,
    training_inputs,
)
from ..framework.variables import FieldOptions, read_variables, variable_inputs
from . import class_fields, supervised
from .class_fields import CoverageOptions
from .training import prior_inputs, threshold_input, usable_sites


@dataclass(frozen=True)
class _VectorOptions(supervised.SupervisedOptions):
    known_field: str
    class_field: str
    spread: bool
    shape: bool
    coverage: CoverageOptions


class ClassifyVector(Algorithm):
    ID = "classifyvector"
    TITLE = tr("Classify parcels or segments")
    GROUP = CLASSIFY
    TAGS = tr(
        "supervised,classification,random forest,neural network,object-based,obia,parcels,"
        "segments,crop type,machine learning,table"
    )
    HELP = tr(
        "Gives each feature a class, from its fields or the rasters beneath it.\n"
        "It trains on the features that have a class already, and fills in the rest. Or it "
        "trains on a layer of training sites. The output adds the fields class and confidence."
    )

    def declare(self) -> list[Any]:
        return [
            p.source("INPUT", tr("Features"), tr("Polygons, points or a table."), p.ANY_ROWS),
            *variable_inputs(),
            p.optional(
                p.field(
                    "KNOWN_FIELD",
                    tr("Known classes, if there are no training sites"),
                    tr(
                        "A name or a code for the features to train on, and NULL for the rest. "
                        "In a script, CLASS_FIELD without SITES says the same."
                    ),
                )
            ),
            *training_inputs(),
            supervised.method_input(),
            *p.advanced(
                p.flag(
                    "SPREAD",
                    tr("Use each band's spread"),
                    tr("The standard deviation inside a polygon, beside its mean."),
                    False,
                ),
                p.flag(
                    "SHAPE",
                    tr("Use size and shape"),
                    tr("Each polygon's area, elongation and length of outline."),
                    False,
                ),
                class_fields.coverage_input(),
                *prior_inputs(),
                threshold_input(),
                p.seed(),
            ),
            p.vector_output("OUTPUT", tr("Classes"), tr("Every feature, with its class.")),
            *supervised.results(),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, monitor = job.options.read(_VectorOptions), job.monitor
        features, own = job.layers.features("INPUT"), not job.layers.given("SITES")
        if options.known_field and not own:
            raise LandClassError("Give either training sites or known classes, and not both.")
        given = (
            _own_classes(job, features, options)
            if own
            else read_sites(job.layers, job.options.read(SiteOptions), job.monitor)
        )
        variables = _variables(job, features, options)
        supervised.check_size(options.method, len(given.legend), len(variables.names))
        if own:
            training = labelled_features(given, variables.complete, monitor)
        else:
            training = features_under(given, features, variables.complete, monitor.span(0.2, 0.3))
        sites = usable_sites(training.sites, "with values", monitor)
        trained = _train(job, options, variables, replace(training, sites=sites))
        score, located = trained.validated, features.wkb_type != Qgis.WkbType.NoGeometry
        saved = located and job.outputs.wants("OUTPUT_MODEL")
        model = ClassModel(
            bands=bands_of(variables.labels, Summary.of(trained.data.rows.bands)),
            legend=sites.legend,
            classifier=trained.classifier,
            training=job.options.read(RecordOptions).record(
                training.laid.sites, score.overall, job.monitor
            )
            if saved
            else None,
        )
        prediction = class_fields.predict_features(model, variables, monitor.span(0.7, 0.85))
        # A known class stays in the output even if none of its features could be trained on.
        legend = given.legend if own else sites.legend
        places = np.array([legend.codes.index(code) for code in sites.legend.codes])
        if own:
            prediction = _keeping_known(prediction, given, places, trained)

        more = class_fields.measured_columns(variables)
        if located:
            more[RECORD_FIELD] = job.options.read(RecordOptions).entries(
                features, training.laid, score.overall, job.monitor
            )
        field = class_fields.write_features(
            job.outputs, "OUTPUT", features, legend, prediction, more, monitor
        )
        classes, hectares = np.maximum(prediction.labels, -1), np.zeros(len(features))
        if features.are_polygons and job.outputs.wants("OUTPUT_TABLE", "OUTPUT_HTML"):
            hectares = features.hectares
        job.summary = validation_summary(score.overall, score.class_mean)
        results = supervised.finish(
            job.outputs,
            trained,
            sites,
            model,
            labels=variables.labels,
            hectares=np.bincount(classes + 1, hectares, len(legend) + 1)[1:][places],
            picture=lambda: vector_picture(features, classes, legend.colours),
            monitor=monitor.span(0.9, 1),
        )
        return {**results, "FIELD": field}


def _own_classes(job: Job, features: Features, options: _VectorOptions) -> Sites:
    field = options.known_field or options.class_field
    if not field:
        raise LandClassError("Choose the field with the known classes, or give training sites.")
    if field in job.options.read(FieldOptions).chosen:
        raise LandClassError(
            f"“{field}” holds the classes, so it cannot describe the features too. "
            "Take it out of the fields."
        )
    sites = Sites.of_rows(features, field, job.monitor, job.layers.scheme(), unlabelled=None)
    return replace(sites, legend=coloured(sites.legend, job.layers.colours("INPUT")))


def _variables(job: Job, features: Features, options: _VectorOptions) -> Variables:
    if options.spread and not (features.are_polygons and job.layers.given("RASTERS")):
        raise LandClassError(
            "A band's spread is measured inside polygons, on rasters. Give both, or untick it."
        )
    variables = read_variables(job, features, job.monitor.span(0, 0.2), spread=options.spread)
    variables = class_fields.without_slivers(variables, features, options.coverage, job.monitor)
    return with_shape(variables, features) if options.shape else variables


def _train(
    job: Job, options: _VectorOptions, variables: Variables, training: TrainingFeatures
) -> Trained:
    sites, values = training.sites, variables.values
    # Sorted, so that the order of the features changes nothing.
    order = np.lexsort((*values[training.row].T, training.site))
    site, amount = training.site[order], training.amount[order]
    scene = values[variables.complete]
    scene = scene[np.argsort(scene[:, 0], kind="stable")]
    in_sites = np.bincount(sites.classes[site], amount)
    settings = supervised.training_options(options, job.layers, sites.legend, in_sites, job.monitor)
    return train_classifier(
        values[training.row[order]],
        sites.classes[site],
        site,
        replace(settings, dates=dates_of(variables.labels)),
        job.monitor.span(0.3, 0.7),
        scene=Predictors.split(scene, values.shape[1]),
        pixels=amount,
        site_fold=sites.folds(options.seed),
    )


def _keeping_known(
    prediction: Prediction, given: Sites, places: Array, trained: Trained
) -> Prediction:
    """A feature with a class keeps it, and its confidence is that of models that did not see it.
    `places` has the position in the given legend of each of the classifier's classes."""
    predicted = np.where(prediction.labels < 0, prediction.labels, places[prediction.labels])
    held_out = diagnostics.site_doubts(trained).own.round(4)
    return Prediction(
        np.where(given.used, given.classes, predicted),
        np.where(given.used, held_out, cast(Array, prediction.confidence)),
    )
