"""What the store needs to know of the things that it has forgotten."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reconcile._store.inputs import Input, begins_unpacked_with, begins_with
from reconcile._store.jobs import Download
from reconcile._store.manifest import Erasure, Part
from reconcile._store.naming import conceivable_logs_of, log_of, unpacked_name

Sieve = Callable[[list[Part]], list[Part]]
"""Gives each part without its forgotten rows. That takes the mapping, so it comes from above the store."""

MARK_LENGTH = 20


def mark(salt: str, text: str) -> str:
    return hashlib.sha256((salt + text).encode(errors="replace")).hexdigest()[:MARK_LENGTH]


def file_entry(salt: str, reading: list[Part]) -> dict[str, object]:
    part = reading[0]
    marks = {"source": mark(salt, part.source), "name": mark(salt, part.file)}
    entry: dict[str, object] = {**marks, "fingerprint": part.fingerprint, "modified_ns": part.modified_ns}
    if part.modified_ns:  # earlier releases know a file in a zip on S3 only by an entry with no other keys
        has_rows = any(each.count_rows and (each.fields or each.shape != "records") for each in reading)
        entry |= {"base": mark(salt, _base(part.file)), "has_rows": has_rows}
    return entry


@dataclass
class ForgottenFiles:
    """Those that one source must not read."""

    erasures: list[Erasure]
    source: str
    configured: Collection[str]
    """The names of all sources."""
    stored: Collection[str]
    """The names of the files of which the source has rows."""

    def has(self, file: Input | Download) -> bool:
        """Even if it was moved, or written again, added to, rotated or compressed. A copy under a new name is not."""
        if not (entries := self._entries(file.name)):
            return False
        names = {self._mark(each) for each in (file.name, unpacked_name(file.name), log_of(file.name))}
        base = self._mark(_base(file.name))
        # Without rows, the same bytes at another time are another day's empty export, which may be a gap.
        if any(
            entry["modified_ns"] == file.modified_ns != 0
            or (entry["name"] in names and entry["modified_ns"] == file.modified_ns)
            or (entry["has_rows"] and (entry["name"] in names or entry.get("base") == base))
            for entry in entries
            if entry["fingerprint"] == file.fingerprint
        ):
            return True
        return any(_begins_with(file, entry) for entry in entries if entry["name"] in names)

    def may_have(self, file: Input | Download) -> bool:
        """Nothing tells it from a copy that was made to be read."""
        if file.name in self.stored or not (entries := self._entries(file.name)):
            return False
        names = set(map(self._mark, conceivable_logs_of(file.name)))
        return any(
            _begins_with(file, entry) if entry["name"] in names else entry["fingerprint"] == file.fingerprint
            for entry in entries
            if entry["has_rows"]
        )

    def has_member(self, part: Part) -> bool:
        """What a zip on S3 holds is known only once it has been read."""
        return any(
            (entry["fingerprint"], entry["modified_ns"]) == (part.fingerprint, part.modified_ns)
            and entry["name"] == self._mark(part.file)
            for entry in self._entries(part.file)
        )

    def _entries(self, name: str) -> list[dict[str, Any]]:
        """A source that is gone may have been renamed to this one, unless this one has read the file since."""
        names = {name, unpacked_name(name), log_of(name)}
        marks = {self._mark(each) for each in names} if self._by_source[None] else set()
        is_read = any(each in self.stored for each in names)
        inherited = (entry for entry in self._by_source[None] if entry["name"] in marks and not is_read)
        return [*self._by_source[self.source], *inherited]

    @cached_property
    def _by_source(self) -> dict[str | None, list[dict[str, Any]]]:
        """Those of sources that are gone are under None."""
        found = defaultdict(list)
        for erasure in self.erasures:
            sources = {self._mark(name): name for name in self.configured}
            for entry in erasure.files:
                found[sources.get(entry["source"])].append({"has_rows": erasure.count_rows > 0} | entry)
        return found

    def _mark(self, text: str) -> str:
        return mark(self.erasures[0].salt, text)


def _base(name: str) -> str:
    """What a move, a rotation and compressing all leave of a name."""
    return log_of(unpacked_name(name)).rpartition("/")[2]


def _begins_with(file: Input | Download, entry: dict[str, Any]) -> bool:
    """Every later export begins as one without rows did. In a zip or on S3, a fingerprint is not of a file's ends."""
    earlier = entry["fingerprint"]
    if not (isinstance(file, Input) and entry["has_rows"] and re.fullmatch(r"[1-9]\d*:[0-9a-f]{32}", earlier)):
        return False
    return begins_with(file, earlier) or begins_unpacked_with(file, earlier)
