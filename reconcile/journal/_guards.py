"""Keeps the journal's troubles from the agent, and lets the agent's own deadlines through."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from traceback import walk_tb
from typing import Any

_NAMES = ("SIGALRM", "SIGVTALRM", "SIGPROF", "SIGXCPU", "SIGUSR1", "SIGUSR2", "SIGTERM", "SIGINT", "SIGHUP")
_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]


class quietly:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return isinstance(error, Exception) and not is_signalled(error)


def is_signalled(error: BaseException) -> bool:
    """A time limit, such as Celery's or RQ's, is raised by a signal's handler wherever the program happens to be."""
    handlers: list[Any] = [getattr(each, "func", each) for each in map(signal.getsignal, _SIGNALS) if callable(each)]
    codes = [getattr(function, "__code__", None) for each in handlers for function in (each, type(each).__call__)]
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
