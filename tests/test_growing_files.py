"""An ingest costs what is new, and stores what one reading of the whole files would."""

import gzip
import json
import os
import random
import shutil
from pathlib import Path

import pytest
from billing import command
from scene import Scene
from stored import HEADER, append, effects, ids, manifest, one_source, path_of, rows

import reconcile
from reconcile._store import growth, inputs, jobs, planning, ranges, reading, stamps
from reconcile._store import store as stores


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    """So that a few kilobytes take the ways of gigabytes."""
    monkeypatch.setattr(growth, "START_BYTES", 300)
    monkeypatch.setattr(growth, "_STEP_BYTES", 100)
    monkeypatch.setattr(growth, "PART_ROWS", 60)


@pytest.fixture
def parsed(monkeypatch):
    """The size of each file that a connector is given."""
    sizes, read = [], reading._read

    def noting(input, *arguments, **options):
        sizes.append(input.path.stat().st_size)
        return read(input, *arguments, **options)

    monkeypatch.setattr(reading, "_read", noting)
    return sizes


def traces(count):
    scene = Scene(None)
    for number in range(count):
        scene.healthy(f"m{number}", number * 10)
    return "".join(json.dumps(run.export()) + "\n" for run in scene.runs)


def records(count):
    row = {"time": "2026-08-10T12:00:00Z", "order": "Zoë"}
    return "".join(json.dumps({"effect_id": f"e{n}", **row}) + "\n" for n in range(count))


def untidy_csv(count):
    notes = ("", '"two\r\nlines"', "too,many", "é")
    return HEADER.replace("\n", "\r\n") + "".join(effects(n, note=notes[n % 4])[:-1] + "\r\n" for n in range(count))


def whole(config):
    reconcile.ingest(config, store=config.parent / "whole")
    return rows(config.parent / "whole")


@pytest.mark.parametrize(
    ("role", "text"),
    [
        ("traces", traces(60)),
        ("effects", records(100) + "\nnot JSON\n" + records(100)),
        ("effects", untidy_csv(200)),
    ],
    ids=["otlp", "jsonl", "csv"],
)
def test_a_log_is_read_from_where_it_stopped_even_within_a_line(tmp_path, parsed, role, text):
    config, log, content = one_source(tmp_path, "log", role), tmp_path / "log", text.encode()
    chance = random.Random(1)
    for share in (0.7, 0.85, 1):
        log.write_bytes(content[: round(len(content) * share) - (share < 1) * chance.randrange(50)])
        reconcile.ingest(config)
    assert max(parsed[1:]) < len(content) * 0.4  # a step, and the few rows of the seam
    assert len(manifest(tmp_path / ".reconcile")["parts"]) > 1
    assert rows(tmp_path / ".reconcile") == whole(config)


def test_a_full_part_stays_as_it_is_and_its_file_is_still_listed_once(tmp_path):
    config, log = one_source(tmp_path), tmp_path / "log.csv"
    log.write_text(HEADER + effects(*range(70)))
    reconcile.ingest(config)
    [full] = manifest(tmp_path / ".reconcile")["parts"]
    for number in (70, 71):
        append(log, effects(number))
        [source] = reconcile.audit("2026-08", config).summary["coverage"]["sources"].values()
    first, last = manifest(tmp_path / ".reconcile")["parts"]
    assert (first["sha256"], last["count_rows"]) == (full["sha256"], 2)
    assert [(file["file"], file["rows"]) for file in source["files"]] == [("log.csv", 72)]


def test_rules_about_a_file_hold_across_its_parts(tmp_path):
    def calls(*orders):
        return "".join(f'charge,2026-08-10T12:00:00Z,{order},"{{""order"": ""{order}""}}"\n' for order in orders)

    def charges(numbers, time, amount):
        return "".join(f'e{number},o{number},{time},"{amount}"\n' for number in numbers)

    def deliveries(messages, acked):
        return "".join(f"{message},2026-08-10T12:00:00Z,2026-08-10T12:00:{acked}Z\n" for message in messages)

    logs = {
        # Where the clock is coarse, equal lines of one file are two calls.
        "calls.csv": ("tool,time,run_id,arguments\n" + calls(*range(70)), calls(69)),
        # Its earlier rows show which is the day, and which the decimal mark. A torn row counts wherever the file does.
        "effects.csv": (
            "effect_id,order,time,amount\ntorn,o,,1\n" + charges(range(70), "13/07/2026 12:00", "12,50"),
            charges([70], "10/08/2026 12:00", "1,250"),
        ),
        "tasks.csv": ("message_id,time,ack_time\n" + deliveries(range(70), 10), deliveries([69], 20)),
    }
    (tmp_path / "effects.us.csv").write_text("effect_id,order,time,amount\n" + charges([99], "7/13/2026", "1,234.50"))
    config = tmp_path / "reconcile.toml"
    sources = (f'[sources.{role}]\nrole = "{role}"\npath = "{role}*"\n' for role in ("calls", "effects", "tasks"))
    config.write_text("".join(sources) + '[tools.charge]\neffects = "effects"\nmatch = { order = "order" }\n')
    for step in (0, 1):
        for name, texts in logs.items():
            (tmp_path / name).touch()
            append(tmp_path / name, texts[step])
        reconcile.ingest(config)
    assert sum(part["continues"] for part in manifest(tmp_path / ".reconcile")["parts"]) == 3

    audit = reconcile.audit("2026-08", config)
    assert (audit.summary["tasks"], audit.summary["tools"]["charge"]["calls"]) == (71, 71)
    assert audit.sql("select effect_id, amount::double from effects").rows() == [("e70", 1.25)]
    assert audit.sql("select position, problem from rejected").rows() == [("line 2", "no time")]


def test_only_the_new_rows_are_counted(tmp_path):
    config, log = one_source(tmp_path), tmp_path / "log.csv"
    log.write_text(HEADER + effects(*range(50)))
    reconcile.ingest(config)
    append(log, effects(50, 51))
    assert reconcile.ingest(config).rows_read == 2


def test_a_second_header_far_above_still_names_the_new_rows(tmp_path):
    config, log = one_source(tmp_path), tmp_path / "log.csv"
    log.write_text(HEADER + effects(*range(30)) + "effect_id,time,note,order\n" + effects(*range(30, 60)))
    reconcile.ingest(config)
    append(log, effects(60))
    reconcile.ingest(config)
    assert rows(tmp_path / ".reconcile") == whole(config)


def test_an_export_that_grew_and_changed_in_its_middle_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "_END_BYTES", 100)
    config, export = one_source(tmp_path), tmp_path / "export.csv"
    export.write_text(HEADER + effects(*range(50), note="paid"))
    reconcile.ingest(config)
    export.write_text(export.read_text().replace("order 25,paid", "order 25,back") + effects(50))
    reconcile.ingest(config)
    assert rows(tmp_path / ".reconcile")[-51:] == whole(config)


def test_the_old_bytes_of_a_long_trace_log_are_not_even_looked_at(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "TRUSTED_BYTES", 1000)
    config, log, text = one_source(tmp_path, "log", "traces"), tmp_path / "log", traces(30)
    log.write_text(text[:-5000])
    reconcile.ingest(config)
    log.write_text(text)
    tallied, plus = [], inputs.Tally.plus
    monkeypatch.setattr(inputs.Tally, "plus", lambda tally, text: tallied.append(len(text)) or plus(tally, text))
    reconcile.ingest(config)
    assert sum(tallied) == 5000
    assert rows(tmp_path / ".reconcile") == whole(config)
    assert {each["checksum"] for each in manifest(tmp_path / ".reconcile")["parts"]} == {
        each["checksum"] for each in manifest(tmp_path / "whole")["parts"]
    }


@pytest.mark.parametrize(("role", "text"), [("traces", traces(12)), ("effects", records(200))], ids=["otlp", "jsonl"])
def test_a_large_file_is_read_in_ranges_and_may_go_on_growing(tmp_path, monkeypatch, role, text):
    config, log, lines = one_source(tmp_path, "log", role), tmp_path / "log", text.splitlines(keepends=True)
    lines[len(lines) // 2] = '{"torn": \n\n'
    log.write_text("".join(lines[:-1]))
    with monkeypatch.context() as patch:
        patch.setattr(ranges, "RANGE_BYTES", log.stat().st_size * 2 // 5)
        reconcile.ingest(config)
    assert len(manifest(tmp_path / ".reconcile")["parts"]) == 3
    append(log, lines[-1])
    reconcile.ingest(config)
    assert rows(tmp_path / ".reconcile") == whole(config)


def test_an_ingest_with_nothing_new_opens_no_file_and_no_part_and_writes_nothing(tmp_path, monkeypatch):
    config, store = one_source(tmp_path), tmp_path / ".reconcile"
    (tmp_path / "a.csv").write_text(HEADER + effects(1))
    reconcile.ingest(config)
    now = stamps.time.time_ns
    monkeypatch.setattr(stamps.time, "time_ns", lambda: now() + 10**10)  # a stamp counts once its tick is over
    reconcile.ingest(config)
    before = {path: path.stat().st_mtime_ns for path in store.rglob("*.*")}
    monkeypatch.delattr(inputs, "fingerprint")
    monkeypatch.setattr(stores, "sha256", None)
    assert reconcile.ingest(config).files_unchanged == 1
    assert {path: path.stat().st_mtime_ns for path in store.rglob("*.*")} == before


def test_a_rotated_log_is_not_read_again_and_its_last_rows_are_not_lost(tmp_path, parsed):
    config, log = one_source(tmp_path), tmp_path / "log.csv"
    for day in range(3):
        for age in range(day, 0, -1):
            (tmp_path / f"log{age - 1 or ''}.csv").rename(tmp_path / f"log{age}.csv")
        log.write_text(HEADER + effects(*range(day * 50, day * 50 + 49)))
        files_read = reconcile.ingest(config).files_read
        append(log, effects(day * 50 + 49))
    assert files_read == 2
    assert sorted(ids(tmp_path / ".reconcile")) == sorted(f"e{number}" for number in range(149))


def test_a_log_that_is_rotated_while_it_is_read_loses_nothing(tmp_path, monkeypatch):
    config, log, read = one_source(tmp_path), tmp_path / "log.csv", jobs.read_part
    log.write_text(HEADER + effects(1))

    def rotating(*arguments):
        log.rename(tmp_path / "log1.csv")
        log.write_text(HEADER + effects(2))
        return read(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(jobs, "read_part", rotating)
        reconcile.ingest(config)
    reconcile.ingest(config)
    assert sorted(ids(tmp_path / ".reconcile")) == ["e1", "e2"]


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
