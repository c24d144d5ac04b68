"""An application's own log of OpenAI or Anthropic messages: conversations, requests and responses, or one a row."""

from collections.abc import Iterator
from typing import Any
from zoneinfo import ZoneInfo

import duckdb
import polars as pl

from reconcile._database import register
from reconcile.connectors._base import Connector, bundled_sql
from reconcile.connectors._conversation import COLUMNS, Conversations
from reconcile.connectors._file import File
from reconcile.connectors._messages import messages_in

# Traces hold messages too, as a span's input and output.
_OF_A_SPAN = {"run_type", "dotted_order", "span_id", "spanId", "span_data", "observations", "startTime", "start_time"}
# So may a queue's entries, as their content.
_OF_A_QUEUE = {"payload", "body", "data"}


class Transcript(Connector):
    roles = ("traces",)
    version = 2

    def recognises(self, file: File) -> bool:
        return any(map(_is_told, file._sample))

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        conversations = Conversations(ZoneInfo(file._zone))
        for row in _documents(file):
            conversations.read(*row)
        register(file._db, "told", pl.DataFrame(list(conversations.spans()), schema=COLUMNS))
        return file.sql(bundled_sql("spans", "transcript"))


def _is_told(row: Any) -> bool:
    keys = row.keys() if isinstance(row, dict) else set()
    # A session of Claude's may be killed before its first response is written.
    if {"type", "sessionId"} <= keys and ("parentUuid" in keys or row["type"] == "queue-operation"):
        return True
    return not _OF_A_SPAN & keys and any(
        message.requests or message.replies or (message.role != "user" and not _OF_A_QUEUE & keys)
        for message in messages_in(row)
    )


def _documents(file: File) -> Iterator[tuple[int | None, int | None, str, str | None]]:
    documents = file._db.execute(file.sql("select line, item, document, problem from documents").sql_query())
    while rows := documents.fetchmany(256):
        yield from rows
