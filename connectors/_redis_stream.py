"""Dumps of a Redis Stream: XRANGE as `redis-cli --json` prints it, or one {id, fields} object a line."""

import re

import duckdb

from reconcile.connectors._base import Connector, bundled_sql
from reconcile.connectors._file import File


class RedisStream(Connector):
    roles = ("messages", "tasks", "calls", "effects", "events")
    resumable = True

    def recognises(self, file: File) -> bool:
        match file.first if file.container in ("json", "jsonl") else None:
            case {"id": str(id), "fields": dict()} | [str(id), list() | dict()] | [[str(id), list() | dict()], *_]:
                return re.fullmatch(r"\d+-\d+", id) is not None
            case _:
                return False

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        return file.sql(bundled_sql("redis_stream"))
