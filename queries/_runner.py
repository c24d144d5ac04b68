"""Runs the SQL files, as if in order. Each makes one table, or adds to `links`."""

from collections.abc import Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from graphlib import TopologicalSorter
from weakref import WeakSet

import duckdb

from reconcile._config import Config
from reconcile._database import Database, side_by_side, workers
from reconcile._period import Period
from reconcile._store.decisions import Decision
from reconcile._store.ingest import Progress
from reconcile._store.store import Store
from reconcile.queries._staging import prepare, stage
from reconcile.queries._steps import STEPS, TO_EXECUTIONS, prerequisites, readers, run
from reconcile.queries._window import is_clock_off, stage_period


def run_queries(
    db: Database,
    config: Config,
    store: Store,
    period: Period,
    decisions: Collection[Decision],
    progress: Progress,
    *,
    keeps_all: bool = False,
) -> None:
    """Leaves the tables that the diagnosis reads. The others go once they are spent, unless it `keeps_all`."""
    prepare(db, config, store, period, decisions)
    is_window = stage_period(db, config, store, period, progress)
    _run_all(db, _count_rows(db, is_window), progress, keeps_all)
    if is_window and is_clock_off(db):
        _clear(db)
        prepare(db, config, store, period, decisions)
        stage(db, config, store)
        _run_all(db, _count_rows(db, False), progress, keeps_all)


def run_reading(db: Database, config: Config, store: Store, period: Period, *, with_calls: bool = True) -> None:
    """Only as far as `records` and, where there are calls, their `payloads`. Nothing is linked."""
    prepare(db, config, store, period)
    stage(db, config, store)
    for step in TO_EXECUTIONS[:-1] if with_calls and config.having("traces", "calls") else TO_EXECUTIONS[:1]:
        run(db, step)


def _count_rows(db: Database, is_window: bool) -> int:
    query = "select count(*) from picked" if is_window else "select coalesce(sum(count_rows), 0) from parts"
    return int(db.execute(query).fetchall()[0][0])


def _clear(db: Database) -> None:
    for kind, name in db.execute("""
        select 'view', view_name from duckdb_views() where not internal
        union select 'table', table_name from duckdb_tables()
        union select if(function_type = 'macro', 'macro', 'macro table'), function_name
        from duckdb_functions() where not internal
    """).fetchall():
        db.execute(f"drop {kind} {name}")
    db.execute(f"set threads = {workers()}")


def _drop_spent(db: Database, awaited: dict[str, set[int]]) -> None:
    """Memory that is used again costs far less than fresh memory, or than spilling."""
    for table in [table for table, numbers in awaited.items() if not numbers]:
        db.execute(f"drop table if exists {table}")
        del awaited[table]


def _run_all(db: Database, count_rows: int, progress: Progress, keeps_all: bool) -> None:
    def run_apart(step: str) -> None:
        with db.cursor() as cursor:
            cursors.add(cursor)
            run(cursor, step)

    order = TopologicalSorter(dict(enumerate(prerequisites(STEPS))))
    order.prepare()
    awaited = {} if keeps_all else readers(STEPS)
    cursors: WeakSet[Database] = WeakSet()
    ready: list[int] = []
    running: dict[Future[None], int] = {}
    most = side_by_side(count_rows)
    with ThreadPoolExecutor(most) as pool:
        try:
            for done in range(len(STEPS)):
                progress("Linking and counting", done, len(STEPS))
                ready = sorted([*ready, *order.get_ready()])
                if most == 1:  # a step that has begun would keep the tables in memory until it ends
                    _drop_spent(db, awaited)
                while ready and len(running) < most:
                    running[pool.submit(run_apart, STEPS[ready[0]])] = ready[0]
                    del ready[0]
                _drop_spent(db, awaited)
                finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
                finished.result()
                order.done(number := running.pop(finished))
                for numbers in awaited.values():
                    numbers.discard(number)
        except BaseException:
            for cursor in list(cursors):
                with suppress(duckdb.Error):
                    cursor.interrupt()
            raise
    _drop_spent(db, awaited)
