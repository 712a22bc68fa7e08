"""Rasters as users bring them. All image algorithms read through one stack."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    NORTH,
    UTM,
    WEST,
    box,
    fields,
    fresh,
    landscape,
    nodata_of,
    pixels,
    raster,
    refusal,
    run,
    same_partition,
    stripe_sites,
    vector,
)
from osgeo import gdal
from qgis.core import QgsCoordinateReferenceSystem, QgsRasterLayer, QgsRasterRange

IMAGE, TRUTH = landscape()
HOLE = np.zeros(TRUTH.shape, bool)
HOLE[30:40, 10:50] = True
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


def with_mask_band():
    path = raster(holed(1, np.uint8))
    with gdal.Open(path, gdal.GA_Update) as dataset:
        dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
        dataset.GetRasterBand(1).GetMaskBand().WriteArray(255 * ~HOLE)
    return path


def with_layer_nodata():
    layer = QgsRasterLayer(raster(holed(252, np.uint8)), "scene")
    layer.dataProvider().setUserNoDataValue(2, [QgsRasterRange(251, 255)])
    return layer


def one_file_a_band():
    return [
        raster(holed(-9999, np.int16)[0], -9999),
        raster(holed(255, np.uint8)[1], 255),
        raster(IMAGE[2] * 1.0),
    ]


HOLES = {
    "NaN": lambda: (raster(holed(np.nan, np.float32)), {}),
    "infinity": lambda: (raster(holed(np.inf, np.float64)), {}),
    "lowest float": lambda: (raster(holed(np.finfo(np.float32).min, np.float32), -3.4e38), {}),
    "lowest double": lambda: (raster(holed(np.finfo(float).min, float), np.finfo(float).min), {}),
    "highest integer": lambda: (raster(holed(2**32 - 1, np.uint32), 2**32 - 1), {}),
    "different in each file": lambda: (one_file_a_band(), {}),
    "mask band": lambda: (with_mask_band(), {}),
    "alpha": lambda: (raster(np.vstack([IMAGE, [255 * ~HOLE]]).astype(np.uint8)), {}),
    "layer properties": lambda: (with_layer_nodata(), {}),
    "parameter": lambda: (raster(holed(254, np.uint8)), {"NODATA": 254}),
    "cloud raster": lambda: (
        raster(IMAGE),
        {
            "EXCLUDE_RASTER": raster(
                HOLE[::2, ::2] * 3 + 1, transform=(WEST, 60, 0, NORTH, 0, -60)
            ),
            "EXCLUDE_VALUES": "2-4",
        },
    ),
    "mask polygons": lambda: (
        raster(IMAGE),
        {
            "MASK": vector(
                [box(0, 0, 60, 30), box(0, 40, 60, 20), box(0, 0, 10, 60), box(50, 0, 10, 60)]
            )
        },
    ),
}


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("kind", HOLES)
def test_every_kind_of_nodata_gives_the_same_map(kind, name):
    layers, options = HOLES[kind]()
    found, made = mapped(layers, name, **options)
    assert np.array_equal(found == nodata_of(made["OUTPUT"]), HOLE)
    assert same_partition(found[~HOLE], TRUTH[~HOLE]) or name == "regionsraster"
    assert np.array_equal(found, mapped(raster(holed(0, np.uint8), 0), name)[0])
    assert "400 of 3,600 pixels are left out" in made["log"]


@pytest.mark.parametrize("kind", HOLES)
def test_nodata_stays_out_of_polygon_means(kind):
    layers, options = HOLES[kind]()
    layers = layers if isinstance(layers, list) else [layers]
    made = run(
        "kmeansvector", INPUT=vector([box(0, 20, 20, 30)]), RASTERS=layers, CLUSTERS=1, **options
    )
    means = [
        values[0] for name, values in fields(made["OUTPUT"]).items() if name.startswith("mean_")
    ]
    assert means[1] == pytest.approx(IMAGE[1, 20:50, :20][~HOLE[20:50, :20]].mean())


@pytest.mark.parametrize("kind", ["NaN", "lowest double", "mask band", "alpha", "layer properties"])
def test_nodata_survives_warping(kind):
    fine = raster(np.kron(IMAGE[0], np.ones((2, 2))), transform=(WEST, 15, 0, NORTH, 0, -15))
    assert np.array_equal(mapped([HOLES[kind]()[0], fine])[0] == 0, np.kron(HOLE, np.ones((2, 2))))


@pytest.mark.parametrize("separate", [False, True])
def test_zero_border_is_nodata_but_inner_zeros_are_not(separate):
    border = np.add.outer(np.arange(60), np.arange(60)) < 25
    border[:20, 40:44] = True
    image = IMAGE * ~(border | HOLE)
    layers = [raster(band) for band in image] if separate else [raster(image)]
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


@pytest.mark.parametrize(
    ("ending", "options"),
    [
        (".tif", "-co COMPRESS=LZW"),
        (".tif", "-co TILED=YES -co INTERLEAVE=BAND"),
        (".vrt", ""),
        (".img", ""),
        (".jp2", "-co REVERSIBLE=YES -co QUALITY=100"),
        (".nc", ""),
    ],
)
def test_formats(ending, options):
    driver = {".jp2": "JP2OpenJPEG", ".nc": "netCDF"}.get(ending)
    if driver and not gdal.GetDriverByName(driver):
        pytest.skip(f"this GDAL has no {driver} driver")
    path = fresh(ending)
    gdal.Translate(path, raster(IMAGE), options=options + f" -of {driver}" * bool(driver)).Close()
    layers = (
        [f'NETCDF:"{path}":Band{n}' for n in (1, 2, 3)]
        if ending == ".nc"
        else [f"{path}|option:NUM_THREADS=1"]
    )
    found, made = mapped([QgsRasterLayer(layer, "scene") for layer in layers])
    assert np.array_equal(found, TRUTH + 1)
    assert gdal.Open(made["OUTPUT"]).GetGeoTransform() == pytest.approx(
        (WEST, 30, 0, NORTH, 0, -30)
    )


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
    assert "mosaic" in message(
        raster(IMAGE), raster(IMAGE, transform=(WEST + 1700, 30, 0, NORTH, 0, -30))
    )
    tiles = QgsRasterLayer(
        f"type=xyz&url={Path().absolute().as_uri()}/{{z}}/{{x}}/{{y}}.png", "Streets", "wms"
    )
    assert "“Streets” is a web map" in message(tiles)
    for creation in ([], ["COMPRESS=DEFLATE"]):
        whole, cut = raster(landscape(200)[0], options=creation), fresh("cut.tif")
        gdal.Translate(cut, whole, creationOptions=creation).Close()
        Path(cut).write_bytes(Path(cut).read_bytes()[:-9000])
        assert "cut” could not be read" in message(cut).replace(".tif”", "”")
    assert "“missing.tif” given for INPUT is missing" in message("missing.tif")


@pytest.mark.parametrize("name", ["labelraster", "cleanraster", "accuracyraster", "samplesites"])
@pytest.mark.parametrize("dtype", [np.float32, np.uint16])
def test_a_continuous_raster_is_not_a_class_map(name, dtype):
    layer = raster(np.random.default_rng(0).uniform(1, 60_000, (90, 90)).astype(dtype))
    assert "looks continuous" in refusal(
        name, INPUT=layer, SITES=stripe_sites(), CLASS_FIELD="cover"
    )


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
    monkeypatch.setattr("landclass.geodata.stack.BLOCK_PIXELS", 256)
    assert np.array_equal(mapped([tiled, other], CLUSTERS=9)[0], whole)
