"""Steps run as if in order, and a statement is skipped only where it would have written nothing."""

import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import duckdb
import pytest

from reconcile.queries import _runner, _steps
from reconcile.queries._agenda import Agenda


def test_a_table_that_is_left_empty_is_the_one_that_its_query_makes(bare, monkeypatch):
    def both(db, statement):
        make_empty(db, statement)
        if made := _steps._ELSE_EMPTY.search(statement.query):
            table, query = made.groups()
            assert db.execute(f"create or replace temp table truly as {query}").fetchall() == [(0,)], table
            assert db.execute("describe truly").fetchall() == db.execute(f"describe {table}").fetchall(), table
            seen.add(table)

    make_empty, seen = _steps._make_empty, set()
    monkeypatch.setattr(_steps, "_make_empty", both)
    bare.effect("ch-A", "A", 1.5)
    bare.audit()
    bare.healthy("A", 0, has_effect=False)
    bare.audit()
    assert {"executions", "forks", "cases", "run_offers", "prices"} <= seen


def test_the_largest_tables_are_spent_before_linking_begins():
    """One later mention of the spans would keep them in memory, and add a fifth to a large audit's peak."""
    readers, linking = _steps.readers(_steps.STEPS), _steps.STEPS.index("link/id_links")
    largest = ("records", "spans", "ancestors", "executions", "model_spans")
    assert [table for table in largest if max(readers[table]) >= linking] == []
    assert max(readers["spans"]) < _steps.STEPS.index("runs/turns")


def test_steps_side_by_side_wait_for_what_they_read_and_spend_each_table_once():
    def work():
        for number in agenda:
            assert _steps.prerequisites(_steps.STEPS)[number] <= agenda.done
            taken.append(number)
            time.sleep(0.001 * (number % 3))
            for table in agenda.finish(number):
                assert readers[table] <= agenda.done
                spent.append(table)

    agenda, readers, taken, spent = Agenda(_steps.STEPS), _steps.readers(_steps.STEPS), [], []
    with ThreadPoolExecutor(3) as pool:
        workers = [pool.submit(work) for _ in range(3)]
        wait(workers, return_when=FIRST_EXCEPTION)
        agenda.close()
    assert [worker.exception() for worker in workers] == [None] * 3
    assert (sorted(taken), sorted(spent)) == (list(range(len(_steps.STEPS))), sorted(readers))


def test_a_step_that_fails_ends_the_threads_that_wait_for_it(scene, monkeypatch):
    def run(db, step):
        if step == "read/records":
            db.execute("select error('the first fault')")

    monkeypatch.setattr(_runner, "run", run)
    monkeypatch.setattr(_runner, "side_by_side", lambda _: 3)
    with pytest.raises(duckdb.Error, match="the first fault"):
        scene.audit()
