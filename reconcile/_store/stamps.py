"""Remembers what was worked out from a file for as long as the file system says that nobody has touched it."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from reconcile._disk import write_files

T = TypeVar("T")
_SECOND_NS = 10**9


class Stamps:
    """With no `path`, nothing is kept between runs."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._earlier: dict[str, Any] = {}
        self._used: dict[str, Any] = {}
        with suppress(OSError, ValueError, TypeError):  # all of it can be worked out again
            self._earlier = dict(json.loads(path.read_bytes())) if path else {}

    def recall(self, path: Path, work_out: Callable[[Path], T]) -> T:
        now, stat = time.time_ns(), path.stat()
        # No program can set the change time, so it shows an edit that keeps the size and the modification time.
        stamp = f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}:{path.name}"
        known = self._used.get(stamp) or self._earlier.get(stamp)
        value: T = known or work_out(path)
        # A second write within one tick of the file system's clock would leave the same stamp.
        tick_ns = _SECOND_NS // 50 if stat.st_ctime_ns % _SECOND_NS else 2 * _SECOND_NS
        if known or now - stat.st_ctime_ns > tick_ns:
            self._used[stamp] = value
        return value

    def drop(self) -> None:
        self._earlier, self._used = {}, {}
        if self._path:
            self._path.unlink(missing_ok=True)

    def save(self) -> None:
        if self._path and self._used != self._earlier:
            write_files(self._path.parent, {self._path.name: json.dumps(self._used)})
            self._earlier = dict(self._used)
