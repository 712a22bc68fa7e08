"""Translation, and numbers as people read them."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from qgis.PyQt.QtCore import QCoreApplication

UNDEFINED = "–"
_SMALLEST_PLAIN = 1e-8


def tr(text: str) -> str:
    # pylupdate files a bare tr() under this context.
    return QCoreApplication.translate("@default", text)


def _is_undefined(value: Any) -> bool:
    return value is None or not math.isfinite(value)


def percent(share: Any) -> str:
    return UNDEFINED if _is_undefined(share) else f"{100 * share:.1f}%"


def points(difference: Any) -> str:
    """A difference between two shares, in percentage points."""
    return UNDEFINED if _is_undefined(difference) else f"{100 * difference:+.1f}"


def number(value: Any) -> str:
    if _is_undefined(value):
        return UNDEFINED
    whole = abs(value) >= 1000 or value == round(value)
    if whole and abs(value) < 1e15:
        return f"{value:,.0f}"
    if _SMALLEST_PLAIN <= abs(value) < 1:
        return f"{Decimal(f'{value:.4g}'):f}"
    return f"{value:.4g}"


def hectares(value: Any) -> str:
    """To about three figures, and no finer than a square metre."""
    if _is_undefined(value):
        return UNDEFINED
    places = next((places for places in range(4) if abs(value) >= 100 / 10**places), 4)
    return f"{value:,.{places}f}" if round(value, 4) else "0"


def probability(value: Any) -> str:
    return UNDEFINED if _is_undefined(value) else "< 0.001" if value < 0.001 else f"{value:.3f}"


def between(low: Any, high: Any, style: Any = percent) -> str:
    return UNDEFINED if _is_undefined(low) else f"{style(low)} to {style(high)}"


def shortened(name: str, most: int) -> str:
    """Cut in the middle, because long names often differ only at one end."""
    tail = (most - 1) // 2
    return name if len(name) <= most else f"{name[: most - 1 - tail]}…{name[-tail:]}"


def short_names(names: Sequence[str]) -> list[str]:
    """Without the words that all of them start or end with, such as a product's name."""
    if len(names) < 2 or max(map(len, names)) <= 4:
        return list(names)
    words = [re.findall(r"[^\s_]+[\s_]*|[\s_]+", name) for name in names]
    room = min(map(len, words)) - 1
    first = min(len(os.path.commonprefix(words)), room)
    last = min(len(os.path.commonprefix([parts[::-1] for parts in words])), room - first)
    return ["".join(parts[first : len(parts) - last]).strip(" _") or "?" for parts in words]
