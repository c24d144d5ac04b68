"""What the OpenAI Agents SDK's traces and spans give from `export()`."""

import re

import duckdb

from reconcile.connectors._base import Connector, bundled_sql
from reconcile.connectors._file import File


class OpenAIAgents(Connector):
    roles = ("traces",)
    resumable = True

    def recognises(self, file: File) -> bool:
        return re.search(rb'"object"\s*:\s*"trace(\.span)?"', file.head) is not None

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        return file.sql(bundled_sql("spans", "openai_agents"))
