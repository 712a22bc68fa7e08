"""Each kind of sites and of polygons that users bring, in every algorithm that reads them."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from helpers import COVERS, UTM, box, fields, fresh, point, polygon, raster, refusal, report, vector
from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsFeature,
    QgsGeometry,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
)
from roles import ASSESSORS, LEARNERS, POLYGONS, arguments, assert_alike, outcome, play
from usual import IMAGE, UNIT_FIELDS, UNIT_SHAPES

pytestmark = pytest.mark.sampled

SITES = [*LEARNERS, *ASSESSORS]
SITE_SHAPES = [box(20 * stripe + 5, row, 5, 5) for stripe in range(3) for row in (2, 14, 26, 50)]


@pytest.fixture(autouse=True)
def empty_project():
    yield
    QgsProject.instance().clear()


def table_for(role):
    """The shapes and the fields of the usual layer in this role."""
    if role in POLYGONS:
        return UNIT_SHAPES, UNIT_FIELDS
    classes = COVERS if role in LEARNERS else (1, 2, 3)
    return SITE_SHAPES, {"uid": list(range(12)), "cover": np.repeat(classes, 4).tolist()}


def converted(options, ending=".gpkg"):
    def make(shapes, columns):
        gdal.VectorTranslate(
            path := fresh(ending), vector(shapes, **columns), options=options
        ).Close()
        return path

    return make


def with_a_stray(shapes, columns):
    """A layer in the project with one feature too many, and that feature's id."""
    more = {name: [*values, 99 if name == "uid" else values[0]] for name, values in columns.items()}
    layer = QgsVectorLayer(vector([*shapes, box(30, 40, 9, 9)], **more), "layer")
    return QgsProject.instance().addMapLayer(layer), len(shapes) + 1


def selected(shapes, columns):
    layer, stray = with_a_stray(shapes, columns)
    layer.selectByIds(list(range(1, stray)))
    return QgsProcessingFeatureSourceDefinition(layer.id(), True)


def filtered(shapes, columns):
    layer, _ = with_a_stray(shapes, columns)
    layer.setSubsetString("uid < 99")
    return layer


def filtered_in_the_dialog(shapes, columns):
    part = QgsProcessingFeatureSourceDefinition(with_a_stray(shapes, columns)[0].id())
    part.filterExpression = "uid < 99"
    return part


def limited(shapes, columns):
    return QgsProcessingFeatureSourceDefinition(
        with_a_stray(shapes, columns)[0].id(), False, len(shapes)
    )


def unsaved(shapes, columns):
    layer, stray = with_a_stray(shapes[:-1], {name: v[:-1] for name, v in columns.items()})
    layer.startEditing()
    layer.deleteFeature(stray)
    added = QgsFeature(layer.fields())
    added.setGeometry(QgsGeometry.fromWkt(shapes[-1]))
    added.setAttributes(["Autogenerate", *(values[-1] for values in columns.values())])
    layer.addFeature(added)
    return layer


def as_csv(shapes, columns):
    lines = [
        ";".join(map(str, row)) for row in [("wkt", *columns), *zip(shapes, *columns.values())]
    ]
    (path := Path(fresh(".csv"))).write_text("\n".join(lines))
    uri = f"{path.as_uri()}?delimiter=;&wktField=wkt&crs=EPSG:{UTM}"
    return QgsVectorLayer(uri, "layer", "delimitedtext")


def invalid(shapes, columns):
    """Each ring gets a spike of no width."""
    spiked = [
        shape.replace("))", f", 499000 5001000, {shape[10:].split(',')[0]}))") for shape in shapes
    ]
    return vector(spiked, **columns)


SAME_LAYER = {
    "another CRS": converted("-t_srs EPSG:3035"),
    "degrees": converted("-t_srs EPSG:4326"),
    "multipart with Z and M": converted("-nlt MULTIPOLYGON -dim XYZM"),
    "a curved type": converted("-nlt CURVEPOLYGON"),
    "a multipart curved type": converted("-nlt MULTISURFACE"),
    "Shapefile": converted("", " åäö, тест 地图.shp"),
    "SpatiaLite": converted("-f SQLite -dsco SPATIALITE=YES", ".sqlite"),
    "CSV": as_csv,
    "invalid": invalid,
    "selected": selected,
    "filtered": filtered,
    "filtered in the dialog": filtered_in_the_dialog,
    "limited": limited,
    "unsaved edits": unsaved,
}


def strict():
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    context.setInvalidGeometryCheck(Qgis.InvalidGeometryCheck.AbortOnInvalid)
    return context


def result(role, layer, **options):
    if role in POLYGONS:
        options = {"RASTERS": [raster(IMAGE)], **options}
    # The merge table holds the features' ids, which differ from one format to another.
    return outcome(play(role, layer, context=strict(), **options), ("OUTPUT_TREE", "ogc_fid"))


@cache
def usual(role):
    shapes, columns = table_for(role)
    return result(role, vector(shapes, **columns))


@pytest.mark.parametrize("role", [*SITES, *POLYGONS])
def test_the_comparison_notices_a_stray_feature(role):
    with pytest.raises(AssertionError):
        assert_alike(result(role, with_a_stray(*table_for(role))[0]), usual(role))


@pytest.mark.parametrize("role", [*SITES, *POLYGONS])
@pytest.mark.parametrize("kind", SAME_LAYER)
def test_the_same_layer_given_another_way(kind, role):
    assert_alike(result(role, SAME_LAYER[kind](*table_for(role))), usual(role), 1e-4)


@pytest.mark.parametrize("role", ["kmeansraster.MASK", "regionsraster.ZONES", "splitsites.INPUT"])
@pytest.mark.parametrize("kind", SAME_LAYER)
def test_masks_zones_and_sites_to_split(kind, role):
    shapes, columns = table_for(role)
    found, expected = (
        outcome(play(role, make(shapes, columns), context=strict()), ["ogc_fid", "split_from"])
        for make in (SAME_LAYER[kind], converted(""))
    )
    assert_alike(found, expected)


@pytest.mark.parametrize("role", POLYGONS)
def test_shuffled_polygons(role):
    order = np.random.default_rng(0).permutation(len(UNIT_SHAPES))
    columns = {name: np.array(values)[order] for name, values in UNIT_FIELDS.items()}
    assert_alike(
        result(role, vector(np.array(UNIT_SHAPES)[order].tolist(), **columns)), usual(role)
    )


@pytest.mark.parametrize("role", ["regionsvector.INPUT", "cleanvector.INPUT"])
@pytest.mark.parametrize("gap", [1e-9, 1e-3], ids=["float noise", "slivers"])
def test_borders_that_do_not_quite_meet(role, gap):
    corners = [(20 * (i % 3), 12 * (i // 3)) for i in range(15)]
    shapes = [
        polygon(
            (x, y), (x + 7, y), (x + 20 - gap, y), (x + 20 - gap, y + 12 - gap), (x, y + 12 - gap)
        )
        for x, y in corners
    ]
    assert_alike(result(role, vector(shapes, **UNIT_FIELDS)), usual(role), 1e-3)


@pytest.mark.parametrize("role", [role for role in POLYGONS if not role.startswith("accuracy")])
def test_null_and_useless_fields_are_named(role):
    gaps = {
        **UNIT_FIELDS,
        "v": [None, *UNIT_FIELDS["v"][1:]],
        "void": [None] * 15,
        "flat": [3] * 15,
    }
    made = play(role, vector(UNIT_SHAPES, **gaps), FIELDS=["v", "void", "flat"])
    for remark in ("“void” has no value", "“flat” is constant", "1 features lack a value"):
        assert remark in made["log"]
    if not role.startswith(("evaluate", "sweep")):
        assert fields(made["OUTPUT"])["v"] == gaps["v"]


@pytest.mark.parametrize(
    "role", [role for role in POLYGONS if not role.startswith(("accuracy", "evaluate", "sweep"))]
)
@pytest.mark.parametrize("ending", [".gpkg", ".shp"])
def test_fields_with_our_names_are_kept(role, ending):
    taken = dict.fromkeys(("cluster", "CLASS", "Region", "cleaned", "distance", "fid"), ["x"] * 15)
    made = play(role, vector(UNIT_SHAPES, **UNIT_FIELDS, **taken), OUTPUT=fresh(ending))
    table, plain = fields(made["OUTPUT"]), play(role, vector(UNIT_SHAPES, **UNIT_FIELDS))
    assert all(table[name] == values for name, values in taken.items())
    assert table[made["FIELD"]] == fields(plain["OUTPUT"])[plain["FIELD"]]


@pytest.mark.parametrize("role", SITES)
def test_sites_that_cannot_be_used_are_counted_and_change_nothing(role):
    shapes, columns = table_for(role)
    first, last = columns["cover"][0], columns["cover"][-1]
    more = {"uid": range(16), "cover": [*columns["cover"], None, first, last, first]}
    made = play(role, vector([*shapes, box(1, 40), None, box(900, 0), shapes[0]], **more))
    assert all(f"left out: ids {number}" in made["log"] for number in (13, 14))
    assert "under other sites, and are left out: ids 15, 16." in made["log"]
    assert_alike(
        outcome(made, ["OUTPUT_ERRORS"]),
        {key: value for key, value in usual(role).items() if key != "OUTPUT_ERRORS"},
    )


@pytest.mark.parametrize("role", [*SITES, "splitsites.INPUT"])
def test_spellings_of_a_class_are_one(role):
    shapes, columns = table_for(role)
    first = columns["cover"][0]
    others = [first.upper(), f"{first} "] if role in LEARNERS else ["1.0", " 1"]
    layer = vector(shapes, uid=columns["uid"], cover=[*others, *map(str, columns["cover"][2:])])
    found, expected = (
        outcome(play(role, one), ["cover"]) for one in (layer, vector(shapes, **columns))
    )
    assert_alike(found, expected)


@pytest.mark.parametrize("role", SITES)
def test_a_site_smaller_than_a_pixel_and_a_class_with_one_site(role):
    shapes, columns = table_for(role)
    made = play(role, vector([*shapes[:8], box(45.1, 5.1, 0.2, 0.2)], cover=columns["cover"][:9]))
    assert "left out: ids" not in made["log"]
    if role in ASSESSORS:
        assert fields(made["OUTPUT"])["producers"][2] == 1
    else:
        assert "cannot be cross-validated: “water”" in made["log"]
        if not role.startswith("sweep"):
            assert made["CV_CLASS_MEAN"] > 0.7


@pytest.mark.parametrize("role", SITES)
def test_sites_off_the_map_give_both_extents(role):
    name, parameters = arguments(role, vector([box(1000, 0), box(1001, 0)], cover=[1, 2]))
    message = refusal(name, **parameters)
    assert "x 530000 to 530060" in message
    assert "x 500000 to" in message


@pytest.mark.parametrize("role", ASSESSORS)
def test_no_class_in_common_lists_both_sets(role):
    name, parameters = arguments(role, vector([point(1, 1), point(30, 1)], cover=["bog", "fen"]))
    assert "the first has 1, 2, 3; " in (message := refusal(name, **parameters))
    assert "has bog, fen" in message


@pytest.mark.parametrize("role", [*SITES, *POLYGONS, "splitsites.INPUT"])
def test_markup_in_names_stays_text(role):
    shapes, columns = table_for(role)
    key = "k" if role in POLYGONS else "cover"
    names = {value: f"<u>{value}" for value in columns[key][-1:]}
    layer = vector(
        shapes,
        **{**columns, key: [names.get(v, str(v)) for v in columns[key]]},
        **{"<u>": columns["uid"]},
    )
    made = play(role, QgsVectorLayer(layer, "<u>"), FIELDS=["<u>"] if role in POLYGONS else ["v"])
    assert "&lt;u&gt;" in report(made)
    assert "<u>" not in report(made)


@pytest.mark.parametrize("role", [*SITES, *POLYGONS, "splitsites.INPUT", "kmeansraster.MASK"])
@pytest.mark.parametrize("part", [".shp", ".dbf"])
def test_a_truncated_shapefile_is_refused(role, part):
    path = Path(converted("", ".shp")(*table_for(role)))
    os.truncate(path.with_suffix(part), path.with_suffix(part).stat().st_size - 200)
    name, parameters = arguments(role, str(path))
    assert f"“{path.stem}” could not be read" in refusal(name, **parameters)


@pytest.mark.parametrize("role", [*LEARNERS, "splitsites.INPUT"])
def test_a_list_as_the_class(role):
    layer = QgsVectorLayer(f"Polygon?crs=EPSG:{UTM}&field=cover:string[]", "sites", "memory")
    for shape, name in zip(SITE_SHAPES, np.repeat(COVERS, 4).tolist()):
        feature = QgsFeature(layer.fields())
        feature.setGeometry(QgsGeometry.fromWkt(shape))
        feature.setAttributes([[name, "old"]])
        layer.dataProvider().addFeature(feature)
    plain = vector(SITE_SHAPES, cover=np.repeat([f"{name}, old" for name in COVERS], 4))
    found, expected = (outcome(play(role, one), ["cover"]) for one in (layer, plain))
    assert_alike(found, expected)
