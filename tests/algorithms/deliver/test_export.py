"""Class areas and polygons, against GEOS and counting."""

import sqlite3
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    NORTH,
    WEST,
    box,
    cells,
    fields,
    fresh,
    landscape,
    pixels,
    point,
    polygon,
    raster,
    refusal,
    report,
    run,
    stripe_sites,
    text_file,
    vector,
)
from osgeo import gdal
from qgis.core import (
    QgsDistanceArea,
    QgsFeatureRequest,
    QgsGeometry,
    QgsPalettedRasterRenderer,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor
from scipy import ndimage
from toolbox import legend_rows, load

from landclass.core.deliver import polygons as tracing
from landclass.core.geometry import seams

# On UTM's central meridian a metre of the grid is a little more on the ground.
PIXEL_HA = 0.09 / 0.9996**2
NOISE = np.random.default_rng(0).integers(0, 4, (12, 15)).astype(np.uint8)
SCHEME = "code,name\n1,forest\n2,=1+1\n3,<u>water"


def shapes(uri):
    return [feature.geometry() for feature in QgsVectorLayer(uri).getFeatures()]


def test_the_whole_map_by_hand():
    codes = raster([[-1, 0, 0, 9], [70000, 0, 9, 9]], 9)
    made = run("exportclasses", INPUT=codes)
    table = fields(made["OUTPUT"])
    assert (table["code"], table["pixels"]) == ([-1, 0, 70000], [1, 3, 1])
    assert table["share"] == pytest.approx([0.2, 0.6, 0.2])
    assert table["area_ha"] == pytest.approx(np.array([1, 3, 1]) * PIXEL_HA)
    assert (made["AREA_HA"], made["POLYGON_COUNT"]) == (pytest.approx(5 * PIXEL_HA), None)


@pytest.mark.parametrize("epsg", [None, 3035])
def test_zones_take_their_share_of_each_pixel(epsg):
    drawn = [
        polygon((0.3, 0.2), (9.6, 1.7), (4.2, 11.1)),
        box(2, 2, 8, 8),
        box(5.2, 3.3, 0.1, 0.1),
        box(12.5, -4, 10, 8),
    ]
    zones = vector(drawn, district=list("abcd"))
    if epsg:
        gdal.VectorTranslate(moved := fresh(".gpkg"), zones, dstSRS=f"EPSG:{epsg}").Close()
        zones = moved
    codes = NOISE.copy()
    codes[3, 5] = 2
    made = run("exportclasses", INPUT=raster(codes, 0), ZONES=zones, ZONE_FIELD="district")
    expected, covered = {}, dict.fromkeys("abcd", 0)
    for name, zone in zip("abcd", map(QgsGeometry.fromWkt, drawn)):
        for row, column in np.argwhere(codes):
            if area := zone.intersection(QgsGeometry.fromWkt(box(column, row))).area():
                key = name, codes[row, column]
                expected[key] = expected.get(key, 0) + area / 900 * PIXEL_HA
                covered[name] += area / zone.area()
    table = fields(made["OUTPUT"])
    found = dict(zip(zip(table["zone"], table["code"]), table["area_ha"]))
    assert found == pytest.approx(expected, rel=1e-4)
    assert dict(zip(table["zone"], table["coverage"])) == pytest.approx(covered, rel=1e-4)
    assert sum(table["share"]) == pytest.approx(4)


@pytest.mark.parametrize("target", ["areas.gpkg", "memory:", "areas.geojson"])
def test_every_zone_reaches_the_table(target):
    zones = vector([box(90, 0), box(0, 0), None, box(1, 0)], name=["a", "a", "b", None])
    given = {"ZONES": zones, "ZONE_FIELD": "name", "OUTPUT_HTML": True}
    made = run("exportclasses", INPUT=raster([[1, 2]]), OUTPUT=target, **given)
    table = fields(made["OUTPUT"])
    assert (table["zone"], table["zone_id"]) == (["a", "a", "b", None], [1, 2, 3, 4])
    assert (table["code"], table["coverage"]) == ([None, 1, None, 2], [0, 1, 0, 1])
    assert "2 zones are off the map or on its nodata, and have no class: ids 1, 3" in report(made)


def test_zones_off_the_map_give_both_extents():
    message = refusal("exportclasses", INPUT=raster(NOISE), ZONES=vector([box(1000, 0)], n=[1]))
    assert "x 530000 to 530030" in message
    assert "x 500000 to" in message
    points = vector([point(1, 1)], n=[1])
    assert "has no polygons" in refusal("exportclasses", INPUT=raster(NOISE), ZONES=points)


def test_areas_in_degrees_are_on_the_ellipsoid():
    codes = raster(np.repeat([1, 2], 2000).reshape(400, 10), None, (0, 0.1, 0, 70, 0, -0.1), 4326)
    zones = vector(["POLYGON ((0 30, 1 30, 1 70, 0 70, 0 30))"], epsg=4326, n=[1])
    whole = run("exportclasses", INPUT=codes, OUTPUT_POLYGONS=True)
    measure = QgsDistanceArea()
    measure.setEllipsoid("EPSG:7030")
    dense = [shape.densifyByCount(50) for shape in shapes(whole["OUTPUT_POLYGONS"])]
    expected = [measure.measureArea(shape) / 1e4 for shape in dense]
    by_zone = run("exportclasses", INPUT=codes, ZONES=zones)
    for table in (whole["OUTPUT"], whole["OUTPUT_POLYGONS"], by_zone["OUTPUT"]):
        assert fields(table)["area_ha"] == pytest.approx(expected, rel=2e-4)


@pytest.mark.parametrize("tolerance", [0, 1, 6])
@pytest.mark.parametrize("smoothness", [0.6, 2])
def test_polygons_are_valid_and_neither_gap_nor_overlap(smoothness, tolerance, monkeypatch):
    monkeypatch.setattr(seams, "TILE", (25, 32))
    rng = np.random.default_rng(tolerance)
    codes = ndimage.gaussian_filter(rng.random((3, 60, 70)), (0, smoothness, smoothness)).argmax(0)
    codes = np.where(rng.random(codes.shape) < 0.01, 3, codes)
    made = run("exportclasses", INPUT=raster(codes), OUTPUT_POLYGONS=True, SIMPLIFY=tolerance)
    found, table = shapes(made["OUTPUT_POLYGONS"]), fields(made["OUTPUT_POLYGONS"])
    patches = [ndimage.label(codes == code)[1] for code in range(4)]
    assert np.bincount(table["code"]).tolist() == patches
    assert all(shape.isGeosValid() for shape in found)
    areas = np.array([shape.area() / 900 for shape in found])
    assert areas.sum() == pytest.approx(codes.size)
    assert QgsGeometry.unaryUnion(found).isGeosEqual(QgsGeometry.fromWkt(box(0, 0, 70, 60)))
    assert table["area_ha"] == pytest.approx(areas * PIXEL_HA, rel=1e-5)
    mapped = np.bincount(codes.ravel())
    assert np.bincount(table["code"], areas) == pytest.approx(
        mapped, rel=0.1 * bool(tolerance) + 1e-9
    )


@pytest.mark.parametrize("ending", [".gpkg", ".shp", ".geojson", ".fgb", "memory"])
def test_each_format_holds_the_same_polygons(ending):
    rotated = raster(NOISE, 0, (WEST, 24, 18, NORTH, 18, -24))
    target = "memory:" if ending == "memory" else fresh(ending)
    made = run("exportclasses", INPUT=rotated, SCHEME=text_file(SCHEME), OUTPUT_POLYGONS=target)
    layer = made["OUTPUT_POLYGONS"]
    layer = QgsVectorLayer(layer) if isinstance(layer, str) else layer
    assert (layer.featureCount(), layer.crs().authid()) == (made["POLYGON_COUNT"], "EPSG:32633")
    for row, column in list(np.ndindex(NOISE.shape))[::7]:
        x, y = gdal.ApplyGeoTransform((WEST, 24, 18, NORTH, 18, -24), column + 0.5, row + 0.5)
        spot = QgsGeometry.fromWkt(f"POINT ({x} {y})")
        near = layer.getFeatures(QgsFeatureRequest(spot.boundingBox().buffered(1)))
        found = [(one["code"], one["name"]) for one in near if one.geometry().contains(spot)]
        code = NOISE[row, column]
        assert found == ([(code, ["forest", "=1+1", "<u>water"][code - 1])] if code else [])


@pytest.mark.parametrize("tolerance", [0, 1, 4])
@pytest.mark.parametrize("contiguity", ["rook", "queen"])
def test_polygons_keep_the_mapping_unit(contiguity, tolerance, monkeypatch):
    monkeypatch.setattr(seams, "TILE", (25, 32))
    noise = np.random.default_rng(0).random((4, 60, 70))
    codes = ndimage.gaussian_filter(noise, (0, 0.7, 0.7)).argmax(0).astype(np.uint8) + 1
    cleaned = run("cleanraster", INPUT=raster(codes), ISLAND_SIZE=12, CONTIGUITY=contiguity)
    made = run("exportclasses", INPUT=cleaned["OUTPUT"], OUTPUT_POLYGONS=True, SIMPLIFY=tolerance)
    polygons = shapes(made["OUTPUT_POLYGONS"])
    joined = ndimage.generate_binary_structure(2, 2 if contiguity == "queen" else 1)
    patches = [ndimage.label(pixels(cleaned["OUTPUT"]) == code, joined)[1] for code in range(1, 5)]
    assert len(polygons) == made["POLYGON_COUNT"] == sum(patches)
    assert all(shape.isGeosValid() for shape in polygons)
    areas = np.array([shape.area() / 900 for shape in polygons])
    assert areas.min() >= 12 - 1e-9 and areas.sum() == pytest.approx(codes.size)
    assert fields(made["OUTPUT_POLYGONS"])["area_ha"] == pytest.approx(areas * PIXEL_HA, rel=1e-5)


def test_another_tools_map_joins_at_corners_if_asked():
    diagonal = {"INPUT": raster(np.eye(4, dtype=np.uint8), 0), "OUTPUT_POLYGONS": True}
    assert run("exportclasses", **diagonal)["POLYGON_COUNT"] == 4
    assert run("exportclasses", **diagonal, CONTIGUITY="queen")["POLYGON_COUNT"] == 1


@pytest.mark.parametrize("idle", [{"SIMPLIFY": 1}, {"CONTIGUITY": "queen"}, {"ZONE_FIELD": "n"}])
def test_a_setting_that_would_do_nothing_is_refused(idle):
    assert next(iter(idle)) in refusal("exportclasses", INPUT=raster(NOISE), **idle)


def test_a_geopackage_has_its_index_and_extent():
    path = run("exportclasses", INPUT=raster(NOISE), OUTPUT_POLYGONS='it\'s "odd".gpkg')
    path, count = path["OUTPUT_POLYGONS"], path["POLYGON_COUNT"]
    database = sqlite3.connect(path)
    contents = database.execute("SELECT min_x, max_y, max_x FROM gpkg_contents LIMIT 1").fetchall()
    indexed = database.execute('SELECT count(*) FROM "rtree_it\'s ""odd""_geom"').fetchall()
    counted = database.execute("SELECT feature_count FROM gpkg_ogr_contents LIMIT 1").fetchall()
    database.close()
    assert (contents[0], indexed[0], counted[0]) == ((WEST, NORTH, WEST + 450), (count,), (count,))


def test_the_table_and_the_polygons_join_a_geopackage():
    package = vector([box(0, 0, 5, 5)], n=[5])
    made = run(
        "exportclasses",
        INPUT=raster(NOISE),
        ZONES=package,
        OUTPUT=f"{package}|layername=areas",
        OUTPUT_POLYGONS=f"{package}|layername=patches",
    )
    assert len(shapes(made["OUTPUT_POLYGONS"])) == made["POLYGON_COUNT"]
    assert set(fields(made["OUTPUT"])["zone"]) == {1}
    assert fields(f"{package}|layername=layer")["n"] == [5]


def test_names_stay_text():
    given = {"INPUT": raster(NOISE, 0), "SCHEME": text_file(SCHEME), "OUTPUT_HTML": True}
    zones = vector([box(0, 0, 9, 9), box(90, 0)], name=['地图, "a"', "@b"])
    given.update(ZONES=zones, ZONE_FIELD="name")
    made = run("exportclasses", **given, OUTPUT=fresh(".csv"), OUTPUT_POLYGONS=fresh(".csv"))
    table = fields(made["OUTPUT"])
    assert (table["zone"], table["code"][:3]) == (['地图, "a"'] * 3 + ["'@b"], ["1", "2", "3"])
    for name in ("OUTPUT", "OUTPUT_POLYGONS"):
        assert ",=1+1" not in Path(made[name]).read_text("utf-8")
    assert "<u>" not in report(made)


def test_polygons_look_like_the_map_and_know_what_taught_it():
    training_sites = {"SITES": stripe_sites(), "CLASS_FIELD": "cover"}
    layer = QgsRasterLayer(
        run("labelraster", INPUT=raster(landscape()[1]), **training_sites)["OUTPUT"]
    )
    classes = layer.renderer().classes()
    classes[0].color = QColor("#123456")
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))
    _, loaded = load("exportclasses", ["OUTPUT", "OUTPUT_POLYGONS"], INPUT=layer)
    polygons = loaded["Class polygons"]
    assert legend_rows(polygons) == legend_rows(layer)
    assessed = run("accuracyvector", INPUT=polygons, MAP_FIELD="name", **training_sites)
    assert (assessed["OVERALL"], assessed["INDEPENDENT"]) == (1, False)
    QgsProject.instance().clear()


def test_unclassified_is_a_row_and_many_regions_need_no_legend():
    scheme = text_file("code,name\n1,forest\n2,Unclassified")
    made = run("exportclasses", INPUT=raster([[1, 2, 2]]), SCHEME=scheme)
    assert fields(made["OUTPUT"])["name"] == ["forest", "Unclassified"]
    regions = raster(np.arange(900).reshape(30, 30).repeat(3, 0).repeat(3, 1))
    made = run("exportclasses", INPUT=regions, OUTPUT_POLYGONS=True, OUTPUT_HTML=True)
    assert sorted(fields(made["OUTPUT_POLYGONS"])["code"]) == list(range(900))


@pytest.mark.parametrize("limit", ["MAX_POLYGONS", "MAX_OPEN_CORNERS"])
def test_too_many_polygons_or_corners_are_refused(limit, monkeypatch):
    monkeypatch.setattr(seams, "TILE", (5, 5))
    monkeypatch.setattr(tracing, limit, 10)
    message = refusal("exportclasses", INPUT=raster(NOISE), OUTPUT_POLYGONS=True)
    assert "Remove the map's islands first" in message


def test_the_report_shows_the_zones_that_lie_on_the_map():
    shapes = [*(box(100 + at, 0) for at in range(70)), box(0, 0, 2, 1)]
    zones = vector(shapes, name=["far"] * 70 + ["near"])
    given = {"INPUT": raster([[1, 2]]), "ZONES": zones, "ZONE_FIELD": "name"}
    page = report(run("exportclasses", **given, OUTPUT_HTML=True))
    assert 'title="near / Total: 0.180"' in page and "far / Total" not in page


@pytest.mark.parametrize("full", [255, 65_535])
def test_another_tools_colours_of_8_or_16_bits(full):
    table = gdal.RasterAttributeTable()
    table.CreateColumn("Value", gdal.GFT_Integer, gdal.GFU_MinMax)
    table.SetValueAsInt(0, 0, 1)
    for column, (channel, share) in enumerate({"Red": 0.2, "Green": 0.8, "Blue": 0}.items(), 1):
        table.CreateColumn(channel, gdal.GFT_Integer, getattr(gdal, f"GFU_{channel}"))
        table.SetValueAsInt(0, column, round(share * full))
    with gdal.Open(path := raster(np.ones((3, 3), np.uint8)), gdal.GA_Update) as dataset:
        dataset.GetRasterBand(1).SetDefaultRAT(table)
    with gdal.Open(run("cleanraster", INPUT=path)["OUTPUT"]) as cleaned:
        assert cleaned.GetRasterBand(1).GetColorTable().GetColorEntry(1) == (51, 204, 0, 255)


def test_a_polygon_map_gives_what_its_raster_does():
    zones = vector([polygon((0.3, 0.2), (9.6, 1.7), (4.2, 11.1)), box(12.5, -4, 10, 8)], n=[1, 2])
    maps = (
        {"INPUT": raster(NOISE, 0)},
        {"INPUT": cells(k=np.where(NOISE, NOISE, None)), "MAP_FIELD": "k"},
    )
    for options in ({"OUTPUT_POLYGONS": True}, {"ZONES": zones, "OUTPUT_HTML": True}):
        runs = [run("exportclasses", **given, **options) for given in maps]
        of_raster, of_polygons = (fields(results["OUTPUT"]) for results in runs)
        for column in of_raster.keys() - {"pixels", "name"}:
            assert of_polygons[column] == pytest.approx(of_raster[column], rel=1e-4)
        assert runs[0]["POLYGON_COUNT"] == runs[1]["POLYGON_COUNT"]


def test_a_polygon_map_has_its_exact_areas_and_names():
    drawn = [
        polygon((0, 0), (3, 0), (0, 1)),
        polygon((3, 0), (3, 1), (0, 1)),
        box(5, 0, 0.5),
        box(7, 0),
    ]
    layer = vector(drawn, cover=["forest", "Forest", "unclassified", None])
    made = run("exportclasses", INPUT=layer, MAP_FIELD="cover", OUTPUT_POLYGONS=True)
    for output in ("OUTPUT", "OUTPUT_POLYGONS"):
        table = fields(made[output])
        expected = {"Forest": 3 * PIXEL_HA, "Unclassified": PIXEL_HA / 2}
        assert dict(zip(table["name"], table["area_ha"])) == pytest.approx(expected)
    assert "Type its class field" in refusal("exportclasses", INPUT=layer)
    assert "has no fields" in refusal("exportclasses", INPUT=raster(NOISE), MAP_FIELD="cover")
    given = {"INPUT": layer, "MAP_FIELD": "cover", "OUTPUT_POLYGONS": True}
    assert "about pixels" in refusal("exportclasses", **given, SIMPLIFY=1)
