"""Runs the SQL files, as if in order. Each makes one table, or adds to `links`."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from reconcile._config import Config
from reconcile._database import Database, side_by_side, workers
from reconcile._meanwhile import as_finished
from reconcile._period import Period
from reconcile._store.decisions import Decision
from reconcile._store.ingest import Progress
from reconcile._store.store import Store
from reconcile.queries._agenda import Agenda
from reconcile.queries._staging import prepare, stage
from reconcile.queries._steps import STEPS, TO_EXECUTIONS, run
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


def _run_all(db: Database, count_rows: int, progress: Progress, keeps_all: bool) -> None:
    def work(cursor: Database) -> None:
        for number in agenda:
            run(cursor, STEPS[number])
            spent = agenda.finish(number)
            # Memory that is used again costs far less than fresh memory, or than spilling.
            for table in () if keeps_all else spent:
                cursor.execute(f"drop table if exists {table}")

    agenda = Agenda(STEPS)
    with ExitStack() as stack:
        cursors = [stack.enter_context(db.cursor()) for _ in range(side_by_side(count_rows))]
        pool = stack.enter_context(ThreadPoolExecutor(len(cursors)))
        try:
            working = [pool.submit(work, cursor) for cursor in cursors]
            for worker in as_finished(working, lambda: progress("Linking and counting", len(agenda.done), len(STEPS))):
                worker.result()
        except BaseException:
            agenda.close()
            for cursor in cursors:
                cursor.interrupt()
            raise
