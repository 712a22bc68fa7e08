"""Classes decided over several dates, against trying every history."""

import itertools
from datetime import date

import numpy as np
import pytest

from landclass.core.change import history
from landclass.core.change.change_model import NO_DATA, ChangeModel, DateClassifier
from landclass.core.change.transitions import joined_legend
from landclass.core.change.years import bands_by_year
from landclass.core.errors import LandClassError
from landclass.core.legend import Legend


@pytest.mark.parametrize("dates", [2, 4])
def test_no_history_is_likelier(dates):
    rng = np.random.default_rng(dates)
    scores, log_odds = rng.normal(size=(dates, 3, 80)), rng.normal(-1, 1.5, (dates - 1, 80))
    allowed = np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1]], bool)
    cost = np.maximum(-log_odds, history._MIN_STEP_COST)

    def total(path):
        steps = list(zip(path, path[1:]))
        if not all(allowed[step] for step in steps):
            return np.full(80, -np.inf)
        return scores[range(dates), path].sum(axis=0) - [a != b for a, b in steps] @ cost

    paths = list(itertools.product(range(3), repeat=dates))
    best = np.array(paths)[np.argmax(list(map(total, paths)), axis=0)]
    assert np.array_equal(history.likeliest_history(scores, log_odds, allowed), best.T)


def test_sure_classifiers_need_the_images_to_agree():
    sure = history.class_scores(np.eye(2)[:, :, None].repeat(2, axis=2))
    log_odds = np.array([[-4.0, 2.0]])
    classes = history.likeliest_history(sure, log_odds, np.ones((2, 2), bool))
    assert (classes[0] != classes[1]).tolist() == [False, True]
    assert history.change_probability(*sure, log_odds[0]) == pytest.approx([0.006, 0.945], abs=1e-3)


def test_flips_detours_and_dates_by_hand():
    classes = np.array([[0, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 2], [0, 1, 0, 1]]).T.copy()
    assert history.date_of_change(classes).tolist() == [0, 0, 2, 3]
    history.undo_flips(classes)
    history.undo_forbidden(classes, np.array([[1, 1, 0], [1, 1, 1], [1, 1, 1]], bool))
    assert classes.T.tolist() == [[0, 0, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1], [0, 0, 0, 1]]


class ByValue:
    """Stands for both a classifier, sure that a value is its class, and a detector."""

    def __init__(self, classes=0):
        self.classes = classes

    def predict_proba(self, values):
        return np.eye(self.classes, dtype=np.float32)[values[:, 0].astype(np.intp)]

    def log_odds(self, before, after):
        return np.abs(after - before)[0, 2:-2, 2:-2].clip(0, 1) * 10 - 5


def test_a_new_class_and_a_cloudy_year():
    truth = np.array([[0, 1, 0, 0], [0, 1, np.nan, 2], [0, 1, 1, 2]], np.float32)
    images = [np.pad(row[None, None], [(0, 0), (2, 2), (2, 2)], "edge") for row in truth]
    classifiers = [DateClassifier(ByValue(count), np.arange(count)) for count in (2, 3, 3)]
    detectors = dict.fromkeys([(0, 1), (0, 2), (1, 2)], ByValue())
    verdict = ChangeModel(detectors, classifiers, np.ones((3, 3), bool)).predict(images, True)
    assert np.array_equal(verdict.classes[:, 0], np.nan_to_num(truth, nan=NO_DATA))
    assert (verdict.probability[0] > 0.5).tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        ([None, None], {None: [0, 1]}),
        (["2019-09-14", "2020-02-01", "2020-08-28"], {2020: [0, 1, 2]}),
        (["2019-07-20", "2020-06-10"], {2019: [0], 2020: [1]}),
        (["2019-02-01", "2019-09-01", None, "2020-04-01"], {2019: [0, 1, 2], 2020: [2, 3]}),
    ],
)
def test_years(dates, expected):
    assert bands_by_year([day and date.fromisoformat(day).toordinal() for day in dates]) == expected


def test_later_classes_join_by_name_or_code():
    earlier = Legend((1, 2), ("forest", "water"), True, ("#000001", "#000002"))
    joined, places = joined_legend(earlier, Legend((1, 2), ("burn", "Forest"), True))
    assert (joined.codes, joined.names[2], places.tolist()) == ((1, 2, 3), "burn", [2, 0])
    by_code = joined_legend(Legend((10, 20), ("10", "20")), Legend((15, 20), ("15", "20")))
    assert (by_code[0].codes, by_code[1].tolist()) == ((10, 20, 15), [2, 1])
    with pytest.raises(LandClassError, match="both by name or both by code"):
        joined_legend(earlier, Legend((1, 2), ("1", "2")))
