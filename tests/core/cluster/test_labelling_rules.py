import numpy as np
import pytest

from landclass.core.classify.cross_validation import SiteSample
from landclass.core.cluster.label_decision import SiteEvidence, decide_labels
from landclass.core.cluster.labelling import ClusterLabeller, Clusters, ClusterSample, LabelRule
from landclass.core.legend import Legend
from landclass.core.monitor import SILENT

# Two sites of a large class and two of a small one. The middle cluster has 36 pixels of the large
# class's 400, and 9 of the small one's 10. No site touches the last.
SITE_CLASS, FOLDS = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
CLUSTERS = Clusters(4, np.arange(4), np.array([0, 1, 1, 2]), np.array([364.0, 36, 9, 1]))
LABELLER = ClusterLabeller(SITE_CLASS, 2, FOLDS)


@pytest.mark.parametrize(
    ("rule", "best", "margin"),
    [
        (LabelRule.AREA, 0, 27 / 45),
        (LabelRule.PERCENTAGE, 1, 0.81 / 0.99),
        # The roots are 6 of 25.08 and 3 of 4, each over the root of that total.
        (LabelRule.BALANCED, 1, (1.5 - 1.1981) / (1.5 + 1.1981)),
    ],
)
def test_the_rules_by_hand(rule, best, margin):
    labels = LABELLER.label(CLUSTERS, rule)
    assert labels.best.tolist() == [0, best, 1, -1]
    assert labels.margin[1] == pytest.approx(margin, abs=1e-4)


def test_no_site_labels_the_cluster_that_it_is_tested_on():
    assert LABELLER.predictions(CLUSTERS, LabelRule.AREA).tolist() == [-1, 1, 0, -1]


@pytest.mark.parametrize("rule", [LabelRule.BALANCED, LabelRule.NEAREST])
def test_a_cluster_that_no_site_touches_goes_by_its_values(rule):
    rng, cluster = np.random.default_rng(0), np.arange(120) % 3
    values = np.array([0.0, 10, 9])[cluster, None] + rng.normal(size=(120, 2))
    rows = np.flatnonzero(cluster < 2)[:40]
    sample = SiteSample(np.arange(40), values[rows], np.ones(40))
    probe = ClusterSample.of(values, cluster, np.full(3, 40))
    labeller = ClusterLabeller(cluster[rows], 2, np.arange(40) % 5, sample, probe.probe)
    clusters = Clusters(3, np.arange(40), cluster[rows], np.ones(40), probe)
    assert labeller.label(clusters, rule).best.tolist() == [0, 1, 1]


def test_the_users_label_overrides_the_rule_and_voids_its_figure():
    legend, names = Legend((1, 2), ("forest", "water"), True), Legend((1, 2, 3, 4), tuple("1234"))
    evidence = SiteEvidence.of(legend, LABELLER, CLUSTERS, LabelRule.AREA, [LabelRule.AREA])

    def decided(own):
        return decide_labels(names, np.ones(4), evidence, own, Legend((), ()), SILENT)

    assert decided({}).overall == 0
    decision = decided({1: "Water", 3: "rock"})
    assert decision.columns["class"] == ["forest", "water", "water", "rock"]
    assert decision.columns["purity"][1] == 0.2 and np.isnan(decision.overall)
