"""An assessment, read back from its table of classes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array, spread
from ...core.errors import LandClassError
from ..vector.tables import Table

HEADER = ("class", "producers", "users", "area_ha", "area_kind", "mapped_ha")
_FIGURES = (
    *("producers", "users", "mapped_ha", "area_ha", "area_ha_low", "area_ha_high"),
    *("overall", "overall_low", "overall_high", "sample_size", "independent"),
    *("unanswered", "overall_worst"),
)
# Areas are measured alike on both sides, so only a table's rounding separates them.
_AREA_TOLERANCE = 1e-3


@dataclass(frozen=True)
class StoredAssessment:
    name: str
    classes: list[str]
    figures: Mapping[str, Array]
    """By column, for each class. NaN for an empty cell, or a column that the table lacks."""
    is_adjusted: bool
    """Whether the areas are estimates from a probability sample."""
    design: str

    @classmethod
    def of(cls, table: Table) -> StoredAssessment:
        if not table.rows:
            raise LandClassError(f"“{table.name}” has no rows. Give an assessment's class table.")
        return cls(
            name=table.name,
            classes=table.text("class"),
            figures={column: _numbers(table, column) for column in _FIGURES},
            is_adjusted=table.text("area_kind")[0] == "adjusted",
            design=table.text("design")[0] if "design" in table.header else "",
        )

    def require_map(self, name: str, hectares: Array) -> None:
        """Refuse a map whose classes have other areas than the one that was assessed. Where the
        assessment merged classes, only the totals can be compared."""
        mapped = self.figures["mapped_ha"]
        assessed, shown = np.sort(mapped[mapped > 0]), np.sort(hectares[hectares > 0])
        if len(assessed) < len(shown):
            assessed, shown = assessed.sum(keepdims=True), shown.sum(keepdims=True)
        if len(assessed) != len(shown) or not np.allclose(assessed, shown, _AREA_TOLERANCE, 0.01):
            raise LandClassError(
                f"“{self.name}” is the assessment of another map: its mapped hectares are not "
                f"those of “{name}”. Assess this map, and give that table."
            )


def _numbers(table: Table, column: str) -> Array:
    cells = table.text(column) if column in table.header else []
    filled = np.flatnonzero([bool(cell) for cell in cells])
    if not len(filled):
        return np.full(len(table.rows), np.nan)
    rows, lines = [table.rows[row] for row in filled], [table.lines[row] for row in filled]
    numbers = replace(table, rows=rows, lines=lines).numbers(column)
    return spread(np.array(numbers), filled, len(cells), np.nan)
