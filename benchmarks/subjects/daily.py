"""The commonest jobs, on scenes with data in every pixel and on real clips, beside their floor."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import labelled
import numpy as np
from measure import COLUMNS, heading, ours, peer, program, scratch, versus
from osgeo import gdal
from scenes import classes, full_scene, sites

from subjects import classify, tiles

_STRIP_ROWS = 256


def _floor(*paths):
    """The time to read the files on two threads, and to write a plain band of bytes for each."""

    def read(path, tops):
        with gdal.Open(path) as source:
            for top in tops:
                rows = min(_STRIP_ROWS, source.RasterYSize - top)
                source.ReadRaster(0, top, source.RasterXSize, rows)
                source.FlushCache()

    start = time.perf_counter()
    with ThreadPoolExecutor(2) as threads:
        for path in paths:
            source = gdal.Open(path)
            width, height = source.RasterXSize, source.RasterYSize
            tops = range(0, height, _STRIP_ROWS)
            list(threads.map(read, [path, path], [tops[::2], tops[1::2]]))
            with gdal.GetDriverByName("GTiff").Create(scratch("floor.tif"), width, height) as out:
                out.WriteArray(np.ones((height, width), np.uint8))
    return f"Floor {time.perf_counter() - start:.2f} s"


def daily_kmeans():
    heading("K-means of 20 clusters on 7,000² × 6, with no border", *COLUMNS)
    image = full_scene(7000)
    for case, path in {"Plain": image, "Compressed": full_scene(7000, "striped")}.items():
        given = {"INPUT": [path], "CLUSTERS": 20, "SCALING": "none"}
        mine = [ours("kmeansraster", 1, **given, SEED=seed) for seed in range(3)]
        theirs = [
            peer("cluster.kmeans", path, 20, scratch("peer.tif"), seed, repeats=1)
            for seed in range(3)
        ]
        ratio = sum(run["SSE"] for run in mine) / sum(run["SSE"] for run in theirs)
        best = [min(runs, key=lambda run: run["seconds"]) for runs in (mine, theirs)]
        note = f"{_floor(path)}; SSE {ratio:.3f} of the peer's"
        versus(case, best[0], "scikit-learn", best[1], note)
    model, saved = tiles.saved_model("kmeansraster", image, CLUSTERS=20), scratch("peer.joblib")
    peer("tiles.fit", full_scene(2200), None, saved, repeats=1)
    folder = tiles.cut(image, 1000)
    theirs = peer("tiles.apply", saved, folder, scratch("peer-tiles"))
    shutil.rmtree(scratch("peer-tiles"))
    floor = _floor(*map(str, Path(folder).glob("*.tif")))
    versus(
        "A saved model over 49 tiles", tiles.mapped(folder, model), "scikit-learn", theirs, floor
    )


def daily_scene():
    heading("Classifying and sieving 7,000², with no border", *COLUMNS)
    image, points, squares = full_scene(7000), sites(7000, 3000, 0), sites(7000, 140, 8)
    mine = ours("classifyraster", 2, INPUT=[image], SITES=points, CLASS_FIELD="id")
    versus("Classifier", mine, "scikit-learn forest", classify.forest(image, points), _floor(image))
    mine = ours("bayesfusion", INPUT=[image], SITES=squares, CLASS_FIELD="id")
    theirs = classify.maximum_likelihood(image, squares)
    versus("Bayes fusion", mine, "GRASS i.maxlik", theirs, _floor(image))
    path = classes(7000, 0.1)
    sieve = "gdal_sieve", "-q", "-st", "9", "-of", "GTiff", path, scratch("sieved.tif")
    mine = ours("cleanraster", 2, INPUT=path, BARRIERS=False, ISLAND_SIZE=9)
    versus("Sieve, 10% speckle", mine, "gdal_sieve", program(*sieve, inside=True), _floor(path))


def daily_clips():
    heading("Classifying a clip, against a forest that is also cross-validated five-fold", *COLUMNS)
    tasks = {name: labelled.varied()[name] for name in ("Aerial 2", "Hong Kong")}
    for case, task in {**tasks, "Indian Pines": labelled.indian_pines("random")}.items():
        training = task.layer(task.trials[0][0])
        mine = ours("classifyraster", INPUT=task.image, SITES=training, CLASS_FIELD="code")
        theirs = classify.forest(task.image[0], training, "code", folds=5)
        versus(case, mine, "scikit-learn forest", theirs, _floor(*task.image))


PARTS = [daily_kmeans, daily_scene, daily_clips]
