"""The ready-made models map from every label, and test a trial map on sites that can be used."""

from pathlib import Path

import numpy as np
import pytest
from downloads import saved
from helpers import (
    COVERS,
    box,
    fields,
    fresh,
    landscape,
    named_pixels,
    raster,
    run,
    stripe_sites,
    vector,
)

import landclass

IMAGE, TRUTH = landscape()


def test_sites_off_the_image_are_left_out_before_the_split():
    on_image = [box(20 * stripe + 5, row, 5, 5) for stripe in range(3) for row in (2, 12)]
    beyond = [box(100 + 10 * place, 0, 5, 5) for place in range(30)]
    sites = vector(on_image + beyond, cover=[*np.repeat(COVERS, 2).tolist(), *COVERS * 10])
    split = run("splitsites", INPUT=sites, CLASS_FIELD="cover", IMAGE=[raster(IMAGE)])
    for side in ("OUTPUT_TRAIN", "OUTPUT_TEST"):
        assert fields(split[side])["cover"] == list(COVERS)


def test_a_sliver_of_overlap_does_not_cost_a_test_site():
    shapes = [box(20 * stripe + 5, row, 5, 10) for stripe in range(3) for row in (2, 11)]
    sites = vector(shapes, cover=np.repeat(COVERS, 2).tolist())
    split, cover = run("splitsites", INPUT=sites, CLASS_FIELD="cover"), {"CLASS_FIELD": "cover"}
    mapped = run("bayesfusion", INPUT=[raster(IMAGE)], SITES=split["OUTPUT_TRAIN"], **cover)
    tested = run("accuracyraster", INPUT=mapped["OUTPUT"], SITES=split["OUTPUT_TEST"], **cover)
    assert tested["INDEPENDENT"] is True and "sites overlap" not in tested["log"]


def test_every_site_trains_the_delivered_map():
    """Each site is the only one on its kind of ground, which the other class's site resembles."""
    kinds = np.tile(np.arange(60) // 10, (60, 1))
    image = 30.0 * kinds + np.random.default_rng(0).normal(size=(2, 60, 60))
    sites = vector([box(10 * kind + 2, 20, 6, 6) for kind in range(6)], cover=list("ababab"))
    given = {"IMAGE": [raster(image)], "SITES": sites, "CLASS_FIELD": "cover", "CLUSTERS": 6}
    outputs = {"land_cover": fresh(".tif"), "class_accuracy": fresh(".csv")}
    landclass.run("Unsupervised land-cover map", **given, **outputs)
    assert np.array_equal(named_pixels(outputs["land_cover"]) == "b", kinds % 2 == 1)
    assert min(map(float, fields(outputs["class_accuracy"])["producers"])) == 0


def test_a_known_parcel_keeps_its_class():
    shapes = [box(10 * (at % 6), 10 * (at // 6), 10, 10) for at in range(36)]
    known = [*np.random.default_rng(0).choice(COVERS, 30).tolist(), *[None] * 6]
    given = {"PARCELS": vector(shapes, known=known), "SERIES": [raster(IMAGE)]}
    outputs = {"classified_parcels": fresh(".gpkg"), "class_accuracy": fresh(".csv")}
    landclass.run("Parcels from a cloudy time series", **given, CLASS_FIELD="known", **outputs)
    classes = fields(outputs["classified_parcels"])["class"]
    assert classes[:30] == known[:30] and None not in classes


def test_objects_on_an_aerial_tile_whose_sites_reach_beyond_it(data):
    folder = data / "newbrunswick-aerial"
    given = {"IMAGE": [str(folder / "tile1.tif")], "SITES": str(folder / "sites.gpkg")}
    outputs = {"land_cover": fresh(".gpkg"), "class_accuracy": fresh(".csv")}
    landclass.run("Object-based classification", **given, CLASS_FIELD="Niveau_2", **outputs)
    rates = fields(outputs["class_accuracy"])
    tested = {name for name, rate in zip(rates["class"], rates["producers"]) if rate}
    assert tested == {"Building", "Hydro", "Road", "Vegetation"}
    # Two thirds of the tile is lawns and yards, which no site shows, and buildings get some.
    objects = fields(outputs["land_cover"])
    share = np.average(np.equal(objects["class"], "Building"), weights=objects["pixels"])
    assert share < 0.2


def folder_of(values, name):
    return str(Path(saved(f"{name}/scene.tif", values)).parent.absolute())


@pytest.mark.parametrize(
    "model",
    ["Unsupervised land-cover map", "Object-based classification", "Unsupervised object-based map"],
)
def test_a_folder_serves_as_the_image(model):
    given = {"SITES": stripe_sites(), "CLASS_FIELD": "cover", "class_accuracy": fresh(".csv")}
    landclass.run(model, FOLDER=folder_of(IMAGE, "scenes"), **given)
    assert list(map(float, fields(given["class_accuracy"])["producers"])) == [1, 1, 1]
    with pytest.raises(landclass.LandClassError):
        landclass.run(model, **given)


def test_a_folder_describes_polygons():
    shapes = [box(10 * (at % 6), 10 * (at // 6), 10, 10) for at in range(36)]
    truth = [COVERS[at % 6 // 2] for at in range(36)]
    parcels, folder = vector(shapes, known=[*truth[:30], *[None] * 6]), folder_of(IMAGE, "scenes")
    classes, regions = fresh(".gpkg"), fresh(".gpkg")
    given = {"PARCELS": parcels, "CLASS_FIELD": "known", "classified_parcels": classes}
    landclass.run("Parcels from a cloudy time series", FOLDER=folder, **given)
    assert fields(classes)["class"] == truth
    given = {"POLYGONS": parcels, "REGIONS": 3, "units_by_region": regions}
    landclass.run("Regions from a raster time series", FOLDER=folder, **given)
    for result in (
        regions,
        run("regionsvector", INPUT=parcels, FOLDER=folder, REGIONS=3)["OUTPUT"],
    ):
        assert len(set(zip(fields(result)["region"], truth))) == 3


def test_two_folders_serve_as_the_dates_of_change():
    later = landscape(seed=1)[0]
    later[:, 45:55, 5:15] = later[:, 45:55, 45:55]
    folders = {"FOLDER_BEFORE": folder_of(IMAGE, "then"), "FOLDER_AFTER": folder_of(later, "now")}
    given = {"SITES_BEFORE": stripe_sites(), "FIELD_BEFORE": "cover", "change": fresh(".tif")}
    landclass.run("Change between two images", **folders, **given)
    assert named_pixels(given["change"])[50, 10] == f"{COVERS[0]} → {COVERS[2]}"


def test_a_step_runs_as_a_model_that_was_exported_to_python_calls_it():
    """It lists the model's image and its folder, of which either is empty."""
    for given in ([[raster(IMAGE)], None], [None, folder_of(IMAGE, "scenes")]):
        assert run("kmeansraster", INPUT=given, CLUSTERS=3)["CLUSTER_COUNT"] == 3
