"""Which of two states of a record counts, however its files are named, touched, compressed or added to."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest
from billing import command
from stored import HEADER, append, effects, ids, manifest, one_source, path_of, rows, whole

import reconcile
from reconcile._store import planning

pytestmark = pytest.mark.usefixtures("small_sizes")


def test_an_old_export_that_is_only_touched_does_not_become_the_newer_state(tmp_path):
    config, store = one_source(tmp_path), tmp_path / ".reconcile"

    def states():
        reconcile.ingest(config)
        return [json.loads(row["record"])["note"] for row in rows(store)]

    for name, note in (("a", "paid"), ("b", "refunded")):
        Path(tmp_path, f"{name}.csv").write_text(HEADER + effects(1, note=note))
    assert states() == ["paid", "refunded"]
    os.utime(tmp_path / "a.csv", (1, 1))
    assert states() == ["paid", "refunded"]
    (tmp_path / "a.csv").write_text(HEADER + effects(1, note="disputed"))
    assert states() == ["paid", "refunded", "disputed"]


def charge(number, amount):
    return f"e{number},2026-08-10T12:00:00Z,order {number},{amount}\n"


def charges(numbers, amount=10):
    return "".join(charge(number, amount) for number in numbers)


def as_json(text):
    return [dict(zip(HEADER.strip().split(","), line.split(","), strict=True)) for line in text.splitlines()]


SAVED = {
    "csv": lambda text: (HEADER + text).encode(),
    "no_final_newline": lambda text: (HEADER + text).strip().encode(),
    "jsonl": lambda text: "".join(json.dumps(row) + "\n" for row in as_json(text)).encode(),
    "array": lambda text: json.dumps(as_json(text)).encode(),
    "gzip": lambda text: gzip.compress((HEADER + text).encode(), mtime=0),
}


def notes(config):
    """The state that counts, of each record that is not in its first."""
    reconcile.ingest(config)
    records = [json.loads(row["record"]) for row in rows(config.parent / ".reconcile") if not row["problem"]]
    return {id: note for id, note in {each["effect_id"]: each["note"] for each in records}.items() if note != "10"}


@pytest.mark.parametrize("count", [3, 40, 70])
@pytest.mark.parametrize("form", SAVED)
def test_only_the_new_rows_of_an_older_file_count_as_newer(tmp_path, form, count):
    config, texts = one_source(tmp_path, "*.log"), {"a": "", "b": ""}

    def after(**added):
        for name, text in added.items():
            texts[name] += text
            (tmp_path / f"{name}.log").write_bytes(SAVED[form](texts[name]))
        return notes(config)

    assert after(a=charges(range(count))) == {}
    assert after(b=charges([0, count - 1], 20)) == {"e0": "20", f"e{count - 1}": "20"}
    assert after(a=charge(100, 10)) == {"e0": "20", f"e{count - 1}": "20"}
    assert after(a=charges([0, 101], 30)) == {"e0": "30", f"e{count - 1}": "20", "e101": "30"}
    expected = {"e0": "30", f"e{count - 1}": "40", "e101": "50"}
    assert after(a=charge(count - 1, 40), b=charge(101, 50)) == expected
    os.utime(tmp_path / "a.log", (1, 1))
    assert after() == expected
    (tmp_path / "a.log").rename(tmp_path / "c.log")
    assert after() == expected
    assert reconcile.ingest(config).files_read == 0
    assert sorted(rows(tmp_path / ".reconcile"), key=lambda row: row["file"]) == whole(config)


@pytest.mark.parametrize(
    "names",
    [
        ("log.csv.10.gz", "log.csv.2.gz", "log.csv.1", "log.csv.0", "log.csv"),
        ("log.csv-20260731.gz", "log.csv-20260801", "log.csv"),
        ("log.csv.2026-07-31_23", "log.csv.2026-08-01_00", "log.csv"),
        ("log.csv", "log (1).csv", "log(2).csv", "log (10).csv"),
        ("log.csv.00", "log.csv.09.gz", "log.csv.10"),
        ("log-9.csv", "log-10.csv.gz", "log-11.csv"),
    ],
)
def test_files_that_are_read_together_count_in_the_order_of_their_names(tmp_path, names):
    for number, name in reversed(list(enumerate(names))):
        (tmp_path / name).write_bytes(SAVED["gzip" if name.endswith(".gz") else "csv"](charge(0, number)))
    reconcile.ingest(one_source(tmp_path, "log*"))
    assert [row["file"] for row in rows(tmp_path / ".reconcile")] == list(names)


@pytest.mark.parametrize("copy", ["a.csv.gz", "a.csv.2.gz"])
def test_an_old_file_that_is_compressed_is_no_newer_state(tmp_path, copy):
    config, old = one_source(tmp_path, "*.csv*"), tmp_path / "a.csv"
    old.write_text(HEADER + charges(range(70)))
    if copy == "a.csv.2.gz":
        notes(config)
        append(old, charge(70, 10))
    notes(config)
    (tmp_path / "b.csv").write_text(HEADER + charge(0, 20))
    assert notes(config) == {"e0": "20"}
    (tmp_path / copy).write_bytes(gzip.compress(old.read_bytes()))
    assert notes(config) == {"e0": "20"}
    old.unlink()
    assert notes(config) == {"e0": "20"}
    assert reconcile.ingest(config).files_read == 0
    shutil.copy(tmp_path / copy, tmp_path / "c.csv.gz")
    assert notes(config) == {}


def test_a_rotated_logs_last_rows_are_older_than_the_new_logs(tmp_path):
    config, log = one_source(tmp_path, "log*"), tmp_path / "log.csv"
    log.write_text(HEADER + charges(range(3)))
    notes(config)
    append(log, charge(0, 20))
    log.rename(tmp_path / "log.csv.1")
    log.write_text(HEADER + charge(0, 30))
    assert notes(config) == {"e0": "30"}


def test_a_large_old_file_that_was_not_expected_to_grow_keeps_its_rank_too(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "_LARGE_BYTES", 0)
    config = one_source(tmp_path)
    (tmp_path / "a.csv").write_text(HEADER + charges(range(40)))
    os.utime(tmp_path / "a.csv", (1, 1))
    (tmp_path / "b.csv").write_text(HEADER + charge(0, 20))
    notes(config)
    append(tmp_path / "a.csv", charge(40, 30))
    assert notes(config) == {"e0": "20", "e40": "30"}


def test_a_file_that_was_overtaken_is_still_read_from_where_it_stopped(tmp_path, parsed):
    config, log = one_source(tmp_path), tmp_path / "a.csv"
    log.write_text(HEADER + charges(range(200)) + "e200,2026-08")
    (tmp_path / "b.csv").write_text(HEADER + charge(0, 20))
    notes(config)
    parsed.clear()
    for text in (charge(200, 30).removeprefix("e200,2026-08"), charge(201, 10), charge(202, 10)):
        append(log, text)
        assert notes(config) == {"e0": "20", "e200": "30"}
    assert max(parsed) < log.stat().st_size / 5
    assert [part["count_rows"] for part in manifest(tmp_path / ".reconcile")["parts"]] == [200, 1, 3]


@pytest.mark.parametrize("number", [0, 2])
def test_a_damaged_part_is_mended_in_its_place(tmp_path, number):
    config, store = one_source(tmp_path), tmp_path / ".reconcile"
    for name, text in (("a", HEADER + charges(range(3))), ("b", HEADER + charges([0, 1], 20)), ("a", charge(1, 30))):
        append(tmp_path / f"{name}.csv", text)
        notes(config)
    before = manifest(store)
    path_of(store, before["parts"][number]).unlink()
    assert (notes(config), manifest(store)) == ({"e0": "20", "e1": "30"}, before)


def test_an_audit_takes_the_newer_state_from_a_file_that_is_stored_apart(tmp_path):
    config = one_source(tmp_path)
    mapping = 'columns = { amount = "note" }\nwhere = { note = ["10", "20", "30"] }\n[tools.charge]\neffects = "it"'
    config.write_text(config.read_text().replace("[tools.charge]", mapping))
    for name, text in (("a", HEADER + charges(range(3))), ("b", HEADER + charges([0, 1], 20)), ("a", charge(1, 30))):
        append(tmp_path / f"{name}.csv", text)
        audit = reconcile.audit("2026-08", config)
    assert audit.sql("select amount::integer from effects order by effect_id").rows() == [(20,), (30,), (10,)]
    files = audit.summary["coverage"]["sources"]["it"]["files"]
    assert [(file["file"], file["rows"]) for file in files] == [("a.csv", 4), ("b.csv", 2)]


def test_a_later_state_that_is_filtered_stays_the_later_when_the_older_file_grows(tmp_path):
    config = one_source(tmp_path)
    mapping = 'where = { note.not = "void" }\n[tools.charge]\neffects = "it"\nunique = true'
    config.write_text(config.read_text().replace("[tools.charge]", mapping))
    first, repeat = (f"{id},2026-08-10T12:00:0{n}Z,A," for n, id in enumerate(("first", "repeat")))
    for name, text in (("a", f"{HEADER}{first}\n{repeat}\n"), ("b", f"{HEADER}{repeat}void\n"), ("a", effects(1))):
        append(tmp_path / f"{name}.csv", text)
        reconcile.ingest(config)
    findings = reconcile.audit("2026-08", config).findings
    assert findings.select("effect_id", "finding").rows() == [("repeat", "possible_duplicate")]


def test_forgetting_leaves_the_ranks_and_takes_every_part_of_a_file(tmp_path):
    config, store = one_source(tmp_path), tmp_path / ".reconcile"
    (tmp_path / "a.csv").write_text(HEADER + charge(9, 10).replace("2026", "2020") + charges(range(3)))
    (tmp_path / "b.csv").write_text(HEADER + charges([0, 2], 20))
    reconcile.ingest(config)
    assert command("store", "--config", config, "--forget-before", "2021-01-01", "--yes").returncode == 0
    append(tmp_path / "a.csv", charge(0, 30))
    assert (notes(config), ids(store)) == ({"e0": "30", "e2": "20"}, ["e0", "e1", "e2", "e0", "e2", "e0"])
    assert command("store", "--config", config, "--forget-file", "a.csv", "--yes").returncode == 0
    assert ids(store) == ["e0", "e2"]
