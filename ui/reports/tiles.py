"""The report on a run over many tiles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from ...core.legend import Legend
from ..text import number, percent
from .page import Page


class State(Enum):
    MAPPED = "mapped"
    KEPT = "up to date"
    EMPTY = "empty"
    FAILED = "failed"


class TileRow(NamedTuple):
    name: str
    state: State
    share: float = 0.0
    """Of its pixels, those that have a result."""
    remark: str = ""


def tiles_page(model: str, rows: Sequence[TileRow], picture: str, legend: Legend) -> Page:
    counts = Counter(row.state for row in rows)
    conclusion = f"“{model}” was applied to all {len(rows):,} tiles."
    if failed := counts[State.FAILED]:
        conclusion = (
            f"“{model}” was applied to {len(rows) - failed:,} of {len(rows):,} tiles. Put the "
            "others right and run it again: only they and their neighbours will be mapped."
        )
    page = Page("Tiles mapped", conclusion, {state.value: number(counts[state]) for state in State})
    page.map(picture, legend)
    page.section("Tiles", "Those that need a look come first.")
    rows = sorted(rows, key=lambda row: not row.remark)
    page.table(
        {
            "Tile": [row.name for row in rows],
            "State": [row.state.value for row in rows],
            "Pixels with a result": [percent(row.share) for row in rows],
        }
    )
    return page
