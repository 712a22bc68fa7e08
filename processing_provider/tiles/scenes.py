"""From the user's files to scenes that are ready for a model, by the steps that any image takes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from ...core.arrays import spread_evenly
from ...core.classify.classifier import no_ancillary
from ...core.errors import Cancelled, LandClassError, listed
from ...core.geometry.runs import Window
from ...core.learn.calendars import on_dates
from ...core.learn.features import Predictors
from ...core.models.band_matching import labels_of
from ...core.models.model import Model
from ...core.monitor import Monitor
from ...core.prepare.quality import MaskKind, kinds_named
from ...core.prepare.series import tracks
from ...geodata.imagery.ancillary import ancillary_for_model
from ...geodata.imagery.description import AreaOfInterest, ImageOptions, ImageSources, LeftOut
from ...geodata.imagery.for_models import in_models_terms, purpose_of, stack_for_model
from ...geodata.imagery.opening import open_image
from ...geodata.imagery.selection import needed_rasters
from ...geodata.locations import Location
from ...geodata.prepare.recipes import with_models_bands
from ...geodata.raster.image import finest_layer
from ...geodata.raster.layer import RasterLayer
from ...geodata.raster.pixel_sample import lattice
from ...geodata.raster.source import RasterSource
from ...geodata.scenes.remote import whole_path
from ...geodata.scenes.workspace import Workspace
from ...geodata.tiles import files as tile_files
from ...geodata.tiles.catalogue import Catalogue, Tile, grouped
from ...geodata.tiles.files import FileOpener, TileFile
from ...geodata.tiles.footprints import Footprints
from ...geodata.tiles.mosaic import Mosaic
from ...geodata.tiles.sheet import Scene, Sheet, without_holes
from ...geodata.tiles.store import is_mapped_tile
from ..classify import saved_model
from ..framework.images import given_area
from ..framework.layers import Layers
from ..framework.outputs import Outputs

ROLES = ("INPUT", "EXCLUDE_RASTER", "ANCILLARY", "CATEGORICAL")
_CHECKED_WINDOWS = 12
_SCENES_LOGGED = 5
_NO_MASK = (
    "It has no cloud mask, as the other tiles do, so its clouds would be mapped. Give it one."
)
_NO_CRS = "It has no CRS, so it cannot be placed among the other tiles. Assign it one."

Failures = list[tuple[str, str]]
"""Each tile that could not be mapped: its name, and why."""


class TileSources(NamedTuple):
    """What all tiles are read with."""

    catalogue: Catalogue
    options: ImageOptions
    area: AreaOfInterest | None
    is_listed: bool
    model: Model
    """Without its recipe, if the tiles have the derived bands."""


def tiles_of(
    layers: Layers, outputs: Outputs, options: ImageOptions, model: Model, monitor: Monitor
) -> tuple[TileSources, Failures]:
    others, area, quiet = {}, given_area(layers, monitor), monitor.without_progress()
    for role in ROLES[1:]:
        others[role], broken = _described(layers, outputs, layers.listed(role), quiet)
        # Nothing tells which tile would go without its mask.
        if broken:
            raise LandClassError(broken[0][1])
    given, purpose = layers.sources("INPUT"), purpose_of(model.source_bands)
    needed = needed_rasters(given, area, options, purpose, LeftOut(), monitor)
    taken = {whole_path(file.source.uri) for files in others.values() for file in files}
    sources = [
        source
        for source in cast("list[RasterSource]", needed.rasters)
        # A folder may also hold what is given in some other way, and earlier results.
        if not source.drivers
        or not (whole_path(source.uri) in taken or is_mapped_tile(Path(source.uri)))
    ]
    if not sources:
        raise LandClassError("Give some tiles, or a folder that holds them.")
    image, failures = _described(layers, outputs, sources, monitor)
    if not image:
        raise LandClassError(failures[0][1])
    model = model.for_bands({band.description for file in image for band in file.bands})
    scene_bands = None if tracks(labels_of(model.source_bands)) else len(model.source_bands)
    catalogue = Catalogue(image, scene_bands, monitor)
    for role, files in others.items():
        catalogue.add(role, files)
    if masks := [f"“{name}”" for name, _ in failures if kinds_named(name)]:
        why = f"It has no cloud mask, and {listed(masks)} is damaged."
        failures += catalogue.remove(lambda tile: not _has_own_mask(tile), why)
    if options.exclude_kind is not MaskKind.NONE and any(map(_has_own_mask, catalogue.tiles)):
        failures += catalogue.remove(lambda tile: not _has_own_mask(tile), _NO_MASK)
    if any(tile.image[0].grid.crs.wkt for tile in catalogue.tiles):
        failures += catalogue.remove(lambda tile: not tile.image[0].grid.crs.wkt, _NO_CRS)
    return TileSources(
        catalogue, replace(options, bands=needed.bands), area, needed.is_listed, model
    ), failures


def _has_own_mask(tile: Tile) -> bool:
    kinds = (band.facts.masks for file in tile.image for band in file.bands)
    return "EXCLUDE_RASTER" in tile.others or any(kinds)


def _described(
    layers: Layers, outputs: Outputs, sources: Sequence[RasterSource], monitor: Monitor
) -> tuple[list[TileFile], Failures]:
    # A layer that only QGIS can read is copied once, and not each time that it is opened.
    plain = [
        replace(source, uri=layers.open(source).path, pipe=None) if source.pipe else source
        for source in {source.uri: source for source in sources}.values()
    ]
    files, failures = tile_files.describe_files(plain, layers.transform_context, monitor)
    for file in files:
        # No other kind of file could be taken for an output.
        for path in filter(lambda path: path.lower().endswith(".vrt"), file.paths):
            outputs.protect(file.name, Location(Path(path)))
    return files, failures


def prepared_sheets(
    sources: TileSources,
    model: Model,
    reader: FileOpener,
    workspace: Workspace,
    check_ranges: bool,
    monitor: Monitor,
) -> tuple[list[Sheet], Failures]:
    catalogue = sources.catalogue
    groups = catalogue.scenes()
    catalogue.require_use(groups)
    if len(groups) > 1:
        monitor.info(
            f"The tiles make {len(groups):,} scenes, which differ in their bands, dates or grid, "
            "or lie far apart. Each is matched to the model by itself."
        )
    scenes, failures = [], []
    for place, tiles in enumerate(groups):
        monitor.progress(place / len(groups))
        own = monitor.without_progress()
        own = own if place < _SCENES_LOGGED else own.without_info()
        if len(tiles) > 1:
            own.info(f"{len(tiles):,} tiles are read as one scene, named “{tiles[0].name}”.")
        try:
            scene = _prepared(sources, tiles, model, reader, workspace, own)
            if check_ranges and (sample := _sample(scene, own)).size:
                model.check(sample)
            scenes.append(scene)
        except Cancelled:
            raise
        except LandClassError as error:
            failures += [(tile.name, str(error)) for tile in tiles]
    sheets = grouped(scenes, lambda scene: catalogue.lattices.of(scene.image.grid))
    return [Sheet(alike) for alike in sheets], failures


def _prepared(
    sources: TileSources,
    tiles: Sequence[Tile],
    model: Model,
    reader: FileOpener,
    workspace: Workspace,
    monitor: Monitor,
) -> Scene:
    options, others = sources.options, sources.catalogue.layers(tiles)
    bands = [
        Mosaic(files, reader, True, options.nodata)
        for files in zip(*(tile.image for tile in tiles))
    ]
    layers = {role: [Mosaic(files, reader) for files in others[role]] for role in others}
    finest = cast(Mosaic, finest_layer(bands))
    scene = ImageSources(bands, layers["EXCLUDE_RASTER"], sources.area, sources.is_listed)
    purpose = replace(purpose_of(model.source_bands), grid=finest.grid, shares_masks=True)
    image = open_image(scene, options, workspace, monitor, purpose)
    stack = stack_for_model(image, monitor)
    classifier = on_dates(model.classifier, stack.labels, in_models_terms(image).labels)
    stack = with_models_bands(stack, model, monitor)
    continuous, categorical = (cast("list[RasterLayer]", layers[role]) for role in ROLES[2:])
    ancillary = ancillary_for_model(continuous, categorical, stack, model.ancillary, monitor)

    grids = [file.grid for file in finest.files]
    own = {file for tile in tiles for file in tile.files}
    shared = [files[0] for role in others.values() for files in role if files[0] not in own]
    return Scene(tiles, grids, without_holes(stack, grids), ancillary, shared, classifier)


def _sample(scene: Scene, monitor: Monitor) -> Predictors:
    """From a few windows, since a pass over a country would take as long as mapping it."""
    footprints = Footprints(scene.grids, scene.image.grid)
    windows = [window for window in scene.image.windows() if footprints.meeting(window)]
    # The middle of each stretch, for the first window is often all border.
    windows = windows[len(windows) // (2 * _CHECKED_WINDOWS) :]
    windows = [windows[at] for at in spread_evenly(len(windows), _CHECKED_WINDOWS)]

    def read(window: Window) -> Predictors:
        size = saved_model.CHECKED_PIXELS // len(windows)
        pixels = lattice(
            window, scene.image.grid.width, max(window.height * window.width // size, 1), 0
        )
        values, valid = scene.image.read_some(window, pixels)
        layers = (
            scene.ancillary.read_each(window, pixels)
            if scene.ancillary
            else no_ancillary(len(pixels))
        )
        return Predictors(values, layers).take(valid)

    bands, layers = zip(*monitor.map(read, windows))
    return Predictors(np.concatenate(bands), np.concatenate(layers, axis=1))
