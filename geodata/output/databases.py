"""Adding layers to a GeoPackage or a SpatiaLite file, whose other contents must stay whole."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
from osgeo import gdal, ogr, osr

from ...core.errors import LandClassError
from ...core.geometry.runs import tiles
from ...core.monitor import Monitor
from ..database_contents import (
    CRS_CARRIER,
    Reference,
    first_column,
    raster_crs,
    raster_tables,
    user_tables,
)
from ..errors import closing, writing
from .overviews import Overviews

_RENAMING = "landclass_renaming"
# The tables that refer to a raster by name, each with what makes it follow `_RENAMING`.
_RASTER_REGISTERS = {
    "gpkg_contents": "UPDATE gpkg_contents SET table_name = new_name "
    "FROM landclass_renaming WHERE table_name = old_name",
    "gpkg_tile_matrix_set": "UPDATE gpkg_tile_matrix_set "
    "SET table_name = new_name FROM landclass_renaming WHERE table_name = old_name",
    "gpkg_tile_matrix": "UPDATE gpkg_tile_matrix "
    "SET table_name = new_name FROM landclass_renaming WHERE table_name = old_name",
    "gpkg_extensions": "UPDATE gpkg_extensions "
    "SET table_name = new_name FROM landclass_renaming WHERE table_name = old_name",
    "gpkg_metadata_reference": "UPDATE gpkg_metadata_reference "
    "SET table_name = new_name FROM landclass_renaming WHERE table_name = old_name",
    "gpkg_2d_gridded_coverage_ancillary": "UPDATE gpkg_2d_gridded_coverage_ancillary "
    "SET tile_matrix_set_name = new_name "
    "FROM landclass_renaming WHERE tile_matrix_set_name = old_name",
    "gpkg_2d_gridded_tile_ancillary": "UPDATE gpkg_2d_gridded_tile_ancillary "
    "SET tpudt_name = new_name FROM landclass_renaming WHERE tpudt_name = old_name",
}
_TILE_SIDE = 256
# Of half a second each.
_MAX_LOCK_ATTEMPTS = 120


def _vector_crss(database: gdal.Dataset) -> dict[str, Reference]:
    layers = map(database.GetLayer, range(database.GetLayerCount()))
    return {
        layer.GetName(): layer.GetSpatialRef() and layer.GetSpatialRef().Clone()
        for layer in layers
        if layer.GetGeomType() != ogr.wkbNone and layer.GetName() != CRS_CARRIER
    }


def layer_crss(path: Path) -> tuple[dict[str, Reference], dict[str, Reference]]:
    """The CRS of each raster of a GeoPackage, and of each vector layer."""
    with gdal.OpenEx(str(path), gdal.OF_RASTER | gdal.OF_VECTOR) as database:
        rasters = {name: raster_crs(path, name) for name in raster_tables(database)}
        return rasters, _vector_crss(database)


@cache
def rasters_take_vector_crs() -> bool:
    """GDAL 3.12 gives QGIS the CRS of a GeoPackage's vector layers for its rasters too."""
    path, crs = f"/vsimem/{uuid.uuid4().hex}.gpkg", osr.SpatialReference()
    crs.SetWellKnownGeogCS("WGS84")
    with closing(gdal.GetDriverByName("GPKG").Create(path, 1, 1)) as trial:
        trial.SetGeoTransform((0, 1, 0, 1, 0, -1))
        trial.SetSpatialRef(crs)
        trial.CreateLayer("table", None, ogr.wkbNone)
    with gdal.OpenEx(path) as trial:
        lost = trial.GetSpatialRef() is None
    gdal.Unlink(path)
    return lost


@contextmanager
def replacing(
    path: Path, rasters: Mapping[str, Path], vectors: Mapping[str, Path], monitor: Monitor
) -> Iterator[None]:
    """Copy files in as the layers of these names. All take effect together as the block ends, and
    none if it fails."""
    with writing(path), ExitStack() as undo:
        if rasters and path.exists():
            _wait_for_other_programs(path, monitor)
        # GDAL commits a raster as it goes, so each waits under another name.
        waiting = {name: f"landclass_partial_{uuid.uuid4().hex[:8]}" for name in rasters}
        for name, source in rasters.items():
            undo.callback(_take_back, path, waiting[name], source)
            _copy_raster(source, path, waiting[name], monitor)
        with closing(_open(path)) as database, _transaction(database):
            for name in (*rasters, *vectors):
                _drop(database, name)
            for name, table in waiting.items():
                _rename_raster(database, table, name)
            for name, source in vectors.items():
                _copy_vector(source, database, name, monitor)
            if database.GetDriver().ShortName == "GPKG":
                _carry_crs(database)
            yield
        undo.pop_all()


def _wait_for_other_programs(path: Path, monitor: Monitor) -> None:
    """Adding a raster, GDAL carries on past a locked database, and then blames something else."""
    for _ in range(_MAX_LOCK_ATTEMPTS):
        try:
            with _open(path) as database:
                database.ExecuteSQL("PRAGMA busy_timeout = 500")
                database.ExecuteSQL("BEGIN IMMEDIATE")
                database.ExecuteSQL("ROLLBACK")
            return
        except RuntimeError as error:
            # SQLite's own words for it, which are the same in every language.
            if "database is locked" not in str(error):
                raise
            gdal.ErrorReset()
        monitor.info(f"Waiting for another program that writes to {path.name}.")
        monitor.check()
    raise LandClassError(
        f"Another program is writing to {path}, and keeps it locked. Let it finish or save its "
        "edits, and run this again."
    )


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
    for table in user_tables(database):
        if table.casefold() == name.casefold():
            database.ExecuteSQL(f"DELLAYER:{table}")


def _rename_raster(database: gdal.Dataset, old: str, new: str) -> None:
    """Before 3.10 GDAL renames the tiles' table alone, and not the rows that refer to it."""
    database.ExecuteSQL("PRAGMA defer_foreign_keys = ON")
    database.ExecuteSQL(f"ALTER TABLE {identifier(old)} RENAME TO {identifier(new)}")
    # GDAL's SQL takes no parameters, so the names go in as a row, where they stay text.
    renaming = database.CreateLayer(_RENAMING, None, ogr.wkbNone)
    renaming.CreateFields([ogr.FieldDefn("old_name"), ogr.FieldDefn("new_name")])
    row = ogr.Feature(renaming.GetLayerDefn())
    row["old_name"], row["new_name"] = old, new
    renaming.CreateFeature(row)
    present = first_column(database, "SELECT name FROM sqlite_master")
    for table, statement in _RASTER_REGISTERS.items():
        if table in present:
            database.ExecuteSQL(statement)
    database.ExecuteSQL(
        "UPDATE OR IGNORE gpkg_contents SET identifier = new_name "
        "FROM landclass_renaming WHERE identifier = old_name"
    )
    database.ExecuteSQL(f"DELLAYER:{_RENAMING}")
    # These optional checks would look the table up under its old name.
    for trigger in (name for name in present if name.startswith(f"{old}_")):
        database.ExecuteSQL(f"DROP TRIGGER IF EXISTS {identifier(trigger)}")


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _carry_crs(database: gdal.Dataset) -> None:
    if database.GetLayerByName(CRS_CARRIER):
        database.ExecuteSQL(f"DELLAYER:{CRS_CARRIER}")
    systems = first_column(
        database,
        "SELECT CASE upper(organization) WHEN 'EPSG' THEN 'EPSG:' || organization_coordsys_id "
        "ELSE definition END FROM gpkg_spatial_ref_sys WHERE srs_id > 0 AND srs_id IN "
        "(SELECT srs_id FROM gpkg_contents WHERE data_type NOT IN ('features', 'attributes'))",
    )
    if len(systems) == 1 and systems != ["undefined"] and not _vector_crss(database):
        crs = osr.SpatialReference()
        crs.SetFromUserInput(systems[0])
        about = "DESCRIPTION=Empty. It gives the rasters their CRS under GDAL 3.12."
        database.CreateLayer(CRS_CARRIER, crs, ogr.wkbPoint, [about, "SPATIAL_INDEX=NO"])


def _take_back(path: Path, table: str, source: Path) -> None:
    # The source goes first, which makes room if the disk is full.
    with suppress(OSError):
        source.unlink()
    with suppress(RuntimeError, OSError), closing(_open(path)) as database:
        with suppress(RuntimeError):
            database.ExecuteSQL(f"CREATE TABLE IF NOT EXISTS {identifier(table)} (id)")
        _drop(database, table)


def _copy_raster(source: Path, path: Path, table: str, monitor: Monitor) -> None:
    """Not by Translate, which holds the whole raster and cannot be cancelled while it writes."""
    with gdal.Open(str(source)) as raster:
        band, width, height = raster.GetRasterBand(1), raster.RasterXSize, raster.RasterYSize
        # Bytes would be stored as a picture, and two classes of one colour read back as one.
        data_type = gdal.GDT_UInt16 if band.DataType == gdal.GDT_Byte else band.DataType
        nodata = band.GetNoDataValue()
        if data_type not in (gdal.GDT_UInt16, gdal.GDT_Int16):
            data_type, nodata = gdal.GDT_Float32, float(np.float32(nodata))
        options = ["APPEND_SUBDATASET=YES", f"RASTER_TABLE={table}", "ZLEVEL=1"]
        options += ["FIELD_NAME=value", "QUANTITY_DEFINITION=value"]
        # Raising here would leave a half-made dataset to the garbage collector.
        with gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
            copy = gdal.GetDriverByName("GPKG").Create(
                str(path), width, height, 1, data_type, options
            )
        if copy is None:
            raise OSError(gdal.GetLastErrorMsg())
        with closing(copy):
            copy.SetGeoTransform(raster.GetGeoTransform())
            copy.SetSpatialRef(raster.GetSpatialRef())
            copy.SetMetadata(raster.GetMetadata())
            copy.GetRasterBand(1).SetNoDataValue(nodata)
            overviews = Overviews(copy)
            for tile in tiles(height, width, _TILE_SIDE, 16 * _TILE_SIDE):
                monitor.check()
                values = band.ReadAsArray(tile.column, tile.row, tile.width, tile.height)
                if data_type == gdal.GDT_Float32 and np.any(
                    (values.astype(np.float32) != values) & (values != band.GetNoDataValue())
                ):
                    raise LandClassError(
                        "A GeoPackage cannot hold this map's largest codes exactly. "
                        "End the name with .tif."
                    )
                copy.GetRasterBand(1).WriteArray(values, tile.column, tile.row)
                overviews.write(tile, values)
                copy.GetRasterBand(1).FlushCache()
                band.FlushCache()
            overviews.flush()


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
