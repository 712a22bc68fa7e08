"""Training sites are often confidential, so outputs name them by a key and the shapes stay here,
in the user's QGIS profile.

A record is {"cross_validated": share or null, "site_sets": [...]}. A set is {"key": ...} or, where
the user chose to embed it, {"sites": packed shapes, "crs": WKT}. A record of version 1 is one
embedded set, with "cross_validated" beside its two parts.

A set's file is named by its digest and its key. It holds the whole set, or only how it differs from
an earlier one: {"base": that file's name, "dropped": places in it, "added": packed shapes}.
"""

from __future__ import annotations

import base64
import hashlib
import json
import re
import secrets
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from qgis.core import QgsApplication

from ..core.errors import MAX_MODEL_BYTES
from ..core.stored import DAMAGE, Stored, require

UNKNOWN_KEY = "0" * 32
"""Stands for the sites of a map that had no record."""
# A set is read through all those that it builds on, so after so many edits it is kept whole again.
_MAX_EDITS = 200
# How many of the latest sets are tried as a base, since users work on a few layers by turns.
_MAX_BASES_TRIED = 4
_UNREADABLE = (OSError, zlib.error, *DAMAGE)


class _KeptSet(NamedTuple):
    shapes: list[bytes]
    crs: str
    edits: int
    """How many files lie between it and a whole set."""


def pack(shapes: Sequence[bytes]) -> str:
    """Shapes in WKB, as text."""
    data = b"".join(len(wkb).to_bytes(4, "little") + wkb for wkb in shapes)
    return base64.b64encode(zlib.compress(data, 1)).decode() if shapes else ""


def unpack(text: str) -> list[bytes]:
    stream = zlib.decompressobj()
    data = stream.decompress(base64.b64decode(text), 4 * MAX_MODEL_BYTES)
    if text and not stream.eof:
        raise ValueError("the record is cut short")
    shapes, start = [], 0
    while start < len(data):
        end = start + 4 + int.from_bytes(data[start : start + 4], "little")
        shapes.append(data[start + 4 : end])
        start = end
    return shapes


def folder() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath()) / "landclass" / "training-sites"


def is_key(key: object) -> bool:
    return isinstance(key, str) and bool(re.fullmatch("[0-9a-f]{32}", key))


def keep(site_set: Stored) -> str:
    """Gives the set's key. That is random, so no guess at the sites can be tested against it; but
    the file's name also has a digest of them, by which the same sites get the same key again.

    A profile that cannot be written to stops no run: the key then leads nowhere.
    """
    content = json.dumps(site_set).encode()
    digest, key = hashlib.sha256(content).hexdigest()[:32], secrets.token_hex(16)
    with suppress(OSError):
        for path in sorted(folder().glob(f"{digest}-*.json")):
            if _read(path):
                return path.stem.partition("-")[2]
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = folder() / f"{key}.partial"
        partial.write_text(json.dumps(_as_edit(site_set) or site_set), encoding="utf-8")
        partial.replace(folder() / f"{digest}-{key}.json")
    return key


def path_of(key: str) -> Path | None:
    return next(folder().glob(f"*-{key}.json"), None) if is_key(key) else None


def fetch(key: str) -> Stored | None:
    """The set, though not always in the order in which it was kept."""
    path = path_of(key)
    kept = _read(path) if path else None
    return {"sites": pack(kept.shapes), "crs": kept.crs} if kept else None


def _read(path: Path) -> _KeptSet | None:
    with suppress(*_UNREADABLE):
        edits, stored = [], json.loads(path.read_bytes())
        while "base" in stored:
            edits.append(stored)
            require(len(edits) <= _MAX_EDITS, "base")
            stored = json.loads(path.with_name(stored["base"]).read_bytes())
        shapes = unpack(stored["sites"])
        for edit in reversed(edits):
            for place in sorted(edit["dropped"], reverse=True):
                del shapes[place]
            shapes += unpack(edit["added"])
        return _KeptSet(shapes, stored["crs"], len(edits))
    return None


def _as_edit(site_set: Stored) -> Stored | None:
    """How the set differs from a recent one that has most of its sites, if there is one."""
    with suppress(*_UNREADABLE):
        shapes = Counter(unpack(site_set["sites"]))
        newest = sorted(folder().glob("*.json"), key=lambda path: -path.stat().st_mtime_ns)
        for path in newest[:_MAX_BASES_TRIED]:
            base = _read(path)
            if not base or base.crs != site_set["crs"]:
                continue
            added, dropped = shapes.copy(), []
            for place, shape in enumerate(base.shapes):
                if added[shape]:
                    added[shape] -= 1
                else:
                    dropped.append(place)
            if 2 * (sum(added.values()) + len(dropped)) > sum(shapes.values()):
                continue
            if base.edits == _MAX_EDITS:
                return None
            return {"base": path.name, "dropped": dropped, "added": pack(list(added.elements()))}
    return None


def sealed(record: Stored | None) -> Stored | None:
    """Fit to pass on to a new output. In version 1 the shapes were embedded without being asked
    for, so they give way to a key."""
    if not isinstance(record, dict) or "sites" not in record:
        return record
    key = keep({"sites": record["sites"], "crs": record.get("crs")})
    return {"cross_validated": record.get("cross_validated"), "site_sets": [{"key": key}]}


def combined(records: Sequence[Stored | None]) -> Stored | None:
    """The record of a map that is made from several, such as a mosaic or a map of change."""
    if not any(records):
        return None
    unknown: Stored = {"cross_validated": None, "site_sets": [{"key": UNKNOWN_KEY}]}
    known = [sealed(record) or unknown for record in records]
    if all(record == known[0] for record in known):
        return known[0]
    sets = {json.dumps(part): part for record in known for part in record["site_sets"]}
    return {"cross_validated": None, "site_sets": list(sets.values())}
