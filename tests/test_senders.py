"""Traces that begin outside the agent: in the code that enqueues its job, calls its service, or steers its steps."""

import pytest
from scene import Run, found

ID = "messaging.message.id"


def caller(scene, start, end, worker="web:9", message=None):
    run = Run(scene, worker, None)
    return run.span(start, end, {ID: message}, id=run.root, parent="", kind=2)


def called(sender, start, end, worker="w1:101", message=None, error=None):
    """The work under the sender's last span. Without an `end`, it was killed."""
    run = Run(sender.scene, worker, None)
    run.trace = sender.trace
    return run if end is None else run.span(start, end, {ID: message}, error, run.root, sender.last_span, kind=2)


def charge(run, order, at):
    run.turn(at + 1).call(order, at + 1, at + 2, returns=f"{order}{at}")
    run.scene.effect(f"{order}{at}", order, at + 1.5)


@pytest.mark.parametrize(("worker", "kind"), [("web:9", 3), ("w1:101", 4)], ids=["client", "producer in the worker"])
def test_the_span_that_enqueues_a_job_does_not_make_one_run_of_its_attempts(bare, worker, kind):
    def attempt(sender, id, at, ending, worker="w1:101"):
        bare.task(id, at, worker=worker, ack=at + 9 if ending == "done" else None)
        end, error = None if ending == "killed" else at + 8, "Overloaded" if ending == "failed" else None
        charge(called(sender, at, end, worker, error=error), id, at)

    for id, at, ending in (("A", 0, "failed"), ("B", 1000, "killed"), ("C", 2000, "done"), ("D", 3000, "done")):
        bare.message(id, at - 100)
        sender = caller(bare, at - 100.1, at - 99.9, worker).span(at - 100, at - 99.95, {ID: id}, kind=kind)
        attempt(sender, id, at, ending, "w2:202" if ending == "killed" else "w1:101")
        if ending != "done":
            attempt(sender, id, at + 60, "done")
    audit = bare.without("events").audit()
    assert found(audit) == [
        "duplicate A60 input_duplicate redelivered certain",
        "duplicate B1060 restart_replay likely",
    ]
    assert (audit.summary["tasks"], audit.summary["coverage"]["gaps"]) == (6, [])


def test_a_gateway_that_tries_again_is_no_model_and_no_worker(bare):
    for id, at, length in (("failed", 0, 8), ("slow", 1000, 40), ("killed", 2000, None)):
        bare.message(id, at)
        gateway = caller(bare, at, at + 39)
        for start, end, worker in ((at, length and at + length, "w1:101"), (at + 30, at + 38, "w1:102")):
            bare.task(id, start, worker=worker)
            error = "500" if start == 0 else None
            gateway.span(start, start + min(length or 3, 29), {}, "no answer" if start == at else None, kind=3)
            charge(called(gateway, start, end, worker, id, error), id, start)
    assert bare.without("events").found() == [
        "duplicate failed30 input_duplicate redelivered certain",
        "duplicate slow1030 multi_instance lease_expired certain",
        "duplicate killed2030 restart_replay likely",
    ]


def test_one_callers_two_requests_may_be_rightful_but_a_workflows_steps_are_one_run(bare):
    gateway = caller(bare, 0, 20)
    for at in (0, 10):
        charge(called(gateway.span(at, at + 9, {}, kind=3), at, at + 8), "A", at)
    workflow = caller(bare, 5000, 5000.1)
    for at, worker in ((5001, "w1:101"), (5010, "w2:202")):
        called(workflow.span(at, at, {}, kind=3), at, at + 1, "w3:303").turn(at + 1)
        called(workflow.span(at + 2, at + 2, {}, kind=3), at + 2, at + 4, worker).call("B", at + 2, at + 3, f"B{at}")
        bare.effect(f"B{at}", "B", at + 2.5)
    lines = bare.without("messages", "tasks", "events").found()
    assert [each.split()[:3] for each in lines] == [
        ["possible_duplicate", "A10", "undetermined"],
        ["duplicate", "B5010", "model_loop"],
    ]


def test_a_worker_that_calls_the_agent_stays_in_its_run_and_a_topic_names_no_message(bare):
    bare.message("A")
    for at, wait in ((0, 5), (60, 8.5)):
        bare.task("A", at, ack=at + 9 if at else None)
        worker = caller(bare, at, at + wait, "w1:101").span(at, at + wait, {}, None if at else "Timeout", kind=3)
        charge(called(worker, at, at + 8, "agent:7", "A"), "A", at)
    topic = caller(bare, 999, 999.2).span(999, 999.1, {ID: "topic-1"}, kind=4)
    for id, at in (("m1", 1000), ("m2", 1020)):
        bare.message(id, 1000)
        bare.task(id, at, ack=at + 9, worker="w2:202")
        run = called(topic, at, at + 8, "w2:202").span(at, at + 7.9, {ID: id})
        run.root = run.last_span
        charge(run, "B", at)
    assert bare.without("events").found() == ["duplicate A60 input_duplicate redelivered certain"]


def test_work_in_the_background_is_finished_and_a_step_that_is_tried_again_is_no_loop(bare):
    def agent(run, at, error=None):
        outer = run.root
        run.root = run.span(at, at + 8, {}, error).last_span
        charge(run, run.spans[0]["values"][ID], at)
        run.root = outer

    for id, at in (("A", 0), ("A", 60), ("B", 1000)):
        run = bare.task(id, at).run(end=at + (0.1 if id == "A" else 30))
        agent(run, at, "Overloaded" if id == "B" else None)
    agent(run, 1010)
    assert bare.without("messages", "events").found() == [
        "duplicate A60 input_duplicate redelivered certain",
        "duplicate B1010 undetermined model_loop|input_duplicate",
    ]


def test_what_a_kill_leaves_of_a_run_is_neither_a_sender_nor_finished(bare):
    bare.message("A")
    killed = bare.task("A", 0, worker=None).run().span(0, 8.2, {}, kind=3)
    charge(called(killed, 0.1, 8, "agent:7"), "A", 0)
    bare.task("A", 60, ack=70, worker=None)
    charge(called(caller(bare, 60, 69, "w1:102", "A").span(60, 68.2, {}, kind=3), 60.1, 68, "agent:7"), "A", 60)
    bare.message("B", 1000)
    answered = bare.task("B", 1000, worker="w2:202").run(end=1000.1)
    answered.root = answered.span(1000, 1001.2, {}).last_span
    answered.turn(1001)
    bare.effect("erased", "B", 1003)
    charge(bare.task("B", 1060, ack=1069, worker="w3:303").run(end=1068), "B", 1060)
    assert [each for each in bare.without("events").found() if not each.startswith("untraced")] == [
        "duplicate A60 restart_replay likely",
        "duplicate B1060 restart_replay likely",
    ]
