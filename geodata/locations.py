"""Where a layer is stored, and whether writing to one place would replace another."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from osgeo import gdal
from qgis.core import QgsDataSourceUri, QgsMapLayer, QgsProviderRegistry

from .database_contents import has_users_styles, table_names
from .errors import reading, writing

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf")


@dataclass(frozen=True)
class Location:
    """A file, or one layer of a GeoPackage or SpatiaLite database."""

    path: Path
    layer: str | None = None

    @classmethod
    def parse(cls, uri: str) -> Location:
        if uri.startswith(("ogr:", "spatialite:")):
            parts = QgsDataSourceUri(uri.partition(":")[2].removeprefix("//"))
            return cls(Path(parts.database()).absolute(), parts.table() or None)
        provider = "gdal" if uri.startswith("GPKG:") else "ogr"
        decoded = QgsProviderRegistry.instance().decodeUri(provider, uri)
        path = decoded.get("vsiPrefix", "") + decoded["path"].strip('"')
        return cls(Path(path).absolute(), decoded.get("layerName") or None)

    @classmethod
    def on_server(cls, uri: str) -> Location:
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

    def clashes(self, other: Location) -> bool:
        """Whether writing here would replace the other."""
        path = self.path
        if self.ending in _SHAPEFILE_PARTS and other.ending in _SHAPEFILE_PARTS:
            path = path.with_suffix(other.path.suffix)
        if not same_file(path, other.path):
            return False
        return not self.is_database or self.layer_name.casefold() == other.layer_name.casefold()


def same_file(path: Path, other: Path) -> bool:
    # Some network drives number every file 0, and `samefile` then takes any two for one.
    if path.exists() and other.exists() and path.stat().st_ino:
        return path.samefile(other)
    return path.resolve() == other.resolve()


def other_contents(location: Location) -> bool:
    """Whether the file holds more than this layer and the style that came with it."""
    if not location.path.is_file() or not location.path.stat().st_size:
        return False
    with writing(location.path):
        if location.is_database:
            names = {name.casefold() for name in table_names(location.path)}
            if "layer_styles" in names and not has_users_styles(location.path):
                names.remove("layer_styles")
            return bool(names - {location.layer_name.casefold()})
        with gdal.OpenEx(str(location.path)) as dataset:
            return dataset.GetLayerCount() > 1


def raster_locations(uri: str) -> list[Location]:
    """Where a raster's file lies. A GeoPackage named without a table stands for its rasters."""
    location = Location.parse(uri)
    if location.ending != ".gpkg" or location.layer or not location.path.is_file():
        return [location]
    with reading(location.path.name):
        return [
            Location(location.path, name) for name in table_names(location.path, rasters_only=True)
        ]


def locations_of(layer: QgsMapLayer) -> list[Location]:
    provider = layer.dataProvider()
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    if not parts.get("path"):
        return [Location.on_server(layer.source() if parts.get("table") else f"table={layer.id()}")]
    location = Location(Path(parts["path"]), parts.get("layerName") or None)
    if location.layer or not location.is_database:
        return [location]
    if layer.providerType() != "ogr":
        return raster_locations(parts["path"])
    # With no name in its source, the layer is the file's first unless it has a number.
    listed = provider.subLayers()
    chosen = listed[min(int(parts.get("layerId") or 0), len(listed) - 1)] if listed else ""
    return [Location(location.path, (chosen.split(provider.sublayerSeparator()) + [""])[1])]
