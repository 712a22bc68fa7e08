"""A CRS whose definition QGIS has dropped, along with the thread that made it."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import cells, landscape, raster, reference, run, stripe_sites
from osgeo import gdal
from qgis.core import QgsCoordinateReferenceSystem, QgsRasterLayer, QgsVectorLayer

from landclass.geodata.crs import Crs


def orphaned(definition):
    QgsCoordinateReferenceSystem.invalidateCache()
    with ThreadPoolExecutor(1) as thread:
        crs = thread.submit(QgsCoordinateReferenceSystem, definition).result()
        # Having been used here too, it stays in QGIS's cache.
        assert crs.toWkt()
    for _ in range(200):
        if not crs.toWkt():
            return crs
        time.sleep(0.01)
    pytest.skip("this QGIS keeps the definition")


@pytest.fixture(autouse=True)
def clean_cache():
    yield
    QgsCoordinateReferenceSystem.invalidateCache()


def test_a_map_gets_its_crs():
    image, sites = QgsRasterLayer(raster(landscape()[0], epsg=None)), stripe_sites()
    image.setCrs(orphaned("EPSG:32633"))
    results = run("bayesfusion", INPUT=[image], SITES=sites, CLASS_FIELD="cover")
    assert gdal.Open(results["OUTPUT"]).GetSpatialRef().IsSame(reference(32633))


def test_polygons_get_their_crs():
    polygons = QgsVectorLayer(cells(v=[[1, 2, 9]]))
    polygons.setCrs(orphaned("EPSG:32634"))
    results = run("kmeansvector", INPUT=polygons, FIELDS=["v"], CLUSTERS=2)
    assert QgsVectorLayer(results["OUTPUT"]).crs().authid() == "EPSG:32634"


def test_a_custom_crs_comes_back_from_its_text():
    custom = Crs.of(QgsCoordinateReferenceSystem("PROJ:+proj=laea +lat_0=41 +lon_0=7 +ellps=GRS80"))
    orphaned(f"WKT:{custom.wkt}")
    assert Crs.of(custom.to_qgis()) == custom
