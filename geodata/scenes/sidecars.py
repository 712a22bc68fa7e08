"""The metadata that lies beside a band's file: an MTL, a product's XML, or a STAC item."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from osgeo import gdal

from ...core.errors import LandClassError
from ...core.stored import DAMAGE
from ..errors import reading
from ..xml_tree import parse_xml
from . import stac
from .remote import is_local, read_bytes, whole_path

FOLDER_DEPTH = 5
"""A band's file lies this many folders deep in a SAFE product, at most."""
_MTL = re.compile(r"(?i)(.*?)_?MTL\.(txt|xml|json)")
_SAFE = re.compile(r"(?i)MTD_MSIL\w+\.xml|product.metadata\.xml")
# One pattern reads KEY = value, <KEY>value and "KEY": "value" alike.
_MTL_ENTRY = re.compile(r'\b([A-Z][A-Z_\d]+)(?: = |>|": *)"?([^\s"<{,][^"<\r\n,]*)')
_SAFE_KEYS = (
    *("PRODUCT_URI", "PRODUCT_TYPE", "PRODUCT_START_TIME", "PROCESSING_BASELINE"),
    *("BOA_ADD_OFFSET", "RADIO_ADD_OFFSET"),
)
# Far more than this in one folder are not the items of its scenes.
_MAX_ITEMS = 2_000

Metadata = dict[str, str]


class Sidecar(NamedTuple):
    title: str
    bands: list[Metadata]
    """For each band of the file, or one for all."""


class Sidecars:
    """It remembers what it has read, for a product's files share their metadata."""

    def __init__(self) -> None:
        self._names: dict[str, list[str]] = {}
        self._documents: dict[str, Metadata] = {}
        self._assets: dict[str, dict[str, list[tuple[stac.Json, str]]]] = {}

    def of(self, path: str) -> Iterator[Sidecar]:
        """The most authoritative last."""
        if not is_local(path):
            return
        folder, name = posixpath.split(whole_path(path))
        if item := self._item(folder, name):
            yield Sidecar("the STAC item", item)
        if mtl := self._mtl_name(folder, name):
            yield Sidecar("the MTL", [self._document(f"{folder}/{mtl}", _mtl)])
        if safe := self._safe_path(folder, name):
            yield Sidecar("the product's XML", [self._document(safe, _safe)])
        planet = re.sub(r"(_8b)?(_clip)?\.tif$", r"\1_metadata\2.xml", name)
        if planet != name and "Analytic" in name and planet in self._listed(folder):
            yield Sidecar("the product's XML", [self._document(f"{folder}/{planet}", _planet)])

    def _listed(self, folder: str) -> list[str]:
        if folder not in self._names:
            with gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
                names = gdal.ReadDir(folder) or []
            endings = (".txt", ".xml", ".json")
            self._names[folder] = sorted(name for name in names if name.lower().endswith(endings))
        return self._names[folder]

    def _mtl_name(self, folder: str, name: str) -> str:
        matches = [match for match in map(_MTL.fullmatch, self._listed(folder)) if match]
        # The text comes in every download, and has its groups in a known order.
        matches.sort(key=lambda match: match[2].lower() != "txt")
        own = [match for match in matches if match[1] and match[1] in name]
        is_bare = not re.search(r"\d{7}", name)
        if not own and is_bare and len({match[1] for match in matches}) == 1:
            own = matches
        return own[0][0] if own else ""

    def _safe_path(self, folder: str, name: str) -> str:
        if not re.search(r"(?i)(^|_)(B\d\w|SCL|CLDPRB)(_\d\dm)?\.(jp2|tiff?)$", name):
            return ""
        for _ in range(FOLDER_DEPTH if "/GRANULE/" in folder else 1):
            if documents := list(filter(_SAFE.fullmatch, self._listed(folder))):
                return f"{folder}/{documents[0]}"
            folder = posixpath.dirname(folder)
        return ""

    def _document(self, path: str, parse: Callable[[str], Metadata]) -> Metadata:
        if path not in self._documents:
            with reading(posixpath.basename(path)):
                text = read_bytes(path).decode("utf-8", "replace")
                self._documents[path] = parse(text)
        return self._documents[path]

    def _item(self, folder: str, name: str) -> list[Metadata]:
        if folder not in self._assets:
            self._assets[folder] = self._assets_in(folder)
        owners = self._assets[folder].get(name, [])
        if len({item.get("id") for item, _ in owners}) == 1:
            with suppress(*DAMAGE):
                return stac.stated_by(*owners[0])
        return []

    def _assets_in(self, folder: str) -> dict[str, list[tuple[stac.Json, str]]]:
        """By the names that their files may have here."""
        assets: dict[str, list[tuple[stac.Json, str]]] = {}
        documents = [name for name in self._listed(folder) if name.lower().endswith(".json")]
        for path in (f"{folder}/{name}" for name in documents[:_MAX_ITEMS]):
            # Most JSON beside a raster is something else, such as a saved model.
            with suppress(LandClassError, *DAMAGE):
                document = stac.read_document(path)
                for item in document.get("features", [document]):
                    for key, asset in item.get("assets", {}).items():
                        name = stac.file_name(asset["href"])
                        names = {name, key + posixpath.splitext(name)[1]}
                        for own in {*names, *(f"{item.get('id')}_{short}" for short in names)}:
                            assets.setdefault(own, []).append((item, key))
        return assets


def _mtl(text: str) -> Metadata:
    """A Level 2 product repeats the keys of its Level 1 further down, so the first holds."""
    start = max(text.find("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS"), 0)
    scaling = [entry for entry in _MTL_ENTRY.findall(text[start:]) if "REFLECTANCE" in entry[0]]
    return {key: value.strip() for key, value in reversed(scaling + _MTL_ENTRY.findall(text))}


def _safe(text: str) -> Metadata:
    """All bands of a product have one offset. Before there was any, the XML had no such key."""
    stated = {element.tag: element.text for element in parse_xml(text).iter()}
    metadata = {key: stated[key] for key in _SAFE_KEYS if key in stated}
    if "PRODUCT_TYPE" in metadata and "RADIO_ADD_OFFSET" not in metadata:
        metadata.setdefault("BOA_ADD_OFFSET", "0")
    return metadata


def _planet(text: str) -> Metadata:
    elements = parse_xml(text).iter()
    factors = [element.text for element in elements if element.tag == "ps:reflectanceCoefficient"]
    return {f"REFLECTANCE_COEFFICIENT_{band}": factor for band, factor in enumerate(factors, 1)}
