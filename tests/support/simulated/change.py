"""Two faulty maps of a forest whose true loss is known, taken through to the adjusted area."""

from typing import NamedTuple

import numpy as np
from helpers import NORTH, PIXEL, WEST, fields, raster, run, text_file
from scipy import ndimage

SIDE = 300
DESIGNS = {
    "The map's classes as strata": ("OUTPUT", {}),
    "With a buffer": ("OUTPUT_STRATA", {}),
    "With a smallest patch": ("OUTPUT", {"MIN_PATCH": 6}),
    "With a buffer and a smallest patch": ("OUTPUT_STRATA", {"MIN_PATCH": 6}),
}
# By whether there is forest before, and after.
NAMES = np.array([["stable non-forest", "forest gain"], ["forest loss", "stable forest"]])


class Outcome(NamedTuple):
    covered: float
    """The share of samples whose bounds hold the true loss."""
    mapped: float
    adjusted: float
    width: float
    """These three are means, as shares of the true loss."""


def forests(seed):
    """Where the forest truly is on the two dates, and where the maps have it. They go wrong most
    at its edges, and now and then anywhere."""
    rng = np.random.default_rng(seed)

    def smooth(scale):
        field = ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), scale)
        return field / field.std()

    before = smooth(10) > -0.3
    truth = np.array([before, np.where(before, smooth(3) < 1.7, smooth(3) > 2.2)])
    blurred = ndimage.gaussian_filter(truth * 1.0, (0, 1.2, 1.2))
    mapped = blurred + 0.15 * np.array([smooth(1.5), smooth(1.5)]) > 0.5
    return truth, mapped ^ (rng.random(truth.shape) < 0.01)


def assessed(design, landscapes, samples, **sampling):
    """Over so many samples of 500 points in each of so many landscapes."""
    (sampled, options), found = DESIGNS[design], []
    scheme = text_file("code,name\n1,cleared\n2,forest")
    for landscape in range(landscapes):
        truth, mapped = forests(landscape)
        before, after = (raster(one + np.uint8(1)) for one in mapped)
        given = {"CLASSES": "forest", "SCHEME": scheme, sampled: True, **options}
        made = run("changeraster", INPUT=before, AFTER=after, **given)
        true_loss = np.mean(truth[0] & ~truth[1]) * made["COMPARED_HA"]
        for sample in range(samples):
            seed = landscape * samples + sample
            given = {"INPUT": made[sampled], "SEED": seed, "OUTPUT": "memory:", **sampling}
            points = run("samplesites", **given)["OUTPUT"]
            _interpret(points, NAMES[truth[0] * 1, truth[1] * 1])
            given = {"SITES": points, "CLASS_FIELD": "reference", "OUTPUT": "memory:"}
            table = fields(run("accuracyraster", INPUT=made["OUTPUT"], **given)["OUTPUT"])
            row = table["class"].index("forest loss")
            columns = "mapped_ha", "area_ha", "area_ha_low", "area_ha_high"
            found.append([table[column][row] / true_loss for column in columns])
    mapped, adjusted, low, high = np.transpose(found)
    return Outcome(*np.mean([(low <= 1) & (high >= 1), mapped, adjusted, high - low], axis=1))


def _interpret(points, true_names):
    place, answers = points.fields().indexOf("reference"), {}
    for feature in points.getFeatures():
        spot = feature.geometry().asPoint()
        row, column = int((NORTH - spot.y()) // PIXEL), int((spot.x() - WEST) // PIXEL)
        answers[feature.id()] = {place: str(true_names[row, column])}
    assert points.dataProvider().changeAttributeValues(answers)
