"""`landclass.estimators`, which needs no QGIS."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from partitions import same_partition
from scipy.sparse import eye

from landclass.estimators import Classifier, KMeans, Regions, Zones, assess

MANUAL = Path(__file__).parents[2] / "docs" / "estimators.md"
SKIPPED_CHECKS = {
    "check_estimators_unfitted": "It wants scikit-learn's own NotFittedError class.",
    "check_supervised_y_2d": "It wants scikit-learn's own DataConversionWarning class.",
}
STEPS = np.repeat([0.0, 10, 0], 4)[:, None]


class InARow:
    """The checks make up their own X, so its rows are given neighbours here."""

    def _land(self, X, size, sample_weight):
        self.connectivity = eye(len(self._values_to_fit(X)), k=1)
        try:
            return super()._land(X, size, sample_weight)
        finally:
            self.connectivity = None


class RegionsInARow(InARow, Regions):
    pass


class ZonesInARow(InARow, Zones):
    pass


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "estimator",
    [KMeans(), Classifier("gaussian"), RegionsInARow(3, refine=False), ZonesInARow(1)],
    ids=repr,
)
def test_scikit_learns_checks(estimator):
    pytest.importorskip("sklearn", "1.6")
    from sklearn.utils.estimator_checks import check_estimator

    results = check_estimator(estimator, on_fail=None)
    failed = {row["check_name"]: row["exception"] for row in results if row["status"] == "failed"}
    assert len(results) > 30
    assert not {name: error for name, error in failed.items() if name not in SKIPPED_CHECKS}


def test_kmeans_passes_the_checks_for_clusterers_and_works_in_a_pipeline():
    pytest.importorskip("sklearn", "1.6")
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.utils.estimator_checks import check_clustering

    check_clustering("KMeans", KMeans())
    X = np.random.default_rng(0).normal(size=(60, 2)) * [1, 1000]
    piped = make_pipeline(StandardScaler(), KMeans(3)).fit(X).predict(X)
    assert same_partition(piped, KMeans(3, scaling="standardize").fit_predict(X))


@pytest.mark.parametrize(
    "example", re.findall("```python\n(.*?)```", MANUAL.read_text("utf-8"), re.S)
)
def test_the_manuals_examples_print_what_they_say(example, capsys):
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print.*  # (.*)", example, re.M)


def test_a_data_frame_may_have_gaps_and_its_columns_of_text_are_named():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"age": [1, 2, None, 9], "income": [1, 1, 8, 8]}).convert_dtypes()
    assert KMeans(2).fit_predict(frame).tolist() == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="“town” does not hold numbers"):
        KMeans(2).fit(frame.assign(town=list("abcd")))


def test_a_graph_gives_its_matrix():
    graph = SimpleNamespace(sparse=np.eye(4, k=1))
    labels = Regions(2, connectivity=graph, clean=False).fit_predict([[1], [1], [8], [8]])
    assert same_partition(labels, np.array([0, 0, 1, 1]))


def test_a_frame_that_was_sorted_after_its_graph_was_built_is_refused():
    frame = pytest.importorskip("pandas").DataFrame({"income": [1, 1, 8, 8]})
    graph = SimpleNamespace(sparse=np.eye(4, k=1), unique_ids=frame.index)
    regions = Regions(2, connectivity=graph, clean=False)
    assert same_partition(regions.fit_predict(frame), np.array([0, 0, 1, 1]))
    with pytest.raises(ValueError, match="another order"):
        regions.fit(frame.iloc[[0, 2, 1, 3]])


def test_a_mistyped_choice_lists_the_right_ones():
    with pytest.raises(ValueError, match=r"scaling is 'standardise'\. Choose from standardize, "):
        KMeans(1, scaling="standardise").fit([[1], [2]])


def test_kmeans_worked_by_hand():
    X = np.ma.masked_equal([[0, 0], [2, 0], [10, 5], [12, 5], [11, -1], [-1, -1]], -1)
    model = KMeans(2).fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, 1, 1, 1, -1]
    assert model.cluster_centers_.tolist() == [[1, 0], [11, 5]]
    assert model.inertia_ == -model.score(X) == 4


def test_the_classifier_in_cross_validation_with_groups():
    pytest.importorskip("sklearn", "1.6")
    from sklearn.model_selection import cross_val_score

    rng, site = np.random.default_rng(0), np.repeat(np.arange(24), 4)
    X = site[:, None] % 3 * 10 + rng.normal(size=(96, 2))
    y = np.array(["a", "b", "c"], object)[site % 3]
    assert cross_val_score(Classifier(), X, y, cv=2, params={"groups": site}).tolist() == [1, 1]


def test_groups_keep_a_sites_rows_from_flattering_the_accuracy():
    rng, site = np.random.default_rng(0), np.repeat(np.arange(30), 5)
    X, y = rng.normal(size=(30, 4))[site] + rng.normal(0, 0.01, (150, 4)), site % 2
    by_row, by_site = (Classifier("forest").fit(X, y, groups) for groups in (None, site))
    assert by_row.cv_overall_ > 0.9 and by_site.cv_overall_ < 0.75


def test_columns_in_another_order_are_refused():
    class Frame(list):
        columns = ("red", "nir")

    model, swapped = KMeans(2).fit(Frame([[0, 1], [5, 6]])), Frame([[1, 0]])
    swapped.columns = ("nir", "red")
    with pytest.raises(ValueError, match="same order"):
        model.predict(swapped)


def test_regions_are_contiguous_where_clusters_are_not():
    model = Regions(3, connectivity=eye(12, k=1)).fit(STEPS)
    assert same_partition(model.labels_, np.arange(12) // 4) and model.r2_ == pytest.approx(1)


def test_equal_zones():
    size = np.array([3, 3, 3, 3, *[1.5] * 8])
    labels = Zones(n_clusters=2, connectivity=eye(12, k=1)).fit_predict(STEPS, size=size)
    assert np.bincount(labels, size).tolist() == [12, 12]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KMeans().predict(STEPS), "not fitted"),
        (lambda: KMeans(0).fit(STEPS), "n_clusters is 0"),
        (lambda: Classifier().fit(STEPS, np.linspace(0, 1, 12)), "continuous"),
        (lambda: Classifier(priors=[1]).fit(STEPS, np.arange(12) % 2), "each of 0, 1"),
        (lambda: assess([1, 2], [1]), "reference has 1 labels"),
        (lambda: Regions(2).fit(STEPS), "Give connectivity"),
        (lambda: Regions(2, connectivity=eye(3)).fit(STEPS), "but X has 12 rows"),
        (lambda: Zones(connectivity=eye(12, k=1)).fit(STEPS), "Give min_size"),
        (
            lambda: Zones(1, max_size=5, connectivity=eye(12, k=1)).fit(STEPS, size=[9] + [1] * 11),
            "rows 0",
        ),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
