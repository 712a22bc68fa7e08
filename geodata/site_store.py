"""Training sites are often confidential, so outputs name them by a key and the shapes stay here,
in the user's QGIS profile.

A record is {"cross_validated": share or null, "site_sets": [...]}. A set is {"key": ...} or, where
the user chose to embed it, {"sites": packed shapes, "crs": WKT}. A record of version 1 is one
embedded set, with "cross_validated" beside its two parts.
"""

from __future__ import annotations

import hashlib
import json
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from qgis.core import QgsApplication

from ..core.stored import Stored

UNKNOWN_KEY = "0" * 32
"""Stands for the sites of a map that had no record."""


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
            if path.read_bytes() == content:
                return path.stem.partition("-")[2]
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = folder() / f"{key}.partial"
        partial.write_bytes(content)
        partial.replace(folder() / f"{digest}-{key}.json")
    return key


def path_of(key: str) -> Path | None:
    return next(folder().glob(f"*-{key}.json"), None) if is_key(key) else None


def fetch(key: str) -> Stored | None:
    with suppress(OSError, ValueError):
        if path := path_of(key):
            return json.loads(path.read_bytes())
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
    sets = {json.dumps(one): one for record in known for one in record["site_sets"]}
    return {"cross_validated": None, "site_sets": list(sets.values())}
