"""How often the 95% bounds hold the truth, and how wide they are, in seeded simulations. The
benchmarks print these."""

import numpy as np

from landclass.core.accuracy.allocation import allocate, between_zones, shared_minimum
from landclass.core.accuracy.domains import domain_areas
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


ZONE_SHARES = np.array([0.45, 0.3, 0.15, 0.08, 0.02])


def zoned_sample(by_zone, rng):
    """500 points of a map that is 87% right, whose classes differ between the zones. Gives the
    arguments of `domain_areas`, and the true areas (zones, classes)."""
    mix = AREA * np.random.default_rng(0).lognormal(0, 0.7, (len(ZONE_SHARES), len(AREA)))
    mapped = ZONE_SHARES[:, None] * mix / mix.sum(axis=1, keepdims=True)
    truly = population(0.87) / AREA[:, None]
    cell_zone, cell_class = np.indices(mapped.shape).reshape(2, -1)
    if by_zone:
        area, weight = mapped.ravel(), between_zones(500, mapped.ravel(), cell_zone)
        fewest = np.maximum(shared_minimum(30, area, np.arange(mapped.size) % len(AREA)), 4)
        stratum = cell = np.repeat(
            np.arange(mapped.size), allocate(500, weight, 1e6 + area, fewest)
        )
    else:
        area = mapped.sum(axis=0)
        stratum = np.repeat(np.arange(len(AREA)), allocate(500, area, 1e6 + area, 30))
        cell = _drawn((mapped / area).T[stratum], rng) * len(AREA) + stratum
    reference = _drawn(truly[cell_class[cell]], rng)
    observed = Observations(np.arange(500), cell_class[cell], reference, np.ones(500), len(AREA))
    return (observed, Design(stratum, area), cell_zone[cell], ZONE_SHARES), mapped @ truly


def _drawn(probabilities, rng):
    return np.sum(
        rng.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)[:, :-1], axis=1
    )


def with_zones(by_zone, samples=1000):
    """For the area of each class in each zone. The widths are shares of the zone."""
    rng, estimates = np.random.default_rng(1), []
    for _ in range(samples):
        arguments, truth = zoned_sample(by_zone, rng)
        estimates.append(np.moveaxis(domain_areas(*arguments), 0, -1))
    coverage, width = coverage_and_width(estimates, truth)
    return coverage, width / ZONE_SHARES[:, None]
