"""A file of JSON lines that grows until the store forgets. It has a lock of its own, and reading needs none."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Generic, TypeVar

from filelock import FileLock

from reconcile._disk import write_files, writing
from reconcile._errors import ReconcileError

FORMAT_VERSION = 1
T = TypeVar("T")


@dataclass(frozen=True)
class Log(Generic[T]):
    path: Path
    entry: Callable[..., T]
    """The dataclass that one line holds."""

    def read(self) -> list[T]:
        return [self._parse(line, number) for number, line in enumerate(self._text().splitlines(), 1) if line.strip()]

    @contextmanager
    def appending(self) -> Iterator[Callable[[T], None]]:
        """Nobody else appends until the block ends. An entry is on the disk when the call returns."""
        with (
            writing(self.path.parent, "--store"),
            FileLock(self.path.with_suffix(".lock"), mode=0o600),
        ):
            yield self._append

    def _append(self, entry: Any) -> None:
        self._write([*self._text().splitlines(), _line(entry)])

    def rewrite(self, change: Callable[[list[T]], list[T]]) -> None:
        with self.appending():
            self._write(list(map(_line, change(self.read()))))

    def tidy(self) -> None:
        """Delete the drafts of runs that died."""
        with self.appending():
            for draft in self.path.parent.glob(f".{self.path.name}.*.draft"):
                draft.unlink()

    def _write(self, lines: list[str]) -> None:
        # Replaced whole, so that a crash cannot leave half a line.
        write_files(self.path.parent, {self.path.name: "".join(f"{line}\n" for line in lines)})

    def _text(self) -> str:
        try:
            return self.path.read_text(encoding="utf-8")
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except (OSError, UnicodeDecodeError) as error:
            fix = "Check its permissions, or restore it from a backup."
            raise ReconcileError(self.path, f"cannot be read ({error})", fix) from error

    def _parse(self, line: str, number: int) -> T:
        place = f"{self.path}, line {number}"
        try:
            fields = json.loads(line)
            if (version := fields.pop("version")) > FORMAT_VERSION:
                problem = f"it has format {version}, and this release reads up to {FORMAT_VERSION}"
                raise ReconcileError(place, problem, "Upgrade reconcile.")
            return self.entry(**fields)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise ReconcileError(place, f"is damaged ({error})", "Restore the file from a backup.") from error


def _line(entry: Any) -> str:
    return json.dumps({"version": FORMAT_VERSION, **asdict(entry)})


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
