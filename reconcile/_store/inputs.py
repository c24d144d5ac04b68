"""Finds a source's files, and tells one state of a file from another."""

import bz2
import gzip
import hashlib
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import reduce
from pathlib import Path
from typing import IO, Any, NamedTuple

from reconcile._config import Source
from reconcile._errors import ReconcileError
from reconcile._store.matching import Matches, opening
from reconcile._store.stamps import Stamps
from reconcile.connectors._unpack import members

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_OPENERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".zst": zstd.open, ".bz2": bz2.open, ".xz": lzma.open}
_END_BYTES = 1 << 16
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Input:
    source: Source
    place: str
    path: Path
    name: str
    fingerprint: str
    modified_ns: int

    @property
    def size(self) -> int:
        """Of a file that is here, when it was found."""
        return size_in(self.fingerprint)


def fingerprint(path: Path, size: int | None = None) -> str:
    """The size and both ends, of the file or of its first `size` bytes."""
    size = path.stat().st_size if size is None else size
    with path.open("rb") as file:
        return _fingerprint_of(file, size)


def _fingerprint_of(file: IO[bytes], size: int) -> str:
    head = file.read(min(_END_BYTES, size))
    start = file.seek(max(size - _END_BYTES, len(head)))
    return f"{size}:{hashlib.sha256(head + file.read(size - start)).hexdigest()[:32]}"


def size_in(fingerprint: str) -> int:
    return int(fingerprint.partition(":")[0])


def chunks(file: IO[bytes], end: int) -> Iterator[bytes]:
    """From where the file stands, up to the offset `end`."""
    while chunk := file.read(max(min(_CHUNK, end - file.tell()), 0)):
        yield chunk


def count_line_ends(text: bytes) -> int:
    return len(text) - len(text.replace(b"\n", b""))  # several times as fast as count()


class Tally(NamedTuple):
    """Of a file's first `size` bytes."""

    size: int = 0
    checksum: int = 0
    count_lines: int = 0

    def plus(self, text: bytes) -> "Tally":
        return Tally(self.size + len(text), zlib.crc32(text, self.checksum), self.count_lines + count_line_ends(text))

    def carried_on(self, path: Path, end: int) -> "Tally":
        with path.open("rb") as file:
            file.seek(self.size)
            return reduce(Tally.plus, chunks(file, end), self)


def begins_with(input: Input, earlier: str) -> bool:
    """Whether the file starts with the bytes that had the fingerprint `earlier`, judged by both their ends."""
    if not input.path.is_file() or "+" in input.fingerprint + earlier:  # in a zip, or a database with a log
        return False
    if input.fingerprint == earlier:
        return True
    with opening(input.name):
        return size_in(earlier) <= size_in(input.fingerprint) and fingerprint(input.path, size_in(earlier)) == earlier


def begins_unpacked_with(input: Input, earlier: str) -> bool:
    """As `begins_with`, of what a compressed file holds. It costs unpacking that many bytes."""
    if not (unpacking := _OPENERS.get(input.path.suffix)):
        return False
    with suppress(OSError, EOFError, zlib.error, zstd.ZstdError, lzma.LZMAError), unpacking(input.path) as file:
        return _fingerprint_of(file, size_in(earlier)) == earlier
    return False


def find_inputs(
    source: Source,
    place: str,
    base: Path,
    pattern: str,
    stamps: Stamps | None = None,
    check: Callable[[Matches], None] = lambda matches: None,
) -> list[Input]:
    """The files that a source's `path` names. It may go on into a zip, as in exports.zip/*.csv."""
    matches, inside = Matches(base, pattern), None
    if not matches.files and (zipped := re.fullmatch(r"(?is)(.+?\.zip)[/\\](.+)", pattern)):
        matches, inside = Matches(base, zipped[1]), zipped[2]
    check(matches)
    return [each for name in matches.files for each in inputs_of(source, place, base / name, name, inside, stamps)]


def inputs_of(
    source: Source, place: str, path: Path, name: str, pattern: str | None = None, stamps: Stamps | None = None
) -> list[Input]:
    """One for a file, but one for each file in a zip of several, or for each in it that fits `pattern`."""
    if re.search("[\ud800-\udfff]", name):  # how Python shows such bytes; DuckDB cannot open the file
        raise ReconcileError(os.fsencode(name).decode(errors="replace"), "has a name that is not UTF-8", "Rename it.")
    with opening(name):
        modified_ns = path.stat().st_mtime_ns
        own, held = (stamps or Stamps()).recall(path, lambda path: (fingerprint(path), members(path, at_least=1)))
    if len(held) < 2 and pattern is None:
        with opening(name), suppress(FileNotFoundError):
            # A SQLite database in use has its newest rows in this file.
            if (stat := os.stat(f"{path}-wal")).st_size:  # noqa: PTH116
                own, modified_ns = f"{own}+{fingerprint(Path(f'{path}-wal'))}", max(modified_ns, stat.st_mtime_ns)
        return [Input(source, place, path, name, own, modified_ns)]
    return [
        Input(source, place, path / member, f"{name}/{member}", held[member], modified_ns)
        for member in sorted(held)
        if pattern in (None, member) or fnmatchcase(member, pattern or "")
    ]
