"""One trace for the work on several messages: a session's span, a context that leaks, or a parent that is used again."""

import pytest
from scene import Run

WORKER = "w1:101"


def work(scene, run, order, at, answers=True, **call):
    run.turn(at + 1).call(order, at + 1, at + 2, **(call or {"returns": f"{order}@{at}"}))
    scene.effect(f"{order}@{at}", order, at + 1.5)
    if answers:
        run.turn(at + 2.5)


def queue(scene, message, order, at, is_acknowledged=True):
    if not any(row[0] == message for row in scene.rows["messages"]):
        scene.message(message, at, orders=[order])
    scene.task(message, at, ack=at + 3 if is_acknowledged else None)


def session(scene, end):
    run = Run(scene, WORKER, None)
    return run.span(0, end, {}, id=run.root, parent="")


def leak(scene, message):
    """The first message's span, under which all later work hangs."""
    return scene.task(message, ack=3).run(end=2.9)


def kinds(scene):
    return scene.by_case(scene.audit().findings["time", "finding", "cause"].rows())


@pytest.mark.parametrize("is_expecting", [True, False])
def test_work_after_a_lull_is_for_the_delivery_that_came_during_it(scene, is_expecting):
    for case, at in (("leak", 60), ("leak, with a backlog", 3.1), ("session", 60)):
        scene.case(case).message(f"first {case}", orders=[case])
        run = leak(scene, f"first {case}") if "leak" in case else session(scene, 99)
        if case == "session":
            queue(scene, f"first {case}", case, 0)
        queue(scene, f"second {case}", case, at)
        for start in (0, at):
            work(scene, run, case, start)

    scene.case("redelivered").message("earlier", orders=["other"])
    work(scene, run := leak(scene, "earlier"), "other", 0)
    for at in (60, 2000):
        queue(scene, "again", "R", at, is_acknowledged=at > 60)
        work(scene, run, "R", at)

    assert kinds(scene.expecting() if is_expecting else scene) == {
        **{case: [] for case in scene.cases},
        "redelivered": [("duplicate", "undetermined")],
    }


def test_without_a_queue_a_repeat_after_a_lull_is_only_possible(bare):
    for case, at, answers, call in [
        ("soon", 60, True, {}),
        ("much later", 2000, True, {}),
        ("at once", 3, True, {}),
        ("no answer between", 60, False, {}),
        ("a retry that waited", 60, True, {"error": "Timeout"}),
    ]:
        run = session(bare.case(case), at + 9)
        work(bare, run, case, 0, answers, **call)
        work(bare, run, case, at)

    run = Run(bare.case("a parent that is used again"), WORKER, None)
    for at, order in ((0, "P"), (60, "P"), (120, "Q")):
        run.span(at, at + 3, {}, parent="f" * 16, kind=2)
        run.root = run.last_span
        work(bare, run, order, at, answers=False)

    assert kinds(bare.without("messages", "tasks", "events")) == {
        "soon": [("possible_duplicate", None)],
        "much later": [],
        "at once": [("duplicate", "model_loop")],
        "no answer between": [("duplicate", "model_loop")],
        "a retry that waited": [("duplicate", "timeout_retry")],
        "a parent that is used again": [("possible_duplicate", None)],
    }


def test_a_conversations_id_in_place_of_the_messages_makes_nothing_missing(scene):
    queue(scene, "m", "A", 0)
    run = Run(scene, WORKER, None)
    work(scene, run.span(0, 2.9, {"messaging.message.id": "conversation"}, id=run.root, parent=""), "A", 0)
    assert scene.expecting().found() == []


def test_without_deliveries_a_leak_is_doubted_and_a_span_that_only_hands_on_is_no_task(scene):
    scene.case("leak").message("first", orders=["A"])
    scene.message("second", 2000, orders=["A"])
    run = leak(scene, "first")
    for at in (0, 2000):
        work(scene, run, "A", at)

    scene.case("handed on").message("again", orders=["B"])
    for at in (0, 60):
        scene.task("again", at).run(end=at + 3)
        work(scene, scene.task("again", at).run(at=at + 0.1, end=at + 2.9), "B", at)

    found = kinds(scene.expecting().without("tasks"))
    assert found["leak"] == [("possible_duplicate", "undetermined")]
    assert found["handed on"] == [("duplicate", "input_duplicate")]
