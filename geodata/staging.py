"""Outputs are written aside, and take their place only when the whole run has succeeded."""

from __future__ import annotations

import os
import shutil
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..core.errors import LandClassError, listed
from ..core.monitor import Monitor
from .databases import other_contents, replacing
from .errors import writing
from .places import Place

_STALE_ENDINGS = (".aux.xml", ".ovr", ".msk", ".vat.dbf", ".vat.cpg")
_STALE_PARTS = {".shp": (".prj", ".qpj", ".cpg", ".qix", ".sbn", ".sbx"), ".csv": (".csvt",)}
_TARGETS = threading.Lock()


class Staged:
    """One output, in a hidden folder beside its target so that moving it in is atomic."""

    def __init__(self, place: Place, is_raster: bool = False) -> None:
        self.place, self.is_raster = Place(place.path.resolve(), place.layer), is_raster
        self._as_given = place.path
        # Opening a database now also shows whether it is damaged, before the work is done.
        shared = (place.layer or place.is_database) and other_contents(place)
        if shared and not place.is_database:
            raise LandClassError(
                f"Writing to {place.path.name} would replace its other layers. "
                "Choose a new file, or a GeoPackage."
            )
        # Not mkdtemp: on Windows its files stay closed to other users even after they are moved.
        self._folder = self.place.path.with_name(f".landclass-partial-{uuid.uuid4().hex[:8]}")
        with writing(place.path):
            if place.path.is_dir():
                raise OSError("it is a folder")
            if place.path.exists() and not os.access(place.path, os.W_OK):
                raise OSError("the file is read-only")
            self._folder.mkdir(parents=True)
        self.file = self._folder / self.place.path.name
        """What takes the target's place."""
        self.path = self.file.with_suffix(".tif") if is_raster and place.is_database else self.file
        """What the algorithm writes. A raster is always a GeoTIFF at first."""

    def uri(self) -> str:
        """What opens the output, once it is in place."""
        if not self.place.is_database or not (self.place.layer or other_contents(self.place)):
            return str(self._as_given)
        path, name = self._as_given, self.place.layer_name
        return f"GPKG:{path}:{name}" if self.is_raster else f"{path}|layername={name}"

    def move_in(self, monitor: Monitor) -> None:
        target = self.place.path
        made = [self.file] if self.place.is_database else list(self._folder.iterdir())
        stale = [Path(f"{target}{ending}") for ending in _STALE_ENDINGS]
        stale += map(target.with_suffix, _STALE_PARTS.get(self.place.ending, ()))
        style = target.with_suffix(".qml")
        with writing(target):
            # A vector layer of the same name could own the style instead.
            restyled = self.is_raster and target.exists() and style.is_file()
            restyled = restyled and b"<rasterrenderer" in style.read_bytes()
            # The main file first: where it is locked, the old output then stays whole.
            for path in sorted(made, key=lambda path: path != self.file):
                path.replace(target.parent / path.name)
            for path in stale:
                if path.name not in {new.name for new in made}:
                    path.unlink(missing_ok=True)
            if restyled:
                kept = style.replace(_unused(style))
                monitor.info(f"The old map's style would hide the new legend. It is now {kept}.")

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _unused(path: Path) -> Path:
    while path.exists():
        path = path.with_suffix(f".old{path.suffix}")
    return path


def _must_keep(place: Place) -> bool:
    """A database with other contents, or one that is being edited, cannot just be replaced."""
    in_use = place.path.exists() and Path(f"{place.path}-wal").exists()
    return place.is_database and (in_use or other_contents(place))


@contextmanager
def one_at_a_time(monitor: Monitor) -> Iterator[None]:
    """For looking at targets and changing them, since runs at once can share a database."""
    while not _TARGETS.acquire(timeout=0.2):
        monitor.check()
    try:
        yield
    finally:
        _TARGETS.release()


def commit(outputs: Iterable[Staged], monitor: Monitor) -> None:
    """Put the outputs in place. Whatever takes time or room is done for all before any shows."""
    by_file: dict[Path, list[Staged]] = {}
    for staged in outputs:
        by_file.setdefault(staged.place.path, []).append(staged)
    moving = []
    with ExitStack() as transactions:
        for target, layers in by_file.items():
            first = min(layers, key=lambda staged: staged.is_raster)
            if not _must_keep(first.place):
                moving.append(first)
                target, layers = first.file, [one for one in layers if one.path != first.file]
            if layers:
                rasters = {one.place.layer_name: one.path for one in layers if one.is_raster}
                vectors = {one.place.layer_name: one.path for one in layers if not one.is_raster}
                transactions.enter_context(replacing(target, rasters, vectors, monitor))
        monitor.check()
    if late := [str(staged.place.path) for staged in moving if _must_keep(staged.place)]:
        raise LandClassError(f"Another program has just written to {listed(late)}. Run this again.")
    for staged in moving:
        staged.move_in(monitor)
