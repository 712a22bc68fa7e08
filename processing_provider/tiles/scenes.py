"""From the user's files to scenes that are ready for a model, by `applymodel`'s own steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from ...core.arrays import spread_evenly
from ...core.classify.classifier import no_ancillary
from ...core.errors import Cancelled, LandClassError, listed
from ...core.geometry.runs import Window
from ...core.learn.features import Predictors
from ...core.models.band_matching import labels_of
from ...core.models.model import Model
from ...core.monitor import Monitor
from ...core.prepare.quality import kind_named
from ...core.prepare.series import tracks
from ...geodata.locations import Location
from ...geodata.raster.image import finest_layer
from ...geodata.raster.layer import RasterLayer
from ...geodata.raster.pixel_sample import lattice
from ...geodata.raster.source import RasterSource
from ...geodata.tiles import files as tile_files
from ...geodata.tiles.catalogue import Catalogue, Tile, grouped
from ...geodata.tiles.files import FileOpener, TileFile
from ...geodata.tiles.footprints import Footprints
from ...geodata.tiles.mosaic import Mosaic
from ...geodata.tiles.sheet import Scene, Sheet, without_holes
from ..classify import saved_model
from ..framework.job import Job

ROLES = ("INPUT", "EXCLUDE_RASTER", "ANCILLARY", "CATEGORICAL")
_CHECKED_WINDOWS = 12
_SCENES_LOGGED = 5
_NO_MASK = (
    "It has no cloud mask, as the other tiles do, so its clouds would be mapped. Give it one."
)
_NO_CRS = "It has no CRS, so it cannot be placed among the other tiles. Assign it one."

Failures = list[tuple[str, str]]
"""Each tile that could not be mapped: its name, and why."""


def catalogue_of(
    job: Job,
    given: Mapping[str, Sequence[RasterSource]],
    model: Model,
    monitor: Monitor,
) -> tuple[Catalogue, Failures]:
    others = {}
    for role in ROLES[1:]:
        others[role], broken = _described(job, given[role], monitor.without_progress())
        # Nothing tells which tile would go without its mask.
        if broken:
            raise LandClassError(broken[0][1])
    sources = [*given["INPUT"], *_in_folder(job, given, monitor)]
    if not sources:
        raise LandClassError("Give some tiles, or a folder that holds them.")
    image, failures = _described(job, sources, monitor)
    if not image:
        raise LandClassError(failures[0][1])
    scene_bands = None if tracks(labels_of(model.bands)) else len(model.bands)
    catalogue = Catalogue(image, scene_bands, monitor)
    for role, files in others.items():
        catalogue.add(role, files)
    if masks := [f"“{name}”" for name, _ in failures if kind_named(name)]:
        why = f"It has no cloud mask, and {listed(masks)} is damaged."
        failures += catalogue.remove(lambda tile: not _has_own_mask(tile), why)
    if any("EXCLUDE_RASTER" in tile.others for tile in catalogue.tiles):
        failures += catalogue.remove(lambda tile: not _has_own_mask(tile), _NO_MASK)
    if any(tile.image[0].grid.crs.wkt for tile in catalogue.tiles):
        failures += catalogue.remove(lambda tile: not tile.image[0].grid.crs.wkt, _NO_CRS)
    return catalogue, failures


def _has_own_mask(tile: Tile) -> bool:
    names = (band.label.name for file in tile.image for band in file.bands)
    return "EXCLUDE_RASTER" in tile.others or any(map(kind_named, names))


def _in_folder(
    job: Job, given: Mapping[str, Sequence[RasterSource]], monitor: Monitor
) -> list[RasterSource]:
    """Less the files that are given in some other way."""
    if not job.options.given("FOLDER"):
        return []
    folder = Path(job.options.text("FOLDER")).absolute()
    taken = {Path(source.uri).resolve() for sources in given.values() for source in sources}
    found = [
        uri for uri in tile_files.rasters_in(folder, monitor) if Path(uri).resolve() not in taken
    ]
    if not found and not given["INPUT"]:
        raise LandClassError(
            f"No image ({listed(tile_files.ENDINGS)}) was found in the folder {folder}. "
            "Check its path, or list the tiles."
        )
    return [tile_files.source_of(uri) for uri in found]


def _described(
    job: Job, sources: Sequence[RasterSource], monitor: Monitor
) -> tuple[list[TileFile], Failures]:
    # A layer that only QGIS can read is copied once, and not each time that it is opened.
    plain = [
        replace(one, uri=job.layers.open(one).path, pipe=None) if one.pipe else one
        for one in {one.uri: one for one in sources}.values()
    ]
    files, failures = tile_files.describe_files(plain, job.layers.transform_context, monitor)
    for file in files:
        # No other kind of file could be taken for an output.
        for path in filter(lambda path: path.lower().endswith(".vrt"), file.paths):
            job.outputs.protect(file.name, Location(Path(path)))
    return files, failures


def prepared_sheets(
    job: Job, catalogue: Catalogue, model: Model, reader: FileOpener, monitor: Monitor
) -> tuple[list[Sheet], Failures]:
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
            scenes.append(_prepared(job, catalogue, tiles, model, reader, own))
        except Cancelled:
            raise
        except LandClassError as error:
            failures += [(tile.name, str(error)) for tile in tiles]
    sheets = grouped(scenes, lambda scene: catalogue.lattices.of(scene.image.grid))
    return [Sheet(alike) for alike in sheets], failures


def _prepared(
    job: Job,
    catalogue: Catalogue,
    tiles: Sequence[Tile],
    model: Model,
    reader: FileOpener,
    monitor: Monitor,
) -> Scene:
    nodata = job.options.optional_number("NODATA")
    image = [Mosaic(files, reader, True, nodata) for files in zip(*(one.image for one in tiles))]
    others = catalogue.layers(tiles)
    layers = {role: [Mosaic(files, reader) for files in others[role]] for role in others}
    on_scene = copy(job)
    on_scene.layers = job.layers.with_rasters(
        cast("dict[str, list[RasterLayer]]", {"INPUT": image, **layers})
    )
    on_scene.monitor = monitor
    stack, ancillary = saved_model.image_and_layers(on_scene, model, monitor)

    grids = [file.grid for file in cast(Mosaic, finest_layer(image)).files]
    own = {file for tile in tiles for file in tile.files}
    shared = [files[0] for role in others.values() for files in role if files[0] not in own]
    scene = Scene(tiles, grids, without_holes(stack, grids), ancillary, shared)
    if job.options.flag("CHECK_RANGES") and (sample := _sample(scene, monitor)).size:
        model.check(sample)
    return scene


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
