"""A store that holds far more than the period: its audit links a window, and finds what linking all of it would."""

import json
import shutil
import subprocess
import sys

import duckdb
import polars as pl
import pytest
from billing import double_charge
from scene import DAY, Scene, found

import reconcile
from reconcile._api import run_audit
from reconcile._config import load_config
from reconcile._diagnosis.reruns import inputs_hash
from reconcile._period import choose_period
from reconcile._store.store import open_store
from reconcile.queries import _window
from reconcile.queries._steps import PUBLISHED
from reconcile.sample_data._conditions import Conditions
from reconcile.sample_data._scenario import Scenario
from reconcile.sample_data._simulate import simulate

TABLES = [table for table in (*PUBLISHED, "findings") if table != "trend"]
INDEX = ".reconcile/cache/index-*/*.parquet"


@pytest.fixture
def large(monkeypatch):
    """From here on, any store counts as large."""
    return lambda: monkeypatch.setattr(_window, "MANY_ROWS", 0)


def months(audit):
    return audit.sql("select distinct month(month) as month from trend order by all")["month"].to_list()


def test_a_window_finds_what_the_whole_store_does(tmp_path, large):
    scenario = Scenario(requests=1200, start="2026-04-01", end="2026-11-01", fault_rate=0.2)
    simulate(tmp_path, scenario, Conditions())
    whole = reconcile.audit("2026-08", tmp_path / "reconcile.toml")
    large()
    window = reconcile.audit("2026-08", tmp_path / "reconcile.toml", store=tmp_path / "other")

    assert (months(whole), months(window)) == ([4, 5, 6, 7, 8], [8])
    assert whole.findings.height > 20
    assert window.summary == whole.summary
    for table in TABLES:
        assert window.sql(f"from {table}").equals(whole.sql(f"from {table}")), table


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    """A year of healthy traffic, and cases of August whose other rows are months away."""
    scene = Scene(tmp_path_factory.mktemp("year")).background().unique().expecting()
    scene.event("start", -230 * DAY)
    for day in range(-220, 130, 3):
        scene.healthy(f"day{day}", day * DAY + 7000, worker="w8:808")

    def order(message, name, at, request=None, returns=None):
        scene.message(message, at, request=request, orders=[name])
        scene.task(message, at, ack=at + 4).run(end=at + 3.5).turn(at + 1).call(name, at + 1.1, at + 2, returns=returns)

    scene.healthy("january", -200 * DAY)
    order("again", "january", 0, returns="ch-again")
    scene.effect("ch-again", "january", 1.5)
    scene.healthy("march", -150 * DAY)
    order("absorbed", "march", 100, returns="ch-march")
    scene.healthy("may", -90 * DAY)
    scene.message("expected", 200, orders=["may"])
    scene.task("expected", 200, ack=204).run(end=203)
    scene.message("waiting", 300, orders=["late"])
    scene.task("waiting", 80 * DAY, ack=80 * DAY + 4).run(end=80 * DAY + 3).call("late", 80 * DAY + 1, 80 * DAY + 2)
    scene.effect("ch-late", "late", 80 * DAY + 1.5)
    double_charge(scene, "june", -60 * DAY)
    scene.write()
    (scene.folder / "effects.old.csv").write_text("effect_id,order,time\nch-old,old,2025-11-01 12:00\nch-torn,torn,\n")
    return scene.folder


@pytest.fixture
def config(year, tmp_path):
    return shutil.copytree(year, tmp_path / "year") / "reconcile.toml"


AUGUST = ["duplicate ch-again input_duplicate resubmitted certain", "absorbed_repeat march"]


def test_rows_of_other_months_are_fetched_by_key(config, large):
    large()
    august = reconcile.audit("2026-08", config)
    assert (found(august), august.summary["warnings"], months(august)) == (AUGUST, [], [8])
    assert august.findings["original_effect_id"][0] == "ch-january"
    assert august.summary["bridge"]["not_delivered"] == 0


def test_other_months_are_known_from_their_own_audits(config, large, cli):
    large()
    june = reconcile.audit("2026-06", config)
    decision = {"time": "2026-07-01", "case_id": june.findings["case_id"][0], "decision": "refunded"}
    line = json.dumps({"version": 1, **decision, "note": None, "user": None})
    (config.parent / ".reconcile/decisions.jsonl").write_text(line + "\n")
    august = reconcile.audit("2026-08", config)
    assert august.sql("select month(month), duplicates from trend").rows() == [(6, 1), (8, 1)]
    assert august.summary["warnings"] == []


def test_an_ingest_indexes_what_is_new_and_a_damaged_index_is_made_again(config, large):
    large()
    reconcile.ingest(config)
    [earlier] = config.parent.glob(INDEX)
    (config.parent / "effects.new.csv").write_text("effect_id,order,time\nch-stray,stray,2026-08-10 12:30\n")
    size = earlier.stat().st_size
    reconcile.ingest(config)
    [index] = config.parent.glob(INDEX)
    assert index.stat().st_size > size
    pl.read_parquet(index).with_columns(keys=pl.col("keys").list.head(0)).write_parquet(index)
    assert found(reconcile.audit("2026-08", config)) == [*AUGUST, "orphan_effect ch-stray"]


def traffic(scene, until=100, clock=0):
    """A healthy request on every third day."""
    for day in range(-100, until, 3):
        scene.healthy(f"day{day}", day * DAY + 7000, has_effect=False)
        scene.effect(f"ch-day{day}", f"day{day}", day * DAY + 7001.5 + clock)
    return scene


def work(scene, message, order, at, worker="w1:101", **call):
    return scene.task(message, at, at + 4, worker).run(end=at + 3.5).turn(at + 1).call(order, at + 1.1, at + 2, **call)


def test_a_ledgers_refund_of_another_month_is_seen(bare, large):
    scene = traffic(bare).without("events")
    double_charge(scene, "A", 0)
    double_charge(scene, "B", 100)
    for order, day in (("A", 61), ("other", 64)):
        scene.effect(f"back-{order}", order, day * DAY, amount="-10.00")
    large()
    audit = scene.audit()
    assert found(audit) == ["possible_duplicate A-2 timeout_retry likely", "duplicate B-2 timeout_retry certain"]
    assert (audit.summary["warnings"], months(audit)) == ([], [8])


def test_every_tie_to_another_time_is_followed(bare, large):
    scene = traffic(bare).without("events")
    for name, sent, taken in (("first", -61 * DAY, -55 * DAY), ("second", -49 * DAY, 0)):
        scene.message(name, sent, request="waited")
        work(scene, name, "A", taken, "w3:303", returns=name)
        scene.effect(name, "A", taken + 1.5)
    for name, at in (("traced", -40 * DAY), ("keyed", -34 * DAY), ("asked", -31 * DAY), ("approved", 2000)):
        scene.message(name, at)
    run = work(scene, "traced", "B", -40 * DAY, error="timeout")
    scene.effect("traced", "B", 500, traceparent=run.traceparent())
    work(scene, "keyed", "C", -34 * DAY, error="timeout", id="call_Zx81kQp0")
    scene.effect("keyed", "C", 900, idempotency_key="call_Zx81kQp0")
    work(scene, "asked", "D", -31 * DAY, error="GraphInterrupt", id="call_1")
    scene.effect("asked", "D", -31 * DAY + 1.5)
    scene.task("approved", 2000, ack=2004).run(end=2003).call("D", 2001, 2002, id="call_1", returns="approved")
    scene.effect("approved", "D", 2001.5)
    scene.message("again", 3000)
    scene.task("again", 3000, worker="w2:202").run(end=3003).turn(3001).call("E", 3001.1, 3002, returns="once")
    work(scene, "again", "E", 3600, returns="again")
    scene.effect("once", "E", 3001.5)
    scene.effect("again", "E", 3601.5)
    scene.healthy("outlived", 70 * DAY, worker="w2:202")
    # One torn row is of another year, and no gap. The other may be the effect of the month's last call.
    scene.healthy("midnight", 21.5 * DAY - 1.2, has_effect=False)
    config, header = scene.write(), "effect_id,order,time,amount,currency\n"
    (scene.folder / "effects.old.csv").write_text(header + "a,a,2025-09-01 05:00:00,10.00,EUR\nsecond,A,,,\n")
    (scene.folder / "effects.new.csv").write_text(header + "c,c,2026-09-01 05:00:00,10.00,EUR\n,ch-midnight,,,\n")
    large()
    audit = reconcile.audit("2026-08", config)
    assert (audit.sql("from rejected").height, audit.summary["tools"]["charge"]["bridge"]["unverified"]) == (0, -1)
    assert found(audit) == [
        "duplicate second input_duplicate resubmitted certain",
        "unacknowledged_effect traced",
        "unacknowledged_effect keyed",
        "duplicate approved restart_replay approval_resume certain",
        "duplicate again input_duplicate redelivered certain",
    ]


def test_a_target_whose_clock_is_hours_off_hides_no_duplicate(bare, large):
    scene = traffic(bare, clock=5 * 3600)
    del scene.tool["returns"]
    scene.message("m", -40 * DAY)
    for name, at in (("original", -40 * DAY), ("repeat", 0)):
        work(scene, "m", "A", at)
        scene.effect(name, "A", at + 1.5 + 5 * 3600)
    large()
    assert scene.found() == ["duplicate repeat input_duplicate redelivered likely"]


def test_the_later_calls_of_a_rare_tool_show_that_its_export_is_cut_off(bare, large):
    scene = traffic(bare, until=0)
    for day in (1, 4, 7, 10):
        scene.healthy(f"late{day}", day * DAY, has_effect=False)
    large()
    audit = scene.audit(None, start="2026-08-11", end="2026-08-11")
    assert (found(audit), audit.verdict) == ([], "incomplete")


def test_rows_of_other_times_show_how_a_source_is_read(bare, large):
    """January alone has match values, a day above 12, a decimal comma, and a refund that is no flag."""
    config = bare.without("messages", "tasks", "traces", "events").write()
    files = {
        "a": 'a,,"09/09/2026 05:00",10,0\nb,,01/08/2026 05:00,1.250,1\n',
        "b": 'c,C,25/01/2026 05:00,"12,50",0\nd,D,26/01/2026 05:00,10,5\ne,,27/01/2026 05:00,10,0\n',
        "c": "f,,10/10/2026 05:00,10,0\ng,,02/08/2026 05:00,10,0\n",
    }
    large()
    for name, rows in files.items():
        (bare.folder / f"effects.{name}.csv").write_text("effect_id,order,time,amount,reversed\n" + rows)
        reconcile.ingest(config)
    effects = reconcile.audit("2026-08", config).sql("select effect_id, amount, reversed_amount from effects")
    assert effects.rows() == [("b", 1250, 1), ("g", 10, 0)]


def test_an_audit_runs_again_only_if_an_input_has_changed(scene, monkeypatch):
    def is_linked():
        told, config = set(), load_config(path)
        period = choose_period(config.timezone, "2026-08")
        run_audit(config, period, path.parent / ".reconcile", lambda doing, *_: told.add(doing))
        return "Linking and counting" in told

    path = scene.write()
    assert [is_linked(), is_linked()] == [True, False]
    path.write_text(path.read_text() + "unique = true\n")
    assert is_linked()
    with open_store(path.parent / ".reconcile") as store:
        before = inputs_hash(load_config(path), store)
        monkeypatch.setattr(duckdb, "__version__", "9.0.0")
        assert inputs_hash(load_config(path), store) != before


ENDLESS = """
import signal, threading, time
from reconcile._cli import main
from reconcile._store import jobs
from reconcile.queries import _runner

def endless(*_):
    signal.siginterrupt(signal.SIGINT, False)  # as Polars does when it is imported
    time.sleep(0.2)
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    threading.Event().wait()

{work} = endless
jobs.workers = _runner.side_by_side = lambda *_: 1
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


@pytest.mark.parametrize("work", ["jobs.read_part", "_runner.run"])
def test_ctrl_c_does_not_wait_for_a_file_to_be_read_or_for_the_queries(scene, work):
    command = [sys.executable, "-c", ENDLESS.format(work=work), "explain", "bg0", "--config", scene.write()]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (130, "")


@pytest.mark.parametrize("where", ['{ env = "live" }', '{ env = { not = "test" } }'])
def test_where_judges_a_trace_whole_however_its_spans_came_in(bare, large, where):
    """Roots of weeks before, in a later file, show that A's original is live and that B's repeat is a test."""
    scene = bare.without("messages", "tasks", "events", "effects").unique()

    def trace(order, at, env="live", root_at=None):
        run = scene.task(None, at).run().call(order, at + 1, at + 2, returns=f"{order}{at}")
        return run.span(root_at or at, (root_at or at) + 3, {"env": env}, id=run.root, parent="")

    for day in range(-100, 100, 3):
        trace(f"day{day}", day * DAY + 7000)
        trace(f"test{day}", day * DAY + 9000, "test")
    trace("A", 0)
    trace("B", 100)
    split = [trace("B", 200, "test", root_at=-45 * DAY), trace("A", -57 * DAY)]
    roots = [run.spans.pop() for run in split]
    config = scene.write()
    config.write_text(config.read_text().replace('role = "traces"', f'role = "traces"\nwhere = {where}'))
    for run, root in zip(split, roots, strict=True):
        run.spans = [root]
    large()
    reconcile.ingest(config)
    (scene.folder / "traces.late.jsonl").write_text("".join(json.dumps(run.export()) + "\n" for run in split))
    window = reconcile.audit("2026-08", config)
    assert window.findings["match_values"].to_list() == ["A"]
