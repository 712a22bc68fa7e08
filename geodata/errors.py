"""GDAL's and the system's failures as messages for the user."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from osgeo import gdal, ogr, osr

from ..core.errors import LandClassError


@contextmanager
def _explained(problem: str, remedy: str) -> Iterator[None]:
    # These settings hold for this thread and this block only, so the rest of QGIS is unaffected.
    with gdal.ExceptionMgr(), ogr.ExceptionMgr(), osr.ExceptionMgr():
        # GDAL 3.8 would raise this thread's last error again, on the next read that succeeds.
        gdal.ErrorReset()
        try:
            yield
        except (RuntimeError, OSError) as error:
            gdal.ErrorReset()
            said = getattr(error, "strerror", None) or str(error) or "part of the file is missing"
            # The query of an address can hold a key.
            cause = re.sub(r"(/vsicurl|://[^\s?]*)\?\S*", r"\1", said.splitlines()[0]).rstrip(".")
            raise LandClassError(f"{problem}: {cause}. {remedy}") from error


@contextmanager
def reading(name: str) -> Iterator[None]:
    with _explained(f"“{name}” could not be read", "Check that the file is whole and in place."):
        yield


@contextmanager
def writing(path: object) -> Iterator[None]:
    remedy = (
        "Check that the folder can be written to, that the disk has room, "
        "and that no layer or program holds the file open."
    )
    with _explained(f"{path} could not be written", remedy):
        yield


@contextmanager
def closing(dataset: gdal.Dataset) -> Iterator[gdal.Dataset]:
    """For a dataset that is written to. If `Close` itself raises, as on a full disk, GDAL 3.10's
    bindings free the dataset a second time later and QGIS crashes."""
    try:
        yield dataset
    finally:
        with gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
            gdal.ErrorReset()
            failed = dataset.Close() or gdal.GetLastErrorType() >= gdal.CE_Failure
            cause = gdal.GetLastErrorMsg()
    if failed:
        raise OSError(cause)


@contextmanager
def failures_raised() -> Iterator[None]:
    """For QGIS's own calls to GDAL. It takes a failed read for an empty shape, or for the end."""
    failures: list[str] = []

    def note(kind: int, _: int, message: str) -> None:
        if kind >= gdal.CE_Failure and not failures:
            failures.append(message)

    gdal.PushErrorHandler(note)
    try:
        yield
    finally:
        gdal.PopErrorHandler()
    if failures:
        raise OSError(failures[0])
