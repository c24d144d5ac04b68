"""Real kills, a full disk and two runs at once: nothing is lost, doubled or half-written."""

import shutil
import signal
from itertools import count
from types import SimpleNamespace

import pytest
from billing import double_charge
from mishaps import command, small_disk, start, status, write
from scene import Scene
from stored import HEADER, effects, files_with, ids, one_source, rows, strays

import reconcile

KILLED = -signal.SIGKILL
REPORTS = ("findings.csv", "audit.json", "report.html")


def texts(folder, names=REPORTS):
    return {name: (folder / name).read_text() for name in names if (folder / name).exists()}


def fresh(store, tmp_path):
    shutil.rmtree(tmp_path / "copy", ignore_errors=True)
    return shutil.copytree(store, tmp_path / "copy")


@pytest.fixture
def day(tmp_path):
    """A store with the only copy of one file's rows, before a day on which one file grows and one is new."""
    config, store = one_source(tmp_path), tmp_path / ".reconcile"
    (tmp_path / "expired.csv").write_text(HEADER + effects(1))
    (tmp_path / "growing.csv").write_text(HEADER + effects(2))
    reconcile.ingest(config)
    (tmp_path / "expired.csv").unlink()
    (tmp_path / "growing.csv").write_text(HEADER + effects(2, 3))
    (tmp_path / "new.csv").write_text(HEADER + effects(*range(4, 400)))
    reconcile.ingest(config, store=fresh(store, tmp_path))
    return SimpleNamespace(config=config, store=store, before=rows(store), after=rows(tmp_path / "copy"))


def test_an_ingest_may_be_killed_before_any_change_that_it_makes(day, tmp_path):
    states = []
    for moment in count(1):
        store = fresh(day.store, tmp_path)
        ended = status(start(command, "ingest", "--config", day.config, "--store", store, kill_at=moment))
        states.append([day.before, day.after].index(rows(store)))
        reconcile.ingest(day.config, store=store)
        assert (rows(store), strays(store)) == (day.after, [])
        if ended != KILLED:
            break
    assert (ended, states) == (0, sorted(states))
    assert states.count(0) > 5 and states.count(1) > 1


def test_a_first_ingest_may_be_killed_while_it_makes_the_store(tmp_path):
    config = one_source(tmp_path)
    (tmp_path / "a.csv").write_text(HEADER + effects(1))
    for moment in range(1, 7):
        store = tmp_path / f"store{moment}"
        assert status(start(command, "ingest", "--config", config, "--store", store, kill_at=moment)) == KILLED
        reconcile.ingest(config, store=store)
        assert (ids(store), strays(store)) == (["e1"], [])


def test_a_forgetting_that_is_killed_has_not_begun_or_is_finished_by_the_next_run(tmp_path):
    config, outcomes = one_source(tmp_path), []
    for name, number in (("right", 1), ("wrong", 2)):
        (tmp_path / f"{name}.csv").write_text(HEADER + effects(number))
    reconcile.ingest(config)
    (tmp_path / ".reconcile/audits/kept.duckdb").write_text("order 2")
    for moment in count(1):
        store = fresh(tmp_path / ".reconcile", tmp_path)
        forget = ("store", "--config", config, "--store", store, "--forget-file", "wrong.csv", "--yes")
        ended = status(start(command, *forget, kill_at=moment))
        reconcile.ingest(config, store=store)
        outcomes.append((ids(store), len(files_with(store, "order 2"))))
        if ended != KILLED:
            break
    count_undone = outcomes.count((["e1", "e2"], 2))
    assert 0 < count_undone < len(outcomes) - 2
    assert outcomes[count_undone:] == [(["e1"], 0)] * (len(outcomes) - count_undone)


@pytest.mark.parametrize("old", [{}, dict.fromkeys(REPORTS, "old")], ids=["first", "again"])
def test_reports_are_all_old_or_all_new_at_any_moment(tmp_path, old):
    new, states = dict.fromkeys(REPORTS, "new"), []
    for moment in count(1):
        (out := tmp_path / str(moment)).mkdir()
        write(out, old)
        ended = status(start(write, out, new, kill_at=moment))
        states.append([old, new].index(texts(out)))
        write(out, new)
        assert {path.name: path.read_text() for path in out.iterdir() if not path.is_symlink()} == new
        assert len(list(out.iterdir())) == len(new)
        if ended != KILLED:
            break
    assert states == sorted(states)
    assert states.count(0) > 10 and states.count(1) > 2


def test_an_ingest_on_a_full_disk_says_so_and_changes_nothing(day, tmp_path):
    with small_disk(tmp_path / "disk") as leave:
        store, log = shutil.copytree(day.store, tmp_path / "disk/store"), tmp_path / "log"
        ingest = (command, "ingest", "--config", day.config, "--store", store)
        for step in count():
            if status(start(*ingest, log=log, **leave(4096 << step))) == 0:
                break
            assert log.read_text().startswith(f"Error: {store}: cannot write here (")
            assert "free space" in log.read_text()
            assert rows(store) in (day.before, day.after)
        assert step > 2
        assert (rows(store), strays(store)) == (day.after, [])


def test_after_kills_a_full_disk_and_a_rival_an_audit_writes_the_same_bytes(tmp_path):
    scene, log = Scene(tmp_path / "scene").background(), tmp_path / "log"
    double_charge(scene, "A", 0, customer="ann@customer.test")
    config = scene.write()
    reconcile.audit("2026-08", config, out=tmp_path / "calm")
    with small_disk(tmp_path / "disk") as leave:
        store, out = tmp_path / "disk/store", tmp_path / "disk/out"
        audit = (command, "audit", "--month", "2026-08", "--config", config, "--store", store, "--out", out)
        out.mkdir()
        write(out, old := dict.fromkeys(REPORTS, "old"))

        assert status(start(*audit, log=log, **leave(100_000))) == 2  # enough for the parts, and not for the audit
        assert "cannot write here" in log.read_text()
        leave(None)
        assert status(start(*audit, kill_at=1, near=".duckdb")) == KILLED  # listed, and not yet in its place
        assert status(start(*audit, kill_at=1, near="out/audit.json")) == KILLED
        assert (texts(out), any(path.is_symlink() for path in out.iterdir())) == (old, True)

        assert [status(run) for run in [start(*audit), start(*audit)]] == [0, 0]
        assert texts(out) == texts(tmp_path / "calm")
        assert sorted(path.name for path in out.iterdir()) == sorted(REPORTS)
        assert (rows(store), strays(store)) == (rows(scene.folder / ".reconcile"), [])
        assert len(list(store.glob("audits/*"))) == 1


def test_reports_on_a_full_disk_stay_as_they_were(tmp_path):
    with small_disk(out := tmp_path / "disk") as leave:
        write(out, old := dict.fromkeys(REPORTS, "old"))
        new = {"findings.csv": "new", "audit.json": "new", "report.html": "new" * 100_000}
        assert status(start(write, out, new, **leave(50_000))) == 1
        assert (texts(out), list(out.glob(".*"))) == (old, [])
