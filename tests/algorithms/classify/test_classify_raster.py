import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    COVERS,
    box,
    fields,
    landscape,
    named_pixels,
    pixels,
    point,
    raster,
    refusal,
    report,
    run,
    stripe_sites,
    text_file,
    vector,
)
from osgeo import gdal, ogr

from landclass.core.errors import LandClassError
from landclass.core.geometry.pixels import Pixels
from landclass.core.geometry.runs import Window
from landclass.core.models import model_file

IMAGE, TRUTH = landscape()
NAMES = np.array(COVERS)[TRUTH]


def classify(image=IMAGE, sites=None, **options):
    given = {"SITES": sites or stripe_sites(), "CLASS_FIELD": "cover"}
    return run("classifyraster", INPUT=[raster(image)], **given, **options)


def points_on(truth, count, seed=0):
    rows, columns = np.divmod(
        np.random.default_rng(seed).choice(truth.size, count, False), truth.shape[1]
    )
    return vector(list(map(point, columns, rows)), cover=truth[rows, columns].tolist())


@pytest.mark.parametrize("method", ["forest", "network", "gaussian", "angle"])
def test_each_method_maps_and_its_model_gives_the_same_map(method):
    image = IMAGE + 60 * (np.arange(3)[:, None, None] == TRUTH)
    made = classify(image, METHOD=method, OUTPUT_MODEL=True, OUTPUT_CONFIDENCE=True)
    assert np.array_equal(named_pixels(made["OUTPUT"]), NAMES) and made["CV_OVERALL"] == 1
    again = run(
        "applymodel", INPUT=[raster(image)], MODEL=made["OUTPUT_MODEL"], OUTPUT_CONFIDENCE=True
    )
    for name in ("OUTPUT", "OUTPUT_CONFIDENCE"):
        assert np.array_equal(pixels(again[name]), pixels(made[name]))


def test_the_angle_ignores_shade():
    image = IMAGE + 60.0 * (np.arange(3)[:, None, None] == TRUTH)
    image[:, 40:] *= 0.3
    assert np.array_equal(named_pixels(classify(image, METHOD="angle")["OUTPUT"]), NAMES)


def test_probabilities_table_and_report():
    outputs = dict.fromkeys(("OUTPUT_PROBABILITIES", "OUTPUT_TABLE", "OUTPUT_HTML"), True)
    made = classify(landscape(noise=25)[0], CONTEXT="no", **outputs)
    shares, classes = pixels(made["OUTPUT_PROBABILITIES"]), pixels(made["OUTPUT"])
    assert np.allclose(shares.sum(axis=0), 1, atol=1e-5)
    assert np.array_equal(shares.argmax(axis=0) + 1, classes)
    hectares = np.bincount(classes.ravel())[1:] * 0.09
    assert fields(made["OUTPUT_TABLE"])["area_ha"] == pytest.approx(hectares, rel=0.01)
    assert all(word in report(made) for word in ("forest", "network", "gaussian", "error matrix"))


def test_context_is_used_where_it_wins_and_spares_a_thin_road():
    image, truth = landscape(noise=30)
    image[:, 30], truth[30] = np.array([250, 5, 250])[:, None], 3
    sites = points_on(truth, 500)
    alone, auto = (classify(image, sites, CONTEXT=context) for context in ("no", "auto"))
    assert "surroundings" in auto["log"] and auto["CV_OVERALL"] > alone["CV_OVERALL"] + 0.05
    found = pixels(auto["OUTPUT"])
    assert np.mean(found == truth) > 0.95 and np.all(found[30] == 3)


def test_context_is_declined_where_neighbours_say_nothing():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=(40, 40))
    made = classify(truth + rng.normal(0, 0.4, (2, 40, 40)), points_on(truth, 300))
    assert "surroundings" not in made["log"]


def test_choosing_among_methods_does_not_flatter_pure_noise():
    rng = np.random.default_rng(0)
    made = classify(rng.normal(size=(8, 60, 60)), points_on(rng.integers(2, size=(60, 60)), 400))
    assert made["CV_OVERALL"] < 0.56


def test_blocks_change_nothing(monkeypatch):
    image = landscape(noise=40)[0]
    options = {"CONTEXT": "yes", "FAST": "yes", "METHOD": "forest", "OUTPUT_CONFIDENCE": True}
    whole = classify(image, **options)
    assert "small network" in whole["log"]
    monkeypatch.setattr("landclass.geodata.raster.stack.BLOCK_PIXELS", 256)
    monkeypatch.setattr("landclass.core.learn.supervised._MAX_TILE_HEIGHT", 7)
    tiled = raster(image, options=["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16"])
    cut = run("classifyraster", INPUT=[tiled], SITES=stripe_sites(), CLASS_FIELD="cover", **options)
    for name in ("OUTPUT", "OUTPUT_CONFIDENCE"):
        assert np.array_equal(pixels(cut[name]), pixels(whole[name]))


def test_one_large_wrong_site_does_not_outvote_many_small_ones():
    right = [box(2 + 20 * stripe, 3 * row, 2, 2) for stripe in range(3) for row in range(8)]
    covers = [*np.repeat(COVERS, 8).tolist(), "water"]
    made = classify(sites=vector([*right, box(0, 30, 20, 30)], cover=covers), OUTPUT_SITES=True)
    assert np.mean(named_pixels(made["OUTPUT"])[:28, :20] == "forest") > 0.9
    ranked = fields(made["OUTPUT_SITES"])
    assert (ranked["cover"][0], ranked["looks_like"][0]) == ("water", "forest")


def test_ancillary_layers_part_twins_and_may_have_gaps():
    twins = np.where(TRUTH == 2, IMAGE - np.array([50, 40, 40])[:, None, None], IMAGE)
    height = 100.0 * (TRUTH == 2) + np.random.default_rng(0).normal(size=TRUTH.shape)
    height[40:, :20] = np.nan
    for more in ({"ANCILLARY": [raster(height)]}, {"CATEGORICAL": [raster(7 * (TRUTH == 2))]}):
        made = classify(twins, CONTEXT="no", **more)
        assert np.mean(named_pixels(made["OUTPUT"]) == NAMES) > 0.99


@pytest.mark.parametrize("name", ["classifyraster", "bayesfusion"])
def test_a_cloud_has_no_confidence_and_is_counted(name):
    image = IMAGE.copy()
    image[:, 45:54] = np.random.default_rng(0).integers(235, 250, (3, 9, 60))
    given = {"INPUT": [raster(image)], "SITES": stripe_sites(), "CLASS_FIELD": "cover"}
    made = run(name, **given, THRESHOLD=0.5, OUTPUT_CONFIDENCE=True)
    confidence = pixels(made["OUTPUT_CONFIDENCE"])
    assert confidence[45:54].max() < 0.01 and np.median(confidence[:40]) > 0.9
    assert len(set(pixels(made["OUTPUT"])[45:54].ravel()) & {1, 2, 3}) == 0
    assert re.search(r"15\.\d% of the pixels are unlike", made["log"])


@pytest.mark.parametrize("name", ["classifyraster", "bayesfusion"])
def test_a_band_with_no_data_beneath_the_sites_is_named(name):
    image = IMAGE.astype(np.float32)
    image[1, :30] = np.nan
    said = refusal(name, INPUT=[raster(image)], SITES=stripe_sites(), CLASS_FIELD="cover")
    assert "“band 2”" in said and "band 1" not in said


@pytest.mark.parametrize("name", ["classifyraster", "bayesfusion"])
def test_one_site_for_each_class_gives_a_map_and_no_figure(name):
    given = {"INPUT": [raster(IMAGE)], "SITES": stripe_sites(rows=(2,)), "CLASS_FIELD": "cover"}
    made = run(name, **given, OUTPUT_HTML=True)
    assert np.array_equal(named_pixels(made["OUTPUT"]), NAMES)
    assert all("nothing could be cross-validated" in text for text in (made["log"], report(made)))


def test_a_prior_of_nothing_bars_a_class():
    table = text_file("class,prior\nforest,1\nurban,0\nwater,1\n")
    made = classify(METHOD="gaussian", PRIORS_TABLE=table)
    assert set(named_pixels(made["OUTPUT"]).ravel()) == {"forest", "water"}


def test_an_angle_needs_two_bands():
    given = {"INPUT": [raster(IMAGE[0])], "SITES": stripe_sites(), "CLASS_FIELD": "cover"}
    assert "two bands" in refusal("classifyraster", **given, METHOD="angle")


def leaves(stored, path=()):
    """The place of every value, going only into the ends of a list."""
    yield path
    if isinstance(stored, dict):
        for key, value in stored.items():
            yield from leaves(value, (*path, key))
    elif isinstance(stored, list) and stored:
        yield from leaves(stored[0], (*path, 0))


@pytest.mark.parametrize(
    "options", [{}, {"METHOD": "angle"}, {"METHOD": "network", "FAST": "yes", "CONTEXT": "yes"}]
)
def test_a_damaged_model_is_refused_or_still_gives_classes(options):
    layers = {"ANCILLARY": [raster(TRUTH * 1.5)], "CATEGORICAL": [raster(TRUTH)]}
    stored = json.loads(
        Path(classify(OUTPUT_MODEL=True, **layers, **options)["OUTPUT_MODEL"]).read_text()
    )
    for committee in stored["classifier"]["committees"]:
        del committee["members"][1:]
    rng, refused = np.random.default_rng(0), 0
    wrongs = [None, "x", -1, 0, 1e308, 10**12, [], {}, [[1]], 0.5]
    rows = Pixels(Window(0, 0, 2, 3), IMAGE[:, :2, :3].reshape(3, -1).T, None)
    for *parents, last in list(leaves(stored["classifier"], ("classifier",))):
        holder = stored
        for key in parents:
            holder = holder[key]
        kept, holder[last] = holder[last], wrongs[rng.integers(len(wrongs))]
        try:
            model = model_file.loads(json.dumps(stored).encode(), "model")
            with np.errstate(all="ignore"):
                labels = model.classifier.predict(rows, np.ones((2, 6), np.float32), True).labels
            assert set(labels) <= {-1, 0, 1, 2}
        except LandClassError:
            refused += 1
        holder[last] = kept
    assert refused > 20


def test_two_mislabelled_amazon_sites_come_first(data):
    folder, wrong = data / "amazon-landsat5", {}
    gdal.VectorTranslate("sites.gpkg", str(folder / "training.gpkg")).Close()
    with ogr.Open("sites.gpkg", 1) as store:
        layer = store.GetLayer(0)
        for fid, name in ((2, "water"), (20, "forest")):
            feature = layer.GetFeature(fid)
            wrong[name], feature["class"] = feature["class"], name
            layer.SetFeature(feature)
    given = {"INPUT": [str(folder / "lsat.tif")], "SITES": "sites.gpkg", "CLASS_FIELD": "class"}
    ranked = fields(run("classifyraster", **given, OUTPUT_SITES=True)["OUTPUT_SITES"])
    assert dict(zip(ranked["class"][:2], ranked["looks_like"][:2])) == wrong
    assert ranked["check"][:3] == ["looks mislabelled", "looks mislabelled", "looks right"]


def test_default_priors_do_not_flood_carolina_with_shrubland(data):
    folder = data / "nc-landsat7"
    bands = [str(folder / f"lsat7_2000_{band}0.tif") for band in range(1, 6)]
    sites = {"SITES": str(folder / "landsat96_polygons.shp"), "CLASS_FIELD": "id"}
    table = fields(run("classifyraster", INPUT=bands, **sites, OUTPUT_TABLE=True)["OUTPUT_TABLE"])
    assert 0.03 < table["area_ha"][3] / sum(table["area_ha"]) < 0.15


@pytest.mark.parametrize("name", ["classifyraster", "bayesfusion"])
@pytest.mark.parametrize("each", [3, 8])
def test_one_mistyped_site_floods_no_map(name, each):
    covers = np.repeat(COVERS, each).tolist()
    shapes = [box(20 * stripe + 5, 6 * row, 5, 5) for stripe in range(3) for row in range(each)]
    sites = vector([*shapes, box(5, 52, 5, 5)], cover=[*covers, "forrest"])
    result = run(name, INPUT=[raster(IMAGE)], SITES=sites, CLASS_FIELD="cover")
    assert np.mean(named_pixels(result["OUTPUT"])[:, :20] == "forrest") < 0.1


def test_a_large_class_that_never_stands_out_clearly_is_not_taken_for_a_flood(data):
    """On these five dates, Slovenia's forest lies within the spread of its grass and shrubs. It is
    three quarters of the ground."""
    folder, dates = data / "slovenia-ndvi", [1, 4, 5, 10, 11]
    gdal.Translate("dates.tif", str(folder / "ndvi.tif"), bandList=dates).Close()
    gdal.VectorTranslate(
        "sites.gpkg", str(folder / "parcels.gpkg"), where="code IN (2,3,4,8)"
    ).Close()
    result = run("classifyraster", INPUT=["dates.tif"], SITES="sites.gpkg", CLASS_FIELD="code")
    assert np.mean(pixels(result["OUTPUT"]) == 2) > 0.6
