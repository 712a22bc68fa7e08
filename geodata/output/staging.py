"""Outputs are written aside, and take their place only when the whole run has succeeded."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from ...core.errors import LandClassError, listed
from ...core.monitor import Monitor
from ..database_contents import STYLE_NAME
from ..errors import writing
from ..locations import Location, other_contents
from .databases import replacing
from .file_swap import is_locked, move, require_unlocked

Release = Callable[[Sequence["Staged"]], AbstractContextManager[None]]
"""Has QGIS's layers of these outputs close their files for a while."""

_RASTER_SIDECARS = (".aux.xml", ".ovr", ".msk", ".vat.dbf", ".vat.cpg")
_OTHER_PARTS = {
    ".shp": (".shx", ".dbf", ".prj", ".qpj", ".cpg", ".qix", ".sbn", ".sbx"),
    ".csv": (".csvt",),
}


class Staged:
    """One output, in a hidden folder beside its target so that moving it in is atomic."""

    def __init__(self, location: Location, is_raster: bool = False) -> None:
        self.location, self.is_raster = Location(location.path.resolve(), location.layer), is_raster
        self._as_given, self.delivered = location.path, False
        if is_raster and location.is_database and set(location.layer_name) & set('":'):
            raise LandClassError(
                f"QGIS could not open the raster {location}, because its name has a double quote "
                "or a colon. Choose another name."
            )
        # Opening a database now also shows whether it is damaged, before the work is done.
        shared = (location.layer or location.is_database) and other_contents(location)
        if shared and not location.is_database:
            raise LandClassError(
                f"Writing to {location.path.name} would replace its other layers. "
                "Choose a new file, or a GeoPackage."
            )
        # Not mkdtemp: on Windows its files stay closed to other users even after they are moved.
        self._folder = self.location.path.with_name(f".landclass-partial-{uuid.uuid4().hex[:8]}")
        with writing(location.path):
            if location.path.is_dir():
                raise OSError("it is a folder")
            if location.path.exists() and not os.access(location.path, os.W_OK):
                raise OSError("the file is read-only")
            self._folder.mkdir(parents=True)
        self.file = self._folder / self.location.path.name
        """What takes the target's place."""
        self.path = (
            self.file.with_suffix(".tif") if is_raster and location.is_database else self.file
        )
        """What the algorithm writes. A raster is always a GeoTIFF at first."""

    def staged_uri(self) -> str:
        """What opens the output as the algorithm wrote it."""
        named = self.location.is_database and not self.is_raster
        return f"{self.path}|layername={self.location.layer_name}" if named else str(self.path)

    def uri(self) -> str:
        """What opens the output, once it is in place."""
        if not self.location.is_database or not (
            self.location.layer or other_contents(self.location)
        ):
            return str(self._as_given)
        path, name = self._as_given, self.location.layer_name
        return f"GPKG:{path}:{name}" if self.is_raster else f"{path}|layername={name}"

    def old_files(self) -> list[Path]:
        """The target and what belongs to it, such as stale statistics, where they exist."""
        target = self.location.path
        files = [target, *(Path(f"{target}{ending}") for ending in _RASTER_SIDECARS)]
        files += map(target.with_suffix, _OTHER_PARTS.get(self.location.ending, ()))
        files += [target.with_name(new.name) for new in self._new_files()]
        return [path for path in dict.fromkeys(files) if path.is_file()]

    def add_style(self, qml: str) -> None:
        """Beside a vector file, unless a raster of the same name has its style there."""
        existing = self.location.path.with_suffix(".qml")
        with writing(self.location.path):
            if not existing.is_file() or b"<rasterrenderer" not in existing.read_bytes():
                self.file.with_suffix(".qml").write_text(qml, encoding="utf-8")

    def _hides_new_style(self, qml: Path) -> bool:
        """Whether the user's own style file would hide the new legend, or be overwritten by it."""
        if not qml.is_file():
            return False
        if self.is_raster:
            # A vector layer of the same name could own the style instead.
            return self.location.path.exists() and b"<rasterrenderer" in qml.read_bytes()
        is_ours = f'writtenBy="{STYLE_NAME}"'.encode() in qml.read_bytes()
        return self.file.with_suffix(".qml").exists() and not is_ours

    def _new_files(self) -> list[Path]:
        return [self.file] if self.location.is_database else list(self._folder.iterdir())

    def move_in(self, undo: ExitStack, monitor: Monitor) -> None:
        target, new = self.location.path, self._new_files()
        style = target.with_suffix(".qml")
        with writing(target):
            require_unlocked(new)
            if self._hides_new_style(style):
                move(style, kept := _unused(style), undo)
                monitor.info(f"The old map's style would hide the new legend. It is now {kept}.")
            old = self.old_files()
            (aside := self._folder / "replaced").mkdir()
            for path in old:
                move(path, aside / path.name, undo)
            for path in new:
                move(path, target.with_name(path.name), undo)

    def discard(self) -> None:
        """An old file that could not be moved back after a failure is left for the user."""
        if self.delivered or not any(self._folder.glob("replaced/*")):
            shutil.rmtree(self._folder, ignore_errors=True)


def _unused(path: Path) -> Path:
    while path.exists():
        path = path.with_suffix(f".old{path.suffix}")
    return path


def _must_keep(location: Location) -> bool:
    """A database with other contents, or one that is in use, cannot just be replaced."""
    if not location.is_database or not location.path.exists():
        return False
    return (
        Path(f"{location.path}-wal").exists()
        or is_locked(location.path)
        or other_contents(location)
    )


def check_targets(outputs: Sequence[Staged], released: Release) -> None:
    """Before the work: refuse if a file could not be replaced after it."""
    held = [
        staged
        for staged in outputs
        if not staged.location.is_database and any(map(is_locked, staged.old_files()))
    ]
    if held:
        with released(held):
            require_unlocked(path for staged in held for path in staged.old_files())


def commit(outputs: Sequence[Staged], released: Release, monitor: Monitor) -> None:
    """Put all the outputs in place, or none. Whatever takes time or room is done first."""
    by_file: dict[Path, list[Staged]] = {}
    for staged in outputs:
        by_file.setdefault(staged.location.path, []).append(staged)
    moving, replaced = [], [staged for staged in outputs if staged.location.path.exists()]
    with ExitStack() as shown, ExitStack() as undo, ExitStack() as transactions:
        for target, layers in by_file.items():
            first = min(layers, key=lambda staged: staged.is_raster)
            if _must_keep(first.location):
                transactions.enter_context(_joining(target, layers, monitor))
                continue
            moving.append(first)
            if others := [layer for layer in layers if layer.path != first.file]:
                with _joining(first.file, others, monitor):
                    pass
        monitor.check()
        if late := [str(staged.location.path) for staged in moving if _must_keep(staged.location)]:
            raise LandClassError(
                f"Another program has just written to {listed(late)}. Run this again."
            )
        shown.enter_context(released(replaced))
        require_unlocked(path for staged in moving for path in staged.old_files())
        for staged in moving:
            staged.move_in(undo, monitor)
        transactions.close()
        undo.pop_all()
        for staged in moving:
            staged.delivered = True


def _joining(path: Path, layers: list[Staged], monitor: Monitor) -> AbstractContextManager[None]:
    rasters = {layer.location.layer_name: layer.path for layer in layers if layer.is_raster}
    vectors = {layer.location.layer_name: layer.path for layer in layers if not layer.is_raster}
    return replacing(path, rasters, vectors, monitor)
