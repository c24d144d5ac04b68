"""What the store needs to know of the things that it has forgotten."""

import hashlib
from collections.abc import Callable

from reconcile._store.inputs import Input, begins_with, size_in
from reconcile._store.jobs import Download
from reconcile._store.manifest import Erasure, Part

Sieve = Callable[[list[Part]], list[Part]]
"""Gives each part without its forgotten rows. That takes the mapping, so it comes from above the store."""

MARK_LENGTH = 20


def mark(salt: str, text: str) -> str:
    return hashlib.sha256((salt + text).encode(errors="replace")).hexdigest()[:MARK_LENGTH]


def file_entry(salt: str, part: Part) -> dict[str, object]:
    marks = {"source": mark(salt, part.source), "name": mark(salt, part.file)}
    return {**marks, "fingerprint": part.fingerprint, "modified_ns": part.modified_ns}


def is_forgotten(erasures: list[Erasure], file: Input | Download) -> bool:
    """Even if it was moved, or written again or added to under its name. A copy under another name is not."""
    entries = [entry for erasure in erasures for entry in erasure.files]
    if not entries:
        return False
    source, name = (mark(erasures[0].salt, text) for text in (file.source.name, file.name))
    return any(
        entry["fingerprint"] == file.fingerprint or _has_grown(file, entry["fingerprint"])
        if entry["name"] == name
        else entry["fingerprint"] == file.fingerprint and entry["modified_ns"] == file.modified_ns != 0
        for entry in entries
        if entry["source"] == source
    )


def is_forgotten_member(erasures: list[Erasure], part: Part) -> bool:
    """What a zip on S3 holds is known only once it has been read."""
    return any(file_entry(erasure.salt, part) in erasure.files for erasure in erasures if erasure.files)


def _has_grown(file: Input | Download, earlier: str) -> bool:
    return isinstance(file, Input) and size_in(earlier) > 0 and begins_with(file, earlier)
