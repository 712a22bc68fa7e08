"""Benchmark inputs, made once from the real data into an ignored folder."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array, ogr, osr

gdal.UseExceptions()
ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / ".cache" / "bench"
DATA = Path(os.environ.get("LANDCLASS_TEST_DATA", ROOT.parent / "shared" / "data"))
NC = DATA / "nc-landsat7"
FIELDS = [f"v{number}" for number in range(8)]
# The part of the North Carolina scene where all six bands have data: column, row, width, height.
_VALID = (70, 60, 360, 320)
_ORIGIN = (300_000, 4_100_000)


def _once(ending, *marks):
    """Turn a function that writes a file into one that gives its path, writing it if missing."""

    def cached(make, *args):
        path = FOLDER / ("-".join(map(str, [make.__name__, *marks, *args])) + ending)
        if not path.exists():
            FOLDER.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_name("partial-" + path.name)
            unfinished.unlink(missing_ok=True)
            make(str(unfinished), *args)
            unfinished.rename(path)
        return str(path)

    return lambda make: partial(cached, make)


def _utm():
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(32617)
    return crs


def _mirrored(size, length):
    place = np.arange(size) % (2 * length)
    return np.minimum(place, 2 * length - 1 - place)


def on_footprint(size, rows, columns):
    """Whether pixels lie in a square that is tilted as a Landsat scene is. It covers 71%."""
    cos, sin = np.cos(np.radians(12)), np.sin(np.radians(12))
    y, x = rows - size / 2, columns - size / 2
    return np.maximum(abs(x * cos + y * sin), abs(y * cos - x * sin)) < size / 2 / (cos + sin)


def write_mirrored(
    path, size, source, dtype, change, options=("TILED=YES",), nodata=None, names=(), tall=256
):
    """With `nodata`, that is the tag and lies round a tilted footprint."""
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(dtype)
    rows, columns = (_mirrored(size, length) for length in source.shape[1:])
    driver = gdal.GetDriverByName("GTiff")
    with driver.Create(path, size, size, len(source), kind, [*options, "BIGTIFF=IF_NEEDED"]) as out:
        out.SetGeoTransform((_ORIGIN[0], 30, 0, _ORIGIN[1], 0, -30))
        out.SetSpatialRef(_utm())
        for number in range(1, len(source) + 1) if nodata is not None else ():
            out.GetRasterBand(number).SetNoDataValue(nodata)
        for number, name in enumerate(names, 1):
            out.GetRasterBand(number).SetDescription(name)
        for top in range(0, size, tall):
            strip = change(source[:, rows[top : top + tall]][:, :, columns]).astype(dtype)
            if nodata is not None:
                down = np.arange(top, top + strip.shape[1])[:, None]
                strip[:, ~on_footprint(size, down, np.arange(size))] = nodata
            out.WriteArray(strip if len(strip) > 1 else strip[0], 0, top)
            out.FlushCache()


def real_bands():
    names = [NC / f"lsat7_2000_{band}0.tif" for band in (1, 2, 3, 4, 5, 7)]
    return np.array([gdal.Open(str(name)).ReadAsArray(*_VALID) for name in names], np.float32)


def _landsat(path, size, bands, layout, nodata):
    """Real pixels, mirrored, with noise so that no two tiles are equal."""
    rng = np.random.default_rng(0)
    real = real_bands()
    if bands != 6:
        real = np.tensordot(rng.dirichlet(np.full(6, 0.3), bands).astype(np.float32), real, 1)

    def noisy(strip):
        return (40 * strip + 40 * rng.standard_normal(strip.shape, np.float32)).clip(1, 65535)

    options = ["TILED=YES"] if layout == "tiled" else ["COMPRESS=DEFLATE"]
    write_mirrored(path, size, real, np.uint16, noisy, options, nodata)


@_once(".tif", "tilted")
def scene(path, size, bands=6, layout="tiled"):
    """As scenes are delivered: with a tilted border, and 0 tagged as nodata."""
    _landsat(path, size, bands, layout, 0)


@_once(".tif")
def full_scene(path, size, layout="tiled"):
    """With data in every pixel, and no nodata tag."""
    _landsat(path, size, 6, layout, None)


@_once(".tif")
def taizhou(path, size, year):
    """One date of a real pair, mirrored, with noise so that no two tiles are equal."""
    rng = np.random.default_rng(year)
    real = gdal.Open(str(DATA / "taizhou-change" / f"landsat7_{year}.tif")).ReadAsArray()

    def noisy(strip):
        return 40 * (strip + rng.random(strip.shape, np.float32))

    write_mirrored(path, size, real, np.uint16, noisy)


@_once(".tif", "tilted")
def band(path, size, number):
    gdal.Translate(path, scene(size), bandList=[number], creationOptions=["TILED=YES"])


@_once(".jp2")
def jpeg2000_band(path, size, number):
    options = ["REVERSIBLE=YES", "QUALITY=100", "BLOCKXSIZE=1024", "BLOCKYSIZE=1024"]
    gdal.Translate(
        path, scene(size), format="JP2OpenJPEG", bandList=[number], creationOptions=options
    )


@_once(".tif")
def compressed(path, size):
    options = ["TILED=YES", "BLOCKXSIZE=512", "BLOCKYSIZE=512", "COMPRESS=DEFLATE"]
    gdal.Translate(path, scene(size), creationOptions=options)


@_once(".tif")
def ribbon(path, length):
    """Two rows."""
    values = gdal.Open(full_scene(300)).ReadAsArray()
    ribbon = gdal_array.OpenArray(np.stack([np.resize(one, (2, length)) for one in values]))
    ribbon.SetGeoTransform((_ORIGIN[0], 0.1, 0, _ORIGIN[1], 0, -0.1))
    gdal.Translate(path, ribbon, outputSRS=_utm().ExportToWkt(), noData=0)


@_once(".tif")
def series(path, size, cloudy=True):
    """Slovenia's NDVI × 10,000 on its 48 clearest dates, mirrored, with its clouds as nodata."""
    with gdal.Open(str(DATA / "slovenia-ndvi" / "ndvi.tif")) as ndvi:
        clouds = gdal.Open(str(DATA / "slovenia-ndvi" / "clouds.tif")).ReadAsArray() > 0
        kept = np.flatnonzero(clouds.mean(axis=(1, 2)) < 0.95)
        names = [ndvi.GetRasterBand(int(place) + 1).GetDescription() for place in kept]
        values = np.where(clouds & cloudy, -9999, 10_000 * ndvi.ReadAsArray())[kept]
    write_mirrored(path, size, values, np.int16, np.round, nodata=-9999, names=names)


def _land_cover():
    return gdal.Open(str(NC / "strata.tif")).ReadAsArray(*_VALID).clip(1, 7)[None]


@_once(".tif")
def classes(path, size, wrong):
    """The 1996 land-cover map, with this share of its pixels set at random."""
    rng = np.random.default_rng(int(1000 * wrong))

    def speckled(strip):
        return np.where(rng.random(strip.shape) < wrong, rng.integers(1, 8, strip.shape), strip)

    write_mirrored(path, size, _land_cover(), np.uint8, speckled)


def save_layer(path, crs, kind, shapes, columns):
    Path(path).unlink(missing_ok=True)
    with ogr.GetDriverByName("GPKG").CreateDataSource(path) as store:
        layer = store.CreateLayer("layer", crs, kind)
        for name, values in columns.items():
            whole = values.dtype.kind == "i"
            layer.CreateField(ogr.FieldDefn(name, ogr.OFTInteger if whole else ogr.OFTReal))
        layer.StartTransaction()
        for shape, *values in zip(shapes, *(column.tolist() for column in columns.values())):
            feature = ogr.Feature(layer.GetLayerDefn())
            feature.SetGeometry(shape)
            for place, value in enumerate(values):
                feature.SetField(place, value)
            layer.CreateFeature(feature)
        layer.CommitTransaction()


def _square(column, row, side):
    west, north = _ORIGIN[0] + 30 * column, _ORIGIN[1] - 30 * row
    east, south = west + 30 * side, north - 30 * side
    ring = f"{west} {north},{east} {north},{east} {south},{west} {south},{west} {north}"
    return ogr.CreateGeometryFromWkt(f"POLYGON (({ring}))")


@_once(".gpkg", "tilted")
def sites(path, size, count, side):
    """Squares of `side` pixels, or points for 0, with the land-cover map's class at their
    centre."""
    cover, rng = _land_cover()[0].astype(int), np.random.default_rng(count)
    rows, columns = rng.integers(0, size - side, (2, 50 * count))
    corners = [(rows + down, columns + right) for down in (0, side) for right in (0, side)]
    inside = np.all([on_footprint(size, *corner) for corner in corners], axis=0)
    rows, columns = rows[inside], columns[inside]
    at = (_mirrored(size, n)[index + side // 2] for n, index in zip(cover.shape, (rows, columns)))
    found = cover[tuple(at)]
    chance = np.bincount(found)[found] ** -0.7
    chosen = rng.choice(len(found), count, False, chance / chance.sum())
    shapes = [_square(columns[i], rows[i], side or 1) for i in chosen]
    shapes = shapes if side else [shape.Centroid() for shape in shapes]
    save_layer(
        path, _utm(), ogr.wkbPolygon if side else ogr.wkbPoint, shapes, {"id": found[chosen]}
    )


def _smooth_fields(x, y):
    """Eight smooth fields plus noise, and the strongest of them as a class."""
    rng, columns = np.random.default_rng(1), {}
    x, y = ((axis - axis.mean()) / axis.std() for axis in (x, y))
    for name in FIELDS:
        waves = rng.normal(0, 2, (6, 3))
        smooth = sum(np.sin(a * x + b * y + c) for a, b, c in waves)
        columns[name] = smooth / smooth.std() + 0.5 * rng.normal(size=len(x))
    return {**columns, "kind": np.argmax(list(columns.values())[:7], axis=0) + 1}


@_once(".gpkg")
def squares(path, size, across):
    """A grid of polygons over the scene of that size."""
    rows, columns = np.divmod(np.arange(across**2), across)
    side = size // across
    shapes = (_square(side * column, side * row, side) for row, column in zip(rows, columns))
    save_layer(path, _utm(), ogr.wkbPolygon, shapes, _smooth_fields(columns, rows))


@_once(".gpkg")
def communes(path, copies):
    """The French communes, in that many copies side by side."""
    with ogr.Open(str(DATA / "france-communes" / "communes.gpkg")) as store:
        layer = store.GetLayer(0)
        crs = layer.GetSpatialRef().Clone()
        shapes = [ogr.ForceToMultiPolygon(feature.GetGeometryRef().Clone()) for feature in layer]
    x, y = np.array([shape.GetEnvelope()[::2] for shape in shapes]).T

    def shifted():
        for copy in range(copies):
            options = osr.CoordinateTransformationOptions()
            options.SetOperation(f"+proj=affine +xoff={15 * copy}")
            move = osr.CoordinateTransformation(None, None, options)
            for shape in shapes:
                moved = shape.Clone()
                moved.Transform(move)
                yield moved

    across = np.concatenate([x + 15 * copy for copy in range(copies)])
    save_layer(
        path, crs, ogr.wkbMultiPolygon, shifted(), _smooth_fields(across, np.tile(y, copies))
    )
