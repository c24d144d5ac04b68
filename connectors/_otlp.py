"""OpenTelemetry spans as OTLP/JSON."""

import json
import re

from reconcile._database import literal
from reconcile.connectors._base import SpanQuery
from reconcile.connectors._file import File
from reconcile.connectors._traces import otel_sql

_TOP = re.compile(rb'"(resourceSpans|resource_spans|batches(?="\s*:\s*\[\s*\{\s*"(?:resource|scope|instr)))"\s*:\s*\[')
_WRAPPER = re.compile(rb'\s*\{\s*"(trace|result)"\s*:\s*\{')


class Otlp(SpanQuery):
    version = 8

    def recognises(self, file: File) -> bool:
        return file.container in ("json", "jsonl") and _TOP.search(file.head) is not None

    def _query(self, file: File) -> str:
        # Tempo's second API and Jaeger's third wrap the request.
        wrapper = _WRAPPER.match(file.head)
        shape = {wrapper[1].decode(): _shape(file.head)} if wrapper else _shape(file.head)
        # `try` would copy all that is parsed. A bad line that looks whole fails, and the file is read as a suspect.
        looks_whole = "false" if file._unpacked.is_suspect else "document ^@ '{' and suffix(document, ']}]}]}')"
        valid = f"case when {looks_whole} then document when json_valid(document) then document end"
        parsed = f"from_json({valid}, {literal(json.dumps(shape))})"
        return otel_sql("otlp").replace("$request", f"nth({parsed}, 1)" if wrapper else parsed)


def _shape(head: bytes) -> dict[str, object]:
    """The fields that are wanted, as this file spells them. otlp.sql names them by position."""
    top = found[1].decode() if (found := _TOP.search(head)) else "resourceSpans"
    is_snake = top == "resource_spans"

    def spelt(**fields: object) -> dict[str, object]:
        return {key if is_snake else re.sub("_(.)", lambda m: m[1].upper(), key): v for key, v in fields.items()}

    text = "varchar"
    value = spelt(string_value=text, int_value=text, bool_value=text, kvlist_value="json", array_value="json")
    attributes = [{"key": text, "value": value}]
    span = spelt(
        trace_id=text,
        span_id=text,
        parent_span_id=text,
        flags="bigint",
        name=text,
        kind=text,
        start_time_unix_nano="ubigint",
        end_time_unix_nano="ubigint",
        status={"code": text, "message": text},
        attributes=attributes,
        events=[{"name": text, "attributes": attributes}],
        links=[{"attributes": attributes}],
    )
    scopes = [{"scope": {"name": text}, "spans": [span]}]
    batch = (
        spelt(resource={"attributes": attributes}, instrumentation_library_spans=scopes)
        if b'"instrumentationLibrarySpans"' in head
        else spelt(resource={"attributes": attributes}, scope_spans=scopes)
    )
    return {top: [batch]}
