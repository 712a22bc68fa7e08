"""A run over many tiles: which are up to date, which must be mapped, and which fail."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ...core.errors import Cancelled, LandClassError
from ...core.monitor import MAX_THREADS, Monitor
from .catalogue import Catalogue
from .mapping import Task, TileMapper
from .store import Record

Work = Sequence[tuple[Task, Sequence[str]]]
"""Tiles, each with the outputs that it lacks."""
Runner = Callable[[TileMapper, Work, Monitor], Iterator[tuple[Task, "Record | str"]]]
"""Maps tiles, and gives each one's record or why it is unreadable."""


@dataclass
class TileRun:
    runner: Runner
    checks_units: bool
    failures: list[tuple[str, str]]
    """Each tile that is not in the map: its name, and why."""
    records: dict[Task, Record] = field(default_factory=dict)
    mapped_now: set[str] = field(default_factory=set)
    """The keys of those that were not up to date."""
    is_complete: bool = False

    def map(
        self, mapper: TileMapper, tasks: Sequence[Task], catalogue: Catalogue, monitor: Monitor
    ) -> None:
        """Map what is missing. A tile in other units than the model is taken out of the catalogue
        instead, and the run is then not complete: its neighbours must not use its pixels."""
        store = mapper.store
        self.records = {task: record for task in tasks if (record := store.record(task.key))}
        if self._remove_misfits(mapper, catalogue):
            return
        work = [(task, store.missing(task.key, self.records.get(task))) for task in tasks]
        unreadable = self._run(mapper, [item for item in work if item[1]], monitor)
        # A neighbour that could not be read for a moment, as on a network, must leave no seam.
        failed = {name for name, _ in unreadable}
        again = [task for task, record in self.records.items() if set(record.lacked) - failed]
        work = [(task, list(store.folders)) for task in again]
        unreadable += self._run(mapper, work, monitor.without_progress())
        if not self._remove_misfits(mapper, catalogue):
            self.failures += unreadable
            self.is_complete = True

    def _run(self, mapper: TileMapper, work: Work, monitor: Monitor) -> list[tuple[str, str]]:
        mapper.reader.damaged.clear()
        unreadable = []
        try:
            for task, outcome in self.runner(mapper, work, monitor) if work else ():
                if isinstance(outcome, Record):
                    self.records[task] = outcome
                    self.mapped_now.add(task.key)
                else:
                    self.records.pop(task, None)
                    unreadable.append((mapper.tile(task).name, outcome))
        except Cancelled:
            kept = "Cancelled. The tiles that were finished are kept for a rerun."
            raise LandClassError(kept) from None
        return unreadable

    def _remove_misfits(self, mapper: TileMapper, catalogue: Catalogue) -> bool:
        """Whether there were any."""
        misfits = {
            mapper.tile(task): record.misfit
            for task, record in self.records.items()
            if record.misfit and self.checks_units
        }
        catalogue.tiles = [tile for tile in catalogue.tiles if tile not in misfits]
        self.failures += [(tile.name, why) for tile, why in misfits.items()]
        return bool(misfits)


def map_here(
    mapper: TileMapper, work: Work, monitor: Monitor
) -> Iterator[tuple[Task, Record | str]]:
    """Many tiles get a thread each, and a few share all the threads."""
    if len(work) >= 4 * min(monitor.threads, MAX_THREADS):
        outcomes = monitor.map(lambda item: mapper.map(*item, monitor.cancel_only()), work)
    else:
        spans = [monitor.span(at / len(work), (at + 1) / len(work)) for at in range(len(work))]
        outcomes = (mapper.map(*item, span) for item, span in zip(work, spans))
    for outcome, (task, _) in zip(outcomes, work):
        yield task, outcome
