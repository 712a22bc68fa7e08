"""odc-stac with xarray, on Dask's threads, from items to a GeoTIFF."""

import threading

import dask
import dask.array
import numpy as np
import odc.stac
import pystac
import rasterio
import xarray as xr
from rasterio.windows import Window

CLOUDY = [0, 1, 3, 8, 9, 10]


def _masked(path):
    """Reflectance (band, time, y, x), with each day's tiles mosaicked."""
    items = pystac.ItemCollection.from_file(path)
    chunks = {"x": 2048, "y": 2048}
    cube = odc.stac.load(
        items,
        crs="EPSG:32633",
        resolution=10,
        groupby="solar_day",
        chunks=chunks,
        resampling="nearest",
    )
    bands = cube[["red", "nir"]].to_array("band")
    clear = ~cube.scl.isin(CLOUDY) & (bands != 0)
    return (bands.astype(np.float32) * np.float32(1e-4)).where(clear).chunk(
        time=-1
    ), cube.odc.geobox


class _Target:
    def __init__(self, dataset):
        self._dataset = dataset

    def __setitem__(self, slices, block):
        bands, rows, columns = slices
        numbers = list(range(bands.start + 1, bands.stop + 1))
        self._dataset.write(block, numbers, window=Window.from_slices(rows, columns))


def _save(image, grid, output):
    profile = {"count": len(image), "height": grid.height, "width": grid.width, "dtype": "float32"}
    profile.update(crs=str(grid.crs), transform=grid.transform, nodata=np.nan)
    with (
        rasterio.Env(GDAL_CACHEMAX=256),
        rasterio.open(
            output, "w", tiled=True, interleave="band", bigtiff=True, **profile
        ) as target,
    ):
        dask.array.store(image, _Target(target), lock=threading.Lock(), scheduler="threads")
    return dict


def median(path, output):
    cube, grid = _masked(path)
    return _save(cube.median("time").data, grid, output)


def filled(path, output):
    """By ffill and bfill, for xarray's interpolate_na goes pixel by pixel and would take hours."""
    cube, grid = _masked(path)
    days = ((cube.time - cube.time[0]) / np.timedelta64(1, "D")).astype(np.float32)
    seen = days.where(cube.notnull())
    before, after, earlier, later = (
        cube.ffill("time"),
        cube.bfill("time"),
        seen.ffill("time"),
        seen.bfill("time"),
    )
    between = before + (after - before) * (days - earlier) / (later - earlier)
    series = xr.where(between.notnull(), between, before.fillna(after))
    series = series.transpose("band", "time", "y", "x").data
    return _save(series.reshape(-1, *series.shape[2:]), grid, output)
