import geopandas
import numpy as np
import rasterio
from sklearn.cluster import KMeans
from sklearn.metrics import calinski_harabasz_score, silhouette_score

from peers import valid_rows


def kmeans(path, clusters, output, seed=0):
    rows, valid, profile = valid_rows(path)
    sample = rows[np.random.default_rng(seed).choice(len(rows), min(200_000, len(rows)), False)]
    model = KMeans(clusters, random_state=seed).fit(sample)
    labels = model.predict(rows)
    found = np.zeros(len(valid), np.uint8)
    found[valid] = labels + 1
    with rasterio.open(output, "w", **{**profile, "count": 1, "dtype": "uint8"}) as target:
        target.write(found.reshape(profile["height"], -1), 1)

    def sse():
        parts = zip(np.array_split(rows, 100), np.array_split(labels, 100))
        return {
            "SSE": sum(((x - model.cluster_centers_[k]) ** 2).sum(dtype=float) for x, k in parts)
        }

    return sse


def sweep(path, counts, sizes, repeats):
    rows, rng = valid_rows(path)[0], np.random.default_rng(0)
    pool = rows[rng.choice(len(rows), 2 * max(sizes), False)].astype(np.float32)
    pool = (pool - pool.mean(axis=0)) / pool.std(axis=0)
    for count in counts:
        for size in sizes:
            for repeat in range(repeats):
                _silhouette(pool, count, size, repeat, rng)
    return dict


def sweep_features(path, names, counts, repeats):
    rows = geopandas.read_file(path, columns=names, ignore_geometry=True).to_numpy(np.float32)
    rng = np.random.default_rng(0)
    pool = rng.permutation((rows - rows.mean(axis=0)) / rows.std(axis=0))
    size = min(len(pool), 20_000)
    scores = [[_silhouette(pool, k, size, turn, rng) for turn in range(repeats)] for k in counts]
    return lambda: {"BEST_CLUSTERS": counts[np.mean(scores, axis=1).argmax()]}


def _silhouette(pool, count, size, repeat, rng):
    """One run of a sweep, with the other figures that ours works out too."""
    model = KMeans(count, random_state=repeat).fit(pool[rng.choice(len(pool), size, False)])
    probe = pool[:20_000]
    labels = model.predict(probe)
    model.score(probe)
    calinski_harabasz_score(probe, labels)
    return silhouette_score(probe[:1500], labels[:1500])
