"""What the stack makes of users' rasters, against known answers."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    NORTH,
    UTM,
    WEST,
    box,
    clouds_file,
    fields,
    fresh,
    nodata_of,
    pixels,
    raster,
    refusal,
    report,
    run,
    stripe_sites,
    vector,
)
from osgeo import gdal
from partitions import same_partition
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsProcessingContext,
    QgsRasterLayer,
)
from usual import HOLE, IMAGE, TRUTH

ALGORITHMS = ["kmeansraster", "regionsraster", "bayesfusion"]


def settings(name):
    if name == "bayesfusion":
        return {"SITES": stripe_sites(), "CLASS_FIELD": "cover"}
    return {"CLUSTERS": 3, "REGIONS": 3}


def mapped(layers, name="kmeansraster", **options):
    made = run(
        name,
        INPUT=layers if isinstance(layers, list) else [layers],
        **{**settings(name), **options},
    )
    return pixels(made["OUTPUT"]), made


def holed(value, dtype):
    return np.where(HOLE, np.array(value, dtype), IMAGE.astype(dtype))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_nodata_stays_nodata(name):
    found, made = mapped(raster(holed(0, np.uint8), 0), name)
    assert np.array_equal(found == nodata_of(made["OUTPUT"]), HOLE)
    assert same_partition(found[~HOLE], TRUTH[~HOLE]) or name == "regionsraster"


def test_nodata_stays_out_of_polygon_means():
    layers = [raster(holed(255, np.uint8), 255)]
    made = run("kmeansvector", INPUT=vector([box(0, 20, 20, 30)]), RASTERS=layers, CLUSTERS=1)
    expected = IMAGE[1, 20:50, :20][~HOLE[20:50, :20]].mean()
    assert fields(made["OUTPUT"])["mean_band 2"] == pytest.approx([expected])


def test_zero_border_is_nodata_but_inner_zeros_are_not():
    border = np.add.outer(np.arange(60), np.arange(60)) < 25
    border[:20, 40:44] = True
    image = IMAGE * ~border
    image[:, 30:34, 10:14] = image[:, 50, 50] = 0
    layers = [raster(image.astype(np.int16))]
    found, made = mapped(layers)
    assert np.array_equal(found == 0, border)
    assert "border of 405 pixels" in made["log"]
    assert mapped(layers, NODATA=255)[0].all()


def test_unticked_source_nodata_is_data():
    layer = QgsRasterLayer(raster(holed(255, np.uint8), 255), "scene")
    for band in (1, 2, 3):
        layer.dataProvider().setUseSourceNoDataValue(band, False)
    assert mapped(layer)[0].all()


def test_quality_band_is_named_and_can_be_the_mask():
    path = raster(np.vstack([IMAGE, [4 * HOLE]]).astype(np.int16))
    assert "“band 4” looks like codes" in mapped(path)[1]["log"]
    found, made = mapped(path, BANDS="1-3", EXCLUDE_RASTER=path, EXCLUDE_BAND=4)
    assert np.array_equal(found == 0, HOLE)
    assert "codes" not in made["log"]
    assert "no band 7" in refusal("kmeansraster", INPUT=[path], BANDS=[1, 7])


def test_finest_raster_sets_the_grid_and_a_dem_may_have_another_crs():
    coarse = raster(IMAGE[0, ::4, ::4], transform=(WEST, 120, 0, NORTH, 0, -120))
    dem = fresh(".tif")
    gdal.Warp(
        dem,
        raster(
            np.pad(TRUTH, 9, "edge")[::3, ::3] * 100.0,
            transform=(WEST - 270, 90, 0, NORTH + 270, 0, -90),
        ),
        dstSRS="EPSG:4326",
    ).Close()
    found, made = mapped([coarse, dem, raster(IMAGE[1])])
    assert gdal.Open(made["OUTPUT"]).GetGeoTransform() == (WEST, 30, 0, NORTH, 0, -30)
    assert np.mean(found == TRUTH + 1) > 0.95


def test_scale_offset_and_crs_override():
    path = raster(IMAGE, epsg=32611)
    with gdal.Open(path, gdal.GA_Update) as dataset:
        dataset.GetRasterBand(1).SetScale(0.5)
        dataset.GetRasterBand(1).SetOffset(-10)
    layer = QgsRasterLayer(path, "scene")
    layer.setCrs(QgsCoordinateReferenceSystem(f"EPSG:{UTM}"))
    _, made = mapped(layer, OUTPUT_TABLE=True, MASK=vector([box(0, 0, 60, 60)]))
    assert fields(made["OUTPUT_TABLE"])["mean_band 1"][0] == pytest.approx(
        IMAGE[0, :, :20].mean() / 2 - 10
    )
    assert gdal.Open(made["OUTPUT"]).GetSpatialRef().GetAuthorityCode(None) == str(UTM)


def test_near_infrared_tagged_as_alpha_is_a_band():
    path = raster(np.vstack([np.full_like(IMAGE, 9), IMAGE[:1]]))
    with gdal.Open(path) as dataset:
        assert dataset.GetRasterBand(4).GetColorInterpretation() == gdal.GCI_AlphaBand
    found, made = mapped(path)
    assert same_partition(found, TRUTH)
    assert "“band 1” is constant" in made["log"]


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.float64])
def test_no_precision_is_lost_near_ten_million(name, dtype):
    assert same_partition(
        mapped(raster((TRUTH + 10**7).astype(dtype)), name, SCALING="none")[0], TRUTH
    )


@pytest.mark.parametrize("name", ALGORITHMS)
def test_ndvi_is_not_drowned_and_any_band_count_runs(name):
    rng = np.random.default_rng(0)
    reflectance = np.where(TRUTH == 0, 1000, 5000) + rng.normal(0, 200, TRUTH.shape)
    assert same_partition(mapped(raster([reflectance, 0.3 * (TRUTH == 2)]), name)[0], TRUTH)
    found, made = mapped(raster(np.tile(IMAGE, (120, 1, 1))), name)
    assert same_partition(found, TRUTH)
    assert "“band 4” repeats “band 1”" in made["log"]


def test_fewer_values_than_clusters():
    found, made = mapped(raster(TRUTH * 0.1), CLUSTERS=8, OUTPUT_HTML=True)
    assert np.array_equal(found, TRUTH + 1)
    assert "3 clusters and not 8" in made["log"]
    assert np.all(mapped(raster(np.ones((1, 1))), OUTPUT_HTML=True)[0] == 1)


def test_virtual_raster_layer():
    layer = QgsRasterLayer(
        f"?crs=EPSG:{UTM}&extent={WEST},{NORTH - 1800},{WEST + 1800},{NORTH}"
        f'&width=60&height=60&formula="a@1"*2&a:uri={raster(IMAGE)}&a:provider=gdal',
        "doubled",
        "virtualraster",
    )
    assert np.array_equal(mapped(layer)[0], TRUTH + 1)


@pytest.mark.parametrize(
    ("turn", "transform"),
    [
        (lambda a: a[..., ::-1, :], (WEST, 30, 0, NORTH - 1800, 0, 30)),
        (lambda a: a.swapaxes(-1, -2), (WEST, 0, 30, NORTH, -30, 0)),
    ],
    ids=["south-up", "rotated"],
)
def test_turned_grids_meet_sites_and_other_rasters(turn, transform):
    found, made = mapped(
        [raster(turn(IMAGE[:1]), transform=transform), raster(holed(0, np.uint8)[1], 0)],
        "bayesfusion",
    )
    assert np.array_equal(found, turn((TRUTH + 1) * ~HOLE))
    assert gdal.Open(made["OUTPUT"]).GetGeoTransform() == transform


def test_no_crs():
    found, made = mapped(raster(IMAGE, epsg=None), "bayesfusion", OUTPUT_HTML=True)
    assert np.array_equal(found, TRUTH + 1)
    assert "has no CRS" in made["log"]


@pytest.mark.parametrize("name", ALGORITHMS)
def test_unusable_rasters_are_named(name):
    def message(*layers):
        return refusal(name, INPUT=list(layers), **options)

    options = settings(name)
    assert "“empty" in message(raster(np.zeros((9, 9)), 0, path="empty.tif")).replace("in “", "“")
    elsewhere = raster(IMAGE[:2], transform=(WEST + 9000, 30, 0, NORTH, 0, -30))
    assert "does not overlap" in message(raster(IMAGE), elsewhere)
    assert "“missing.tif” given for INPUT is missing" in message("missing.tif")


def test_awkward_paths():
    folder = Path("a b, åäö тест 地图")
    folder.mkdir()
    source = shutil.move(raster(IMAGE), folder.absolute() / "ü, 1.tif")
    found, _ = mapped(
        str(source),
        OUTPUT=str(folder.absolute() / "地图.tif"),
        OUTPUT_TABLE=str(folder.absolute() / "т.csv"),
    )
    assert np.array_equal(found, TRUTH + 1)


def test_reprojection_is_the_same_in_any_blocks_and_threads(monkeypatch):
    other = fresh(".tif")
    noise = raster(
        np.random.default_rng(0).random((70, 70)),
        transform=(WEST - 200, 35, 0, NORTH + 200, 0, -35),
    )
    gdal.Warp(other, noise, dstSRS="EPSG:4326").Close()
    tiled = raster(IMAGE, options=["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=16"])
    whole = mapped([tiled, other], CLUSTERS=9)[0]
    monkeypatch.setattr("landclass.geodata.raster.stack.BLOCK_PIXELS", 256)
    assert np.array_equal(mapped([tiled, other], CLUSTERS=9)[0], whole)


@pytest.mark.parametrize("operation", [None, "forwards", "backwards"])
def test_rasters_and_polygons_get_the_same_datum_shift(operation):
    """In Czechia GDAL and QGIS prefer operations that lie 8 m apart."""
    scene = raster(IMAGE, transform=(458_000, 2, 0, 5_548_000, 0, -2))
    krovak, utm = (QgsCoordinateReferenceSystem(f"EPSG:{code}") for code in (5514, UTM))
    context, shifts = QgsProcessingContext(), QgsCoordinateTransformContext()
    if operation:
        pair = (krovak, utm) if operation == "forwards" else (utm, krovak)
        usual = QgsCoordinateTransform(*pair, shifts).instantiatedCoordinateOperationDetails().proj
        shifts.addCoordinateOperation(*pair, f"{usual} +step +proj=affine +xoff=14")
    context.setTransformContext(shifts)
    x, y = QgsCoordinateTransform(utm, krovak, shifts).transform(458_040, 5_547_960)
    square = f"POLYGON (({x} {y}, {x + 40} {y}, {x + 40} {y - 40}, {x} {y - 40}, {x} {y}))"
    cloud = clouds_file(np.ones((20, 20)), transform=(x, 2, 0, y, 0, -2), epsg=5514)
    inside = mapped(scene, MASK=vector([square], 5514), context=context)[0] > 0
    excluded = mapped(scene, EXCLUDE_RASTER=cloud, context=context)[0] == 0
    assert inside.sum() > 390
    assert np.sum(inside != excluded) <= 2


def test_a_key_in_a_source_is_not_repeated():
    layer = QgsRasterLayer(raster(IMAGE) + "|credential:AWS_SECRET_ACCESS_KEY=hush", "scene")
    found, made = mapped(layer, OUTPUT_HTML=True)
    assert np.array_equal(found, TRUTH + 1)
    assert "hush" not in made["log"] + report(made)


def test_the_coordinate_epoch_is_kept():
    layer, crs = QgsRasterLayer(raster(IMAGE), "scene"), QgsCoordinateReferenceSystem("EPSG:32633")
    crs.setCoordinateEpoch(2021.5)
    layer.setCrs(crs)
    with gdal.Open(mapped(layer)[1]["OUTPUT"]) as dataset:
        assert dataset.GetSpatialRef().GetCoordinateEpoch() == 2021.5
