"""DuckDB connections, and the only ways in which users' text enters SQL."""

import glob
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import duckdb
import polars as pl

from reconcile._errors import ReconcileError

Database = duckdb.DuckDBPyConnection

_UNITS = {"mb": 10**6, "gb": 10**9, "tb": 10**12, "mib": 2**20, "gib": 2**30, "tib": 2**40}
_LEAST_BYTES = 500 * 10**6
_OUTSIDE_BYTES = 250 * 10**6  # Python and the libraries
_THREAD_BYTES = 500 * 10**6
_FEW_ROWS = 50_000
_BUSY_ROWS = 500_000  # for each thread, from which on one query keeps all of them at work
_SIDE_BY_SIDE = 3
_limits: list[int] = []  # Memory belongs to the process, so its limit does too.
_alone: list[None] = []
_starting = Lock()


@contextmanager
def limit_memory(limit: str | None) -> Iterator[None]:
    """Within it, the process aims to stay under `limit`, such as "2GB", by spilling to disk and using fewer threads."""
    if limit is None:
        yield
        return
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([mgt])(i?)b?\s*", str(limit).lower())
    size = int(float(found[1]) * _UNITS[f"{found[2]}{found[3]}b"]) if found else 0
    if size < _LEAST_BYTES:
        problem = f"{limit!r} is " + ("too little" if found else "not a size")
        raise ReconcileError("--memory-limit", problem, "Give 500MB or more, as in 2GB.")
    _limits.append(size)
    try:
        yield
    finally:
        _limits.remove(size)


@contextmanager
def working_alone() -> Iterator[None]:
    """Within it, one thread works, and has all the memory."""
    _alone.append(None)
    try:
        yield
    finally:
        _alone.pop()


def is_working_alone() -> bool:
    return bool(_alone)


def workers() -> int:
    """How many threads may work at once."""
    if _alone:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, min(_limits) // _THREAD_BYTES)) if _limits else min(cores, 8)


def connect(scratch: Path, share: int = 1) -> Database:
    """An in-memory database that spills into `scratch`, as one of `share` that work at once.

    No connection ever downloads an extension.
    """
    db = _in_memory(str(scratch / f"spill-{uuid4().hex}"))
    db.execute(f"set global timezone = 'UTC'; set threads = {max(1, workers() // share)}")
    db.execute("set enable_external_file_cache = false")  # it would hold every part in memory
    db.execute("set checkpoint_threshold = '1000GB'")  # a checkpoint compresses the tables, even in memory
    if _limits:  # DuckDB does not count the rows that are on their way through a query
        db.execute(f"set memory_limit = '{(min(_limits) - _OUTSIDE_BYTES) * 3 // 4 // share}B'")
    return db


def shared_cursor() -> Database:
    """To one database that keeps running, and never spills. Starting DuckDB costs more than most small jobs."""
    with _starting:
        return _shared().cursor()


@cache
def _shared() -> Database:
    db = connect(Path())
    db.execute("set temp_directory = ''")
    return db


@lru_cache(1024)
def parsed(text: str) -> list[duckdb.Statement]:
    """Once for all the files of an ingest and the audits of a notebook: of a small one, it is a tenth of the work."""
    with shared_cursor() as db:
        return db.extract_statements(text)


def fit_to_rows(db: Database, count_rows: int) -> None:
    """Without a limit, DuckDB would take most of the machine's memory before it spills.

    A tighter one would cost time: DuckDB gives freed memory back to the system whenever it is a sixteenth of the limit.
    """
    if count_rows < _FEW_ROWS:
        db.execute("set threads = 1")  # sharing out so little costs more than it saves
    elif not _limits:
        db.execute("reset memory_limit")
        [(most_bytes,)] = db.execute("select parse_formatted_bytes(current_setting('memory_limit'))").fetchall()
        db.execute(f"set memory_limit = '{most_bytes * 3 // 4}B'")


def side_by_side(count_rows: int) -> int:
    """How many queries should run at once. A small one leaves cores idle, and a large one may need all the memory."""
    return 1 if _limits or count_rows >= _BUSY_ROWS * workers() else min(workers(), _SIDE_BY_SIDE)


def execute_in_room(db: Database, statement: str | duckdb.Statement) -> None:
    """What does not fit is tried again: in more memory, or under a limit of the user's on fewer threads."""
    with suppress(duckdb.OutOfMemoryException):
        db.execute(statement)
        return
    db.execute("set threads = 1" if _limits else "reset memory_limit")
    try:
        db.execute(statement)
    except duckdb.OutOfMemoryException as error:
        fix = "Give a larger --memory-limit, or audit a shorter period with --from and --to."
        raise ReconcileError("the audit", "it does not fit in memory, even by spilling to disk", fix) from error
    db.execute(f"set threads = {workers()}")


def open_read_only(path: Path) -> Database:
    """Attached and not opened, so that it cannot clash with a connection that the user has to the same file."""
    db = _in_memory("")
    db.execute(f"attach {literal(str(path))} as audit (read_only); use audit")
    return db


def _in_memory(spill: str) -> Database:
    off = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    db = duckdb.connect(config={**dict.fromkeys(off, False), "temp_directory": spill})
    with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets, where there is no bar anyway
        db.execute("set enable_progress_bar = false")
    return db


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def pointer(*keys: str) -> str:
    """A JSON pointer, as a literal."""
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))


def file_literal(path: Path) -> str:
    """A path to read, which DuckDB must not take for a pattern."""
    return literal(glob.escape(str(path)))


def read_parquet(paths: Iterable[Path]) -> str:
    return f"read_parquet([{', '.join(map(file_literal, paths))}], hive_partitioning = false)"


def register(db: Database, name: str, frame: pl.DataFrame) -> None:
    db.register(name, _ArrowStream(frame))


def create_table(db: Database, name: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
    """A small table of facts that come from the configuration or the manifest."""
    db.execute(f"create table {name} ({', '.join(f'{column} {kind}' for column, kind in columns.items())})")
    insert_rows(db, name, rows)


def insert_rows(db: Database, name: str, rows: Iterable[Sequence[Any]]) -> None:
    """As one JSON text, since DuckDB takes a second to parse the values of a few thousand rows."""
    if texts := [[None if value is None else str(value) for value in row] for row in rows]:
        cells = ", ".join(f"cells[{number}]" for number in range(1, len(texts[0]) + 1))
        listed = f"{literal(_whole(json.dumps(texts, ensure_ascii=False)))}::json::varchar[][]"
        db.execute(f"insert into {name} select {cells} from (select unnest({listed}) as cells)")


def _whole(text: str) -> str:
    """A store may name a file whose name was not UTF-8."""
    return text.encode(errors="replace").decode()


def fetch_dicts(db: Database, query: str) -> list[dict[str, Any]]:
    result = db.execute(query)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


class _ArrowStream:
    """Given a Polars frame itself, DuckDB asks for pyarrow; given its stream, it does not."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)
