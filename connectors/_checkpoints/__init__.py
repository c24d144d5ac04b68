"""LangGraph's checkpoints: a SQLite database, or the rows that reconcile/_live/checkpoints.py makes of PostgreSQL's."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

import duckdb

from reconcile._database import Database, file_literal
from reconcile._errors import ReconcileError
from reconcile.connectors import _sqlite
from reconcile.connectors._base import Connector, bundled_sql
from reconcile.connectors._file import File

_OWN_ROWS = b'{"langgraph_thread":'
_ATTEMPTS = 3


class Checkpoints(Connector):
    roles = ("traces",)
    version = 6

    def recognises(self, file: File) -> bool:
        return file._start.startswith((_sqlite.MAGIC, _OWN_ROWS))  # no other SQLite database is unpacked

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        if not (self.recognises(file) or file.is_empty):
            fix = "Name the SQLite file that LangGraph's SqliteSaver writes."
            raise ReconcileError(file.name, "is not a database of LangGraph checkpoints", fix)
        path = file.path
        if file._start.startswith(_sqlite.MAGIC):
            _write_database(file.path, file.name, path := file._unpacked.scratch / "checkpoints.jsonl")
        return spans_in(file._db, path)


def write_rows(rows: Iterable[str], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as out:
        out.writelines(f"{row}\n" for row in rows)


def spans_in(db: Database, path: Path) -> duckdb.DuckDBPyRelation:
    """Of a file that `write_rows` wrote."""
    with path.open("rb") as lines:
        longest = max(map(len, lines), default=0)
    db.execute(f"""
        create or replace view told as from read_json_objects(
            {file_literal(path)}, format = 'newline_delimited', maximum_object_size = {max(longest + 64, 1 << 20)}
        )
    """)
    return db.sql(bundled_sql("spans", "checkpoints"))


def _write_database(database: Path, name: str, path: Path) -> None:
    # Every connector is loaded to detect a format, and these bring in msgpack.
    from reconcile.connectors._checkpoints.rows import rows_of
    from reconcile.connectors._checkpoints.sqlite import threads

    for attempt in range(1, _ATTEMPTS + 1):
        try:
            with _sqlite.opened(database) as db:
                write_rows((row for thread in threads(db) for row in rows_of(thread)), path)
            return
        except sqlite3.Error as error:
            if attempt == _ATTEMPTS or not isinstance(error, _sqlite.Changed):
                raise _sqlite.unreadable(name, error) from None
