"""Temporal's workflow histories, whole or in the API's pages."""

import duckdb

from reconcile.connectors._base import Connector, bundled_sql
from reconcile.connectors._file import File
from reconcile.connectors._traces import first_rows


class Temporal(Connector):
    roles = ("traces",)
    version = 3

    def recognises(self, file: File) -> bool:
        return any(
            "eventId" in event and any(key.endswith("EventAttributes") for key in event)
            for event in first_rows(file, "history", "events")
        )

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        return file.sql(bundled_sql("spans", "temporal"))
