"""Charts as inline SVG."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from ...core.arrays import Array, spread_evenly
from ..dendrogram import Dendrogram
from ..palettes import distinct_colour
from ..text import between, number, percent, shortened

_WIDTH = 720
_INK, _GRID = "#444", "#e2e2e2"
# The width of a letter, and how many of a label must have room.
_LETTER, _MAX_LABEL = 7.0, 12
_MIN_LABEL_WIDTH, _MAX_LETTERS = 48, 24
_MAX_HEAT_COLUMNS = 40
# In standard deviations.
_FULL_SHADE_SCORE = 2.5


@dataclass(frozen=True)
class Series:
    name: str
    values: Any
    colour: str = ""


def _text(x: float, y: float, content: str, anchor: str = "middle", most: int = 90) -> str:
    shown = shortened(content, most)
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(shown)}</text>'


def _line(points: Any, colour: str, extra: str = "") -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points if np.isfinite(y) and np.isfinite(x))
    return f'<polyline points="{path}" fill="none" stroke="{colour}" {extra}/>'


def _svg(parts: Sequence[str], width: int, height: float, title: str) -> str:
    return (
        f'<svg viewBox="0 0 {width} {height:.0f}" width="{width}" role="img" '
        f'aria-label="{escape(title)}">{"".join(parts)}</svg>'
    )


def ticks(low: float, high: float) -> Array:
    """Round values that span low to high."""
    span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0
    unit = 10 ** np.floor(np.log10(span / 4))
    step = unit * next(size for size in (1, 2, 5, 10) if span / (unit * size) <= 7)
    first = np.floor(low / step + 1e-9)
    return np.arange(first, max(np.ceil(high / step - 1e-9), first + 1) + 1, dtype=float) * step


def key(names: Sequence[str], colours: Sequence[str], most: int = 60) -> str:
    most_letters = 60 if len(names) <= 12 else 24
    entries = [
        f'<span><i style="background:{escape(colour)}"></i>'
        f"{escape(shortened(name, most_letters))}</span>"
        for name, colour in list(zip(names, colours))[:most]
    ]
    more = f"<span>and {len(names) - most:,} more</span>" if len(names) > most else ""
    lines_of_text = "\n".join(entries)
    return f'<div class="key">{lines_of_text}{more}</div>'


def lines(
    x: Any,
    series: Sequence[Series],
    x_title: str,
    y_title: str,
    style: Callable[[Any], str] = number,
    small: bool = False,
) -> str:
    """Curves over numbers, or over names spaced evenly. A small chart has no key."""
    width, height = (350, 190) if small else (_WIDTH, 300)
    left, right, top, bottom = 74, width - 28, 24, height - 40
    values = np.array([line.values for line in series], float)
    finite = values[np.isfinite(values)]
    if not len(finite):
        return ""
    levels = ticks(finite.min(), finite.max())
    if isinstance(x[0], str):
        letters = min(max(map(len, x)), _MAX_LABEL) + 1
        place, ends = np.arange(len(x), dtype=float), (-0.4, len(x) - 0.6)
        # The labels are all the same number of places apart, so each has the same room.
        apart = (right - left) / (ends[1] - ends[0])
        step = int(np.ceil(max(_LETTER * letters, _MIN_LABEL_WIDTH) / apart))
        marks, names = place[::step], list(x[::step])
        most = min(int(step * apart / _LETTER) - 1, _MAX_LETTERS)
    else:
        place, marks = np.asarray(x, float), ticks(min(x), max(x))
        ends = marks[0], marks[-1]
        marks = marks[::2] if small and len(marks) > 4 else marks
        names, most = [number(mark) for mark in marks], _MAX_LETTERS
    across, marks = (np.interp(part, ends, (left, right)) for part in (place, marks))
    parts = [
        _text(4, 12, y_title, "start", width // 7),
        _text((left + right) / 2, height - 4, x_title),
    ]
    for level, y in zip(levels, np.linspace(bottom, top, len(levels))):
        parts += [
            _line([(left, y), (right, y)], _GRID),
            _text(left - 6, y + 4, style(level), "end"),
        ]
    for at, name in zip(marks, names):
        # The last label may be close to the chart's edge.
        half = _LETTER * min(len(name), most) / 2
        if at + half <= width:
            parts.append(_text(at, bottom + 16, name, most=most))
    colours = [line.colour or distinct_colour(index) for index, line in enumerate(series)]
    for line, row, colour in zip(series, values, colours):
        points = list(zip(across, np.interp(row, levels[[0, -1]], (bottom, top))))
        dots = [
            f'<circle cx="{px:.1f}" cy="{py:.1f}" r="2.5" fill="{colour}"/>'
            for px, py in points
            if np.isfinite(row).sum() <= 16 and np.isfinite(py)
        ]
        curve = _line(points, colour, 'stroke-width="1.8"')
        parts.append(f"<g><title>{escape(line.name)}</title>{curve}{''.join(dots)}</g>")
    names = [line.name for line in series]
    legend = key(names, colours) if len(series) > 1 and not small else ""
    return _svg(parts, width, height, y_title) + legend


def intervals(names: Sequence[str], panels: Sequence[tuple[str, Array, Array, Array]]) -> str:
    """Shares with their bounds: a row for each name, a panel for each (title, value, low, high)."""
    left, top, row_height = 170, 22, 18
    span = (_WIDTH - left) / len(panels)
    bottom = top + row_height * len(names)
    rows = top + row_height * (np.arange(len(names)) + 0.5)
    parts = [_text(left - 10, y + 4, name, "end", 24) for name, y in zip(names, rows)]
    for panel, (title, *columns) in enumerate(panels):
        start, length = left + panel * span, span - 44
        parts.append(_text(start + length / 2, 12, title))
        for share in np.linspace(0, 1, 5):
            x = start + share * length
            parts += [_line([(x, top), (x, bottom)], _GRID), _text(x, bottom + 14, f"{share:.0%}")]
        for y, value, low, high in zip(rows, *columns):
            if np.isfinite(value):
                bar = [(start + low * length, y), (start + high * length, y)]
                parts += [
                    _line(bar, "#8fbfdd", 'stroke-width="5"'),
                    f'<circle cx="{start + value * length:.1f}" cy="{y}" r="3.5" fill="#0072b2">'
                    f"<title>{percent(value)} ({between(low, high)})</title></circle>",
                ]
    return _svg(parts, _WIDTH, bottom + 20, "Accuracy of each class, with 95% bounds")


def heat_map(
    rows: Sequence[str],
    colours: Sequence[str],
    columns: Sequence[str],
    values: Array,
    scores: Array,
) -> str:
    """Values (rows, columns) as cells from blue to red, by their scores in standard deviations."""
    shown = spread_evenly(len(columns), _MAX_HEAT_COLUMNS)
    left, top, height = 100, 96, 14
    width = min((_WIDTH - left - 60) / len(shown), 70)
    parts = []
    for place, column in enumerate(shown):
        turn = f"rotate(-50 {left + (place + 0.5) * width:.1f} {top - 4})"
        name = _text(left + (place + 0.5) * width, top - 4, columns[column], "start", 18)
        parts.append(f'<g transform="{turn}">{name}</g>')
    for row, (name, colour) in enumerate(zip(rows, colours)):
        y = top + row * height
        parts.append(_text(left - 20, y + 11, name, "end", 14))
        parts.append(f'<rect x="{left - 16}" y="{y + 1}" width="11" height="11" fill="{colour}"/>')
        for place, (score, value) in enumerate(zip(scores[row, shown], values[row, shown])):
            parts.append(
                f'<rect x="{left + place * width:.1f}" y="{y}" width="{width - 1:.1f}" '
                f'height="{height - 1}" fill="{"#b2182b" if score > 0 else "#2166ac"}" '
                f'fill-opacity="{min(abs(score) / _FULL_SHADE_SCORE, 1):.2f}">'
                f"<title>{number(value)}</title></rect>"
            )
    bottom = top + height * len(rows) + 16
    scale = (
        "Red is above the overall mean and blue below it. "
        f"Full colour is {_FULL_SHADE_SCORE:g} standard deviations."
    )
    parts.append(_text(left, bottom, scale, "start", len(scale)))
    if len(shown) < len(columns):
        bottom += 14
        parts.append(_text(left, bottom, f"{len(shown)} of {len(columns)} variables.", "start"))
    return _svg(parts, _WIDTH, bottom + 6, "Profiles")


def dendrogram(tree: Dendrogram, colours: Sequence[str], cuts: Sequence[int]) -> str:
    """The last mergers, with a dashed line where each number of regions in `cuts` is left."""
    height, left, right, top, bottom = 300, 20, _WIDTH - 90, 20, 280

    def scaled(points: Any) -> list[tuple[float, float]]:
        return [(left + x * (right - left), bottom - y * (bottom - top)) for x, y in points]

    parts = [_text(4, 12, "Cost of each merger (square root, highest so far)", "start")]
    parts += [_line(scaled(link), _INK) for link in tree.links]
    for (x, _), colour in zip(scaled((x, 0) for x in tree.leaf_x), colours):
        parts.append(f'<rect x="{x - 5:.1f}" y="{bottom}" width="10" height="12" fill="{colour}"/>')
    for regions in cuts:
        if regions <= len(tree.leaf_x):
            ends = scaled([(0, tree.level(regions)), (1, tree.level(regions))])
            parts.append(_line(ends, "#d55e00", 'stroke-dasharray="5 4"'))
            parts.append(_text(right + 6, ends[0][1] + 4, f"{regions} regions", "start"))
    return _svg(parts, _WIDTH, height, "Dendrogram")
