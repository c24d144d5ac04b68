"""Finished audits. A file is never written again, so a notebook that holds one open blocks nobody."""

import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from reconcile._disk import publish, sha256
from reconcile._store.log import Log, now


@dataclass(frozen=True)
class Kept:
    time: str
    period: str
    file: str
    sha256: str
    content: str
    """A hash of the rows, since two DuckDB files with the same rows differ in their bytes."""


@dataclass(frozen=True)
class Audits:
    folder: Path

    def path(self, kept: Kept) -> Path:
        return self.folder / "audits" / kept.file

    def is_whole(self, kept: Kept) -> bool:
        return sha256(self.path(kept)) == kept.sha256

    def listed(self) -> list[Kept]:
        """The latest run first. Users may delete the files of old audits."""
        return [kept for kept in reversed(self._log.read()) if self.path(kept).is_file()]

    def latest(self, period: str | None = None) -> Kept | None:
        return next((kept for kept in self.listed() if period in (None, kept.period)), None)

    def keep(self, draft: Path, period: str, content: str) -> Path:
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}_{period}_{secrets.token_hex(4)}.duckdb"
        kept = Kept(now(), period, name, sha256(draft), content)
        # An entry without its file counts for nothing, but a file without an entry would never be found again.
        self.make_latest(kept)
        publish(draft, self.path(kept))
        return self.path(kept)

    def make_latest(self, kept: Kept) -> Path:
        with self._log.appending() as append:
            if self.latest() != kept:
                append(replace(kept, time=now()))
        return self.path(kept)

    @property
    def _log(self) -> Log[Kept]:
        return Log(self.folder / "audits.jsonl", Kept)
