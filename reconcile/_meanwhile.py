"""Work on other threads: for a core that would idle, and the wait for it."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def meanwhile(*jobs: Callable[[], object]) -> Iterator[None]:
    """Each job only fills a cache. One that fails, or has not begun by the end, is done at first use."""
    spare = ThreadPoolExecutor(1)
    try:
        for job in jobs:
            spare.submit(job)
        yield
    finally:
        spare.shutdown(cancel_futures=True)


def as_finished(futures: Collection[Future[T]], tick: Callable[[], None] = lambda: None) -> Iterator[Future[T]]:
    """It wakes now and then. Once Polars is imported, Ctrl-C no longer ends a wait without a time limit."""
    while futures:
        tick()
        finished, futures = wait(futures, 0.1, FIRST_COMPLETED)
        yield from finished
