from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np
from qgis.core import Qgis

from ...core.arrays import Array
from ...core.classify.classifier import Prediction
from ...core.errors import LandClassError
from ...core.learn import diagnostics
from ...core.learn.features import Predictors
from ...core.learn.training import Trained, TrainingSet, train
from ...core.models.band_matching import bands_of
from ...core.models.model_file import Model
from ...core.scaling import Summary
from ...geodata.sites.sites import Sites
from ...geodata.sites.training_features import TaughtFeatures, features_under, labelled_features
from ...geodata.sites.training_record import FIELD as RECORD_FIELD
from ...geodata.vector.features import Features
from ...geodata.vector.shape_variables import with_shape
from ...geodata.vector.variables import Variables
from ...ui.palettes import coloured
from ...ui.reports.pictures import vector_picture
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import CLASSIFY, Algorithm
from ..framework.job import Job
from ..framework.site_inputs import (
    given_scheme,
    read_sites,
    training_entries,
    training_inputs,
    training_record,
)
from ..framework.variables import chosen_fields, read_variables, variable_inputs
from . import class_fields, supervised
from .training import prior_inputs, threshold_input, usable_sites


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
        "It learns from the features that have a class already, and fills in the rest. Or it "
        "learns from a layer of training sites. The output adds the fields class and confidence."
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
                        "A name or a code for the features that teach, and NULL for the rest. "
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
                *prior_inputs(),
                threshold_input(),
                p.seed(),
            ),
            p.vector_output("OUTPUT", tr("Classes"), tr("Every feature, with its class.")),
            *supervised.results(),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        monitor, features = job.monitor, job.layers.features("INPUT")
        own = not job.options.given("SITES")
        given = _own_classes(job, features) if own else read_sites(job)
        variables = _variables(job, features)
        supervised.check_size(job, len(given.legend), len(variables.names))
        if own:
            taught = labelled_features(given, variables.complete, monitor)
        else:
            taught = features_under(given, features, variables.complete, monitor.span(0.2, 0.3))
        sites = usable_sites(taught.sites, "with values", monitor)
        trained = _train(job, variables, replace(taught, sites=sites))
        accuracy, located = trained.validated.overall, features.wkb_type != Qgis.WkbType.NoGeometry
        saved = located and job.outputs.wants("OUTPUT_MODEL")
        model = Model(
            bands=bands_of(variables.labels, Summary.of(trained.data.rows.bands)),
            legend=sites.legend,
            classifier=trained.classifier,
            training=training_record(job, taught.laid.sites, accuracy) if saved else None,
        )
        found = class_fields.predict_features(model, variables, monitor.span(0.7, 0.85))
        # A known class stays in the output even if none of its features could be learnt from.
        legend = given.legend if own else sites.legend
        learnt = np.array([legend.codes.index(code) for code in sites.legend.codes])
        if own:
            found = _keeping_known(found, given, learnt, trained)

        more: dict[str, Any] = variables.raster_columns()
        if located:
            more[RECORD_FIELD] = training_entries(job, features, taught.laid, accuracy)
        field = class_fields.write_features(job, "OUTPUT", features, legend, found, more)
        classes, hectares = np.maximum(found.labels, -1), np.zeros(len(features))
        if features.are_polygons and job.outputs.wants("OUTPUT_TABLE", "OUTPUT_HTML"):
            hectares = features.hectares
        results = supervised.finish(
            job,
            trained,
            sites,
            model,
            sources=variables.names,
            hectares=np.bincount(classes + 1, hectares, len(legend) + 1)[1:][learnt],
            picture=lambda: vector_picture(features, classes, legend.colours),
            monitor=monitor.span(0.9, 1),
        )
        return {**results, "FIELD": field}


def _own_classes(job: Job, features: Features) -> Sites:
    field = job.options.text("KNOWN_FIELD") or job.options.text("CLASS_FIELD")
    if not field:
        raise LandClassError("Choose the field with the known classes, or give training sites.")
    if field in chosen_fields(job):
        raise LandClassError(
            f"“{field}” holds the classes, so it cannot describe the features too. "
            "Take it out of the fields."
        )
    sites = Sites.of_rows(features, field, job.monitor, given_scheme(job), unlabelled=None)
    return replace(sites, legend=coloured(sites.legend, job.inputs.colours["INPUT"]))


def _variables(job: Job, features: Features) -> Variables:
    spread = job.options.flag("SPREAD") and features.are_polygons
    variables = read_variables(job, features, job.monitor.span(0, 0.2), spread=spread)
    return with_shape(variables, features) if job.options.flag("SHAPE") else variables


def _train(job: Job, variables: Variables, taught: TaughtFeatures) -> Trained:
    sites, values = taught.sites, variables.values
    # Sorted, so that the order of the features changes nothing.
    order = np.lexsort((*values[taught.row].T, taught.site))
    data = TrainingSet(
        rows=Predictors.split(values[taught.row[order]], values.shape[1]),
        site=taught.site[order],
        pixels=taught.amount[order],
        site_class=sites.classes,
        site_fold=sites.folds(job.options.integer("SEED")),
        classes=len(sites.legend),
    )
    whole = values[variables.complete]
    scene = Predictors.split(whole[np.argsort(whole[:, 0], kind="stable")], values.shape[1])
    options = supervised.training_options(job, data, sites.legend, context=False)
    return train(data, scene, None, options, job.monitor.span(0.3, 0.7))


def _keeping_known(found: Prediction, given: Sites, learnt: Array, trained: Trained) -> Prediction:
    """A feature with a class keeps it, and its confidence is that of models that did not see it.
    `learnt` has the position in the given legend of each of the classifier's classes."""
    predicted = np.where(found.labels < 0, found.labels, learnt[found.labels])
    held_out = diagnostics.site_doubts(trained).own.round(4)
    return Prediction(
        np.where(given.used, given.classes, predicted),
        np.where(given.used, held_out, cast(Array, found.confidence)),
    )
