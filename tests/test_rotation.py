"""Logs that are rotated between two ingests."""

import gzip
import json
import lzma
import os

import pytest
from stored import HEADER, append, effects, ids, manifest, one_source, rows

import reconcile


def record(number):
    return json.dumps({"effect_id": f"e{number}", "time": "2026-08-10T12:00:00Z", "order": number}) + "\n"


@pytest.mark.parametrize("rotated", ["log.csv.1", "log.csv-20260811", "log-2026-08-11T00-00-00.000.csv"])
def test_a_log_is_followed_to_a_name_that_the_path_does_not_match(tmp_path, rotated):
    config, log, old = one_source(tmp_path, "log.csv"), tmp_path / "log.csv", tmp_path / "log.csv.9"
    old.write_text(HEADER + effects(0))
    os.utime(old, (0, 0))
    log.write_text(HEADER + effects(1))
    reconcile.ingest(config)
    append(log, effects(2))
    log.rename(tmp_path / rotated)
    log.write_text(HEADER + effects(3))
    [warning] = reconcile.ingest(config).warnings
    assert "leaves out rotated files (log.csv.9)" in warning
    assert reconcile.ingest(config).files_unchanged == 2
    assert ids(tmp_path / ".reconcile") == ["e1", "e2", "e3"]


def test_a_log_is_followed_before_its_successor_is_there(tmp_path):
    config, log = one_source(tmp_path, "log.csv"), tmp_path / "log.csv"
    log.write_text(HEADER + effects(1))
    reconcile.ingest(config)
    (tmp_path / "log.csv.1.gz").write_bytes(gzip.compress((HEADER + effects(1, 2)).encode()))
    log.unlink()
    reconcile.ingest(config)
    assert set(ids(tmp_path / ".reconcile")) == {"e1", "e2"}


def test_an_export_that_was_put_aside_under_a_date_is_no_rotation(tmp_path):
    config = one_source(tmp_path, "log.csv")
    (tmp_path / "log.csv").write_text(HEADER + effects(1))
    reconcile.ingest(config)
    (tmp_path / "log.csv.20260811").write_text("other,columns\n1,2\n")
    os.utime(tmp_path / "log.csv.20260811", (2**32, 2**32))
    assert "leaves out rotated files" in reconcile.ingest(config).warnings[0]
    assert ids(tmp_path / ".reconcile") == ["e1"]


def test_a_rotated_file_of_another_source_is_left_to_it(tmp_path):
    config = one_source(tmp_path, "log.csv")
    append(config, '[sources.other]\nrole = "effects"\npath = "log.csv.*"\n')
    for number, name in enumerate(("log.csv", "log.csv.1")):
        (tmp_path / name).write_text(HEADER + effects(number))
    assert [reconcile.ingest(config).warnings for _ in range(2)] == [[], []]
    assert ids(tmp_path / ".reconcile") == ["e0"]


@pytest.mark.parametrize("packed", ["log.jsonl.1.gz", "log-20260811.jsonl.gz", "log-1.jsonl.gz"])
@pytest.mark.parametrize("is_completed", [True, False])
def test_a_torn_line_counts_once_and_only_while_it_is_torn_in_the_packed_log(tmp_path, is_completed, packed):
    config, log, store = one_source(tmp_path, "log*"), tmp_path / "log.jsonl", tmp_path / ".reconcile"
    text = record(1) + record(2) + record(3)
    log.write_text(text[:-9])
    reconcile.ingest(config)
    (tmp_path / packed).write_bytes(gzip.compress((text if is_completed else text[:-9]).encode()))
    log.write_text(record(4))
    reconcile.ingest(config)
    revised = [part["is_revised"] for part in manifest(store)["parts"] for _ in range(part["count_rows"])]
    torn = [row["file"] for row, is_past in zip(rows(store), revised, strict=True) if row["problem"] and not is_past]
    assert torn == ([] if is_completed else [packed])


@pytest.mark.parametrize(
    ("quiet", "why"),
    [
        ("2026-08-11 00:00:00,000 INFO worker started\n", "a line without JSON"),
        ("2026-08-11 00:00:00,000 - app.main - WARNING - idle, for now\n", "a line without JSON"),
        ('{"event": "heartbeat"}\n', None),
    ],
)
def test_a_day_without_a_record_holds_up_no_ingest(tmp_path, quiet, why):
    config = one_source(tmp_path, "app.log*")
    (tmp_path / "app.log.1").write_text(record(1) + record(2))
    (tmp_path / "app.log").write_text(quiet)
    reconcile.ingest(config)
    assert [row["excluded"] for row in rows(tmp_path / ".reconcile")] == [None, None, why]


def test_a_file_that_shows_no_format_is_empty_or_is_told_that_of_the_others(tmp_path):
    config = one_source(tmp_path, "*.json", "tasks")
    (tmp_path / "1.json").write_text('{"messageId": "m", "receiptHandle": "r", "attributes": {"SentTimestamp": "1"}}')
    (tmp_path / "2.json").write_text('{"events": [], "searchedLogStreams": []}')
    assert reconcile.ingest(config).rows_read == 1
    (tmp_path / "3.json").write_text('{"event": "heartbeat"}')
    with pytest.raises(reconcile.ReconcileError, match='if this one is too, set format = "sqs"'):
        reconcile.ingest(config)


def test_a_table_that_lost_its_header_is_refused_as_such(tmp_path):
    (tmp_path / "log.csv").write_text(effects(1, 2))
    with pytest.raises(reconcile.ReconcileError, match="seems to lack its header"):
        reconcile.ingest(one_source(tmp_path))


@pytest.mark.parametrize("more", ["", ', "data": []', ', "data": [], "warnings": []'])
def test_an_error_in_place_of_an_export_is_no_quiet_day(tmp_path, more):
    config, log = one_source(tmp_path, "app.jsonl"), tmp_path / "app.jsonl"
    config.write_text(config.read_text().replace("[tools", 'where = { order = "*" }\n[tools'))
    log.write_text(record(1) + record(2))
    reconcile.ingest(config)
    log.write_text(f'{{"error": "Expired API Key"{more}}}\n')
    with pytest.raises(reconcile.ReconcileError, match="has no column 'effect_id'"):
        reconcile.ingest(config)


def test_a_table_below_a_logged_line_is_still_a_table(tmp_path):
    (tmp_path / "export").write_text("WARNING:  the collation has changed\n" + HEADER + effects(1, 2))
    reconcile.ingest(one_source(tmp_path, "export"))
    records = [json.loads(row["record"]) for row in rows(tmp_path / ".reconcile") if not row["excluded"]]
    assert [each["effect_id"] for each in records] == ["e1", "e2"]


@pytest.mark.parametrize(
    ("log", "older", "newer"),
    [
        ("app.log", "app.2.log", "app.1.log"),
        ("app.log", "app.2026-08-10_00-00-00_000001.log", "app.2026-08-11_00-00-00_000002.log"),
        ("app.log", "app-20260810", "app-20260811"),
    ],
)
def test_any_way_of_rotating_is_known_by_what_was_read(tmp_path, log, older, newer):
    config = one_source(tmp_path, log)
    (tmp_path / log).write_text(record(1))
    reconcile.ingest(config)
    strangers = {"app-errors.log": (5,), "app-2.log": (6,), "app2.1.log": (7,), "app_edited.log": (1, 8)}
    for name, numbers in ({older: (1, 2), newer: (3,), log: (4,)} | strangers).items():
        (tmp_path / name).write_text("".join(map(record, numbers)))
    assert reconcile.ingest(config).warnings == []
    assert sorted(ids(tmp_path / ".reconcile")) == ["e1", "e2", "e3", "e4"]


@pytest.mark.parametrize(("first", "second"), [("app.2.log", "app.1.log"), ("elsewhere", "app-20260811.log")])
def test_a_log_that_was_last_seen_empty_is_followed_by_name(tmp_path, first, second):
    config = one_source(tmp_path, "app.log")
    strangers = dict.fromkeys(("app-2.log", "app-8081.log", "app-2-20260811.log"), (4,))
    for files in ({"app.log": (1,)}, {first: (1,), "app.log": ()}, {second: (2,), "app.log": (3,)} | strangers):
        for name, numbers in files.items():
            (tmp_path / name).write_text("".join(map(record, numbers)))
        reconcile.ingest(config)
    assert sorted(ids(tmp_path / ".reconcile")) == ["e1", "e2", "e3"]


@pytest.mark.parametrize("rotated", ["app.log.{}", "app.{}.log"])
def test_a_log_that_is_made_only_when_written_to_is_followed_again(tmp_path, rotated):
    config, log = one_source(tmp_path, "app.log"), tmp_path / "app.log"
    log.write_text(record(1))
    reconcile.ingest(config)
    append(log, record(2))
    log.rename(tmp_path / rotated.format(1))
    reconcile.ingest(config)
    (tmp_path / rotated.format(1)).rename(tmp_path / rotated.format(2))
    (tmp_path / rotated.format(1)).write_text(record(3))
    reconcile.ingest(config)
    assert set(ids(tmp_path / ".reconcile")) == {"e1", "e2", "e3"}


def test_a_log_that_was_taken_out_of_the_path_is_not_followed(tmp_path):
    for path, number in (("app*.log", 1), ("app.log", 3)):
        append(tmp_path / "app.log", record(number))
        append(tmp_path / "app.2.log", record(number + 1))
        reconcile.ingest(one_source(tmp_path, path))
    assert sorted(ids(tmp_path / ".reconcile")) == ["e1", "e2", "e3"]


def test_a_packed_file_beside_an_unchanged_log_is_not_its_past(tmp_path):
    config = one_source(tmp_path, "log.csv")
    (tmp_path / "log.csv").write_text(HEADER + effects(1))
    reconcile.ingest(config)
    (tmp_path / "log.csv.1.gz").write_bytes(gzip.compress((HEADER + effects(2)).encode()))
    assert "leaves out rotated files (log.csv.1.gz)" in reconcile.ingest(config).warnings[0]
    assert ids(tmp_path / ".reconcile") == ["e1"]


def test_a_backup_that_was_written_last_does_not_stand_for_the_log(tmp_path):
    config = one_source(tmp_path, "app.log")
    rounds = [{"app.log": (1,)}, {"app.log": (3,), "app.log.1": (1, 2)}, {"app.log.1": (3, 4), "app.log": (5,)}]
    for number, files in enumerate(rounds):
        for second, (name, numbers) in enumerate(files.items()):
            (tmp_path / name).write_text("".join(map(record, numbers)))
            os.utime(tmp_path / name, (1e9 + 10 * number + second,) * 2)
        reconcile.ingest(config)
    assert set(ids(tmp_path / ".reconcile")) == {"e1", "e2", "e3", "e4", "e5"}


@pytest.mark.parametrize(("rotated", "packing"), [("app-{}.log.gz", gzip), ("app-08-11-2026-{}.log.xz", lzma)])
def test_a_packed_log_with_a_count_is_known_by_what_it_holds(tmp_path, rotated, packing):
    config, log = one_source(tmp_path, "app.log"), tmp_path / "app.log"
    log.write_text(record(1))
    reconcile.ingest(config)
    for count, numbers in enumerate([(1, 2), (3,)], 1):
        (tmp_path / rotated.format(count)).write_bytes(packing.compress("".join(map(record, numbers)).encode()))
        log.write_text("" if count == 1 else record(4))
        assert reconcile.ingest(config).warnings == []
    assert reconcile.ingest(config).warnings == []
    assert set(ids(tmp_path / ".reconcile")) == {"e1", "e2", "e3", "e4"}


@pytest.mark.parametrize(
    ("read", "name", "content"),
    [
        (record(1), "app-1.log.gz", gzip.compress(record(2).encode())),
        (record(1), "app-1.log.gz", gzip.compress(record(1).encode())[:20]),
        ("", "app-1.log", record(2).encode()),
    ],
    ids=["other rows", "cut off", "after an empty reading"],
)
def test_a_file_that_may_be_the_rotated_log_is_not_left_out_in_silence(tmp_path, read, name, content):
    config, log = one_source(tmp_path, "app.log"), tmp_path / "app.log"
    log.write_text(read)
    os.utime(log, (1e9, 1e9))
    reconcile.ingest(config)
    (tmp_path / name).write_bytes(content)
    log.write_text(record(3))
    assert f"leaves out rotated files ({name})" in reconcile.ingest(config).warnings[0]
    assert "e2" not in ids(tmp_path / ".reconcile")
