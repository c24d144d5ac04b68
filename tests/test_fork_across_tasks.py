"""The causes whose two effects come from different tasks."""

import pytest

OTHER = "w2:202"


def charge(scene, task, effect, at, end=None, **call):
    """A run of `task` that makes `effect`, as A1 for the order A. Without an `end`, its root span is lost."""
    run = task.run(end=end)
    run.turn(at).call(effect[0], at, at + 1, returns=effect, **call)
    scene.effect(effect, effect[0], at + 0.5)
    return run


def replay(scene, message, order):
    """A second delivery, a minute in, makes the order's second effect. Each test supplies the first."""
    scene.message(message, orders=[order])
    charge(scene, scene.task(message, at=60, ack=64, worker=OTHER, attempt=2), f"{order}2", 61, end=63)
    return scene


@pytest.fixture
def replayed(scene):
    return replay(scene, "m1", "A")


def test_two_tasks_at_once_are_two_instances_unless_each_has_its_own_message(scene):
    scene.case("a second message for one request").message("m1", request="r")
    scene.message("m2", at=0.2, request="r")
    charge(scene, scene.task("m1", ack=5), "A1", 1, end=4)
    charge(scene, scene.task("m2", at=0.3, ack=5, worker=OTHER), "A2", 1.3, end=4)

    scene.case("one slot taken twice").message("digest/12:00")
    charge(scene, scene.task("digest/12:00", at=0.1, ack=5, attempt=1), "B1", 1, end=4)
    charge(scene, scene.task("digest/12:00", at=0.4, ack=5, attempt=1, worker=OTHER), "B2", 1.2, end=4)

    replay(scene.case("still at work when the next began"), "m3", "C")
    charge(scene, scene.task("m3", attempt=1), "C1", 1, end=70)

    assert scene.found_by_case() == {
        "a second message for one request": ["duplicate A2 input_duplicate resubmitted certain"],
        "one slot taken twice": ["duplicate B2 multi_instance double_schedule certain"],
        "still at work when the next began": ["duplicate C2 multi_instance lease_expired certain"],
    }


@pytest.mark.parametrize(
    ("unique", "expected"), [(False, []), (True, ["duplicate A2 input_duplicate resubmitted certain"])]
)
def test_another_request_may_repeat_an_operation_unless_it_is_unique(scene, unique, expected):
    scene.tool["unique"] = str(unique).lower()
    scene.message("m1")
    scene.message("m2", at=30)
    charge(scene, scene.task("m1", ack=5), "A1", 1, end=4)
    charge(scene, scene.task("m2", at=30, ack=35), "A2", 31, end=34)
    assert scene.found() == expected


def test_a_failed_run_that_the_queue_redelivered_is_a_timeout_retry_and_its_late_effect_no_sign_of_life(scene):
    for case, order, landed in (("in its call", "A", 2), ("after its call ended", "B", 70)):
        replay(scene.case(case), case, order)
        run = scene.task(case, worker=f"{order}:101").run(end=4, error="ReadTimeout")
        run.turn(1).call(order, 1, 3, error="ReadTimeout")
        scene.effect(f"{order}1", order, landed)
    assert scene.found_by_case() == {
        "in its call": ["duplicate A2 timeout_retry certain"],
        "after its call ended": ["duplicate B1 timeout_retry likely"],
    }


def test_a_kill_makes_a_restart_replay_unless_it_comes_long_after_a_finished_run(scene):
    for case, order, end, killed in [
        ("during the run", "A", None, 3),
        ("just after it", "B", 2.5, 3),
        ("long after it", "C", 3, 30),
    ]:
        replay(scene.case(case), case, order)
        charge(scene, scene.task(case, worker=f"{order}:101"), f"{order}1", 1, end=end)
        scene.event("start", -100, f"{order}:101")
        scene.kill(killed, f"{order}:101")

    replay(scene.case("inside the call, which leaves no span"), "m1", "D")
    scene.task("m1").run().turn(1).call("D", 1, None, logged=False)
    scene.effect("D1", "D", 1.5)
    scene.kill(2)

    assert scene.found_by_case() == {
        "during the run": ["duplicate A2 restart_replay certain"],
        "just after it": ["duplicate B2 restart_replay certain"],
        "long after it": ["duplicate C2 input_duplicate redelivered certain"],
        "inside the call, which leaves no span": ["untraced_effect D1", "duplicate D2 restart_replay likely"],
    }


def test_an_exit_does_not_count_once_the_worker_has_taken_another_task(replayed):
    charge(replayed, replayed.task("m1"), "A1", 1, end=3)
    replayed.message("m2", at=3.1)
    replayed.task("m2", at=3.2)
    replayed.event("start", -100)
    replayed.kill(4)
    assert replayed.found() == ["duplicate A2 input_duplicate redelivered certain"]


def test_without_events_a_restart_is_likely_unless_an_acknowledgement_or_later_spans_show_life(scene):
    for case, order, ack, end in [
        ("acknowledged", "A", 4, 3),
        ("a broken trace", "B", None, None),
        ("a vanished process", "C", None, 3),
        ("later spans", "D", None, 3),
    ]:
        replay(scene.case(case), case, order)
        charge(scene, scene.task(case, ack=ack, worker=f"{order}:101"), f"{order}1", 1, end=end)
    scene.healthy("later", 20, worker="D:101")
    assert scene.without("events").found_by_case() == {
        "acknowledged": ["duplicate A2 input_duplicate redelivered certain"],
        "a broken trace": ["duplicate B2 restart_replay likely"],
        "a vanished process": ["duplicate C2 restart_replay likely"],
        "later spans": ["duplicate D2 input_duplicate redelivered certain"],
    }


def test_a_host_name_without_events_leaves_restart_and_redelivery_open(replayed):
    charge(replayed, replayed.task("m1", worker="w1"), "A1", 1, end=3)
    replayed.healthy("later", 20, worker="w1")
    audit = replayed.without("events").audit()
    assert audit.findings.select("cause", "confidence", "candidates").rows() == [
        ("undetermined", None, "restart_replay|input_duplicate")
    ]
    assert "role events" in audit.summary["coverage"]["next_source"]["advice"]


def test_a_host_name_with_starts_and_exits_identifies_a_process_unless_the_host_has_another(scene):
    for case, order, next_at, killed in (("one at a time", "A", 4, 101), ("two at once", "B", -90, 102)):
        host = f"host-{order}"
        replay(scene.case(case), case, order)
        charge(scene, scene.task(case, worker=host), f"{order}1", 1, end=3)
        scene.event("start", -100, f"{host}:101")
        scene.event("start", next_at, f"{host}:102")
        scene.kill(3.5, f"{host}:{killed}")
    assert scene.found_by_case() == {
        "one at a time": ["duplicate A2 restart_replay certain"],
        "two at once": ["duplicate B2 undetermined restart_replay|input_duplicate"],
    }


@pytest.mark.parametrize(
    ("began", "expected"),
    [
        (58, "multi_instance likely"),
        (53, "undetermined input_duplicate|multi_instance"),
        (0, "input_duplicate redelivered likely"),
    ],
)
def test_an_untraced_task_on_a_live_worker_is_judged_by_the_usual_run(replayed, began, expected):
    replayed.task("m1", at=began)
    replayed.effect("A1", "A", began + 1.5)
    replayed.event("start", -100)
    assert replayed.found() == ["untraced_effect A1", f"duplicate A2 {expected}"]


def test_a_call_rerun_after_an_interrupt_is_an_approval_resume_whatever_carries_it(scene):
    for case, order, carrier in (("its own message", "A", "A"), ("another message", "B", "approval")):
        scene.case(case).message(order)
        run = charge(scene, scene.task(order, ack=5), f"{order}1", 1, end=4, id="c1")
        run.call(None, 1, 3, tool="ask_reviewer", error="GraphInterrupt: waiting")
        scene.message(carrier, at=3000)
        scene.task(carrier, at=3000, ack=3005).run(end=3004).call(order, 3001, 3002, returns=f"{order}2", id="c1")
        scene.effect(f"{order}2", order, 3001.5)
    assert scene.found_by_case() == {
        "its own message": ["duplicate A2 restart_replay approval_resume certain"],
        "another message": ["duplicate B2 restart_replay approval_resume certain"],
    }


def test_a_resume_needs_no_call_ids_and_replays_only_what_no_turn_asks_for(scene):
    for case, order in (("unasked", "A"), ("asked again", "B")):
        scene.case(case).message(order)
        run = charge(scene, scene.task(order, ack=5), f"{order}1", 1, end=4, id="unknown")
        run.call(None, 1, 3, tool="ask_reviewer", error="GraphInterrupt: waiting")
        run = scene.task(order, at=60, ack=64, worker=OTHER, attempt=2).run(end=63)
        run.call(None, 60.1, 60.2, tool="ask_reviewer")
        (run.turn(61) if case == "asked again" else run).call(order, 61, 62, returns=f"{order}2", id="unknown")
        scene.effect(f"{order}2", order, 61.5)
    assert scene.found_by_case() == {
        "unasked": ["duplicate A2 restart_replay approval_resume likely"],
        "asked again": ["duplicate B2 model_loop likely"],
    }


def test_a_replay_that_charges_b_twice_and_a_never_is_a_swap(scene):
    scene.unique().expecting().message("m1", orders=["A", "B"])
    scene.task("m1").run().call("B", 1, 2, returns="B1")
    scene.kill(2.5)
    scene.task("m1", at=60, ack=64, worker=OTHER).run(end=63).call("B", 61, 62, returns="B2")
    scene.effect("B1", "B", 1.5)
    scene.effect("B2", "B", 61.5)
    assert scene.found() == ["missing_effect A", "duplicate B2 restart_replay replay_swap certain"]


def test_racing_tasks_are_told_apart_when_traces_name_no_worker(scene):
    scene.message("m1", at=-0.5)
    for at, effect in ((0.01, "A1"), (0.02, "A2")):
        task = scene.task("m1", at=at, worker=f"host-{effect}")
        task.worker = None
        task.run(end=4, at=at + 0.1).turn(1).call("A", 1 + at, 2, returns=effect)
        scene.effect(effect, "A", 1.5 + at)
    assert scene.found() == ["duplicate A2 multi_instance certain"]


def beside(scene, at, end):
    """Another task in the process of the first."""
    scene.expecting().message("m2", at, orders=["B"])
    scene.task("m2", at).run(end=end).turn(at + 0.6).call("B", at + 0.6, at + 1.6, returns="other")
    scene.effect("other", "B", at + 1)


@pytest.mark.parametrize(("at", "end"), [(0.5, None), (2.5, None), (0.5, 6)])
def test_a_task_beside_an_unfinished_one_does_not_show_that_their_process_lived(replayed, at, end):
    charge(replayed, replayed.task("m1"), "A1", 1)
    beside(replayed, at, end)
    assert replayed.without("events").found() == ["duplicate A2 restart_replay likely"]


def test_a_process_that_works_on_long_after_a_trace_broke_off_has_outlived_it(replayed):
    charge(replayed, replayed.task("m1"), "A1", 1)
    beside(replayed, 30, 33)
    assert replayed.without("events").found() == ["duplicate A2 input_duplicate redelivered likely"]


@pytest.mark.parametrize(("lacking", "confidence"), [(["events"], "likely"), ([], "certain")])
def test_a_worker_that_once_had_two_tasks_does_not_take_one_at_a_time(replayed, lacking, confidence):
    for number in range(60):
        replayed.healthy(f"quiet{number}", -3000 + 30 * number, worker="w1:101")
    charge(replayed, replayed.task("m1"), "A1", 1, end=3)
    beside(replayed, 0.5, None)
    replayed.event("start", -4000)
    replayed.kill(3.2)
    assert replayed.without(*lacking).found() == [f"duplicate A2 restart_replay {confidence}"]


def test_a_process_that_made_the_repeat_itself_did_not_die_between_the_two(scene):
    scene.event("start", -100)
    scene.message("m")
    scene.task("m", 0).run(end=2.1).turn(1).call("A", 1, 2, error="AbortError")
    scene.task("m", 2.5).run(end=3.5).turn(3).call("A", 3, 3.4, returns="A2")
    scene.kill(4)
    scene.effect("A1", "A", 1.5)
    scene.effect("A2", "A", 3.2)
    assert scene.found() == ["duplicate A2 timeout_retry likely"]
