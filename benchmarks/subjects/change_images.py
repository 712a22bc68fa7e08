"""Change straight from images: speed, and agreement with what is known to have changed."""

import numpy as np
from measure import COLUMNS, heading, ours, peer, program, row, scratch, versus
from osgeo import gdal, gdal_array, ogr
from scenes import DATA, taizhou
from scipy import ndimage
from scipy.cluster.vq import kmeans2

import landclass

TAIZHOU = [
    str(DATA / "taizhou-change" / f"{name}.tif")
    for name in ("landsat7_2000", "landsat7_2003", "truth")
]
SLOVENIA = DATA / "slovenia-ndvi"
SIZES = 1, 2, 4, 9, 25, 50


def _read(path):
    return gdal.Open(str(path)).ReadAsArray()


def _saved(name, values, like, bands=()):
    with gdal_array.SaveArray(values, path := scratch(f"{name}.tif"), prototype=str(like)) as out:
        for number, description in enumerate(bands, 1):
            out.GetRasterBand(number).SetDescription(description)
    return path


def _run(before, after, *outputs, **options):
    """Which pixels changed, and then the other rasters that are named."""
    paths = {name: scratch(f"{name}.tif") for name in ("OUTPUT", *outputs)}
    landclass.run("changeimages", BEFORE=[before], AFTER=[after], **paths, **options)
    with gdal.Open(paths.pop("OUTPUT")) as change:
        table, codes = change.GetRasterBand(1).GetDefaultRAT(), change.ReadAsArray()
        names = {
            table.GetValueAsInt(at, 0): table.GetValueAsString(at, 1)
            for at in range(table.GetRowCount())
        }
    changes = [
        code for code, name in names.items() if name == "changed" or len(set(name.split(" → "))) > 1
    ]
    return np.isin(codes, changes), *map(_read, paths.values())


def _kappa(changed, truth):
    mapped, real = changed[truth > 0], truth[truth > 0] == 2
    chance = mapped.mean() * real.mean() + (1 - mapped.mean()) * (1 - real.mean())
    return (np.mean(mapped == real) - chance) / (1 - chance)


def _taizhou_sites(path, seed=0):
    """25 pixels of known unchanged ground from each of four clusters, on a copy at `path`."""
    image, truth, rng = (
        _read(TAIZHOU[0]).reshape(6, -1).T,
        _read(TAIZHOU[2]),
        np.random.default_rng(seed),
    )
    clusters = kmeans2(
        (image - image.mean(axis=0)) / image.std(axis=0), 4, 20, minit="++", seed=seed
    )[1]
    grid = gdal.Open(path)
    with ogr.GetDriverByName("GPKG").CreateDataSource(sites := scratch("taizhou.gpkg")) as store:
        layer = store.CreateLayer("sites", grid.GetSpatialRef(), ogr.wkbPoint)
        layer.CreateField(ogr.FieldDefn("code", ogr.OFTInteger))
        for cluster in range(4):
            for pixel in rng.choice(
                np.flatnonzero((clusters == cluster) & (truth.ravel() == 1)), 25
            ):
                x, y = gdal.ApplyGeoTransform(
                    grid.GetGeoTransform(), pixel % 400 + 0.5, pixel // 400 + 0.5
                )
                feature = ogr.Feature(layer.GetLayerDefn())
                feature.SetField(0, cluster + 1)
                feature.SetGeometry(ogr.CreateGeometryFromWkt(f"POINT ({x} {y})"))
                layer.CreateFeature(feature)
    return {"SITES": sites, "CLASS_FIELD": "code"}


def change_speed():
    heading("Change between two images of 7,000² × 6", *COLUMNS)
    before, after = taizhou(7000, 2000), taizhou(7000, 2003)
    given = {"BEFORE": [before], "AFTER": [after]}
    mine = ours("changeimages", 2, **given)
    theirs = peer("change.irmad", before, after, scratch("irmad.tif"), repeats=1)
    versus("No sites", mine, "numpy IR-MAD", theirs, f"{theirs['rounds']} rounds")
    command = "otbcli_MultivariateAlterationDetector", "-in1", before, "-in2", after
    versus("No sites", mine, "Orfeo MAD", program(*command, "-out", scratch("mad.tif"), repeats=1))
    maps = {name: scratch(f"{name}.tif") for name in ("OUTPUT_BEFORE", "OUTPUT_AFTER")}
    mine = ours("changeimages", 1, **given, **maps, **_taizhou_sites(before))
    versus("With sites, and both maps", mine, "", None)


def _real_pairs():
    heading("Kappa without sites", "Pair", "LandClass", "IR-MAD", "Change vectors")
    pairs = {"Taizhou": TAIZHOU}
    for city in ("aguasclaras", "bercy", "hongkong", "rennes"):
        pairs[city] = sorted(map(str, (DATA / "oscd-change").glob(f"{city}_*.tif")))
    for name, (before, after, truth) in pairs.items():
        maps = [_run(before, after)[0]]
        for method in ("irmad", "change_vectors"):
            peer(f"change.{method}", before, after, path := scratch("peer.tif"), repeats=1)
            maps.append(_read(path) == 2)
        row(name, *(f"{_kappa(changed, _read(truth)):.3f}" for changed in maps))


def _disturbed_pairs():
    heading("Taizhou, disturbed", "The later image", "Change in a copy", "Kappa of the pair")
    rows, columns = np.indices((400, 400))
    haze = np.multiply.outer(
        [25, 20, 15, 8, 4, 2], np.exp(-((np.hypot(rows - 100, columns - 300) / 120) ** 2))
    )
    disturbances = {
        "Rescaled": lambda image: 1.3 * image + 20,
        "Under a patch of haze": lambda image: image + haze,
        "Moved by a pixel": lambda image: np.roll(image, 1, axis=2),
        "Moved by half a pixel": lambda image: ndimage.shift(
            image, (0, 0.5, 0.5), order=1, mode="nearest"
        ),
        "Blurred, with four bands": lambda image: ndimage.gaussian_filter(image[:4], (0, 0.8, 0.8)),
    }
    before, after, truth = (_read(path).astype(np.float32) for path in TAIZHOU)
    noise = np.random.default_rng(0).normal(0, 0.2, before.shape) * before.std(
        axis=(1, 2), keepdims=True
    )
    for name, disturb in disturbances.items():
        copy, pair = (
            _run(TAIZHOU[0], _saved("later", disturb(image), TAIZHOU[0]))[0]
            for image in (before + noise, after)
        )
        row(name, f"{copy.mean():.2%}", f"{_kappa(pair, truth):.3f}")


def _planted(ground, sizes, rng):
    """Compact patches of those sizes on a mask of ground, numbered from 1 and kept apart."""
    patches, free = np.zeros(ground.shape, np.int32), ground.copy()
    for number, size in enumerate(sizes, 1):
        side = int(np.ceil(size**0.5))
        fits = ndimage.binary_erosion(free, np.ones((side, side)), origin=-(side // 2))
        top, left = rng.choice(np.argwhere(fits))
        down, right = np.divmod(np.arange(size), side)
        patches[top + down, left + right] = number
        free &= ~ndimage.binary_dilation(patches == number, iterations=3)
    return patches


def _with_sites():
    heading("Taizhou with sites", "Seed of the sites", "Kappa", "False change")
    truth, rng = _read(TAIZHOU[2]), np.random.default_rng(0)
    for seed in (2, 1, 0):
        sites = _taizhou_sites(TAIZHOU[0], seed)
        changed, classes = _run(*TAIZHOU[:2], "OUTPUT_BEFORE", **sites)
        row(seed, f"{_kappa(changed, truth):.3f}", f"{changed[truth == 1].mean():.2%}")

    heading("Planted clearings: the share of their pixels found", "Pixels", *map(str, SIZES))
    before, after = map(_read, TAIZHOU[:2])
    means = np.array([before[:, classes == code].mean(axis=1) for code in range(1, 5)])
    green, bare = 1 + np.argmax(means[:, 3] - means[:, 2]), 1 + np.argmax(means[:, 4])
    sizes = np.repeat(SIZES[::-1], 30)
    size = np.append(0, sizes)[_planted((classes == green) & ~changed, sizes, rng)]
    donors = after[:, ndimage.binary_erosion((classes == bare) & ~changed)]
    after[:, size > 0] = rng.choice(donors, np.count_nonzero(size), axis=1)
    for name, options in {"No sites": {}, "With sites": sites}.items():
        (changed,) = _run(TAIZHOU[0], _saved("later", after, TAIZHOU[0]), **options)
        row(name, *(f"{changed[size == pixels].mean():.0%}" for pixels in SIZES))


def _years():
    columns = "2016 and 2017 differ", "Planted for 2016", "Planted for 2017", "Flips in 2016 mapped"
    heading("Slovenia", "Method", *columns)
    source = gdal.Open(path := str(SLOVENIA / "ndvi.tif"))
    dates = np.array([source.GetRasterBand(band + 1).GetDescription() for band in range(68)])
    year, rng = np.array([int(date[:4]) for date in dates]), np.random.default_rng(0)
    series = np.where(_read(SLOVENIA / "clouds.tif"), np.nan, source.ReadAsArray())
    parcels, register = scratch("parcels.gpkg"), gdal.Translate("", source, options="-of MEM -b 1")
    gdal.VectorTranslate(parcels, SLOVENIA / "parcels.gpkg", where="code IN (2, 3, 4, 8)").Close()
    gdal.Rasterize(register, parcels, attribute="code")
    register, sites = register.ReadAsArray(), {"SITES": parcels, "CLASS_FIELD": "code"}

    def of(values, *years):
        chosen = np.isin(year, years)
        return _saved(f"ndvi-{len(years)}-{years[0]}", values[chosen], path, dates[chosen].tolist())

    apart = []
    for single in (2016, 2017):
        landclass.run(
            "classifyraster", INPUT=[of(series, single)], **sites, OUTPUT=scratch("apart.tif")
        )
        apart.append(_read(scratch("apart.tif")))
    row("Classified apart", f"{np.mean(apart[0] != apart[1]):.1%}", "", "", "")

    patches, planted = _planted(register == 2, [25] * 12, rng), series.copy()
    kinds = [(patches > 0) & (patches % 3 == kind) for kind in range(3)]
    meadow = np.flatnonzero(ndimage.binary_erosion(register == 3))
    for patch, when in zip(kinds, (year >= 2016, year >= 2017, year == 2016)):
        donors = series.reshape(len(series), -1)[:, rng.choice(meadow, patch.sum())]
        planted[:, patch] = np.where(when[:, None], donors, series[:, patch])
    (changed,) = _run(of(series, 2016), of(series, 2017), **sites)
    _, dated = _run(of(planted, 2016), of(planted, 2017), "OUTPUT_YEAR", **sites)
    row(
        "2016 against 2017",
        f"{changed.mean():.1%}",
        "",
        f"{np.mean(dated[kinds[1]] == 2017):.0%}",
        "",
    )
    _, yearly = _run(of(series, 2015), of(series, 2016, 2017), "OUTPUT_YEARLY", **sites)
    _, dated = _run(of(planted, 2015), of(planted, 2016, 2017), "OUTPUT_YEAR", **sites)
    shares = dated[kinds[0]] == 2016, dated[kinds[1]] == 2017, dated[kinds[2]] > 0
    differ = f"{np.mean(yearly[0] != yearly[1]):.1%}"
    row("2015 against both", differ, *(f"{share.mean():.0%}" for share in shares))


def change_quality():
    landclass.start()
    for table in (_real_pairs, _disturbed_pairs, _with_sites, _years):
        table()


PARTS = [change_speed, change_quality]
