"""The 95% bounds: against formulas and brute force, under more errors, and in simulations."""

import numpy as np
import pytest
from simulated import bounds

from landclass.core.accuracy.bounds import SampledShare, share_bounds
from landclass.core.accuracy.estimators import Design, Observations, Ratio, assess

LIMIT = 1.96**2


def stratified(counts, area):
    observed = bounds.points(counts)
    return assess(observed, Design(observed.mapped, np.array(area, float)))


@pytest.mark.parametrize("points", [100, 100_000])
def test_with_no_error_the_bound_is_wilsons(points):
    (share,) = Design.simple(points).shares([Ratio(np.ones(points), np.ones(points))])
    assert 1 - share.low == pytest.approx(LIMIT / (points + LIMIT), rel=2e-3)
    assert share.high == 1


def test_with_many_points_they_are_the_textbook_bounds():
    assessment = stratified([[8000, 2000], [3000, 27000]], [1, 4])
    for share in (assessment.overall, *assessment.producers, *assessment.users, *assessment.area):
        reaches = share.value - share.low, share.high - share.value
        assert reaches == pytest.approx((share.half_width,) * 2, rel=0.02)


def test_two_strata_against_a_search_of_all_populations():
    seen, size, area = np.array([0.95, 1.0]), np.array([20.0, 40]), np.array([0.3, 0.7])
    rates = np.linspace(0.5, 1 - 1e-9, 1001)

    def distance(observed, expected):
        ratio = 2 * (observed * np.log(max(observed, 1e-300) / expected) - observed + expected)
        return np.minimum((observed - expected) ** 2 / expected, ratio)

    first, second = (
        n * (distance(p, rates) + distance(1 - p, 1 - rates)) for p, n in zip(seen, size)
    )
    plausible = np.add.outer(*np.outer(area, rates))[np.add.outer(first, second) <= LIMIT]
    sampled = SampledShare(np.column_stack([seen, 1 - seen]), *np.eye(2), area, size)
    assert share_bounds([sampled])[0] == pytest.approx([plausible.min(), plausible.max()], abs=3e-4)


def test_errors_in_a_rare_stratum_barely_move_the_bounds_of_a_good_map():
    lows = [
        stratified([[300, 0, 0], [0, 170, 0], [wrong, 0, 30 - wrong]], [63, 36.5, 0.5]).overall.low
        for wrong in (0, 1, 2, 10)
    ]
    assert lows == sorted(lows, reverse=True)
    assert lows[-1] > 0.985


def test_a_few_answers_give_useful_bounds():
    overall = stratified([[14, 0, 0], [0, 6, 0], [2, 0, 8]], [68, 30, 2]).overall
    assert (overall.value, overall.low) == pytest.approx((0.996, 0.83), abs=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_one_more_error_never_raises_a_bound(seed):
    """In strata that are the map's classes, and in strata that are not."""
    rng = np.random.default_rng(seed)
    stratum = np.repeat(np.arange(4), rng.choice([1, 2, 5, 12], 4))
    mapped = (
        stratum % 3 if seed % 2 else np.append(np.arange(3), rng.integers(3, size=len(stratum) - 3))
    )
    design, reference, history = Design(stratum, rng.lognormal(0, 2, 4)), mapped.copy(), []
    for point in rng.permutation(len(stratum)):
        observed = Observations(np.arange(len(mapped)), mapped, reference, np.ones(len(mapped)), 3)
        assessment = assess(observed, design)
        history.append([assessment.overall, *assessment.producers, *assessment.users])
        reference[point] = (mapped[point] + rng.integers(1, 3)) % 3
    assert np.nanmax(np.diff(np.array(history)[..., 2:], axis=0)) < 1e-5


def test_one_more_wrong_pixel_never_raises_the_bounds_of_sites():
    size = np.array([3.0, 5, 8, 8, 20, 40])
    wrong = np.random.default_rng(0).permutation(np.repeat(np.arange(6), size.astype(int)))
    ratios = (Ratio(size - np.bincount(wrong[:n], minlength=6), size) for n in range(85))
    history = np.array(Design.simple(6, clustered=True).shares(ratios))
    assert np.diff(history[:, 2:], axis=0).max() < 1e-5


def test_unseen_omissions_only_add_to_a_rare_class():
    assessment = stratified([[45, 5], [0, 300]], [1801, 200_000])
    rare, common = (np.array(share) * 201_801 for share in assessment.area)
    assert rare[2] == pytest.approx(1801 * assessment.users[0].low, rel=2e-3)
    # With none in 300 points, 1.3% of the large stratum could still be the rare class.
    assert rare[3] == pytest.approx(1621 + 200_000 * LIMIT / (300 + LIMIT), rel=2e-3)
    assert common[3] == pytest.approx(201_801 - rare[2])


@pytest.mark.parametrize("sites", bounds.SITE_COUNTS)
@pytest.mark.parametrize("likeness", bounds.LIKENESSES[:2])
def test_bounds_cover_with_unequal_polygon_sites(sites, likeness):
    assert 0.92 <= bounds.with_polygons(sites, likeness, samples=500)[0] <= 0.99


@pytest.mark.parametrize("accuracy", [0.95, 0.999])
def test_bounds_cover_good_maps_and_are_narrow(accuracy):
    coverage, width = bounds.with_points(500, "proportional", accuracy, samples=60)
    assert coverage.min() >= 0.9
    assert width[0] < 0.01 + 4 * np.sqrt(accuracy * (1 - accuracy) / 500)


@pytest.mark.parametrize("points", [1, 3])
def test_bounds_cover_with_many_small_strata(points):
    rng, stratum = np.random.default_rng(0), np.repeat(np.arange(80), points)
    right = rng.random((400, len(stratum))) < 0.7
    design = Design(stratum, rng.uniform(1, 3, 80))
    estimates = design.shares(Ratio(row * 1.0, np.ones(len(row))) for row in right)
    assert 0.92 <= bounds.coverage_and_width(estimates, 0.7)[0] <= 0.99


def test_a_class_is_found_only_where_the_map_has_it():
    """However heavy the other stratum's points, none of them can raise its producer's accuracy."""
    producers = stratified([[15, 15], [20, 280]], [10, 1000]).producers[0]
    assert producers.value < producers.high < 2 * producers.value
