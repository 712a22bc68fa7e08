"""How the algorithms and the ready-made models present themselves, and what lands on the canvas."""

import json
import re

import numpy as np
import pytest
from cases import CASES, NAMES, WITH_LAYERS, all_outputs, inputs
from helpers import (
    COVERS,
    Log,
    box,
    fields,
    fresh,
    landscape,
    raster,
    report,
    run,
    stripe_sites,
    vector,
    with_outputs,
)
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsCategorizedSymbolRenderer,
    QgsProcessingContext,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsProperty,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsSymbol,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor
from toolbox import algorithm, legend_rows, load

from landclass.processing_provider.framework.canvas import layer_name


@pytest.fixture(autouse=True)
def empty_project():
    yield
    QgsProject.instance().clear()


@pytest.mark.parametrize("name", NAMES)
def test_help_and_a_short_dialog(name):
    parameters = algorithm(name).parameterDefinitions()
    assert len(algorithm(name).shortHelpString()) > 80
    assert len(algorithm(name).tags()) >= 5
    assert all(parameter.help() for parameter in parameters)
    advanced = Qgis.ProcessingParameterFlag.Advanced
    assert sum(not (one.flags() & advanced or one.isDestination()) for one in parameters) <= 8


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.sampled
def test_every_declared_result_is_plain_json(name):
    results = run(name, **inputs(name), **all_outputs(name))
    declared = {output.name() for output in algorithm(name).outputDefinitions()}
    other_uses = {"OUTPUT_CONFIDENCE", "OUTPUT_PROBABILITIES", "OUTPUT_FEATURES", "FIELD"}
    assert declared - set(results) <= (other_uses if name == "applymodel" else set())
    assert json.loads(json.dumps(results, allow_nan=False)) == results
    assert not any(isinstance(value, np.generic) for value in results.values())
    assert results["LAYOUT"] if name == "mapsheet" else "To repeat this run" in report(results)


# Images keep QGIS's own stretch, and sample points must not show the interpreter the map's class.
UNSTYLED = {"fillgaps", "derivebands", "samplesites"}
STYLES = {"paletted", "singlebandpseudocolor", "categorizedSymbol", "graduatedSymbol"}


@pytest.mark.parametrize("name", WITH_LAYERS)
def test_every_layer_arrives_named_and_styled(name):
    definitions = algorithm(name).destinationParameterDefinitions()
    outputs = [output for output in definitions if output.type() != "fileDestination"]
    given = inputs(name)
    results, layers = load(name, [output.name() for output in outputs], **given)
    assert set(layers) == {output.description() for output in outputs if output.name() in results}
    for layer in layers.values():
        assert re.fullmatch(r"\S.* – file\d+", layer.name())
        assert not layer.isSpatial() or name in UNSTYLED or layer.renderer().type() in STYLES

    main = algorithm(name).parameterDefinition("OUTPUT")
    temporary = main and layers.get(main.description())
    if temporary and temporary.isSpatial() and name not in {*UNSTYLED, "maptiles"}:
        rows = legend_rows(temporary)
        assert len(set(rows.values())) == len(rows) > 1
        (in_geopackage,) = load(name, ["OUTPUT"], vector([box(0, 0)], n=[1]), **given)[1].values()
        assert legend_rows(in_geopackage) == rows


def test_classes_take_the_sites_colours_and_keep_them():
    sites = QgsVectorLayer(stripe_sites(), "sites")
    colours = dict(zip(COVERS, ("#112233", "#445566", "#778899")))
    symbols = {name: QgsSymbol.defaultSymbol(sites.geometryType()) for name in colours}
    for name, symbol in symbols.items():
        symbol.setColor(QColor(colours[name]))
    sites.setRenderer(
        QgsCategorizedSymbolRenderer(
            "cover", [QgsRendererCategory(n, s, n) for n, s in symbols.items()]
        )
    )
    made = run("labelraster", INPUT=raster(landscape()[1]), SITES=sites, CLASS_FIELD="cover")
    assert (
        legend_rows(QgsRasterLayer(run("cleanraster", INPUT=made["OUTPUT"])["OUTPUT"])) == colours
    )
    _, layers = load(
        "Unsupervised land-cover map",
        ["land_cover"],
        IMAGE=[raster(landscape()[0])],
        SITES=sites,
        CLASS_FIELD="cover",
        class_accuracy="memory:",
    )
    assert legend_rows(layers["Land cover"]) == colours


@pytest.mark.parametrize(
    "name",
    ["Unsupervised land-cover map", "Object-based classification", "Unsupervised object-based map"],
)
def test_classification_models_on_a_batch_of_two_scenes(name):
    for seed in (0, 1):
        outputs = ["land_cover", "class_accuracy"]
        _, layers = load(
            name,
            outputs,
            IMAGE=[raster(landscape(seed=seed)[0])],
            SITES=stripe_sites(),
            CLASS_FIELD="cover",
        )
        assert list(legend_rows(layers["Land cover"])) == list(COVERS)
        assert fields(layers["Class accuracy"])["producers"] == [1, 1, 1]


@pytest.mark.parametrize(
    ("inputs", "name"),
    [
        (["scene"], "Classes – scene"),
        (["10 clusters – scene"], "Classes – scene"),
        (["LC08_2020_B2", "LC08_2020_B10"], "Classes – LC08_2020"),
        (["red", "green"], "Classes – red"),
        ([], "Classes"),
    ],
)
def test_a_layer_is_named_after_its_inputs(inputs, name):
    assert layer_name("Classes", inputs) == name


def test_temporary_results_are_named_after_their_input():
    image = raster(landscape()[0], path="valley.tif")
    _, layers = load("kmeansraster", ["OUTPUT", "OUTPUT_TABLE"], INPUT=[image], CLUSTERS=3)
    assert {one.name() for one in layers.values()} == {
        "3 clusters – valley",
        "Cluster table – valley",
    }


def test_a_script_gets_a_models_own_defaults_and_each_mean_once():
    image = raster(landscape()[0], names=["a long name", "b", "c"])
    given = {"IMAGE": [image], "SITES": stripe_sites(), "CLASS_FIELD": "cover"}
    _, layers = load("Object-based classification", ["land_cover", "class_accuracy"], **given)
    table = fields(layers["Land cover"])
    assert len(table["class"]) == 60 * 60 // 50
    assert [name for name in table if name.startswith("mean")] == [
        "mean_a long name",
        "mean_b",
        "mean_c",
    ]


def test_parcels_model_on_a_cloudy_series(data):
    folder = data / "slovenia-ndvi"
    _, layers = load(
        "Parcels from a cloudy time series",
        ["classified_parcels", "class_accuracy"],
        PARCELS=str(folder / "parcels.gpkg"),
        CLASS_FIELD="name",
        SERIES=[str(folder / "ndvi.tif")],
        CLOUD_MASKS=[str(folder / "clouds.tif")],
    )
    classes, rates = fields(layers["Classified parcels"])["class"], fields(layers["Class accuracy"])
    assert len(classes) == 88 and None not in classes
    assert rates["producers"][rates["class"].index("forest")] > 0.7


def test_regions_model():
    polygons, image = inputs("regionsvector")["INPUT"], raster(landscape()[0])
    _, layers = load(
        "Regions from a raster time series",
        ["units_by_region", "pairs_of_regions"],
        POLYGONS=polygons,
        RASTERS=[image],
        REGIONS=3,
    )
    assert len(legend_rows(layers["Units by region"])) == 3
    assert fields(layers["Pairs of regions"])["alike_in"] == [0, 0, 0]


def in_a_model(name, **parameters):
    """A model passes its values on unchecked, with a blank for each that was left empty."""
    child = QgsProcessingModelChildAlgorithm(f"landclass:{name}")
    child.setChildId("step")
    for key, value in with_outputs(name, parameters).items():
        values = value if isinstance(value, list) and key != "FIELDS" else [value]
        sources = map(QgsProcessingModelChildParameterSource.fromStaticValue, values)
        child.addParameterSources(key, list(sources))
    model, context, log = QgsProcessingModelAlgorithm("test"), QgsProcessingContext(), Log()
    model.addChildAlgorithm(child)
    results, succeeded = model.run({}, context, log)
    return results["CHILD_RESULTS"]["step"] if succeeded else "\n".join(log.lines)


def test_a_model_may_pass_blanks_and_numbered_choices():
    assert (
        in_a_model("cleanvector", **{**inputs("cleanvector"), "FIELDS": [""]})["FIELD"] == "cleaned"
    )
    image = raster(landscape()[0])
    found = in_a_model("kmeansraster", INPUT=[image, None], SCALING=1)
    assert found["SSE"] == run("kmeansraster", INPUT=[image], SCALING="none")["SSE"]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"SCALING": "None"}, "Give one of standardize, none, range"),
        ({"CLUSTERS": 0}, "Give a number from 1 to 2000"),
        ({"INPUT": [None]}, "INPUT (Image) is empty"),
    ],
)
def test_a_models_values_are_checked(wrong, message):
    log = in_a_model("kmeansraster", **{"INPUT": [raster(landscape()[0])], **wrong})
    assert message in log
    assert "Traceback" not in log


def test_an_expression_that_gives_null_is_no_value():
    made = run("kmeansraster", INPUT=[raster([[0, 5]])], NODATA=QgsProperty.fromExpression("NULL"))
    assert "left out" not in made["log"]


def test_a_style_follows_a_field_that_a_shapefile_shortens():
    sites = vector([box(i, 0) for i in range(4)], land_cover_class=list("aabb"))
    context, project = QgsProcessingContext(), QgsProject.instance()
    target = QgsProcessingOutputLayerDefinition(fresh(".shp"), project)
    made = run(
        "splitsites",
        INPUT=sites,
        CLASS_FIELD="land_cover_class",
        OUTPUT_TEST=target,
        context=context,
    )
    layer = QgsVectorLayer(made["OUTPUT_TEST"])
    styler = context.layerToLoadOnCompletionDetails(made["OUTPUT_TEST"]).postProcessor()
    styler.postProcessLayer(layer, context, Log())
    assert fields(layer)[layer.renderer().classAttribute()] == ["a", "b"]


def test_every_algorithm_has_a_shared_case_and_a_role_for_each_layer():
    provider = QgsApplication.processingRegistry().providerById("landclass")
    coded = [
        one for one in provider.algorithms() if not isinstance(one, QgsProcessingModelAlgorithm)
    ]
    assert {one.name() for one in coded} == set(NAMES)
    for one in coded:
        layers = {
            parameter.name()
            for parameter in one.parameterDefinitions()
            if parameter.type() in ("raster", "multilayer", "source", "layer")
        }
        tables = {"LABELS", "MERGE", "PRIORS_TABLE", "INITIAL_MEANS", "SCHEME"}
        assert layers - {"MASK", "EXCLUDE_RASTER", *tables} <= set(CASES[one.name()].roles)


def test_no_list_of_fields_hangs_on_a_layer_that_may_be_a_raster():
    """QGIS would crash as the dialog opens."""
    for tool in QgsApplication.processingRegistry().providerById("landclass").algorithms():
        for definition in tool.parameterDefinitions():
            if definition.type() == "field":
                parent = tool.parameterDefinition(definition.parentLayerParameterName())
                assert parent.type() in ("source", "vector"), (tool.name(), definition.name())
