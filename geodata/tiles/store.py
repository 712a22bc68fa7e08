"""The folder of mapped tiles beside a VRT.

A tile's file is named by a digest of all that its pixels depend on. A rerun thus finds what is up
to date, and never replaces a file that the old VRT shows or that QGIS holds open."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from osgeo import gdal

from ...core.errors import LandClassError
from ..errors import reading, writing
from ..vrt_files import vrt_sources

_OWN_FILE = re.compile(r"(.*)\.[0-9a-f]{16}(?=\.tif|\.json)")
_MAX_NAME_LENGTH = 64


@dataclass
class Record:
    """What a rerun must know of a tile that it does not map again."""

    pixels: int = 0
    unclassified: int = 0
    losses: dict[str, int] = field(default_factory=dict)
    unfamiliar: float = 0.0
    """The share of its pixels that are unlike any training site."""
    misfit: str = ""
    """Set if its values, taken alone, do not seem to be in the model's units."""
    lacked: list[str] = field(default_factory=list)
    """The neighbours that could not be read for its edges."""
    sizes: dict[str, int] = field(default_factory=dict)
    """Of its file for each output. An empty tile has none."""


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def plain_name(name: str) -> str:
    """Windows limits the length of a path, and the characters in it."""
    return re.sub(r"[^\w-]+", "_", name)[:_MAX_NAME_LENGTH]


def is_mapped_tile(path: Path) -> bool:
    return bool(_OWN_FILE.match(path.name)) and path.parent.name.endswith("_tiles")


class Store:
    def __init__(self, vrts: dict[str, Path]) -> None:
        """Takes the VRT of each output, the map's first."""
        self.folders = {name: vrt.with_name(f"{vrt.stem}_tiles") for name, vrt in vrts.items()}
        self._main = next(iter(self.folders.values()))

    def path(self, output: str, key: str) -> Path:
        return self.folders[output] / f"{key}.tif"

    def record(self, key: str) -> Record | None:
        with suppress(OSError, ValueError, TypeError):
            return Record(**json.loads((self._main / f"{key}.json").read_bytes()))
        return None

    def missing(self, key: str, record: Record | None) -> list[str]:
        """The outputs whose file is gone or cut short."""

        def is_whole(output: str, sizes: dict[str, int]) -> bool:
            path = self.path(output, key)
            return output in sizes and path.is_file() and path.stat().st_size >= sizes[output]

        if record is None:
            return list(self.folders)
        return [name for name in self.folders if record.pixels and not is_whole(name, record.sizes)]

    def keep(self, key: str, record: Record) -> None:
        with writing(self._main):
            (self._main / f"{key}.json").write_text(json.dumps(asdict(record)), encoding="utf-8")

    def create(self) -> None:
        for folder in self.folders.values():
            with writing(folder):
                folder.mkdir(exist_ok=True)

    def remove_if_empty(self) -> None:
        for folder in self.folders.values():
            with suppress(OSError):
                folder.rmdir()

    def tidy(self, keys: Collection[str], failed: Collection[str]) -> None:
        """Removes what a killed run left, and the results that are out of date. It spares those of
        a tile that failed this time, and any that a VRT beside the folder shows, as an earlier map
        does that was renamed. A file that is in use waits for the next run."""
        spared = set(map(plain_name, failed))
        for folder in self.folders.values():
            outdated = []
            for path in folder.glob("*"):
                own = _OWN_FILE.match(path.name)
                if path.name.startswith(".landclass-partial-"):
                    shutil.rmtree(path, ignore_errors=True)
                elif own and own[0] not in keys and own[1] not in spared:
                    outdated.append((own[0], path))
            shown = _keys_shown(folder) if outdated else set()
            for key, path in outdated:
                if key not in shown:
                    with suppress(OSError):
                        path.unlink()


def _keys_shown(folder: Path) -> set[str]:
    keys: set[str] = set()
    for path in folder.parent.glob("*.[vV][rR][tT]"):
        with suppress(LandClassError), reading(path.name), gdal.Open(str(path)) as vrt:
            sources = (Path(source.path) for source in vrt_sources(vrt))
            keys.update(source.stem for source in sources if source.parent.name == folder.name)
    return keys
