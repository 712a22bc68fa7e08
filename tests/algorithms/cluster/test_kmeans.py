import json
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    box,
    damaged,
    fields,
    fresh,
    landscape,
    legend_of,
    pixels,
    point,
    raster,
    refusal,
    report,
    run,
    stripe_sites,
    text_file,
    vector,
    xy,
)
from qgis.core import QgsProcessingContext

from landclass.core.errors import LandClassError
from landclass.core.models import model_file
from landclass.geodata.raster import stack


def test_map_table_and_sse():
    image, truth = landscape()
    made = run(
        "kmeansraster",
        INPUT=[raster(image)],
        CLUSTERS=3,
        SCALING="none",
        OUTPUT_TABLE=True,
        OUTPUT_HTML=True,
    )
    labels, table = pixels(made["OUTPUT"]), fields(made["OUTPUT_TABLE"])
    assert np.array_equal(labels, truth + 1), "numbered from dark to bright"
    groups = [image[:, labels == code] for code in (1, 2, 3)]
    assert table["count"] == [1200] * 3
    assert table["area_ha"] == pytest.approx([108 / 0.9996**2] * 3, rel=1e-5)
    assert table["mean_band 2"] == pytest.approx([group[1].mean() for group in groups])
    assert table["sd_band 3"] == pytest.approx([group[2].std() for group in groups])
    assert made["SSE"] == pytest.approx(sum(group.var(axis=1).sum() * 1200 for group in groups))
    assert legend_of(made["OUTPUT"]) == {1: "Cluster 1", 2: "Cluster 2", 3: "Cluster 3"}
    assert "Hardest to separate" in report(made)
    assert "The clusters settled after" in made["log"]


@pytest.mark.parametrize("sample", [0, 700])
def test_blocks_and_threads_change_nothing(sample, monkeypatch):
    image = np.random.default_rng(0).integers(1, 200, (3, 96, 80), np.uint16)
    image[:, 10:30, 5:50] = 999
    monkeypatch.setattr(
        "landclass.processing_provider.cluster.kmeans_raster._MAX_VALUES_IN_MEMORY", 4000
    )
    settings = {"CLUSTERS": 6, "SAMPLE_SIZE": sample, "MAX_ITERATIONS": 8}
    whole = run("kmeansraster", INPUT=[raster(image, 999)], **settings)
    monkeypatch.setattr(stack, "BLOCK_PIXELS", 512)
    context = QgsProcessingContext()
    context.setMaximumThreads(4)
    tiled = raster(image, 999, options=["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16"])
    pieces = run("kmeansraster", INPUT=[tiled], context=context, **settings)
    assert np.array_equal(pixels(whole["OUTPUT"]), pixels(pieces["OUTPUT"]))
    assert whole["SSE"] == pytest.approx(pieces["SSE"], rel=1e-12)


def test_own_table_as_starting_means():
    image = [raster(np.random.default_rng(0).random((2, 40, 40)))]
    settings = {"INPUT": image, "STABLE_PERCENT": 100}
    first = run("kmeansraster", CLUSTERS=5, OUTPUT_TABLE=fresh(".csv"), **settings)
    again = run("kmeansraster", INITIAL_MEANS=first["OUTPUT_TABLE"], SEED=9, **settings)
    assert np.array_equal(pixels(first["OUTPUT"]), pixels(again["OUTPUT"]))
    assert again["ITERATIONS"] == 2


def test_saved_model_on_four_tiles_gives_the_whole_map():
    image = np.random.default_rng(0).normal(100, 20, (4, 50, 50)).astype(np.float32)
    whole = run("kmeansraster", INPUT=[raster(image)], CLUSTERS=12, OUTPUT_MODEL=True)
    tiles = [
        [
            pixels(
                run(
                    "applymodel",
                    INPUT=[raster(image[:, rows, columns])],
                    MODEL=whole["OUTPUT_MODEL"],
                )["OUTPUT"]
            )
            for columns in (slice(23), slice(23, 50))
        ]
        for rows in (slice(31), slice(31, 50))
    ]
    assert np.array_equal(np.block(tiles), pixels(whole["OUTPUT"]))


@pytest.fixture
def saved():
    image, _ = landscape()
    return image, run(
        "kmeansraster", INPUT=[raster(image, names="rgb")], CLUSTERS=3, OUTPUT_MODEL=True
    )


def test_model_matches_bands_by_name(saved):
    image, made = saved
    applied = run(
        "applymodel", INPUT=[raster(image[::-1], names="bgr")], MODEL=made["OUTPUT_MODEL"]
    )
    assert np.array_equal(pixels(applied["OUTPUT"]), pixels(made["OUTPUT"]))


def test_model_refuses_other_units_and_band_counts(saved):
    image, made = saved
    model = made["OUTPUT_MODEL"]
    assert "same units" in refusal("applymodel", INPUT=[raster(image / 255)], MODEL=model)
    assert "same units" in refusal("applymodel", INPUT=[raster(image * 200.0)], MODEL=model)
    assert "needs 3 bands" in refusal("applymodel", INPUT=[raster(image[:2])], MODEL=model)
    one_cover = run("applymodel", INPUT=[raster(image[:, :, :10])], MODEL=model)
    assert np.all(pixels(one_cover["OUTPUT"]) == 1)


def test_damaged_and_newer_models(saved):
    image, made = saved
    text = Path(made["OUTPUT_MODEL"]).read_text()
    newer = json.dumps({**json.loads(text), "version": 99})
    for content, cause in (
        (text[:-40], "damaged"),
        ("[]", "damaged"),
        (newer, "Update the plugin"),
    ):
        assert cause in refusal(
            "applymodel", INPUT=[raster(image)], MODEL=text_file(content, ".json")
        )


@pytest.mark.parametrize("kind", ["kmeans", "gaussian", "vote"])
def test_any_damage_to_a_model_is_refused_or_harmless(kind):
    image = [raster(landscape()[0])]
    if kind == "kmeans":
        made = run("kmeansraster", INPUT=image, OUTPUT_MODEL=True)
    else:
        made = run(
            "bayesfusion",
            INPUT=image,
            SITES=stripe_sites(),
            CLASS_FIELD="cover",
            RULE=kind,
            OUTPUT_MODEL=True,
        )
    stored, rng, refused = (
        json.loads(Path(made["OUTPUT_MODEL"]).read_text()),
        np.random.default_rng(0),
        0,
    )
    for _ in range(400):
        try:
            model = model_file.loads(json.dumps(damaged(stored, rng)).encode(), "model")
        except LandClassError:
            refused += 1
            continue
        rows, classifier = np.full((2, len(model.bands)), 80.0), model.classifier
        labels = (
            classifier.assign(rows)
            if kind == "kmeans"
            else classifier.decide(classifier.scores(rows))
        )[0]
        assert labels.max() < len(model.legend)
    assert refused > 250


def test_features_get_clusters_and_distances():
    layer = vector(
        [point(i, 0) for i in range(5)], a=[0.0, 2.0, 10.0, 14.0, None], cluster=list("vwxyz")
    )
    made = run(
        "kmeansvector", INPUT=layer, FIELDS=["a"], CLUSTERS=2, SCALING="none", OUTPUT_HTML=True
    )
    table = fields(made["OUTPUT"])
    assert table["cluster"] == list("vwxyz")
    assert table[made["FIELD"]] == [1, 1, 2, 2, None]
    assert table["distance"] == [1, 1, 2, 2, None]
    assert made["SSE"] == 10
    assert "ids 5" in made["log"]


def test_lines_cluster_by_fields():
    lines = [f"LINESTRING ({xy(i, 0)}, {xy(i, 3)})" for i in range(4)]
    made = run(
        "kmeansvector",
        INPUT=vector(lines, a=[1, 1, 9, 9]),
        FIELDS=["a"],
        CLUSTERS=2,
        OUTPUT_HTML=True,
    )
    assert fields(made["OUTPUT"])["cluster"] == [1, 1, 2, 2]


def test_model_from_polygons_applies_to_pixels():
    image, truth = landscape()
    layer = vector([box(10 * i, 0, 10, 60) for i in range(6)])
    made = run("kmeansvector", INPUT=layer, RASTERS=[raster(image)], CLUSTERS=3, OUTPUT_MODEL=True)
    applied = run("applymodel", INPUT=[raster(image)], MODEL=made["OUTPUT_MODEL"])
    assert np.array_equal(pixels(applied["OUTPUT"]), truth + 1)


def test_a_series_of_several_bands_gets_a_chart_for_each():
    names = [f"2024-0{month}-01 {band}" for month in (1, 2, 3) for band in ("red", "nir")]
    image = raster([*landscape()[0][:3], *landscape(seed=1)[0][:3]], names=names)
    page = report(run("kmeansraster", INPUT=[image], CLUSTERS=3, OUTPUT_HTML=True))
    assert page.count('aria-label="Mean ') == 2 and ">2024-01-01</text>" in page
