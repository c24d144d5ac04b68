"""Traces as Jaeger's UI downloads them and its query API gives them."""

import duckdb

from reconcile.connectors._base import Connector
from reconcile.connectors._file import File
from reconcile.connectors._traces import first_rows, otel_sql


class Jaeger(Connector):
    roles = ("traces",)
    resumable = True

    def recognises(self, file: File) -> bool:
        return any({"traceID", "spanID", "operationName"} <= row.keys() for row in first_rows(file, "data", "spans"))

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        return file.sql(otel_sql("jaeger"))
