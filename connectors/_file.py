"""One input file, as a connector sees it."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb

from reconcile._database import Database, literal, parsed
from reconcile._errors import ReconcileError
from reconcile.connectors import _csv, _json, _log, _pages, _parquet, _tidy_csv
from reconcile.connectors._spool import Documents, Row, read_lines, spool
from reconcile.connectors._unpack import unpack

_HEAD_BYTES = 1 << 16
_SAMPLE_BYTES = 1 << 20
_SAMPLE_ROWS = 2000
_SAMPLE_DOCUMENTS = 20
_UNREADABLE = (ReconcileError, UnicodeDecodeError, duckdb.Error)


class File:
    """A file being ingested. reconcile makes these; connectors only use them."""

    def __init__(
        self,
        path: Path,
        name: str,
        db: Database,
        scratch: Path,
        *,
        options: Mapping[str, str] | None = None,
        mend: bool = False,
        required: Mapping[str, str] | None = None,
    ) -> None:
        self._db = db
        self._unpacked = unpack(path, name, scratch, options or {}, mend=mend)
        self._views: set[str] = set()
        self._zone = (options or {}).get("timezone", "UTC")  # of spans' times that carry none
        self._required = required or {}  # for each column that every row must have, its field
        self.name = name
        """The path as the user would write it, for messages."""
        self.path = self._unpacked.path
        """Where the content is: unpacked, and in UTF-8 if it is text."""
        self.modified = self._unpacked.modified
        """When the file was last written, in UTC."""

    @cached_property
    def head(self) -> bytes:
        """The first 64 KiB; of a log in wrappers such as CloudWatch's, those of the JSON in it."""
        if self._layout == "log" or not self._logged:
            return self._start[:_HEAD_BYTES]
        return "\n".join(self._logged).encode(errors="replace")[:_HEAD_BYTES]

    @property
    def is_empty(self) -> bool:
        return self._start.strip() in (b"", b"[]")

    @cached_property
    def container(self) -> str:
        """`csv`, `json`, `jsonl`, `parquet` or `binary`, judged by the content. A log with JSON in it is `jsonl`."""
        return "jsonl" if self._layout == "log" or self._logged else self._layout

    @cached_property
    def first(self) -> Any:
        """The first readable document, parsed; None if there is none."""
        return next(iter(self._sample), None)

    def sql(self, query: str) -> duckdb.DuckDBPyRelation:
        """Run a query on the view `documents(line, item, document, problem)`, or on `lines(line, text)`.

        A document is a line of JSON Lines, an element of a JSON array, the JSON in a log line, or a
        table's row as a JSON object. Where `problem` is set, `document` is the text that could not be read.
        """
        return self._db.sql(self._last_of(query))

    def _last_of(self, query: str) -> str:
        """Runs all that the last statement of `query` needs."""
        self._db.execute(f"set timezone = {literal(self._zone)}")
        for view in set(re.findall(r"\b(?:documents|lines)\b", query.lower())) - self._views:
            self._db.execute(
                f"create or replace view {view} as {self._lines if view == 'lines' else self._documents.query}"
            )
            self._views.add(view)
        *macros, last = parsed(query)
        for statement in macros:
            self._db.execute(statement)
        return last.query

    def _page(self, keys: Collection[str]) -> None:
        """Says that the rows may be a list under one of `keys`, and that `documents` may give it in pages."""
        if self.container == "json" and (pages := _pages.pages(self._unpacked, keys)):
            self._stored = pages

    @property
    def _excluded(self) -> str | None:
        """The query for what `documents` leaves out, if that view was used."""
        return self._documents.excluded if "documents" in self._views else None

    @cached_property
    def _start(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(_SAMPLE_BYTES)

    @cached_property
    def _table(self) -> _csv.Table:
        return _csv.find_table(self._unpacked)

    @cached_property
    def _layout(self) -> str:
        if self._unpacked.is_binary:
            return "parquet" if self._start.startswith(b"PAR1") else "binary"
        lines = [
            line
            for line in self._start.decode(errors="replace").split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]
            if line.strip()
        ]
        if not lines:
            return "jsonl"
        # Split at its commas, a line of JSON can pass for a header.
        is_json = _json.is_opening(lines[0]) or _json.has_whole_lines(lines)
        if self._unpacked.is_sheet or (not is_json and self._table.is_regular):
            return "csv"
        is_quiet = _log.is_quiet(lines) and not re.search(r"(?i)\.[ct]sv\b", self.name)
        return "log" if is_quiet or _log.is_log(lines) else _json.layout(lines, self.path) or "csv"

    @cached_property
    def _sample(self) -> list[Any]:
        """The first few readable documents, parsed."""
        return list(map(_json.parse, self._logged[:_SAMPLE_DOCUMENTS])) or self._stored_sample

    @cached_property
    def _stored_sample(self) -> list[Any]:
        sample: list[Any] = []
        with suppress(*_UNREADABLE):  # reading it says what is wrong
            if self._layout == "jsonl":
                values = _json.first_lines(self.path)
            elif self._layout == "json":
                values = _json.first_values(self.path)
            else:
                rows = islice(self._stored_rows(), _SAMPLE_ROWS) if self._layout in ("csv", "parquet") else []
                values = (_json.parse(row.document) for row in rows if _is_whole(row))
            sample.extend(islice(filter(None, values), _SAMPLE_DOCUMENTS))
        return sample

    @cached_property
    def _logged(self) -> list[str]:
        """The first documents inside the file's log lines; none if it is no log."""
        if self._layout != "log" and not (
            _log.WRAPPER_SIGN.search(self._start, 0, _HEAD_BYTES) and _log.is_wrapped(self._stored_sample)
        ):
            return []
        try:
            return list(islice((row.document for row in islice(self._log_rows(), _SAMPLE_ROWS) if _is_whole(row)), 50))
        except _UNREADABLE:
            return []

    def _log_rows(self) -> Iterator[Row]:
        is_text = self._layout == "log"
        return _log.rows(_log.lines_of(self._unpacked) if is_text else _log.messages_of(self._stored_rows()))

    def _stored_rows(self) -> Iterator[Row]:
        if self._layout == "csv":
            yield from _csv.rows(self._unpacked, self._table)
            return
        [(database,)] = self._db.execute("select current_database()").fetchall()
        with closing(self._db.cursor()) as cursor:
            cursor.execute(f"use {database}; set timezone = 'UTC'; {self._stored.query}")
            while batch := cursor.fetchmany(100):
                yield from (Row(*row) for row in batch)

    @cached_property
    def _stored(self) -> Documents:
        file = self._unpacked
        match self._layout:
            case "csv":
                tidy = _tidy_csv.documents(file, self._table, self._db)
                return tidy or spool(self._stored_rows(), file.scratch / "rows")
            case "jsonl":
                return _json.line_documents(file)
            case "json":
                return _json.whole_documents(file, self._db, is_array=self._start.lstrip().startswith(b"["))
            case "parquet":
                return Documents(_parquet.documents(file, self._db))
        return spool([Row(None, None, "", "not text")], file.scratch / "rows")

    @cached_property
    def _documents(self) -> Documents:
        if self._layout == "log" or self._logged:
            return _json.checked(spool(self._log_rows(), self._unpacked.scratch / "logged"))
        return self._stored

    @property
    def _lines(self) -> str:
        return f"select line, text from {read_lines(self._unpacked)} where text is not null"


def _is_whole(row: Row) -> bool:
    return not (row.problem or row.excluded)
