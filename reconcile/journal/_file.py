"""Appends lines durably, and keeps every failure from the agent. It has no lock, which a fork could leave held."""

import json
import os
import socket
import stat
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from reconcile.journal._guards import is_signalled, quietly, warn

# Without O_NONBLOCK, a pipe that nobody reads would hold the agent for ever.
_FLAGS = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class JournalFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.lost: list[None] = []  # a count, since appending and popping are atomic

    def write(self, facts: Mapping[str, Any]) -> None:
        """A line that cannot be written is counted on the next that can, so that the audit learns of it."""
        lost = 0
        with suppress(IndexError):
            while self.lost.pop() is None:
                lost += 1
        try:
            line = {"reconcile_journal": 1, **facts, "lost": lost or None}
            text = json.dumps({key: value for key, value in line.items() if value is not None}, ensure_ascii=False)
            self._append(f"{text}\n".encode(errors="replace"))
        except Exception as error:
            self.lost.extend([None] * (lost + 1))
            if is_signalled(error):
                raise
            warn(f"cannot write the journal {self.path} ({error}); calls go on without it")

    def _append(self, line: bytes) -> None:
        """One write to a file that is opened for it, so there is nothing to share, or to reopen after a rotation."""
        try:
            file = os.open(self.path, _FLAGS, 0o660)
        except FileNotFoundError:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            file = os.open(self.path, _FLAGS, 0o660)
        try:
            for _ in range(3):
                if os.write(file, line) < len(line):
                    continue
                if not stat.S_ISREG(os.fstat(file).st_mode):
                    return
                # Only now is it known what the line follows. If that was torn, it has now been ended: write again.
                start = os.lseek(file, 0, os.SEEK_CUR) - len(line)
                os.lseek(file, max(start - 1, 0), os.SEEK_SET)
                if start == 0 or os.read(file, 1) == b"\n":
                    os.fsync(file)
                    if start == 0:
                        _sync_folder(self.path.parent)
                    return
            raise OSError("only part of a line was written")
        finally:
            os.close(file)


def _sync_folder(folder: Path) -> None:
    with quietly():  # not every system can
        file = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(file)
        finally:
            os.close(file)


def iso(nanoseconds: int) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=nanoseconds // 1000)
    return moment.isoformat(timespec="microseconds")


def beginning() -> dict[str, Any]:
    return {"started_at": iso(time.time_ns()), "host": socket.gethostname(), "pid": os.getpid()}
