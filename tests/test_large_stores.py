"""A store that holds far more than the period: its audit links a window, and finds what linking all of it would."""

import json
import shutil

import pytest
from billing import double_charge
from scene import DAY, Scene, found

import reconcile
from reconcile._api import run_audit
from reconcile._config import load_config
from reconcile._period import choose_period
from reconcile.queries import _window
from reconcile.sample_data._conditions import Conditions
from reconcile.sample_data._scenario import Scenario
from reconcile.sample_data._simulate import simulate

TABLES = ("tasks", "calls", "effects", "lineage", "findings", "timeline", "bridge", "daily", "events", "rejected")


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
    [index] = config.parent.glob(".reconcile/cache/index-*/*")
    (config.parent / "effects.new.csv").write_text("effect_id,order,time\nch-stray,stray,2026-08-10 12:30\n")
    size = index.stat().st_size
    reconcile.ingest(config)
    assert list(index.parent.iterdir()) == [index] and index.stat().st_size > size
    index.write_bytes(index.read_bytes()[:1000])
    assert found(reconcile.audit("2026-08", config)) == [*AUGUST, "orphan_effect ch-stray"]


def test_an_audit_runs_again_only_if_an_input_has_changed(scene):
    def is_linked():
        told, config = set(), load_config(path)
        period = choose_period(config.timezone, "2026-08")
        run_audit(config, period, path.parent / ".reconcile", lambda doing, *_: told.add(doing))
        return "Linking and counting" in told

    path = scene.write()
    assert [is_linked(), is_linked()] == [True, False]
    path.write_text(path.read_text() + "unique = true\n")
    assert is_linked()
