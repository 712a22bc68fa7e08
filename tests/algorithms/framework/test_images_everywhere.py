"""Each kind of image that users bring, in every algorithm that reads images."""

import os
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    NORTH,
    UTM,
    WEST,
    box,
    fresh,
    landscape,
    pixels,
    raster,
    reference,
    refusal,
    run,
    vector,
)
from osgeo import gdal
from qgis.core import QgsCoordinateReferenceSystem, QgsRasterLayer, QgsRasterRange
from roles import IMAGES, arguments, assert_alike, outcome, play
from usual import HOLE, IMAGE, TRUTH

pytestmark = pytest.mark.sampled

FITTERS = [role for role in IMAGES if not role.startswith(("apply", "map", "fill", "derive"))]
WITH_ANCILLARY = [*IMAGES, "bayesfusion.ANCILLARY"]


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
    for band in (1, 2, 3):
        layer.dataProvider().setUserNoDataValue(band, [QgsRasterRange(251, 255)])
    return layer


def one_file_a_band():
    fills = ((-9999, np.int16), (255, np.uint8), (-1.5, np.float32))
    return [raster(holed(*fill)[band], fill[0]) for band, fill in enumerate(fills)]


def stacked(paths):
    gdal.BuildVRT(path := fresh(".vrt"), paths, separate=True).Close()
    return path


def saved_as(ending, options="", source=None):
    driver = {".jp2": "JP2OpenJPEG", ".nc": "netCDF", ".dat": "ENVI"}.get(ending)
    if driver and not gdal.GetDriverByName(driver):
        pytest.skip(f"this GDAL has no {driver} driver")
    if "Float16" in options and not hasattr(gdal, "GDT_Float16"):
        pytest.skip("this GDAL has no Float16")
    options += f" -of {driver}" * bool(driver)
    gdal.Translate(path := fresh(ending), source or plain(), options=options).Close()
    return path


def plain():
    return raster(holed(0, np.uint8), 0)


def netcdf_variables():
    path = saved_as(".nc")
    return [QgsRasterLayer(f'NETCDF:"{path}":Band{n}', f"v{n}") for n in (1, 2, 3)]


def scaled():
    path = raster(np.where(HOLE, 0, 2 * IMAGE.astype(np.uint16) + 20), 0)
    with gdal.Open(path, gdal.GA_Update) as dataset:
        for band in (1, 2, 3):
            dataset.GetRasterBand(band).SetScale(0.5)
            dataset.GetRasterBand(band).SetOffset(-10)
    return path


def crs_overridden():
    layer = QgsRasterLayer(raster(holed(0, np.uint8), 0, epsg=32611), "scene")
    layer.setCrs(QgsCoordinateReferenceSystem(f"EPSG:{UTM}"))
    return layer


def placed_by_control_points():
    corners = ((0, 0), (60, 0), (0, 60), (60, 60))
    points = [gdal.GCP(WEST + 30 * x, NORTH - 30 * y, 0, x, y) for x, y in corners]
    wkt = reference(UTM).ExportToWkt()
    gdal.Translate(path := fresh(".tif"), plain(), GCPs=points, outputSRS=wkt).Close()
    return path


def in_a_geopackage_with_vectors():
    package = vector([box(0, 0)], n=[1])
    for band in (1, 2, 3):
        options = f"-b {band} -ot UInt16 -co APPEND_SUBDATASET=YES -co RASTER_TABLE=b{band}"
        gdal.Translate(package, plain(), options=options).Close()
    return [f"GPKG:{package}:b{band}" for band in (1, 2, 3)]


def in_an_awkward_folder():
    (folder := Path("a b, åäö тест 地图").absolute()).mkdir()
    return str(shutil.move(plain(), folder / "ü, 1.tif"))


SAME_IMAGE = {
    "NaN": lambda: raster(holed(np.nan, np.float32)),
    "infinity": lambda: raster(holed(np.inf, np.float64)),
    "lowest float": lambda: raster(holed(np.finfo(np.float32).min, np.float32), -3.4e38),
    "lowest double": lambda: raster(holed(np.finfo(float).min, float), np.finfo(float).min),
    "highest integer": lambda: raster(holed(2**32 - 1, np.uint32), 2**32 - 1),
    "Int64": lambda: saved_as(".tif", "-ot Int64"),
    "Float16": lambda: saved_as(".tif", "-ot Float16"),
    "a type and nodata for each file": one_file_a_band,
    "a VRT of those files": lambda: stacked(one_file_a_band()),
    "mask band": with_mask_band,
    "alpha": lambda: raster(np.vstack([IMAGE, [255 * ~HOLE]]).astype(np.uint8)),
    "layer properties": with_layer_nodata,
    "scale and offset": scaled,
    "CRS override": crs_overridden,
    "no CRS": lambda: raster(holed(0, np.uint8), 0, epsg=None),
    "control points": placed_by_control_points,
    "compressed": lambda: saved_as(".tif", "-co COMPRESS=LZW") + "|option:NUM_THREADS=1",
    "tiled": lambda: saved_as(".tif", "-co TILED=YES -co INTERLEAVE=BAND"),
    "JPEG 2000": lambda: saved_as(".jp2", "-co REVERSIBLE=YES -co QUALITY=100"),
    "netCDF": netcdf_variables,
    "GeoPackage": in_a_geopackage_with_vectors,
    "awkward path": in_an_awkward_folder,
}
SAME_BY_OPTIONS = {
    "NODATA": lambda: (raster(holed(254, np.uint8)), {"NODATA": 254}),
    "coarser cloud raster": lambda: (
        raster(IMAGE),
        {
            "EXCLUDE_RASTER": raster(
                HOLE[::2, ::2] * 3 + 1, transform=(WEST, 60, 0, NORTH, 0, -60)
            ),
            "EXCLUDE_VALUES": "2-4",
        },
    ),
    "cloud band": lambda: (
        path := raster(np.vstack([IMAGE, [4 * HOLE]]).astype(np.int16)),
        {"BANDS": "1-3", "EXCLUDE_RASTER": path, "EXCLUDE_BAND": 4},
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


@cache
def usual(role):
    return outcome(play(role, plain()))


# cleanvector gives classes only, which so small a hole does not change.
@pytest.mark.parametrize("role", [role for role in WITH_ANCILLARY if not role.startswith("clean")])
def test_the_comparison_notices_a_hole_that_is_taken_for_data(role):
    with pytest.raises(AssertionError):
        assert_alike(outcome(play(role, raster(holed(3, np.uint8)))), usual(role))


@pytest.mark.parametrize("role", WITH_ANCILLARY)
@pytest.mark.parametrize("kind", SAME_IMAGE)
def test_the_same_image_stored_another_way(kind, role):
    made = play(role, SAME_IMAGE[kind]())
    # With no CRS a pixel is 900 m² exactly, and not as large as it is on the ellipsoid.
    assert_alike(outcome(made), usual(role), 1e-3 if kind == "no CRS" else 1e-5)
    assert "400 of 3,600 pixels are left out" in made["log"] or not role.endswith("INPUT")


@pytest.mark.parametrize("kind", SAME_IMAGE)
def test_nodata_survives_warping(kind):
    fine = raster(np.kron(IMAGE[0], np.ones((2, 2))), transform=(WEST, 15, 0, NORTH, 0, -15))
    layers = SAME_IMAGE[kind]()
    made = play("kmeansraster.INPUT", [*(layers if isinstance(layers, list) else [layers]), fine])
    assert np.array_equal(pixels(made["OUTPUT"]) == 0, np.kron(HOLE, np.ones((2, 2))))


@pytest.mark.parametrize("role", IMAGES)
@pytest.mark.parametrize("kind", SAME_BY_OPTIONS)
def test_the_same_pixels_left_out_another_way(kind, role):
    layer, options = SAME_BY_OPTIONS[kind]()
    assert_alike(outcome(play(role, layer, **options)), usual(role))


@pytest.mark.parametrize("role", WITH_ANCILLARY)
@pytest.mark.parametrize(
    ("turn", "transform"),
    [
        (lambda a: a[..., ::-1, :], (WEST, 30, 0, NORTH - 1800, 0, 30)),
        (lambda a: a.swapaxes(-1, -2), (WEST, 0, 30, NORTH, -30, 0)),
    ],
    ids=["south-up", "rotated"],
)
def test_a_turned_grid(turn, transform, role):
    found = outcome(play(role, raster(turn(holed(0, np.uint8)), 0, transform)))
    # Samples and ties follow the order of the pixels.
    key = "BEST_CLUSTERS" if role.startswith("sweep") else "OUTPUT"
    assert_alike({key: found[key]}, {key: usual(role)[key]})


@pytest.mark.parametrize("role", IMAGES)
def test_an_untagged_border_of_zeros(role):
    border = np.add.outer(np.arange(60), np.arange(60)) < 12
    made = play(role, raster(IMAGE * ~border))
    assert_alike(outcome(made), outcome(play(role, raster(IMAGE * ~border, 0))))
    assert "border of 78 pixels" in made["log"]


@pytest.mark.parametrize("role", FITTERS)
def test_near_infrared_tagged_as_alpha(role):
    image = np.vstack([np.full_like(IMAGE, 9), IMAGE[:1]])
    with gdal.Open(tagged := raster(image)) as dataset:
        assert dataset.GetRasterBand(4).GetColorInterpretation() == gdal.GCI_AlphaBand
    made = play(role, tagged)
    assert_alike(outcome(made), outcome(play(role, raster(image.astype(np.int16)))))
    assert "“band 1” is constant" in made["log"]


@pytest.mark.parametrize("role", IMAGES)
def test_a_coarse_band_first(role):
    coarse = raster(IMAGE[0, ::2, ::2], transform=(WEST, 60, 0, NORTH, 0, -60))
    spread = raster(np.kron(IMAGE[0, ::2, ::2], np.ones((2, 2), np.uint8)))
    found, expected = (outcome(play(role, [one, raster(IMAGE[1:])])) for one in (coarse, spread))
    assert_alike(found, expected)


@pytest.mark.parametrize("role", FITTERS)
@pytest.mark.parametrize(
    ("image", "remark"),
    [
        (IMAGE[0], ""),
        (np.tile(IMAGE, (120, 1, 1)), "“band 4” repeats “band 1”"),
        (np.vstack([IMAGE, [4 * HOLE]]).astype(np.int16), "“band 4” looks like codes"),
        ((TRUTH + 10**7).astype(np.float32), ""),
    ],
    ids=["one band", "360 bands", "a cloud band", "near ten million"],
)
def test_odd_bands_run_and_useless_ones_are_named(image, remark, role):
    made = play(role, raster(image))
    assert remark in made["log"]
    assert outcome(made)["OUTPUT"]


def truncated(ending, options=""):
    path = Path(saved_as(ending, options, raster(landscape(200)[0])))
    os.truncate(path, path.stat().st_size // 8)
    return QgsRasterLayer(str(path), "scene")


UNUSABLE = {
    "nothing but nodata": lambda: QgsRasterLayer(raster(IMAGE * 0, 0), "scene"),
    "elsewhere": lambda: [
        QgsRasterLayer(raster(IMAGE, epsg=32611), "scene"),
        raster(IMAGE),
    ],
    "web tiles": lambda: QgsRasterLayer(
        f"type=xyz&url={Path().absolute().as_uri()}/{{z}}/{{x}}/{{y}}.png", "scene", "wms"
    ),
    "cut short": lambda: truncated(".tif"),
    "compressed and cut short": lambda: truncated(".tif", "-co COMPRESS=DEFLATE"),
    "ENVI cut short": lambda: truncated(".dat"),
}


@pytest.mark.parametrize("role", IMAGES)
@pytest.mark.parametrize("kind", UNUSABLE)
def test_an_unusable_image_is_named(kind, role):
    if role == "maptiles.INPUT" and kind in ("nothing but nodata", "elsewhere"):
        pytest.skip("tiles may be empty, or lie apart")
    name, parameters = arguments(role, UNUSABLE[kind]())
    if (role, kind) == ("labelraster.IMAGE", "elsewhere"):
        # The clusters set the grid, so a scene far from them is simply not needed.
        alone = run(name, **arguments(role, raster(IMAGE))[1])["OUTPUT"]
        assert np.array_equal(pixels(run(name, **parameters)["OUTPUT"]), pixels(alone))
        return
    assert "“scene”" in refusal(name, **parameters)
