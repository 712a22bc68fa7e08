"""Sentinel-2 scenes of full size in two UTM zones, as Earth Search serves them."""

import json
import os
import shutil
from datetime import date, timedelta

import numpy as np
from osgeo import gdal, osr
from scenes import FOLDER, real_bands, write_mirrored
from scipy import ndimage

SIDE = 10_980
# Two tiles that overlap across 18° east: each one's EPSG code and its top left corner.
TILES = {"33TYL": (32633, 699_960, 5_100_000), "34TCR": (32634, 300_000, 5_100_000)}
BANDS = {"red": ("B04", 2), "nir": ("B08", 3)}
_COG = ["TILED=YES", "COMPRESS=DEFLATE", "PREDICTOR=2", "ZLEVEL=1"]
_CLOUD_PATTERNS = 4


def _placed(source, path, tile, metres):
    code, west, north = TILES[tile]
    shutil.copy(source, path)
    with gdal.Open(str(path), gdal.GA_Update) as dataset:
        dataset.SetGeoTransform((west, metres, 0, north, 0, -metres))
        dataset.SetProjection(f"EPSG:{code}")
        dataset.GetRasterBand(1).SetNoDataValue(0)


def _write_files(folder):
    """One file for each band, and a few masks. The dates are links to them."""
    rng, plain = np.random.default_rng(0), folder / "plain.tif"

    def noisy(strip):
        return (40 * strip + 40 * rng.standard_normal(strip.shape, np.float32)).clip(1, 65535)

    for name, place in BANDS.values():
        options = [*_COG, "BLOCKXSIZE=1024", "BLOCKYSIZE=1024"]
        write_mirrored(
            str(plain), SIDE, real_bands()[[place]], np.uint16, noisy, options, tall=1024
        )
        for tile in TILES:
            _placed(plain, folder / f"{tile}_{name}.tif", tile, 10)
    for pattern in range(_CLOUD_PATTERNS):
        field = ndimage.gaussian_filter(rng.standard_normal((1, 1000, 1000)), (0, 12, 12))
        codes = np.where(field > np.quantile(field, 0.7), 9, 4)
        options = [*_COG, "BLOCKXSIZE=512", "BLOCKYSIZE=512"]
        write_mirrored(
            str(plain), SIDE // 2, codes, np.uint8, lambda strip: strip, options, tall=512
        )
        for tile in TILES:
            _placed(plain, folder / f"{tile}_SCL{pattern}.tif", tile, 20)
    plain.unlink()


def _item(folder, files, tile, step):
    code, west, north = TILES[tile]
    day = date(2023, 6, 1) + timedelta(5 * step)
    name = f"S2A_{tile}_{day:%Y%m%d}_0_L2A"
    (folder / name).mkdir()
    assets = {}
    for key, band in [*((key, band) for key, (band, _) in BANDS.items()), ("scl", "SCL")]:
        metres, source = (20, f"SCL{step % _CLOUD_PATTERNS}") if key == "scl" else (10, band)
        os.link(files / f"{tile}_{source}.tif", path := folder / name / f"{band}.tif")
        stated = {"nodata": 0, "data_type": "uint8" if key == "scl" else "uint16"}
        assets[key] = {
            "href": str(path),
            "type": "image/tiff; application=geotiff; profile=cloud-optimized",
            "roles": ["data"],
            "proj:shape": [SIDE * 10 // metres] * 2,
            "proj:transform": [metres, 0, west, 0, -metres, north],
            "raster:bands": [stated if key == "scl" else {**stated, "scale": 1e-4, "offset": 0}],
        }
    utm, degrees = osr.SpatialReference(), osr.SpatialReference()
    utm.ImportFromEPSG(code)
    degrees.SetWellKnownGeogCS("CRS84")
    corners = [
        (west + x * SIDE * 10, north - y * SIDE * 10)
        for x, y in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))
    ]
    ring = np.array(osr.CoordinateTransformation(utm, degrees).TransformPoints(corners))[:, :2]
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "stac_extensions": [
            f"https://stac-extensions.github.io/{extension}/v1.1.0/schema.json"
            for extension in ("projection", "raster")
        ],
        "id": name,
        "geometry": {"type": "Polygon", "coordinates": [ring.tolist()]},
        "bbox": [*ring.min(axis=0), *ring.max(axis=0)],
        "properties": {"datetime": f"{day}T09:58:11Z", "proj:epsg": code},
        "links": [],
        "assets": assets,
    }


def items(dates):
    """The path of an item collection with both tiles on so many dates."""
    files, folder = FOLDER / "granules", FOLDER / f"granules-{dates}"
    if not (files / "complete").exists():
        files.mkdir(parents=True, exist_ok=True)
        _write_files(files)
        (files / "complete").touch()
    if not (path := folder / "items.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        features = [_item(folder, files, tile, step) for step in range(dates) for tile in TILES]
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return str(path)
