"""The maps that go with a map of change: each date's classes, the year and the confidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.change.change_model import NO_DATA
from ...core.change.history import date_of_change
from ...core.change.transitions import Transitions
from ...core.geometry.runs import Window
from ...core.monitor import Monitor
from ...geodata.change.dated_images import DatedImage
from ...geodata.change.verdicts import VerdictReader
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.prediction import CONFIDENCE
from ...ui import styles
from ...ui.change_colours import year_legend
from ...ui.text import tr
from ..deliver.shown import written_map
from ..framework import parameters as p
from ..framework.job import Job

CLASS_MAPS = ("OUTPUT_BEFORE", "OUTPUT_AFTER", "OUTPUT_YEARLY")
DATED_MAPS = (*CLASS_MAPS, "OUTPUT_YEAR", "OUTPUT_CONFIDENCE")


def dated_outputs() -> list[p.Parameter]:
    return [
        p.raster_output("OUTPUT_BEFORE", tr("Earlier map"), tr("Its classes. It needs sites.")),
        p.raster_output("OUTPUT_AFTER", tr("Later map"), tr("Of the last year. It needs sites.")),
        p.raster_output(
            "OUTPUT_YEARLY", tr("Map of each year"), tr("A band for each year of the later image.")
        ),
        p.raster_output("OUTPUT_YEAR", tr("Year of change"), tr("0 where nothing changed.")),
        p.raster_output(
            "OUTPUT_CONFIDENCE", tr("Confidence"), tr("In the verdict of changed or unchanged.")
        ),
    ]


def write_dated_maps(
    job: Job,
    images: Sequence[DatedImage],
    verdicts: tuple[VerdictReader, Sequence[Window]],
    classes: Encoding,
    transitions: Transitions,
    state_of_class: Array,
    monitor: Monitor,
) -> None:
    """Those that are wanted. They agree with OUTPUT, so a change that it dropped for being too
    small is in none of them."""
    (read, windows), grid = verdicts, images[0].stack.grid
    years = np.array([0, *(image.year or 0 for image in images[1:])], np.uint16)
    year_encoding = Encoding.for_legend(year_legend(years[1:].tolist()), "years")
    encodings = {
        "OUTPUT_BEFORE": classes,
        "OUTPUT_AFTER": classes,
        "OUTPUT_YEARLY": replace(classes, band_names=tuple(image.name for image in images[1:])),
        "OUTPUT_YEAR": year_encoding,
        "OUTPUT_CONFIDENCE": CONFIDENCE,
    }
    encodings = {name: encoding for name, encoding in encodings.items() if job.outputs.wants(name)}
    change_map, code_of_class = written_map(job, grid), classes.lookup()
    code_of_class[NO_DATA] = classes.nodata

    def work(window: Window) -> tuple[Window, list[Array]]:
        history, probability = read(window)
        states = state_of_class[history]
        differs = transitions.changed(states[0], states[-1])
        kept = change_map.read(window)[0].reshape(window.shape) > transitions.last_unchanged_code
        np.copyto(history[1:], history[0], where=differs & ~kept & (history[1:] != NO_DATA))
        changed = differs & kept
        unseen = (states[0] == transitions.unseen) | (states[-1] == transitions.unseen)
        codes = code_of_class[history]
        maps = {"OUTPUT_BEFORE": codes[0], "OUTPUT_AFTER": codes[-1], "OUTPUT_YEARLY": codes[1:]}
        if "OUTPUT_YEAR" in encodings:
            # A date with no data shows no change yet.
            shown = np.where(states == transitions.unseen, states[0], states)
            maps["OUTPUT_YEAR"] = np.where(changed, years[date_of_change(shown)], 0)
            maps["OUTPUT_YEAR"][unseen] = year_encoding.nodata
        if probability is not None:
            maps["OUTPUT_CONFIDENCE"] = np.where(changed, probability, 1 - probability)
            maps["OUTPUT_CONFIDENCE"][unseen] = CONFIDENCE.nodata
        return window, [maps[name] for name in encodings]

    job.outputs.rasters(encodings, grid, monitor.map(work, windows))
    job.outputs.styles["OUTPUT_CONFIDENCE"] = styles.confidence()
