"""The store's folder: its lock, its parts and its scratch space."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import duckdb
from filelock import FileLock

from reconcile._disk import flush_folder, sha256, writing
from reconcile._errors import NO_ROOM, ReconcileError
from reconcile._store.decisions import forget_decisions
from reconcile._store.manifest import NAME, Bookmark, Erasure, Part, read_manifest, write_manifest
from reconcile._store.stamps import Stamps

_MEND = "Run `reconcile ingest` to read its file again, or restore it from a backup."


@dataclass
class Store:
    folder: Path
    held: list[Part]
    """In the order in which they were read."""
    bookmarks: list[Bookmark]
    erasures: list[Erasure] = field(default_factory=list)
    unhashed: set[str] = field(default_factory=set)
    """The SHA-256 of the parts that earlier runs wrote, and that this one has not checked byte for byte."""
    opened_at: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def parts(self) -> list[Part]:
        """Those that are audited."""
        return [part for part in self.held if not part.is_shelved]

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    @cached_property
    def stamps(self) -> Stamps:
        return Stamps(self.folder / "cache" / "stamps.json")

    def path(self, part: Part) -> Path:
        return self.folder / f"parts/{part.name}"

    def derived(self, part: Part, suffix: str) -> Path:
        """The place for a file that is worked out from a part. It may be gone at any run, and goes with the part."""
        for name in ("cache", "cache/parts"):
            (self.folder / name).mkdir(0o700, exist_ok=True)
        return self.folder / "cache/parts" / f"{part.sha256[:32]}.{suffix}"

    def is_whole(self, part: Part) -> bool:
        """A part is hashed only if it has been touched since it last was."""
        try:
            return self.stamps.recall(self.path(part), self._hash) == part.sha256
        except FileNotFoundError:
            return False

    def damaged(self, parts: Iterable[Part]) -> list[Part]:
        """Hashes each, and so also finds what a failing disk has changed."""
        due = [part for part in parts if part.sha256 in self.unhashed]
        found = [part for part in due if not (self.path(part).is_file() and self._hash(self.path(part)) == part.sha256)]
        if found:
            self.stamps.drop()  # so that the next ingest sees it too
        return found

    def require_whole(self, parts: Iterable[Part]) -> None:
        if found := self.damaged(parts):
            raise self.damage(found[0])

    def _hash(self, path: Path) -> str:
        self.unhashed.discard(found := sha256(path))
        return found

    def damage(self, part: Part, fix: str = _MEND) -> ReconcileError:
        without = f"To do without its rows, run `reconcile store --forget-file {part.name}`."
        problem = f"this part, read from {part.file}, is missing or damaged"
        return ReconcileError(self.path(part), problem, f"{fix} {without}")

    def commit(self, held: list[Part], bookmarks: list[Bookmark], erasures: list[Erasure] | None = None) -> None:
        """A cursor and the rows that it covers are stored together or not at all."""
        erasures = self.erasures if erasures is None else erasures
        if (held, bookmarks, erasures) != (self.held, self.bookmarks, self.erasures):
            write_manifest(self.folder, held, bookmarks, erasures)
            self.held, self.bookmarks, self.erasures = held, bookmarks, erasures
            self.sweep()

    def sweep(self) -> None:
        """Remove the parts that the manifest does not list: replaced ones, and those of a run that died."""
        listed = {part.sha256[:32] for part in self.held}
        for folder, ending in ((self.folder / "parts", ".parquet"), (self.folder / "cache/parts", "")):
            for name in os.listdir(folder) if folder.is_dir() else []:  # noqa: PTH208 - paths cost ten times as much
                if name[:32] not in listed and name.endswith(ending):
                    (folder / name).unlink()

    def purge(self) -> None:
        """Delete the other copies of what the manifest has forgotten. A run that dies in it leaves it to the next."""
        if due := [erasure.purge for erasure in self.erasures if erasure.purge is not None]:
            self.sweep()
            self.stamps.drop()
            for purge in due:
                for path in [*self.folder.glob("cache/*"), *self.folder.glob("audits/*")]:
                    if path.name not in purge["spared_audits"]:
                        shutil.rmtree(path) if path.is_dir() else path.unlink()
                forget_decisions(self.folder, set(purge["decisions"]), set(purge["notes"]))
            for name in ("parts", "audits", "cache"):
                flush_folder(self.folder / name)
            self.commit(self.held, self.bookmarks, [replace(erasure, purge=None) for erasure in self.erasures])


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """One run at a time; a second waits for the first."""
    require_usable(folder)
    with writing(folder, "--store"), _full_disk_as_os_error():
        folder.mkdir(0o700, parents=True, exist_ok=True)
        _refuse_foreign(folder)
        with FileLock(folder / "lock", mode=0o600):
            store = Store(folder, *read_manifest(folder))
            store.unhashed = {part.sha256 for part in store.held}
            if not (folder / NAME).exists():
                write_manifest(folder, [], [], [])
            shutil.rmtree(store.scratch, ignore_errors=True)
            for name in ("parts", "audits", "cache", "scratch"):
                (folder / name).mkdir(0o700, exist_ok=True)
            try:
                store.purge()
                yield store
            finally:
                shutil.rmtree(store.scratch, ignore_errors=True)


@contextmanager
def _full_disk_as_os_error() -> Iterator[None]:
    """DuckDB has several exceptions for it, and only their text tells."""
    try:
        yield
    except duckdb.Error as error:
        for code in NO_ROOM:
            if os.strerror(code) in str(error):
                raise OSError(code, os.strerror(code)) from error
        raise


def require_store(folder: Path) -> None:
    if not (folder / NAME).exists() and not any(folder.glob("parts/*")):
        fix = "Run `reconcile ingest`, or name another with --config or --store."
        raise ReconcileError(folder, "there is no store here", fix)


def require_usable(folder: Path) -> None:
    """DuckDB takes a backslash for a separator, and a question mark for the start of a URL's query."""
    if any(mark in name for name in folder.absolute().parts[1:] for mark in "\\?"):
        problem = "DuckDB cannot keep a file in a path that has a backslash or a question mark"
        raise ReconcileError(folder.absolute(), problem, "Choose another folder with --store.")


def _refuse_foreign(folder: Path) -> None:
    """The store deletes from these folders, so they must be its own."""
    for name in ("scratch", "cache"):
        if (folder / name).exists() and not (folder / NAME).exists() and not any(folder.glob("parts/*.parquet")):
            raise ReconcileError(folder, f"has a {name} folder but is not a store", "Give --store a folder of its own.")
