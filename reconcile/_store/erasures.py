"""What the store needs to know of the things that it has forgotten."""

import hashlib
from collections.abc import Callable, Iterator

from reconcile._store.inputs import Input, checksum, opening, size_in
from reconcile._store.jobs import Download
from reconcile._store.manifest import Erasure, Part
from reconcile._store.store import Store

Sieve = Callable[[list[Part]], list[Part]]
"""Gives each part without its forgotten rows. That takes the mapping, so it comes from above the store."""

MARK_LENGTH = 20


def mark(salt: str, text: str) -> str:
    return hashlib.sha256((salt + text).encode(errors="replace")).hexdigest()[:MARK_LENGTH]


def file_mark(salt: str, source: str, file: str) -> str:
    return mark(salt, f"file {source!r} {file}")


def is_forgotten(erasures: list[Erasure], file: Input | Download) -> bool:
    """Under the same name and with the same content, even if it was written again."""
    for erasure in erasures:
        for fingerprint, modified_ns, whole in erasure.contents:
            if (
                fingerprint == file.fingerprint
                and file_mark(erasure.salt, file.source.name, file.name) in erasure.dropped
            ):
                if modified_ns == file.modified_ns:
                    return True
                if isinstance(file, Input) and whole is not None:
                    with opening(file.name):
                        if checksum(file.path, size_in(fingerprint)) == whole:
                            return True
    return False


def holes(store: Store) -> Iterator[tuple[str, float, float]]:
    """Each stretch that lacks forgotten rows. Those of a file close when one of that name has been read again."""
    for erasure in store.erasures:
        if erasure.holes and not (erasure.kind == "file" and _is_replaced(erasure, store.parts)):
            yield from map(tuple, erasure.holes)


def _is_replaced(erasure: Erasure, parts: list[Part]) -> bool:
    return any(
        file_mark(erasure.salt, part.source, part.file) in erasure.dropped and part.fingerprint not in erasure.spared
        for part in parts
    )
