"""A run's line, and which run a call is of."""

import contextlib
import inspect
import os
import time
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import count
from types import FrameType

from reconcile.journal._file import JournalFile, beginning, iso
from reconcile.journal._values import message_text

_numbers = count()
_in_context: ContextVar["Run | None"] = ContextVar("reconcile.journal.run", default=None)
_in_generator: dict[FrameType, "Run"] = {}
"""A generator has no context of its own. It sets that of whoever resumes it, who may drive others in between."""


class Run:
    """Like a span, it is written when it ends, so a run without a line did not finish."""

    def __init__(self, file: JournalFile, message_id: object) -> None:
        self.file, self.number, self.message_id = file, next(_numbers), message_text(message_id)
        self.names = {"run_id": os.urandom(8).hex(), "message_id": self.message_id}
        self.facts = beginning() | self.names
        self.is_tangled = False
        """Whether it shares a context with another generator's run, so that the context cannot tell the two apart."""

    def enter(self, frame: FrameType | None) -> None:
        self.outer, self.generator = _in_context.get(), _generator_around(frame)
        if self.generator:
            if self.outer and self.outer.is_left_behind(frame) and self.outer.message_id != self.message_id:
                self.is_tangled = self.outer.is_tangled = True
            self.shadowed = _in_generator.get(self.generator)
            _in_generator[self.generator] = self
        _in_context.set(self)

    def is_left_behind(self, frame: FrameType | None) -> bool:
        """Whether it is in the context only because its generator, or one tangled with it, has yielded."""
        if self.generator:
            return self.generator not in _stack(frame)
        return self.is_tangled and any(each.is_tangled for each in list(_in_generator.values()))

    def leave(self) -> None:
        if self.generator and self.shadowed:
            _in_generator[self.generator] = self.shadowed
        elif self.generator:
            del _in_generator[self.generator]
        # A generator may end in another context, in the midst of another run. A token would refuse that, too.
        if self.generator is None or _in_context.get() is self:
            _in_context.set(self.outer)
        self.generator = self.outer = self.shadowed = None

    def end(self, error: str | None) -> None:
        if os.getpid() == self.facts["pid"]:  # a forked child leaves the block too
            self.file.write({"event": "run", **self.facts, "ended_at": iso(time.time_ns()), "error": error})


def current_run() -> Run | None:
    run = _in_context.get()
    frames = _stack(inspect.currentframe()) if _in_generator else ()
    if resumed := next(filter(None, map(_in_generator.get, frames)), None):
        return run if run and not (run.generator or run.is_tangled) and run.number > resumed.number else resumed
    return None if run and run.is_tangled else run


def _generator_around(frame: FrameType | None) -> FrameType | None:
    """The generator that has the `with`. One that is itself made into a context manager only stands for its user."""
    for each in _stack(frame):
        if not any(one and one.f_globals is vars(contextlib) for one in (each, each.f_back)):
            return each if each.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR) else None
    return None


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back
