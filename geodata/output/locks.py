"""Keeping runs at once, in this program or in others, from writing to the same file."""

from __future__ import annotations

import errno
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from qgis.PyQt.QtCore import QLockFile

from ...core.errors import LandClassError
from ...core.monitor import Monitor
from ..errors import writing

_POLL_SECONDS = 0.2
_TARGETS = threading.Lock()


@contextmanager
def one_at_a_time(databases: Iterable[Path], monitor: Monitor) -> Iterator[None]:
    """For looking at targets and changing them. It waits for any other run that is doing so in
    this program, or that is doing so to one of these databases in another."""
    while not _TARGETS.acquire(timeout=_POLL_SECONDS):
        monitor.check()
    with ExitStack() as held:
        held.callback(_TARGETS.release)
        # In one order, or two runs could each wait for the other.
        for path in sorted({path.resolve() for path in databases}):
            while not _try_lock(path, held):
                monitor.info(f"Waiting for another run that writes to {path.name}. {_remedy(path)}")
                monitor.check()
        yield


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """For an output that a run builds up from start to end. A second run is refused."""
    with ExitStack() as held:
        if not _try_lock(path, held):
            raise LandClassError(
                f"Another run is writing to {path}. Let it finish, or choose another name. "
                f"{_remedy(path)}"
            )
        yield


def _lock_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.landclass-lock")


def _remedy(path: Path) -> str:
    return f"If that run was on another computer and has crashed, delete {_lock_path(path).name}."


def _try_lock(path: Path, held: ExitStack) -> bool:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = QLockFile(str(_lock_path(path)))
        # However old, a lock holds while its process lives. That of a dead one is taken over.
        lock.setStaleLockTime(0)
        if lock.tryLock(int(1000 * _POLL_SECONDS)):
            held.callback(lock.unlock)
            return True
        if lock.error() == QLockFile.LockError.PermissionError:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if lock.error() != QLockFile.LockError.LockFailedError:
            raise OSError("no file can be made in its folder")
    return False
