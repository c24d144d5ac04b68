"""Traces as Jaeger's UI downloads them and its query API gives them."""

from reconcile.connectors._base import SpanQuery
from reconcile.connectors._file import File
from reconcile.connectors._traces import first_rows, otel_sql


class Jaeger(SpanQuery):
    version = 7

    def recognises(self, file: File) -> bool:
        return any({"traceID", "spanID", "operationName"} <= row.keys() for row in first_rows(file, "data", "spans"))

    def _query(self, file: File) -> str:
        return otel_sql("jaeger")
