"""Derived bands that are computed as an image is read, and the recipe that repeats them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import MAX_BANDS, check_limit
from ...core.geometry.pixels import Chosen, taken
from ...core.geometry.runs import Window
from ...core.models.band_matching import BandRange, bands_of, labels_of
from ...core.models.derivations import Derivation, core_values
from ...core.models.model import Model
from ...core.models.recipe import Recipe
from ...core.monitor import Monitor
from ...core.prepare.band_names import BandLabel
from ...core.scaling import Summary
from ...core.stored import DAMAGE, require
from ..imagery.description import ImageBand
from ..imagery.image import Image
from ..raster.gaps import BandValues, in_any
from ..raster.layer import RasterLayer
from ..raster.pixel_sample import spot_values
from ..raster.scene_file import CachedFile
from ..raster.source import Band
from ..raster.stack import ComposedLayer, Stack, distinct_names
from .derived import NewBands

_RECORD_VERSION = 1
_FILES = (RasterLayer, CachedFile)


class RecipeLayer(ComposedLayer):
    """A pixel that lacks any of the source's bands has none of these."""

    def __init__(
        self, source: Stack, recipe: Recipe, labels: Sequence[BandLabel], monitor: Monitor
    ) -> None:
        dtype = np.result_type(source.dtype, np.float32)
        bands = [Band(at, label.name, dtype, label=label) for at, label in enumerate(labels, 1)]
        name = source.title.replace("“", "").replace("”", "")
        super().__init__(name, source.grid, bands, source.blocks, source.pixel_bytes)
        self.sources, self._recipe, self._monitor = [source], recipe, monitor.cancel_only()

    def read_values(self, bands: list[Band], window: Window, chosen: Chosen) -> BandValues:
        block, recipe = self.sources[0].read(window, self._recipe.reach), self._recipe
        rows = [*core_values(block, window)]
        for derivation in recipe.derivations:
            out = np.zeros((derivation.count, window.height * window.width), np.float32)
            if block.count:
                derivation.compute(block, window, out, self._monitor)
            rows += [*out]
        wanted = [rows[recipe.picks[band.number - 1]] for band in bands]
        values = taken(np.array(wanted, self.bands[0].dtype), chosen)

        bare = None if block.valid is None else ~block.core_of(block.valid).ravel()[chosen]
        undefined = ~np.isfinite(values).all(axis=0)
        if bare is not None:
            undefined &= ~bare
        causes = {"a derived band that is undefined": undefined} if undefined.any() else {}
        if bare is not None and block.losses.causes:
            causes[block.losses.causes.most_common(1)[0][0]] = bare
        gaps = in_any([bare, undefined if undefined.any() else None])
        return BandValues(values, [gaps] * len(bands), [bare] * len(bands), causes)


def _by_recipe(
    source: Stack, recipe: Recipe, labels: Sequence[BandLabel], monitor: Monitor
) -> Stack:
    layer = RecipeLayer(source, recipe, labels, monitor)
    return replace(Stack.of([layer], source.grid), extent=source.extent, is_image=source.is_image)


def with_models_bands(source: Stack, model: Model, monitor: Monitor) -> Stack:
    """From a stack of the model's `source_bands`."""
    if model.recipe is None:
        return source
    monitor.info("The model's derived bands are computed from those, as they were in training.")
    return _by_recipe(source, model.recipe, labels_of(model.bands), monitor)


def _described(stack: Stack) -> list[BandRange]:
    """The ranges only tell what units the bands are in, so a glance will do."""
    values = spot_values(stack)
    values = values if len(values) else np.zeros((1, len(stack.bands)))
    return bands_of(stack.labels, Summary.of(values))


def _derivations_of(parts: Sequence[NewBands]) -> list[Derivation]:
    return [part.derivation for part in parts if part.derivation]


def with_derived(stack: Stack, parts: Sequence[NewBands], monitor: Monitor) -> tuple[Stack, Recipe]:
    """The stack followed by those bands."""
    recipe = Recipe.adding(_described(stack), _derivations_of(parts))
    check_limit(len(recipe.picks), MAX_BANDS, "bands and derived bands", "Derive fewer.")
    labels = [*stack.labels, *(label for part in parts for label in part.band_labels)]
    names = distinct_names([label.name for label in labels])
    labels = [replace(label, name=name) for label, name in zip(labels, names)]
    return _by_recipe(stack, recipe, labels, monitor), recipe


def _origins(image: Image, stack: Stack) -> list[ImageBand | None]:
    """The band of the image that each of the stack's is, if it is not on a date of its own."""
    by_name = dict(zip((label.name for label in image.labels), image.bands))
    return [by_name.get(name) for name in stack.names]


def _file_band(band: ImageBand | None) -> str:
    """What tells that two images share a band, whatever each calls it."""
    if band is None or not isinstance(layer := band.pieces[0].layer, _FILES):
        return ""
    return f"{Path(layer.path).name}:{band.pieces[0].band.number}"


def recipe_record(image: Image, stack: Stack, parts: Sequence[NewBands]) -> str:
    """For the metadata of a raster of those bands. Empty unless all of them can be repeated."""
    if len(derivations := _derivations_of(parts)) < len(parts):
        return ""
    whole = Recipe.adding(_described(stack), derivations)
    record = {
        "version": _RECORD_VERSION,
        "names": [name for part in parts for name in part.names],
        "files": list(map(_file_band, _origins(image, stack))),
        **replace(whole, picks=whole.picks[len(whole.sources) :]).to_stored(),
    }
    return json.dumps(record, separators=(",", ":"))


class _Record(NamedTuple):
    recipe: Recipe
    names: list[str]
    files: list[str]


def _read_record(layer: object) -> _Record | None:
    """A raster with a damaged or a newer record is an image like any other."""
    if not isinstance(layer, _FILES) or not layer.recipe:
        return None
    try:
        stored = json.loads(layer.recipe)
        names, files = ([str(text) for text in stored[key]] for key in ("names", "files"))
        recipe = Recipe.from_stored(stored, len(names))
        require(stored["version"] <= _RECORD_VERSION and len(files) == len(recipe.sources), "files")
        require(min(recipe.picks) >= len(files), "picks")
    except DAMAGE:
        return None
    return _Record(recipe, names, files)


def recorded_recipe(image: Image, stack: Stack) -> Recipe | None:
    """How the stack's bands follow from the raw image, if some are from rasters that record it."""
    records = {layer: _read_record(layer) for layer in {b.pieces[0].layer for b in image.bands}}
    if not any(records.values()):
        return None
    origins = _origins(image, stack)
    derived: dict[int, tuple[_Record, str]] = {}
    for place, band in enumerate(origins):
        record = band and records[band.pieces[0].layer]
        if band and record and (name := band.pieces[0].band.description) in record.names:
            # Each tile of a mosaic would have its own grey levels and components.
            if len(band.pieces) > 1:
                return None
            derived[place] = record, name

    plain = [place for place in range(len(origins)) if place not in derived]
    described = _described(stack)
    sources, files = [described[at] for at in plain], [_file_band(origins[at]) for at in plain]
    derivations: list[Derivation] = []
    starts: dict[int, int] = {}
    for record, _ in derived.values():
        if id(record) in starts:
            continue
        places = _join(sources, files, record)
        if places is None:
            return None
        starts[id(record)] = sum(derivation.count for derivation in derivations)
        derivations += [derivation.moved(places) for derivation in record.recipe.derivations]

    picks = {place: rank for rank, place in enumerate(plain)}
    for place, (record, name) in derived.items():
        within = record.recipe.picks[record.names.index(name)] - len(record.files)
        picks[place] = len(sources) + starts[id(record)] + within
    return Recipe(sources, derivations, [picks[at] for at in sorted(picks)]) if derived else None


def _join(sources: list[BandRange], files: list[str], record: _Record) -> list[int] | None:
    """Add the record's sources that the lists lack, and give the place of each. None if a band
    was read in other units then, so that one reading cannot serve for both."""
    places = []
    for band, file in zip(record.recipe.sources, record.files):
        if not file or file not in files:
            sources.append(band)
            files.append(file)
        places.append(files.index(file) if file else len(files) - 1)
        own, other = labels_of([band, sources[places[-1]]])
        if own.unit is not other.unit:
            return None
    return places
