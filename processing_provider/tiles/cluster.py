"""Mapping tiles on an existing Dask cluster. Nothing else imports Dask."""

from __future__ import annotations

import asyncio
import io
import queue
import threading
import uuid
from collections.abc import Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsRasterRange,
)

from ...core.errors import LandClassError
from ...core.monitor import SILENT, Monitor
from ...geodata.tiles.mapping import Task, TileMapper
from ...geodata.tiles.runs import Runner, Work
from ...geodata.tiles.store import Record

_PACKAGE = __name__.partition(".")[0]
_CONNECT_SECONDS = 15
_POLL_SECONDS = 0.2


@contextmanager
def connected(address: str, monitor: Monitor) -> Iterator[Runner]:
    if not find_spec("distributed"):
        raise LandClassError(
            "A scheduler needs the Python package distributed, which this QGIS lacks. Install the "
            "version that the cluster runs, or leave the scheduler empty."
        )
    from distributed import Client

    # Aside, so that Cancel is heard while a host stays silent.
    thread = futures.ThreadPoolExecutor(1)
    connecting = thread.submit(Client, address, timeout=_CONNECT_SECONDS, set_as_default=False)
    thread.shutdown(wait=False)
    try:
        while not futures.wait([connecting], _POLL_SECONDS).done:
            monitor.check()
        if error := connecting.exception():
            raise LandClassError(
                f"The Dask scheduler at {address} could not be reached ({error}). Check that it "
                "runs, and give its address as in tcp://host:8786."
            )
        yield partial(_map, connecting.result())
    finally:
        connecting.add_done_callback(lambda client: client.exception() or client.result().close())


def _map(
    client: Any, mapper: TileMapper, work: Work, monitor: Monitor
) -> Iterator[tuple[Task, Record | str]]:
    """In the order in which they finish. Dask itself hands a dead worker's tiles to the others."""
    from distributed import KilledWorker, get_worker

    module, version = __name__, import_module(_PACKAGE).__version__

    # Being local, this travels as code, so the scheduler needs neither the package nor QGIS.
    def on_worker(tile: tuple[Any, ...], packed: bytes) -> Any:
        package = import_module(module.partition(".")[0])
        if package.__version__ != version:
            raise ImportError(f"it has LandClass {package.__version__}, and this is {version}")

        async def start() -> None:
            package.start()

        # On the worker's main thread. Qt could crash as a pool's thread ends with the process.
        asyncio.run_coroutine_threadsafe(start(), get_worker().loop.asyncio_loop).result()
        return import_module(module).map_packed(packed, *tile)

    workers = len(client.nthreads())
    if workers:
        monitor.info(f"The cluster has {workers:,} workers.")
    else:
        monitor.info("The cluster has no workers yet. The run waits for them.")
    # As a task's result it is sent once, and outlives any worker.
    packed = client.submit(bytes, _packed(mapper), pure=False)
    tiles = [(tuple(task), tuple(outputs)) for task, outputs in work]
    tasks = dict(zip(client.map(on_worker, tiles, packed=packed, pure=False), work))
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for future in tasks:
        future.add_done_callback(finished.put)
    for done in range(len(tasks)):
        future = _next(finished, monitor)
        monitor.progress(done / len(tasks))
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = "Each worker that tried it died. Give the workers more memory."
        except ImportError as error:
            raise LandClassError(
                f"A worker could not start: {error}. Each worker needs LandClass {version}."
            ) from None
        except LandClassError as error:
            raise LandClassError(f"On a worker: {error}") from None
        except (futures.CancelledError, OSError) as error:
            # The status tells a task that raised the error from a connection that did.
            if future.status == "error":
                raise LandClassError(
                    f"On a worker: {error}. Check that it can read the tiles, and write the map."
                ) from None
            raise LandClassError(
                f"The scheduler was lost ({error}). Run this again to map the remaining tiles."
            ) from None
        yield tasks[future][0], outcome


def _next(finished: queue.SimpleQueue[Any], monitor: Monitor) -> Any:
    while True:
        monitor.check()
        with suppress(queue.Empty):
            return finished.get(timeout=_POLL_SECONDS)


def map_packed(packed: bytes, task: tuple[Any, ...], outputs: Sequence[str]) -> Record | str:
    """On a worker. Dask gives it as many tiles at a time as it has threads."""
    mapper = _unpacked(packed)
    for folder in mapper.store.folders.values():
        if not folder.is_dir():
            raise LandClassError(
                f"There is no folder {folder}. Save the map where all workers see it."
            )
    return mapper.map(Task(*task), outputs, SILENT)


def _packed(mapper: TileMapper) -> bytes:
    """The scenes travel as they were prepared, so every worker reads them in the same way."""
    from cloudpickle import CloudPickler

    class Packer(CloudPickler):
        def reducer_override(self, item: Any) -> Any:
            if isinstance(item, threading.local):
                return threading.local, ()
            if isinstance(item, QgsRasterRange):
                return _range, (item.min(), item.max(), int(item.bounds()))
            if isinstance(item, QgsCoordinateTransformContext):
                return _context, (item.coordinateOperations(),)
            return super().reducer_override(item)

    # The number keeps a worker from taking this for an earlier run's, with its damaged files.
    Packer(buffer := io.BytesIO()).dump((mapper, uuid.uuid4()))
    return buffer.getvalue()


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> TileMapper:
    from cloudpickle import loads

    return loads(packed)[0]


def _range(low: float, high: float, bounds: int) -> QgsRasterRange:
    return QgsRasterRange(low, high, QgsRasterRange.BoundsType(bounds))


def _context(operations: dict[tuple[str, str], str]) -> QgsCoordinateTransformContext:
    context = QgsCoordinateTransformContext()
    for pair, operation in operations.items():
        context.addCoordinateOperation(*map(QgsCoordinateReferenceSystem, pair), operation)
    return context
