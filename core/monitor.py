"""Progress, messages, cancelling and threads for long work."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

from .errors import Cancelled

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread holds a block or two, so this bounds memory on machines with many cores.
MAX_THREADS = 8


def _ignore(_: object) -> None:
    return None


def _never() -> bool:
    return False


@dataclass(frozen=True)
class Monitor:
    """The caller's side of a computation. The default is silent and has one thread."""

    threads: int = 1
    info: Callable[[str], None] = _ignore
    warn: Callable[[str], None] = _ignore
    cancelled: Callable[[], bool] = _never
    show: Callable[[float], None] = _ignore
    understood: Callable[[Sequence[tuple[str, str, str]]], None] = _ignore
    """Takes what was made of an input: each subject, the finding, and its source."""

    def check(self) -> None:
        if self.cancelled():
            raise Cancelled

    def progress(self, share: float) -> None:
        self.check()
        self.show(share)

    def span(self, start: float, stop: float) -> Monitor:
        """A monitor whose progress from 0 to 1 fills this part of the bar."""
        return replace(self, show=lambda share: self.show(start + share * (stop - start)))

    def without_progress(self) -> Monitor:
        """A monitor for a step that has no part of the bar."""
        return replace(self, show=_ignore)

    def without_info(self) -> Monitor:
        """A monitor that logs only warnings."""
        return replace(self, info=_ignore, understood=_ignore)

    def cancel_only(self) -> Monitor:
        """A monitor for an inner step, which has one thread and only listens for Cancel."""
        return Monitor(cancelled=self.cancelled)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Run work on threads and yield the results in order, holding only a few at a time."""
        threads = min(self.threads, len(items), MAX_THREADS)
        if threads <= 1:
            for done, item in enumerate(items):
                self.progress(done / len(items))
                yield work(item)
            return
        pool = ThreadPoolExecutor(threads, thread_name_prefix="landclass")
        pending: deque[Future[Result]] = deque()
        try:
            for done in range(len(items)):
                ahead = items[done + len(pending) : done + threads + 2]
                pending.extend(pool.submit(work, item) for item in ahead)
                self.progress(done / len(items))
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


SILENT = Monitor()
