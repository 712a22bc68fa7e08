"""Accuracy on real labelled data, through the algorithms, with whole sites held out."""

from collections import defaultdict

import labelled
import numpy as np
from measure import heading, peer, row, scratch
from osgeo import gdal
from scipy import ndimage

import landclass

DEFAULT = {"classifyraster": ("classifyraster", {})}
FUSION = {"bayesfusion": ("bayesfusion", {})}


def _mapped(name, **parameters):
    return gdal.Open(
        landclass.run(name, **parameters, OUTPUT=scratch(f"{name}.tif"))["OUTPUT"]
    ).ReadAsArray()


def _predictions(task, methods, peers):
    """Each method's codes at the tested pixels of every trial, and the right ones."""
    predicted, trials = defaultdict(list), {}
    for number, (chosen, tested) in enumerate(task.trials):
        given = {"INPUT": task.image, "SITES": task.layer(chosen), "CLASS_FIELD": "code"}
        for method, (name, more) in methods.items():
            predicted[method].append(_mapped(name, **{**given, **task.options, **more})[tested > 0])
        trials[f"train{number}"] = np.isin(task.site, chosen) * task.classes[task.site]
        trials[f"test{number}"] = tested > 0
    np.savez(scratch("task.npz"), values=task.values, **trials)
    theirs = peer("classify.predictions", scratch("task.npz"), peers, repeats=1)["predicted"]
    predicted = {name: np.concatenate(parts) for name, parts in {**predicted, **theirs}.items()}
    return predicted, np.concatenate([tested[tested > 0] for _, tested in task.trials])


def _figures(predicted, truth):
    right = predicted == truth
    return 100 * np.array(
        [right.mean(), np.mean([right[truth == one].mean() for one in set(truth)])]
    )


def _table(title, results):
    """From each case's predictions and truth."""
    heading(f"{title}: overall / class-mean accuracy, percent", "Method", *results, "Mean")
    for method in next(iter(results.values()))[0]:
        figures = [_figures(predicted[method], truth) for predicted, truth in results.values()]
        row(method, *(f"{a:.1f} / {b:.1f}" for a, b in (*figures, np.mean(figures, axis=0))))


def hard_cases():
    methods = {**DEFAULT, "CONTEXT=no": ("classifyraster", {"CONTEXT": "no"}), **FUSION}
    methods["FAST=yes"] = "classifyraster", {"FAST": "yes"}
    peers = ["Random forest", "LightGBM", "Tuned SVM", "Forest with context", "Shrunken LDA"]
    tasks = labelled.hard()
    results = {name: _predictions(task, methods, peers) for name, task in tasks.items()}
    _table("The six hard cases", results)

    reference, ((_, tested),) = labelled.carolina_reference(), tasks["North Carolina, dense"].trials
    mixed = ndimage.maximum_filter(reference, 3) != ndimage.minimum_filter(reference, 3)
    predicted, truth = results["North Carolina, dense"]
    parts = {"Beside a border": mixed[tested > 0], "Inside a patch": ~mixed[tested > 0]}
    _table(
        "North Carolina by place",
        {name: ({k: v[at] for k, v in predicted.items()}, truth[at]) for name, at in parts.items()},
    )


def varied_cases():
    peers = ["Forest of 200", "Tuned SVM", "LightGBM", "Forest on filters"]
    tasks, scores = labelled.varied(), defaultdict(list)
    for task in tasks.values():
        predicted, truth = _predictions(task, DEFAULT, peers)
        for method, codes in predicted.items():
            scores[method].append(_figures(codes, truth).mean())
    scores["Lead over the best peer"] = scores["classifyraster"] - np.max(
        [scores[name] for name in peers], axis=0
    )
    heading(
        "The five varied cases: mean of overall and class-mean accuracy", "Method", *tasks, "Mean"
    )
    for method, figures in scores.items():
        row(method, *(f"{figure:.1f}" for figure in (*figures, np.mean(figures))))


def spoilt_dates():
    heading(
        "One date or band spoilt in the test pixels: points lost, on average / at worst",
        "Case",
        "Method",
        "Unspoilt",
        "Lost",
    )
    for name, (task, spoilers) in labelled.spoilt().items():
        (chosen, tested), *_ = task.trials
        images = [task.values, *(spoil(task.values) for spoil in spoilers)]
        given = {"SITES": task.layer(chosen), "CLASS_FIELD": "code", "CONTEXT": "no"}
        like, model, predicted = gdal.Open(task.image[0]), scratch("model.json"), {}
        for method, fast in (("classifyraster", "no"), ("FAST=yes", "yes")):
            _mapped("classifyraster", INPUT=task.image, **given, FAST=fast, OUTPUT_MODEL=model)
            paths = (labelled.save_like(scratch("spoilt.tif"), image, like) for image in images)
            predicted[method] = [
                _mapped("applymodel", INPUT=[path], MODEL=model, CHECK_RANGES=False)[tested > 0]
                for path in paths
            ]
        train = np.isin(task.site, chosen) * task.classes[task.site]
        rows = [image[:, tested > 0].T for image in images]
        np.savez(
            scratch("task.npz"),
            rows=rows,
            values=task.values[:, train > 0].T,
            classes=train[train > 0],
        )
        predicted["Random forest"] = peer(
            "classify.forest_on_rows", scratch("task.npz"), repeats=1
        )["predicted"]
        for method, codes in predicted.items():
            unspoilt, *others = 100 * np.mean(np.array(codes) == tested[tested > 0], axis=1)
            lost = unspoilt - np.array(others)
            row(name, method, f"{unspoilt:.1f}", f"{lost.mean():.1f} / {lost.max():.1f}")


def few_samples():
    tasks = {name: task for name, task in labelled.hard().items() if len(task.shapes) > 1000}
    peers = ["Random forest", "LightGBM", "Tuned SVM"]
    _table(
        "40 points a class",
        {name: _predictions(labelled.few(task), DEFAULT, peers) for name, task in tasks.items()},
    )


def easy_sets():
    results = {}
    for name, task in labelled.easy(seeds=range(4)).items():
        _mapped("kmeansraster", INPUT=task.image, CLUSTERS=40)
        labelling = {"INPUT": scratch("kmeansraster.tif"), "IMAGE": task.image}
        methods = {**DEFAULT, **FUSION}
        methods["Fusion without neighbours"] = "bayesfusion", {"NEIGHBOURS": "no"}
        for rule in ("product", "vote"):
            methods[f"Fusion, {rule}"] = "bayesfusion", {"RULE": rule}
        white = np.random.default_rng(0).normal(size=task.site.shape)
        for kind, noise in {"white": white, "smooth": ndimage.gaussian_filter(white, 10)}.items():
            layer = labelled.save_like(scratch(f"{kind}.tif"), noise, gdal.Open(task.image[0]))
            methods[f"Fusion with a layer of {kind} noise"] = "bayesfusion", {"ANCILLARY": [layer]}
        for rule in ("balanced", "area", "percentage", "nearest"):
            methods[f"Labelling, {rule}"] = "labelraster", {**labelling, "RULE": rule}
        results[name] = _predictions(task, methods, ["Random forest"])
    _table("The five labelled sets", results)


def confidence():
    claims = (0.7, 0.9, 0.99)
    heading(
        "Held-out pixels with that confidence or more: share of all / share right",
        "Set",
        "Method",
        *claims,
    )
    for name, task in labelled.easy(seeds=range(2)).items():
        for method in ("classifyraster", "bayesfusion"):
            stated, right, path = [], [], scratch("confidence.tif")
            for chosen, tested in task.trials:
                given = {"INPUT": task.image, "SITES": task.layer(chosen), "CLASS_FIELD": "code"}
                right.append(
                    (_mapped(method, **given, OUTPUT_CONFIDENCE=path) == tested)[tested > 0]
                )
                stated.append(gdal.Open(path).ReadAsArray()[tested > 0])
            stated, right = np.concatenate(stated), np.concatenate(right)
            kept = [stated >= claim for claim in claims]
            cells = (
                f"{one.mean():.0%} / {right[one].mean():.1%}" if one.any() else "none"
                for one in kept
            )
            row(name, method, *cells)


PARTS = [hard_cases, varied_cases, spoilt_dates, few_samples, easy_sets, confidence]
