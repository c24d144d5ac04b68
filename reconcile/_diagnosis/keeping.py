"""Writes an audit's file, unless the store has one with the same content."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path

import polars as pl

from reconcile._database import Database, literal
from reconcile._diagnosis.changes import CASES, changes
from reconcile._diagnosis.result import Audit
from reconcile._diagnosis.summary import Summary
from reconcile._errors import ReconcileError
from reconcile._store.audits import Audits
from reconcile._store.store import Store
from reconcile.queries._steps import PUBLISHED, comments

_TABLES = (*PUBLISHED, "findings")
_UNREADABLE = "The earlier audit of this period cannot be read, so what changed is unknown."


def keep(db: Database, summary: Summary, store: Store) -> Audit:
    """An identical rerun is the earlier audit, and so repeats the changes that that one reported."""
    audits, period, content = Audits(store.folder), summary["period"]["name"], _content_hash(db, summary)
    if kept := audits.latest(period):
        if kept.content == content and audits.is_whole(kept):
            return Audit(audits.make_latest(kept))
        try:
            earlier = Audit(audits.path(kept))
            summary["changes"] = (
                earlier.summary["changes"]
                if kept.content == content
                else changes(earlier.summary, earlier.sql(CASES), summary, pl.DataFrame(db.sql(CASES)))
            )
        except ReconcileError:
            summary["changes"] = [] if kept.content == content else [_UNREADABLE]
    draft = store.scratch / "audit.duckdb"
    save(db, summary, draft)
    return Audit(audits.keep(draft, period, content))


def save(db: Database, summary: Summary, path: Path) -> None:
    """Only the published tables: the rest would tie users to the steps of the queries."""
    db.execute("set force_compression = 'zstd'")  # trying each method on text takes three times as long
    [(count_rows,)] = db.execute("select (select count(*) from calls) + (select count(*) from effects)").fetchall()
    block_bytes = 1 << 14 if count_rows < 50_000 else 1 << 18  # small blocks make a small file, but are slower
    # Without a log, since nobody opens the file before it is whole.
    options = f"block_size {block_bytes}, recovery_mode no_wal_writes"
    db.execute(f"attach {literal(str(path))} as saved ({options}); use saved; begin")
    for table in _TABLES:
        db.execute(f"create table {table} as from memory.{table}; {comments(table)}")
    db.execute("create table summary as select ?::json as summary", [json.dumps(summary)])
    db.execute("comment on table summary is 'One row, which holds audit.json.'")
    db.execute("comment on column summary.summary is 'The audit''s totals, coverage and warnings'")
    db.execute("commit; checkpoint; use memory; detach saved")


def _content_hash(db: Database, summary: Summary) -> str:
    rows = [db.execute(f"select sum(hash(entry)) from {table} as entry").fetchall() for table in PUBLISHED]
    # DuckDB's hash is fast and weak, and what was found must not rest on it.
    rows.append(db.execute("select sum(digest(entry)) from findings as entry").fetchall())
    return hashlib.sha256(json.dumps([version("reconcile-audit"), summary, rows]).encode()).hexdigest()
