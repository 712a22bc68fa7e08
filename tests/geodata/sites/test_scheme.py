"""Codes, names and colours, wherever the user keeps them, and classes that were mistyped."""

import numpy as np
import pytest
from helpers import (
    COVERS,
    box,
    fields,
    legend_of,
    named_pixels,
    pixels,
    raster,
    refusal,
    run,
    stripe_sites,
    text_file,
    vector,
)
from osgeo import gdal
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsSymbol,
    QgsVectorLayer,
)
from roles import ASSESSORS, LEARNERS, arguments, play
from toolbox import legend_rows
from usual import IMAGE, TRUTH

from landclass.core.legend import Legend
from landclass.geodata.sites.scheme import read_scheme, write_scheme

CODES, COLOURS = (30, 10, 20), ("#112233", "#445566", "#778899")
LEGEND = dict(zip(CODES, COVERS))
TABLE = "code,name,colour\n30,forest,#112233\n10,urban,445566\n20,water,119 136 153\n40,snow,\n"
MAKERS = ["labelraster.SITES", "bayesfusion.SITES", "classifyraster.SITES"]


def label(sites, field="cover", **options):
    return run("labelraster", INPUT=raster(TRUTH + 1), SITES=sites, CLASS_FIELD=field, **options)


@pytest.mark.parametrize("role", MAKERS)
@pytest.mark.parametrize("classes", [CODES, COVERS])
def test_a_table_gives_codes_names_and_colours(role, classes):
    made = play(role, stripe_sites(classes=classes), SCHEME=text_file(TABLE), OUTPUT_HTML=None)
    assert pixels(made["OUTPUT"])[30, 10::20].tolist() == list(CODES)
    assert legend_rows(QgsRasterLayer(made["OUTPUT"])) == dict(zip(COVERS, COLOURS))


@pytest.mark.parametrize("field", ["id", "label"])
def test_fields_beside_each_other_are_a_scheme_whose_codes_outlast_a_class(field):
    sites = stripe_sites(classes="xxx", id=np.repeat(CODES, 3), label=np.repeat(COVERS, 3))
    assert legend_of(label(sites, field)["OUTPUT"]) == LEGEND
    fewer = QgsVectorLayer(f"{sites}|subset=id <> 10")
    assert {30: "forest", 20: "water"}.items() <= legend_of(label(fewer, field)["OUTPUT"]).items()


def test_fields_that_only_happen_to_be_there_are_none():
    sites = stripe_sites((2,), (7, 8, 9), name=["yew", "oak", "fir"])
    assert legend_of(label(sites)["OUTPUT"]) == {7: "7", 8: "8", 9: "9"}
    sites = stripe_sites((2,), site_id=[4, 5, 6])
    assert legend_of(label(sites)["OUTPUT"]) == dict(enumerate(COVERS, 1))


def test_the_labels_of_a_style_name_the_codes():
    sites = QgsVectorLayer(stripe_sites(classes=CODES))
    symbols = [QgsSymbol.defaultSymbol(sites.geometryType()) for _ in CODES]
    categories = list(map(QgsRendererCategory, CODES, symbols, COVERS))
    sites.setRenderer(QgsCategorizedSymbolRenderer("cover", categories))
    assert legend_of(label(sites)["OUTPUT"]) == LEGEND


def test_a_scheme_kept_with_a_layer_is_found_in_its_file_too():
    path = stripe_sites(macro=np.repeat([10, 10, 20], 3))
    sites, kept = QgsVectorLayer(path), Legend(CODES, COVERS, colours=COLOURS)
    write_scheme(sites, kept, ["cover"])
    assert read_scheme(sites) == (kept, ["cover"])
    assert legend_of(label(sites, "macro")["OUTPUT"]) == {10: "10", 20: "20"}
    sites.saveStyleToDatabase("kept", "", True, "")
    assert legend_rows(QgsRasterLayer(label(path)["OUTPUT"])) == dict(zip(COVERS, COLOURS))


def test_the_split_passes_a_scheme_on():
    split = run("splitsites", INPUT=stripe_sites(), CLASS_FIELD="cover", SCHEME=text_file(TABLE))
    made = label(split["OUTPUT_TRAIN"])["OUTPUT"]
    assert legend_of(made) == LEGEND
    assert legend_rows(QgsRasterLayer(made)) == dict(zip(COVERS, COLOURS))


def test_own_labels_and_polygons_follow_the_scheme():
    own = {
        "LABELS": text_file("cluster,class\n1,snow\n2,10\n3,water\n"),
        "SCHEME": text_file(TABLE),
    }
    made = run("labelraster", INPUT=raster(TRUTH + 1), **own)
    assert legend_of(made["OUTPUT"]) == {10: "urban", 20: "water", 40: "snow"}
    named = play("labelvector.SITES", stripe_sites(), SCHEME=text_file(TABLE))
    assert fields(named["OUTPUT"])["class"][:3] == list(COVERS)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,forest,\n1,urban,", "row 3: the code 1 is given twice"),
        ("1,forest,\n2,Forest,", "row 3: “Forest” has two codes"),
        ("1.5,forest,", "“1.5” is not a code"),
        ("1,forest,8000", "“8000” is not a colour"),
        ("1,bog,", "none of the classes in “cover”"),
    ],
)
def test_a_faulty_scheme_names_the_cause(rows, cause):
    scheme = text_file(f"code,name,colour\n{rows}\n")
    assert cause in refusal("splitsites", INPUT=stripe_sites(), CLASS_FIELD="cover", SCHEME=scheme)


def test_tiles_keep_their_legend_in_a_vrt_and_get_it_back_after_a_merge():
    tiles = [label(stripe_sites(rows), SCHEME=text_file(TABLE))["OUTPUT"] for rows in ([2], [12])]
    gdal.BuildVRT("tiles.vrt", tiles).Close()
    tested = {"SITES": stripe_sites((2, 12, 40)), "CLASS_FIELD": "cover"}
    made = run("accuracyraster", INPUT="tiles.vrt", **tested)
    assert (made["OVERALL"], made["INDEPENDENT"]) == (1, True)
    assert "6 of the sites overlap" in made["log"]
    merged = raster(pixels(tiles[0]))
    assert "Give it a class scheme" in refusal("accuracyraster", INPUT=merged, **tested)
    assert run("accuracyraster", INPUT=merged, SCHEME=text_file(TABLE), **tested)["OVERALL"] == 1
    others = [label(stripe_sites(classes=names))["OUTPUT"] for names in ("abc", "bcd")]
    gdal.BuildVRT("clash.vrt", others).Close()
    assert "code 1 to both “a” and “b”" in refusal("accuracyraster", INPUT="clash.vrt", **tested)


@pytest.mark.parametrize(
    ("classes", "slip", "names"), [(("30", "10", "20"), "3O", None), (COVERS, "forrest", COVERS)]
)
def test_one_mistyped_site_is_kept_and_changes_nothing_else(classes, slip, names):
    shapes = [box(20 * stripe + 5, row, 5, 5) for stripe in range(3) for row in (2, 12, 22)]
    sites = vector(shapes, cover=[slip, *np.repeat(classes, 3).tolist()[1:]])
    made = run("bayesfusion", INPUT=[raster(IMAGE)], SITES=sites, CLASS_FIELD="cover")
    legend = legend_of(made["OUTPUT"])
    assert set(legend.values()) == {*classes, slip}
    assert names or {code: str(code) for code in CODES}.items() <= legend.items()
    assert np.all(named_pixels(made["OUTPUT"])[:, 20:] == np.array(classes)[TRUTH[:, 20:]])
    assert f"“{slip}” is kept as a class of its own, but looks like a slip" in made["log"]
    assert "ids 1." in made["log"]


@pytest.mark.parametrize("role", [*LEARNERS, *ASSESSORS, "splitsites.INPUT"])
def test_a_field_of_measurements_is_no_class_field(role):
    name, parameters = arguments(role, stripe_sites(classes=(0.12, 0.5, 0.97)))
    assert "holds measurements" in refusal(name, **parameters)


@pytest.mark.parametrize("role", [*LEARNERS, *ASSESSORS, "splitsites.INPUT"])
def test_names_in_the_wrong_encoding_are_not_merged(role):
    rows = f'WKT,cover\n"{box(5, 5)}",лес\n"{box(25, 5)}",луг\n'
    name, parameters = arguments(role, text_file(rows.encode("cp1251")))
    assert "in the encoding UTF-8" in refusal(name, **parameters)


def test_north_carolina_by_id_has_its_names(data):
    folder = data / "nc-landsat7"
    made = run(
        "labelraster",
        INPUT=str(folder / "strata.tif"),
        SITES=str(folder / "landsat96_polygons.shp"),
        CLASS_FIELD="id",
    )
    assert legend_of(made["OUTPUT"])[6] == "water"
    assert legend_rows(QgsRasterLayer(made["OUTPUT"]))["water"] == "#2b7bba"
