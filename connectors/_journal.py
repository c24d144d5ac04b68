"""The lines that `reconcile.journal` writes."""

from reconcile.connectors._base import SpanQuery, bundled_sql
from reconcile.connectors._file import File


class Journal(SpanQuery):
    def recognises(self, file: File) -> bool:
        is_torn_journal = file.head.startswith(b'{"reconcile_journal"')
        return is_torn_journal or any(isinstance(row, dict) and "reconcile_journal" in row for row in file._sample)

    def _query(self, file: File) -> str:
        return bundled_sql("spans", "journal")
