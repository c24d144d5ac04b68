"""The tables of LangGraph's SqliteSaver."""

import sqlite3
from collections import Counter
from collections.abc import Iterator

from reconcile.connectors._checkpoints.model import Checkpoint, Thread, Write, mapping
from reconcile.connectors._checkpoints.values import Value, split

_KEY = "thread_id = ? and checkpoint_ns = ? and checkpoint_id = ?"


def threads(db: sqlite3.Connection) -> Iterator[Thread]:
    """Each in a transaction of its own, since a long one would hold up the agent."""
    columns = {name for _, name, *_ in db.execute("pragma table_info(writes)")}
    path = "task_path" if "task_path" in columns else "''"
    writes = f"select task_id, {path}, channel, type, value from writes where {_KEY} order by task_id, idx"
    db.execute("begin")
    following = db.execute("select min(thread_id) from checkpoints").fetchall()
    while (thread_id := following[0][0]) is not None:
        query = "select checkpoint_id, checkpoint_ns, parent_checkpoint_id from checkpoints where thread_id = ?"
        index = sorted(db.execute(query, [thread_id]), key=lambda row: str(row[0]))
        if not index:
            raise sqlite3.DatabaseError("a thread's id is damaged")
        children = Counter((str(namespace), str(parent) if parent else None) for _, namespace, parent in index)
        yield Thread(str(thread_id), children, (_checkpoint(db, writes, thread_id, *row) for row in index))
        db.execute("rollback")
        db.execute("begin")
        following = db.execute("select min(thread_id) from checkpoints where thread_id > ?", [thread_id]).fetchall()


def _checkpoint(
    db: sqlite3.Connection, writes: str, thread_id: str, id: str, namespace: str, parent: str | None
) -> Checkpoint:
    key = thread_id, namespace, id
    found = db.execute(f"select type, checkpoint, metadata from checkpoints where {_KEY}", key).fetchone()
    kind, whole, metadata = found or (None, None, None)
    head, values = split(_value(kind, whole)) or ({}, {})
    return Checkpoint(
        *(str(namespace), str(id), str(parent) if parent else None),
        *(mapping(_value("json", metadata).outline), head, values),
        [
            Write(str(task_id), str(path or ""), str(channel), _value(kind, raw))
            for task_id, path, channel, kind, raw in db.execute(writes, key)
        ],
    )


def _value(kind: object, raw: object) -> Value:
    return Value(str(kind), raw if isinstance(raw, bytes) else str(raw or "").encode())
