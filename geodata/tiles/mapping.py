"""Mapping one tile, on this machine or on a cluster's worker."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array, spread_evenly
from ...core.errors import LandClassError
from ...core.geometry.runs import Window
from ...core.models.model import Model
from ...core.monitor import Monitor
from ..locations import Location
from ..output.raster_writer import write_rasters
from ..output.staging import Staged, commit
from ..raster.encoding import Encoding
from ..raster.grid import Grid
from ..raster.prediction import RasterPrediction
from ..raster.stack import Block, Stack
from .catalogue import Tile
from .files import FileOpener, TileFile, meaning
from .footprints import around, overlapping, within
from .mosaic import Mosaic
from .patches import Patch, map_with_halo
from .sheet import Sheet
from .store import Record, Store, digest, plain_name

_SAMPLED_PIXELS = 1_000


class Task(NamedTuple):
    sheet: int
    place: int
    """Among the sheet's tiles."""
    key: str
    """The name of its files."""


class _Unreadable(LandClassError):
    """It stops one tile. A failure to write stops the run."""


@dataclass(frozen=True)
class TileMapper:
    sheets: Sequence[Sheet]
    model: Model
    encodings: dict[str, Encoding]
    """For each output: the map, and then any confidence."""
    store: Store
    reader: FileOpener

    def tile(self, task: Task) -> Tile:
        return self.sheets[task.sheet].tiles[task.place][1]

    def grid(self, task: Task) -> Grid:
        return self.sheets[task.sheet].grids[task.place]

    def tasks(self, settings: object, buffer: int, monitor: Monitor) -> list[Task]:
        """`settings` is whatever else the map depends on, and `buffer` how far a cloud reaches."""

        def keyed(places: tuple[int, int]) -> Task:
            sheet, place = self.sheets[places[0]], places[1]
            own = sheet.footprints.window(place)
            reach = around(own, self.model.reach)
            parts: list[object] = [settings, *map(_state, sheet.tiles[place][1].files)]
            for at, (_, window) in sheet.parts(reach).items():
                parts += [
                    *sheet.scenes[at].decisions(window),
                    *map(_state, sheet.scenes[at].shared),
                ]
            near = list(sheet.footprints.meeting(around(reach, buffer)))
            states = [repr([*map(_state, sheet.tiles[neighbour][1].files)]) for neighbour in near]
            # The tiles' order counts only where they overlap.
            parts += states if overlapping(sheet.footprints.boxes[near]).any() else sorted(states)
            return Task(*places, f"{plain_name(sheet.tiles[place][1].name)}.{digest(*parts)}")

        places = [
            (at, place) for at, sheet in enumerate(self.sheets) for place in range(len(sheet.tiles))
        ]
        return list(monitor.map(keyed, places))

    def map(self, task: Task, outputs: Sequence[str], monitor: Monitor) -> Record | str:
        """Writes the tile's files for those outputs. Gives its record, or why it is unreadable."""
        record = Record(sizes=(self.store.record(task.key) or Record()).sizes)
        with ExitStack() as cleanup:
            cleanup.callback(self.reader.close)
            staged = {}
            for output in outputs:
                staged[output] = Staged(Location(self.store.path(output, task.key)), True)
                cleanup.callback(staged[output].discard)
            targets = [(file.path, self.encodings[output]) for output, file in staged.items()]
            try:
                write_rasters(
                    targets, self.grid(task), self._blocks(task, outputs, record, monitor)
                )
            except _Unreadable as error:
                return str(error)
            if record.pixels:
                record.sizes.update(
                    {name: file.path.stat().st_size for name, file in staged.items()}
                )
                commit(list(staged.values()), lambda _: nullcontext(), monitor)
        self.store.keep(task.key, record)
        return record

    def _blocks(
        self, task: Task, outputs: Sequence[str], record: Record, monitor: Monitor
    ) -> Iterator[tuple[Window, list[Array]]]:
        """Each window's image for each output. The record is complete after the last."""
        sheet = self.sheets[task.sheet]
        (at, tile), own = sheet.tiles[task.place], sheet.footprints.window(task.place)
        classifier = sheet.scenes[at].classifier
        image, (codes, *confidence) = sheet.scenes[at].image, self.encodings.values()
        prediction = RasterPrediction(classifier, image, codes, with_confidence=bool(confidence))
        files = Stack.of([Mosaic([file], self.reader) for file in tile.image], self.grid(task))
        windows = files.windows(extra_bytes=max(image.pixel_bytes - files.pixel_bytes, 0))

        placed = [
            window._replace(row=window.row + own.row, column=window.column + own.column)
            for window in windows
        ]

        def read(window: Window) -> Patch:
            try:
                patch = sheet.read(window)
            except LandClassError as error:
                raise _Unreadable(str(error)) from None
            for file in tile.image:
                if file in self.reader.damaged:
                    raise _Unreadable(self.reader.damaged[file])
            return patch

        def work(block: Block, layers: Array) -> tuple[Any, ...]:
            some = spread_evenly(len(block.values), _SAMPLED_PIXELS // len(windows) + 7)
            sample = block.values[some[block.is_valid(some)]]
            return *prediction.predict(block, layers)[:4], block.losses, sample

        losses: Counter[str] = Counter()
        samples = []
        for core, images, count, declined, lost, sample in map_with_halo(
            work, read, placed, classifier.halo, monitor
        ):
            record.pixels += count
            record.unclassified += declined
            losses.update(lost.causes)
            samples.append(sample)
            by_output = dict(zip(self.encodings, images))
            yield within(core, own), [by_output[output] for output in outputs]
        record.losses = dict(+losses)
        near = (
            sheet.tiles[place][1]
            for place in sheet.footprints.meeting(around(own, classifier.halo))
        )
        record.lacked = [
            neighbour.name
            for neighbour in near
            if any(file in self.reader.damaged for file in neighbour.image)
        ]
        self._compare_with_model(np.concatenate(samples), record)

    def _compare_with_model(self, sample: Array, record: Record) -> None:
        if not len(sample):
            return
        record.unfamiliar = self.model.unfamiliar_share(sample) or 0.0
        try:
            self.model.check_bands(sample)
        except LandClassError as error:
            record.misfit = str(error)


def _state(file: TileFile) -> object:
    """Not its path, so that a folder can be moved."""
    meanings = [meaning(band) for band in file.bands]
    return file.name, file.stamps, file.grid.transform, file.grid.crs, meanings
