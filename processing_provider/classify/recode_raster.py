from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Array, members, renumber, translate
from ...core.cleanup.recoding import NODATA_PLACE, UNCLASSIFIED_PLACE, recoded
from ...core.errors import MAX_CLASSES, LandClassError, check_limit, listed
from ...core.geometry.runs import Runs, Window
from ...core.legend import UNCLASSIFIED, Legend, class_key
from ...geodata.raster.class_raster import ClassRaster
from ...geodata.raster.encoding import Encoding
from ...geodata.raster.stack import Block
from ...geodata.sites.scheme import HEADERS, NO_SCHEME, scheme_of_table
from ...geodata.sites.site_pixels import runs_of
from ...geodata.sites.training_record import TrainingRecord
from ...ui.palettes import coloured
from ...ui.reports.page import Page
from ...ui.reports.pictures import raster_picture
from ...ui.text import hectares, number, tr
from ..accuracy.maps import named_raster, read_merges
from ..framework import parameters as p
from ..framework.algorithm import CLEANUP, Algorithm
from ..framework.job import Job
from ..framework.site_inputs import scheme_input


@dataclass(frozen=True)
class _AreaOptions:
    from_field: str
    to_field: str


@dataclass(frozen=True)
class _Corrections:
    runs: Runs
    before: list[Any]
    """For each area, the class that changes in it, or None for all."""
    after: list[Any]


class RecodeRaster(Algorithm):
    ID = "recoderaster"
    TITLE = tr("Recode, merge or correct classes (raster)")
    GROUP = CLEANUP
    TAGS = tr("recode,reclassify,merge classes,rename,edit,correct,post-classification")
    HELP = tr(
        "Writes a new class map with classes renamed, merged or renumbered, and with drawn areas "
        "corrected.\n"
        "The map can come from any tool. Its legend and its record of training sites carry over. "
        "The LandClass panel fills in these tables for you."
    )

    def declare(self) -> list[Any]:
        areas = p.source(
            "AREAS", tr("Areas to correct"), tr("Polygons, applied in their order after merging.")
        )
        before = p.field(
            "FROM_FIELD",
            tr("Class to change"),
            tr("Only this class changes in an area. Empty is every class."),
            "AREAS",
        )
        after = p.field("TO_FIELD", tr("Right class"), tr("What it becomes there."), "AREAS")
        return [
            p.raster("INPUT", tr("Map"), tr("A raster of classes.")),
            p.table(
                "MERGE",
                tr("Classes to rename or merge"),
                tr("A table with the columns class and merged, each a name or a code."),
            ),
            p.table(
                "NEW_SCHEME",
                tr("New class scheme"),
                tr("A table with the result's code, name and, if you like, colour."),
            ),
            *map(p.optional, (areas, before, after)),
            scheme_input(),
            p.raster_output("OUTPUT", tr("Recoded"), tr("The new map.")),
            p.report(),
            p.result("CORRECTED_HA", tr("Hectares that the areas changed")),
        ]

    def perform(self, job: Job) -> dict[str, Any]:
        if not any(map(job.layers.given, ("MERGE", "NEW_SCHEME", "AREAS"))):
            raise LandClassError("There is nothing to change. Give merges, a scheme or areas.")
        raster = named_raster(job.layers, "INPUT")
        census = raster.census(job.monitor.span(0, 0.3), MAX_CLASSES)
        old, positions = raster.legend(census.codes)
        targets, areas = _targets(job, raster, old), _corrections(job, raster)
        legend, places = recoded(old, [*targets, *areas.after], _new_scheme(job))
        check_limit(len(legend), MAX_CLASSES, "classes", "Check the field of right classes.")
        legend, becomes = coloured(legend), np.append(places[: len(old)], UNCLASSIFIED_PLACE)
        encoding = _encoding(raster, legend, same_map=len(legend) == len(old) and not areas.after)
        stored = np.array([*legend.codes, encoding.nodata, encoding.unclassified], encoding.dtype)
        new_codes, after = stored[becomes[positions(census.codes)]], stored[places[len(old) :]]
        known = {
            **{key: becomes[place] for key, place in old.positions().items()},
            **legend.positions(),
            class_key(UNCLASSIFIED): UNCLASSIFIED_PLACE,
        }
        _require_known(areas.before, known, raster, old)
        before = [None if name is None else stored[known[class_key(name)]] for name in areas.before]

        def recode(block: Block) -> tuple[Window, Array, float]:
            codes = translate(raster.codes(block.rows()), census.codes, new_codes)
            image = block.image(codes, stored[NODATA_PLACE])
            pixels, area = areas.runs.pixels(block.window)
            valid = block.is_valid(pixels)
            changed = _correct(image.reshape(-1), pixels[valid], area[valid], before, after)
            size = raster.grid.hectares(block.window)[changed].sum() if len(changed) else 0.0
            return block.window, image, size

        sizes = []

        def blocks() -> Iterator[tuple[Window, list[Array]]]:
            for window, image, size in raster.stack.map(recode, job.monitor.span(0.3, 1)):
                sizes.append(size)
                yield window, [image]

        job.outputs.rasters({"OUTPUT": encoding}, raster.grid, blocks())
        corrected = float(sum(sizes))
        if areas.after and not corrected:
            job.monitor.warn("The areas changed nothing: no pixel in them has the class to change.")
        job.summary = f"{len(old)} classes became {len(legend)}."
        if areas.after:
            job.summary += f" {hectares(corrected)} ha were corrected."
        if job.outputs.wants("OUTPUT_HTML"):
            page = Page("Recoded map", job.summary, {"classes": number(len(legend))})
            page.map(raster_picture(job.outputs.path("OUTPUT"), encoding), legend)
            names = np.array([*legend.names, "No data", UNCLASSIFIED])[becomes[:-1]]
            sizes_before = map(hectares, census.hectares_of(old.codes))
            page.table({"Class": old.names, "Hectares": sizes_before, "Became": names})
            job.outputs.report(page)
        return {"CORRECTED_HA": corrected}


def _new_scheme(job: Job) -> Legend:
    if not job.layers.given("NEW_SCHEME"):
        return NO_SCHEME.legend
    return scheme_of_table(job.layers.table("NEW_SCHEME", *HEADERS)).legend


def _require_known(
    names: list[Any], known: dict[Any, int], raster: ClassRaster, old: Legend
) -> None:
    if unknown := dict.fromkeys(n for n in names if n is not None and class_key(n) not in known):
        raise LandClassError(
            f"“{raster.name}” has no class {listed(unknown)}. It has {listed(old.names)}."
        )


def _targets(job: Job, raster: ClassRaster, old: Legend) -> list[Any]:
    """What each of the map's classes becomes."""
    merges, known, targets = read_merges(job.layers).map, old.positions(), list(old.names)
    _require_known(list(merges), known, raster, old)
    for key, merged in merges.items():
        targets[known[key]] = merged
    return targets


def _corrections(job: Job, raster: ClassRaster) -> _Corrections:
    if not job.layers.given("AREAS"):
        return _Corrections(Runs.sorted(*np.zeros((4, 0))), [], [])
    options = job.options.read(_AreaOptions)
    if not options.to_field:
        raise LandClassError("Choose the field that holds the right class of each area.")
    areas, grid = job.layers.features("AREAS"), raster.grid
    after, before = areas.column(options.to_field), [None] * len(areas)
    if options.from_field:
        given = areas.column(options.from_field)
        before = [None if class_key(name) is None else name for name in given]
    if (empty := np.array([class_key(name) is None for name in after], bool)).any():
        raise LandClassError(
            f"Some areas of “{areas.name}” have no right class: ids {areas.ids(empty)}. Fill it in."
        )
    return _Corrections(runs_of(*areas.placed_on(grid), grid, job.monitor), before, after)


def _encoding(raster: ClassRaster, legend: Legend, same_map: bool) -> Encoding:
    """A cross-validated accuracy is no longer that of a map whose classes have changed."""
    record = raster.encoding.record
    training = record.get("training")
    if TrainingRecord.from_json(training, raster.name) and not same_map:
        training = {**record["training"], "cross_validated": None}
    encoding = replace(
        Encoding.for_legend(legend, "classes"), mapping_unit=raster.encoding.mapping_unit
    )
    return replace(encoding, record={"kind": record.get("kind", "classes"), "training": training})


def _correct(codes: Array, pixels: Array, area: Array, before: list[Any], after: Array) -> Array:
    """Change the flat codes, area by area, and give the pixels that end up different."""
    if not len(pixels):
        return pixels
    original, present = codes.copy(), renumber(area)
    for rows in members(present, int(present.max()) + 1):
        inside, place = pixels[rows], area[rows[0]]
        if before[place] is not None:
            inside = inside[codes[inside] == before[place]]
        codes[inside] = after[place]
    return np.flatnonzero(codes != original)
