"""LangSmith runs: SDK dumps, API pages, bulk exports, or the posts and patches that the SDK sent."""

import duckdb

from reconcile.connectors._base import Connector, bundled_sql
from reconcile.connectors._file import File
from reconcile.connectors._traces import first_rows

_RUN_TYPES = ("chain", "llm", "tool", "retriever", "embedding", "prompt", "parser")


class LangSmith(Connector):
    roles = ("traces",)
    version = 6

    def recognises(self, file: File) -> bool:
        return any(
            row.keys() & {"id", "run_id"} and ("dotted_order" in row or str(row.get("run_type")).lower() in _RUN_TYPES)
            for row in first_rows(file, "runs", "items", "post", "patch")
        )

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        return file.sql(bundled_sql("spans", "langsmith"))
