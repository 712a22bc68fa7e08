"""The rasters in a folder, an archive, a catalog or a file of several variables."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from osgeo import gdal

from ...core.errors import LandClassError, check_limit, listed
from ...core.monitor import Monitor
from ...core.prepare.dates import split_date
from ...core.prepare.products import product_in
from ..errors import reading
from ..raster.encoding import RECORD_KEY, SOFTWARE, SOFTWARE_KEY
from ..raster.source import RasterSource
from ..vrt_files import MAX_VRT_DEPTH, vrt_sources
from ..xml_tree import parse_xml
from . import stac
from .remote import is_address, is_local, split_variable

MAX_FILES = 100_000
ENDINGS = (".tif", ".tiff", ".jp2", ".vrt", ".img", ".bil", ".bsq")
_ARCHIVES = {".zip": "/vsizip/", ".tar": "/vsitar/", ".tar.gz": "/vsitar/", ".tgz": "/vsitar/"}
_ARCHIVE_ENDING = re.compile(rf"(?i)({'|'.join(map(re.escape, _ARCHIVES))})$")
_CONTAINERS = (".hdf", ".nc")
_DRIVERS = (*stac.DRIVERS, "HFA", "ENVI", "EHdr", "netCDF", "HDF4", "HDF4Image")
_METADATA = (".xml", ".txt", ".json", ".geojson")
_PRODUCT_FILE = re.compile(r"(?i)MTD_MSIL\w+\.xml|manifest\.safe|(.+_)MTL\.(txt|xml|json)")
_PREVIEW = re.compile(r"(?i).*(thumb\w*|browse|preview)")
_PICTURES = (".jpg", ".jpeg", ".png")


class Listed(NamedTuple):
    source: RasterSource
    bounds: stac.Bounds | None = None


def is_collection(text: str) -> bool:
    """Whether a path names what QGIS would not open as the raster that is meant."""
    name = stac.file_name(text).lower() if is_address(text) else text.lower()
    if is_address(text):
        return not name.endswith((*ENDINGS, *_CONTAINERS, *_ARCHIVES))
    if os.path.isdir(text):
        # An ArcInfo grid and a Zarr store are rasters that are folders.
        return not (Path(text, "hdr.adf").exists() or name.rstrip("/\\").endswith(".zarr"))
    if not os.path.isfile(text):
        return False
    if name.endswith(_CONTAINERS):
        return bool(_variables(text))
    if name.endswith(_METADATA):
        return _is_metadata(text)
    if name.endswith(_PICTURES):
        return _is_preview(text)
    return name.endswith((*_ARCHIVES, "manifest.safe"))


def _is_preview(path: str) -> bool:
    """A download holds quick looks and logos too, which have no place on the map."""
    if _PREVIEW.fullmatch(Path(path).stem):
        return True
    product = product_in(" ".join(Path(path).parts[-3:]))
    if product is None or product.is_sensor_only:
        return False
    with suppress(LandClassError), reading(path):
        picture = gdal.OpenEx(path, gdal.OF_RASTER, ["PNG", "JPEG"])
        return picture.GetGeoTransform(can_return_null=True) is None
    return False


def _is_metadata(path: str) -> bool:
    """An ASCII grid is a .txt file too, and some sensors' products open by their XML."""
    if _PRODUCT_FILE.fullmatch(Path(path).name) or path.lower().endswith("json"):
        return True
    with gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
        return gdal.IdentifyDriverEx(path, gdal.OF_RASTER) is None or "MTD_" in Path(path).name


def list_rasters(text: str, monitor: Monitor) -> list[Listed]:
    """In the order of their names. Metadata and previews give none."""
    if is_address(text):
        return [Listed(*raster) for raster in stac.rasters_of(text, monitor)]
    path = Path(text).absolute()
    if product := _PRODUCT_FILE.fullmatch(path.name):
        files = _files_in(path.parent, monitor)
        paths = [file for file in files if Path(file).name.startswith(product[1] or "")]
    elif path.is_dir():
        paths = list(_files_in(path, monitor))
    elif path.name.lower().endswith((*_ARCHIVES, *_CONTAINERS)):
        paths = _within(path)
    elif path.name.lower().endswith("json") and stac.read_document(str(path)):
        return [Listed(*raster) for raster in stac.rasters_of(str(path), monitor)]
    else:
        return []
    check_limit(len(paths), MAX_FILES, "files", "Give a part of the folder.")
    paths = _without_results(_without_copies(paths), monitor)
    if not paths:
        raise LandClassError(
            f"No image ({listed(ENDINGS)}) was found in {path}. Check its path, or list the files."
        )
    return [Listed(_source(file)) for file in paths]


def _source(path: str) -> RasterSource:
    file, variable = split_variable(path)
    name, folder = f"{file.stem} {variable}".strip(), file.parent.name
    product = product_in(folder)
    if product and not product.is_sensor_only and not re.search(r"\d{4}", name):
        # Every scene has a B04.
        name = f"{folder} {name}"
    return RasterSource(name, path, drivers=("VRT",) if path.lower().endswith(".vrt") else _DRIVERS)


def natural_order(name: str) -> list[str]:
    """Band 2 comes before band 10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _files_in(folder: Path, monitor: Monitor) -> Iterator[str]:
    """Through all subfolders and archives, without hidden files."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted((name for name in folders if name[0] != "."), key=natural_order)
        for name in sorted((name for name in names if name[0] != "."), key=natural_order):
            monitor.check()
            path = Path(parent, name)
            if name.lower().endswith((*_ARCHIVES, *_CONTAINERS)):
                try:
                    yield from _within(path)
                except LandClassError:
                    # It is reported when it is opened, where a run over tiles can go on.
                    yield str(path)
            elif name.lower().endswith(".vrt"):
                if _adds_local_data(path, folder):
                    yield str(path)
            elif name.lower().endswith(ENDINGS):
                yield str(path)


def _within(path: Path) -> list[str]:
    if path.name.lower().endswith(_CONTAINERS):
        return _variables(str(path)) or [str(path)]
    prefix = next(vsi for ending, vsi in _ARCHIVES.items() if path.name.lower().endswith(ending))
    root = prefix + path.as_posix()
    with reading(path.name):
        names = gdal.ReadDirRecursive(root)
        if names is None:
            raise OSError("it is damaged, or was not downloaded to its end")
    rasters = [name for name in names if name.lower().endswith(ENDINGS)]
    rasters = [name for name in rasters if not re.search(r"(^|/)\.|\.vrt$", name.lower())]
    return [f"{root}/{name}" for name in sorted(rasters, key=natural_order)]


def _variables(path: str) -> list[str]:
    """Those of a netCDF or HDF file that are rasters. The bounds of its axes are not."""
    with suppress(LandClassError), reading(path), gdal.quiet_errors():
        parts = gdal.OpenEx(path, gdal.OF_RASTER, list(_DRIVERS)).GetSubDatasets()
        return [uri for uri, _ in parts if not re.search(r"_(bnds|bounds)$", uri)]
    return []


def _adds_local_data(path: Path, folder: Path, depth: int = 0) -> bool:
    """A VRT of files in the same folder adds nothing, and one of a server's is not opened."""
    with suppress(LandClassError), reading(path.name):
        parts = parse_xml(path.read_text("utf-8", "replace")).iter()
        # A CRS may cite an address, which is never fetched.
        if not all(is_local(part.text) for part in parts if not part.tag.endswith("SRS")):
            return False
        sources = {Path(source.path) for source in vrt_sources(gdal.OpenEx(str(path), 0, ["VRT"]))}
        for inner in (source for source in sources if source.suffix.lower() == ".vrt"):
            if depth >= MAX_VRT_DEPTH or not _adds_local_data(inner, inner, depth + 1):
                return False
        return not all(
            folder in file.parents and file.suffix.lower() in ENDINGS for file in sources
        )
    return True


def _without_copies(paths: list[str]) -> list[str]:
    """A product may lie there both packed and unpacked, and Sentinel-2 has each band in up to
    three resolutions, of which the finest comes first by name."""

    def stamp(path: str) -> tuple[str, str, int]:
        file, status = PurePosixPath(path.replace("\\", "/")), gdal.VSIStatL(path)
        # Each scene has a B04, perhaps of one size, so its folder or archive must tell.
        dated = [part for part in file.parts if split_date(part)[0]]
        scene = _ARCHIVE_ENDING.sub("", dated[-1] if dated else file.parent.name)
        return scene, file.name, status.size if status else 0

    packed = [path for path in paths if path.startswith("/vsi")]
    unpacked = {stamp(path) for path in paths if not path.startswith("/vsi")} if packed else set()
    copies = {path for path in packed if unpacked and stamp(path) in unpacked}
    finest: dict[str, str] = {}
    for path in paths:
        if path in copies:
            continue
        is_sentinel = "GRANULE" in path or re.search(r"T\d\d[A-Z]{3}_\d{8}T\d{6}_", path)
        at_any_resolution = re.sub(r"[R_][126]0m\b", "", path) if is_sentinel else path
        finest.setdefault(at_any_resolution, path)
    return list(finest.values())


def _without_results(paths: list[str], monitor: Monitor) -> list[str]:
    """A rerun must not read what the last run saved among the scenes. Composites and derived
    bands are taken if the folder holds nothing else."""
    results, maps = set(), set()
    for path in paths:
        monitor.check()
        if path.lower().endswith((".tif", ".tiff", ".vrt")) and not path.startswith("/vsi"):
            with suppress(LandClassError), reading(path):
                dataset = gdal.OpenEx(path, gdal.OF_RASTER, list(_source(path).drivers))
                if dataset.GetMetadataItem(SOFTWARE_KEY) == SOFTWARE:
                    results.add(path)
                is_image = dataset.GetRasterBand(1).GetDescription()
                if dataset.GetMetadataItem(RECORD_KEY) or (path in results and not is_image):
                    maps.add(path)
    others = [path for path in paths if path not in results and path not in maps]
    return others or [path for path in paths if path not in maps]
