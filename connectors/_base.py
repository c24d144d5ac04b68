"""The interface that every connector implements."""

from abc import ABC, abstractmethod
from functools import cache
from importlib.resources import files
from typing import ClassVar

import duckdb
import polars as pl

from reconcile.connectors._file import File


class Connector(ABC):
    """Reads one format. Register a subclass under the entry point group `reconcile.connectors`."""

    roles: ClassVar[tuple[str, ...]]
    """The roles of the sources that it can read."""

    version: ClassVar[int] = 1
    """Raise it when `read` changes, and files that are still there are read again."""

    resumable: ClassVar[bool] = False
    """Each row has its `line`, and depends only on that line and the start of the file.

    A file that has grown is then read from where it stopped.
    """

    def recognises(self, file: File) -> bool:
        """Whether `file` is surely in this format. If never, users must name the format."""
        return False

    @abstractmethod
    def read(self, file: File) -> duckdb.DuckDBPyRelation | pl.DataFrame:
        """Spans for the role `traces`, else records; columns that are left out are null.

        Give a row that cannot be read a `problem`, and never drop it. Raise `ReconcileError`
        if the whole file cannot be read.
        """


class SpanQuery(Connector):
    """Traces that one query reads, each document by itself, keeping its line and item. So files may be joined."""

    roles = ("traces",)
    resumable = True

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        return file.sql(self._query(file))

    @abstractmethod
    def _query(self, file: File) -> str:
        """It gives every column of spans, so an ingest need not plan it twice to learn them."""


@cache
def bundled_sql(*names: str) -> str:
    return "\n".join(files(__package__).joinpath(f"{name}.sql").read_text(encoding="utf-8") for name in names)
