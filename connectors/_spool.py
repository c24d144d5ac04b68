"""Hands the rows that Python has split to DuckDB."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from reconcile._database import file_literal
from reconcile.connectors import _limits
from reconcile.connectors._encoding import NOT_TEXT, SUBSTITUTE
from reconcile.connectors._unpack import Unpacked

_CHUNK = 1 << 20
_BUFFER = 2 << 20
_UNSPOOLABLE = re.compile("[\x01\r\n\ud800-\udfff]")


class Row(NamedTuple):
    line: int | None
    item: int | None
    document: str
    problem: str | None = None
    excluded: str | None = None
    """Why it is no document at all, as a title is not."""


@dataclass(frozen=True)
class Documents:
    query: str
    """Gives line, item, document and problem."""
    excluded: str | None = None
    """Gives line, item and excluded, if there are such rows."""


def bad_row(line: int | None, item: int | None, text: str, problem: str) -> Row:
    return Row(line, item, text[:10_000], NOT_TEXT if SUBSTITUTE in text else problem)


def spool(rows: Iterable[Row], path: Path) -> Documents:
    longest, has_excluded = 0, False
    with path.open("w", encoding="utf-8", errors="replace", newline="") as out:
        for line, item, document, problem, excluded in rows:
            if "\n" in document or "\r" in document or problem:
                document = _UNSPOOLABLE.sub(" ", document)
            size = out.write(f"{line or ''}\1{item or ''}\1{problem or ''}\1{excluded or ''}\1{document}\n")
            if size > longest:
                longest = size
            if excluded:
                has_excluded = True
    columns = {"line": "bigint", "item": "integer", "problem": "varchar", "excluded": "varchar", "document": "varchar"}
    table = _read_split(path, columns, min(4 * longest, path.stat().st_size))
    return Documents(
        f"select line, item, document, problem from {table} where excluded is null",
        f"select line, item, excluded from {table} where excluded is not null" if has_excluded else None,
    )


def read_lines(file: Unpacked) -> str:
    """The table `numbered(text, line)`. DuckDB's JSON reader forgets blank and bad lines; its CSV reader does not."""
    path, longest = file.path, _limits.longest_line(file.path, file.name)
    with path.open("rb") as content:
        sample = content.read(_CHUNK) + content.readline(_CHUNK)
        content.seek(max(path.stat().st_size - _CHUNK, content.tell()))
        sample += content.read().partition(b"\n")[2]
        is_crlf = not file.is_suspect and sample.count(b"\r\n") == sample.count(b"\n") == sample.count(b"\r") > 0
        if not is_crlf and (file.is_suspect or b"\r" in sample):  # the reader must be told one kind of line end
            content.seek(0)
            with (path := file.scratch / "lines").open("wb") as out:
                out.writelines(chunk.replace(b"\r", b"") for chunk in iter(lambda: content.read(_CHUNK), b""))
    table = _read_split(path, {"text": "varchar"}, longest, r"\r\n" if is_crlf else r"\n")
    return f"{table} with ordinality as numbered(text, line)"


def _read_split(path: Path, columns: dict[str, str], longest: int, line_end: str = r"\n") -> str:
    """Lines of up to `longest` bytes, split at a character that text does not hold."""
    size = max(longest + 64, min(_BUFFER, path.stat().st_size + _CHUNK))
    return f"""read_csv(
        {file_literal(path)}, columns = {columns}, header = false,
        auto_detect = false, delim = chr(1), quote = '', escape = '', strict_mode = false, new_line = '{line_end}',
        compression = 'none', hive_partitioning = false, max_line_size = {size}, buffer_size = {size}
    )"""
