"""The lines that `reconcile.journal` writes."""

import duckdb

from reconcile.connectors._base import Connector, bundled_sql
from reconcile.connectors._file import File


class Journal(Connector):
    roles = ("traces",)
    resumable = True

    def recognises(self, file: File) -> bool:
        is_torn_journal = file.head.startswith(b'{"reconcile_journal"')
        return is_torn_journal or any(isinstance(row, dict) and "reconcile_journal" in row for row in file._sample)

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        return file.sql(bundled_sql("spans", "journal"))
