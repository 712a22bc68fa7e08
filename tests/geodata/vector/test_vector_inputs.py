"""What is made of users' sites and polygons, against known answers."""

import csv
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    COVERS,
    NORTH,
    UTM,
    WEST,
    box,
    cells,
    fields,
    fresh,
    landscape,
    named_pixels,
    nodata_of,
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
    xy,
)
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)

from landclass.core.accuracy.error_matrix import ErrorMatrix
from landclass.core.monitor import SILENT
from landclass.geodata.output.vector_writer import VectorResult

IMAGE, TRUTH = landscape()


def train(name, sites, field="cover", **options):
    """The class of each of the three stripes, by one of the algorithms that learn from sites."""
    options = {"SITES": sites, "CLASS_FIELD": field, **options}
    if name == "labelvector":
        stripes = vector([box(20 * i, 0, 20, 60) for i in range(3)], k=[1, 2, 3])
        made = run(name, INPUT=stripes, CLUSTER_FIELD="k", **options)
        return [str(value) for value in fields(made["OUTPUT"])["class"]], made
    made = run(
        name, INPUT=[raster(IMAGE)] if name == "bayesfusion" else raster(TRUTH + 1), **options
    )
    return named_pixels(made["OUTPUT"])[30, 10::20].tolist(), made


def converted(source, options, ending=".gpkg"):
    path = fresh(ending)
    gdal.VectorTranslate(path, source, options=options).Close()
    return path


def from_csv():
    rows = "".join(
        f"{WEST + 300 + 600 * i},{NORTH - 90 * j},{COVERS[i]}\n"
        for i in range(3)
        for j in range(1, 9)
    )
    uri = Path(text_file("x,y,cover\n" + rows)).as_uri()
    return QgsVectorLayer(f"{uri}?xField=x&yField=y&crs=EPSG:{UTM}", "sites", "delimitedtext")


def circles():
    ends = [(xy(20 * i + 5, 9), xy(20 * i + 15, 9)) for i in range(3)]
    return vector([f"CURVEPOLYGON (CIRCULARSTRING ({a}, {b}, {a}))" for a, b in ends], cover=COVERS)


SITES = {
    "another CRS": lambda: converted(stripe_sites(), "-t_srs EPSG:4326"),
    "multipart with Z and M": lambda: converted(stripe_sites(), "-nlt MULTIPOLYGON -dim XYZM"),
    "curved": circles,
    "CSV": from_csv,
    "smaller than a pixel": lambda: vector(
        [box(20 * i + 5.1, 5.1, 0.2, 0.2) for i in range(3)], cover=COVERS
    ),
}
LEARNERS = ["labelraster", "labelvector", "bayesfusion"]


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("kind", SITES)
def test_any_kind_of_site_trains_and_tests(kind, name):
    sites = SITES[kind]()
    classes, made = train(name, sites)
    assert classes == list(COVERS)
    assess = "accuracyvector" if name == "labelvector" else "accuracyraster"
    tested = run(assess, INPUT=made["OUTPUT"], MAP_FIELD="class", SITES=sites, CLASS_FIELD="cover")
    assert tested["OVERALL"] > 0.99
    assert tested["INDEPENDENT"] is False


@pytest.mark.parametrize("name", LEARNERS)
def test_spellings_are_one_class(name):
    shapes = [box(5, row, 3, 3) for row in (0, 10, 20, 30)] + [box(25, 0, 5, 5), box(45, 0, 5, 5)]
    classes, made = train(
        name, vector(shapes, cover=["forest ", "Forest", "FOREST", "Forest", "город", "水"])
    )
    assert classes == ["Forest", "город", "水"]
    assert "are taken as one class, “Forest”" in made["log"]


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(
    "codes", [(0, 255, 254), (0, -1, 256), (70000, 0, 3), (3.0, 1.0, 0.0), ("3", "0", "12.0")]
)
def test_codes_survive(name, codes):
    classes, made = train(name, stripe_sites(classes=codes))
    expected = [int(float(code)) for code in codes]
    assert classes == list(map(str, expected))
    if name != "labelvector":
        assert pixels(made["OUTPUT"])[30, 10::20].tolist() == expected
        assert nodata_of(made["OUTPUT"]) not in expected
        cleaned = run("cleanraster", INPUT=made["OUTPUT"])["OUTPUT"]
        assert (
            run(
                "accuracyraster",
                INPUT=cleaned,
                SITES=stripe_sites((40,), expected),
                CLASS_FIELD="cover",
            )["OVERALL"]
            == 1
        )


def test_reference_class_that_is_the_maps_nodata():
    layer = QgsRasterLayer(raster(TRUTH, 0))
    given = {"INPUT": layer, "SITES": stripe_sites(classes=(0, 1, 2)), "CLASS_FIELD": "cover"}
    message = refusal("accuracyraster", **given)
    assert "class 0 is the nodata value" in message and "3 of its sites" in message
    layer.dataProvider().setUseSourceNoDataValue(1, False)
    assert fields(run("accuracyraster", **given)["OUTPUT"])["producers"] == [1, 1, 1]

    # In a reference raster, the same code is more often an empty border that has no tag.
    made = run("accuracyraster", INPUT=raster(TRUTH, 0), REFERENCE=raster(TRUTH), OUTPUT_HTML=True)
    for text in (made["log"], report(made)):
        assert "class 0 is the nodata value" in text and "1,200 of its pixels" in text


def test_test_sites_match_by_name_and_never_by_made_up_codes():
    layer = train("labelraster", stripe_sites())[1]["OUTPUT"]
    options = {"INPUT": layer, "CLASS_FIELD": "cover"}
    made = run(
        "accuracyraster",
        SITES=vector([box(45, 40), box(25, 40)], cover=["WATER", "bog"]),
        **options,
    )
    table = fields(made["OUTPUT"])
    assert dict(zip(table["class"], table["producers"])) == {
        "forest": None,
        "urban": None,
        "water": 1,
        "bog": 0,
    }
    assert made["CLASS_MEAN"] == 0.5
    assert "trained with class names" in refusal(
        "accuracyraster", SITES=stripe_sites((40,), (1, 2, 3)), **options
    )
    assert "forest, urban, water; the second has x, y, z" in refusal(
        "accuracyraster", SITES=stripe_sites((40,), "xyz"), **options
    )


def test_unusable_sites_are_counted_with_their_ids():
    layer = raster(np.where(TRUTH == 2, 9, TRUTH), 9)
    sites = vector([box(1, 1), box(2, 2), None, box(45, 1), box(25, 1)], cover=[0, None, 0, 2, 1])
    log = run("accuracyraster", INPUT=layer, SITES=sites, CLASS_FIELD="cover")["log"]
    assert all(f"left out: ids {number}." in log for number in (2, 3, 4))
    assert "no site of “2”" in log


@pytest.mark.parametrize("name", ["accuracyraster", "accuracyvector"])
def test_overlapping_sites(name):
    sites = vector([box(0, 0, 4), box(2, 0, 4), box(5, 0, 3)], cover=[1, 1, 2])
    layer = (
        raster(np.ones((1, 8), int))
        if name == "accuracyraster"
        else vector([box(0, 0, 8)], kind=[1])
    )
    made = run(name, INPUT=layer, MAP_FIELD="kind", SITES=sites, CLASS_FIELD="cover")
    assert made["OVERALL"] == pytest.approx(5 / 7, rel=1e-5)
    assert "different classes" in made["log"]
    points = vector([point(column, 0) for column in (0, 0, 1, 1, 2)], cover=[1, 1, 1, 2, 2])
    assert (
        run(name, INPUT=layer, MAP_FIELD="kind", SITES=points, CLASS_FIELD="cover")["OVERALL"]
        == 0.5
    )


@pytest.mark.parametrize("ending", [".gpkg", ".shp"])
def test_polygons_keep_their_record_through_export(ending):
    made = train("labelvector", stripe_sites(range(0, 40, 5)))[1]
    exported = converted(made["OUTPUT"], "-t_srs EPSG:3857", ending)
    tested = run(
        "accuracyvector",
        INPUT=exported,
        MAP_FIELD="class",
        SITES=stripe_sites(),
        CLASS_FIELD="cover",
    )
    assert tested["INDEPENDENT"] is False


def test_means_weigh_by_area_even_within_a_pixel():
    layer = vector([box(0.5, 0, 1.25), box(2.2, 0.2, 0.1, 0.1), point(1, 0), box(9, 9)])
    made = run(
        "kmeansvector", INPUT=layer, RASTERS=[raster([[10, 20, 70]], names=["v"])], CLUSTERS=2
    )
    assert fields(made["OUTPUT"])["mean_v"] == pytest.approx([16, 70, 20, None])


def test_a_bow_tie_keeps_its_area_and_its_geometry():
    tie = polygon((0, 0), (2, 2), (2, 0), (0, 2))
    context = QgsProcessingContext()
    context.setInvalidGeometryCheck(Qgis.InvalidGeometryCheck.AbortOnInvalid)
    made = run(
        "regionsvector",
        INPUT=vector([tie, box(2, 0, 2, 2)]),
        RASTERS=[raster([[1, 5, 9, 9]] * 2, names=["v"])],
        REGIONS=1,
        OUTPUT_REGIONS=True,
        context=context,
    )
    assert fields(made["OUTPUT"])["mean_v"] == [3, 9]
    assert fields(made["OUTPUT_REGIONS"])["area_ha"] == pytest.approx([0.54], rel=1e-3)
    assert not next(QgsVectorLayer(made["OUTPUT"]).getFeatures()).geometry().isGeosValid()


@pytest.mark.parametrize(
    ("name", "field"), [("kmeansvector", "cluster"), ("regionsvector", "region")]
)
def test_null_and_useless_fields(name, field):
    layer = vector(
        [*(box(i, 0) for i in range(5))],
        v=[1.0, 1.1, 9.0, 9.1, None],
        void=[None] * 5,
        flat=[3] * 5,
    )
    made = run(
        name, INPUT=layer, FIELDS=["v", "void", "flat"], CLUSTERS=2, REGIONS=2, OUTPUT_HTML=True
    )
    assert fields(made["OUTPUT"])[field] == [1, 1, 2, 2, 2 if name == "regionsvector" else None]
    assert "“void” has no value" in made["log"]
    assert "“flat” is constant" in made["log"]
    assert "no field “typo”" in refusal(name, INPUT=layer, FIELDS=["typo"])


def test_selection_filter_and_unsaved_edits_are_honoured():
    layer = QgsVectorLayer(cells(v=[[1, 2, 3, 4, 5]]), "units")
    QgsProject.instance().addMapLayer(layer)
    layer.setSubsetString("v > 1")
    layer.startEditing()
    layer.changeAttributeValue(2, layer.fields().indexOf("v"), 20)
    assert fields(run("regionsvector", INPUT=layer, FIELDS=["v"], REGIONS=2)["OUTPUT"])["v"] == [
        20,
        3,
        4,
        5,
    ]
    layer.selectByIds([2, 3])
    chosen = QgsProcessingFeatureSourceDefinition(layer.id(), True)
    assert sorted(
        fields(run("kmeansvector", INPUT=chosen, FIELDS=["v"], CLUSTERS=2)["OUTPUT"])["v"]
    ) == [3, 20]
    layer.rollBack()
    QgsProject.instance().clear()


@pytest.mark.parametrize("ending", [".gpkg", ".shp", ".geojson", "memory:"])
@pytest.mark.parametrize("ids", [[7, 7, 7], [9, 5, 1], ["x", "y", "z"]])
def test_no_field_is_overwritten_or_dropped(ending, ids):
    layer = cells(
        fid=[ids], Region=[list("abc")], a_long_name_1=[[1.0, 2, 9]], a_long_name_2=[[4.0, 5, 6]]
    )
    made = run(
        "regionsvector",
        INPUT=layer,
        FIELDS=["a_long_name_1"],
        REGIONS=2,
        OUTPUT=fresh(ending) if "." in ending else ending,
    )
    table = fields(made["OUTPUT"])
    assert (table["fid"], table["Region"], table[made["FIELD"]]) == (ids, list("abc"), [1, 1, 2])
    assert [1, 2, 9] in table.values()
    assert [4, 5, 6] in table.values()


def test_users_text_stays_text():
    names = ("<b>x</b>", "=1+1", "a\"b'c")
    sites = vector(
        [box(20 * i + 5, r, 5, 5) for i in range(3) for r in (2, 12)],
        **{"<i>": np.repeat(names, 2)},
    )
    _, made = train("labelraster", sites, "<i>", OUTPUT_TABLE=fresh(".csv"), OUTPUT_HTML=True)
    with open(made["OUTPUT_TABLE"], encoding="utf-8") as file:
        assert [row["class"] for row in csv.DictReader(file)] == ["<b>x</b>", "'=1+1", "a\"b'c"]
    again = run("labelraster", INPUT=raster(TRUTH + 1), LABELS=made["OUTPUT_TABLE"])
    assert named_pixels(again["OUTPUT"])[0, 10::20].tolist() == list(names)
    options = {"SITES": sites, "CLASS_FIELD": "<i>", "OUTPUT_HTML": True}
    fused = run("bayesfusion", INPUT=[raster(IMAGE, names=["<i>", "b", "c"])], **options)
    for results in (made, fused, run("accuracyraster", INPUT=made["OUTPUT"], **options)):
        assert "&lt;b&gt;x" in report(results)
        assert "<b>x" not in report(results)
        assert "<i>" not in report(results)


def test_counts_above_two_billion():
    matrix = ErrorMatrix.of(
        np.array([0, 1, 0]), np.array([0, 1, 1]), np.array([3, 3, 2]) * 2**31, 2
    )
    assert matrix.kappa == pytest.approx(9 / 17)
    path = Path(fresh(".gpkg"))
    VectorResult({"count": np.array([2**33])}).write(path, "counts", SILENT)
    assert fields(str(path))["count"] == [2**33]


@pytest.mark.parametrize("ending", [".gpkg", ".shp", ".geojson", ".fgb", ".gml"])
@pytest.mark.parametrize("shapes", [(point, "POINT EMPTY"), (box, "POLYGON EMPTY")])
def test_an_empty_shape_is_not_taken_for_a_damaged_file(ending, shapes):
    shape, empty = shapes
    sites = vector([shape(1, 1), empty, None, shape(30, 1)], cover=[1, 1, 1, 2])
    sites = converted(sites, "-lco SPATIAL_INDEX=NO" * (ending == ".fgb"), ending)
    made = run("accuracyraster", INPUT=raster(TRUTH + 1), SITES=sites, CLASS_FIELD="cover")
    assert made["OVERALL"] == 1
    assert "2 of the sites have no shape" in made["log"]


@pytest.mark.parametrize(
    ("kind", "shapes"),
    [("Point", ("[1,1]", "[]")), ("Polygon", ("[[[0,0],[1,0],[1,1],[0,0]]]", "[[]]"))],
)
def test_nor_is_one_as_web_tools_write_it(kind, shapes):
    rows = [f'"geometry":{{"type":"{kind}","coordinates":{shape}}}' for shape in shapes]
    rows = [f'{{"type":"Feature","properties":{{"v":{v}}},{row}}}' for v, row in enumerate(rows)]
    path = text_file(f'{{"type":"FeatureCollection","features":[{",".join(rows)}]}}', ".geojson")
    made = run("kmeansvector", INPUT=path, FIELDS=["v"], CLUSTERS=2, OUTPUT="memory:")
    assert fields(made["OUTPUT"])["cluster"] == [1, 2]
