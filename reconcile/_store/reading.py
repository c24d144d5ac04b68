"""Reads one file into one part. The result depends on the file, its source and the connector alone."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import duckdb
import polars as pl

from reconcile._database import (
    Database,
    connect,
    is_working_alone,
    literal,
    read_parquet,
    register,
    shared_cursor,
    workers,
)
from reconcile._disk import sha256
from reconcile._errors import ReconcileError
from reconcile._schema import ROLES, SHAPES, shape_of
from reconcile._store.inputs import Input as Input
from reconcile._store.inputs import find_inputs as find_inputs
from reconcile._store.manifest import Part
from reconcile.connectors import Connector, File, _registry
from reconcile.connectors._base import SpanQuery
from reconcile.connectors._encoding import has_half_characters
from reconcile.connectors._json import NOT_JSON, TOO_DEEP
from reconcile.connectors._limits import DEPTH

_SMALL_BYTES = 1 << 20
_GROUP_ROWS = 1 << 15  # threads share out a part by its row groups
_UNUSABLE = {
    "records": "case when record is null then 'no record' end",
    "spans": """case
        when trace_id is null or span_id is null then 'a span without ids'
        when started_at is null and kind <> 'trace' then 'a span without a start time'
        when year(started_at) not between 1990 and 2200 then 'a span whose time is in the wrong unit'
    end""",
}
# Brackets outside strings are counted only where there are enough to matter.
_TOO_DEEP = rf"""case
    when strlen(record) <= {2 * DEPTH} then null
    when strlen(record) - strlen(replace(replace(record, '{{', ''), '[', '')) <= {DEPTH} then null
    when list_reduce([
        if(bracket in ('{{', '['), 1, -1)
        for bracket in split(regexp_replace(record, '"(?:[^"\\]|\\.)*"|[^\[\]{{}}]', '', 'g'), '')
    ], lambda depth, step: if(depth > {DEPTH}, depth, depth + step)) > {DEPTH} then '{TOO_DEEP}'
end"""


class Window(NamedTuple):
    """Of a file that stands in for a stretch of another: the first line that counts, and its number in the other."""

    first_line: int
    real_line: int


def read_part(input: Input, draft: Path, window: Window | None = None) -> Part:
    """Writes the part to `draft`, whose folder serves as scratch space."""
    check_encoding(input)
    try:
        return _read(input, draft, window, mend=False)
    except (UnicodeError, duckdb.InvalidInputException, duckdb.NotImplementedException):
        pass  # Most often stray bytes or mixed line ends, and looking for them costs a pass over the file.
    try:
        return _read(input, draft, window, mend=True)
    except (UnicodeDecodeError, duckdb.InvalidInputException, duckdb.ConversionException) as error:
        problem = f"cannot be read ({str(error).splitlines()[0][:200]})"
        raise ReconcileError(input.name, problem, "Check the source's `format`, or export it again.") from error


def has_separate_lines(input: Input, scratch: Path) -> bool:
    """Whether it is plain JSON Lines that may be cut at any line end."""
    with input.path.open("rb") as saved:
        if saved.read(1) != b"{":
            return False
    with workspace(None, scratch) as db:
        file = File(input.path, input.name, db, scratch, options=input.source.options)
        if file.path != input.path or file._layout != "jsonl" or file._logged:
            return False
        format = input.source.format or _registry.detect(file, input.source.role, input.place)
    return _registry.load(format, input.place).resumable


@contextmanager
def workspace(path: Path | None, scratch: Path) -> Iterator[Database]:
    """An empty database, in which to read `path`. Small files share one DuckDB."""
    if path and (not path.is_file() or path.stat().st_size > _SMALL_BYTES or is_working_alone()):
        with connect(scratch, share=workers()) as db:
            # It would gather lines until it has 2,048, and a collector writes half a megabyte on each.
            db.execute("set enable_caching_operators = false")
            yield db
        return
    name = f"file_{uuid4().hex}"
    with shared_cursor() as db:
        db.execute(f"attach ':memory:' as {name}; use {name}; set timezone = 'UTC'")
        try:
            yield db
        finally:
            db.execute(f"use memory; detach {name}")


def check_encoding(input: Input) -> None:
    encoding = input.source.options.get("encoding", "utf-8")
    try:
        b"text".decode(encoding, "reconcile.substitute")
    except (LookupError, ValueError):
        fix = "Use a name such as cp1252, cp1250, cp1251, shift_jis, gbk or utf-16."
        raise ReconcileError(input.place, f"encoding {encoding!r} is unknown", fix) from None


def _read(input: Input, draft: Path, window: Window | None, *, mend: bool) -> Part:
    source, shape = input.source, shape_of(input.source.role)
    with workspace(input.path, draft.parent) as db:
        required = {column: source.columns.get(column, column) for column in ROLES[source.role].required}
        file = File(input.path, input.name, db, draft.parent, options=source.options, mend=mend, required=required)
        format = source.format or _registry.detect(file, source.role, input.place)
        connector = _registry.load(format, input.place)
        if source.role not in connector.roles:
            fix = f"It reads: {', '.join(connector.roles)}. Change the role, or leave `format` out."
            raise ReconcileError(input.place, f"the format {format!r} does not hold {source.role}", fix)
        rows = _conformed(*_rows_of(db, connector, file), shape, format, is_json=file.container.startswith("json"))
        for problem in file._unpacked.problems:
            rows += f" union all by name select {literal(problem)} as problem"
        if file._excluded and "excluded" in SHAPES[shape]:
            rows += f" union all by name from ({file._excluded})"
        if window:
            shifted = f"line + {window.real_line - window.first_line} as line"
            rows = f"select * replace ({shifted}) from ({rows}) where (line < {window.first_line}) is not true"
        count_rows = write_rows(db, rows, draft)
        if not mend and _has_bad_json(db, draft) and has_half_characters(file.path):
            raise UnicodeError  # the second reading mends them
        has_lines = _put_in_order(db, draft)
        is_resumable = (
            connector.resumable and has_lines and file.container in ("jsonl", "csv") and is_plain(input, file)
        )
        fields = _fields(db, draft, source.role) if shape == "records" else []
    return Part(
        source=source.name,
        file=input.name,
        fingerprint=input.fingerprint,
        modified_ns=input.modified_ns,
        format=format,
        connector_version=connector.version,
        shape=shape,
        fields=fields,
        count_rows=count_rows,
        sha256=sha256(draft),
        options=dict(source.options),
        is_resumable=is_resumable,
    )


def write_rows(db: Database, rows: str, draft: Path) -> int:
    options = "format parquet, parquet_version v2, compression zstd, compression_level 1, write_bloom_filter false"
    options += f", row_group_size {_GROUP_ROWS}"
    [(count_rows,)] = db.execute(f"copy ({rows}) to {literal(str(draft))} ({options})").fetchall()
    return int(count_rows)


def content_hash(shape: str) -> str:
    """Of a row without its place. DuckDB's own hash is the same for texts that differ in a digit or two."""
    columns = ", ".join(f"'{column}': {column}" for column in SHAPES[shape] if column not in ("line", "item"))
    return f"md5_number_lower(to_json({{{columns}}})::varchar)"


def _has_bad_json(db: Database, draft: Path) -> bool:
    query = f"select 1 from {read_parquet([draft])} where problem = {literal(NOT_JSON)} limit 1"
    return bool(db.execute(query).fetchall())


def _put_in_order(db: Database, draft: Path) -> bool:
    """Says whether every row has a line. Most connectors keep the file's order, and looking costs less than sorting."""
    places = pl.DataFrame(db.sql(f"select line, item from {read_parquet([draft])}"))
    line, item = (pl.col(name).fill_null(0).diff() for name in ("line", "item"))
    if places.select(((line < 0) | ((line == 0) & (item < 0))).any()).item():
        unsorted = draft.replace(draft.with_name("unsorted"))
        order = "line nulls first, item nulls first, file_row_number"
        write_rows(db, f"from {read_parquet([unsorted])} order by {order}", draft)
    return not places["line"].has_nulls()


def is_plain(input: Input, file: File) -> bool:
    """Not packed, and not in an encoding that takes the whole file to tell."""
    if file.path == input.path or not input.path.is_file():
        return file.path == input.path
    with input.path.open("rb") as saved:
        return saved.read(3) == codecs.BOM_UTF8


def _rows_of(db: Database, connector: Connector, file: File) -> tuple[str, set[str]]:
    """The query for a connector's rows, and its columns."""
    if isinstance(connector, SpanQuery):
        return file._last_of(connector._query(file)), set(SHAPES["spans"])
    if isinstance(rows := _registry.read(connector, file), pl.DataFrame):
        register(db, "_rows", rows)
        return "from _rows", set(rows.columns)
    return rows.sql_query(), set(rows.columns)  # a view would bind it once more


def _conformed(query: str, given: set[str], shape: str, format: str, *, is_json: bool) -> str:
    if unknown := sorted(given - SHAPES[shape].keys()):
        problem = f"it gave the unknown columns {', '.join(unknown)}"
        raise ReconcileError(f"the connector {format!r}", problem, f"Give only: {', '.join(SHAPES[shape])}.")
    columns = ", ".join(
        f"{name if name in given else 'null'}::{kind} as {name}" for name, kind in SHAPES[shape].items()
    )
    unusable = _UNUSABLE[shape] + (f", {_TOO_DEEP}" if is_json and shape == "records" else "")
    return f"select * replace (coalesce(problem, {unusable}) as problem) from (select {columns} from ({query}\n))"


def _fields(db: Database, draft: Path, role: str) -> list[str]:
    """The top-level fields of records, against which a mapping is checked."""
    rows = f"{read_parquet([draft])} where problem is null"
    fields = db.execute(f"""
        select distinct unnest(json_keys(record)) from {rows}
        union
        select distinct key from (
            select unnest(json_keys(given)) as key, unnest(given->>'$.*') as value from {rows} and given is not null
        )
        where key in {list(ROLES[role].required)} or value is not null
    """).fetchall()
    return sorted(field for (field,) in fields)
