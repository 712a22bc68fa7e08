"""Real labelled data as images, sites and folds, so that every method gets the same task."""

import csv
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
from measure import scratch
from osgeo import gdal, gdal_array, ogr
from scenes import DATA, save_layer


@dataclass(frozen=True)
class Task:
    image: list
    values: np.ndarray
    """(bands, rows, columns) as the peers get it, with NaN for nodata."""
    site: np.ndarray
    """Each pixel's site, or -1."""
    shapes: list
    crs: object
    classes: np.ndarray
    """Each site's code, from 1."""
    trials: list
    """The sites that train, and for each pixel the code that it is tested against, or 0."""
    options: dict = field(default_factory=dict)

    def layer(self, chosen):
        path, shapes = scratch("task-sites.gpkg"), [self.shapes[place] for place in chosen]
        save_layer(path, self.crs, ogr.wkbUnknown, shapes, {"code": self.classes[chosen]})
        return path


def save_like(path, values, like):
    with gdal.GetDriverByName("GTiff").CreateCopy(path, gdal_array.OpenArray(values)) as made:
        made.SetGeoTransform(like.GetGeoTransform())
        made.SetProjection(like.GetProjection())
    return path


def _read(paths):
    bands = []
    for path in paths:
        with gdal.Open(str(path)) as dataset:
            for number in range(1, dataset.RasterCount + 1):
                band = dataset.GetRasterBand(number)
                bands.append(np.where(band.GetMaskBand().ReadAsArray(), band.ReadAsArray(), np.nan))
    return np.where(np.isnan(bands).any(axis=0), np.nan, bands).astype(np.float32)


def _codes(names):
    return np.unique(names, return_inverse=True)[1] + 1


def _with_sites(image, sites, column):
    """A task with no trials yet."""
    image = [str(DATA / path) for path in image]
    with ogr.Open(str(DATA / sites)) as store:
        layer = store.GetLayer(0)
        shapes = [feature.GetGeometryRef().Clone() for feature in layer]
        names, crs = np.array([feature[column] for feature in layer]), layer.GetSpatialRef().Clone()
    values, numbers = _read(image), scratch("numbered.gpkg")
    save_layer(numbers, crs, ogr.wkbUnknown, shapes, {"site": np.arange(len(shapes)) + 1})
    blank = save_like(scratch("ids.tif"), np.zeros(values.shape[1:], np.int32), gdal.Open(image[0]))
    with gdal.Open(blank, gdal.GA_Update) as burnt:
        gdal.Rasterize(burnt, numbers, attribute="site")
        site = np.where(np.isnan(values[0]), -1, burnt.ReadAsArray() - 1)
    return Task(
        image, values, site, shapes, crs, names if names.dtype.kind == "i" else _codes(names), []
    )


def _by_folds(task, folds, usable=True):
    trials = []
    for fold in sorted(set(folds.tolist()) - {-1}):
        tested = np.append(task.classes * (folds == fold), 0)[task.site]
        trials.append((np.flatnonzero((folds != fold) & usable), tested))
    return replace(task, trials=trials)


def _by_sites(task, seeds, usable=True):
    """Five folds of whole sites for each seed."""
    from landclass.core.classify.folds import site_folds

    usable = usable & np.isin(np.arange(len(task.shapes)), task.site)
    dealt = [site_folds(np.where(usable, task.classes, -1), seed) for seed in seeds]
    return replace(task, trials=[one for f in dealt for one in _by_folds(task, f, usable).trials])


def _at_pixels(image, values, pixels, classes):
    """With a point site in each of those pixels."""
    with gdal.Open(image[0]) as dataset:
        transform, crs = dataset.GetGeoTransform(), dataset.GetSpatialRef()
    site, shapes = np.full(values.shape[1:], -1), []
    site.flat[pixels] = np.arange(len(pixels))
    for row, column in zip(*np.divmod(pixels, site.shape[1])):
        x, y = gdal.ApplyGeoTransform(transform, column + 0.5, row + 0.5)
        shapes.append(ogr.CreateGeometryFromWkt(f"POINT ({x} {y})"))
    return Task(image, values, site, shapes, crs, classes, [])


def _table(name, rows, columns, label, folds):
    """As one row of pixels, shuffled so that neighbours give nothing away."""
    order = np.random.default_rng(0).permutation(len(rows))
    values = np.array([[[rows[at][column] for at in order]] for column in columns], np.float32)
    like = gdal_array.OpenArray(values)
    like.SetGeoTransform((0, 1000, 0, 0, 0, -1000))
    image = [save_like(scratch(f"{name}.tif"), values, like)]
    task = _at_pixels(
        image, values, np.arange(len(rows)), _codes([rows[at][label] for at in order])
    )
    return _by_folds(task, np.asarray(folds)[order])


def _rows(path):
    with open(DATA / path) as file:
        return list(csv.DictReader(file))


def statlog(columns):
    rows, names = _rows("statlog-landsat-mss/satellite.csv"), [f"x.{n}" for n in columns]
    folds = np.where(np.arange(len(rows)) < 4435, -1, 0)
    return _table(f"statlog{len(names)}", rows, names, "classes", folds)


def mato_grosso_samples():
    rows = _rows("matogrosso-samples/samples.csv")
    return _table("samples", rows, list(rows[0])[4:], "label", [int(row["fold"]) for row in rows])


def indian_pines(sites):
    task = _with_sites(["indian-pines/aviris.tif"], f"indian-pines/train_{sites}.gpkg", "code")
    truth = gdal.Open(str(DATA / "indian-pines" / "truth.tif")).ReadAsArray()
    return replace(task, trials=[(np.arange(len(task.shapes)), truth * (task.site < 0))])


def slovenia():
    """LandClass gets the series with its clouds and their masks, and the peers get it filled."""
    task = _with_sites(["slovenia-ndvi/ndvi.tif"], "slovenia-ndvi/parcels.gpkg", "code")
    masks = str(DATA / "slovenia-ndvi" / "clouds.tif")
    with gdal.Open(task.image[0]) as ndvi:
        names = [ndvi.GetRasterBand(at + 1).GetDescription() for at in range(ndvi.RasterCount)]
    cloudy = gdal.Open(masks).ReadAsArray() > 0
    kept = cloudy.mean(axis=(1, 2)) < 0.95
    days = np.array([date.fromisoformat(name[:10]).toordinal() for name in names])[kept]
    values, clear = task.values[kept], ~cloudy[kept]
    for row, column in np.ndindex(values.shape[1:]):
        known = clear[:, row, column]
        values[:, row, column] = np.interp(days, days[known], values[known, row, column])
    task = replace(task, values=values, options={"EXCLUDE_RASTER": [masks]})
    return _by_sites(task, (0, 1), np.isin(task.classes, (2, 3, 4, 8)))


def carolina_reference():
    """The 1996 map, on the window of `carolina_dense`."""
    return gdal.Open(str(DATA / "nc-landsat7" / "strata.tif")).ReadAsArray(62, 56, 358, 329)


def carolina_dense():
    bands = [DATA / "nc-landsat7" / f"lsat7_2000_{band}0.tif" for band in (1, 2, 3, 4, 5, 7)]
    values = _read(bands)[:, 56:385, 62:420]
    like = gdal.Translate("", str(bands[0]), format="MEM", srcWin=[62, 56, 358, 329])
    truth = carolina_reference()
    truth = np.where(np.isin(truth, (1, 3, 4, 5, 6, 7)) & np.isfinite(values[0]), truth, 0).astype(
        int
    )
    row, column = np.indices(truth.shape)
    black = (row // 30 + column // 30) % 2 == 0
    pixels = np.random.default_rng(0).choice(np.flatnonzero(truth * black), 3000, False)
    image = [save_like(scratch("carolina.tif"), values, like)]
    task = _at_pixels(image, values, pixels, truth.flat[pixels])
    return replace(task, trials=[(np.arange(len(pixels)), truth * ~black)])


def _on_a_chessboard(name, images, truth, side, bands=slice(None)):
    """50 random pixels a class on one colour train, up to 20,000 of the other colour test, and
    then the colours swap."""
    values = np.concatenate([gdal.Open(str(DATA / path)).ReadAsArray() for path in images])[bands]
    like = gdal.Open(str(DATA / images[0]))
    nodata = like.GetRasterBand(1).GetNoDataValue()
    values = np.where((values == nodata).any(axis=0), np.nan, values).astype(np.float32)
    truth = gdal.Open(str(DATA / truth)).ReadAsArray().astype(int) * np.isfinite(values[0])
    row, column = np.indices(truth.shape)
    black, rng = (row // side + column // side) % 2 == 0, np.random.default_rng(0)
    pixels, trials = [], []
    for colour in (black, ~black):
        first = len(pixels)
        for code in np.unique(truth[truth > 0]):
            pixels += rng.permutation(np.flatnonzero((truth == code) & colour))[:50].tolist()
        tested = np.zeros_like(truth)
        chosen = rng.permutation(np.flatnonzero((truth > 0) & ~colour))[:20_000]
        tested.flat[chosen] = truth.flat[chosen]
        trials.append((np.arange(first, len(pixels)), tested))
    image = [save_like(scratch(f"{name}.tif"), values, like)]
    return replace(_at_pixels(image, values, pixels, truth.flat[pixels]), trials=trials)


def _both_dates(city):
    dates = sorted(path.name for path in (DATA / "oscd-change").glob(f"{city}_2*.tif"))
    images = [f"oscd-change/{name}" for name in dates]
    return _on_a_chessboard(city, images, f"oscd-change/{city}_truth.tif", 32)


def _aerial(tile):
    image, truth = (f"newbrunswick-aerial/{name}{tile}.tif" for name in ("tile", "truth"))
    return _on_a_chessboard(f"aerial{tile}", [image], truth, 32, slice(3))


def varied():
    with_data = np.r_[:129, 135:224]
    potsdam = ["potsdam-enmap/enmap.tif"], "potsdam-enmap/truth.tif", 16, with_data
    return {
        "Potsdam": _on_a_chessboard("potsdam", *potsdam),
        "Aerial 1": _aerial(1),
        "Aerial 2": _aerial(2),
        "Aguas Claras": _both_dates("aguasclaras"),
        "Hong Kong": _both_dates("hongkong"),
    }


def _spoiler(bands, factor=0, value=0):
    def spoil(values):
        spoilt = values.copy()
        spoilt[bands] = np.reshape(factor, (-1, 1, 1)) * values[bands] + np.reshape(
            value, (-1, 1, 1)
        )
        return spoilt

    return spoil


def spoilt():
    """Tasks, each with the ways to spoil one of its dates or bands."""
    rows = _rows("matogrosso-samples/samples.csv")
    folds = [0 if int(row["fold"]) <= 2 else -1 for row in rows]
    columns = list(rows[0])[4:]
    monthly = _table("monthly", rows, columns[:23:2], "label", folds)
    whole = _table("whole", rows, columns, "label", folds)
    dates = [list(range(first, 92, 23)) for first in range(0, 23, 2)]
    return {
        "12 NDVI dates, cloud": (monthly, [_spoiler([at], value=0.05) for at in range(12)]),
        "12 NDVI dates, haze": (monthly, [_spoiler([at], 0.6) for at in range(12)]),
        "23 dates × 4 bands, cloud": (
            whole,
            [_spoiler(at, value=[0.05, 0.05, 0.55, 0.4]) for at in dates],
        ),
        "23 dates × 4 bands, shadow": (whole, [_spoiler(at, [0.9, 0.4, 0.3, 0.3]) for at in dates]),
        "North Carolina, a dead band": (carolina_dense(), [_spoiler([at]) for at in range(6)]),
    }


def few(task, each=40):
    """Trials with only so many of the training points in each class."""
    trials = []
    for seed in range(2):
        chosen, tested = task.trials[seed % len(task.trials)]
        chosen = np.random.default_rng(seed).permutation(chosen)
        kept = [chosen[task.classes[chosen] == code][:each] for code in np.unique(task.classes)]
        trials.append((np.concatenate(kept), tested))
    return replace(task, trials=trials)


def hard():
    return {
        "Statlog, 36 columns": statlog(range(1, 37)),
        "Mato Grosso samples": mato_grosso_samples(),
        "Indian Pines, random": indian_pines("random"),
        "Indian Pines, blocks": indian_pines("blocks"),
        "Slovenia": slovenia(),
        "North Carolina, dense": carolina_dense(),
    }


def easy(seeds):
    carolina = [f"nc-landsat7/lsat7_2000_{band}0.tif" for band in range(1, 6)]
    chiapas = ["chiapas-landsat7/LE70220491999322EDC01_stack.tif"]
    files = {
        "Amazon": (["amazon-landsat5/lsat.tif"], "amazon-landsat5/training.gpkg", "class"),
        "North Carolina": (carolina, "nc-landsat7/landsat96_polygons.shp", "label"),
        "Chiapas": (chiapas, "chiapas-landsat7/training_data.shp", "class"),
        "Mato Grosso": (
            ["matogrosso-modis-ndvi/ndvi.tif"],
            "matogrosso-modis-ndvi/samples.gpkg",
            "label",
        ),
    }
    tasks = {name: _by_sites(_with_sites(*given), seeds) for name, given in files.items()}
    return {**tasks, "Statlog": statlog(range(17, 21))}
