"""The lines of a call and of a run. Each stands alone, since any other may be lost or in another file."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from typing import Any

from reconcile.journal._file import JournalFile
from reconcile.journal._guards import guarded
from reconcile.journal._values import exception_words, kept_arguments, kept_result, message_text

EXITS = (SystemExit, KeyboardInterrupt)
"""The process is on its way out, which is no failure. What it was doing stays open, as after a kill."""


def iso(nanoseconds: int) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=nanoseconds // 1000)
    return moment.isoformat(timespec="microseconds")


def _beginning() -> dict[str, Any]:
    return {"started_at": iso(time.time_ns()), "host": socket.gethostname(), "pid": os.getpid()}


class Run:
    """Like a span, it is written when it ends, so a run without a line did not finish."""

    def __init__(self, file: JournalFile, message_id: object) -> None:
        self.file = file
        self.names = {"run_id": os.urandom(8).hex(), "message_id": message_text(message_id)}
        self.facts = _beginning() | self.names

    def end(self, error: str | None) -> None:
        if os.getpid() == self.facts["pid"]:  # a forked child leaves the block too
            self.file.write({"event": "run", **self.facts, "ended_at": iso(time.time_ns()), "error": error})


current_run: ContextVar[Run | None] = ContextVar("reconcile.journal.run", default=None)


class Call:
    def __init__(self, file: JournalFile, tool: str, arguments: tuple[str, ...], result: tuple[str, ...]) -> None:
        self.file, self.tool, self.argument_names, self.result_names = file, tool, arguments, result
        self.run = current_run.get()
        self.facts = {"tool": tool, "call_id": os.urandom(8).hex(), **_beginning()}
        self.is_written = False
        self.given: Any = None

    def start(self, arguments: Any) -> None:
        """Writes the line before the call, and again if its arguments become known later."""
        before, self.given = self.facts.get("arguments"), arguments
        with guarded():
            self.facts["arguments"] = kept_arguments(arguments, self.argument_names) or before
        if self.run:
            self.facts |= self.run.names
            # The run's line joins the trace and the process of its calls.
            self.run.facts |= {key: self.facts.get(key) for key in ("trace_id", "host", "instance_id", "version")}
        if not self.is_written or self.facts.get("arguments") != before:
            self.is_written = True
            self.file.write({"event": "start", **self.facts})

    def end(self, value: Any, error: str | None = None) -> None:
        ended_at, result = iso(time.time_ns()), None
        with guarded():
            result = kept_result(value, self.result_names, self.tool, self.given)
        self.file.write({"event": "end", **self.facts, "ended_at": ended_at, "result": result, "error": error})

    @contextmanager
    def failing(self) -> Iterator[None]:
        try:
            yield
        except EXITS:
            raise
        except BaseException as error:
            self.end(None, exception_words(error))
            raise
