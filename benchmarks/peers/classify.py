import numpy as np
import rasterio
from lightgbm import LGBMClassifier
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from peers import valid_rows


def _forest(values, classes):
    return RandomForestClassifier(100, random_state=0, n_jobs=2).fit(values, classes)


def _large_forest(values, classes):
    return RandomForestClassifier(200, random_state=0, n_jobs=2).fit(values, classes)


def _boosted(values, classes):
    return LGBMClassifier(random_state=0, n_jobs=2, verbose=-1).fit(values, classes)


def _tuned_svm(values, classes):
    grid = {"svc__C": [1, 10, 100], "svc__gamma": np.array([0.3, 1, 3]) / values.shape[1]}
    some = np.random.default_rng(0).permutation(len(values))[:2_000]
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=KFold(3), refit=False)
    best = search.fit(values[some], classes[some]).best_params_
    return make_pipeline(StandardScaler(), SVC()).set_params(**best).fit(values, classes)


def _discriminant(values, classes):
    return LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(values, classes)


_LEARNERS = {
    "Random forest": _forest,
    "LightGBM": _boosted,
    "Tuned SVM": _tuned_svm,
    "Forest with context": _forest,
    "Forest of 200": _large_forest,
    "Forest on filters": _large_forest,
    "Shrunken LDA": _discriminant,
}


def _with_context(values):
    """Each band, and its means over 3 × 3 and 9 × 9 pixels."""
    known, bands = np.isfinite(values), [values]
    for side in (3, 9):
        total = ndimage.uniform_filter(np.nan_to_num(values), (1, side, side))
        share = ndimage.uniform_filter(known.astype(np.float32), (1, side, side))
        bands.append(total / np.maximum(share, 1e-6))
    return np.concatenate(bands)


def _with_filters(values):
    """The bands, and filters at sigma 1 to 16 of them, or of ten components if they are many."""
    known = np.isfinite(values[0])
    values = np.where(known, values, values[:, known].mean(axis=1)[:, None, None])
    image = values.transpose(1, 2, 0)
    if len(values) > 20:
        components = PCA(10, random_state=0).fit(image[known])
        image = components.transform(image.reshape(-1, len(values))).reshape(*known.shape, -1)
    filters = multiscale_basic_features(image, sigma_min=1, sigma_max=16, channel_axis=-1)
    return np.concatenate([values, filters.transpose(2, 0, 1)])


_FEATURES = {"Forest with context": _with_context, "Forest on filters": _with_filters}


def predictions(path, methods):
    stored, predicted = np.load(path), {}
    for method in methods:
        values = _FEATURES.get(method, np.asarray)(stored["values"])
        predicted[method] = []
        for number in range(len(stored) // 2):
            train, test = stored[f"train{number}"], stored[f"test{number}"]
            model = _LEARNERS[method](values[:, train > 0].T, train[train > 0])
            predicted[method].append(model.predict(values[:, test].T).tolist())
    return lambda: {"predicted": predicted}


def forest_on_rows(path):
    stored = np.load(path)
    model = _forest(stored["values"], stored["classes"])
    return lambda: {"predicted": [model.predict(rows).tolist() for rows in stored["rows"]]}


def forest_map(image, sites, output, folds=0):
    """From file to file. `sites` is a raster of the training pixels' classes."""
    rows, valid, profile = valid_rows(image)
    with rasterio.open(sites) as source:
        classes = source.read(1).ravel()[valid]
    model = _forest(rows[classes > 0], classes[classes > 0])
    if folds:
        shuffled = KFold(folds, shuffle=True, random_state=0)
        cross_val_predict(model, rows[classes > 0], classes[classes > 0], cv=shuffled)
    found = np.zeros(len(valid), np.uint8)
    parts = np.array_split(rows, len(rows) // 250_000 + 1)
    found[valid] = np.concatenate([model.predict(part) for part in parts])
    with rasterio.open(output, "w", **{**profile, "count": 1, "dtype": "uint8"}) as target:
        target.write(found.reshape(profile["height"], -1), 1)
    return dict
