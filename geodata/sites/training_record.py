"""A map's record of the sites that trained it: in a raster's metadata, or in a polygon's field."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from qgis.core import QgsGeometry

from ...core.errors import LandClassError
from ...core.geometry.outlines import Extent
from ...core.monitor import Monitor
from ...core.stored import DAMAGE, Stored, require
from .. import site_store
from ..crs import Crs
from ..vector.features import Features
from ..vector.reprojection import Frame, transformed
from .overlay import Overlay
from .sites import Sites

FIELD = "taught_by"
DECLINED_FIELD = "declined"
# An entry has one of these, the cross-validated accuracy, and packed shapes or keys, between bars.
_WITH_SHAPES, _WITH_KEYS = "landclass1", "landclass2"
_WORLD = Extent(-180, 180, -90, 90)
_DAMAGE = (*DAMAGE, zlib.error)


def _pack(shapes: Sequence[QgsGeometry]) -> str:
    return site_store.pack([shape.asWkb().data() for shape in shapes])


def _unpack(text: str) -> list[QgsGeometry]:
    shapes = []
    for wkb in site_store.unpack(text):
        shapes.append(QgsGeometry())
        shapes[-1].fromWkb(wkb)
    return shapes


@dataclass(frozen=True)
class SiteSet:
    """The sites of one training run."""

    shapes: list[QgsGeometry]
    crs: Crs

    @classmethod
    def of(cls, sites: Sites, assumed: Crs) -> SiteSet:
        """Sites with no CRS were taken to be in that of the map, which is `assumed`."""
        features = sites.features
        shapes = [features.shapes[row] for row in np.flatnonzero(sites.used).tolist()]
        return cls(shapes, features.crs if features.crs.wkt else assumed)

    def to_stored(self) -> Stored:
        return {"sites": _pack(self.shapes), "crs": self.crs.wkt}

    @classmethod
    def from_stored(cls, stored: Stored) -> SiteSet:
        crs = Crs(stored["crs"])
        require(crs.wkt == "" or crs.to_qgis().isValid(), "CRS")
        return cls(_unpack(stored["sites"]), crs)

    def key(self, monitor: Monitor) -> str:
        key = site_store.keep(self.to_stored())
        if not site_store.path_of(key):
            monitor.warn(
                "The QGIS profile cannot be written to, so the training sites are not kept there. "
                "Give their layer when you assess this map."
            )
        return key


@dataclass(frozen=True)
class TrainingRecord:
    keys: list[str]
    embedded: list[SiteSet]
    cross_validated: float | None
    """Overall accuracy, cross-validated over whole sites."""

    def site_sets(self) -> tuple[list[SiteSet], bool]:
        """Those that this user can see, and whether they are all."""
        kept = []
        for stored in filter(None, map(site_store.fetch, self.keys)):
            with suppress(*_DAMAGE):
                kept.append(SiteSet.from_stored(stored))
        return [*self.embedded, *kept], len(kept) == len(self.keys)

    def field_entry(self, monitor: Monitor) -> str:
        """For every feature that a saved model classifies."""
        keys = [*self.keys, *(site_set.key(monitor) for site_set in self.embedded)]
        return _entry(_WITH_KEYS, self.cross_validated, ",".join(keys))

    @classmethod
    def from_json(cls, stored: Stored | None, name: str) -> TrainingRecord | None:
        """From either version; see `site_store`."""
        if stored is None:
            return None
        try:
            accuracy = stored["cross_validated"]
            sets = [stored] if "sites" in stored else stored["site_sets"]
            keys = [entry["key"] for entry in sets if "key" in entry]
            require(sets and all(map(site_store.is_key, keys)), "keys")
            embedded = [SiteSet.from_stored(entry) for entry in sets if "key" not in entry]
            return cls(keys, embedded, None if accuracy is None else float(accuracy))
        except _DAMAGE as error:
            raise LandClassError(
                f"The record of training sites in “{name}” is damaged. Make the map again."
            ) from error

    @classmethod
    def from_field(cls, units: Features) -> TrainingRecord | None:
        """From every record field, whatever number or cut its name has got."""
        keys: dict[str, None] = {}
        packed: list[tuple[int, str]] = []
        accuracy = None
        fields = [name for name in units.fields.names() if name.lower().startswith(FIELD[:6])]
        for entries in units.columns(fields):
            for row, entry in enumerate(entries):
                kind, figure, content, *_ = *str(entry).split("|"), "", ""
                if kind == _WITH_KEYS:
                    keys.update(dict.fromkeys(content.split(",")))
                elif kind == _WITH_SHAPES:
                    packed.append((row, content))
                else:
                    continue
                with suppress(ValueError):
                    accuracy = float(figure) if figure else None
        return cls(list(keys), _embedded_in(units, packed), accuracy) if keys or packed else None


def _entry(kind: str, cross_validated: float | None, content: str) -> str:
    known = cross_validated is not None and np.isfinite(cross_validated)
    figure = f"{cross_validated:.4f}" if known else ""
    return f"{kind}|{figure}|{content}"


def _embedded_in(units: Features, packed: list[tuple[int, str]]) -> list[SiteSet]:
    """The shapes in some rows' entries. They are in degrees, unless the map had no CRS when they
    were written. A polygon stands for them whole if they cannot be placed, or were cut short, as
    by a Shapefile at 254 characters."""
    in_degrees: list[QgsGeometry] = []
    as_the_map: list[QgsGeometry] = []
    on_earth = units.crs.on_ellipsoid
    for row, content in packed:
        try:
            pieces = _unpack(content)
        except _DAMAGE:
            as_the_map.append(units.shapes[row])
            continue
        for piece in pieces:
            box = piece.boundingBox()
            if on_earth and abs(box.xMinimum()) <= 360 and abs(box.yMinimum()) <= 90:
                in_degrees.append(piece)
            else:
                within = box.intersects(units.shapes[row].boundingBox())
                as_the_map.append(piece if within else units.shapes[row])
    sets = [SiteSet(in_degrees, Crs.degrees()), SiteSet(as_the_map, units.crs)]
    return [site_set for site_set in sets if site_set.shapes]


def stored_record(sites: Sites, cross_validated: float, embed: bool, monitor: Monitor) -> Stored:
    site_set = SiteSet.of(sites, sites.grid.crs if sites.grid else Crs())
    return {
        "cross_validated": None if np.isnan(cross_validated) else float(cross_validated),
        "site_sets": [site_set.to_stored() if embed else {"key": site_set.key(monitor)}],
    }


def field_entries(
    units: Features, laid: Overlay, cross_validated: float, embed: bool, monitor: Monitor
) -> list[str]:
    """The same key for every polygon, so that none is marked out as holding a site. Embedded, each
    has the parts of the sites that lie in it, so that any selection carries its own record."""
    if not embed:
        key = SiteSet.of(laid.sites, units.crs).key(monitor)
        return [_entry(_WITH_KEYS, cross_validated, key)] * len(units)
    pieces = laid.pieces
    if units.crs.on_ellipsoid:
        # Degrees outlast any reprojection of the map.
        pieces = transformed(
            pieces,
            units.crs,
            frame=Frame(Crs.degrees(), _WORLD),
            context=units.context,
            monitor=monitor,
        )
    held: list[list[QgsGeometry]] = [[] for _ in units.rows]
    for unit, piece in zip(laid.tally.value, pieces):
        held[unit].append(piece)
    packed = monitor.cancel_only().map(_pack, held)
    return [_entry(_WITH_SHAPES, cross_validated, text) for text in packed]
