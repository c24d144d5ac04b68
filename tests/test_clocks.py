"""A queue, process events or a target whose clock is not the agent's."""

import re
from datetime import datetime, timedelta

import pytest
from scene import found

APART = 1000


def shift(scene, role, seconds, *columns):
    def moved(cell):
        return cell and (datetime.fromisoformat(cell) + timedelta(seconds=seconds)).isoformat()

    scene.rows[role] = [
        tuple(moved(cell) if number in columns else cell for number, cell in enumerate(row)) for row in scene.rows[role]
    ]


def replayed(scene, name, at, worker, *, is_traced=True, exit_after=0.3):
    """The first run ends at 2.6, unacknowledged, and its process is killed. The message comes again at 30."""
    scene.message(name, at, orders=[name])
    scene.event("start", at - 100.1, worker)
    scene.kill(at + 2.6 + exit_after, worker)
    first, second = scene.task(name, at, worker=worker), scene.task(name, at + 30, ack=at + 33, worker="w9:909")
    for number, task in enumerate((first, second), 1):
        if is_traced or task is second:
            task.run(end=task.at + 2.6).turn(task.at + 1).call(name, task.at + 1.1, task.at + 2, f"{name}{number}")
        scene.effect(f"{name}{number}", name, task.at + 1.5)


@pytest.mark.parametrize(("skew", "warning"), [(-20, "20.* s behind"), (3600, "ahead of .* Check its `timezone`")])
def test_the_events_clock_is_found_from_the_tasks_that_crashes_left(bare, skew, warning):
    for number, name in enumerate("ABC", 1):
        replayed(bare, name, number * APART, f"w{number}:10{number}")
    shift(bare, "events", skew, 0)
    audit = bare.audit()
    assert found(audit) == [f"duplicate {name}2 restart_replay likely" for name in "ABC"]
    assert [each for each in audit.summary["warnings"] if re.match(f"The clock of events is .*{warning}", each)]


@pytest.mark.parametrize("seconds", [20, 3600])
def test_crashes_that_nothing_contradicts_keep_their_time(bare, seconds):
    for number, name in enumerate("ABC", 1):
        replayed(bare, name, number * APART, f"w{number}:10{number}", exit_after=seconds)
    assert bare.found() == [f"duplicate {name}2 input_duplicate redelivered certain" for name in "ABC"]


def test_one_exit_that_the_traces_contradict_makes_nothing_certain(scene):
    replayed(scene, "A", 0, "w1:101", exit_after=-1)
    assert scene.found() == ["duplicate A2 restart_replay likely"]


def test_a_task_in_the_second_of_an_exit_is_of_the_process_that_died(scene):
    replayed(scene, "A", 0.2, "w1:101", is_traced=False)
    scene.rows["events"].pop()
    scene.kill(0)
    scene.event("start", 0, "w1:102")
    scene.rows["tasks"] = [(*row[:3], row[3].replace("w1:101", "w1"), row[4]) for row in scene.rows["tasks"]]
    assert scene.expecting().found() == ["untraced_effect A1", "duplicate A2 restart_replay likely"]


@pytest.mark.parametrize("has_acks", [True, False])
def test_a_queue_whose_clock_is_behind_makes_no_orphan(bare, has_acks):
    for number in range(12):
        bare.healthy(f"h{number}", number * APART)
    bare.rows["tasks"] = [row if has_acks else (*row[:4], None) for row in bare.rows["tasks"]]
    bare.runs.pop(5)
    shift(bare, "tasks", -40, 1, 4)
    audit = bare.expecting().without("events").audit()
    assert found(audit) == ["untraced_effect ch-h5"]
    assert audit.sql("select distinct ack_time - time from tasks").item() == (
        timedelta(seconds=4) if has_acks else None
    )


def test_a_target_that_is_behind_shows_without_traces_or_acknowledgements(bare):
    for number in range(6):
        bare.message(name := f"m{number}", at := number * APART, orders=[name])
        bare.task(name, at)
        bare.effect(name, name, at + 1 + number - 40)
    audit = bare.expecting().without("traces", "events").audit()
    assert (found(audit), audit.verdict) == ([], "clean")


def test_a_day_that_lacks_many_deliveries_has_no_orphan(scene):
    for number in range(8):
        scene.healthy(f"h{number}", number * APART)
        if number % 2:
            scene.rows["tasks"].pop()
    scene.effect("of-a-killed-task", "Z", 2.5 * APART)
    audit = scene.audit()
    assert (found(audit), audit.verdict) == (["untraced_effect of-a-killed-task"], "incomplete")


def test_an_untraced_task_may_have_begun_sooner_than_is_usual(bare):
    for number in range(12):
        bare.healthy(f"h{number}", (number + 1) * APART)
    shift(bare, "tasks", -20, 1)
    replayed(bare, "A", 0, "w1:101", is_traced=False)
    assert bare.expecting().found() == ["untraced_effect A1", "duplicate A2 restart_replay likely"]


def test_a_process_that_died_while_its_task_waited_made_no_later_effect(bare):
    for number in range(12):
        bare.healthy(f"h{number}", (number + 1) * APART)
    shift(bare, "tasks", -20, 1)
    bare.message("m")
    bare.event("start", -100)
    bare.task("m")
    bare.kill(3)
    bare.effect("by-hand", "Z", 20)
    assert bare.found() == ["orphan_effect by-hand"]


def test_a_redelivery_just_after_a_run_on_another_worker_may_have_overlapped_it(scene):
    scene.message("m")
    scene.event("start", -100)
    for id, at, worker in (("a1", 0, "w1:101"), ("a2", 4, "w2:202")):
        scene.task("m", at, worker=worker).run(end=at + 3).turn(at + 1).call("A", at + 1.1, at + 2, returns=id)
        scene.effect(id, "A", at + 1.5)
    scene.healthy("next", 60, "w1:101")
    assert scene.found() == ["duplicate a2 input_duplicate redelivered likely"]
