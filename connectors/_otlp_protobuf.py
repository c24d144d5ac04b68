"""OpenTelemetry spans as protobuf: a bare export request, or the Collector's file of length-prefixed ones."""

import json
import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

import duckdb

from reconcile._database import file_literal
from reconcile._errors import ReconcileError
from reconcile.connectors._base import Connector
from reconcile.connectors._file import File
from reconcile.connectors._traces import otel_sql

_LENGTH = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
# A request opens with its first resource, or with its first scope if it has none.
_OPENING = re.compile(rb"(?:[\x00-\x07]...)?\n" + _LENGTH + rb"[\n\x12]", re.DOTALL)
# Logs and metrics nest alike, but only a span opens with an id of 16 bytes and one of 8.
_SPAN = re.compile(rb"\x12" + _LENGTH + rb"\n\x10.{16}\x12\x08", re.DOTALL)


class OtlpProtobuf(Connector):
    roles = ("traces",)
    version = 7

    def recognises(self, file: File) -> bool:
        return _OPENING.match(file.head) is not None and _SPAN.search(file.head) is not None

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        try:
            import_module("opentelemetry.proto.trace.v1.trace_pb2")
        except ImportError as error:
            problem = "is OTLP as protobuf, which needs an extra package"
            raise ReconcileError(file.name, problem, "Run: pip install 'reconcile-audit[protobuf]'") from error
        path, longest = file._unpacked.scratch / "decoded.jsonl", 1 << 20
        with path.open("w", encoding="utf-8") as out:
            for item, message in enumerate(_messages(file), 1):
                for row in _rows(message) if message is not None else [{"problem": "the last message is cut off"}]:
                    longest = max(longest, out.write(json.dumps({"item": item, **row}) + "\n"))
        query = otel_sql("otlp_protobuf").replace("$longest", str(longest + 1)).replace("$path", file_literal(path))
        return file._db.sql(query)


def _messages(file: File) -> Iterator[bytes | None]:
    """None stands for a message that is cut off."""
    if file.head.startswith(b"\n"):
        yield file.path.read_bytes()
        return
    size = file.path.stat().st_size
    with file.path.open("rb") as stream:
        while prefix := stream.read(4):
            length = int.from_bytes(prefix)
            if len(prefix) < 4 or length > size - stream.tell():
                yield None
                return
            yield stream.read(length)


def _rows(message: bytes) -> Iterator[dict[str, Any]]:
    # Protobuf's own conversion to JSON takes several times as long.
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    try:
        batches = TracesData.FromString(message).resource_spans
    except DecodeError:
        yield {"problem": "not a whole OTLP export request"}
        return
    for batch in batches:
        resource = _pairs(batch.resource.attributes)
        if not batch.scope_spans:
            yield {"problem": "a resource without scopeSpans"}
        for scope in batch.scope_spans:
            for span in scope.spans:
                yield {
                    "resource": resource,
                    "scope": scope.scope.name,
                    "ids": [span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()],
                    "flags": span.flags,
                    "name": span.name,
                    "kind": span.kind,
                    "times": [span.start_time_unix_nano, span.end_time_unix_nano],
                    "status": span.status.code,
                    "status_message": span.status.message,
                    "pairs": _pairs(span.attributes),
                    "events": [{"name": event.name, "pairs": _pairs(event.attributes)} for event in span.events],
                    "count_links": len(span.links),
                    "link_pairs": _pairs(span.links[0].attributes) if len(span.links) == 1 else None,
                }


def _pairs(attributes: Iterable[Any]) -> list[dict[str, Any]]:
    return [{"key": pair.key, "value": pair.value.string_value or _plain(pair.value)} for pair in attributes]


def _plain(value: Any) -> Any:
    match value.WhichOneof("value"):
        case "kvlist_value":
            return {pair.key: _plain(pair.value) for pair in value.kvlist_value.values}
        case "array_value":
            return [_plain(element) for element in value.array_value.values]
        case "string_value" | "int_value" | "bool_value" | "double_value" as field:
            return getattr(value, field)
    return None
