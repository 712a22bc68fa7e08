"""Errors that a user can act on, and the limits past which input is refused."""

from __future__ import annotations

from collections.abc import Iterable

MAX_BANDS = 1_000
MAX_CLUSTERS = 2_000
MAX_CLASSES = 500
MAX_SWEEP_CELLS = 400
MAX_MODEL_BYTES = 100_000_000
MAX_COVARIANCES = 50_000_000
# More than these would not fit in a model file.
MAX_SAVED_COVARIANCES = 8_000_000
MAX_TABLE_BYTES = 50_000_000
MAX_SAMPLE_VALUES = 200_000_000
MAX_PAIR_TESTS = 20_000_000
MAX_POINTS = 1_000_000
MAX_SEGMENTS = 1_000_000
MAX_MERGE_PIXELS = 250_000_000


class LandClassError(Exception):
    """A fault in the input or the settings. The message gives the cause and the remedy."""


class Cancelled(LandClassError):
    def __init__(self) -> None:
        super().__init__("Cancelled. Nothing was written.")


def check_limit(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise LandClassError(f"Too many {what}: {count:,}, where the limit is {limit:,}. {remedy}")


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Iterable[object], most: int = 12) -> str:
    """The first few items, for a message."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
