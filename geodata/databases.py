"""Adding layers to a GeoPackage or a SpatiaLite file, whose other contents must stay whole."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
from osgeo import gdal, ogr
from qgis.core import QgsMapLayer, QgsProviderRegistry

from ..core.errors import LandClassError
from ..core.monitor import Monitor
from ..core.runs import tiles
from .errors import closing, reading, writing
from .places import Place

_BOOKKEEPING = ("gpkg_", "rtree_", "sqlite_", "ogr_empty_table")
_TILE = 256


def _names(dataset: gdal.Dataset, query: str) -> list[str]:
    with dataset.ExecuteSQL(query) as rows:
        return [row.GetField(0) for row in rows]


def _tables(dataset: gdal.Dataset) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
    if dataset.GetDriver().ShortName == "GPKG":
        # A raster that failed halfway can be listed without having a table.
        query += " UNION SELECT table_name FROM gpkg_contents"
    names = _names(dataset, query)
    return [name for name in names if not name.startswith(_BOOKKEEPING)]


def other_contents(place: Place) -> bool:
    """Whether the file holds more than this layer. Stored projects and styles count."""
    if not place.path.is_file() or not place.path.stat().st_size:
        return False
    with writing(place.path), gdal.OpenEx(str(place.path)) as dataset:
        if not place.is_database:
            return dataset.GetLayerCount() > 1
        return any(name.casefold() != place.layer_name.casefold() for name in _tables(dataset))


def raster_places(uri: str) -> list[Place]:
    """Where a raster's file lies. A GeoPackage named without a table stands for its rasters."""
    place = Place.parse(uri)
    if place.ending != ".gpkg" or place.layer or not place.path.is_file():
        return [place]
    query = "SELECT table_name FROM gpkg_contents WHERE data_type NOT IN ('features', 'attributes')"
    with reading(place.path.name), gdal.OpenEx(str(place.path)) as dataset:
        return [Place(place.path, name) for name in _names(dataset, query)]


def places_of(layer: QgsMapLayer) -> list[Place]:
    provider = layer.dataProvider()
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    if not parts.get("path"):
        return [Place.on_server(layer.source() if parts.get("table") else f"table={layer.id()}")]
    place = Place(Path(parts["path"]), parts.get("layerName") or None)
    if place.layer or not place.is_database:
        return [place]
    if layer.providerType() != "ogr":
        return raster_places(parts["path"])
    # With no name in its source, the layer is the file's first unless it has a number.
    listed = provider.subLayers()
    chosen = listed[min(int(parts.get("layerId") or 0), len(listed) - 1)] if listed else ""
    return [Place(place.path, (chosen.split(provider.sublayerSeparator()) + [""])[1])]


@contextmanager
def replacing(
    path: Path, rasters: Mapping[str, Path], vectors: Mapping[str, Path], monitor: Monitor
) -> Iterator[None]:
    """Copy files in as the layers of these names. All take effect together as the block ends, and
    none if it fails."""
    with writing(path), ExitStack() as undo:
        # GDAL commits a raster as it goes, so each waits under another name.
        waiting = {name: f"landclass_partial_{uuid.uuid4().hex[:8]}" for name in rasters}
        for name, source in rasters.items():
            undo.callback(_take_back, path, waiting[name], source)
            _copy_raster(source, path, waiting[name], monitor)
        with closing(_open(path)) as database, _transaction(database):
            for name in (*rasters, *vectors):
                _drop(database, name)
            for name, table in waiting.items():
                quoted = name.replace('"', '""')
                database.ExecuteSQL(f'ALTER TABLE "{table}" RENAME TO "{quoted}"')
            for name, source in vectors.items():
                _copy_vector(source, database, name, monitor)
            yield
        undo.pop_all()


def _open(path: Path) -> gdal.Dataset:
    return gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE)


@contextmanager
def _transaction(database: gdal.Dataset) -> Iterator[None]:
    database.StartTransaction()
    try:
        yield
    except BaseException:
        with suppress(RuntimeError):
            database.RollbackTransaction()
        raise
    database.CommitTransaction()


def _drop(database: gdal.Dataset, name: str) -> None:
    for table in _tables(database):
        if table.casefold() == name.casefold():
            database.ExecuteSQL(f"DELLAYER:{table}")


def _take_back(path: Path, table: str, source: Path) -> None:
    # The source goes first, which makes room if the disk is full.
    with suppress(OSError):
        source.unlink()
    with suppress(RuntimeError, OSError), closing(_open(path)) as database:
        with suppress(RuntimeError):
            database.ExecuteSQL(f'CREATE TABLE IF NOT EXISTS "{table}" (id)')
        _drop(database, table)


def _copy_raster(source: Path, path: Path, table: str, monitor: Monitor) -> None:
    """Not by Translate, which holds the whole raster and cannot be cancelled while it writes."""
    with gdal.Open(str(source)) as raster:
        band, width, height = raster.GetRasterBand(1), raster.RasterXSize, raster.RasterYSize
        # Bytes would be stored as a picture, and two classes of one colour read back as one.
        kind = gdal.GDT_UInt16 if band.DataType == gdal.GDT_Byte else band.DataType
        nodata = band.GetNoDataValue()
        if kind not in (gdal.GDT_UInt16, gdal.GDT_Int16):
            kind, nodata = gdal.GDT_Float32, float(np.float32(nodata))
        options = ["APPEND_SUBDATASET=YES", f"RASTER_TABLE={table}", "ZLEVEL=1"]
        options += ["FIELD_NAME=value", "QUANTITY_DEFINITION=value"]
        # Raising here would leave a half-made dataset to the garbage collector.
        with gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
            made = gdal.GetDriverByName("GPKG").Create(str(path), width, height, 1, kind, options)
        if made is None:
            raise OSError(gdal.GetLastErrorMsg())
        with closing(made):
            made.SetGeoTransform(raster.GetGeoTransform())
            made.SetSpatialRef(raster.GetSpatialRef())
            made.SetMetadata(raster.GetMetadata())
            made.GetRasterBand(1).SetNoDataValue(nodata)
            for tile in tiles(height, width, _TILE, 16 * _TILE):
                monitor.check()
                values = band.ReadAsArray(tile.column, tile.row, tile.width, tile.height)
                if kind == gdal.GDT_Float32 and np.any(
                    (values.astype(np.float32) != values) & (values != band.GetNoDataValue())
                ):
                    raise LandClassError(
                        "A GeoPackage cannot hold this map's largest codes exactly. "
                        "End the name with .tif."
                    )
                made.GetRasterBand(1).WriteArray(values, tile.column, tile.row)
                made.FlushCache()
                band.FlushCache()


def _copy_vector(source: Path, database: gdal.Dataset, name: str, monitor: Monitor) -> None:
    """Not by CopyLayer, which commits as it goes."""
    with gdal.OpenEx(str(source), gdal.OF_VECTOR) as staged:
        layer = staged.GetLayerByName(name)
        options = [f"FID={layer.GetFIDColumn()}", "LAUNDER=NO"]
        if layer.GetGeometryColumn():
            options.append(f"GEOMETRY_NAME={layer.GetGeometryColumn()}")
        copy = database.CreateLayer(name, layer.GetSpatialRef(), layer.GetGeomType(), options)
        copy.CreateFields(layer.schema)
        row = ogr.Feature(copy.GetLayerDefn())
        for feature in layer:
            monitor.check()
            row.SetFrom(feature)
            row.SetFID(feature.GetFID())
            copy.CreateFeature(row)
        copy.SyncToDisk()
