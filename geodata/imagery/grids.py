"""The grid of an image: the pixels of its finest band, over all its scenes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ...core.errors import LandClassError
from ..raster.grid import Grid
from ..raster.image import finest_layer, require_overlap
from ..raster.stack import Layer
from .description import AreaOfInterest, ImageBand
from .footprints import part_of, union


def grid_of(bands: Sequence[ImageBand], area: AreaOfInterest | None, clips: bool = False) -> Grid:
    """It is cut to the area if it `clips`, or if the scenes have several footprints."""
    scenes = [
        piece.layer
        for band in bands
        if len(band.pieces) > 1 or band.label.step is not None
        for piece in band.pieces
    ]
    # Among equals the first is taken, and then few scenes have to be reprojected.
    in_crs = Counter(layer.grid.crs for layer in scenes)
    layers = _one_of_each([piece.layer for band in bands for piece in band.pieces])
    finest = finest_layer(sorted(layers, key=lambda layer: -in_crs[layer.grid.crs]))
    grid = finest.grid
    if any(not layer.grid.matches(scenes[0].grid) for layer in _one_of_each(scenes)):
        whole = union(scenes, grid)
        if not whole.matches(grid):
            grid, clips = whole, True
    elif scenes:
        require_overlap(scenes[0], grid, f"“{finest.name}”")
    in_scenes = set(scenes)
    for band in bands:
        if (layer := band.pieces[0].layer) not in in_scenes:
            require_overlap(layer, grid, f"“{finest.name}”")
    if not (area and clips):
        return grid
    window = part_of(grid, area.bounds)
    if window is None:
        raise LandClassError(f"“{area.name}” lies beyond the scenes. Check the mask and its CRS.")
    return grid.part(window)


def _one_of_each(layers: Sequence[Layer]) -> list[Layer]:
    """For each grid, the first that has it."""
    firsts: dict[Grid, Layer] = {}
    for layer in layers:
        firsts.setdefault(layer.grid, layer)
    return list(firsts.values())
