"""What a run of `maptiles` hands over: its VRTs, its log, its report and its counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

from ...core.errors import listed
from ...core.monitor import Monitor
from ...geodata.crs import Crs
from ...geodata.tiles.catalogue import grouped
from ...geodata.tiles.mapping import Task, TileMapper
from ...geodata.tiles.runs import TileRun
from ...geodata.tiles.store import Record
from ...ui import styles
from ...ui.reports.pictures import raster_picture
from ...ui.reports.tiles import State, TileRow, tiles_page
from ..classify import class_map, saved_model
from ..framework.job import Job
from .vrts import JoinedTiles


def deliver(
    job: Job, mapper: TileMapper, run: TileRun, crs: Crs | None, model_name: str
) -> dict[str, Any]:
    outputs = job.outputs
    joined = JoinedTiles(mapper, run.records, crs, job.monitor.span(0.95, 0.99))
    for output in mapper.encodings:
        joined.write(outputs.path(output), output, outputs.target(output).parent)
    outputs.styles["OUTPUT_CONFIDENCE"] = styles.confidence()
    # The old tiles stay until the new VRTs are in place.
    keys, failed = {task.key for task in run.records}, [name for name, _ in run.failures]
    outputs.after_delivery.append(partial(mapper.store.tidy, keys, failed))

    rows = [TileRow(name, State.FAILED, remark=why) for name, why in run.failures]
    for task, record in run.records.items():
        state = State.MAPPED if task.key in run.mapped_now else State.KEPT
        share = record.pixels / mapper.grid(task).size
        rows.append(TileRow(mapper.tile(task).name, state if share else State.EMPTY, share))
    _remark_on_pixels(job, mapper, run.records)
    _remark_on_tiles(rows, job.monitor)
    counts = Counter(row.state for row in rows)
    job.summary = "Tiles: " + ", ".join(f"{counts[state]:,} {state.value}" for state in State)
    if outputs.wants("OUTPUT_HTML"):
        # The staged VRT finds its tiles only once it is in place.
        preview = outputs.path("OUTPUT").with_name("preview.tmp.vrt")
        joined.write(preview, "OUTPUT", None)
        picture = raster_picture(preview, mapper.encodings["OUTPUT"], job.monitor)
        preview.unlink()
        outputs.report(tiles_page(model_name, rows, picture, mapper.model.legend))
    results = {f"TILES_{state.name}": counts[state] for state in State}
    return {**results, "MAPS": [str(outputs.target("OUTPUT"))]}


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


def _remark_on_tiles(rows: list[TileRow], monitor: Monitor) -> None:
    for alike in grouped([row for row in rows if row.remark], lambda row: row.remark):
        names = listed((f"“{row.name}”" for row in alike), 100)
        monitor.warn(f"Not mapped: {names}. {alike[0].remark}")
    if empty := [f"“{row.name}”" for row in rows if row.state is State.EMPTY]:
        say = monitor.info if any(row.share for row in rows) else monitor.warn
        say(f"There is no pixel to map in {listed(empty)}.")
