"""An ingest costs what is new, and stores what one reading of the whole files would."""

import json
import random

import pytest
from scene import Scene
from stored import HEADER, append, effects, ids, manifest, one_source, rows, whole

import reconcile
from reconcile._store import inputs, jobs, ranges, stamps
from reconcile._store import store as stores

pytestmark = pytest.mark.usefixtures("small_sizes")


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
