"""One trace for the work on several messages: a session's span, a context that leaks, or a parent that is reused."""

import pytest
from scene import Run

WORKER = "w1:101"
POSSIBLE = [("possible_duplicate", "undetermined")]


def work(scene, run, order, at, answers=True, **call):
    run.turn(at + 1).call(order, at + 1, at + 2, **(call or {"returns": f"{order}@{at}"}))
    scene.effect(f"{order}@{at}", order, at + 1.5)
    if answers:
        run.turn(at + 2.5)


def queue(scene, message, order, at, seconds=3, worker=WORKER):
    scene.message(message, at, orders=[order] if order else [])
    return scene.task(message, at, ack=at + seconds, worker=worker)


def session(scene, end):
    run = Run(scene, WORKER, None)
    return run.span(0, end, {}, id=run.root, parent="")


def kinds(scene):
    return scene.by_case(scene.audit().findings["time", "finding", "cause"].rows())


@pytest.mark.parametrize("is_expecting", [True, False])
def test_a_repeat_is_only_possible_if_another_delivery_came_during_a_lull(scene, is_expecting):
    for case, at in (("leak", 2000), ("leak, with a backlog", 3.1), ("session", 2000)):
        first = queue(scene.case(case), f"first {case}", case, 0)
        run = session(scene, at + 9) if case == "session" else first.run(end=2.9)
        # Its own span holds no work, and so it is no idle task.
        queue(scene, f"second {case}", case, at).run(end=at + 3)
        for start in (0, at):
            work(scene, run, case, start)

    for case, acknowledged_after in (("a wait within its delivery", 99), ("a wait while none came", 3)):
        queue(scene.case(case), case, case, 0, acknowledged_after)
        run = session(scene, 98)
        for start in (0, 60):
            work(scene, run, case, start)
        if acknowledged_after == 99:
            queue(scene, "elsewhere", None, 30, worker="w2:202")

    assert kinds(scene.expecting() if is_expecting else scene) == {
        case: [("duplicate", "model_loop")] if "wait" in case else POSSIBLE for case in scene.cases
    }


def test_without_a_queue_any_lull_of_seconds_is_enough(bare):
    for case, at, answers, call in [
        ("a minute", 60, True, {}),
        ("at once", 3, True, {}),
        ("no answer between", 60, False, {}),
        ("a retry that waited", 60, True, {"result": '{"error": "timeout"}'}),
    ]:
        run = session(bare.case(case), at + 9)
        work(bare, run, case, 0, answers, **call)
        work(bare, run, case, at)

    run = Run(bare.case("a parent that is reused"), WORKER, None)
    for at, order in ((0, "P"), (60, "P"), (120, "Q")):
        run.span(at, at + 3, {}, parent="f" * 16, kind=2)
        run.root = run.last_span
        work(bare, run, order, at, answers=False)

    assert kinds(bare.without("messages", "tasks", "events")) == {
        "a minute": POSSIBLE,
        "at once": [("duplicate", "model_loop")],
        "no answer between": [("duplicate", "model_loop")],
        "a retry that waited": [("duplicate", "timeout_retry")],
        "a parent that is reused": POSSIBLE,
    }


def test_a_leak_hides_no_silent_retry_and_a_conversations_id_makes_nothing_missing(scene):
    run = queue(scene.case("leak"), "first", "A", 0).run(end=2.9)
    queue(scene, "second", "B", 60)
    for order, at in (("A", 0), ("B", 60)):
        work(scene, run, order, at)
    scene.effect("sent again", "B", 61.2)

    queue(scene.case("conversation"), "m", "C", 0)
    run = Run(scene, WORKER, None)
    work(scene, run.span(0, 2.9, {"messaging.message.id": "conversation"}, id=run.root, parent=""), "C", 0)

    found = kinds(scene.expecting())
    assert any(finding.endswith("duplicate") for finding, _ in found["leak"])
    assert found["conversation"] == []


def test_without_deliveries_a_span_that_only_hands_its_message_on_is_no_task(scene):
    scene.message("m")
    for at in (0, 60):
        scene.task("m", at).run(end=at + 3)
        work(scene, scene.task("m", at).run(at=at + 0.1, end=at + 2.9), "A", at)
    assert scene.without("tasks").audit().findings["cause"].to_list() == ["input_duplicate"]
