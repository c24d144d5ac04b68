"""Langfuse's traces and observations: downloads, SDK dumps, API pages, and table and blob exports."""

import duckdb

from reconcile.connectors._base import Connector
from reconcile.connectors._file import File
from reconcile.connectors._traces import first_rows, otel_sql


class Langfuse(Connector):
    roles = ("traces",)
    version = 6

    def recognises(self, file: File) -> bool:
        has_traces = any(map(_is_trace, first_rows(file, "data", "traces")))
        return has_traces or any(map(_is_observation, first_rows(file, "data", "traces", "observations")))

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        return file.sql(otel_sql("langfuse"))


def _is_observation(row: dict[str, object]) -> bool:
    keys = _plain(row)
    return {"id", "traceid", "type", "starttime"} <= keys and bool(keys & {"parentobservationid", "level", "projectid"})


def _is_trace(row: dict[str, object]) -> bool:
    keys = _plain(trace if isinstance(trace := row.get("trace"), dict) else row)
    return {"id", "timestamp", "tags"} <= keys and bool(keys & {"bookmarked", "htmlpath", "observations", "release"})


def _plain(row: dict[str, object]) -> set[str]:
    """The API spells keys in camel case, the SDK and blob exports in snake case."""
    return {key.lower().replace("_", "") for key in row}
