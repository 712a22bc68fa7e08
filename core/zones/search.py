"""Bringing a plan within its limits and lowering its cost, a few neighbouring zones at a time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, renumber
from ..monitor import Monitor
from ..regions.balancing import split
from .annealing import Annealer, PlanProblem
from .recombination import recombine

# Work is counted in moves tried, and not in time, so that the result is repeatable.
_MOVES_TO_A_RECOMBINING_STEP, _NODES_TO_A_MOVE = 100, 5
# A small layer has few plans to try.
_MAX_MOVES_PER_PAIR_OF_NODES = 1_200
_MAX_ZONES_AT_ONCE, _MIN_ZONES_AT_ONCE = 8, 3
# With more zones than this, a run over all of them stirs up as much as it mends.
_MAX_ZONES_TO_ANNEAL = 40
# Among more nodes than this, zones that were met one by one hardly ever fit together.
_MAX_NODES_TO_RECOMBINE = 160
_SWEEPS_OF_A_PLAN, _SWEEPS_OF_A_GROUP = 400, 150
# A plan that this many fresh starts have reached is taken to be the best.
_MAX_REPEATS = 6
# A run ends at this share of the temperature at which it began.
_COOLING = 0.4
# While limits are broken, the search goes on as long as the breach keeps falling to this share,
# each time within the work that was asked for and this much more for each zone at fault.
_MIN_PROGRESS, _WORK_OF_A_FAULT = 0.8, 10_000


@dataclass(frozen=True)
class PlanSearch:
    problem: PlanProblem
    temperatures: tuple[float, float]
    """Each run starts at a random one in this range."""
    rng: np.random.Generator
    monitor: Monitor

    def improve(self, labels: Array, work: int) -> Array:
        """The plan of the lowest `Rank` that this much work finds, and more work while that still
        reduces a breach. Zones 0, 1, 2... must be connected, and stay so."""
        problem, count = self.problem, int(labels.max()) + 1
        work = min(work, _MAX_MOVES_PER_PAIR_OF_NODES * len(labels) ** 2)
        if count == 1:
            return labels
        if count <= _MAX_ZONES_AT_ONCE and not problem.graph.components().any():
            return self._annealed(problem, labels, work, _SWEEPS_OF_A_PLAN)[0]
        if count <= _MAX_ZONES_TO_ANNEAL and problem.breaches(labels).any():
            # What is over in one place may be lacking far away.
            labels = self._annealed(problem, labels, 0, _SWEEPS_OF_A_PLAN)[0]
        labels, spent, deadline, milestone = labels.astype(np.intp), 0, work, np.inf
        while True:
            self.monitor.progress(min(spent / work, 1))
            breach = problem.breaches(labels)
            if 0 < breach.sum() < _MIN_PROGRESS * milestone:
                milestone = breach.sum()
                deadline = spent + work + _WORK_OF_A_FAULT * int(np.count_nonzero(breach))
            if spent >= deadline:
                return labels
            zones = self._group(labels, breach if breach.any() else self._stakes(labels))
            nodes = np.flatnonzero(np.isin(labels, zones))
            part, start = problem.part(nodes, zones), renumber(labels[nodes])
            better, effort = self._annealed(part, start, 0, _SWEEPS_OF_A_GROUP)
            # Picking the group out takes a look at the whole graph.
            labels[nodes], spent = zones[better], spent + effort + len(labels) // _NODES_TO_A_MOVE

    def _stakes(self, labels: Array) -> Array:
        """How much there may be to gain in each zone. None is quite 0."""
        unit_cost, nodes = self.problem.unit_cost, np.arange(len(labels))
        return np.bincount(labels, unit_cost(nodes, labels) + 1e-9 if unit_cost else None)

    def _group(self, labels: Array, priority: Array) -> Array:
        """A few zones that touch, sorted. The first is drawn with odds by its priority."""
        graph = self.problem.graph
        source, target, _ = graph.directed
        near, far = labels[source], labels[target]
        near, far = near[near != far], far[near != far]
        chosen = np.zeros(len(priority), bool)
        chosen[self.rng.choice(len(priority), p=priority / priority.sum())] = True
        for _ in range(self.rng.integers(_MIN_ZONES_AT_ONCE, _MAX_ZONES_AT_ONCE + 1) - 1):
            if len(around := far[chosen[near] & ~chosen[far]]):
                chosen[self.rng.choice(around)] = True
        return np.flatnonzero(chosen)

    def _annealed(
        self, problem: PlanProblem, labels: Array, work: int, sweeps: int
    ) -> tuple[Array, int]:
        """The best of at least one run and of their recombination, and the work that was done."""
        graph, best, spent, runs, repeats = problem.graph, labels, 0, 0, 0
        unit_size = float(self.problem.graph.size.mean())
        pool: set[tuple[int, int]] | None = set() if len(graph) <= _MAX_NODES_TO_RECOMBINE else None
        while not runs or (spent < work and repeats < _MAX_REPEATS):
            if work:
                self.monitor.progress(spent / work)
            start, is_fresh = best, runs % 3 and not problem.unit_cost
            if is_fresh:
                count = np.array([labels.max() + 1])
                start = split(graph, np.zeros_like(labels), count, self.rng, self.monitor)
            first = np.exp(self.rng.uniform(*np.log(self.temperatures)))
            annealer = Annealer(problem, start, unit_size, pool)
            annealed = annealer.run(
                np.linspace(first, _COOLING * first, sweeps), self.rng, self.monitor
            )
            rank, lowest = problem.rank(annealed), problem.rank(best)
            if rank < lowest:
                best, repeats = annealed, 0
            elif is_fresh and rank == lowest and not rank.breach:
                repeats += 1
            spent, runs = spent + annealer.work, runs + 1
        if pool:
            steps = spent // _MOVES_TO_A_RECOMBINING_STEP
            best = min(best, recombine(problem, best, pool, steps, self.monitor), key=problem.rank)
        return best, spent
