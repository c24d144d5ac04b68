"""The list of what the store holds. Replacing it is the only way in which the store changes."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reconcile._disk import write_files
from reconcile._errors import ReconcileError

FORMAT_VERSION = 2
NAME = "manifest.json"
PART_ROWS = 200_000
"""New rows of a growing file or a live source join its last part until it has this many."""


@dataclass(frozen=True)
class Part:
    """One reading of one file or a stretch of it, or rows that were fetched from a live source in one month."""

    source: str
    file: str
    fingerprint: str
    modified_ns: int
    format: str
    connector_version: int
    shape: str
    fields: list[str]
    count_rows: int
    sha256: str
    options: dict[str, str]
    is_revised: bool = False
    """A later reading has most of its rows, so its unreadable rows no longer count."""
    subject: str | None = None
    """Of fetched rows: a hash of what was asked for, such as the query."""
    is_shelved: bool = False
    """Its source asks for something else now, so it is kept and not audited."""
    checksum: int | None = None
    """The CRC-32 of the whole file, at the size in its fingerprint. It tells a file that grew from one that changed."""
    is_resumable: bool = False
    continues: bool = False
    """It goes on where the part before it stopped. The two differ only in their rows."""

    @property
    def reader(self) -> tuple[object, ...]:
        return self.format, self.connector_version, self.options

    @property
    def name(self) -> str:
        return f"{self.sha256[:32]}.parquet"


def readings(parts: Iterable[Part]) -> list[list[Part]]:
    """The parts of each reading of a file. Only a long file that grew has several."""
    found: list[list[Part]] = []
    for part in parts:
        if not (part.continues and found):
            found.append([])
        found[-1].append(part)
    return found


@dataclass(frozen=True)
class Bookmark:
    """How far one subject of a live source has been fetched."""

    source: str
    subject: str
    origin: str
    """A hash of the server and the settings for which the cursor is valid."""
    cursor: dict[str, Any]
    began: float | None
    """When the fetch began, if it has not ended. Times are epoch seconds."""
    reached: list[list[float]]
    """The stretches of time from which no row is known to be missing, in order."""


@dataclass(frozen=True)
class Erasure:
    """What is left of one forgetting: enough to keep its rows out, and to tell audits what they lack."""

    time: str
    kind: str
    """`file`, `customer` or `date`."""
    count_rows: int
    salt: str
    """A mark is a hash of this and an id, a name or a row."""
    holes: list[list[Any]] = field(default_factory=list)
    """Each stretch that audits cannot vouch for: its source, start and end."""
    dropped: list[str] = field(default_factory=list)
    """The marks of rows, or of files' names, that stay out."""
    contents: list[list[Any]] = field(default_factory=list)
    """Of files: the fingerprint, modification time and checksum of each reading."""
    before: float | None = None
    spared: list[str] = field(default_factory=list)
    """The marks of rows that stay though they are older than `before`."""
    masked: list[str] = field(default_factory=list)
    """The marks of other customers' rows from which the name is taken."""
    name_mark: str = ""
    name_length: int = 0
    purge: dict[str, list[str]] = field(default_factory=dict)
    """The `audits`, `decisions` and `notes` that are still to be deleted, if a run died before it had."""


def read_manifest(folder: Path) -> tuple[list[Part], list[Bookmark], list[Erasure]]:
    """Format 1 is format 2 without the fields that have defaults here."""
    path = folder / NAME
    damaged = "Restore it from a backup, or start a new store with --store."
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["version"] > FORMAT_VERSION:
            problem = f"the store has format {manifest['version']}, and this release reads up to {FORMAT_VERSION}"
            raise ReconcileError(path, problem, "Upgrade reconcile.")
        return (
            [Part(**part) for part in manifest["parts"]],
            [Bookmark(**each) for each in manifest["bookmarks"]],
            [Erasure(**each) for each in (manifest["erasures"] if manifest["version"] > 1 else [])],
        )
    except FileNotFoundError:
        if any(folder.glob("parts/*")):
            raise ReconcileError(path, "is missing, though the store has parts", damaged) from None
        return [], [], []
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise ReconcileError(path, f"is damaged ({error})", damaged) from error


def write_manifest(folder: Path, parts: list[Part], bookmarks: list[Bookmark], erasures: list[Erasure]) -> None:
    def listed(entries: Iterable[object]) -> str:
        """One entry a line: indenting takes ten times as long."""
        return "[" + ",".join(f"\n {json.dumps(vars(entry))}" for entry in entries) + "\n]"

    lists = f'"parts": {listed(parts)}, "bookmarks": {listed(bookmarks)}, "erasures": {listed(erasures)}'
    write_files(folder, {NAME: f'{{"version": {FORMAT_VERSION}, {lists}}}\n'})
