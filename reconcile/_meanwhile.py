"""Work for a core that would idle."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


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
