"""Turns a file as it was saved into plain bytes that a parser can read: UTF-8, if it is text."""

import bz2
import gzip
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import IO, Any

from reconcile._errors import ReconcileError, listed
from reconcile.connectors import _encoding, _limits, _sqlite, _xlsx

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_CHUNK = 1 << 20
_ZIP = rb"PK(\x03\x04|\x05\x06)"
_ZIP_END_BYTES = 22 + 0xFFFF  # the last record, with the longest comment
_ZSTD = rb"\x28\xb5\x2f\xfd"
_UNREAD = {
    rb"\xd0\xcf\x11\xe0": ("an old or password-protected Office file", "Save it as xlsx or CSV, without a password."),
    rb"%PDF-": ("a PDF", "Export the data as CSV or JSON."),
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]": ("a tar, 7z or rar archive", "Unpack it, or make it a zip."),
    rb"(?i)\s*<(!doctype html|html)": ("a web page", "The download may have failed; export it again."),
}
_DAMAGE = (gzip.BadGzipFile, zlib.error, zstd.ZstdError, lzma.LZMAError, zipfile.BadZipFile)


@dataclass
class Unpacked:
    path: Path
    name: str
    scratch: Path
    modified: datetime
    problems: list[str] = field(default_factory=list)
    """What is wrong with the file as a whole, though some of it can be read."""
    is_suspect: bool = False
    """A first reading has failed."""
    is_sheet: bool = False
    is_binary: bool = False


def unpack(path: Path, name: str, scratch: Path, options: Mapping[str, str], *, mend: bool) -> Unpacked:
    """`path` may go on into a zip. Large JSON is taken on trust; with `mend`, it is checked to its end too."""
    saved = next(filter(Path.is_file, (path, *path.parents)), path)
    file = Unpacked(saved, name, scratch, datetime.fromtimestamp(saved.stat().st_mtime, UTC), is_suspect=mend)
    if saved != path:
        _write(file, "member", lambda packed: _member(packed, file, path.relative_to(saved).as_posix()))
    for layer in range(_limits.LAYERS + 1):
        if (chunks := _unpacker(file)) is None:
            break
        if layer == _limits.LAYERS:
            raise ReconcileError(name, f"is packed more than {_limits.LAYERS} times over", "Unpack it first.")
        _write(file, f"unpacked{layer}", chunks)
    if _xlsx.is_workbook(file.path):
        _xlsx.write_csv(file.path, scratch / "sheet", name, options.get("sheet"))
        file.path, file.is_sheet = scratch / "sheet", True
        return file
    head = _head(file.path)
    if head.startswith(_sqlite.MAGIC) and not _sqlite.holds_checkpoints(file.path, name):
        fix = "Read it with a query, or export a table as CSV."
        raise ReconcileError(name, "is a SQLite database, and not of LangGraph checkpoints", fix)
    for magic, (kind, fix) in _UNREAD.items():
        if re.match(magic, head, re.DOTALL):
            raise ReconcileError(name, f"is {kind}", fix)
    file.is_binary = not _encoding.evident(head) and (
        head.startswith((b"PAR1", _sqlite.MAGIC)) or _encoding.is_binary(head)
    )
    if not file.is_binary:
        _make_utf8(file, head, options.get("encoding"))
    return file


def members(path: Path, at_least: int = 2) -> dict[str, str]:
    """The files in a zip of several, each with a fingerprint; for any other file, nothing."""
    if not re.match(_ZIP, _head(path)) or _xlsx.is_workbook(path):
        return {}
    try:
        with zipfile.ZipFile(path) as archive:
            found = {name: f"{info.file_size}:{info.CRC:08x}" for name, info in _files_in(archive).items()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        return {}  # reading it says what is wrong
    return found if len(found) >= at_least else {}


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1 << 16)


def _unpacker(file: Unpacked) -> Callable[[IO[bytes]], Iterator[bytes]] | None:
    head = _head(file.path)
    unpackers: dict[bytes, Callable[[IO[bytes]], Iterator[bytes]]] = {
        rb"\x1f\x8b": lambda packed: _chunks(gzip.open(packed)),  # noqa: SIM115
        _ZSTD + rb"|[\x50-\x5f]\x2a\x4d\x18": lambda packed: _chunks(zstd.open(packed)),
        rb"BZh\d1AY&SY": lambda packed: _streams(packed, bz2.BZ2Decompressor),
        rb"\xfd7zXZ\0": lambda packed: _streams(packed, lzma.LZMADecompressor),
        rb"...." + _ZSTD: _frames,
        _ZIP: lambda packed: _member(packed, file, None),
    }
    found = next((chunks for magic, chunks in unpackers.items() if re.match(magic, head, re.DOTALL)), None)
    return None if found is None or _xlsx.is_workbook(file.path) else found


def _chunks(stream: Any) -> Iterator[bytes]:
    with stream:
        yield from iter(lambda: stream.read1(_CHUNK), b"")


def _streams(packed: IO[bytes], begin: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor]) -> Iterator[bytes]:
    """Python's own readers stop without a word at a later stream that is damaged, or that follows padding."""
    stream = None
    for data in iter(lambda: packed.read(1 << 13), b""):
        while stream or (data := data.lstrip(b"\0\r\n")):
            stream = stream or begin()
            yield stream.decompress(data, _CHUNK)
            data = b""
            if stream.eof:
                data, stream = stream.unused_data, None
            elif stream.needs_input:
                break
    if stream:
        raise EOFError


def _frames(packed: IO[bytes]) -> Iterator[bytes]:
    """The OpenTelemetry Collector compresses each message by itself, and writes its length before it."""
    while length := packed.read(4):
        frame = zstd.ZstdDecompressor()
        message = frame.decompress(packed.read(min(int.from_bytes(length), _limits.VALUE_BYTES)), _limits.VALUE_BYTES)
        if len(message) == _limits.VALUE_BYTES:
            raise zstd.ZstdError(f"one message is over {_limits.size(_limits.VALUE_BYTES)}")
        if not frame.eof:
            raise EOFError
        yield message.rstrip() + b"\n" if message.startswith(b"{") else len(message).to_bytes(4) + message


def _files_in(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Without folders, and without what macOS and Windows slip in."""
    return {
        _path_of(info): info
        for info in archive.infolist()
        if not info.filename.endswith(("/", "\\"))
        and not re.search(r"(^|/)__MACOSX/|(^|/)(\.[^/]*|Thumbs\.db|desktop\.ini)$", _path_of(info))
    }


def _path_of(member: zipfile.ZipInfo) -> str:
    return str(PurePosixPath(member.filename.replace("\\", "/").lstrip("/")))


def _follows_another(packed: IO[bytes], archive: zipfile.ZipFile) -> bool:
    """Python reads only the last of them, without a word."""
    start = min((each.header_offset for each in archive.infolist()), default=archive.start_dir)
    at = packed.seek(max(start - _ZIP_END_BYTES, 0))
    return b"PK\x05\x06" in packed.read(max(start - at, 0))


def _member(packed: IO[bytes], file: Unpacked, wanted: str | None) -> Iterator[bytes]:
    name = file.name
    try:
        with zipfile.ZipFile(packed) as archive:
            if _follows_another(packed, archive):
                raise ReconcileError(name, "is in several zips that were joined into one file", "Keep them apart.")
            files = _files_in(archive)
            if wanted is None and len(files) == 1:
                [wanted] = files
            if wanted not in files:
                problem = "is not in its zip" if wanted else f"holds {len(files)} files"
                raise ReconcileError(name, problem, f"Name one, as in export.zip/FILE. Files: {listed(list(files))}.")
            if len({each.CRC for each in archive.infolist() if _path_of(each) == wanted}) > 1:
                raise ReconcileError(name, f"holds two files named {wanted!r}", "Unpack them under different names.")
            if files[wanted].flag_bits & 1:
                raise ReconcileError(name, "is protected by a password", "Unpack it first.")
            if files[wanted].date_time[0] > 1980:  # which stands for no date
                with suppress(ValueError):
                    file.modified = datetime(*files[wanted].date_time, tzinfo=UTC)
            yield from _chunks(archive.open(files[wanted]))
    except (NotImplementedError, ValueError) as error:
        raise ReconcileError(name, f"cannot be unzipped ({error})", "Unpack it first.") from error


def _write(file: Unpacked, name: str, chunks: Callable[[IO[bytes]], Iterator[bytes]]) -> None:
    source, file.path = file.path, file.scratch / name
    with source.open("rb") as packed, file.path.open("wb") as out:
        start, count_lines = None, 0
        try:
            for chunk in chunks(packed):
                out.write(chunk)
                start = packed.tell() if start is None else start
                count_lines += chunk.count(b"\n")
                _limits.check_unpacked(file.name, packed.tell() - start, out.tell(), count_lines)
        except EOFError:
            file.problems.append("the compressed file is cut off")
        except (*_DAMAGE, OSError) as error:
            if getattr(error, "errno", None) not in (None, 22):  # 22: a damaged zip points before its start
                raise
            raise ReconcileError(file.name, f"is damaged ({error})", "Export or copy it again.") from error


def _make_utf8(file: Unpacked, head: bytes, named: str | None) -> None:
    is_trusted = not file.is_suspect and re.match(rb"\s*\[?\s*\{", head) is not None
    encoding = _encoding.evident(head)
    if encoding is None and not _encoding.is_utf8(file.path, 1 << 22 if is_trusted else None):
        encoding = named or _encoding.guess(file.path)
    ends_lines_with_cr = head.replace(b"\0", b"").count(b"\r") > 2 * head.count(b"\n")
    if encoding or ends_lines_with_cr or b"\0" in head:
        source, file.path = file.path, file.scratch / "recoded"
        _encoding.recode(source, file.path, encoding or "utf-8", None if ends_lines_with_cr else "")
    if file.is_suspect and _encoding.has_half_characters(file.path):
        source, file.path = file.path, file.scratch / "whole"
        _encoding.replace_half_characters(source, file.path)
