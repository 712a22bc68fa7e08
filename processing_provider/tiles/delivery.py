"""What a run of `maptiles` hands over: its VRTs, its log, its report and its counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext

from ...core.errors import listed
from ...geodata.tiles.catalogue import grouped
from ...geodata.tiles.mapping import Task, TileMapper
from ...geodata.tiles.store import Record, Store
from ...ui import styles
from ...ui.reports.pictures import raster_picture
from ...ui.reports.tiles import State, TileRow, tiles_page
from ..classify import class_map, saved_model
from ..framework.job import Job
from . import vrts
from .scenes import Failures


def deliver(
    job: Job,
    mapper: TileMapper,
    records: Mapping[Task, Record],
    fresh: Collection[Task],
    failures: Failures,
) -> dict[str, Any]:
    made = vrts.Vrts(job, mapper, records)
    made.stage()
    job.outputs.styles["OUTPUT_CONFIDENCE"] = styles.confidence()
    targets = {output: made.targets(output) for output in mapper.encodings}
    keys, failed = {task.key for task in records}, [name for name, _ in failures]
    job.outputs.on_main_thread.append(partial(_afterwards, mapper.store, targets, keys, failed))

    rows = [TileRow(name, State.FAILED, remark=why) for name, why in failures]
    for task, record in records.items():
        state = State.MAPPED if task in fresh else State.KEPT
        remark = record.misfit if job.options.flag("CHECK_RANGES") else ""
        share = record.pixels / mapper.grid(task).size
        rows.append(TileRow(mapper.tile(task).name, state if share else State.EMPTY, share, remark))
    _remark_on_pixels(job, mapper, records)
    _remark_on_tiles(job, rows, targets["OUTPUT"])
    counts = Counter(row.state for row in rows)
    job.summary = "Tiles: " + ", ".join(f"{counts[one]:,} {one.value}" for one in State)
    if job.outputs.wants("OUTPUT_HTML"):
        # The staged VRT finds its tiles only once it is in place.
        preview, pictures = job.outputs.path("OUTPUT").with_name("preview.tmp.vrt"), {}
        for tasks, target in zip(made.groups.values(), targets["OUTPUT"]):
            made.write(preview, "OUTPUT", tasks, None)
            pictures[target.name] = raster_picture(preview, mapper.encodings["OUTPUT"], job.monitor)
            preview.unlink()
        model = Path(job.options.text("MODEL")).name
        job.outputs.report(tiles_page(model, rows, pictures, mapper.model.legend))
    results = {f"TILES_{state.name}": counts[state] for state in State}
    return {**results, "MAPS": [str(path) for path in targets["OUTPUT"]]}


def _remark_on_pixels(job: Job, mapper: TileMapper, records: Mapping[Task, Record]) -> None:
    losses: Counter[str] = Counter()
    for record in records.values():
        losses.update(record.losses)
    size = sum(mapper.grid(task).size for task in records)
    mapped = sum(record.pixels for record in records.values())
    if losses and mapped < size:
        cause = max(losses, key=losses.__getitem__)
        job.monitor.info(f"{size - mapped:,} of {size:,} pixels are left out, mostly for {cause}.")
    if unfamiliar := sum(record.unfamiliar * record.pixels for record in records.values()):
        class_map.remark_on_unfamiliar(unfamiliar / mapped, "pixels", job.monitor)
    saved_model.remark_on_speed(mapper.model, size, job.monitor)


def _remark_on_tiles(job: Job, rows: list[TileRow], maps: list[Path]) -> None:
    for alike in grouped([row for row in rows if row.remark], lambda row: (row.state, row.remark)):
        names, first = listed((f"“{row.name}”" for row in alike), 100), alike[0]
        fate = "Not mapped" if first.state is State.FAILED else "Mapped, but unlike the other tiles"
        job.monitor.warn(f"{fate}: {names}. {first.remark}")
    if empty := [f"“{row.name}”" for row in rows if row.state is State.EMPTY]:
        say = job.monitor.info if any(row.share for row in rows) else job.monitor.warn
        say(f"There is no pixel to map in {listed(empty)}.")
    if len(maps) > 1:
        names = listed((path.name for path in maps), 100)
        job.monitor.info(f"A VRT holds one CRS, so there are {len(maps)}: {names}.")


def _afterwards(
    store: Store,
    targets: Mapping[str, list[Path]],
    keys: Collection[str],
    failed: Collection[str],
    context: QgsProcessingContext,
) -> None:
    """The old tiles stay until the new VRTs are in place."""
    store.tidy(keys, failed)
    for output, paths in targets.items():
        vrts.remove_others(paths, store.folders[output])
        vrts.load_others(output, paths, context)
