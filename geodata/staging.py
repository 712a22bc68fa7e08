"""Outputs are written aside, and take their place only when the whole run has succeeded."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from osgeo import gdal, ogr
from qgis.core import QgsDataSourceUri

from .errors import closing, writing

_STALE_ENDINGS = (".aux.xml", ".ovr", ".msk", ".vat.dbf", ".vat.cpg")
_STALE_SHAPEFILE_PARTS = (".prj", ".qpj", ".cpg", ".qix", ".sbn", ".sbx")


@dataclass(frozen=True)
class Place:
    """A file, or one layer of a GeoPackage."""

    path: Path
    layer: str | None = None

    @classmethod
    def parse(cls, uri: str) -> Place:
        if uri.startswith("ogr:"):
            parts = QgsDataSourceUri(uri[4:])
            return cls(Path(parts.database()).absolute(), parts.table() or None)
        path, *options = uri.split("|")
        layers = [option[10:] for option in options if option.startswith("layername=")]
        return cls(Path(path).absolute(), layers[0] if layers else None)

    @property
    def is_geopackage(self) -> bool:
        return self.path.suffix.lower() == ".gpkg"

    @property
    def layer_name(self) -> str:
        return self.layer or self.path.stem

    def clashes(self, other: Place) -> bool:
        """Whether writing here would replace the other."""
        if self.path.exists() and other.path.exists():
            same_file = self.path.samefile(other.path)
        else:
            same_file = self.path.resolve() == other.path.resolve()
        if same_file and self.is_geopackage:
            return self.layer_name.casefold() == other.layer_name.casefold()
        return same_file


def layer_names(path: Path) -> list[str]:
    """The layers that a GeoPackage holds now, rasters included."""
    if not path.is_file() or not path.stat().st_size:
        return []
    with (
        writing(path),
        gdal.OpenEx(str(path), allowed_drivers=["GPKG"]) as package,
        package.ExecuteSQL("SELECT table_name FROM gpkg_contents") as tables,
    ):
        names = [row.GetField(0) for row in tables]
    return [name for name in names if name != "ogr_empty_table"]


class Staged:
    """One output, in a hidden folder beside its target so that moving it in is atomic."""

    def __init__(self, place: Place) -> None:
        self.place = Place(place.path.resolve(), place.layer)
        folder = self.place.path.parent
        with writing(place.path):
            if place.path.is_dir():
                raise OSError("it is a folder")
            if place.path.exists() and not os.access(place.path, os.W_OK):
                raise OSError("the file is read-only")
            folder.mkdir(parents=True, exist_ok=True)
            self._folder = Path(tempfile.mkdtemp(prefix=".landclass-partial-", dir=folder))
        self.path = self._folder / self.place.path.name
        self.uri = str(place.path)
        if place.is_geopackage:
            others = set(layer_names(place.path)) - {place.layer_name}
            self.uri += f"|layername={place.layer_name}" if place.layer or others else ""

    def commit(self) -> None:
        target = self.place.path
        with writing(target):
            if self.place.is_geopackage and self._must_keep_file():
                self._add_to_geopackage()
                return
            made = sorted(self._folder.iterdir(), key=lambda path: path != self.path)
            stale = [Path(f"{target}{ending}") for ending in _STALE_ENDINGS]
            if target.suffix.lower() == ".shp":
                stale += map(target.with_suffix, _STALE_SHAPEFILE_PARTS)
            # The main file first: where it is locked, the old output then stays whole.
            for path in made:
                path.replace(target.parent / path.name)
            for path in stale:
                if path.name not in {new.name for new in made}:
                    path.unlink(missing_ok=True)

    def _must_keep_file(self) -> bool:
        """A GeoPackage with other layers, or one that is open elsewhere, cannot just be
        replaced."""
        names = set(layer_names(self.place.path))
        in_use = Path(f"{self.place.path}-wal").exists()
        return bool(names - {self.place.layer_name} or (names and in_use))

    def _add_to_geopackage(self) -> None:
        """Replace one layer in one transaction, leaving the others alone."""
        with (
            gdal.OpenEx(str(self.path), gdal.OF_VECTOR) as staged,
            closing(gdal.OpenEx(str(self.place.path), gdal.OF_VECTOR | gdal.OF_UPDATE)) as package,
        ):
            layer = staged.GetLayer(0)
            options = ["OVERWRITE=YES", f"FID={layer.GetFIDColumn()}"]
            if layer.GetGeometryColumn():
                options.append(f"GEOMETRY_NAME={layer.GetGeometryColumn()}")
            package.StartTransaction()
            try:
                # Not CopyLayer, which commits as it goes.
                copy = package.CreateLayer(
                    self.place.layer_name, layer.GetSpatialRef(), layer.GetGeomType(), options
                )
                copy.CreateFields(layer.schema)
                row = ogr.Feature(copy.GetLayerDefn())
                for feature in layer:
                    row.SetFrom(feature)
                    row.SetFID(feature.GetFID())
                    copy.CreateFeature(row)
                copy.SyncToDisk()
            except BaseException:
                with suppress(RuntimeError):
                    package.RollbackTransaction()
                raise
            package.CommitTransaction()

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
