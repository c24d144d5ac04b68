"""An audit holds only the tables that it still needs, and plans for no more memory than there is."""

from billing import double_charge

import reconcile
from reconcile._config import load_config
from reconcile._database import connect, fit_to_rows
from reconcile._period import choose_period
from reconcile._store.store import open_store
from reconcile.queries._runner import run_queries
from reconcile.queries._steps import STEPS, readers


def test_tables_go_once_no_step_needs_them(scene):
    double_charge(scene, "twice", 0)
    reconcile.ingest(scene.write())
    config = load_config(scene.folder / "reconcile.toml")
    with open_store(scene.folder / ".reconcile") as store, connect(store.scratch) as db:
        run_queries(db, config, store, choose_period(config.timezone, "2026-08"), [], lambda *_: None)
        left = {name for (name,) in db.execute("select table_name from duckdb_tables()").fetchall()}
        assert db.execute("select finding from case_facts").fetchall() == [("duplicate",)]
    assert not left & {"records", "spans", "executions", "logged_calls", "acts"}


def test_a_vast_store_spills_before_the_machine_is_full(tmp_path):
    def limit():
        return db.execute("select parse_formatted_bytes(current_setting('memory_limit'))").fetchall()[0][0]

    with connect(tmp_path) as db:
        most = limit()
        fit_to_rows(db, 10**11)
        assert 0.7 * most < limit() < most


def test_the_stored_rows_go_before_the_runs_are_built():
    """Held beside the spans, they raise an audit's peak by a quarter."""
    assert max(readers(STEPS)["records"]) < STEPS.index("runs/runs")
