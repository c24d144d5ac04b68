"""A large CSV with one whole record on each line, as machines write it, which DuckDB reads ten times as fast."""

import re
from contextlib import suppress

import duckdb

from reconcile._database import Database, file_literal, literal
from reconcile.connectors import _csv, _limits
from reconcile.connectors._spool import Documents
from reconcile.connectors._unpack import Unpacked

LEAST_BYTES = 256 << 10
_CHUNK = 1 << 20
_GUARDED = r"""\x01([ ']|=")"""  # a cell that is padded, or guarded from a spreadsheet


def documents(file: Unpacked, table: _csv.Table, db: Database) -> Documents | None:
    """What `_csv.rows` would give. None for a file in which that has anything to judge."""
    if file.is_sheet or table.header_no or not table.is_regular or file.path.stat().st_size < LEAST_BYTES:
        return None
    _limits.longest_line(file.path, file.name)
    if _csv.is_cut(file, table) or not (count_lines := _count_tidy_lines(file, table.delimiter)):
        return None
    names = _csv.header_names(file, table)
    cells = [f"cell{number}" for number in range(len(names))]
    members = ", ".join(f"{literal(name)}, coalesce({cell}, '')" for name, cell in zip(names, cells, strict=True))
    text = f"concat_ws(chr(1), '', {', '.join(cells)})"
    is_plain = f"regexp_matches({text}, {literal(_csv.TIMED)}) and not regexp_matches({text}, {literal(_GUARDED)})"
    with suppress(duckdb.InvalidInputException, duckdb.NotImplementedException):
        db.execute(f"""
            create or replace table _tidy_rows as
            select case when {is_plain} then json_object({members})::varchar end as document
            from read_csv(
                {file_literal(file.path)}, columns = {dict.fromkeys(cells, "varchar")}, header = true,
                auto_detect = false, delim = {literal(table.delimiter)}, quote = '"', escape = '"', strict_mode = true,
                compression = 'none', hive_partitioning = false
            )
        """)
        # Any other count means a blank line, a cell of several lines, or an odd row, such as a total.
        if db.execute("select count(document) + 1 from _tidy_rows").fetchall() == [(count_lines,)]:
            return Documents(
                "select rowid + 2 as line, null::integer as item, document, null::varchar as problem from _tidy_rows"
            )
    return None


def _count_tidy_lines(file: Unpacked, delimiter: str) -> int:
    """Zero if any has a control character, or spaces after a cell's closing quote."""
    printable, count_lines = bytes(range(32, 256)) + b"\t", 0
    padding = re.compile(rb'" +[%b\n]' % re.escape(delimiter.encode()))
    with file.path.open("rb") as content:
        while chunk := content.read(_CHUNK) + content.readline():
            text = chunk.replace(b"\r\n", b"\n").removesuffix(b"\n") + b"\n"
            ends = text.translate(None, printable)
            if ends.strip(b"\n") or padding.search(text):
                return 0
            count_lines += len(ends)
    return count_lines
