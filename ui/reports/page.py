"""The report page: one self-contained file, conclusion first. All text is escaped here."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.legend import Legend
from ..text import shortened
from . import charts

_MAX_ROWS = 200
_MAX_COLUMNS = 80
_ROWS_KEPT_TOGETHER = 22
# A4 within its margins, and a generous letter of a table's text, in CSS pixels.
_PRINTED_WIDTH, _LETTER = 680, 7.6
_CSS = """
body{font:14px/1.45 system-ui,sans-serif;color:#1c1c1c;background:#fff;max-width:780px;
margin:24px auto;padding:0 16px;overflow-wrap:anywhere}
h1{font-size:22px;margin:0 0 8px}
h2{font-size:16px;margin:26px 0 6px;padding-top:10px;border-top:1px solid #ddd}
p{margin:6px 0}.lead{font-size:15px}.note{color:#555;font-size:12.5px}
.figures{display:flex;flex-wrap:wrap;gap:8px;margin:12px 0}
.figures div{background:#f0f4f7;padding:8px 14px;border-radius:4px;font-size:12.5px}
.figures b{display:block;font-size:20px}
.warnings{background:#fff6e0;border-left:3px solid #e69f00;padding:6px 10px 6px 26px}
.map{display:flex;flex-wrap:wrap;gap:10px 16px;align-items:flex-start;margin:12px 0;--tall:640px}
figure{margin:0;flex:none;width:min(100%,var(--aspect)*var(--tall))}
figure>div:first-child{position:relative}
figure img{display:block;width:100%;image-rendering:pixelated}
figure b{position:absolute;transform:translate(-50%,-50%);font-size:12px;line-height:1.2;
padding:0 3px;border-radius:3px;background:#fffd;white-space:nowrap}
.key{font-size:12px;display:flex;flex-wrap:wrap;gap:2px 16px}
.map>.key{display:block;flex:1 1 150px;columns:170px;font-size:13px}
.map>.key span{display:block;margin-bottom:2px}
.many>.key{columns:120px;column-gap:8px;font-size:12px}
i{display:inline-block;width:11px;height:11px;margin-right:5px;border-radius:2px}
.wide{overflow-x:auto}
table{border-collapse:collapse;font-size:12.5px;font-variant-numeric:tabular-nums;margin:6px 0}
th,td{padding:.24em .56em;text-align:right;border-bottom:1px solid #e6e6e6;overflow-wrap:normal}
td{white-space:nowrap}th{vertical-align:bottom;font-weight:600}
thead{border-bottom:1.5px solid #555}
.total{font-weight:600;background:#f4f4f4}
.text{text-align:left;white-space:normal;max-width:21em;overflow-wrap:break-word}
.settings .text{max-width:42em}
.upright span{writing-mode:vertical-rl;transform:rotate(180deg);max-height:12em;text-align:left}
.dense{font-size:calc(var(--fit)*12.5px);break-inside:avoid}
.dense td,.dense th{padding:0 .2em;font-size:.8em;min-width:1em}
.dense .text{white-space:nowrap;max-width:12em;overflow:hidden;text-overflow:ellipsis}
.dense .upright span{white-space:nowrap;overflow:hidden;max-height:12em;line-height:1}
svg{max-width:100%;height:auto;font-size:11px;fill:#333}
h2,h2+.note,.note+.key{break-after:avoid}svg+.key{break-before:avoid}
svg,tr,li,.note,.map,.figures,.key span,.short{break-inside:avoid}
*{print-color-adjust:exact;-webkit-print-color-adjust:exact}
@page{size:A4;margin:15mm;
@bottom-right{content:counter(page) " / " counter(pages);font:10px system-ui,sans-serif}}
@media print{body{margin:0;padding:0;max-width:none;font-size:12px;line-height:1.35}
.lead{font-size:13px}.note,.figures div{font-size:11px}.figures b{font-size:17px}
.figures div{padding:6px 10px}h2{font-size:14px;margin-top:14px;padding-top:7px}
.map{--tall:520px}svg[width="350"]{max-width:49.5%}
.wide{overflow:visible}table{font-size:min(11px,var(--fit)*12.5px)}}
"""


def _is_text(cells: Sequence[str]) -> bool:
    return any(cell[:1].isalpha() for cell in cells)


def _letters(heading: str, cells: Sequence[str]) -> int:
    """How narrow a column can be. Headings and text break between words, and numbers do not."""
    breaks = _is_text(cells)
    pieces = [piece for cell in cells[:_MAX_ROWS] for piece in (cell.split() if breaks else [cell])]
    return min(max(map(len, [*heading.split(), *pieces]), default=0), 40)


def _shaded(level: float) -> str:
    ink = ";color:#fff" if level > 0.6 else ""
    return f'style="background:rgba(0,92,150,{level:.2f}){ink}"'


class Page:
    def __init__(self, title: str, conclusion: str, figures: Mapping[str, str]) -> None:
        self._title = title
        tiles = "".join(
            f"<div><b>{escape(value)}</b>{escape(name)}</div>" for name, value in figures.items()
        )
        self._top = f'<p class="lead">{escape(conclusion)}</p><div class="figures">{tiles}</div>'
        self._parts: list[str] = []

    def section(self, title: str, explanation: str = "") -> None:
        self._parts.append(f"<h2>{escape(title)}</h2>")
        if explanation:
            self._parts.append(f'<p class="note">{escape(explanation)}</p>')

    def begin_with(self, title: str, rows: Sequence[tuple[str, str, str]]) -> None:
        """A table of findings and their sources, before all sections."""
        later, self._parts = self._parts, []
        subjects, findings, sources = zip(*rows)
        self.table({title: subjects, "": findings, "From": sources}, css="settings")
        self._parts += later

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def chart(self, markup: str) -> None:
        """Markup from `charts`, which escapes its own text."""
        self._parts.append(markup)

    def map(self, picture: str, legend: Legend | None) -> None:
        key = charts.key(legend.names, legend.colours) if legend else ""
        css = "map many" if legend and len(legend) > 14 else "map"
        self._parts.append(f'<div class="{css}">{picture}{key}</div>')

    def table(self, columns: Mapping[str, Any], colours: Sequence[str] = (), css: str = "") -> None:
        """Columns of formatted cells. The first names the rows, after a swatch of `colours`."""
        cells = [[str(cell) for cell in column] for column in columns.values()]
        kinds = [' class="text"' if not at or _is_text(c) else "" for at, c in enumerate(cells)]
        head = "".join(f"<th{kind}>{escape(name)}</th>" for name, kind in zip(columns, kinds))
        body = []
        for place, row in enumerate(list(zip(*cells))[:_MAX_ROWS]):
            texts = [escape(cell) for cell in row]
            if colours:
                texts[0] = f'<i style="background:{escape(colours[place])}"></i>{texts[0]}'
            body.append("".join(f"<td{kind}>{text}</td>" for text, kind in zip(texts, kinds)))
        letters = sum(_letters(name, column) + 2 for name, column in zip(columns, cells))
        self._add_table(f"<tr>{head}</tr>", body, css, letters + 2 if colours else letters)
        if len(cells[0]) > _MAX_ROWS:
            self.paragraph(f"The first {_MAX_ROWS} of {len(cells[0]):,} rows are shown.")

    def matrix(
        self,
        axes: tuple[str, str],
        rows: Sequence[str],
        columns: Sequence[str],
        values: Array,
        shade: Array,
        style: Callable[[Any], str],
        totals: bool = False,
    ) -> None:
        """A table whose cells are shaded from 0 to 1. `axes` names the rows and the columns."""
        if max(len(rows), len(columns)) > _MAX_COLUMNS:
            self.paragraph(f"With {len(rows)} by {len(columns)} cells this is too large to show.")
            return
        shade = np.nan_to_num(shade).clip(0, 1)
        values = values[: len(rows)]
        upright = ' class="upright"' if sum(min(len(c), 20) + 3 for c in columns) > 80 else ""
        if totals:
            rows, columns = [*rows, "Total"], [*columns, "Total"]
            values = np.column_stack([values, values.sum(axis=1)])
            values = np.vstack([values, values.sum(axis=0)])
        dense = len(columns) > 18 + totals
        head = (
            f'<tr><th></th><th colspan="{len(columns)}" style="text-align:center">'
            f'{escape(axes[1])}</th></tr><tr><th class="text">{escape(axes[0])}</th>'
        )
        room = 20 if dense else 48
        head += "".join(
            f"<th{upright}><span>{escape(shortened(name, room))}</span></th>" for name in columns
        )
        texts = [
            [style(value) if len(columns) <= 30 + totals else "" for value in r] for r in values
        ]
        body = []
        for row, name in enumerate(rows):
            cells = [f'<td class="text">{escape(shortened(name, room))}</td>']
            for column, other in enumerate(columns):
                is_total = totals and (row == len(rows) - 1 or column == len(columns) - 1)
                look = 'class="total"' if is_total else _shaded(shade[row, column])
                tip = escape(f"{name} / {other}: {style(values[row, column])}")
                cells.append(f'<td {look} title="{tip}">{escape(texts[row][column])}</td>')
            body.append("".join(cells))
        widths = [_letters("" if upright else n, c) for n, c in zip(columns, zip(*texts))]
        if dense:
            letters = 0.8 * (20 + sum(max(width, 1.7) + 0.7 for width in widths))
        else:
            letters = _letters(axes[0], rows) + 2 + sum(max(width, 3) + 2 for width in widths)
        self._add_table(head + "</tr>", body, "dense" if dense else "", letters)

    def _add_table(self, head: str, rows: Sequence[str], css: str, letters: float) -> None:
        """On paper nothing scrolls, so a table of so many letters across shrinks to fit."""
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        fit = min(_PRINTED_WIDTH / (letters * _LETTER), 1)
        self._parts.append(
            f'<div class="{"wide short" if len(rows) <= _ROWS_KEPT_TOGETHER else "wide"}">'
            f'<table class="{css}" style="--fit:{fit:.2f}">'
            f"<thead>{head}</thead>{body}</table></div>"
        )

    def html(self, warnings: Sequence[str]) -> str:
        items = "".join(f"<li>{escape(warning)}</li>" for warning in warnings)
        alerts = f'<ul class="warnings">{items}</ul>' if items else ""
        return (
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width">'
            f"<title>{escape(self._title)}</title><style>{_CSS}</style></head><body>"
            f"<h1>{escape(self._title)}</h1>{self._top}{alerts}"
            + "\n".join(self._parts)
            + "</body></html>\n"
        )
