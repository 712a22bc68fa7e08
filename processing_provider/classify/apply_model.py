from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from qgis.core import QgsProcessing

from ...core.cluster.nearest import Centres
from ...core.errors import LandClassError
from ...core.models.model import ClassModel, ClusterModel, Model
from ...geodata.imagery.description import ImageOptions
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.stack import Stack
from ...geodata.sites.training_record import FIELD as RECORD_FIELD
from ...geodata.sites.training_record import TrainingRecord
from ...ui.reports.page import Page
from ...ui.reports.pictures import raster_picture, vector_picture
from ...ui.text import number, percent, tr
from ..cluster.cluster_map import cluster_origin, write_clusters
from ..framework import parameters as p
from ..framework.algorithm import CLASSIFY, Algorithm
from ..framework.images import image_inputs, image_options
from ..framework.job import Job
from ..framework.site_inputs import scheme_input
from . import class_fields, class_map, saved_model
from .ancillary import ancillary_parameters


class ApplyModel(Algorithm):
    ID = "applymodel"
    TITLE = tr("Apply a saved model")
    GROUP = CLASSIFY
    TAGS = tr("predict,model,tiles,batch,kmeans,bayes,classification,parcels")
    HELP = tr(
        "Maps another image, or another layer of features, with a saved model.\n"
        "The clusters or classes keep their numbers, names and colours. Bands and fields are "
        "matched by name where they have names, and otherwise in order."
    )

    def declare(self) -> list[Any]:
        as_raster = p.raster_output("OUTPUT", tr("Map"), tr("The cluster or class of each pixel."))
        # So that a script which classifies features need not name a raster.
        as_raster.setDefaultValue(QgsProcessing.TEMPORARY_OUTPUT)
        as_features = p.vector_output(
            "OUTPUT_FEATURES", tr("Classified features"), tr("Made in place of the map.")
        )
        as_features.setCreateByDefault(True)
        return [
            *image_inputs(),
            saved_model.model_input(),
            p.optional(
                p.source(
                    "FEATURES",
                    tr("Features to classify"),
                    tr("In place of pixels. Their values come from their fields and the image."),
                    p.ANY_ROWS,
                )
            ),
            *p.advanced(*ancillary_parameters()),
            *image_options(),
            *p.advanced(saved_model.check_input(), class_fields.coverage_input()),
            scheme_input(),
            as_raster,
            class_map.confidence_output(),
            class_map.probabilities_output(),
            as_features,
            p.report(),
            p.field_result(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        model = saved_model.read_model(job)
        if job.layers.given("FEATURES"):
            return {"FIELD": _map_features(job, model)}
        if not job.layers.given("INPUT"):
            raise LandClassError("Give an image, or features, to apply the model to.")
        model, stack, ancillary = saved_model.checked_image(job, model, job.monitor.span(0, 0.2))
        encoding, figures = _MAP_WRITERS[type(model)](job, model, stack, ancillary)
        picture = partial(raster_picture, job.outputs.path("OUTPUT"), encoding)
        _report(job, model, figures, stack.title, stack.names, picture)
        return {}


_Figures = dict[str, str]


def _write_clusters(
    job: Job, model: Model, stack: Stack, ancillary: Stack | None
) -> tuple[Encoding, _Figures]:
    centres, monitor = cast(Centres, model.classifier), job.monitor.span(0.2, 1)
    origin = cluster_origin(job.layers, job.options.read(ImageOptions))
    encoding, totals = write_clusters(
        job.outputs, origin, stack, centres, model.legend, monitor, describe=False
    )
    if job.outputs.wants("OUTPUT_CONFIDENCE", "OUTPUT_PROBABILITIES"):
        monitor.warn("A k-means model gives no confidence or probabilities.")
    return encoding, {"clusters": number(len(model.legend)), "SSE": number(totals.sse)}


def _write_classes(
    job: Job, model: Model, stack: Stack, ancillary: Stack | None
) -> tuple[Encoding, _Figures]:
    mapped = class_map.write_classes(job.outputs, stack, ancillary, model, job.monitor.span(0.2, 1))
    figures = {"classes": number(len(model.legend)), "unclassified": percent(mapped.unclassified)}
    return mapped.encoding, figures


_MAP_WRITERS = {ClusterModel: _write_clusters, ClassModel: _write_classes}


def _map_features(job: Job, model: Model) -> str:
    if not job.outputs.wants("OUTPUT_FEATURES"):
        raise LandClassError("Say where the classified features go, under OUTPUT_FEATURES.")
    if job.outputs.wants("OUTPUT_CONFIDENCE", "OUTPUT_PROBABILITIES"):
        job.monitor.warn("Features get no raster of confidence or probabilities.")
    features, monitor = job.layers.features("FEATURES"), job.monitor
    variables = saved_model.checked_variables(job, model, features, monitor.span(0, 0.5))
    prediction = class_fields.predict_features(model, variables, monitor.span(0.5, 0.9))
    more = class_fields.measured_columns(variables)
    if record := TrainingRecord.from_json(model.training, "the model"):
        more[RECORD_FIELD] = [record.field_entry(monitor)] * len(features)
    field = class_fields.write_features(
        job.outputs,
        "OUTPUT_FEATURES",
        features,
        model.legend,
        prediction,
        more,
        monitor,
        model.FIELD,
    )
    figures = {
        "features": number(len(features)),
        "without a result": number(np.sum(prediction.labels < 0)),
    }
    picture = partial(vector_picture, features, prediction.labels, model.legend.colours)
    _report(job, model, figures, f"“{features.name}”", variables.names, picture)
    return field


def _report(
    job: Job,
    model: Model,
    figures: dict[str, str],
    title: str,
    names: Sequence[str],
    picture: Callable[[], str],
) -> None:
    job.summary = "Applied: " + ", ".join(f"{value} {name}" for name, value in figures.items())
    if job.outputs.wants("OUTPUT_HTML"):
        name = job.options.read(saved_model.ModelOptions).path.name
        page = Page("Saved model applied", f"“{name}” was applied to {title}.", figures)
        page.map(picture(), model.legend)
        page.section("Bands")
        page.table({"In the model": [band.name for band in model.bands], "Given here": names})
        job.outputs.report(page)
