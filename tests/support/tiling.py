"""A patchy scene on which neighbours matter, models of it, and a way to cut it into tiles."""

from pathlib import Path

import numpy as np
from helpers import COVERS, box, pixels, raster, run, vector
from osgeo import gdal

SIZE = 60
TRUTH = np.add.outer(np.arange(SIZE) // 10, np.arange(SIZE) // 10 * 2) % 3
MODELS = {
    "k-means": ("kmeansraster", {"CLUSTERS": 5}),
    "Bayes fusion": ("bayesfusion", {"NEIGHBOURS": "yes"}),
    "classifier": ("classifyraster", {"METHOD": "gaussian", "CONTEXT": "yes"}),
}


def patches(seed=0, dtype=np.uint16):
    means = np.array([[50, 80, 40], [90, 130, 70], [140, 170, 110]])
    noise = np.random.default_rng(seed).normal(0, 30, (3, SIZE, SIZE))
    return (means[TRUTH].transpose(2, 0, 1) + noise).round().clip(1, 250).astype(dtype)


def sites(rows=(0, 10, 20)):
    places = [(row, column) for row in rows for column in range(0, SIZE, 10)]
    shapes = [box(column + 2, row + 2, 6, 6) for row, column in places]
    return {
        "SITES": vector(shapes, cover=[COVERS[TRUTH[at]] for at in places]),
        "CLASS_FIELD": "cover",
    }


def fit(kind, image=None, **options):
    name, settings = MODELS[kind]
    training_sites = {} if kind == "k-means" else sites()
    given = {"INPUT": image or [raster(patches())], **training_sites, **settings, **options}
    return run(name, OUTPUT_MODEL=True, **given)["OUTPUT_MODEL"]


def cut(path, side=20, overlap=0, name="{}", options="", folder="tiles"):
    """Tiles that start every `side` pixels. `name` takes their place, such as r0c1."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    height, width = pixels(path).shape[-2:]
    found = []
    for row in range(0, height - overlap, side):
        for column in range(0, width - overlap, side):
            size = min(side + overlap, width - column), min(side + overlap, height - row)
            tile = Path(folder, f"{name.format(f'r{row // side}c{column // side}')}.tif").absolute()
            window = " ".join(map(str, (column, row, *size)))
            gdal.Translate(str(tile), path, options=f"-srcwin {window} {options}").Close()
            found.append(str(tile))
    return found


def whole(model, image, **options):
    return pixels(run("applymodel", INPUT=image, MODEL=model, **options)["OUTPUT"])


def counts(results):
    return tuple(results[f"TILES_{state}"] for state in ("MAPPED", "KEPT", "EMPTY", "FAILED"))
