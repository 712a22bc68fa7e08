"""Map sheets, read back from their layouts and drawn."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    NORTH,
    WEST,
    Log,
    box,
    cells,
    fields,
    fresh,
    point,
    raster,
    refusal,
    run,
    text_file,
    vector,
)
from qgis.core import (
    QgsLayoutExporter,
    QgsLayoutItem,
    QgsProcessingContext,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QRectF
from sampling import labelled_sample
from toolbox import algorithm, legend_labels

HALVES = np.tile(np.repeat([1, 2], [30, 10]), (50, 1))
LONG_NAMES = [
    "Mosaic of cropland and natural vegetation with scattered trees and shrubs",
    "Широколиственные и смешанные леса умеренного пояса",
    "常绿阔叶林与落叶阔叶混交林及其次生灌木丛和山地草甸地区",
    "غابات دائمة الخضرة عريضة الأوراق في المناطق الجبلية",
]


@pytest.fixture(autouse=True)
def empty_project():
    yield
    QgsProject.instance().clear()


def sheet(**parameters):
    results = run("mapsheet", **parameters)
    assert Path(results["OUTPUT"]).read_bytes().startswith(b"%PDF")
    return QgsProject.instance().layoutManager().layoutByName(results["LAYOUT"])


def table_rows(layout):
    table = layout.itemById("Accuracy by class").multiFrame()
    return [[cell.content() for cell in row] for row in table.tableContents()]


def scheme(names):
    return text_file("code,name\n" + "".join(f"{at},{n}\n" for at, n in enumerate(names, 1)))


def assessed(path, codes, ending=".gpkg"):
    rows, columns = (part.ravel()[::7] for part in np.indices(codes.shape))
    truth = codes[rows, columns]
    truth[::9] = 1
    sites = vector(list(map(point, columns, rows)), k=truth)
    given = {"SITES": sites, "CLASS_FIELD": "k", "DESIGN": "random", "OUTPUT": fresh(ending)}
    return run("accuracyraster", INPUT=path, **given)


def test_the_sheet_shows_the_map_with_its_hectares_and_survives_saving_the_project():
    names = scheme(["Vegetation", "[% 1 + 1 %]"])
    layout = sheet(INPUT=raster(HALVES), SCHEME=names, TITLE="[% 2 * 3 %]", CREDIT="USGS")
    project, name = QgsProject.instance(), layout.name()
    assert project.write(path := fresh(".qgz")) and project.read(path)
    layout = project.layoutManager().layoutByName(name)
    assert legend_labels(layout) == ["Vegetation: 135 ha", "[ % 1 + 1 %]: 45.0 ha"]
    assert "2 * 3" in layout.itemById("Title").currentText()
    assert layout.itemById("Credit").text().startswith("USGS · WGS 84 / UTM zone 33N")
    frame = layout.itemById("Map")
    assert frame.grid().enabled() and layout.itemById("North").linkedMap() == frame
    assert frame.extent().contains(WEST, NORTH) and frame.extent().contains(
        WEST + 1200, NORTH - 1500
    )
    page = QgsLayoutExporter(layout).renderPageToImage(0, dpi=25.4)
    centre = frame.sceneBoundingRect().center()
    assert page.pixelColor(int(centre.x()) - 9, int(centre.y()) - 9).name() == "#4c9f50"


@pytest.mark.parametrize("ending", [".gpkg", ".csv"])
def test_the_assessment_is_quoted_and_that_of_another_map_is_refused(ending):
    results = assessed(path := raster(HALVES), HALVES, ending)
    layout = sheet(INPUT=path, ASSESSMENT=results["OUTPUT"], SCHEME=scheme(["forest", "other"]))
    figures = (f"{results[key]:.1%}" for key in ("OVERALL", "OVERALL_LOW", "OVERALL_HIGH"))
    assert "{} (95% bounds: {} to {})".format(*figures) in layout.itemById("Accuracy").text()
    adjusted = float(fields(results["OUTPUT"])["area_ha"][0])
    assert table_rows(layout)[1][:3] == ["forest", "135", f"{adjusted:.0f}"]
    other = raster(np.tile(np.repeat([1, 2], 20), (50, 1)))
    assert "another map" in refusal("mapsheet", INPUT=other, ASSESSMENT=results["OUTPUT"])


def test_blank_ground_and_unanswered_points_are_on_the_sheet():
    path = raster(np.where(np.arange(40) < 5, 0, HALVES), 0)
    sample = labelled_sample(path, HALVES, blank=range(1, 6), COUNT=20)
    results = run("accuracyraster", INPUT=path, SITES=sample, CLASS_FIELD="reference")
    layout = sheet(INPUT=path, ASSESSMENT=results["OUTPUT"])
    assert "no data" in words(layout, "Legend note")
    assert "no answer: 5." in words(layout, "Accuracy")
    assert f"it is {results['OVERALL_WORST']:.1%} right" in words(layout, "Accuracy")


def test_polygons_need_no_field_if_they_are_coloured_by_one():
    units = vector([box(20 * place, 0, 20, 60) for place in range(3)], income=[1, 2, 9])
    clusters = run("kmeansvector", INPUT=units, FIELDS=["income"], CLUSTERS=2)["OUTPUT"]
    assert len(legend_labels(sheet(INPUT=clusters))) == 2
    assert "income" in refusal("mapsheet", INPUT=units)


def words(layout, item):
    return " ".join(layout.itemById(item).text().split())


@pytest.mark.parametrize(
    ("shape", "classes", "paper", "landscape"),
    [((90, 30), 2, "a4", False), ((30, 120), 30, "a4", None), ((30, 120), 8, "a3", True)],
)
def test_nothing_overlaps_or_leaves_the_page(shape, classes, paper, landscape):
    codes = np.arange(shape[0] * shape[1]).reshape(shape) * classes // (shape[0] * shape[1]) + 1
    names = scheme(f"{LONG_NAMES[at % 4]} {at}" for at in range(classes))
    table = assessed(path := raster(codes), codes)["OUTPUT"]
    layout = sheet(INPUT=path, SCHEME=names, ASSESSMENT=table, PAPER=paper, TITLE=LONG_NAMES[0])
    assert len(legend_labels(layout)) == len(table_rows(layout)) - 1 == classes
    table = layout.itemById("Accuracy by class").multiFrame()
    assert table.totalSize().height() <= sum(frame.rect().height() for frame in table.frames())
    pages = [page.sceneBoundingRect() for page in layout.pageCollection().pages()]
    assert landscape in (None, pages[0].width() > pages[0].height())
    items = [item for item in layout.items() if isinstance(item, QgsLayoutItem) and item.id()]
    boxes = [QRectF(item.pos(), item.rect().size()).adjusted(0, 0, 0, -1.1) for item in items]
    assert all(any(page.contains(box) for page in pages) for box in boxes)
    assert not any(first.intersects(second) for first, second in combinations(boxes, 2))


def test_a_map_in_degrees_is_projected_so_that_its_scale_bar_is_true():
    layout = sheet(INPUT=raster(HALVES, transform=(10, 0.01, 0, 60.25, 0, -0.01), epsg=4326))
    frame = layout.itemById("Map")
    assert "laea" in frame.crs().toProj() and frame.grid().crs().authid() == "EPSG:4326"
    # Half a degree of latitude is 55.7 km.
    assert 55_700 < frame.extent().height() < 1.2 * 55_700
    assert sheet(INPUT=raster(HALVES, epsg=None)).itemById("Scale bar") is None


def test_a_map_across_180_degrees_is_drawn_whole():
    layout = sheet(INPUT=raster(HALVES, transform=(179.8, 0.01, 0, -16, 0, -0.01), epsg=4326))
    page = QgsLayoutExporter(layout).renderPageToImage(0, dpi=25.4)
    box = layout.itemById("Map").sceneBoundingRect()
    east = page.pixelColor(int(box.left() + 0.85 * box.width()), int(box.center().y()) - 9)
    assert east.name() == "#e69f00"


def test_polygons_keep_their_stored_style_and_a_second_sheet_spares_the_first():
    layer = cells(v=[[0, 1, 9, np.nan]])
    clusters = run("kmeansvector", INPUT=layer, FIELDS=["v"], CLUSTERS=2)["OUTPUT"]
    first, second = (sheet(INPUT=clusters, MAP_FIELD="cluster", TITLE="Types") for _ in range(2))
    assert (first.name(), second.name()) == ("Types", "Types (2)")
    expected = ["Cluster 1: 0.180 ha", "Cluster 2: 0.0901 ha", "Unclassified: 0.0901 ha"]
    assert legend_labels(first) == legend_labels(second) == expected


def test_too_many_regions_to_list_are_summed_up():
    layout = sheet(INPUT=cells(zone=np.arange(600).reshape(20, 30)), MAP_FIELD="zone")
    assert layout.itemById("Legend") is None
    assert layout.itemById("Legend note").text().startswith("600 areas, from 0.0901")


def test_without_a_project_there_is_only_the_pdf():
    given = {"INPUT": raster(HALVES), "OUTPUT": fresh(".pdf")}
    results, _ = algorithm("mapsheet").run(given, QgsProcessingContext(), Log())
    assert Path(results["OUTPUT"]).stat().st_size > 5_000 and not results["LAYOUT"]
    assert not QgsProject.instance().mapLayers()


def test_unsaved_edits_and_other_formats_are_refused():
    layer = QgsVectorLayer(cells(k=[[1, 2]]))
    assert ".pdf" in refusal("mapsheet", INPUT=layer, MAP_FIELD="k", OUTPUT=fresh(".png"))
    assert layer.startEditing() and layer.deleteFeature(1)
    assert "unsaved edits" in refusal("mapsheet", INPUT=layer, MAP_FIELD="k")
    layer.rollBack()
