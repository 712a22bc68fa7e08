"""How often the 95% bounds hold the truth, and how wide they are, in seeded simulations. The
benchmarks print these."""

import numpy as np

from landclass.core.accuracy.allocation import allocate
from landclass.core.accuracy.estimators import Design, Observations, Ratio, assess

SITE_COUNTS, LIKENESSES = (10, 30, 100), (0.7, 3, 12)
POINT_COUNTS, DESIGNS = (30, 100, 500), ("random", "equal", "proportional")
ACCURACIES = (0.87, 0.95, 0.99, 0.999)
AREA = np.array([0.6, 0.25, 0.145, 0.005])


def points(counts):
    cells = np.repeat(np.arange(np.size(counts)), np.ravel(counts))
    return Observations(
        np.arange(len(cells)), *np.divmod(cells, len(counts)), np.ones(len(cells)), len(counts)
    )


def coverage_and_width(estimates, truth):
    """Of estimates (samples, ..., 4). One that is undefined claims nothing, and is not counted."""
    _, _, low, high = np.moveaxis(np.array(estimates), -1, 0)
    covered = np.where(np.isnan(low), np.nan, (low <= truth) & (truth <= high))
    return np.nanmean(covered, axis=0), np.nanmean(high - low, axis=0)


def with_polygons(sites, likeness, accuracy=0.82, samples=1000):
    """For overall accuracy. The higher the likeness, the less the sites' accuracies differ."""
    rng = np.random.default_rng(sites)
    size = np.ceil(30 * rng.lognormal(0, 1.2, (samples, sites)))
    rate = rng.beta(accuracy * likeness, (1 - accuracy) * likeness, size.shape)
    ratios = map(Ratio, rng.binomial(size.astype(int), rate) * 1.0, size)
    return coverage_and_width(Design.simple(sites, clustered=True).shares(ratios), accuracy)


def population(accuracy):
    """An error matrix in shares of the area. Rare classes are wrong more often than common ones,
    and are taken for others in proportion to those others' areas."""
    errors = np.outer(AREA**0.75, AREA) * (1 - np.eye(len(AREA)))
    errors *= (1 - accuracy) / errors.sum()
    return errors + np.diag(AREA - errors.sum(axis=1))


def with_points(count, kind, accuracy, samples=1000):
    """For overall accuracy, and for the producer's accuracy and the area of the rarest class."""
    shares, rng, estimates = population(accuracy), np.random.default_rng(count), []
    allocations = {
        "equal": np.full(4, count // 4),
        "proportional": allocate(count, AREA, np.full(4, 1e6), min(30, count // 8)),
    }
    for _ in range(samples):
        drawn = allocations.get(kind, rng.multinomial(count, AREA))
        observed = points([rng.multinomial(n, row / row.sum()) for n, row in zip(drawn, shares)])
        design = Design.simple(count) if drawn.min() < 2 else Design(observed.mapped, AREA)
        assessment = assess(observed, design)
        estimates.append([assessment.overall, assessment.producers[3], assessment.area[3]])
    rare = shares[:, 3].sum()
    return coverage_and_width(estimates, np.array([accuracy, shares[3, 3] / rare, rare]))
