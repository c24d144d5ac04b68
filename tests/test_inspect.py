import json

import pytest
from shop import write_csv, write_lines
from typer.testing import CliRunner

from reconcile import ReconcileError
from reconcile._cli import app
from reconcile._discovery.inspection import describe, inspect_file


def test_calls_are_counted_as_the_audit_counts_them(bare):
    run = bare.task("m1").run(end=9)
    run.turn(1).call("A", 1, 2, returns="ch1")
    run.call("A", 1.1, 1.9, parent=run.last_span, listed=False)
    run.call("B", 3, 4, error="TimeoutError").call("B", 5, 6, result='{"isError": true}')
    run.call("A", 7, 8, tool="lookup").call("A", None, None, tool="lookup")
    bare.write()
    facts = json.loads(CliRunner().invoke(app, ["inspect", str(bare.folder / "traces.jsonl"), "--json"]).stdout)
    assert (facts["format"], facts["role"], facts["records"]) == ("otlp", "traces", 8)
    assert facts["tools"] == {"charge": {"calls": 3, "failed": 2}, "lookup": {"calls": 2, "failed": 0}}
    assert facts["set_aside"] == {"a span without a start time": 1}
    assert (facts["first_time"], facts["last_time"]) == ("2026-08-10T12:00:00+00:00", "2026-08-10T12:00:07+00:00")
    assert ("Note", "The counts include calls without a time, which an audit sets aside.") in describe(facts)


def test_where_no_tool_was_traced_the_models_requests_are_shown_as_such(bare):
    bare.task("m1").run(end=9).turn(1).call("A", 1, 2, logged=False)
    bare.write()
    facts = inspect_file(bare.folder / "traces.jsonl")
    assert facts["tools"] == {"charge": {"calls": 1, "failed": 0}}
    assert "asked for" in facts["notes"][0]


@pytest.mark.parametrize(("kind", "role"), [("tstype", "messages"), ("timestampType", "tasks")])
def test_a_dump_of_kafka_holds_messages_and_lambdas_events_hold_tasks(tmp_path, kind, role):
    write_lines(tmp_path / "x", [{"topic": "jobs", "partition": 0, "offset": 1, kind: "create", "ts": 1786363200000}])
    assert inspect_file(tmp_path / "x")["role"] == role


def test_effects_are_distinct_ids_that_are_not_excluded(tmp_path):
    charge = {"object": "charge", "status": "succeeded", "captured": True, "amount": 100, "created": 1786363200}
    rows = [charge | {"id": "ch_1"}, charge | {"id": "ch_1"}, charge | {"id": "ch_2", "status": "failed"}]
    write_lines(tmp_path / "x", [*rows, charge | {"id": "ch_3", "created": None}])
    facts = inspect_file(tmp_path / "x")
    assert (facts["format"], facts["role"], facts["records"]) == ("stripe", "effects", 2)
    assert (facts["excluded"], facts["set_aside"]) == ({"declined": 1}, {"no time": 1})


@pytest.mark.parametrize(
    ("row", "role"),
    [
        ({"Job ID": "j1", "Try": "1", "Host": "w1", "Received": "2026-08-01 10:00"}, "tasks"),
        ({"uuid": "j1", "name": "pay", "args": '{"a": 1}', "result": "{}", "queued_at": "1786363200"}, "messages"),
        ({"ts": "2026-08-01 10:00", "what": "OOMKilled", "pod": "w1"}, "events"),
        ({"colour": "light red"}, None),
    ],
)
def test_a_plain_files_role_is_judged_by_its_columns(tmp_path, row, role):
    write_csv(tmp_path / "x.csv", [row])
    facts = inspect_file(tmp_path / "x.csv")
    assert (facts["format"], facts["role"], facts["records"], facts["set_aside"]) == ("csv", role, 1, {})


def test_what_cannot_be_read_is_refused_with_the_reason(tmp_path):
    (tmp_path / "noise").write_bytes(bytes(range(256)) * 4)
    for path, words in (
        (tmp_path, "is a folder"),
        (tmp_path / "none", "cannot be read"),
        (tmp_path / "noise", "format"),
    ):
        with pytest.raises(ReconcileError, match=words):
            inspect_file(path)
