"""Keeps the journal's troubles from the agent, and lets the agent's own deadlines through."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from traceback import walk_tb


class quietly:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return isinstance(error, Exception) and not is_signalled(error)


def is_signalled(error: BaseException) -> bool:
    """A time limit, such as Celery's or RQ's, is raised by a signal's handler wherever the program happens to be."""
    handlers = map(signal.getsignal, signal.valid_signals())
    codes = [getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers]
    return any(frame.f_code in codes for frame, _ in walk_tb(error.__traceback__))


@lru_cache(maxsize=1000)
def warn(warning: str) -> None:
    """Says each thing once."""
    with quietly():
        logging.getLogger("reconcile.journal").warning("%s", warning)


@contextmanager
def guarded(warning: str = "the journal left something out") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_signalled(error):
            raise
        warn(f"{warning} ({type(error).__name__})")
