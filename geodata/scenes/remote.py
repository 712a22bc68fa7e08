"""Files that GDAL reads for us: on disk, inside archives, or on a server."""

from __future__ import annotations

import os
import re
from pathlib import PurePosixPath
from urllib.parse import parse_qs, quote, urlsplit

from osgeo import gdal

_BUCKETS = {"s3": "/vsis3/", "gs": "/vsigs/", "az": "/vsiaz/"}
_RETRIES, _FIRST_DELAY_SECONDS = 5, 0.2
# Metadata is text of a few hundred kilobytes. A large item collection has some tens of megabytes.
_MAX_DOCUMENT_BYTES = 200_000_000
_SUBDATASET = re.compile(r'(?:NETCDF|HDF4_EOS:EOS_GRID|HDF5):"(.+)":(?:.*[:/])?"?([^:/"]+)"?')
_ARCHIVE_SYSTEMS = {"vsizip", "vsitar", "vsigzip"}
_SYSTEMS = {prefix.strip("/?") for prefix in gdal.GetFileSystemsPrefixes()}
# A folder of the user's may begin with "vsi" too.
_NOT_LOCAL = re.compile(rf"/({'|'.join(sorted(_SYSTEMS - _ARCHIVE_SYSTEMS))})[/?\\]")


def is_address(text: str) -> bool:
    return urlsplit(text).scheme in ("http", "https", *_BUCKETS)


def is_local(path: str) -> bool:
    """Whether GDAL would read it without the network."""
    return "://" not in path and not _NOT_LOCAL.search(path)


def whole_path(path: str) -> str:
    """From the root, with forward slashes."""
    return (os.path.abspath(path) if os.path.exists(path) else path).replace("\\", "/")


def split_variable(path: str) -> tuple[PurePosixPath, str]:
    """A raster's file, and which variable it is if that is a netCDF or HDF file of several."""
    subdataset = _SUBDATASET.fullmatch(path)
    file, variable = subdataset.groups() if subdataset else (path, "")
    return PurePosixPath(whole_path(file)), variable


def gdal_path(address: str) -> str:
    """The retries are part of the path, so that no setting of QGIS's has to change."""
    parts = urlsplit(address)
    if parts.scheme in _BUCKETS:
        return f"{_BUCKETS[parts.scheme]}{parts.netloc}{parts.path}"
    options = f"max_retry={_RETRIES}&retry_delay={_FIRST_DELAY_SECONDS}&empty_dir=yes"
    return f"/vsicurl?{options}&url={quote(address, safe='')}"


def host_of(path: str) -> str:
    """Of a path from `gdal_path`; empty for a local one."""
    if path.startswith("/vsicurl?"):
        return urlsplit(parse_qs(path.partition("?")[2])["url"][0]).hostname or ""
    buckets = [scheme for scheme, prefix in _BUCKETS.items() if path.startswith(prefix)]
    return f"{buckets[0]}://{path.split('/')[2]}" if buckets else ""


def read_bytes(path: str) -> bytes:
    """Call it inside `reading`."""
    status = gdal.VSIStatL(path)
    if status is None or status.size > _MAX_DOCUMENT_BYTES:
        raise OSError("it was not found" if status is None else "it is too large")
    file = gdal.VSIFOpenExL(path, "rb", True)
    if file is None:
        raise OSError("it cannot be opened")
    try:
        return bytes(gdal.VSIFReadL(1, status.size, file) or b"")
    finally:
        gdal.VSIFCloseL(file)
