"""Every real data set through the algorithms that fit it, with default settings and all outputs."""

import numpy as np
import pytest
from helpers import fields, fresh, pixels, report, run
from osgeo import gdal

NC_BANDS = [f"nc-landsat7/lsat7_2000_{band}0.tif" for band in range(1, 6)]
SCENES = {
    "amazon": (["amazon-landsat5/lsat.tif"], "amazon-landsat5/training.gpkg", "class", 0.95),
    "nc": (NC_BANDS, "nc-landsat7/landsat96_polygons.shp", "label", 0.5),
    "chiapas": (
        ["chiapas-landsat7/LE70220491999322EDC01_stack.tif"],
        "chiapas-landsat7/training_data.shp",
        "class",
        0.6,
    ),
    "modis": (
        ["matogrosso-modis-ndvi/ndvi.tif"],
        "matogrosso-modis-ndvi/samples.gpkg",
        "label",
        0.9,
    ),
}
COVERAGES = {
    "guerry/Guerry.shp": {"FIELDS": ["Crm_prs", "Crm_prp", "Litercy"]},
    "nat-counties/natregimes.shp": {"RASTERS": ["north-america-ndvi/ndvi_monthly_conus.tif"]},
    "heronvale-soils/soilmap.gpkg": {"RASTERS": ["heronvale-soils/covariates.tif"]},
    "olinda/olinda1.shp": {"RASTERS": ["olinda/L7_ETMs.tif", "olinda/olinda_dem_utm25s.tif"]},
    "ny8-tracts/NY8_utm18.gpkg": {"FIELDS": ["PCTOWNHOME", "PCTAGE65P"]},
    "ny8-tracts/NY8_bna_utm18.gpkg": {"FIELDS": ["PCTOWNHOME", "PCTAGE65P"]},
}
HTML = {"OUTPUT_HTML": True}


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.sampled
def test_classification_of_a_scene(data, scene):
    bands, sites, field, floor = SCENES[scene]
    image = [str(data / band) for band in bands]
    split = run("splitsites", INPUT=str(data / sites), CLASS_FIELD=field, **HTML)
    train = {"SITES": split["OUTPUT_TRAIN"], "CLASS_FIELD": field, "OUTPUT_TABLE": True, **HTML}
    test = {"SITES": split["OUTPUT_TEST"], "CLASS_FIELD": field, "OUTPUT_ERRORS": True, **HTML}

    clusters = run("kmeansraster", INPUT=image, CLUSTERS=30, OUTPUT_TABLE=True, **HTML)
    labelled = run("labelraster", INPUT=clusters["OUTPUT"], IMAGE=image, **train)
    cleaned = run("cleanraster", INPUT=labelled["OUTPUT"], ISLAND_SIZE=3, **HTML)
    fused = run("bayesfusion", INPUT=image, OUTPUT_CONFIDENCE=True, OUTPUT_MODEL=True, **train)
    applied = run("applymodel", INPUT=image, MODEL=fused["OUTPUT_MODEL"], **HTML)
    assert np.array_equal(pixels(applied["OUTPUT"]), pixels(fused["OUTPUT"]))
    for result in (labelled, cleaned, fused):
        assessed = run("accuracyraster", INPUT=result["OUTPUT"], SECOND_MAP=fused["OUTPUT"], **test)
        assert assessed["INDEPENDENT"] is True
        assert assessed["OVERALL"] > floor - 0.1

    segments = run(
        "regionsraster",
        INPUT=image,
        MEAN_SIZE=8 if scene == "modis" else 60,
        OUTPUT_REGIONS=True,
        **HTML,
    )
    objects = run(
        "kmeansvector", INPUT=segments["OUTPUT_REGIONS"], RASTERS=image, CLUSTERS=25, **HTML
    )
    objects = run(
        "labelvector", INPUT=objects["OUTPUT"], CLUSTER_FIELD="cluster", RASTERS=image, **train
    )
    assessed = run("accuracyvector", INPUT=objects["OUTPUT"], MAP_FIELD="class", **test)
    assert assessed["INDEPENDENT"] is True
    assert assessed["OVERALL"] > floor - 0.15

    swept = run(
        "sweepclusters",
        INPUT=image,
        CLUSTER_COUNTS="3,12",
        SAMPLE_SIZES="900",
        REPEATS=2,
        SITES=str(data / sites),
        CLASS_FIELD=field,
        **HTML,
    )
    assert f"Use {swept['BEST_CLUSTERS']} clusters" in report(swept)
    assert len(fields(run("samplesites", INPUT=fused["OUTPUT"], **HTML)["OUTPUT"])["point"]) == 500


@pytest.mark.parametrize("coverage", COVERAGES)
@pytest.mark.sampled
def test_regions_of_a_coverage(data, coverage):
    values = dict(COVERAGES[coverage])
    values["RASTERS"] = [str(data / name) for name in values.get("RASTERS", [])]
    layer = str(data / coverage)
    made = run(
        "regionsvector", INPUT=layer, OUTPUT_REGIONS=True, OUTPUT_TREE=True, **values, **HTML
    )
    fates = fields(made["OUTPUT"])["cleanup"]
    assert fates.count("island") <= 0.05 * len(fates)
    assert made["REGION_COUNT"] == len(fields(made["OUTPUT_REGIONS"])["region"]) == 10
    assert fields(made["OUTPUT"])[made["FIELD"]].count(None) <= 0.01 * len(
        fields(layer).popitem()[1]
    )
    tested = run(
        "evaluateregions", INPUT=made["OUTPUT"], REGION_FIELD=made["FIELD"], **values, **HTML
    )
    assert tested["R2"] == pytest.approx(made["R2"])

    clusters = run("kmeansvector", INPUT=layer, CLUSTERS=5, **values, **HTML)
    cleaned = run("cleanvector", INPUT=clusters["OUTPUT"], CLASS_FIELD="cluster", **values, **HTML)
    table = fields(cleaned["OUTPUT"])
    assert cleaned["ISLANDS_REMOVED"] > 0
    assert all(
        a != b
        for a, b, why in zip(table["cluster"], table["cleaned"], table["cleanup"])
        if why == "island"
    )


def test_the_cloud_band_of_a_scene_is_named_and_masks_it(data):
    scene = str(data / "chiapas-landsat7/LE70220492002106EDC00_stack.tif")
    sites = {"SITES": str(data / "chiapas-landsat7/training_data.shp"), "CLASS_FIELD": "class"}
    cloudy = run("bayesfusion", INPUT=[scene], **sites)
    assert "“Band 8” looks like codes" in cloudy["log"]
    mask = {"BANDS": "1-7", "EXCLUDE_RASTER": scene, "EXCLUDE_BAND": 8}
    clear = run("bayesfusion", INPUT=[scene], **sites, **mask)
    assert np.array_equal(pixels(clear["OUTPUT"]) == 0, pixels(scene)[7] > 0)
    assert clear["CV_OVERALL"] > cloudy["CV_OVERALL"]


def test_a_virtual_stack_of_bands_of_two_types(data):
    bands = [str(data / band) for band in (*NC_BANDS, "nc-landsat7/lsat7_2000_70.tif")]
    gdal.BuildVRT(stack := fresh(".vrt"), bands, separate=True).Close()
    one, other = (pixels(run("kmeansraster", INPUT=image)["OUTPUT"]) for image in (bands, [stack]))
    assert np.array_equal(one, other)
