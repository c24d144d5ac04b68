"""The tables of LangGraph's PostgresSaver. Prompts and values are read here, and go no further."""

from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import Any
from urllib.parse import SplitResult

from reconcile._config import Source
from reconcile._config.live import Live
from reconcile._errors import ReconcileError
from reconcile._live import postgres
from reconcile._live.feed import BrokenOff, Cursor, Feed, Page, extra
from reconcile._live.secrets import reason, secret_url
from reconcile.connectors._checkpoints.model import Checkpoint, Thread, Write, mapping
from reconcile.connectors._checkpoints.rows import rows_of
from reconcile.connectors._checkpoints.values import Value

_ROWS_AT_ONCE = 20
_THREADS_AT_ONCE = 5000
_GREGORIAN_SECONDS = -datetime(1582, 10, 15, tzinfo=UTC).timestamp()

_THREADS = """
    select distinct thread_id from checkpoints
    where (%(after)s::text is null or thread_id > %(after)s) and checkpoint_id collate "C" >= %(since)s
    order by thread_id limit %(limit)s
"""
# A value that has not changed since the parent is not sent again.
_CHECKPOINTS = """
    select
        own.checkpoint_ns, own.checkpoint_id, own.parent_checkpoint_id, own.metadata - 'writes', own.checkpoint,
        array(
            select array[convert_to(channel, 'UTF8'), convert_to(type, 'UTF8'), case
                when parent.checkpoint->'channel_versions'->>channel is distinct from version then coalesce(blob, '')
            end]
            from jsonb_each_text(own.checkpoint->'channel_versions') as versions(channel, version)
            join checkpoint_blobs as blobs using (channel, version)
            where (blobs.thread_id, blobs.checkpoint_ns) = (own.thread_id, own.checkpoint_ns) and type <> 'empty'
        ),
        array(
            select array[
                convert_to(task_id::text, 'UTF8'), convert_to({path}, 'UTF8'), convert_to(channel, 'UTF8'),
                convert_to(coalesce(type, ''), 'UTF8'), blob
            ]
            from checkpoint_writes as writes
            where (writes.thread_id, writes.checkpoint_ns, writes.checkpoint_id)
                = (own.thread_id, own.checkpoint_ns, own.checkpoint_id)
            order by task_id, idx
        )
    from checkpoints as own
    left join checkpoints as parent
        on (parent.thread_id, parent.checkpoint_ns, parent.checkpoint_id)
            = (own.thread_id, own.checkpoint_ns, own.parent_checkpoint_id)
        and parent.checkpoint_id collate "C" < own.checkpoint_id
    where own.thread_id = %s
    order by own.checkpoint_id collate "C"
"""
_HAS_PATHS = "select from pg_attribute where attrelid = 'checkpoint_writes'::regclass and attname = 'task_path'"


class LangGraph(Feed):
    """A thread is read again whole if it has a checkpoint from `overlap` before the last fetch, or later."""

    format = "langgraph"

    def __init__(self, source: Source, live: Live, place: str) -> None:
        super().__init__(source, live, place)
        self._url = secret_url(live.url_env, place, *postgres.SCHEMES)
        self.origin = f"{postgres.origin_of(self._url)}?{self._url.query}"

    def pages(self, cursor: Cursor, began: float) -> Generator[Page, None, None]:
        fix = f"Check the server, and the URL in {self.live.url_env}."
        for thread_id, rows in read_threads(self._url, self.place, fix, cursor.get("start", 0), cursor.get("after")):
            yield Page(rows, cursor | {"after": thread_id})
        yield Page([], {"start": began - self.live.overlap}, (0, began))


def read_threads(
    url: SplitResult, place: str, fix: str, since: float = 0, after: str | None = None
) -> Iterator[tuple[str, list[str]]]:
    """Each thread's id and rows. Each is read in a transaction of its own, since a long one holds up vacuum."""
    psycopg = extra("psycopg", "postgres", place)
    try:
        connection = postgres.connect(psycopg, url)
    except (psycopg.Error, ValueError) as error:
        raise BrokenOff(place, reason(error), fix) from None
    connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
    try:
        with closing(connection):
            query = _CHECKPOINTS.format(path="task_path" if connection.execute(_HAS_PATHS).rowcount else "''")
            asked = {"since": _first_id(since), "after": after, "limit": _THREADS_AT_ONCE}
            while thread_ids := [thread_id for (thread_id,) in connection.execute(_THREADS, asked)]:
                for thread_id in thread_ids:
                    connection.rollback()
                    yield thread_id, _rows(connection, query, thread_id)
                asked["after"] = thread_ids[-1]
    except psycopg.Error as error:
        if postgres.is_lost(error):
            raise BrokenOff(place, reason(error), fix) from None
        words = " ".join(error.diag.message_primary.split())[:200]
        fix = (
            "It needs SELECT on the tables that PostgresSaver writes, with their history. "
            "For another schema, add ?options=-csearch_path%3DNAME to the URL."
        )
        raise ReconcileError(place, f"its LangGraph checkpoints cannot be read ({words})", fix) from None


def _rows(connection: Any, query: str, thread_id: str) -> list[str]:
    parents = "select checkpoint_ns, parent_checkpoint_id from checkpoints where thread_id = %s"
    children = Counter(connection.execute(parents, [thread_id]))
    with closing(connection.cursor("reconcile", binary=True)) as found:
        found.itersize = _ROWS_AT_ONCE
        checkpoints = (_checkpoint(*row) for row in found.execute(query, [thread_id]))
        return list(rows_of(Thread(thread_id, children, checkpoints)))


def _checkpoint(
    namespace: str, id: str, parent_id: str | None, metadata: Any, whole: Any, blobs: list[Any], writes: list[Any]
) -> Checkpoint:
    head = mapping(whole)
    values = {name: Value.of(value) for name, value in mapping(head.pop("channel_values", None)).items()}
    values |= {name.decode(): Value(kind.decode(), raw) for name, kind, raw in blobs if raw is not None}
    return Checkpoint(
        *(namespace, id, parent_id, mapping(metadata), head, values),
        [
            Write(task_id.decode(), path.decode(), channel.decode(), Value(kind.decode(), raw or b""))
            for task_id, path, channel, kind, raw in writes
        ],
        frozenset(name.decode() for name, _, raw in blobs if raw is None),
    )


def _first_id(seconds: float) -> str:
    """Checkpoints' ids are UUIDs of version 6, which sort by time."""
    return f"{int((seconds + _GREGORIAN_SECONDS) * 1e7):015x}"[:8] if seconds > 0 else ""
