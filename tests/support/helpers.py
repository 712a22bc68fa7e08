"""Tiny layers built in code, and a way to run an algorithm on them."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, gdal_array, ogr, osr
from qgis.core import (
    QgsApplication,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsVariantUtils,
    QgsVectorLayer,
)

ROOT = Path(__file__).parents[2]
WEST, NORTH, PIXEL, UTM = 500_000, 5_000_000, 30, 32633
_numbers = itertools.count()
gdal.UseExceptions()


def fresh(ending):
    return str(Path(f"file{next(_numbers)}{ending}").absolute())


def reference(epsg):
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(epsg)
    crs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return crs


def raster(values, nodata=None, transform=None, epsg=UTM, names=(), options=(), path=None):
    values = np.asarray(values)
    values = values.astype(np.int32) if values.dtype == np.int64 else values
    values = values[None] if values.ndim == 2 else values
    path = str(Path(path).absolute()) if path else fresh(".tif")
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(values.dtype)
    driver = gdal.GetDriverByName("GTiff")
    with driver.Create(path, *values.shape[::-1], kind, list(options)) as dataset:
        dataset.SetGeoTransform(transform or (WEST, PIXEL, 0, NORTH, 0, -PIXEL))
        if epsg:
            dataset.SetSpatialRef(reference(epsg))
        for number, band in enumerate(values, 1):
            if nodata is not None:
                dataset.GetRasterBand(number).SetNoDataValue(float(nodata))
            dataset.GetRasterBand(number).WriteArray(band)
        for number, name in enumerate(names, 1):
            dataset.GetRasterBand(number).SetDescription(name)
    return path


def clouds_file(values, **options):
    """A mask that is plainly named."""
    return raster(np.asarray(values, np.uint8), path=fresh("_clouds.tif"), **options)


def xy(column, row):
    return f"{WEST + PIXEL * column} {NORTH - PIXEL * row}"


def point(column, row):
    """The centre of that pixel."""
    return f"POINT ({xy(column + 0.5, row + 0.5)})"


def polygon(*corners):
    return f"POLYGON (({', '.join(xy(*corner) for corner in (*corners, corners[0]))}))"


def box(column, row, width=1, height=1):
    right, bottom = column + width, row + height
    return polygon((column, row), (right, row), (right, bottom), (column, bottom))


def vector(shapes, epsg=UTM, path=None, layer="layer", **columns):
    path = str(Path(path).absolute()) if path else fresh(".gpkg")
    geometries = [ogr.CreateGeometryFromWkt(shape) if shape else None for shape in shapes]
    kinds = {geometry.GetGeometryType() for geometry in geometries if geometry}
    driver = ogr.GetDriverByName("GPKG")
    with ogr.Open(path, 1) if Path(path).exists() else driver.CreateDataSource(path) as store:
        kind = kinds.pop() if len(kinds) == 1 else ogr.wkbUnknown
        table = store.CreateLayer(layer, reference(epsg) if epsg else None, kind, ["FID=row_id"])
        columns = {
            name: [getattr(v, "item", lambda v=v: v)() for v in values]
            for name, values in columns.items()
        }
        for name, values in columns.items():
            types = set(map(type, values))
            field = (
                ogr.OFTString
                if str in types
                else ogr.OFTInteger
                if types - {type(None)} == {int}
                else ogr.OFTReal
            )
            table.CreateField(ogr.FieldDefn(name, field))
        table.StartTransaction()
        for row, geometry in enumerate(geometries):
            feature = ogr.Feature(table.GetLayerDefn())
            feature.SetGeometry(geometry)
            for name, values in columns.items():
                feature.SetField(name, values[row])
            table.CreateFeature(feature)
        table.CommitTransaction()
    return path


def cells(**images):
    """A polygon for each cell of some equally shaped arrays, which become its fields."""
    shape = np.shape(next(iter(images.values())))
    shapes = [box(column, row) for row, column in np.ndindex(shape)]
    return vector(shapes, **{name: np.ravel(image) for name, image in images.items()})


def text_file(content, ending=".csv"):
    path = fresh(ending)
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def pixels(path):
    return gdal.Open(str(path)).ReadAsArray()


def nodata_of(path):
    with gdal.Open(path) as dataset:
        return dataset.GetRasterBand(1).GetNoDataValue()


def legend_of(path):
    """Each code's name in the raster attribute table."""
    with gdal.Open(path) as dataset:
        table = dataset.GetRasterBand(1).GetDefaultRAT()
        return {
            table.GetValueAsInt(r, 0): table.GetValueAsString(r, 1)
            for r in range(table.GetRowCount())
        }


def named_pixels(path):
    return np.vectorize(legend_of(path).get, [object])(pixels(path))


def fields(layer):
    """A layer's columns, with None for NULL."""
    layer = QgsVectorLayer(layer) if isinstance(layer, str) else layer
    rows = [
        [None if QgsVariantUtils.isNull(v) else v for v in f.attributes()]
        for f in layer.getFeatures()
    ]
    return {name: [row[place] for row in rows] for place, name in enumerate(layer.fields().names())}


class Log(QgsProcessingFeedback):
    def __init__(self):
        super().__init__()
        self.lines = []

    def pushInfo(self, text):
        self.lines.append(text)

    def pushWarning(self, text):
        self.lines.append(text)

    def reportError(self, text, fatalError=False):
        self.lines.append(text)


def with_outputs(name, parameters):
    """The main outputs, and any that are set to True, go to new files."""
    filled = dict(parameters)
    algorithm = QgsApplication.processingRegistry().algorithmById(f"landclass:{name}")
    for output in algorithm.destinationParameterDefinitions():
        main = output.name() in ("OUTPUT", "OUTPUT_TRAIN", "OUTPUT_TEST")
        if filled.get(output.name(), main) is True:
            ending = "gpkg" if output.type() == "sink" else output.defaultFileExtension()
            filled[output.name()] = fresh(f".{ending}")
    return filled


def run(name, feedback=None, context=None, **parameters):
    """The algorithm's results, with its messages under "log"."""
    import processing

    feedback = feedback or Log()
    results = processing.run(
        f"landclass:{name}", with_outputs(name, parameters), feedback=feedback, context=context
    )
    return {**results, "log": "\n".join(feedback.lines)}


def refusal(name, **parameters):
    """The message of a run that must fail cleanly, leaving no file."""
    before = set(Path().rglob("*"))
    with pytest.raises(QgsProcessingException) as caught:
        run(name, **parameters)
    assert "Traceback" not in str(caught.value), str(caught.value)
    left = {
        path
        for path in set(Path().rglob("*")) - before
        if not path.name.endswith(("-wal", "-shm", ".aux.xml"))
    }
    assert not left, left
    return str(caught.value)


def report(results):
    return Path(results["OUTPUT_HTML"]).read_text(encoding="utf-8")


COVERS = ("forest", "urban", "water")


def landscape(size=60, noise=3.0, seed=0):
    """Three upright stripes of cover in three bands: the image and each pixel's stripe."""
    truth = np.tile(np.arange(size) * 3 // size, (size, 1))
    means = np.array([[50, 80, 40], [90, 130, 70], [140, 170, 110]])
    image = means[truth].transpose(2, 0, 1) + np.random.default_rng(seed).normal(
        0, noise, (3, size, size)
    )
    return image.round().clip(1, 250).astype(np.uint8), truth


def stripe_sites(rows=(2, 12, 22), classes=COVERS, **options):
    """Squares of 5 by 5 pixels in the stripes of the default landscape."""
    places = [(stripe, row) for stripe in range(3) for row in rows]
    shapes = [box(20 * stripe + 5, row, 5, 5) for stripe, row in places]
    return vector(shapes, cover=[classes[stripe] for stripe, _ in places], **options)


def damaged(node, rng):
    """A copy of some JSON with one part replaced or removed."""
    if isinstance(node, (dict, list)) and node and rng.random() < 0.85:
        copy = node.copy()
        key = list(node if isinstance(node, dict) else range(len(node)))[rng.integers(len(node))]
        if rng.random() < 0.15:
            del copy[key]
        else:
            copy[key] = damaged(node[key], rng)
        return copy
    junk = [None, "x", -1, 0, 10**400, float("nan"), [], {}, [[1]], True]
    return junk[rng.integers(len(junk))]
