"""Runs the SQL files, as if in order. Each makes one table, or adds to `links`."""

import re
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from graphlib import TopologicalSorter
from weakref import WeakSet

import duckdb

from reconcile._config import Config
from reconcile._database import Database, literal, workers
from reconcile._period import Period
from reconcile._store.decisions import Decision
from reconcile._store.ingest import Progress
from reconcile._store.store import Store
from reconcile.queries._staging import settings, stage
from reconcile.queries._steps import prerequisites, statements_of, text_of

PUBLISHED = ("tasks", "calls", "effects", "lineage", "daily", "trend", "bridge", "events", "rejected", "timeline")
_FEW_ROWS = 50_000
_SIDE_BY_SIDE = 3
_UP_TO_PAYLOADS = """
    read/spans read/resources read/messages read/deliveries runs/descent runs/span_tree runs/tool_spans runs/payloads
"""
_STEPS = {
    "read": """
        records spans resources messages deliveries expectations target_sightings target_records target_names
        lifecycle_events first_rows
    """,
    "runs": """
        descent span_tree runs tool_spans payloads executions run_tasks turns copies logged_calls processes task_runs
        habits task_processes task_lives
    """,
    "link": """
        effect_keys id_links clocks shifted_effects call_windows links_by_id links_by_key links_in_span loose_ends wants
        links_by_time links_by_time links_by_time links_to_tasks links_to_tasks links_landing_late links_of_leftovers
        links_by_window links_near_calls links_off_clock strays
    """,
    "fork": "acts operations relatives witnesses pairs forks",
    "count": "unmet_expectations silences call_outcomes found bridge_entries prices cases cited",
    "assess": "bad_rows source_days gaps bugs protection clues remarks",
    "publish": f"macros {' '.join(PUBLISHED)} case_facts",
}


def run_queries(
    db: Database, config: Config, store: Store, period: Period, decisions: Iterable[Decision], progress: Progress
) -> None:
    _prepare(db, config, store, period, decisions)
    _run_all(db, tuple(f"{folder}/{name}" for folder, names in _STEPS.items() for name in names.split()), progress)


def run_reading(db: Database, config: Config, store: Store, period: Period) -> None:
    """Only as far as `records` and, where there are calls, their `payloads`. Nothing is linked."""
    _prepare(db, config, store, period, [])
    run(db, "read/records")
    if config.having("traces", "calls"):
        for step in _UP_TO_PAYLOADS.split():
            run(db, step)


def _prepare(db: Database, config: Config, store: Store, period: Period, decisions: Iterable[Decision]) -> None:
    if sum(part.count_rows for part in store.parts) < _FEW_ROWS:
        db.execute("set threads = 1")  # sharing out so little costs more than it saves
    # A join by a nested loop is quadratic, and DuckDB chooses one wherever it guesses that there are few rows.
    db.execute("set global asof_loop_join_threshold = 0")
    settings(db, config, period)
    run(db, "macros")
    run(db, "read/values")
    stage(db, config, store, decisions)


def _run_all(db: Database, steps: tuple[str, ...], progress: Progress) -> None:
    """Planning a query takes one core, and so do many of its stages, so steps run side by side where they can."""

    def run_apart(step: str) -> None:
        with db.cursor() as cursor:
            cursors.add(cursor)
            run(cursor, step)

    order = TopologicalSorter(dict(enumerate(prerequisites(steps))))
    order.prepare()
    cursors: WeakSet[Database] = WeakSet()
    ready: list[int] = []
    running: dict[Future[None], int] = {}
    most = min(workers(), _SIDE_BY_SIDE)
    with ThreadPoolExecutor(most) as pool:
        try:
            for done in range(len(steps)):
                progress("Linking and counting", done, len(steps))
                ready = sorted([*ready, *order.get_ready()])
                while ready and len(running) < most:
                    running[pool.submit(run_apart, steps[ready[0]])] = ready[0]
                    del ready[0]
                finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
                finished.result()
                order.done(running.pop(finished))
        except BaseException:
            for cursor in list(cursors):
                with suppress(duckdb.Error):
                    cursor.interrupt()
            raise


def run(db: Database, step: str) -> None:
    try:
        for statement in statements_of(step):
            if statement.condition is None or db.execute(f"select 1 from ({statement.condition}) limit 1").fetchall():
                db.execute(statement.parsed)
    except duckdb.Error as error:
        error.add_note(f"in queries/{step}.sql")
        raise


def comments(table: str) -> str:
    """Statements that give a published table, and each of its columns, the comment that its SQL file has."""
    text = text_of(f"publish/{table}")
    about = " ".join(text.partition("create table")[0].replace("-- ", "").split())
    columns = re.findall(r"(\w+),  -- (.+)", text)
    return f"comment on table {table} is {literal(about)};" + "".join(
        f'comment on column {table}."{column}" is {literal(comment)};' for column, comment in columns
    )
