"""What differs between GDAL's versions. These need no QGIS, so they also run on GDAL 3.8."""

from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, ogr, osr

from landclass.core.errors import LandClassError
from landclass.core.monitor import SILENT
from landclass.geodata.database_contents import raster_crs, table_names
from landclass.geodata.errors import reading
from landclass.geodata.output.databases import replacing

pytestmark = pytest.mark.no_qgis
gdal.UseExceptions()


def geotiff(value):
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(32633)
    with gdal.GetDriverByName("GTiff").Create(f"{value}.tif", 300, 2) as made:
        made.SetGeoTransform((500_000, 30, 0, 5_000_000, 0, -30))
        made.SetSpatialRef(crs)
        made.SetMetadataItem("LANDCLASS", str(value))
        made.GetRasterBand(1).SetNoDataValue(0)
        made.GetRasterBand(1).Fill(value)
    return Path(f"{value}.tif")


@pytest.mark.parametrize("name", ["cover", "l'été", "a\"b'c"])
def test_a_raster_joins_a_geopackage_again_and_again(name):
    package = Path("project.gpkg")
    with ogr.GetDriverByName("GPKG").CreateDataSource(str(package)) as store:
        store.CreateLayer("notes", None, ogr.wkbNone)
    for value in (3, 4, 5):
        with replacing(package, {name: geotiff(value)}, {}, SILENT):
            pass
        with gdal.OpenEx(str(package), gdal.OF_RASTER, open_options=[f"TABLE={name}"]) as written:
            assert np.all(written.ReadAsArray() == value)
            assert written.GetMetadataItem("LANDCLASS") == str(value)
    assert sorted(table_names(package)) == [name, "notes"]
    with (
        gdal.OpenEx(str(package)) as store,
        store.ExecuteSQL("SELECT sql FROM sqlite_master") as rows,
    ):
        assert not any("landclass_partial" in (row.GetField(0) or "") for row in rows)
    assert raster_crs(package, name).GetAuthorityCode(None) == "32633"


def test_a_failed_open_does_not_break_later_reads():
    gdal.DontUseExceptions()
    try:
        with reading("good"):
            good = gdal.Open(str(geotiff(7)))
        with pytest.raises(LandClassError), reading("missing"):
            gdal.OpenEx("missing.tif")
        with gdal.quiet_errors():
            assert gdal.Open("missing too.tif") is None
        with reading("good"):
            assert good.ReadAsArray().max() == 7
    finally:
        gdal.UseExceptions()
