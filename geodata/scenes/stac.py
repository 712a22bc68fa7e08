"""STAC items, item collections and catalogs: their rasters, and what they state of each."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import url2pathname

from ...core.errors import LandClassError, check_limit
from ...core.monitor import Monitor
from ...core.stored import DAMAGE
from ..errors import reading
from ..raster.source import RasterSource
from .remote import gdal_path, is_address, read_bytes

DRIVERS = ("GTiff", "JP2OpenJPEG", "JP2ECW", "JP2KAK", "JP2MrSID")
"""None of these follows a reference to another file or server."""
_ENDINGS = (".tif", ".tiff", ".jp2")
_PICTURES = {"thumbnail", "overview", "visual", "metadata"}
_MAX_DOCUMENTS = 20_000
_PROPERTIES = {
    "s2:product_uri": "PRODUCT_URI",
    "s2:processing_baseline": "PROCESSING_BASELINE",
    "earthsearch:boa_offset_applied": "OFFSET_APPLIED",
    "view:sun_elevation": "SUN_ELEVATION",
    "platform": "SPACECRAFT_NAME",
    "start_datetime": "DATETIME",
    "datetime": "DATETIME",
}

Json = dict[str, Any]
Bounds = Sequence[float]
"""West, south, east and north, in degrees."""


def read_document(place: str) -> Json:
    """Empty if the file is not STAC."""
    with reading(_name(place)):
        data = read_bytes(gdal_path(place) if is_address(place) else place)
    if b'"stac_version"' not in data and b'"assets"' not in data:
        return {}
    try:
        document = json.loads(data)
        is_stac = "stac_version" in document or "assets" in document["features"][0]
    except DAMAGE:
        return {}
    return document if is_stac and isinstance(document, dict) else {}


def rasters_of(place: str, monitor: Monitor) -> list[tuple[RasterSource, Bounds | None]]:
    """Every raster of every item, with the item's bounds. None is opened."""
    try:
        return [
            (source, _bounds(item))
            for item, home in _items(place, monitor)
            for source in _rasters(item, home)
        ]
    except DAMAGE as error:
        raise LandClassError(f"“{_name(place)}” is damaged as STAC ({error}).") from error


def stated_by(item: Json, key: str) -> list[dict[str, str]]:
    """What an item says of each band of an asset."""
    asset, properties = item["assets"][key], item.get("properties") or {}
    common = {"ITEM_ID": str(item.get("id", ""))}
    for name, tag in _PROPERTIES.items():
        if properties.get(name) is not None:
            common[tag] = str(properties[name])
    # STAC 1.1 has one list of bands, and may leave to the asset what they share.
    lists = [asset.get(name) or [] for name in ("eo:bands", "raster:bands", "bands")]
    count = max(1, *map(len, lists))
    stated = []
    for place in range(count):
        band = {name: value for name, value in asset.items() if name != "name"}
        for bands in lists:
            band.update(bands[place] if place < len(bands) else {})
        band = {name.rpartition(":")[2]: value for name, value in band.items()}
        names = [*([key] if count == 1 else []), band.get("common_name"), band.get("name")]
        tags = {
            **dict(zip(("BAND_NAME", "BANDNAME", "LONG_NAME"), filter(None, names))),
            "ASSET_SCALE": band.get("scale"),
            "ASSET_OFFSET": band.get("offset"),
            "NODATA": band.get("nodata"),
            "CENTRAL_WAVELENGTH_UM": band.get("center_wavelength"),
        }
        own = {tag: str(value) for tag, value in tags.items() if value is not None}
        stated.append({**common, **own})
    return stated


def file_name(href: str) -> str:
    return PurePosixPath(unquote(urlsplit(href.replace("\\", "/")).path)).name


def _name(place: str) -> str:
    return file_name(place) if is_address(place) else Path(place).name


def _items(place: str, monitor: Monitor) -> Iterator[tuple[Json, str]]:
    """Each item, and where its document is."""
    pending, seen = [place], {place}
    while pending:
        monitor.check()
        check_limit(len(seen), _MAX_DOCUMENTS, "documents in the catalog", "Give a part of it.")
        home = pending.pop(0)
        if is_address(home):
            monitor.info(f"The catalog is read from {urlsplit(home).hostname}.")
        document = read_document(home)
        if not document:
            raise LandClassError(f"“{_name(home)}” is no STAC item, item collection or catalog.")
        if document.get("type") == "Feature":
            yield document, home
            continue
        yield from ((item, home) for item in document.get("features", []))
        links = [link for link in document.get("links", []) if link["rel"] in ("child", "item")]
        for target in (_resolved(link["href"], home) for link in links):
            if target not in seen:
                seen.add(target)
                pending.append(target)


def _resolved(href: str, home: str) -> str:
    """A server's document names only what is on servers, and ours no path of GDAL's own."""
    if is_address(href):
        return href
    if is_address(home):
        target = urljoin(home, href)
        if is_address(target):
            return target
    elif not href.startswith("/vsi"):
        path = url2pathname(urlsplit(href).path) if href.startswith("file:") else href
        return os.path.normpath(Path(home).parent / path)
    raise LandClassError(
        f"“{_name(home)}” refers to “{file_name(href)}” in a way that is not read."
    )


def _bounds(item: Json) -> Bounds | None:
    box = [float(edge) for edge in item.get("bbox") or ()]
    half = len(box) // 2
    return [*box[:2], *box[half : half + 2]] if box else None


def _rasters(item: Json, home: str) -> Iterator[RasterSource]:
    assets = item["assets"]
    for key, asset in assets.items():
        name = file_name(asset["href"])
        is_raster = name.lower().endswith(_ENDINGS) or "tiff" in asset.get("type", "")
        # Earth Search lists each band a second time, as the original JPEG 2000.
        is_copy = key[-4:] in ("-jp2", "_jp2") and key[:-4] in assets
        roles = set(asset.get("roles") or ())
        if not is_raster or is_copy or (roles & _PICTURES and "data" not in roles):
            continue
        place = _beside(item, key, home) or _resolved(asset["href"], home)
        yield RasterSource(
            f"{item.get('id', '')} {key}".strip(),
            gdal_path(place) if is_address(place) else place,
            drivers=DRIVERS,
            file_name=PurePosixPath(name).stem,
            stated=stated_by(item, key),
        )


def _beside(item: Json, key: str, home: str) -> str:
    """A remote asset's copy, as tools that download items name it."""
    href = item["assets"][key]["href"]
    if is_address(home) or not is_address(href):
        return ""
    name, identifier = file_name(href), Path(str(item.get("id", ""))).name
    folder = Path(home).parent
    names = [name, Path(key).name + PurePosixPath(name).suffix]
    copies = [folder / identifier / own for own in names]
    copies += [folder / f"{identifier}_{own}" for own in names]
    # Among the files of several items, a plain B04.tif could be that of any.
    if (identifier and identifier in name) or _is_alone(item, Path(home)):
        copies += [folder / own for own in names]
    return next((str(path) for path in copies if path.is_file()), "")


def _is_alone(item: Json, home: Path) -> bool:
    documents = [read_document(str(path)) for path in home.parent.glob("*.json")]
    items = [own for document in documents for own in document.get("features", [document])]
    return {own.get("id") for own in items if "assets" in own} <= {item.get("id")}
