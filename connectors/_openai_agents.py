"""What the OpenAI Agents SDK's traces and spans give from `export()`."""

import re

from reconcile.connectors._base import SpanQuery, bundled_sql
from reconcile.connectors._file import File


class OpenAIAgents(SpanQuery):
    version = 3

    def recognises(self, file: File) -> bool:
        return re.search(rb'"object"\s*:\s*"trace(\.span)?"', file.head) is not None

    def _query(self, file: File) -> str:
        return bundled_sql("spans", "openai_agents")
