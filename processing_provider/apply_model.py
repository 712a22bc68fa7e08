from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingParameterFile

from ..core import model_file
from ..core.errors import MAX_MODEL_BYTES, check_limit
from ..core.nearest import Centres
from ..geodata.errors import reading
from ..geodata.pixel_sample import sample_pixels
from ..geodata.stack import Stack
from ..geodata.training_record import TrainingRecord
from ..ui.page import Page
from ..ui.pictures import raster_picture
from ..ui.text import number, percent, tr
from . import mapping
from . import parameters as p
from .algorithm import CLASSIFY, Algorithm
from .job import Job

_RANGE_SAMPLE = 5_000


class ApplyModel(Algorithm):
    ID = "applymodel"
    TITLE = tr("Apply a saved model")
    GROUP = CLASSIFY
    TAGS = tr("predict,model,tiles,batch,kmeans,bayes,classification")
    HELP = tr(
        "Maps another scene or tile with a model saved by k-means or Bayes fusion.\n"
        "The clusters or classes keep their numbers, names and colours. Bands are matched by name "
        "where they have names, and otherwise in order."
    )

    def declare(self) -> list[Any]:
        model = QgsProcessingParameterFile(
            "MODEL", tr("Saved model"), fileFilter=tr("JSON files (*.json)")
        )
        return [
            p.image(),
            p.helped(model, tr("A file written by k-means or Bayes fusion.")),
            *mapping.ancillary_parameters(),
            *p.image_options(),
            *p.advanced(
                p.flag(
                    "CHECK_RANGES",
                    tr("Refuse an image in other units"),
                    tr(
                        "Untick for a tile that really lies far outside the range the model learnt."
                    ),
                )
            ),
            p.raster_output("OUTPUT", tr("Map"), tr("The cluster or class of each pixel.")),
            mapping.confidence_output(),
            p.report(),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        path = Path(job.text("MODEL"))
        with reading(path.name):
            size = path.stat().st_size
            check_limit(size, MAX_MODEL_BYTES, f"bytes in “{path.name}”", "Choose a saved model.")
            model = model_file.loads(path.read_bytes(), path.name)
        TrainingRecord.from_json(model.training, path.name)
        stack = job.masked(_reordered(job.bands(), [band.name for band in model.bands], "bands"))
        if job.flag("CHECK_RANGES"):
            sample = sample_pixels(stack, _RANGE_SAMPLE, 0, job.monitor.span(0, 0.2))
            model_file.check_ranges(model.bands, sample.values)

        monitor, legend = job.monitor.span(0.2, 1), model.legend
        if isinstance(model.classifier, Centres):
            made = mapping.write_clusters(job, stack, model.classifier, legend, monitor, False)
            encoding, figures = (
                made.encoding,
                {"clusters": number(len(legend)), "SSE": number(made.sse)},
            )
            if job.outputs.wants("OUTPUT_CONFIDENCE"):
                monitor.warn("A k-means model gives no confidence raster.")
        else:
            ancillary = _ancillary(job, stack, model)
            encoding, declined = mapping.write_fusion(job, stack, ancillary, model, monitor)
            figures = {"classes": number(len(legend)), "unclassified": percent(declined)}

        job.summary = "Applied: " + ", ".join(f"{value} {name}" for name, value in figures.items())
        if job.outputs.wants("OUTPUT_HTML"):
            page = Page(
                "Saved model applied", f"“{path.name}” was applied to {stack.title}.", figures
            )
            page.map(raster_picture(job.outputs.path("OUTPUT"), encoding), legend)
            page.section("Bands")
            page.table(
                {"In the model": [band.name for band in model.bands], "In this image": stack.names}
            )
            job.report(page)
        return {}


def _reordered(stack: Stack, names: Sequence[str], what: str) -> Stack:
    order = model_file.match_bands(names, stack.names, what)
    return replace(stack, bands=tuple(stack.bands[place] for place in order))


def _ancillary(job: Job, image: Stack, model: model_file.Model) -> Stack | None:
    given, _ = mapping.ancillary_stack(job, image)
    layers = _reordered(given or Stack(image.grid, ()), model.ancillary, "ancillary layers")
    return layers if layers.bands else None
