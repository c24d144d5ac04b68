"""The store is the only copy once the sources have expired."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from billing import command
from scene import DAY
from stored import HEADER, append, effects, ids, manifest, one_source, path_of

import reconcile
from reconcile import ReconcileError, _database
from reconcile._store.audits import Audits


@pytest.fixture
def config(scene):
    scene.effect("by-hand", "Z", 5)
    return scene.write()


def parts(config):
    return json.loads((config.parent / ".reconcile/manifest.json").read_text())["parts"]


def test_an_unchanged_file_is_not_read_again(config):
    first, second = reconcile.ingest(config), reconcile.ingest(config)
    assert [(each.files_read, each.files_unchanged) for each in (first, second)] == [(5, 0), (0, 5)]


def test_rows_stay_after_their_file_is_gone(config):
    before = reconcile.audit("2026-08", config)
    for name in ("effects.csv", "traces.jsonl"):
        (config.parent / name).unlink()
    after = reconcile.audit("2026-08", config)
    assert after.findings.equals(before.findings)
    assert "matches no file; its stored rows are used" in after.summary["warnings"][0]


def test_a_file_that_grew_replaces_its_earlier_reading_and_a_rotated_one_does_not(scene, config):
    reconcile.ingest(config)
    scene.healthy("grown", DAY)
    reconcile.ingest(scene.write())
    assert len(parts(config)) == 5
    scene.rows["effects"].clear()
    scene.healthy("rotated", DAY + 60)
    assert (scene.found(), len(parts(config))) == (["orphan_effect by-hand"], 6)


def test_a_torn_last_line_stops_counting_once_the_file_is_whole(scene, config):
    export = config.parent / "effects.csv"
    whole = export.read_bytes()
    export.write_bytes(whole[:-30])
    assert reconcile.audit("2026-08", config).summary["coverage"]["gaps"]
    export.write_bytes(whole)
    assert reconcile.audit("2026-08", config).summary["coverage"]["gaps"] == []


def test_a_newer_state_of_a_record_replaces_the_older(scene, config):
    reconcile.ingest(config)
    scene.rows["effects"].clear()
    scene.effect("by-hand", "Z", 5, amount="12.00", reversed="12.00")
    assert scene.audit().findings.select("amount", "reversed_amount").rows() == [(12, 12)]


def test_a_changed_mapping_applies_to_rows_whose_file_is_gone(config):
    reconcile.ingest(config)
    (config.parent / "effects.csv").unlink()
    config.write_text(config.read_text().replace('path = "effects.*"', 'path = "x"\ncolumns = { customer = "order" }'))
    assert reconcile.audit("2026-08", config).findings["customer"].to_list() == ["Z"]


def test_a_wrong_file_never_enters_the_store(config):
    reconcile.ingest(config)
    before = parts(config)
    (config.parent / "effects.wrong").write_text("name,price\nsocks,3\n")
    with pytest.raises(ReconcileError, match=r"effects\.wrong: has no column 'effect_id'"):
        reconcile.ingest(config)
    assert (parts(config), len(list(config.parent.glob(".reconcile/parts/*")))) == (before, 5)


def test_a_damaged_part_is_read_again_or_named(config):
    reconcile.ingest(config)
    [part] = [part for part in parts(config) if part["source"] == "effects"]
    path = config.parent / f".reconcile/parts/{part['sha256'][:32]}.parquet"
    path.write_bytes(path.read_bytes()[:-1])
    assert reconcile.ingest(config).files_read == 1
    path.write_bytes(b"")
    (config.parent / "effects.csv").unlink()
    with pytest.raises(ReconcileError, match=r"read from effects\.csv, is missing or damaged"):
        reconcile.ingest(config)


@pytest.fixture
def small(tmp_path):
    for name, number in (("a", 1), ("b", 2)):
        (tmp_path / f"{name}.csv").write_text(HEADER + effects(number))
    reconcile.ingest(config := one_source(tmp_path))
    return config


def test_decay_that_no_stamp_shows_stops_an_audit_and_is_mended_by_the_next_run(small, monkeypatch):
    store = small.parent / ".reconcile"
    path = path_of(store, manifest(store)["parts"][0])
    whole = path.read_bytes()
    path.write_bytes(whole[:10] + b"?" + whole[11:])
    with monkeypatch.context() as patch, pytest.raises(ReconcileError, match=r"read from a\.csv, is missing or dam"):
        patch.setattr("reconcile._store.store.Store.is_whole", lambda *_: True)  # the file's times are as they were
        reconcile.audit("2026-08", small)
    assert (reconcile.ingest(small).files_read, path.read_bytes(), ids(store)) == (1, whole, ["e1", "e2"])


def test_the_store_command_shows_what_is_held_and_names_all_damage_with_a_way_out(small):
    store = small.parent / ".reconcile"
    shown = command("store", "--store", store, "--files")
    assert (shown.returncode, "and is whole" in shown.stdout) == (0, True)
    table = [line.split()[:4] for line in shown.stdout.splitlines()[3:6]]
    assert table == [["it", "csv", "2", "2"], ["a.csv", "csv", "1", "1"], ["b.csv", "csv", "1", "1"]]

    (small.parent / "a.csv").unlink()
    (part := path_of(store, manifest(store)["parts"][0])).unlink()
    (store / "decisions.jsonl").write_text('{"version": 1, "ti')
    (draft := small.parent / "draft").write_text("an audit")
    Audits(store).keep(draft, "2026-08", "").write_text("decayed")
    shown = command("store", "--store", store)
    assert (shown.returncode, "and is damaged" in shown.stdout) == (2, True)
    for words in (f"--forget-file {part.name}", "decisions.jsonl, line 1: is damaged", "audit of 2026-08 is damaged"):
        assert words in shown.stderr

    assert command("store", "--config", small, "--forget-file", part.name, "--yes").returncode == 0
    assert (reconcile.ingest(small).warnings, ids(store)) == ([], ["e2"])


def test_the_store_command_makes_no_store(tmp_path):
    assert "there is no store here" in command("store", "--store", tmp_path / "misspelt").stderr
    assert list(tmp_path.iterdir()) == []


def test_rows_that_differ_in_two_digits_are_not_taken_for_one(small):
    (small.parent / "a.csv").write_text(HEADER + effects(3))  # DuckDB's hash of it is that of effects(1)
    reconcile.ingest(small)
    assert ids(small.parent / ".reconcile") == ["e1", "e2", "e3"]


def test_a_file_that_needs_more_than_its_share_of_memory_is_read_alone_or_named(tmp_path, monkeypatch):
    config, row = one_source(tmp_path, "*.json"), {"effect_id": "e1", "time": "2026-08-10", "note": "x" * 3_000_000}
    (tmp_path / "large.json").write_text(json.dumps(row, indent=1))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(100), raising=False)
    monkeypatch.setattr(_database, "_THREAD_BYTES", 1)
    with monkeypatch.context() as patch, pytest.raises(ReconcileError, match=r"large\.json: does not fit in memory"):
        patch.setattr(_database, "_OUTSIDE_BYTES", 495_000_000)
        reconcile.ingest(config, memory_limit="500MB")
    assert reconcile.ingest(config, memory_limit="500MB").rows_read == 1


def test_a_setting_that_cannot_reach_a_file_any_more_says_so(small):
    (small.parent / "a.csv").unlink()
    small.write_text(small.read_text().replace("[tools", 'encoding = "cp1252"\n[tools'))
    ingested = reconcile.ingest(small)
    assert (ingested.files_read, ids(small.parent / ".reconcile")) == (1, ["e1", "e2"])
    assert "files are gone (a.csv). They were read with another `encoding`" in ingested.warnings[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: '{"version": 4}', "Upgrade reconcile"),
        (lambda text: text[:100], "is damaged"),
        (lambda text: re.sub(r"\n.*", "", text, count=1), "its checksum is wrong"),
        (None, "is missing"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused_and_no_part_is_touched(config, change, message):
    reconcile.ingest(config)
    path = config.parent / ".reconcile/manifest.json"
    path.write_text(change(path.read_text())) if change else path.unlink()
    with pytest.raises(ReconcileError, match=message):
        reconcile.ingest(config)
    assert len(list(config.parent.glob(".reconcile/parts/*"))) == 5


def test_two_runs_at_once_store_each_file_once(config, cli):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: cli("ingest", "--config", config), range(2)))
    assert sorted(run.stdout.split("; ")[1] for run in runs) == ["0 files unchanged.\n", "5 files unchanged.\n"]


@pytest.mark.skipif(os.name != "posix", reason="permissions are POSIX")
def test_the_store_is_private_to_its_owner(config):
    reconcile.audit("2026-08", config)
    store = config.parent / ".reconcile"
    assert [path for path in (store, *store.rglob("*")) if path.stat().st_mode & 0o077] == []
    for path in (store, store / "parts"):  # as after a careless restore
        path.chmod(0o755)
    assert "Others can read it" in command("store", "--store", store).stdout


def test_rows_that_only_a_sources_former_name_has_are_a_gap(tmp_path):
    def gaps(name):
        config.write_text(f'[sources.{name}]\nrole = "effects"\npath = "./**/*.csv"\n{tool}effects = "{name}"\n')
        return reconcile.audit("2026-08", config).summary["coverage"]["gaps"]

    config, tool = tmp_path / "reconcile.toml", '[tools.charge]\nmatch = { order = "order" }\n'
    for day in (1, 2):
        (tmp_path / f"{day}.csv").write_text(HEADER + effects(day))
        os.utime(tmp_path / f"{day}.csv", (2e9, 2e9))
    assert gaps("first") == []
    append(tmp_path / "2.csv", effects(3))
    assert gaps("second") == []
    (tmp_path / "1.csv").unlink()
    assert [gap.partition(",")[0] for gap in gaps("third")] == [
        f"The source third seems to have been called {name}" for name in ("first", "second")
    ]
