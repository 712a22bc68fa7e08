"""GDAL's and the system's failures as messages for the user."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from osgeo import gdal, ogr, osr

from ..core.errors import LandClassError


@contextmanager
def _explained(problem: str, remedy: str) -> Iterator[None]:
    # These settings hold for this thread and this block only, so the rest of QGIS is unaffected.
    with gdal.ExceptionMgr(), ogr.ExceptionMgr(), osr.ExceptionMgr():
        try:
            yield
        except (RuntimeError, OSError) as error:
            said = getattr(error, "strerror", None) or str(error) or "part of the file is missing"
            cause = said.splitlines()[0].rstrip(".")
            raise LandClassError(f"{problem}: {cause}. {remedy}") from error


@contextmanager
def reading(name: str) -> Iterator[None]:
    with _explained(f"“{name}” could not be read", "Check that the file is whole and in place."):
        yield


@contextmanager
def writing(path: object) -> Iterator[None]:
    remedy = "Check that the folder can be written to, and that the disk has room."
    with _explained(f"{path} could not be written", remedy):
        yield
