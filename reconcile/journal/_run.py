"""A run's line, and which run a call is of."""

import contextlib
import inspect
import os
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from itertools import count
from types import FrameType

from reconcile.journal._file import JournalFile, beginning, iso
from reconcile.journal._values import message_text

_in_context: ContextVar["Run | None"] = ContextVar("reconcile.journal.run", default=None)
_in_generator: dict[FrameType, "Run"] = {}
"""A generator has no context of its own. It sets that of whoever resumes it, who may drive others in between."""
_numbers = count()
_AWAITING = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE


class Run:
    """Like a span, it is written when it ends, so a run without a line did not finish."""

    def __init__(self, file: JournalFile, message_id: object) -> None:
        self.file, self.message_id = file, message_text(message_id)
        self.names = {"run_id": os.urandom(8).hex(), "message_id": self.message_id}
        self.facts = beginning() | self.names
        self.is_tangled = False
        """Whether it shares a context with another generator's run, so that the context cannot tell the two apart."""

    def enter(self, frame: FrameType | None) -> None:
        self.outer, self.generator = _standing(_in_context.get()), _generator_around(frame)
        self.number, self.is_in_generator = next(_numbers), self.generator is not None
        self.host = _resumed(_task_stack(frame))
        """The run of the generator that was at work as this one began."""
        if self.generator:
            if self.outer and self.outer.is_left_behind(frame) and self.outer.message_id != self.message_id:
                self.is_tangled = self.outer.is_tangled = True
            self.shadowed = _in_generator.get(self.generator)
            _in_generator[self.generator] = self
        _in_context.set(self)

    def is_left_behind(self, frame: FrameType | None) -> bool:
        """Whether it is in the context only because its generator has yielded."""
        return self.generator is not None and self.generator not in _stack(frame)

    def is_within(self, other: "Run") -> bool:
        run: Run | None = self
        while run and run is not other:
            run = run.host
        return run is other

    def leave(self) -> None:
        if self.generator and self.shadowed:
            _in_generator[self.generator] = self.shadowed
        elif self.generator:
            del _in_generator[self.generator]
        # A generator may end in another context, in the midst of another run. A token would refuse that, too.
        if self.generator is None or ((current := _in_context.get()) and current.is_within(self)):
            _in_context.set(_standing(self.outer))
        self.outer = _standing(self.outer) if self.is_tangled else None
        self.generator = self.shadowed = self.host = None

    def end(self, error: str | None) -> None:
        if os.getpid() == self.facts["pid"]:  # a forked child leaves the block too
            self.file.write({"event": "run", **self.facts, "ended_at": iso(time.time_ns()), "error": error})


def current_run() -> tuple[Run | None, bool]:
    """And whether that is only a guess."""
    run, resumed = _in_context.get(), _resumed(_task_stack(inspect.currentframe()))
    if resumed and not (run and _goes_before(run, resumed)):
        return resumed, False
    # The generator that drives an event loop may have started this task, and so may anyone.
    driver = _resumed(_stack(inspect.currentframe()))
    if driver and run is not driver and not (run and _goes_before(run, driver)):
        return run or driver, True
    return run, bool(run and run.is_tangled)


def _goes_before(run: Run, resumed: Run) -> bool:
    """A run that began later does, unless it is that of an unrelated generator."""
    return run.number > resumed.number and (run.is_within(resumed) or not run.is_in_generator)


def _resumed(frames: Iterable[FrameType]) -> Run | None:
    return next(filter(None, map(_in_generator.get, frames)), None) if _in_generator else None


def _standing(run: Run | None) -> Run | None:
    """Tangled runs end out of turn, and would stay in the context for good."""
    while run and run.is_tangled and run.generator is None:
        run = run.outer
    return run


def _generator_around(frame: FrameType | None) -> FrameType | None:
    """The generator that has the `with`. One that is itself made into a context manager only stands for its user."""
    for each in _stack(frame):
        if not any(one and one.f_globals is vars(contextlib) for one in (each, each.f_back)):
            return each if each.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR) else None
    return None


def _task_stack(frame: FrameType | None) -> Iterator[FrameType]:
    """Up to the event loop, whose tasks may be anyone's. But a loop of `asyncio.run` has only its caller's."""
    for each in _stack(frame):
        yield each
        is_task = each.f_code.co_flags & _AWAITING and not (each.f_back and each.f_back.f_code.co_flags & _AWAITING)
        if is_task and not any(map(_is_asyncio_run, _stack(each))):
            return


def _is_asyncio_run(frame: FrameType) -> bool:
    return frame.f_code.co_qualname == "run" and frame.f_globals.get("__name__") == "asyncio.runners"


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back
