import numpy as np
import pytest

from landclass.core.learn.importance import groups_by_band, groups_by_date, importance
from landclass.core.learn.members import Method
from landclass.core.learn.training import TrainingOptions, train_classifier
from landclass.core.monitor import SILENT
from landclass.core.prepare.band_names import BandLabel

JUNE = 739_038
LABELS = [
    BandLabel(f"{name} {step}", name, JUNE + 30 * step, step, 3)
    for step in range(3)
    for name in ("red", "nir")
]


def test_shuffling_all_that_parts_two_classes_loses_half_and_noise_loses_nothing():
    classes = np.arange(600) % 2
    values = np.random.default_rng(0).normal(size=(600, 7))
    values[:, 3] += 10 * classes
    options = TrainingOptions(Method.GAUSSIAN)
    trained = train_classifier(values, classes, options=options, categorical=[False])
    by_band = importance(trained, groups_by_band(LABELS, ["height"]), SILENT)
    assert by_band.names == ["red, all dates", "nir, all dates", "height"]
    assert by_band.accuracy_lost == pytest.approx([0, 0.5, 0], abs=0.05)
    by_date = importance(trained, groups_by_date(LABELS), SILENT)
    assert by_date.names[by_date.order[0]] == "2024-07-01"
    assert by_date.accuracy_lost == pytest.approx([0, 0.5, 0], abs=0.05)


def test_many_bands_go_in_runs_and_a_fields_categories_together():
    groups = groups_by_band([BandLabel(f"b{number}") for number in range(100)])
    assert groups[0] == ("b0 to b2", [0, 1, 2]) and groups[-1] == ("b99", [99])
    soils = [BandLabel.of_category("soil", name) for name in ("clay", "sand")]
    assert groups_by_band(soils) == [("soil", [0, 1])] and not groups_by_date(soils)
