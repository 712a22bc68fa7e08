"""A map as the user sees it, and as a run has written it."""

from __future__ import annotations

from dataclasses import replace

from ...core.legend import Legend
from ...geodata.raster.class_raster import ClassRaster
from ...geodata.raster.grid import Grid
from ...geodata.raster.source import RasterSource
from ...ui.palettes import coloured
from ..framework.job import Job
from ..framework.layers import Layers


def as_styled(layers: Layers, name: str, legend: Legend) -> Legend:
    """In the colours of that layer's style, which may have been changed since it was written."""
    style = layers.colours(name)
    colours = (style.get(code) or own for code, own in zip(legend.codes, legend.colours))
    return coloured(replace(legend, colours=tuple(colours)))


def written_map(job: Job, grid: Grid) -> ClassRaster:
    """OUTPUT, opened to be read back."""
    path = job.outputs.path("OUTPUT")
    return ClassRaster(job.layers.open(RasterSource(path.name, str(path), grid.crs)))
