"""The store is the only copy once the sources have expired."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from scene import DAY

import reconcile
from reconcile import ReconcileError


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


@pytest.mark.parametrize(
    ("manifest", "message"), [('{"version": 3}', "Upgrade reconcile"), ("{", "is damaged"), (None, "is missing")]
)
def test_a_manifest_that_cannot_be_trusted_is_refused_and_no_part_is_touched(config, manifest, message):
    reconcile.ingest(config)
    path = config.parent / ".reconcile/manifest.json"
    path.write_text(manifest) if manifest else path.unlink()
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
