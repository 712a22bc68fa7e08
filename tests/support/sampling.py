"""Samples whose answers are read from a known truth."""

import numpy as np
from helpers import NORTH, PIXEL, WEST, run
from osgeo import ogr


def labelled_sample(layer, truth, blank=(), **options):
    """`blank` has the numbers of points to leave with no answer."""
    drawn = run("samplesites", INPUT=layer, **options)["OUTPUT"]
    with ogr.Open(drawn, 1) as store:
        table = store.GetLayer(0)
        table.StartTransaction()
        for feature in list(table):
            x, y, *_ = feature.GetGeometryRef().GetPoint()
            feature["reference"] = str(truth[int((NORTH - y) / PIXEL), int((x - WEST) / PIXEL)])
            if feature["point"] not in blank:
                table.SetFeature(feature)
        table.CommitTransaction()
    return drawn


def speckled(share, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.tile(np.digitize(np.arange(100), [70, 95]) + 1, (100, 1))
    return np.where(rng.random(truth.shape) < share, rng.integers(1, 4, truth.shape), truth), truth
