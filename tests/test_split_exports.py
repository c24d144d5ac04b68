"""Exports that were cut or taken while work was under way say what one whole export says."""

import csv
import json

from billing import command
from scene import found, iso
from stored import files_with
from stored import rows as stored_rows

import reconcile


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def conversation(order, at, *results, id="call_0123456789"):
    rows = [(at, {"role": "user", "content": f"Charge {order}"})]
    for number, result in enumerate(results):
        call = {"id": f"{id}{number}", "function": {"name": "charge", "arguments": json.dumps({"order": order})}}
        rows.append((at + 1 + 4 * number, {"role": "assistant", "tool_calls": [call]}))
        rows.append((at + 3 + 4 * number, {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)}))
    rows.append((at + 12, {"role": "assistant", "content": "Done"}))
    return [(moment, row | {"timestamp": iso(moment), "conversation_id": order}) for moment, row in rows]


def told(scene, *files):
    config = scene.without("messages", "tasks", "events").write()
    config.write_text(config.read_text().replace('"traces.*"', '"chat*.jsonl"'))
    for number, rows in enumerate(files):
        write_lines(scene.folder / f"chat{number}.jsonl", rows)
    return reconcile.audit("2026-08", config)


def test_a_conversation_goes_on_in_the_next_file(bare):
    cuts = {"thirds": [(-99, 2), (2, 6), (6, 99)], "halves": [(-99, 4), (4, 99)], "overlap": [(-99, 99), (4, 99)]}
    files = []
    for case, stretches in cuts.items():
        now, id = bare.case(case).origin, f"call_{case}_0123"
        rows = [
            *conversation(f"{case}-before", now - 50, {"id": f"{case}-b"}, id=id),
            *conversation(f"{case}-loop", now, {"id": f"{case}-l1"}, {"id": f"{case}-l2"}, id=id),
            *conversation(f"{case}-lost", now + 0.5, {"id": "x"}, id="c"),
            *conversation(f"{case}-failed", now + 0.7, {"error": "declined"}, id="c"),
            *conversation(f"{case}-after", now + 50, {"id": f"{case}-a"}, id=id),
        ]
        for effect, order, at in (("b", "before", -48), ("l1", "loop", 2), ("l2", "loop", 6), ("a", "after", 52)):
            bare.effect(f"{case}-{effect}", f"{case}-{order}", at)
        files += [[row for at, row in rows if start <= at - now < end] for start, end in stretches]
    audit = told(bare, *files)
    assert found(audit) == [
        line for case in cuts for line in (f"lost_effect {case}-lost", f"duplicate {case}-l2 model_loop likely")
    ]
    statuses = bare.by_case(audit.sql("select time, status from calls order by time").rows())
    assert statuses == {case: ["ok", "ok", "ok", "failed", "ok", "ok"] for case in cuts}


def test_a_new_question_that_ends_a_file_begins_a_run_of_its_own(bare):
    unanswered, asked = (
        conversation("A", 0, {"id": "a1"})[:-1],
        conversation("A", 60, {"id": "a2"}, id="call_later_012"),
    )
    rows = [row for _, row in (*unanswered, *asked)]
    bare.effect("a1", "A", 2)
    bare.effect("a2", "A", 62)
    assert found(told(bare, rows[:4], rows[4:])) == ["duplicate a2 restart_replay likely"]  # and no loop


def test_a_result_in_the_next_file_is_forgotten_with_its_call(bare):
    rows = sorted(
        [*conversation("A", 0, {"id": "a", "to": "Elm St"}, id="c"), *conversation("B", 0.5, {"id": "b"}, id="c")],
        key=lambda row: row[0],
    )
    bare.effect("a", "A", 2, customer="ann@example.com")
    bare.effect("b", "B", 2, customer="bob@example.com")
    told(bare, *([row for at, row in rows if (at < 2) == is_first] for is_first in (True, False)))
    config = bare.folder / "reconcile.toml"
    command("store", "--forget-customer", "ann@example.com", "--yes", "--config", config)
    assert files_with(bare.folder / ".reconcile", "Elm St") == []
    assert reconcile.audit("2026-08", config).sql("select returned_id from calls").rows() == [("b",)]
    write_lines(bare.folder / "chat2.jsonl", [row for at, row in rows if at >= 2])
    assert (reconcile.ingest(config).files_read, files_with(bare.folder / ".reconcile/parts", "Elm St")) == (1, [])
    assert len([row for row in stored_rows(bare.folder / ".reconcile") if row.get("span_id") == "reply"]) == 2


def test_the_history_of_a_later_days_request_has_no_unreadable_calls(bare):
    first = [row for _, row in conversation("A", 0, {"id": "a"})]
    undated = [{key: value for key, value in row.items() if key != "timestamp"} for row in first]
    later = {"timestamp": iso(86400), "conversation_id": "A", "messages": [*undated, {"role": "user", "content": "Hi"}]}
    bare.effect("a", "A", 2)
    assert told(bare, first, [later]).verdict == "clean"


def with_export(scene, role, rows, settings=""):
    """Beside the scene's own file of that role, an earlier one."""
    config = scene.write()
    with (scene.folder / "earlier.csv").open("w", newline="") as file:
        csv.writer(file).writerows([(scene.folder / f"{role}.csv").read_text().partition("\n")[0].split(","), *rows])
    config.write_text(config.read_text().replace(f'"{role}.*"', f'["earlier.csv", "{role}.csv"]\n{settings}'))
    return reconcile.audit("2026-08", config)


def test_a_job_that_waited_or_ran_in_one_export_is_one_task(scene):
    for name in ("waited", "ran", "retried"):
        scene.message(name)
        scene.task(name, ack=9, attempt=1 + (name == "retried"))
    earlier = [
        ("waited", None, 0, None, None),
        ("ran", iso(0), 0, "w1:101", None),
        ("retried", iso(0), 1, "w1:101", None),
    ]
    audit = with_export(scene, "tasks", earlier)
    counts = audit.sql("select message_id, count(*) from tasks where message_id not like 'bg%' group by 1 order by 1")
    assert (counts.rows(), audit.sql("from rejected").rows()) == ([("ran", 1), ("retried", 2), ("waited", 1)], [])


def test_nothing_is_expected_of_a_job_that_where_later_leaves_out_as_cancelled(scene):
    scene.expecting().message("off", orders="A", state="cancelled")
    scene.message("dead", orders="B", state="dead")
    waiting = [(id, f"r-{id}", iso(0), json.dumps({"orders": [order]})) for id, order in (("off", "A"), ("dead", "B"))]
    audit = with_export(scene, "messages", waiting, 'where = { "payload.state" = { not = ["cancelled", "dead"] } }')
    assert found(audit) == ["missing_effect B"]


def test_celerys_acknowledgement_may_be_in_the_next_file(scene):
    config = scene.write()
    config.write_text(config.read_text().replace('"tasks.*"', '"celery*.jsonl"'))
    for number, type in enumerate(("started", "succeeded")):
        event = {"type": f"task-{type}", "uuid": "u", "hostname": "celery@a", "timestamp": 1786363200.5 + number}
        write_lines(scene.folder / f"celery{number}.jsonl", [event])
    acked = reconcile.audit("2026-08", config).sql("select epoch(ack_time - time) from tasks where message_id = 'u'")
    assert acked.rows() == [(1,)]
