"""Tiny products under their makers' names, with known reflectance and one cloud."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import NORTH, WEST, raster, run
from osgeo import gdal
from qgis.core import QgsRasterLayer

SIDE = 20
CLOUD = np.zeros((SIDE, SIDE), bool)
CLOUD[4:10, 6:14] = True
FOREST = {"blue": 0.02, "green": 0.05, "red": 0.03, "nir": 0.3, "swir1": 0.14, "swir2": 0.06}
DESERT = {"blue": 0.15, "green": 0.22, "red": 0.3, "nir": 0.38, "swir1": 0.5, "swir2": 0.45}
NDVI = (0.3 - 0.03) / (0.3 + 0.03)
EVI = 2.5 * (0.3 - 0.03) / (0.3 + 6 * 0.03 - 7.5 * 0.02 + 1)
MNDWI = (0.05 - 0.14) / (0.05 + 0.14)
OLI = dict(zip(FOREST, (2, 3, 4, 5, 6, 7)))
MSI = dict(zip(FOREST, ("B02", "B03", "B04", "B08", "B11", "B12")))


def stored(reflectance, scale=1e-4, offset=0.0, dtype=np.uint16, cloudy=True):
    values = np.where(CLOUD & cloudy, 0.8, np.full(CLOUD.shape, reflectance))
    return ((values - offset) / scale).round().astype(dtype)


def flags(clear, cloud, dtype=np.uint16):
    """Those codes in turn, outside the cloud and in it."""
    codes = np.where(CLOUD, np.resize(cloud, CLOUD.shape), np.resize(clear, CLOUD.shape))
    return codes.astype(dtype)


def saved(path, values, column=0, row=0, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    transform = WEST + 30 * column, 30, 0, NORTH - 30 * row, 0, -30
    return raster(values, path=path, **{"transform": transform, **options})


def tagged(path, scale=None, **tags):
    with gdal.Open(path, gdal.GA_Update) as dataset:
        dataset.SetMetadata({**dataset.GetMetadata(), **tags})
        if scale:
            dataset.GetRasterBand(1).SetScale(scale)
    return path


def landsat(day="20200105", band="SR_B{n}", cover=FOREST, wrs="190028", **place):
    name = f"LC08_L2SP_{wrs}_{day}_20220101_02_T1"
    bands = {
        band.format(n=OLI[colour], colour=colour): stored(value, 2.75e-5, -0.2)
        for colour, value in cover.items()
    }
    bands["QA_PIXEL"] = flags([21824], [22280])
    return [saved(f"{name}/{name}_{key}.TIF", values, **place) for key, values in bands.items()]


def sentinel(day, offset, folder="", cover=FOREST, **place):
    """Files under SAFE's names, with nothing beside them."""
    bands = {MSI[colour]: stored(value, offset=offset) for colour, value in cover.items()}
    bands["SCL"] = flags([4], [9], np.uint8)
    prefix = f"{folder}T33TWM_{day}T100401"
    return [saved(f"{prefix}_{key}_10m.tif", values, **place) for key, values in bands.items()]


def safe(day="20230823", offset=-1000, tile="T33TWL", cover=FOREST, **place):
    """An L2A folder whose XML states that offset, or none. Its name says nothing of it."""
    if not gdal.GetDriverByName("JP2OpenJPEG"):
        pytest.skip("this GDAL has no JP2OpenJPEG driver")
    folder = Path(f"{tile} {day[:4]}.SAFE").absolute()
    images = folder / "GRANULE" / f"L2A_{tile}_A033753" / "IMG_DATA"
    bands = {MSI[colour]: stored(value, offset=offset / 1e4) for colour, value in cover.items()}
    bands.update(SCL=flags([4], [9], np.uint8), AOT=stored(0.01), B01=stored(0.5))
    for key, values in bands.items():
        (images / "R10m").mkdir(parents=True, exist_ok=True)
        path = str(images / "R10m" / f"{tile}_{day}T095559_{key}_10m.jp2")
        options = "-of JP2OpenJPEG -co REVERSIBLE=YES -co QUALITY=100"
        gdal.Translate(path, saved("plain.tif", values, **place), options=options).Close()
    Path("plain.tif").unlink()
    offsets = f'<BOA_ADD_OFFSET band_id="0">{offset}</BOA_ADD_OFFSET>' if offset else ""
    (folder / "MTD_MSIL2A.xml").write_text(
        f"<Product><PRODUCT_TYPE>S2MSI2A</PRODUCT_TYPE><List>{offsets}</List></Product>"
    )
    return folder


def stac_item(day="2023-08-15", applied=False, address="", name=None, **place):
    """As Earth Search writes it. With an address, the assets are there and not beside it."""
    name = name or f"S2A_33TWL_{day.replace('-', '')}_0_L2A"
    assets = {"thumbnail": {"href": f"{address}preview.jpg", "roles": ["thumbnail"]}}
    for colour, key in zip(FOREST, ("blue", "green", "red", "nir", "swir16", "swir22")):
        values = stored(FOREST[colour], offset=0 if applied else -0.1)
        saved(f"{name}/{MSI[colour]}.tif", values, **place)
        scaling = {"nodata": 0, "scale": 1e-4, "offset": -0.1}
        assets[key] = {"href": f"{address}{MSI[colour]}.tif", "raster:bands": [scaling]}
    saved(f"{name}/SCL.tif", flags([4], [9], np.uint8), **place)
    assets["scl"] = {"href": f"{address}SCL.tif"}
    assets["aot"] = {"href": f"{address}AOT.tif"}
    item = {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": name,
        "bbox": [14.9, 45.0, 15.1, 45.2],
        "properties": {"datetime": f"{day}T09:58:11Z", "earthsearch:boa_offset_applied": applied},
        "assets": assets,
    }
    (path := Path(name, "item.json").absolute()).write_text(json.dumps(item))
    return str(path)


def as_layers(paths):
    return [QgsRasterLayer(path, Path(path).stem) for path in paths]


def written(name, layers, **options):
    """Each band of the result by its name."""
    with gdal.Open(run(name, INPUT=layers, **options)["OUTPUT"]) as dataset:
        bands = [dataset.GetRasterBand(n + 1) for n in range(dataset.RasterCount)]
        return {band.GetDescription(): band.ReadAsArray() for band in bands}
