"""Features meet rasters and each other wherever on earth they are, and however they are stored."""

import numpy as np
import pytest
from helpers import (
    COVERS,
    box,
    fields,
    pixels,
    raster,
    refusal,
    run,
    stripe_sites,
    text_file,
    vector,
    xy,
)
from qgis.core import (
    QgsGeometry,
    QgsPointXY,
    QgsProject,
    QgsRectangle,
    QgsVectorLayer,
    QgsVectorLayerJoinInfo,
)
from roles import ASSESSORS, LEARNERS, arguments, play

from landclass.core.geometry.outlines import line_runs
from landclass.core.geometry.runs import Window
from landclass.core.monitor import SILENT
from landclass.geodata.vector.shapes import outlines_of


def rectangle(west, south, east, north):
    return QgsGeometry.fromRect(QgsRectangle(west, south, east, north)).asWkt()


def world(west, values):
    """In whole degrees, from a function of longitude (-180 to 180) and latitude."""
    east, north = np.meshgrid((np.arange(360) + west + 180.5) % 360 - 180, 89.5 - np.arange(180))
    return raster(values(east, north), transform=(west, 1, 0, 90, 0, -1), epsg=4326, names=["v"])


def mean_under(shape, epsg, image):
    layer = vector([shape, shape], epsg, n=[1, 2])
    made = run("kmeansvector", INPUT=layer, FIELDS=["n"], RASTERS=[image], CLUSTERS=2)
    return fields(made["OUTPUT"])["mean_v"][0]


@pytest.mark.parametrize("west", [-180, 0])
@pytest.mark.parametrize("turn", [0, 360])
def test_a_polygon_across_greenwich(west, turn):
    shape, image = rectangle(turn - 10, 10, turn + 2, 14), world(west, lambda east, _: east)
    assert mean_under(shape, 4326, image) == pytest.approx(-4)
    masked = run("kmeansraster", INPUT=[image], MASK=vector([shape], 4326), CLUSTERS=2)
    assert np.count_nonzero(pixels(masked["OUTPUT"])) == 48


ACROSS_180 = {
    "UTM": (rectangle(780_000, 8_100_000, 860_000, 8_140_000), 32760),
    "past 180": (rectangle(179.5, -17, 180.5, -16), 4326),
    "torn": ("POLYGON ((179.5 -17, -179.5 -17, -179.5 -16, 179.5 -16, 179.5 -17))", 4326),
}


@pytest.mark.parametrize("kind", ACROSS_180)
@pytest.mark.parametrize("grid", [-180, 0, "Mercator"])
def test_a_polygon_across_180(kind, grid):
    def values(east, _):
        return np.select([east > 179, east < -179], [10.0, 20.0], 1000)

    if grid == "Mercator":
        half = 20_037_508.3428
        transform = (-half, half / 180, 0, 0, 0, -half / 180)
        image = raster(pixels(world(-180, values))[:30], None, transform, 3857, ["v"])
    else:
        image = world(grid, values)
    assert mean_under(*ACROSS_180[kind], image) == pytest.approx(15, abs=0.1)


def test_a_polygon_round_a_pole():
    circle = QgsGeometry.fromPointXY(QgsPointXY(0, 0)).buffer(500_000, 6).asWkt()
    image = world(0, lambda east, north: np.where(north < -85, 7 + np.sign(east), 1000))
    assert mean_under(circle, 3031, image) == pytest.approx(7, abs=0.01)


def test_a_polar_cap_on_a_polar_grid():
    image = raster(
        np.arange(1.0, 10_001).reshape(100, 100), None, (-1e6, 2e4, 0, 1e6, 0, -2e4), 3031
    )
    cap = vector([rectangle(-180, -90, 180, -85)], 4326)
    masked = run("kmeansraster", INPUT=[image], MASK=cap, CLUSTERS=2)
    assert np.count_nonzero(pixels(masked["OUTPUT"])) == pytest.approx(np.pi * 27.18**2, rel=0.01)


def test_sites_on_polygons_with_other_longitudes():
    layer = vector([rectangle(350, 0, 360, 5), rectangle(0, 0, 10, 5)], 4326, kind=[1, 2])
    sites = vector([rectangle(-3, 1, 1, 2)], 4326, cover=[1])
    made = run("accuracyvector", INPUT=layer, MAP_FIELD="kind", SITES=sites, CLASS_FIELD="cover")
    assert made["OVERALL"] == pytest.approx(0.75)


def test_degrees_with_no_crs_are_recognised_and_a_local_grid_is_not():
    def hectares(west, south, epsg):
        shapes = [rectangle(west + i, south, west + i + 1, south + 1) for i in range(2)]
        layer = vector(shapes, epsg, v=[1.0, 2.0])
        made = run("regionsvector", INPUT=layer, FIELDS=["v"], REGIONS=1, OUTPUT_REGIONS=True)
        return fields(made["OUTPUT_REGIONS"])["area_ha"][0], made["log"]

    area, log = hectares(-95.1234, 40.4321, None)
    assert area == pytest.approx(hectares(-95.1234, 40.4321, 4326)[0])
    assert "look like longitude and latitude" in log
    area, log = hectares(0.0123, 0.0123, None)
    assert area == pytest.approx(2e-4)
    assert "take its units as metres" in log


@pytest.mark.parametrize("seed", range(4))
def test_the_pixels_of_a_line_match_geos(seed):
    corners = np.random.default_rng(seed).uniform(-2, 12, (5, 2))
    corners[1, 1], corners[3, 0] = corners[0, 1], corners[2, 0]
    line = QgsGeometry.fromPolylineXY([QgsPointXY(*corner) for corner in corners])
    found, _ = line_runs(outlines_of([line], SILENT), 10, 9).pixels(Window(0, 0, 10, 9))
    squares = [QgsRectangle(x, y, x + 1, y + 1) for y, x in np.ndindex(10, 9)]
    expected = [line.intersects(QgsGeometry.fromRect(square)) for square in squares]
    assert sorted(found) == np.flatnonzero(expected).tolist()


@pytest.mark.parametrize("role", [role for role in LEARNERS if not role.startswith("sweep")])
def test_transects_train(role):
    ends = [
        (xy(20 * i + 2, row), xy(20 * i + 17, row + 3)) for i in range(3) for row in (2, 14, 26)
    ]
    sites = vector([f"LINESTRING ({a}, {b})" for a, b in ends], cover=np.repeat(COVERS, 3))
    assert play(role, sites, OUTPUT_HTML=None)["CV_OVERALL"] == 1


@pytest.mark.parametrize("role", ASSESSORS)
def test_transects_test_by_their_length(role):
    lines = [
        f"LINESTRING ({xy(14, 1.5)}, {xy(22, 1.5)})",
        f"LINESTRING ({xy(45.5, 1)}, {xy(45.5, 3)})",
    ]
    assert play(role, vector(lines, cover=[1, 3]))["OVERALL"] == pytest.approx(0.8)


@pytest.mark.parametrize("role", [*LEARNERS, *ASSESSORS, "splitsites.INPUT"])
def test_a_table_is_no_sites(role):
    name, parameters = arguments(role, vector([None] * 2, cover=[1, 2]))
    assert "table with no geometry" in refusal(name, **parameters)


def test_sites_on_nodata_do_not_blame_the_crs():
    layer, sites = raster([[0, 1]], 0), vector([box(0, 0)], cover=[1])
    message = refusal("accuracyraster", INPUT=layer, SITES=sites, CLASS_FIELD="cover")
    assert "on nodata" in message
    assert "CRS" not in message


def test_polygons_given_as_an_image_are_called_so():
    assert "is a vector layer" in refusal("sweepclusters", INPUT=[stripe_sites()])


def test_classes_from_a_join_with_no_cache():
    sites = QgsVectorLayer(stripe_sites(classes=(1, 2, 3)), "sites")
    table = QgsVectorLayer(text_file("key,name\n1,forest\n2,urban\n3,water\n"), "table")
    QgsProject.instance().addMapLayers([sites, table])
    join = QgsVectorLayerJoinInfo()
    join.setJoinLayer(table)
    join.setJoinFieldName("key")
    join.setTargetFieldName("cover")
    join.setUsingMemoryCache(False)
    sites.addJoin(join)
    made = play("labelraster.SITES", sites, CLASS_FIELD="table_name")
    QgsProject.instance().clear()
    assert fields(made["OUTPUT_TABLE"])["class"] == list(COVERS)
