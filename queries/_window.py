"""Where a store holds far more than the period, only the rows that bear on the period are linked."""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from typing import Any

import duckdb

from reconcile._config import Config
from reconcile._database import Database, connect, insert_rows, literal, open_read_only
from reconcile._period import Period
from reconcile._store.audits import Audits, Kept
from reconcile._store.ingest import Progress
from reconcile._store.store import Store
from reconcile.queries._index import open_index
from reconcile.queries._staging import audited_parts, prepare, stage, timestamp
from reconcile.queries._steps import run

MANY_ROWS = 100_000
"""Fewer rows than this cost no more to link than to leave out."""
_SAMPLE_ROWS = 64
_RECALLED = 24  # the latest audits, of any period, that may show a decided case to be of this one


def is_large(config: Config, store: Store) -> bool:
    return sum(part.count_rows for part in audited_parts(config, store).values()) >= MANY_ROWS


def stage_period(db: Database, config: Config, store: Store, period: Period, progress: Progress) -> bool:
    """Whether it staged a window, and not all of the store."""
    # From the first of a month, so that the trend has that month whole.
    months = replace(period, start=period.start.replace(day=1, hour=0, minute=0, second=0, microsecond=0))
    if not (is_large(config, store) and _is_mostly_elsewhere(config, store, months)):
        stage(db, config, store)
        return False
    open_index(db, config, store, progress)
    db.execute(f"create or replace macro linked_since() as {timestamp(months.start)}")
    run(db, "window/picked")
    db.execute("create or replace macro is_picked(place) as hash(place) in (select place_no from picked)")
    numbers = [number for (number,) in db.execute("select distinct part_no from picked order by all").fetchall()]
    stage(db, config, store, numbers, "is_picked(place) or place.part_no in (from respelt_parts)")
    _recall(db, Audits(store.folder), period)
    return True


def is_clock_off(db: Database) -> bool:
    """Once linked: whether a target's clock is so far off that the rows around a call may not hold its effects."""
    return bool(db.execute("from clocks where abs(offset_seconds) > epoch(close_in_time())").fetchall())


def _is_mostly_elsewhere(config: Config, store: Store, period: Period) -> bool:
    """Judged by evenly spaced rows, since a record's time takes as long to read as the rest of it."""
    parts = audited_parts(config, store)
    numbers, starts = list(parts), [0, *accumulate(part.count_rows for part in parts.values())]
    sample = []
    for position in range(0, starts[-1], starts[-1] // _SAMPLE_ROWS + 1):
        at = bisect_right(starts, position) - 1
        sample.append((numbers[at], position - starts[at]))
    rows = ", ".join(str(row) for _, row in sample)
    with connect(store.scratch) as db:
        prepare(db, config, store, period)
        is_sampled = f"row_no in ({rows}) and (place.part_no, row_no) in ({', '.join(map(str, sample))})"
        stage(db, config, store, sorted({number for number, _ in sample}), is_sampled)
        run(db, "read/records")
        [(is_elsewhere,)] = db.execute("""
            select count_if(moment not between period_start() - margin() and period_end() + margin()) > 0.4 * count(*)
            from (select happened_at as moment from records union all select started_at from mapped_spans)
        """).fetchall()
    return bool(is_elsewhere)


def _recall(db: Database, audits: Audits, period: Period) -> None:
    """What other months hold is known only from their own audits."""
    kept = audits.listed()
    last = period.end.year * 12 + period.end.month - 1
    for name in (f"{month // 12}-{month % 12 + 1:02}" for month in range(last - 12, last)):
        latest = [each for each in kept if each.period == name][:1]
        insert_rows(db, "audited_trend", _rows(audits, latest, f"from trend where month = {literal(name + '-01')}"))
    if db.execute("from decided limit 1").fetchall():
        earlier = [each for number, each in enumerate(kept) if number < _RECALLED or each.period == period.name]
        within = f"epoch(time) >= {period.start.timestamp()} and epoch(time) < {period.end.timestamp()}"
        own = [case_id for (case_id,) in _rows(audits, earlier, f"select case_id from findings where {within}")]
        query = "insert into cases_elsewhere select case_id from decided where case_id not in ?::varchar[]"
        db.execute(query, [own])


def _rows(audits: Audits, kept: Collection[Kept], query: str) -> Iterator[tuple[Any, ...]]:
    for each in kept:
        with suppress(duckdb.Error), open_read_only(audits.path(each)) as audit:
            yield from audit.execute(query).fetchall()
