"""Jobs that are delayed, wait for a retry, or were cancelled."""

import json
from datetime import datetime

import pytest
from scene import DAY, START, found, iso

import reconcile
from reconcile.queries import _window


def with_jobs(scene, *jobs, state="state", sent=0):
    """The scene's configuration, with a second table of messages that has a state and a due time."""
    scene.preamble = '[sources.jobs]\nrole = "messages"\npath = "jobs*.jsonl"\n'
    scene.preamble += f'columns = {{ due_time = "run_at", cancelled = "{state}" }}'
    rows = (
        {"message_id": id, "request_id": id.partition("#")[0], "time": iso(sent), "run_at": due, state: value}
        | {"payload": {"orders": orders or [id]}}
        for id, due, value, *orders in jobs
    )
    scene.folder.mkdir(exist_ok=True)
    (scene.folder / "jobs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return scene.expecting()


def test_a_job_that_is_not_yet_due_or_was_cancelled_is_not_missing(scene):
    scene.task("retry", 1).run(end=3, error="RateLimitError").turn(2)
    audit = with_jobs(
        scene,
        ("later", iso(9 * DAY), "created"),
        ("retry", iso(9 * DAY), "retry"),
        ("called off", None, "created"),
        ("called off", None, "CANCELLED"),
        ("overdue", iso(DAY), "created"),
        ("promoted", iso(9 * DAY), "created"),
        ("promoted", iso(60), "created"),
        ("next month", iso(30 * DAY), "created"),
        ("coded", None, "1"),
        ("undelayed", "9999-01-01 00:00:00+00", "ready"),
    ).audit()
    assert sorted(found(audit)) == [f"missing_effect {id}" for id in ("coded", "overdue", "promoted", "undelayed")]
    assert "Cancelled requests did not get 1 effect of charge" in audit.summary["warnings"][1]
    assert audit.summary["coverage"]["gaps"] == [
        "The evidence ends before 2 operations that requests expect could happen. Audit again with later exports."
    ]


@pytest.mark.parametrize("many_rows", [0, 100_000])
def test_a_delayed_job_is_audited_in_the_month_in_which_it_is_due(scene, monkeypatch, many_rows):
    monkeypatch.setattr(_window, "MANY_ROWS", many_rows)
    scene.effect("ch", "done", 60 * DAY + 5)
    for day in (59, 62):
        scene.healthy(f"day{day}", day * DAY)
    with_jobs(scene, ("done", iso(60 * DAY), ""), ("lost", iso(61 * DAY), ""), ("later", iso(99 * DAY), ""))
    audit = scene.without("tasks").audit("2026-10")
    assert (found(audit), audit.summary["requests"]) == (["untraced_effect ch", "missing_effect lost"], 4)


def test_a_date_before_which_most_jobs_ran_is_no_due_time(bare):
    for number, id in enumerate("ABC"):
        bare.healthy(id, 1 + 3000 * number)
    with_jobs(bare, *((id, iso(9 * DAY), "") for id in "ABCD")).without("messages", "tasks", "events")
    audit = bare.audit()
    assert found(audit) == ["missing_effect D"]
    assert any("`due_time`, so it is ignored" in each for each in audit.summary["warnings"])


def test_an_effect_before_the_due_time_is_that_of_an_earlier_attempt(scene):
    for id, order, at in (("first", "again", 5), ("second", "again", 3605), ("only", "waiting", 9)):
        scene.effect(id, order, at)
    with_jobs(scene, ("again", iso(3600), ""), ("waiting", iso(9000), "")).unique().without("tasks", "traces")
    assert [each.split()[:2] for each in scene.found()] == [["duplicate", "second"]]


def test_a_column_that_is_named_for_cancelling_may_hold_a_flag_or_a_time(scene):
    values = ("1", "true", "Aug 10, 2026 1:00 PM", "1786363200", "0", "0001-01-01T00:00:00Z", "1970-01-01")
    with_jobs(scene, *((value, None, value) for value in values), state="cancelled_at")
    assert sorted(scene.found()) == [f"missing_effect {value}" for value in values[4:]]


def test_each_operation_waits_for_the_messages_that_ask_for_it(scene):
    scene.effect("ch", "replaced", 7202)
    audit = with_jobs(
        scene.without("tasks", "traces"),
        *(("forward#1", iso(60 * DAY), "cancelled", "A"), ("forward#2", iso(60), "", "A")),
        *(("steps#1", iso(60), "", "B"), ("steps#2", iso(60 * DAY), "", "C")),
        *(("postponed#1", iso(60), "cancelled", "D"), ("postponed#2", iso(60 * DAY), "", "D")),
        *(("old", iso(7200), "cancelled", "replaced"), ("new", iso(7200), "", "replaced")),
    ).audit()
    assert sorted(found(audit)) == ["missing_effect A", "missing_effect B"]
    assert (audit.summary["tasks"], audit.summary["coverage"]["gaps"]) == (7, [])


def test_a_renewal_is_not_served_by_the_job_that_queued_it_nor_forgotten_before_it_is_due(scene, cli):
    scene.effect("previous", "renewal", 1)
    for day in (29, 32):
        scene.healthy(f"day{day}", day * DAY)
    config = with_jobs(scene, ("renewal", iso(31 * DAY), "")).without("tasks").write()
    assert found(reconcile.audit("2026-09", config)) == ["missing_effect renewal"]
    assert cli("store", "--config", config, "--forget-before", "2026-09-01", "--yes").returncode == 0
    assert found(reconcile.audit("2026-09", config)) == ["missing_effect renewal"]


def test_a_job_that_nobody_took_is_listed_and_can_be_explained(scene, cli):
    with_jobs(scene, ("later", iso(9 * DAY), ""), ("off", None, "cancelled"), ("stuck", None, ""))
    rows = scene.audit().sql("select message_id, status, position from undelivered order by message_id").rows()
    assert rows == [("later", "not_due", "line 1"), ("off", "cancelled", "line 2"), ("stuck", "waiting", "line 3")]
    done = cli("explain", "off", "--config", scene.write())
    assert done.returncode == 0
    assert "off cancelled, and no delivery is on record  [jobs.jsonl, line 2]" in done.stdout


@pytest.mark.parametrize("due", ["2026-10-25 02:30:00", "2026-03-29 02:30:00"])
def test_a_job_may_be_due_in_an_hour_that_came_twice_or_never(bare, due):
    month = due[:7]
    at = (datetime.fromisoformat(due[:10] + "T00:30:05Z") - START).total_seconds()
    for day in (-1, 1):
        bare.healthy(f"day{day}", at + day * DAY)
    bare.effect("ch", "done", at)
    bare.task("done", at - 1).run(end=at + 2).turn(at - 0.5).call("done", at - 0.1, at + 1, returns="ch")
    with_jobs(bare, ("done", due, ""), ("lost", due, ""), sent=at - 5 * DAY).preamble += '\ntimezone = "Europe/Berlin"'
    assert bare.found(month) == ["missing_effect lost"]
