"""Opening a saved model, and checking that what it is given is what it was fitted to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from qgis.core import QgsProcessingParameterFile

from ...core.errors import MAX_MODEL_BYTES, LandClassError, check_limit
from ...core.learn.calendars import on_dates
from ...core.legend import named_by
from ...core.models import model_file
from ...core.models.model import Model
from ...core.models.model_fit import check_image
from ...core.monitor import Monitor
from ...geodata.errors import reading
from ...geodata.imagery.ancillary import ancillary_for_model, refuse_idle_layers
from ...geodata.imagery.for_models import in_models_terms, purpose_of, stack_for_model
from ...geodata.prepare.recipes import with_models_bands
from ...geodata.raster.stack import Stack
from ...geodata.sites.surroundings import scene_rows
from ...geodata.sites.training_record import TrainingRecord
from ...geodata.vector.features import Features
from ...geodata.vector.shape_variables import SHAPE_LABELS, with_shape
from ...geodata.vector.variables import Variables
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.images import read_image
from ..framework.job import Job
from .class_fields import CoverageOptions, without_slivers
from .model_variables import variables_for_model

CHECKED_PIXELS = 5_000


@dataclass(frozen=True)
class ModelOptions:
    model: str
    check_ranges: bool

    @property
    def path(self) -> Path:
        return Path(self.model)


def model_input() -> p.Parameter:
    model = QgsProcessingParameterFile(
        "MODEL", tr("Saved model"), fileFilter=tr("JSON files (*.json)")
    )
    return p.helped(model, tr("A file written by k-means, Bayes fusion or a classifier."))


def check_input() -> p.Parameter:
    return p.flag(
        "CHECK_RANGES",
        tr("Refuse an image in other units"),
        tr("Untick for a tile that really lies far outside the range the model learnt."),
    )


def read_model(job: Job) -> Model:
    path = job.options.read(ModelOptions).path
    with reading(path.name):
        size = path.stat().st_size
        check_limit(size, MAX_MODEL_BYTES, f"bytes in “{path.name}”", "Choose a saved model.")
        model = model_file.loads(path.read_bytes(), path.name)
    TrainingRecord.from_json(model.training, path.name)
    return replace(model, legend=named_by(model.legend, job.layers.scheme().legend))


def remark_on_speed(model: Model, pixels: int, monitor: Monitor) -> None:
    if model.is_slow_for(pixels // 10):
        monitor.info("Trained with FAST set to yes, this model would map far faster.")


def checked_image(job: Job, model: Model, monitor: Monitor) -> tuple[Model, Stack, Stack | None]:
    """The model as it holds on the image's dates, and the image and the ancillary layers, each in
    the model's order."""
    if model.recipe:
        chosen = [source for source in job.layers.sources("INPUT") if not isinstance(source, str)]
        layers = map(job.layers.open, chosen)
        model = model.for_bands([band.description for layer in layers for band in layer.bands])
    job.layers.workspace.expect_second_pass()
    image = read_image(job, purpose=purpose_of(model.source_bands))
    stack = stack_for_model(image, job.monitor)
    classifier = on_dates(model.classifier, stack.labels, in_models_terms(image).labels)
    if classifier is not model.classifier:
        job.monitor.info("The confidence is lowered for the dates that the image lacks.")
        model = replace(model, classifier=classifier)
    stack = with_models_bands(stack, model, job.monitor)
    continuous, categorical = map(job.layers.rasters, ("ANCILLARY", "CATEGORICAL"))
    ancillary = ancillary_for_model(continuous, categorical, stack, model.ancillary, monitor)
    if job.options.read(ModelOptions).check_ranges:
        model.check(scene_rows(stack, ancillary, CHECKED_PIXELS, 0, monitor)[0])
    remark_on_speed(model, stack.grid.size, monitor)
    return model, stack, ancillary


def checked_variables(job: Job, model: Model, features: Features, monitor: Monitor) -> Variables:
    if model.ancillary or model.classifier.halo:
        raise LandClassError(
            "This model goes by each pixel's surroundings or ancillary layers, so it cannot "
            "classify features. Apply it to an image, or train on the features."
        )
    refuse_idle_layers(
        [*job.layers.sources("ANCILLARY"), *job.layers.sources("CATEGORICAL")], model.ancillary
    )
    measured = [band for band in model.bands if band.label not in SHAPE_LABELS]
    variables = variables_for_model(job, features, measured, monitor, model.accepts_gaps)
    variables = without_slivers(variables, features, job.options.read(CoverageOptions), monitor)
    if len(measured) < len(model.bands):
        variables = with_shape(variables, features)
    numeric = np.flatnonzero(~variables.is_category)
    if job.options.read(ModelOptions).check_ranges and len(numeric):
        values = variables.values[variables.valued][:, numeric]
        values = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
        bands = [model.bands[place] for place in numeric]
        check_image(bands, model.classifier.means[:, numeric], values)
    return variables
