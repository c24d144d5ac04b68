"""CSV, JSON, JSON Lines and Parquet whose columns the user maps."""

import re

import duckdb

from reconcile._database import pointer
from reconcile._schema import ROLES
from reconcile.connectors._base import Connector
from reconcile.connectors._file import File
from reconcile.connectors._xlsx import TIME

_ID = re.compile(r"(?i:(^|[_ .-])id)$|[a-z]I[dD]$")


class Plain(Connector):
    roles = tuple(role for role in ROLES if role != "traces")
    resumable = True

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        rows = "documents"
        if (key := _list_key(file)) is not None:
            file._page([key])
            with_log = "json_merge_patch(element, json_object('log', log))" if "log" in file.first else "element"
            rows = f"""(
                select line, (row_number() over ())::integer as item, problem,
                    coalesce(try({with_log}::varchar), element) as document
                from (
                    select line, problem, try(document->'log') as log,
                        unnest(coalesce(try((document->{pointer(key)})::varchar::json[]::varchar[]), [document]))
                            as element
                    from documents
                )
            )"""
        return file.sql(f"""
            select line, item, document as record,
                coalesce(problem, case when not starts_with(ltrim(document), '{{') then 'not a JSON object' end)
                    as problem
            from {rows}
        """)


def _list_key(file: File) -> str | None:
    """The key of the rows in a wrapper such as {"orders": [...]}.

    A wrapper has no id of its own. Where there are several, as pages, they have no time either.
    """
    first = file.first
    if file.container not in ("json", "jsonl") or not isinstance(first, dict) or any(map(_ID.search, first)):
        return None
    lists = [key for key, value in first.items() if isinstance(value, list) and all(isinstance(v, dict) for v in value)]
    is_timed = any(re.search(TIME, str(value)) for key, value in first.items() if key not in (*lists, "log"))
    if len(lists) != 1 or (is_timed and len(file._sample) > 1):
        return None
    return str(lists[0])
