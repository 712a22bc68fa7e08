"""What a GeoPackage or a SpatiaLite file holds."""

from __future__ import annotations

from pathlib import Path
from typing import Optional

from osgeo import gdal, osr

Reference = Optional[osr.SpatialReference]

# An empty layer in the rasters' CRS, where no other has one: see `rasters_take_vector_crs`.
CRS_CARRIER = "landclass_crs"
STYLE_NAME = "LandClass"
"""Of the style that is stored with a result."""
_BOOKKEEPING = ("gpkg_", "rtree_", "sqlite_", "ogr_empty_table", CRS_CARRIER)
_RASTERS = "SELECT table_name FROM gpkg_contents WHERE data_type NOT IN ('features', 'attributes')"


def first_column(dataset: gdal.Dataset, query: str) -> list[str]:
    with dataset.ExecuteSQL(query) as rows:
        return [row.GetField(0) for row in rows]


def user_tables(dataset: gdal.Dataset) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
    if dataset.GetDriver().ShortName == "GPKG":
        # A raster that failed halfway can be listed without having a table.
        query += " UNION SELECT table_name FROM gpkg_contents"
    names = first_column(dataset, query)
    return [name for name in names if not name.startswith(_BOOKKEEPING)]


def table_names(path: Path, rasters_only: bool = False) -> list[str]:
    """What the file holds. Stored projects and styles count."""
    with gdal.OpenEx(str(path)) as database:
        return raster_tables(database) if rasters_only else user_tables(database)


def has_users_styles(path: Path) -> bool:
    """Whether the file's table of styles holds any but those stored with results."""
    with gdal.OpenEx(str(path)) as database:
        return bool(
            set(first_column(database, "SELECT styleName FROM layer_styles")) - {STYLE_NAME}
        )


def raster_crs(path: Path, table: str) -> Reference:
    with gdal.OpenEx(str(path), gdal.OF_RASTER, open_options=[f"TABLE={table}"]) as raster:
        crs = raster.GetSpatialRef()
        return crs and crs.Clone()


def raster_tables(database: gdal.Dataset) -> list[str]:
    return first_column(database, _RASTERS)
