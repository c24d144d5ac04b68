"""The causes whose two effects come from different tasks."""

import pytest

OTHER = "w2:202"


def charge(scene, task, effect, at, end=None, **call):
    """A run of `task` that makes `effect` a second after `at`. Without an `end`, its root span is lost."""
    run = task.run(end=end)
    run.turn(at).call("A", at, at + 1, returns=effect, **call)
    scene.effect(effect, "A", at + 0.5)
    return run


@pytest.fixture
def replayed(scene):
    """A second delivery of m1, a minute in, makes the effect `second`. Each test supplies the first."""
    scene.message("m1", orders=["A"])
    charge(scene, scene.task("m1", at=60, ack=64, worker=OTHER, attempt=2), "second", 61, end=63)
    return scene


def test_a_second_message_for_one_request_is_resubmitted_even_if_the_two_overlap(scene):
    scene.message("m1", request="r")
    scene.message("m2", at=0.2, request="r")
    charge(scene, scene.task("m1", ack=5), "first", 1, end=4)
    charge(scene, scene.task("m2", at=0.3, ack=5, worker=OTHER), "second", 1.3, end=4)
    assert scene.found() == ["duplicate second input_duplicate resubmitted certain"]


@pytest.mark.parametrize(
    ("unique", "expected"), [(False, []), (True, ["duplicate second input_duplicate resubmitted certain"])]
)
def test_another_request_may_repeat_an_operation_unless_it_is_unique(scene, unique, expected):
    scene.tool["unique"] = str(unique).lower()
    scene.message("m1")
    scene.message("m2", at=30)
    charge(scene, scene.task("m1", ack=5), "first", 1, end=4)
    charge(scene, scene.task("m2", at=30, ack=35), "second", 31, end=34)
    assert scene.found() == expected


def test_a_task_still_at_work_when_the_next_began_is_an_expired_lease(replayed):
    charge(replayed, replayed.task("m1", attempt=1), "first", 1, end=70)
    assert replayed.found() == ["duplicate second multi_instance lease_expired certain"]


def test_one_slot_taken_twice_at_once_is_a_double_schedule(scene):
    scene.message("digest/12:00")
    charge(scene, scene.task("digest/12:00", at=0.1, ack=5, attempt=1), "first", 1, end=4)
    charge(scene, scene.task("digest/12:00", at=0.4, ack=5, attempt=1, worker=OTHER), "second", 1.2, end=4)
    assert scene.found() == ["duplicate second multi_instance double_schedule certain"]


def test_an_effect_that_lands_after_its_call_ended_is_no_sign_of_life(replayed):
    replayed.task("m1").run(end=4, error="ReadTimeout").turn(1).call("A", 1, 3, error="ReadTimeout")
    replayed.effect("late", "A", 70)
    assert replayed.found() == ["duplicate late timeout_retry likely"]


def test_a_failed_run_that_the_queue_redelivered_is_a_timeout_retry(replayed):
    replayed.task("m1").run(end=4, error="ReadTimeout").turn(1).call("A", 1, 3, error="ReadTimeout")
    replayed.effect("first", "A", 2)
    assert replayed.found() == ["duplicate second timeout_retry certain"]


@pytest.mark.parametrize("end", [None, 2.5])
def test_a_kill_during_the_run_or_just_after_it_is_a_restart_replay(replayed, end):
    charge(replayed, replayed.task("m1"), "first", 1, end=end)
    replayed.event("start", -100)
    replayed.kill(3)
    assert replayed.found() == ["duplicate second restart_replay certain"]


def test_a_kill_inside_the_call_leaves_no_span_and_is_no_silent_retry(replayed):
    replayed.task("m1").run().turn(1).call("A", 1, None, logged=False)
    replayed.effect("first", "A", 1.5)
    replayed.kill(2)
    assert replayed.found() == ["untraced_effect first", "duplicate second restart_replay likely"]


def test_an_exit_long_after_a_finished_run_does_not_count(replayed):
    charge(replayed, replayed.task("m1"), "first", 1, end=3)
    replayed.event("start", -100)
    replayed.kill(30)
    assert replayed.found() == ["duplicate second input_duplicate redelivered certain"]


def test_an_exit_does_not_count_once_the_worker_has_taken_another_task(replayed):
    charge(replayed, replayed.task("m1"), "first", 1, end=3)
    replayed.message("m2", at=3.1)
    replayed.task("m2", at=3.2)
    replayed.event("start", -100)
    replayed.kill(4)
    assert replayed.found() == ["duplicate second input_duplicate redelivered certain"]


def test_an_acknowledged_task_that_comes_again_was_redelivered(replayed):
    charge(replayed, replayed.task("m1", ack=4), "first", 1, end=3)
    assert replayed.without("events").found() == ["duplicate second input_duplicate redelivered certain"]


def test_without_events_later_spans_show_that_the_process_lived(replayed):
    charge(replayed, replayed.task("m1"), "first", 1, end=3)
    replayed.healthy("later", 20, worker="w1:101")
    assert replayed.without("events").found() == ["duplicate second input_duplicate redelivered certain"]


@pytest.mark.parametrize("end", [None, 3])
def test_without_events_a_broken_trace_or_a_vanished_process_is_likely_a_restart(replayed, end):
    charge(replayed, replayed.task("m1"), "first", 1, end=end)
    assert replayed.without("events").found() == ["duplicate second restart_replay likely"]


def test_a_host_name_without_events_leaves_restart_and_redelivery_open(replayed):
    charge(replayed, replayed.task("m1", worker="w1"), "first", 1, end=3)
    replayed.healthy("later", 20, worker="w1")
    audit = replayed.without("events").audit()
    assert audit.findings.select("cause", "confidence", "candidates").rows() == [
        ("undetermined", None, "restart_replay|input_duplicate")
    ]
    assert "role events" in audit.summary["coverage"]["next_source"]["advice"]


def test_a_host_name_with_starts_and_exits_identifies_a_process(replayed):
    charge(replayed, replayed.task("m1", worker="w1"), "first", 1, end=3)
    replayed.event("start", -100, "w1:101")
    replayed.kill(3.5, "w1:101")
    replayed.event("start", 4, "w1:102")
    assert replayed.found() == ["duplicate second restart_replay certain"]


def test_the_exit_of_another_process_on_the_host_is_not_blamed(replayed):
    charge(replayed, replayed.task("m1", worker="w1"), "first", 1, end=3)
    replayed.event("start", -100, "w1:101")
    replayed.event("start", -90, "w1:102")
    replayed.kill(3.5, "w1:102")
    assert replayed.found() == ["duplicate second undetermined restart_replay|input_duplicate"]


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
    replayed.effect("first", "A", began + 1.5)
    replayed.event("start", -100)
    assert replayed.found() == ["untraced_effect first", f"duplicate second {expected}"]


@pytest.mark.parametrize("carrier", ["m1", "approval"])
def test_a_call_rerun_after_an_interrupt_is_an_approval_resume_whatever_carries_it(scene, carrier):
    scene.message("m1")
    run = charge(scene, scene.task("m1", ack=5), "first", 1, end=4, id="c1")
    run.call(None, 1, 3, tool="ask_reviewer", error="GraphInterrupt: waiting")
    scene.message(carrier, at=3000)
    scene.task(carrier, at=3000, ack=3005).run(end=3004).call("A", 3001, 3002, returns="second", id="c1")
    scene.effect("second", "A", 3001.5)
    assert scene.found() == ["duplicate second restart_replay approval_resume certain"]


@pytest.mark.parametrize(("asks_again", "cause"), [(False, "restart_replay approval_resume"), (True, "model_loop")])
def test_a_resume_needs_no_call_ids_and_replays_only_what_no_turn_asks_for(scene, asks_again, cause):
    scene.message("m1")
    run = charge(scene, scene.task("m1", ack=5), "first", 1, end=4, id="unknown")
    run.call(None, 1, 3, tool="ask_reviewer", error="GraphInterrupt: waiting")
    run = scene.task("m1", at=60, ack=64, worker=OTHER, attempt=2).run(end=63)
    run.call(None, 60.1, 60.2, tool="ask_reviewer")
    (run.turn(61) if asks_again else run).call("A", 61, 62, returns="second", id="unknown")
    scene.effect("second", "A", 61.5)
    assert scene.found() == [f"duplicate second {cause} likely"]


def test_a_replay_that_charges_b_twice_and_a_never_is_a_swap(scene):
    scene.unique().expecting().message("m1", orders=["A", "B"])
    scene.task("m1").run().call("B", 1, 2, returns="first")
    scene.kill(2.5)
    scene.task("m1", at=60, ack=64, worker=OTHER).run(end=63).call("B", 61, 62, returns="second")
    scene.effect("first", "B", 1.5)
    scene.effect("second", "B", 61.5)
    assert scene.found() == ["missing_effect A", "duplicate second restart_replay replay_swap certain"]


def test_racing_tasks_are_told_apart_when_traces_name_no_worker(scene):
    scene.message("m1", at=-0.5)
    for at, effect in ((0.01, "first"), (0.02, "second")):
        task = scene.task("m1", at=at, worker=f"host-{effect}")
        task.worker = None
        task.run(end=4, at=at + 0.1).turn(1).call("A", 1 + at, 2, returns=effect)
        scene.effect(effect, "A", 1.5 + at)
    assert scene.found() == ["duplicate second multi_instance certain"]


def beside(scene, at, end):
    """Another task in the process of the first."""
    scene.expecting().message("m2", at, orders=["B"])
    scene.task("m2", at).run(end=end).turn(at + 0.6).call("B", at + 0.6, at + 1.6, returns="other")
    scene.effect("other", "B", at + 1)


@pytest.mark.parametrize(("at", "end"), [(0.5, None), (2.5, None), (0.5, 6)])
def test_a_task_beside_an_unfinished_one_does_not_show_that_their_process_lived(replayed, at, end):
    charge(replayed, replayed.task("m1"), "first", 1)
    beside(replayed, at, end)
    assert replayed.without("events").found() == ["duplicate second restart_replay likely"]


def test_a_process_that_works_on_long_after_a_trace_broke_off_has_outlived_it(replayed):
    charge(replayed, replayed.task("m1"), "first", 1)
    beside(replayed, 30, 33)
    assert replayed.without("events").found() == ["duplicate second input_duplicate redelivered likely"]


@pytest.mark.parametrize(("lacking", "confidence"), [(["events"], "likely"), ([], "certain")])
def test_a_worker_that_once_had_two_tasks_does_not_take_one_at_a_time(replayed, lacking, confidence):
    for number in range(60):
        replayed.healthy(f"quiet{number}", -3000 + 30 * number, worker="w1:101")
    charge(replayed, replayed.task("m1"), "first", 1, end=3)
    beside(replayed, 0.5, None)
    replayed.event("start", -4000)
    replayed.kill(3.2)
    assert replayed.without(*lacking).found() == [f"duplicate second restart_replay {confidence}"]


def test_a_process_that_made_the_repeat_itself_did_not_die_between_the_two(scene):
    scene.event("start", -100)
    scene.message("m")
    scene.task("m", 0).run(end=2.1).turn(1).call("A", 1, 2, error="AbortError")
    scene.task("m", 2.5).run(end=3.5).turn(3).call("A", 3, 3.4, returns="second")
    scene.kill(4)
    scene.effect("first", "A", 1.5)
    scene.effect("second", "A", 3.2)
    assert scene.found() == ["duplicate second timeout_retry likely"]
