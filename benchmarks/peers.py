"""The peers' side of each benchmark. Runs in the environment of peers.yml; imports are not
timed."""

import json
import re
import sys
import time
from pathlib import Path

import geopandas
import numpy as np
import rasterio
from libpysal.weights import Rook
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import calinski_harabasz_score, silhouette_score


def _rows(path):
    with rasterio.open(path) as source:
        return source.read().reshape(source.count, -1).T, source.profile


def _r_squared(values, labels):
    values = values - values.mean(axis=0)
    labels = np.unique(labels, return_inverse=True)[1]
    sums = np.stack([np.bincount(labels, column) for column in values.T])
    return float((sums**2 / np.bincount(labels)).sum() / (values**2).sum())


def kmeans(path, clusters, output):
    rows, profile = _rows(path)
    rows = rows.astype(np.float32, order="C")
    sample = rows[np.random.default_rng(0).choice(len(rows), min(200_000, len(rows)), False)]
    model = KMeans(clusters, random_state=0).fit(sample)
    labels = model.predict(rows)
    with rasterio.open(output, "w", **{**profile, "count": 1, "dtype": "uint8"}) as target:
        target.write(labels.astype(np.uint8).reshape(profile["height"], -1), 1)

    def sse():
        parts = zip(np.array_split(rows, 100), np.array_split(labels, 100))
        return {
            "SSE": sum(((x - model.cluster_centers_[k]) ** 2).sum(dtype=float) for x, k in parts)
        }

    return sse


def sweep(path, counts, sizes, repeats):
    rows, rng = _rows(path)[0], np.random.default_rng(0)
    pool = rows[rng.choice(len(rows), 2 * max(sizes), False)].astype(np.float32)
    pool = (pool - pool.mean(axis=0)) / pool.std(axis=0)
    probe = pool[:20_000]
    for count in counts:
        for size in sizes:
            for repeat in range(repeats):
                model = KMeans(count, random_state=repeat).fit(
                    pool[rng.choice(len(pool), size, False)]
                )
                labels = model.predict(probe)
                model.score(probe)
                calinski_harabasz_score(probe, labels)
                silhouette_score(probe[:1500], labels[:1500])
    return dict


def ward(path, fields, regions, output):
    frame = geopandas.read_file(path)
    values = frame[fields].to_numpy()
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    touching = Rook.from_dataframe(frame, use_index=False, silence_warnings=True).sparse
    frame["region"] = AgglomerativeClustering(regions, connectivity=touching).fit_predict(values)
    frame.to_file(output)
    return lambda: {"R2": _r_squared(values, frame["region"])}


def geoda(path, fields, regions):
    import pygeoda

    layer = pygeoda.open(path)
    weights, values = pygeoda.queen_weights(layer), [layer.GetRealCol(name) for name in fields]
    methods = {
        "schc": lambda: pygeoda.schc(regions, weights, values, "ward"),
        "redcap": lambda: pygeoda.redcap(regions, weights, values, "fullorder-wardlinkage"),
        "skater": lambda: pygeoda.skater(regions, weights, values),
    }
    # On the counties these give no answer within minutes.
    if layer.num_obs < 1000:
        methods["azp_greedy"] = lambda: pygeoda.azp_greedy(regions, weights, values)
        methods["azp_sa"] = lambda: pygeoda.azp_sa(regions, weights, values, 0.85)
        methods["azp_tabu"] = lambda: pygeoda.azp_tabu(regions, weights, values, 10)
    found = {name: method() for name, method in methods.items()}
    ratio = "The ratio of between to total sum of squares"
    best = max(found, key=lambda name: found[name][ratio])
    return lambda: {"R2": found[best][ratio], "method": best}


def exact_ward(path, regions):
    import higra

    rows, profile = _rows(path)
    rows = rows.astype(float)
    graph = higra.get_4_adjacency_graph((profile["height"], profile["width"]))
    tree, _ = higra.binary_partition_tree_ward_linkage(graph, rows, altitude_correction="none")
    order = np.maximum(np.arange(tree.num_vertices()) - len(rows) + 1, 0)
    labels = higra.labelisation_horizontal_cut_from_threshold(tree, order, len(rows) - regions)
    return lambda: {"R2": _r_squared(rows, labels.ravel())}


def r_squared(path, labels):
    return lambda: {
        "R2": _r_squared(_rows(path)[0].astype(float), _rows(labels)[0][:, 0]),
        "regions": len(np.unique(_rows(labels)[0])),
    }


def _forest(path):
    """Predictions for the rows of each fold, from the others."""
    stored = np.load(path)
    values, classes, folds = stored["values"], stored["classes"], stored["folds"]
    predicted = np.full(len(classes), -1)
    for fold in set(folds[folds >= 0].tolist()):
        model = RandomForestClassifier(100, random_state=0, n_jobs=-1)
        model.fit(values[folds != fold], classes[folds != fold])
        predicted[folds == fold] = model.predict(values[folds == fold])
    return predicted.tolist()


def forests(paths):
    return lambda: {"predicted": [_forest(path) for path in paths]}


if __name__ == "__main__":
    name, arguments, repeats = json.loads(sys.argv[1])
    times, peak = [], 0
    for _ in range(repeats):
        start = time.perf_counter()
        figures = globals()[name](*arguments)
        times.append(time.perf_counter() - start)
        peak = (
            peak
            or int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
        )
    print(json.dumps({"seconds": min(times), "mb": peak, **figures()}))
