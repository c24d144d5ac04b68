"""A statement is skipped only where it would have written nothing."""

from reconcile.queries import _steps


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
