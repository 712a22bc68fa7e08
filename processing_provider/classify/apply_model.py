from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from qgis.core import QgsProcessing

from ...core.cluster.nearest import Centres
from ...core.errors import LandClassError
from ...core.models.model_file import Model
from ...geodata.sites.training_record import FIELD as RECORD_FIELD
from ...geodata.sites.training_record import TrainingRecord
from ...ui.reports.page import Page
from ...ui.reports.pictures import raster_picture, vector_picture
from ...ui.text import number, percent, tr
from ..cluster.cluster_map import write_clusters
from ..framework import parameters as p
from ..framework.algorithm import CLASSIFY, Algorithm
from ..framework.images import image_input, image_options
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
            p.optional(image_input()),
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
            *p.advanced(saved_model.check_input()),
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
        if job.options.given("FEATURES"):
            return {"FIELD": _map_features(job, model)}
        if not job.options.given("INPUT"):
            raise LandClassError("Give an image, or features, to apply the model to.")
        _map_image(job, model)
        return {}


def _map_image(job: Job, model: Model) -> None:
    stack, ancillary = saved_model.checked_image(job, model, job.monitor.span(0, 0.2))
    legend, monitor = model.legend, job.monitor.span(0.2, 1)
    if model.classifier.gives_clusters:
        centres = cast(Centres, model.classifier)
        encoding, totals = write_clusters(job, stack, centres, legend, monitor, describe=False)
        if job.outputs.wants("OUTPUT_CONFIDENCE", "OUTPUT_PROBABILITIES"):
            monitor.warn("A k-means model gives no confidence or probabilities.")
        figures = {"clusters": number(len(legend)), "SSE": number(totals.sse)}
    else:
        made = class_map.write_classes(job, stack, ancillary, model, monitor)
        encoding = made.encoding
        figures = {"classes": number(len(legend)), "unclassified": percent(made.unclassified)}
    path = job.outputs.path("OUTPUT")
    _report(job, model, figures, stack.title, stack.names, lambda: raster_picture(path, encoding))


def _map_features(job: Job, model: Model) -> str:
    if not job.outputs.wants("OUTPUT_FEATURES"):
        raise LandClassError("Say where the classified features go, under OUTPUT_FEATURES.")
    features = job.layers.features("FEATURES")
    variables = saved_model.checked_variables(job, model, features, job.monitor.span(0, 0.5))
    found = class_fields.predict_features(model, variables, job.monitor.span(0.5, 0.9))
    more: dict[str, Any] = variables.raster_columns()
    if record := TrainingRecord.from_json(model.training, "the model"):
        more[RECORD_FIELD] = [record.field_entry(job.monitor)] * len(features)
    field = "cluster" if model.classifier.gives_clusters else "class"
    field = class_fields.write_features(
        job, "OUTPUT_FEATURES", features, model.legend, found, more, field
    )
    figures = {
        "features": number(len(features)),
        "without a result": number(np.sum(found.labels < 0)),
    }

    def picture() -> str:
        return vector_picture(features, found.labels, model.legend.colours)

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
        name = Path(job.options.text("MODEL")).name
        page = Page("Saved model applied", f"“{name}” was applied to {title}.", figures)
        page.map(picture(), model.legend)
        page.section("Bands")
        page.table({"In the model": [band.name for band in model.bands], "Given here": names})
        job.outputs.report(page)
