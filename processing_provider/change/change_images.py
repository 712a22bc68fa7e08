from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.change.change_model import NO_DATA, ChangeModel
from ...core.change.transitions import CHANGED_OR_NOT
from ...core.errors import LandClassError, listed
from ...core.geometry.runs import Window
from ...core.learn.members import Method
from ...geodata.change.dated_images import DatedImage, fit_detectors
from ...geodata.change.verdicts import computed_verdicts, kept_verdicts
from ...geodata.raster.encoding import Encoding
from ...ui.reports.change import add_dates, change_report, decided_together
from ...ui.reports.pictures import raster_picture
from ...ui.text import tr
from ..framework import parameters as p
from ..framework.algorithm import DELIVER, Algorithm
from ..framework.job import Job
from ..framework.layers import Layers
from ..framework.outputs import Outputs
from .change_classes import hidden_classes, transitions_among
from .change_outputs import (
    ChangeOptions,
    DatePair,
    change_inputs,
    change_outputs,
    change_results,
    write_change,
)
from .change_sites import (
    ChangeSiteOptions,
    allowed_changes,
    change_site_inputs,
    read_dated_sites,
    train_on_sites,
)
from .dated_maps import CLASS_MAPS, DATED_MAPS, dated_outputs, write_dated_maps
from .image_pair import image_pair_inputs, image_pair_options, read_dates


@dataclass(frozen=True)
class ChangeImageOptions:
    change: ChangeOptions
    sites: ChangeSiteOptions
    keep_flips: bool
    seed: int


class ChangeImages(Algorithm):
    ID = "changeimages"
    TITLE = tr("Map change between images")
    GROUP = DELIVER
    TAGS = tr(
        "change detection,ir-mad,imad,deforestation,forest loss,disturbance,urban growth,"
        "year of change,time series,from-to"
    )
    HELP = tr(
        "Finds the ground that changed between two images, and with sites says what became what.\n"
        "Gain, haze, another sensor and a pixel of misregistration are no change. Draw the sites "
        "for the earlier date only: they are carried to the later one where the ground is "
        "unchanged, and both maps are decided together. If the later image spans years, each year "
        "gets a map, and each change its year."
    )

    def declare(self) -> list[Any]:
        keep_flips = p.flag(
            "KEEP_FLIPS",
            tr("Keep changes that last one year"),
            tr("For crop rotations and floods. Otherwise a class that returns never left."),
            default=False,
        )
        chosen_classes, *patches_and_buffer = change_inputs()
        return [
            *image_pair_inputs(),
            *change_site_inputs(),
            chosen_classes,
            *p.advanced(*patches_and_buffer),
            *p.advanced(keep_flips, p.seed()),
            *image_pair_options(),
            p.raster_output(
                "OUTPUT",
                tr("Change"),
                tr("A class for each transition. Without sites, 1 is unchanged and 2 changed."),
            ),
            *dated_outputs(),
            *change_outputs(),
            p.result("CV_OVERALL", tr("Cross-validated accuracy of the earlier date alone")),
            p.result("CV_CLASS_MEAN", tr("The same, as a mean over the classes")),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        options, monitor = job.options.read(ChangeImageOptions), job.monitor
        options.change.refuse_idle(job.outputs)
        has_sites = job.layers.given("SITES")
        if not has_sites:
            _refuse_settings_for_sites(job.layers, job.outputs, options)
        sites = read_dated_sites(job.layers, options.sites, monitor) if has_sites else []
        images = read_dates(job)
        _refuse_settings_for_years(job.outputs, options, images)
        grid = images[0].stack.grid
        job.outputs.expect_rasters(grid)
        images, detectors = fit_detectors(images, has_sites, options.seed, monitor.span(0, 0.1))

        transitions, legend, trained = CHANGED_OR_NOT, CHANGED_OR_NOT.classes, None
        state_of_class = np.array([0, 1, transitions.unseen])
        if has_sites:
            trained = train_on_sites(
                job.layers,
                sites,
                images,
                detectors,
                options.sites,
                options.seed,
                monitor.span(0.1, 0.3),
            )
            legend, seen = trained.legend, np.ones(len(trained.legend), bool)
            known = legend.positions()
            seen[hidden_classes(options.change.nodata_classes, legend, known, monitor)] = False
            transitions, state_of_class = transitions_among(
                legend, known, seen, options.change.classes
            )
            state_of_class[NO_DATA] = transitions.unseen
        state_of_class = state_of_class.astype(np.min_scalar_type(transitions.unseen))
        model = ChangeModel(
            detectors,
            [date.classifier for date in trained.dates] if trained else [],
            allowed_changes(options.sites.forbidden, legend),
            options.keep_flips,
        )

        with_confidence, start = job.outputs.wants("OUTPUT_CONFIDENCE"), 0.3 if has_sites else 0.1
        if options.change.min_patch or job.outputs.wants(*DATED_MAPS):
            path, span, start = job.scratch_path("verdicts.tif"), monitor.span(start, 0.8), 0.8
            verdicts = kept_verdicts(model, images, with_confidence, path, job.layers.open, span)
        else:
            verdicts = computed_verdicts(model, images, with_confidence)
        read, windows = verdicts

        def first_and_last(window: Window) -> tuple[Array, Array]:
            classes = read(window).classes
            return state_of_class.take(classes[0]), state_of_class.take(classes[-1])

        names, record = (images[0].name, images[-1].name), trained.record if trained else None
        dates = DatePair(transitions, grid, first_and_last, windows, names, record)
        change, encoding = write_change(job, dates, options.change, monitor.span(start, 0.9))
        if job.outputs.wants(*DATED_MAPS):
            classes = Encoding.for_legend(legend, "classes", training=record)
            span = monitor.span(0.9, 0.98)
            write_dated_maps(job, images, verdicts, classes, transitions, state_of_class, span)
        if job.outputs.wants("OUTPUT_HTML"):
            page = change_report(
                change,
                names,
                method=decided_together(has_sites),
                smallest_hectares=encoding.mapping_unit.pixels * grid.mean_hectares,
                picture=raster_picture(job.outputs.path("OUTPUT"), encoding),
            )
            if trained:
                add_dates(page, images, trained.dates)
            job.outputs.report(page)
        score = trained.dates[0].validated if trained else None
        return {
            **change_results(change),
            "CV_OVERALL": score.overall if score else None,
            "CV_CLASS_MEAN": score.class_mean if score else None,
        }


def _refuse_settings_for_sites(
    layers: Layers, outputs: Outputs, options: ChangeImageOptions
) -> None:
    given = {
        "CLASS_FIELD": options.sites.earlier.class_field,
        "FIELD_AFTER": options.sites.field_after,
        "FORBIDDEN": options.sites.forbidden,
        "METHOD": options.sites.method is not Method.AUTO,
        "CLASSES": options.change.classes,
        "NODATA_CLASSES": options.change.nodata_classes,
        **{name: layers.given(name) for name in ("SITES_AFTER", "SCHEME")},
        **{name: outputs.wants(name) for name in (*CLASS_MAPS, "OUTPUT_CLASSES")},
    }
    if idle := [name for name, value in given.items() if value]:
        raise LandClassError(
            f"These are about classes, and need training sites for the earlier date (SITES): "
            f"{listed(idle)}. Give the sites, or leave these out."
        )


def _refuse_settings_for_years(
    outputs: Outputs, options: ChangeImageOptions, images: list[DatedImage]
) -> None:
    if options.keep_flips and len(images) == 2:
        raise LandClassError(
            "KEEP_FLIPS needs a later image that spans several years. Give one, or untick it."
        )
    if outputs.wants("OUTPUT_YEAR") and images[-1].year is None:
        raise LandClassError(
            f"“{images[-1].name}” has no date, so no change can have a year. Put the date in the "
            "names of its file or bands, as in 2024-03-01, or leave OUTPUT_YEAR out."
        )
