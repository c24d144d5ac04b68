"""OpenTelemetry spans, one a row: the console exporter, Phoenix, ClickHouse, Zipkin and home-made dumps."""

import re

from reconcile.connectors._base import SpanQuery
from reconcile.connectors._file import File
from reconcile.connectors._traces import first_rows, otel_sql

# A log line may have ids and attributes too, but it has no length in time.
_NEEDED = (
    r"(span)?context|traceid|context\.traceid",
    r"(span)?context|(span)?id|context\.spanid",
    r"(span)?name",
    r"starttime(unixnano)?|timestamp",
    r"endtime(unixnano)?|duration(ms|ns|nano)?",
    r"(span)?attributes(\..+)?|localendpoint",
)


class FlatSpans(SpanQuery):
    version = 7

    def recognises(self, file: File) -> bool:
        rows = first_rows(file, "traces", "data", "spans")
        return any(
            all(any(re.fullmatch(needed, key) for key in keys) for needed in _NEEDED)
            for keys in {tuple(key.lower().replace("_", "") for key in row) for row in rows}
        )

    def _query(self, file: File) -> str:
        return otel_sql("flat_spans")
