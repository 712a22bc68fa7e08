"""`maptiles`: its throughput, and what that comes to for a million km² at 10 m."""

import os
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import scenes
from measure import COLUMNS, cost, heading, ours, peer, row, scratch, versus
from osgeo import gdal
from scenes import FOLDER, scene, sites

COUNTRY_PIXELS = 10**10
FORMATS = {
    "plain": (".tif", "-co TILED=YES"),
    "deflate": (".tif", "-co TILED=YES -co COMPRESS=DEFLATE"),
    "jpeg2000": (".jp2", "-of JP2OpenJPEG -co REVERSIBLE=YES -co QUALITY=100"),
}


def cut(image, side, form="plain"):
    """A folder of tiles, made once. JPEG 2000 has a file for each band, as Sentinel-2 does."""
    folder = FOLDER / f"tiles-{Path(image).stem}-{side}-{form}"
    if not folder.exists():
        (unfinished := FOLDER / "partial-tiles").mkdir(exist_ok=True)
        source, (ending, options) = gdal.Open(image), FORMATS[form]
        size, bands = source.RasterXSize, range(1, source.RasterCount + 1)
        parts = {f"_B{n}": f"-b {n}" for n in bands} if form == "jpeg2000" else {"": ""}
        for down, across in np.ndindex(-(-size // side), -(-size // side)):
            left, top = across * side, down * side
            window = f"-srcwin {left} {top} {min(side, size - left)} {min(side, size - top)}"
            for suffix, chosen in parts.items():
                path = unfinished / f"r{down}c{across}{suffix}{ending}"
                gdal.Translate(str(path), source, options=f"{window} {chosen} {options}")
        unfinished.rename(folder)
    return str(folder)


def saved_model(name, image, **parameters):
    path = scratch(f"tiles-{name}-{Path(image).stem}.json")
    ours(name, 1, INPUT=[image], OUTPUT_MODEL=path, **parameters)
    return path


def _training_sites(size):
    return {"SITES": sites(size, 140, 8), "CLASS_FIELD": "id"}


def mapped(folder, model, repeats=2, **options):
    """Each run starts afresh."""
    runs = [ours("maptiles", 1, FOLDER=folder, MODEL=model, **options) for _ in range(repeats)]
    return min(runs, key=lambda one: one["seconds"])


def tiles():
    heading("A saved model over tiles", *COLUMNS)
    image, theirs = scene(7000), scratch("tiles-peer.joblib")
    model = saved_model("kmeansraster", image, CLUSTERS=20)
    peer("tiles.fit", scene(2200), None, theirs, repeats=1)
    for case, folder in {
        "K-means, 7,000² × 6 in 4 tiles": cut(image, 3500),
        "In 49 tiles": cut(image, 1000),
        "In 784 tiles": cut(image, 250),
        "In 49 compressed tiles": cut(image, 1000, "deflate"),
    }.items():
        found = peer("tiles.apply", theirs, folder, scratch("peer-tiles"))
        versus(case, mapped(folder, model), "scikit-learn", found)
        shutil.rmtree(scratch("peer-tiles"))
    image = scene(2200)
    peer("tiles.fit", image, scenes.classes(2200, 0), theirs, repeats=1)
    model = saved_model("classifyraster", image, CONTEXT="yes", FAST="yes", **_training_sites(2200))
    found = peer("tiles.apply", theirs, cut(image, 550), scratch("peer-tiles"), repeats=1)
    mine = mapped(cut(image, 550), model)
    versus("Classifier with context, 2,200² × 6 in 16 tiles", mine, "Random forest", found)


def country():
    from distributed import LocalCluster

    columns = "Tiles", "Whole scene", "Pixels that differ", "Million pixels a second", "10¹⁰ pixels"
    heading("Throughput over tiles, counting pixels with data", "Case", *columns)

    def measure(case, image, folder, model, **options):
        mine = mapped(folder, model, 1, **options)
        whole = ours("applymodel", 1, INPUT=[image], MODEL=model)
        found, expected = (gdal.Open(one["OUTPUT"]).ReadAsArray() for one in (mine, whole))
        rate = np.count_nonzero(found) / mine["seconds"]
        differing, minutes = np.count_nonzero(found != expected), COUNTRY_PIXELS / rate / 60
        row(case, cost(mine), cost(whole), differing, f"{rate / 1e6:.1f}", f"{minutes:,.0f} min")

    image, small, series = scene(7000), scene(2200), scenes.series(2000)
    folder, options = cut(image, 1750), {"CONTEXT": "yes", **_training_sites(7000)}
    measure("K-means, 6 bands", image, folder, saved_model("kmeansraster", image, CLUSTERS=20))
    fusion = saved_model("bayesfusion", image, NEIGHBOURS="yes", **_training_sites(7000))
    measure("Bayes fusion with neighbours", image, folder, fusion)
    model = saved_model("classifyraster", image, **options)
    measure("Classifier with context", image, folder, model)
    # The better of two runs in one process is the second.
    rerun = ours("maptiles", 2, FOLDER=folder, MODEL=model)
    row("A rerun with nothing to do", f"{rerun['seconds']:.2f} s", "", "", "", "")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    # Dask sets the allocator's variables for its workers, and would slow all later runs with them.
    with patch.dict(os.environ):
        cluster = LocalCluster(n_workers=2, threads_per_worker=1, **loopback)
    with cluster:
        # The first run starts QGIS on each worker.
        mapped(cut(small, 550), model, 1, SCHEDULER=cluster.scheduler_address)
        measure("On two Dask workers", image, folder, model, SCHEDULER=cluster.scheduler_address)
    measure("From JPEG 2000, a file a band", image, cut(image, 3500, "jpeg2000"), model)
    model = saved_model(
        "classifyraster", series, CONTEXT="yes", FAST="yes", **_training_sites(2000)
    )
    measure("Classifier with context, 48 cloudy dates", series, cut(series, 1000), model)


def interface_cases(given):
    (image,) = given.image
    model = saved_model("kmeansraster", image, CLUSTERS=20)
    return {"maptiles": {"FOLDER": cut(image, given.side // 4), "MODEL": model}}


PARTS = [tiles, country]
