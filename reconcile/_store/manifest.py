"""The list of what the store holds. Replacing it is the only way in which the store changes."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reconcile._disk import write_files
from reconcile._errors import ReconcileError

FORMAT_VERSION = 3
NAME = "manifest.json"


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
    count_lines: int = 0
    """How many line ends the checksum covers."""
    is_resumable: bool = False
    continues: bool = False
    """It goes on where the last part with its `identity` stopped. The two differ only in their rows."""

    @property
    def identity(self) -> tuple[object, ...]:
        """Of the file, as it was when it was read."""
        return self.source, self.file, self.fingerprint, self.modified_ns, self.checksum

    @property
    def reader(self) -> tuple[object, ...]:
        return self.format, self.connector_version, self.options

    @property
    def name(self) -> str:
        return f"{self.sha256[:32]}.parquet"


def readings(parts: Iterable[Part]) -> list[list[Part]]:
    """The parts of each reading of a file, in the order of their last ones. Other files' may stand between them."""
    found: dict[int, list[Part]] = {}
    ends: dict[object, int] = {}
    for place, part in enumerate(parts):
        found[place] = found.pop(ends[part.identity]) if part.continues and part.identity in ends else []
        found[place].append(part)
        ends[part.identity] = place
    return list(found.values())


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
    """What is left of one forgetting: enough to keep its rows out, and not to tell what they were."""

    time: str
    kind: str
    """`file`, `source`, `customer` or `date`."""
    count_rows: int
    salt: str
    """A mark is a hash of this and a key, such as an id. All erasures of a store have the same."""
    until: float | None = None
    """The date; or for a customer, the time from which rows are new business. In epoch seconds."""
    dropped: list[str] = field(default_factory=list)
    """The marks of rows that stay out."""
    spared: list[str] = field(default_factory=list)
    """The marks of rows that it leaves alone."""
    masked: list[str] = field(default_factory=list)
    """The marks of rows that named the customer, and were kept for the sake of others."""
    name: dict[str, Any] = field(default_factory=dict)
    """The customer's name as a `mark`, the `lengths` of its words, and whether it `is_searched` for in text."""
    files: list[dict[str, Any]] = field(default_factory=list)
    """Of each reading: the marks of its `source` and `name`, its `fingerprint` and its `modified_ns`. It may also
    have the mark of its `base` name, and say whether it `has_rows`."""
    purge: dict[str, list[str]] | None = None
    """Set until the other copies are deleted. It lists the cases of `decisions` and `notes`, and `spared_audits`."""


def read_manifest(folder: Path) -> tuple[list[Part], list[Bookmark], list[Erasure]]:
    path = folder / NAME
    damaged = "Restore it from a backup, or start a new store with --store."
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["version"] > FORMAT_VERSION:
            problem = f"the store has format {manifest['version']}, and this release reads up to {FORMAT_VERSION}"
            raise ReconcileError(path, problem, "Upgrade reconcile.")
        if manifest["version"] == 1:  # it lacks only what has a default
            manifest["erasures"] = []
        elif manifest["sha256"] != _checksum({key: manifest[key] for key in ("parts", "bookmarks", "erasures")}):
            raise ValueError("its checksum is wrong")  # trusted, it could have parts deleted as unlisted
        return (
            [Part(**part) for part in manifest["parts"]],
            [Bookmark(**each) for each in manifest["bookmarks"]],
            [Erasure(**each) for each in manifest["erasures"]],
        )
    except FileNotFoundError:
        if any(folder.glob("parts/*")):
            raise ReconcileError(path, "is missing, though the store has parts", damaged) from None
        return [], [], []
    except PermissionError as error:
        raise ReconcileError(path, "cannot be read (Permission denied)", "Run this as the store's owner.") from error
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise ReconcileError(path, f"is damaged ({error})", damaged) from error


def write_manifest(folder: Path, parts: list[Part], bookmarks: list[Bookmark], erasures: list[Erasure]) -> None:
    entries: dict[str, Iterable[object]] = {"parts": parts, "bookmarks": bookmarks, "erasures": erasures}
    lists = {key: [vars(entry) for entry in each] for key, each in entries.items()}
    # One entry a line: indenting takes ten times as long.
    lines = [f'"{key}": [\n' + ",\n".join(map(json.dumps, each)) + "\n]" for key, each in lists.items()]
    text = f'{{"version": {FORMAT_VERSION}, "sha256": "{_checksum(lists)}", {", ".join(lines)}}}\n'
    write_files(folder, {NAME: text})


def _checksum(lists: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(lists).encode()).hexdigest()
