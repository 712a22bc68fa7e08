"""Pictures of maps for the reports."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from pathlib import Path

import numpy as np
from qgis.PyQt.QtCore import QBuffer, QIODevice
from qgis.PyQt.QtGui import QImage

from ...core.arrays import Array, best_in_group, distinct
from ...core.geometry.outlines import centre_runs, point_runs
from ...core.geometry.runs import Runs, Window
from ...core.legend import UNCLASSIFIED
from ...core.monitor import SILENT, Monitor
from ...geodata.raster.class_raster import thumbnail
from ...geodata.raster.encoding import UNCLASSIFIED_COLOUR, Encoding
from ...geodata.vector.features import Features
from ..palettes import distinct_colour
from ..styles import NO_RESULT_COLOUR
from . import charts

# The width of a report's text, in CSS pixels.
_SIDE = 760
_BORDER_COLOUR = "#333333"
_MAX_NUMBERED_REGIONS = 100
_SEGMENT_COLOURS = 97


def _png(positions: Array, colours: Sequence[str]) -> str:
    palette = [int("ff" + colour[1:], 16) for colour in colours] + [0]
    height, width = positions.shape
    if len(palette) <= 256:
        # A quarter of the bytes to compress.
        pixels = (positions % len(palette)).astype(np.uint8).tobytes()
        image = QImage(pixels, width, height, width, QImage.Format.Format_Indexed8)
        image.setColorTable(palette)
    else:
        pixels = np.array(palette, np.uint32)[positions].tobytes()
        image = QImage(pixels, width, height, QImage.Format.Format_ARGB32)
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    image.save(buffer, "PNG")
    return base64.b64encode(buffer.data().data()).decode()


def _figure(positions: Array, colours: Sequence[str], numbers: str = "", key: str = "") -> str:
    """Positions in `colours`, with -1 for clear, as HTML. The page scales it to fit."""
    height, width = positions.shape
    return (
        f'<figure style="--aspect:{width / height:.4f}"><div>'
        f'<img alt="The map" src="data:image/png;base64,{_png(positions, colours)}">'
        f"{numbers}</div>{key}</figure>"
    )


def _edges(positions: Array) -> Array:
    edge = np.zeros(positions.shape, bool)
    edge[:, :-1] = positions[:, :-1] != positions[:, 1:]
    edge[:-1] |= positions[:-1] != positions[1:]
    return edge


def _numbers(positions: Array, names: Sequence[object]) -> str:
    """Each region's number or name, at the pixel that lies deepest inside it."""
    from scipy.ndimage import distance_transform_cdt

    count = len(names)
    if count > _MAX_NUMBERED_REGIONS:
        return ""
    step = max(positions.shape) // 256 + 1
    positions = positions[::step, ::step]
    inside = (positions >= 0) & (positions < count)
    depth = distance_transform_cdt(np.pad(inside & ~_edges(positions), 1))[1:-1, 1:-1]
    rows, columns = np.nonzero(inside)
    deepest = best_in_group(positions[inside], -depth[inside])
    height, width = positions.shape
    return "".join(
        f'<b style="left:{(column + 0.5) / width:.1%};top:{(row + 0.5) / height:.1%}">'
        f"{escape(str(names[positions[row, column]]))}</b>"
        for row, column in zip(rows[deepest], columns[deepest])
    )


def _size(across: float, down: float) -> tuple[int, int]:
    scale = _SIDE / max(across, down)
    return max(round(across * scale), 1), max(round(down * scale), 1)


def _size_without_enlarging(across: int, down: int) -> tuple[int, int]:
    return (across, down) if max(across, down) <= _SIDE else _size(across, down)


def raster_picture(path: Path | str, encoding: Encoding, monitor: Monitor = SILENT) -> str:
    values, legend = thumbnail(path, _size_without_enlarging, monitor), encoding.legend
    if legend is None:
        positions = np.nan_to_num(values).astype(np.int64) % _SEGMENT_COLOURS
        colours = [distinct_colour(index) for index in range(_SEGMENT_COLOURS)]
        return _figure(np.where(values == encoding.nodata, -1, positions), colours)
    position = {code: place for place, code in enumerate((*legend.codes, encoding.unclassified))}
    present = distinct(values)
    places = np.array([position.get(code, -1) for code in present.tolist()], np.int32)
    positions = places[np.searchsorted(present, values)]
    is_numbered = encoding.record.get("kind") == "regions"
    numbers = _numbers(positions, legend.codes) if is_numbered else ""
    key = charts.key([UNCLASSIFIED], [UNCLASSIFIED_COLOUR]) if len(legend) in places else ""
    return _figure(positions, (*legend.colours, UNCLASSIFIED_COLOUR), numbers, key)


def vector_picture(
    features: Features, positions: Array, colours: Sequence[str], regions: Sequence[object] = ()
) -> str:
    """Groups that are `regions` are outlined, and labelled with those numbers or names."""
    outlines = features.outlines
    if not len(outlines.x):
        return ""
    x, y = outlines.x - outlines.x.min(), outlines.y.max() - outlines.y
    if features.crs.is_geographic:
        x = x * np.cos(np.radians(min(abs(outlines.y.mean()), 85)))
    extent = max(x.max(), y.max()) or 1.0
    width, height = (side + 6 for side in _size(x.max() or extent, y.max() or extent))
    x, y = x * _SIDE / extent + 3, y * _SIDE / extent + 3
    features.monitor.check()
    parts = [centre_runs(replace(outlines, x=x, y=y), height, width, features.monitor)]
    if not features.are_polygons:
        parts += [
            point_runs(x + right, y + down, owner=outlines.ring_owner, height=height, width=width)
            for right in range(-2, 3)
            for down in range(-2, 3)
        ]
    features.monitor.check()
    pixels, owner = Runs.joined(parts).pixels(Window(0, 0, height, width))
    image = np.full((height, width), -1)
    image.flat[pixels] = np.where(positions < 0, len(colours), positions)[owner]
    numbers = _numbers(image, regions) if regions else ""
    key = charts.key(["No result"], [NO_RESULT_COLOUR]) if np.any(image == len(colours)) else ""
    if regions and features.are_polygons:
        image[_edges(image)] = len(colours) + 1
    return _figure(image, (*colours, NO_RESULT_COLOUR, _BORDER_COLOUR), numbers, key)
