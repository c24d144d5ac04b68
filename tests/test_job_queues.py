"""Queues of jobs: one row for each job, ids that users choose, and a failure that no span shows."""

import json
import shutil

import pytest
from scene import found, iso


def serve(scene, id, at, order, *, ack=True, error=None, **task):
    run = scene.task(id, at, ack=at + 9 if ack else None, **task).run(end=at + 8)
    run.turn(at + 1).call(order, at + 1, at + 2, returns=None if error else f"{order}{at}", error=error)
    scene.effect(f"{order}{at}", order, at + 1.5)
    return run.turn(at + 3)


def test_a_run_that_ends_quietly_after_a_failure_is_no_sure_redelivery(scene):
    scene.event("start", -10)
    for id, at in (("A", 0), ("B", 1000)):
        scene.message(id, at)
        run = serve(scene, id, at, id, ack=False, error="Timeout")
        serve(scene, id, at + 60, id)
    run.call("B", 1004, 1005, tool="apologise").turn(1006)
    assert scene.found() == [
        "duplicate A60 undetermined timeout_retry|input_duplicate",
        "duplicate B1060 input_duplicate redelivered likely",
    ]


def test_attempts_that_count_from_zero_and_a_job_that_nobody_began(bare):
    for number, id in enumerate("ABC"):
        bare.message(id, number * 100, orders=[id])
        serve(bare, id, number * 100 + 60, id, attempt=int(id == "B"))
    bare.effect("erased", "B", 102)
    bare.message("delayed", -2000, orders=["D"])
    bare.effect("early", "Z", -3000)
    audit = bare.expecting().unique().without("events").audit()
    kinds = [each.split()[:2] for each in found(audit) if "early" not in each]
    assert kinds == [["missing_effect", "D"], ["untraced_effect", "erased"], ["duplicate", "B160"]]
    assert "it may yet run" in audit.findings.filter(finding="missing_effect")["evidence"].item()
    assert "The earlier attempts of 1 task are not on record" in audit.summary["warnings"][0]


def test_an_id_that_is_given_to_a_later_request_is_no_redelivery(bare):
    for at in (0, 5000):
        bare.message("top-up", at, request=f"r{at}")
        serve(bare, "top-up", at, "A")
    serve(bare, "top-up", 5060, "A")
    audit = bare.without("events").audit()
    assert [each.split()[:2] for each in found(audit)] == [["possible_duplicate", "A5000"], ["duplicate", "A5060"]]
    assert "gives 1 id to several requests" in audit.summary["coverage"]["gaps"][0]


def test_without_requests_an_id_is_used_again_if_it_is_listed_again_and_begins_anew(bare):
    top_up = "top-up-7c9e6679-7425-40de-944b-e07fc1f90ae7"
    for at, attempt in ((0, 1), (50_000, 1)):
        bare.message(top_up, at)
        serve(bare, top_up, at, "A", attempt=attempt)
    for at, attempt in ((1000, 1), (51_000, 2)):
        bare.message("retried", at)
        serve(bare, "retried", at, "B", attempt=attempt)
    for at in (2000, 52_000):
        bare.message(event := "evt_1Nq8xA2eZvKYlo2C0aBcD9fG", at)
        serve(bare, event, at, "C", attempt=1)
    bare.rows["messages"] = [(id, None, *others) for id, _, *others in bare.rows["messages"]]
    audit = bare.without("events").audit()
    assert [each.split()[:2] for each in found(audit)] == [
        ["possible_duplicate", "A50000"],
        ["duplicate", "B51000"],
        ["duplicate", "C52000"],
    ]


def test_another_queues_job_with_the_same_id_is_not_the_run_that_died(bare):
    def named(run, queue):
        run.spans[0]["values"]["bullmq.queue.name"] = queue

    bare.message("7")
    bare.task("7", 0).run().turn(1).call("A", 1, 2, returns="A0")
    bare.effect("A0", "A", 1.5)
    named(serve(bare, "7", 60, "A", worker="w2:202"), "billing")
    for id, at in (("7", 0.5), ("8", 100), ("9", 200), ("10", 300)):
        named(bare.task(id, at, worker="w1:101" if id == "7" else "w2:202").run(end=at + 3), "thumbnails")
        bare.rows["tasks"].pop()
    for number in range(6):
        bare.message(f"dead{number}", 400 + number)
        named(bare.task(f"dead{number}", 400 + number, worker="w2:202").run(end=400.5 + number), "dead-letters")
    audit = bare.without("events").audit()
    assert (found(audit), audit.summary["coverage"]["gaps"]) == (["duplicate A60 restart_replay likely"], [])


def test_where_no_task_shows_its_end_a_quick_retry_is_no_second_worker(bare):
    for id, at, again, attempt in (("retried", 0, 3, 2), ("raced", 100, 1, 2), ("fired twice", 200, 1.8, 1)):
        bare.message(id, at, orders=[id])
        for start, number in ((at, 1), (at + again, attempt)):
            bare.task(id, start, attempt=number, worker=None)
            bare.effect(f"e{start}", id, start + 1.5)
    findings = bare.expecting().unique().without("traces", "events").audit().findings.filter(finding="duplicate")
    assert findings["cause"].to_list() == ["undetermined", "multi_instance", "multi_instance"]


def test_a_process_that_went_on_after_a_finished_run_has_not_vanished(bare):
    serve(bare, "m", 0, "A", ack=False)
    bare.task("other", 3).run(end=9).turn(8.5)
    serve(bare, "m", 60, "A", worker="w2:202")
    assert bare.without("messages", "events").found() == ["duplicate A60 undetermined restart_replay|input_duplicate"]


def test_a_stalled_attempt_that_fails_late_is_no_sign_that_its_successor_died(bare):
    bare.message("m")
    stalled = bare.task("m", 0).run(end=100, error="TimeLimitExceeded")
    stalled.turn(1).call("A", 1, 2, returns="A0")
    bare.effect("A0", "A", 1.5)
    serve(bare, "m", 30, "A", ack=False, worker="w2:202")
    serve(bare, "m", 101, "A")
    assert bare.without("events").found()[1] == "duplicate A101 undetermined restart_replay|input_duplicate"


def cut_short(scene, name, at, worker, error, run_error=None):
    scene.message(name, at)
    run = scene.task(name, at, worker=worker).run(end=at + 3, error=run_error or error)
    run.turn(at + 1).call(name, at + 1, at + 2.9, error=error)
    scene.effect(f"{name}-first", name, at + 1.5)
    serve(scene, name, at + 60, name, worker="w2:202")


def test_a_cancelled_call_is_a_restart_if_its_process_ends_and_a_timeout_if_it_goes_on(scene):
    for name, at in (("stopped", 0), ("limited", 1000), ("unknown", 2000), ("crashed", 3000)):
        cut_short(scene, name, at, f"{name}:11", "ReadTimeout" if name == "crashed" else "CancelledError()")
    cut_short(scene, "late", 4000, "late:11", "CancelledError()", "TimeoutError")
    scene.event("exit", 4003.5, "late:11", code=1)
    scene.event("exit", 10, "stopped:11", code=0)
    scene.healthy("next", 1010, worker="limited:11")
    scene.event("exit", 3003.5, "crashed:11", code=1)
    assert scene.found() == [
        "duplicate stopped60 restart_replay likely",
        "duplicate limited1060 timeout_retry certain",
        "duplicate unknown2060 undetermined timeout_retry|restart_replay",
        "duplicate crashed3060 timeout_retry certain",
        "duplicate late4060 timeout_retry certain",
    ]


def test_where_each_job_has_a_process_of_its_own_none_has_vanished(bare):
    for number in range(10):
        bare.healthy(f"m{number}", 100 + 10 * number, worker=f"w:{100 + number}")
    bare.message("m")
    serve(bare, "m", 0, "A", ack=False, worker="w:11")
    serve(bare, "m", 60, "A", worker="w:12")
    assert bare.without("events").found() == ["duplicate A60 undetermined restart_replay|input_duplicate"]


def test_where_nothing_would_show_an_earlier_attempt_its_effect_is_no_orphan(scene):
    scene.task("m", 60, ack=65)
    for id, at in (("first", 2), ("second", 62)):
        scene.effect(id, "A", at)
    kinds = [each.split()[:2] for each in scene.unique().without("messages", "traces").found()]
    assert [each for each in kinds if each[0] != "untraced_effect"] == [["duplicate", "second"]]


def test_the_end_of_a_crashed_attempt_is_no_acknowledgement(bare):
    rows = ["message_id,time,ack_time,worker,state"]
    for id, at, state in (("A", 0, "CRASHED"), ("B", 1000, "completed")):
        bare.message(id, at)
        for start, ending in ((at, state), (at + 60, "completed")):
            serve(bare, id, start, id, worker=f"w{start}:101")
            rows.append(f"{id},{iso(start)},{iso(start + 40)},w{start}:101,{ending}")
        bare.healthy(f"after {id}", at + 60, worker="w60:101")
    bare.without("tasks", "events").write()
    (bare.folder / "attempts.csv").write_text("\n".join(rows))
    bare.preamble = '[sources.attempts]\nrole = "tasks"\npath = "attempts.csv"\ncolumns = { crashed = "state" }'
    assert [each.split()[:3] for each in bare.found()] == [
        ["duplicate", "A60", "restart_replay"],
        ["duplicate", "B1060", "input_duplicate"],
    ]


def logging_steps(scene, steps, acknowledged="completed"):
    """The scene's deliveries as a log, from rows of an id, a step, a second, and perhaps a worker and a queue."""
    scene.without("tasks").write()
    rows = (dict(zip(("message_id", "step", "time", "worker", "queue"), each, strict=False)) for each in steps)
    lines = (
        json.dumps({"queue": "agent" if row["step"] == "active" else None, **row, "time": iso(row["time"])})
        for row in rows
    )
    (scene.folder / "steps.jsonl").write_text("\n".join(lines) + "\n")
    scene.preamble = f"""
        [sources.steps]
        role = "tasks"
        path = "steps*.jsonl"
        where = {{ step = "active", queue = "agent" }}
        acknowledged = {{ step = "{acknowledged}" }}
    """
    return scene


def test_a_row_of_its_own_acknowledges_a_delivery(bare):
    steps = [
        *(("died", "active", 0), ("died", "active", 60), ("died", "completed", 69)),
        *(("quick", "active", 0), ("quick", "completed", 9), ("quick", "active", 9), ("quick", "completed", 12)),
        *(("both", "active", 0), ("both", "active", 5), ("both", "completed", 7), ("both", "completed", 9)),
        *(("named", "active", 0, "a"), ("named", "active", 5, "b"), ("named", "completed", 7, "a")),
        *(("relayed", "active", 0, "a"), ("relayed", "completed", 7, "broker")),
        *(("foreign", "active", 0), ("foreign", "completed", 7, None, "mail")),
        *(("cut", "completed", 3), ("cut", "active", 20)),
        *(("rounded", "active", 4.5), ("rounded", "completed", 4)),
    ]
    bare.healthy("died", 60)
    logging_steps(bare, steps)
    shutil.copy(bare.folder / "steps.jsonl", bare.folder / "steps again.jsonl")
    audit = bare.audit()
    acks = audit.sql("select message_id, list(second(ack_time) order by time) from tasks group by all")
    assert dict(acks.rows()) == {
        **{"died": [None, 9], "quick": [9, 12], "both": [None, 7], "named": [7, None]},
        **{"relayed": [7], "foreign": [None], "cut": [None], "rounded": [4]},
    }


def test_such_rows_tell_a_redelivery_from_a_restart(bare):
    bare.message("A")
    for at in (0, 60):
        serve(bare, "A", at, "A", worker=f"w{at}:101")
    steps = [("A", step, at + after) for at in (0, 60) for step, after in (("active", 0), ("completed", 9))]
    assert logging_steps(bare.without("events"), steps).found() == ["duplicate A60 input_duplicate redelivered certain"]
    audit = logging_steps(bare, steps, "complete").audit()
    assert "No row of steps meets `acknowledged`" in " ".join(audit.summary["warnings"])


@pytest.mark.parametrize(
    ("attempts", "usual", "cause"),
    [((2, 1), 1, "multi_instance"), ((1, 2, 1), 1, "input_duplicate"), ((2, 1), 2, "input_duplicate")],
    ids=["overtaken", "counted anew", "counted down"],
)
def test_a_message_that_waited_in_a_workers_buffer_had_lost_its_lease(bare, attempts, usual, cause):
    for id in "AB":
        bare.message(id)
    serve(bare, "B", 500, "B", attempt=usual)
    for number, attempt in enumerate(attempts):
        serve(bare, "A", 60 * number, "A", attempt=attempt, worker=f"w{number}:101")
    assert bare.without("events").audit().findings["cause"][-1] == cause


def test_ids_that_the_queue_does_not_know_are_pointed_out(bare):
    for number, id in enumerate("ABC"):
        bare.message(f"orders:0:{number}", number * 100)
        serve(bare, f"{number}-1786363200", number * 100, id)
    warnings = " ".join(bare.without("tasks", "events").audit().summary["warnings"])
    assert "no message id in common; they have such as 0-1786363200 and orders:0:0" in warnings


def test_messages_that_only_time_gave_to_two_runs_are_not_blamed(bare):
    for number in range(4):
        bare.message(f"m{number}", 15 * number)
    for at in (20, 50):
        serve(bare, None, at, "A")
    audit = bare.without("tasks", "events").unique().audit()
    assert audit.findings.select("finding", "cause").rows() == [("duplicate", "undetermined")]


def test_a_killed_run_is_of_the_delivery_that_came_again_though_none_names_a_worker_or_an_end(bare):
    bare.message("m")
    bare.task("m", 0, worker=None).run().turn(1).call("A", 1.1, 2, returns="first")
    bare.effect("first", "A", 1.5)
    serve(bare, "m", 3600, "A", ack=False, worker=None)
    assert bare.without("events").found() == ["duplicate A3600 restart_replay likely"]
