"""Whether regions are sharper than smooth variation alone would make them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, group_sums, members
from ..geometry.graph import RegionGraph
from ..monitor import Monitor

_PATTERNS = 150
_MIXED_TOGETHER = 4
_CORRECTIONS = 15


def _smoothest_patterns(graph: RegionGraph, rng: np.random.Generator, monitor: Monitor) -> Array:
    """The graph's longest waves (nodes, waves), which are its Laplacian's first eigenvectors."""
    from scipy.sparse import coo_matrix, diags, linalg

    source, target, _ = graph.directed
    size, mass = len(graph), graph.components()
    count = min(_PATTERNS, size - int(mass.max()) - 2)
    if count < 1:
        return np.zeros((size, 0))
    touching = coo_matrix((np.ones(len(source)), (source, target)), (size, size))
    solve = linalg.splu(
        (diags(np.bincount(source, minlength=size) + 1e-6) - touching).tocsc()
    ).solve

    def level(values: Array) -> Array:
        return values - (np.bincount(mass, values) / np.bincount(mass))[mass]

    def inverse(values: Array) -> Array:
        monitor.check()
        return level(solve(level(values)))

    operator = linalg.LinearOperator((size, size), inverse, dtype=float)
    return linalg.eigsh(operator, count, v0=rng.normal(size=size))[1][:, ::-1]


def surrogates(graph: RegionGraph, rng: np.random.Generator, monitor: Monitor) -> Iterator[Array]:
    """Endless maps (nodes, variables) with each variable's own values, their spatial
    autocorrelation at every scale and their correlations with each other, but no borders.

    The values are a sum of waves on the graph, and a border is many waves in step. Mixing waves of
    like length at random keeps the strength at each length, and puts them out of step. A skewed
    variable's peak is waves in step too, so normal scores are mixed, and the values dealt out
    again by rank.
    """
    from scipy.stats import norm, ortho_group, rankdata

    def turned(waves: Array) -> Array:
        if len(waves) < 2:
            return waves * rng.choice([-1, 1])
        return ortho_group.rvs(len(waves), random_state=rng) @ waves

    patterns = _smoothest_patterns(graph, rng, monitor)
    waves = patterns.shape[1]
    band = np.repeat(np.arange(waves // _MIXED_TOGETHER + 1), _MIXED_TOGETHER)[:waves]
    bands = int(band.max(initial=0)) + 1
    ordered = np.sort(graph.means, axis=0)

    def split(values: Array) -> tuple[Array, Array]:
        """Each wave's strength (waves, variables), and the finer detail that is left."""
        strengths = patterns.T @ values
        return strengths, values - values.mean(axis=0) - patterns @ strengths

    def amplitudes(strengths: Array, detail: Array) -> Array:
        """Of each band of waves and, in a last row, of the detail."""
        power = np.vstack([group_sums(band, strengths**2, bands), (detail**2).sum(axis=0)])
        return np.sqrt(power) + 1e-12

    def dealt_out(values: Array) -> Array:
        real = np.empty_like(ordered)
        np.put_along_axis(real, values.argsort(axis=0), ordered, axis=0)
        return real

    wanted = amplitudes(*split(graph.means))
    normal, normal_detail = split(norm.ppf((rankdata(graph.means, axis=0) - 0.5) / len(graph)))
    while True:
        mixed = np.vstack([turned(normal[rows]) for rows in members(band, bands)])
        surrogate = dealt_out(normal_detail + patterns @ mixed)
        # Dealing out roughens the map, which would flatter the real one.
        for _ in range(_CORRECTIONS):
            strengths, detail = split(surrogate)
            gain = wanted / amplitudes(strengths, detail)
            surrogate = dealt_out(detail * gain[-1] + patterns @ (strengths * gain[band]))
        yield surrogate


@dataclass(frozen=True)
class SurrogateTest:
    observed: float
    simulated: Array

    @property
    def p(self) -> float:
        return (1 + int(np.sum(~(self.simulated < self.observed - 1e-12)))) / (
            1 + len(self.simulated)
        )


def surrogate_test(
    graph: RegionGraph, score: Callable[[Array], float], repeats: int, seed: int, monitor: Monitor
) -> SurrogateTest:
    """Compare what `score`, the whole procedure, makes of the values and of surrogates."""
    maps, simulated = surrogates(graph, np.random.default_rng(seed), monitor), []
    for repeat in range(repeats):
        monitor.progress(repeat / repeats)
        simulated.append(score(next(maps)))
    return SurrogateTest(score(graph.means), np.array(simulated))
