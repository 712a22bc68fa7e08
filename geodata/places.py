"""Where a layer is stored, and whether writing to one place would replace another."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsDataSourceUri

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf")


@dataclass(frozen=True)
class Place:
    """A file, or one layer of a GeoPackage or SpatiaLite database."""

    path: Path
    layer: str | None = None

    @classmethod
    def parse(cls, uri: str) -> Place:
        if uri.startswith(("ogr:", "spatialite:")):
            parts = QgsDataSourceUri(uri.partition(":")[2].removeprefix("//"))
            return cls(Path(parts.database()).absolute(), parts.table() or None)
        if uri.startswith("GPKG:"):
            path, _, layer = uri[5:].rpartition(":")
            return cls(Path(path.strip('"')).absolute(), layer)
        path, *options = uri.split("|")
        layers = [option[10:] for option in options if option.startswith("layername=")]
        return cls(Path(path).absolute(), layers[0] if layers else None)

    @classmethod
    def on_server(cls, uri: str) -> Place:
        """A table in PostgreSQL or the like, as a path that no file has."""
        parts = QgsDataSourceUri(uri.removeprefix("//"))
        names = parts.service(), parts.database(), parts.schema() or "public", parts.table()
        return cls(Path(f"{parts.host()}:{parts.port() or 5432}", *names))

    def __str__(self) -> str:
        return f"{self.path} (layer “{self.layer_name}”)" if self.is_database else str(self.path)

    @property
    def ending(self) -> str:
        return self.path.suffix.lower()

    @property
    def is_database(self) -> bool:
        return self.ending in (".gpkg", ".sqlite")

    @property
    def layer_name(self) -> str:
        return self.layer or self.path.stem

    def clashes(self, other: Place) -> bool:
        """Whether writing here would replace the other."""
        path = self.path
        if self.ending in _SHAPEFILE_PARTS and other.ending in _SHAPEFILE_PARTS:
            path = path.with_suffix(other.path.suffix)
        if path.exists() and other.path.exists():
            same_file = path.samefile(other.path)
        else:
            same_file = path.resolve() == other.path.resolve()
        if same_file and self.is_database:
            return self.layer_name.casefold() == other.layer_name.casefold()
        return same_file
