"""A store that a release wrote opens, whole, in every later one. The archives in stores/ are never made again."""

import tarfile
from pathlib import Path

import pytest
from stored import HEADER, effects, ids, manifest, rows

import reconcile
from reconcile._store.outbox import outbox
from reconcile.reports._files import write_reports

CASES = [("501a6af977de", "A-2", "timeout_retry", "refunded"), ("c6b8fa300124", "B-2", "timeout_retry", None)]


def unpacked(version, folder):
    with tarfile.open(Path(__file__).parent / f"stores/format-{version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    config = folder / "reconcile.toml"
    # The exports and the database are gone, as they will be for its owner.
    settings = config.read_text().replace('live = "sqlite"\n', "")
    config.write_text(settings.replace('query = "select * from deploys"\ncursor = "time"\n', ""))
    return config


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_released_store_keeps_its_rows_audits_decisions_and_outbox(tmp_path, version):
    config = unpacked(version, tmp_path)
    for audit in (reconcile.latest_audit(config=config), reconcile.audit("2026-08", config)):
        assert audit.findings.select("case_id", "effect_id", "cause", "decision").rows() == CASES
        assert (audit.summary["tasks"], audit.summary["money"][0]["open"]) == (6, "25.50")
        assert audit.sql("select version from events where kind = 'deploy'").rows() == [("2.0",)]
        assert "25.50" in write_reports(audit, tmp_path / "out", redact=True).read_text()
    assert [attempt.state for attempt in outbox(tmp_path / ".reconcile").read()] == ["sent"]


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_format_becomes_format_3_at_its_first_change_and_keeps_all_that_it_said(tmp_path, version):
    config, store = unpacked(version, tmp_path), tmp_path / ".reconcile"
    old, old_rows = manifest(store), rows(store)
    reconcile.ingest(config)
    assert manifest(store) == old
    (tmp_path / "effects.new").write_text(HEADER + effects(1))
    reconcile.ingest(config)
    new = manifest(store)
    assert (new["version"], new["bookmarks"], rows(store)[:-1]) == (3, old["bookmarks"], old_rows)
    assert [{key: part[key] for key in old["parts"][0]} for part in new["parts"][:-1]] == old["parts"]


def test_what_a_store_of_format_2_has_forgotten_stays_out(tmp_path):
    config, store = unpacked(2, tmp_path), tmp_path / ".reconcile"
    before = ids(store)
    (tmp_path / "effects.wrong").write_text("effect_id,time,order\nwrong,2026-08-10T12:00:00Z,W\n")
    again = "C-1,2026-08-10T12:03:22Z,C,\njune,2026-06-11T12:00:00Z,J,\n"
    (tmp_path / "effects.again").write_text(HEADER + again + effects(1, note="for ann@customer.test"))
    assert reconcile.ingest(config).rows_forgotten == 2
    assert (ids(store), "for forgotten-e5e841cc" in rows(store)[-1]["record"]) == ([*before, "e1"], True)


def test_a_store_of_format_3_keeps_the_order_of_files_that_grew_in_turn(tmp_path):
    audit = reconcile.audit("2026-10", unpacked(3, tmp_path))
    assert audit.sql("select effect_id, amount::integer from effects order by all").rows() == [("x", 20), ("y", 30)]
    files = audit.summary["coverage"]["sources"]["effects"]["files"]
    assert {file["file"]: file["rows"] for file in files}.items() >= {"effects.a": 3, "effects.b": 2}.items()
