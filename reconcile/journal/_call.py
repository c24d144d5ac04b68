"""The lines of a call. Each stands alone, since any other may be lost or in another file."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from reconcile.journal._file import JournalFile, beginning, iso
from reconcile.journal._guards import guarded
from reconcile.journal._run import current_run
from reconcile.journal._values import exception_words, kept_arguments, kept_result

EXITS = (SystemExit, KeyboardInterrupt)
"""The process is on its way out, which is no failure. What it was doing stays open, as after a kill."""


class Call:
    def __init__(self, file: JournalFile, tool: str, arguments: tuple[str, ...], result: tuple[str, ...]) -> None:
        self.file, self.tool, self.argument_names, self.result_names = file, tool, arguments, result
        self.run, is_guess = current_run()
        self.facts = {"tool": tool, "call_id": os.urandom(8).hex(), **beginning(), "is_run_guessed": is_guess or None}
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

    def settle(self, future: Future[Any]) -> None:
        """A tool that hands its work to a pool is over when that is."""
        with guarded():
            if future.cancelled():
                self.end(None, "CancelledError")
            elif error := future.exception():
                self.end(None, exception_words(error))
            else:
                self.end(future.result())

    @contextmanager
    def failing(self) -> Iterator[None]:
        try:
            yield
        except EXITS:
            raise
        except BaseException as error:
            self.end(None, exception_words(error))
            raise
