"""A call that a log shares with the traces, or with another log."""

import json
import re

import pytest
from call_logs import HOUR, audited, line, request
from scene import found, iso
from stored import append

import reconcile


def test_a_call_in_both_the_log_and_the_traces_counts_once(scene):
    lines = [line(f"bg{n}", at + 1, f"ch-bg{n}", message_id=f"bg{n}") for n, at in enumerate((-7200, -3600))]
    audit = audited(scene, lines)
    assert (found(audit), audit.summary["tools"]["charge"]["calls"]) == ([], 4)


def test_without_a_queue_a_line_is_its_span_by_values_and_time(scene):
    scene.without("messages", "tasks").healthy("lost", 0, has_effect=False)
    scene.healthy("twice", 600)
    scene.effect("other", "twice", 601.6)
    lines = [line("lost", 1.2), line("twice", 601.2, returns="other")]
    scene.healthy("raced", 1200)
    scene.effect("theirs", "raced", 1201.7)
    lines += [line("raced", 1201.15, worker="w2:202"), line("raced", 1201.2, worker="w9:909")]
    audit = audited(scene, lines)
    assert (audit.summary["tools"]["charge"]["calls"], audit.summary["findings"]["lost_effect"]) == (9, 1)


@pytest.mark.parametrize("lacking", [(), ("messages", "tasks")], ids=["queue", "no queue"])
def test_a_call_in_several_logs_counts_once(logged, lacking):
    request(logged, "A", 0, 1.5)
    request(logged, "B", 100)
    request(logged, "C", 200, 1.5, 5.5)
    made = (("A", 1, "A1"), ("B", 101, "B1"), ("C", 201, "C1"), ("C", 205, "C2"))
    full = [line(name, at, id, at + 1, message_id=name, run_id=name, turn=at) for name, at, id in made]
    gateway = [line(name, at + 0.1, end=at + 0.9) for name, at, _ in made]
    on_return = [line(name, at + 1.2, id) for name, at, id in made]
    audit = audited(logged.without(*lacking), gateway, full=full, on_return=on_return)
    assert audit.summary["tools"]["charge"]["calls"] == 4
    assert found(audit) == ["lost_effect B", f"duplicate C2 model_loop {'likely' if lacking else 'certain'}"]


def test_one_line_is_another_by_its_id_but_a_race_between_two_logs_is_two_calls(logged):
    logged.without("messages", "tasks").unique()
    for id, at in (("A1", 1.5), ("B1", 101.5), ("B2", 101.6), ("C1", 201.5), ("D1", 301.5)):
        logged.effect(id, id[0], at)
    one = [line("A", 1, "A1", 2), line("B", 101, end=102), line("C", 201, end=202)]
    other = [line("A", 1.1, "A1", 2), line("B", 101.1, end=102), line("D", 301, end=302)]
    audit = audited(logged, [row | {"status": "ok"} for row in one], other=[row | {"status": "ok"} for row in other])
    assert audit.summary["tools"]["charge"]["calls"] == 5
    assert audit.findings.select("effect_id", "cause").rows() == [("B2", "undetermined")]


@pytest.mark.parametrize("call_id", [None, "call_0123456789"])
def test_a_failure_in_one_log_and_a_success_in_another_are_two_calls(logged, call_id):
    times = {"A": 0, "B": 100, "C": 200, "D": 300}
    for order in "ABD":
        logged.effect(order, order, times[order] + 0.5)
    primary = [line(order, at, end=at + 0.1, status="error", call_id=call_id) for order, at in times.items()]
    standby = [line(order, at + 0.3, end=at + 1, status="ok", call_id=call_id) for order, at in times.items()]
    audit = audited(logged.without("messages", "tasks").unique(), primary, standby=standby)
    assert (audit.summary["tools"]["charge"]["calls"], found(audit)) == (8, ["lost_effect C"])


@pytest.mark.parametrize(("effects", "run_ids"), [((0.5, 0.7), (None, None)), ((0.5,), ("one", "other"))])
def test_a_schedule_that_always_fires_on_two_workers_makes_two_calls(logged, effects, run_ids):
    times = {"A": 0, "B": 100, "C": 200, "D": 300}
    for order, at in times.items():
        for offset in effects:
            logged.effect(f"{order}{offset}", order, at + offset)
    one, other = (
        [line(order, at + delay, end=at + 1, status="ok", run_id=run and run + order) for order, at in times.items()]
        for delay, run in zip((0, 0.2), run_ids, strict=True)
    )
    audit = audited(logged.without("messages", "tasks").unique(), one, other=other)
    assert (audit.summary["tools"]["charge"]["calls"], audit.summary["causes"]["library_retry"]) == (8, 0)


def test_a_late_line_is_its_spans_by_an_id_and_is_never_called_lost(scene):
    for hour, name in enumerate("AB"):
        request(scene, name, hour * HOUR, 1.5)
        run = scene.task(name, hour * HOUR, ack=hour * HOUR + 9).run(end=hour * HOUR + 3)
        run.turn(hour * HOUR + 1).call(name, hour * HOUR + 1, hour * HOUR + 2, f"{name}1", id=f"call_{name * 12}")
    lines = [line("A", 100, call_id="call_" + "A" * 12, status="ok"), line("B", HOUR + 200, status="ok")]
    audit = audited(scene, lines)
    assert (audit.summary["tools"]["charge"]["calls"], found(audit)) == (7, [])
    assert "no effect for 1 call" in audit.summary["coverage"]["gaps"][0]


def test_a_killed_calls_line_is_no_copy_of_its_replay(scene):
    id = "call_Abc123Def456"
    scene.unique().message("m", 0)
    scene.task("m", 0)
    scene.kill(3)
    scene.task("m", 60, ack=69, worker="w2:202").run(end=68).call("A", 61.1, 62, returns="e60", id=id)
    for at in (0, 60):
        scene.effect(f"e{at}", "A", at + 1.5)
    lines = [line("A", at + 1.1, f"e{at}", status="ok", call_id=id, message_id="m") for at in (0, 60)]
    audit = audited(scene, lines)
    assert audit.summary["tools"]["charge"]["calls"] == 6
    assert audit.findings.select("effect_id", "cause").rows() == [("e60", "restart_replay")]


def test_a_line_written_after_a_redelivery_is_still_its_spans(scene):
    scene.tool.clear()
    scene.message("m", 0)
    run = scene.task("m", 0, ack=45).run(end=44)
    scene.task("m", 30, ack=33, worker="w2:202").run(end=32.5).turn(32)
    for at in (10, 38):
        run.turn(at).call("A", at + 0.1, at + 1, result="done")
        scene.effect(f"e{at}", "A", at + 0.5)
    audit = audited(scene, [line("A", at + 0.11, status="ok", message_id="m") for at in (10, 38)])
    assert (audit.summary["tools"]["charge"]["calls"], found(audit)) == (6, ["duplicate e38 model_loop certain"])


def test_a_line_of_the_next_delivery_makes_no_overlap(scene):
    scene.message("m", 0)
    for at, delivered_at, worker in ((0, 0, "w1:101"), (60, 62, "w2:202")):
        run = scene.task("m", delivered_at, ack=delivered_at + 4, worker=worker).run(at=at, end=at + 3.5)
        run.turn(at + 1).call("A", at + 1.1, at + 2, returns=f"e{at}")
        scene.effect(f"e{at}", "A", at + 1.5)
    audit = audited(scene, [line("A", at + 1.11, f"e{at}", status="ok", message_id="m") for at in (0, 60)])
    assert audit.findings.select("effect_id", "cause").rows() == [("e60", "input_duplicate")]


def test_a_trace_of_the_receipt_alone_does_not_end_a_logged_task(bare):
    bare.tool.clear()
    bare.message("m", 0)
    bare.task("m", 0).run(end=0.2)
    bare.task("m", 30, ack=36, worker="w2:202").run(end=30.2)
    lines = []
    for order, at, worker in (("A", 10, "w1:101"), ("A", 33, "w2:202"), ("B", 45, "w1:101")):
        bare.effect(f"e{at}", order, at + 0.4)
        lines.append(line(order, at + 0.125, status="ok", message_id="m", worker=worker))
    assert found(audited(bare, lines)) == ["duplicate e33 multi_instance lease_expired likely"]


def test_exports_that_overlap_count_once_though_one_rounds_or_caught_a_call_running(logged):
    calls, tasks = [], []
    for name, at in (("A", 0.127), ("B", 100.681), ("C", 200.343)):
        logged.message(name, at)
        logged.effect(name, name, at + 1.5)
        tasks.append({"message_id": name, "time": iso(at), "ack_time": iso(at + 9)})
        calls.append(line(name, at + 1, end=at + 2, status="ok", message_id=name))
    config = logged.without("tasks", "events").write()
    for role in ("tasks", "calls"):
        append(config, f'[sources.{role}]\nrole = "{role}"\npath = "{role}-*"\n')
    running = calls[2] | {"status": "running", "end_time": None}
    exports = {"calls-1": [*calls[:2], running], "calls-2": calls[1:], "tasks-1": tasks}
    for name, lines in (exports | {"calls-cut": calls[:2], "tasks-cut": tasks[1:]}).items():
        text = "".join(json.dumps(each) + "\n" for each in lines)
        (logged.folder / f"{name}.jsonl").write_text(text if name in exports else re.sub(r"\.\d{3}", "", text))
    audit = reconcile.audit("2026-08", config)
    assert (audit.summary["tasks"], audit.summary["tools"]["charge"]["calls"], audit.verdict) == (3, 3, "clean")


def test_two_workers_files_are_no_overlapping_exports_though_one_has_whole_seconds(logged):
    files = {"fine": [], "cut": []}
    for number, (order, at) in enumerate(zip("BCAADE", (0.1, 100.3, 200.2, 200.6, 300.4, 400.4), strict=True)):
        name = list(files)[number % 2]
        logged.effect(f"{order}{name}", order, at + 0.2)
        files[name].append(line(order, at if name == "fine" else int(at), status="ok"))
    config = logged.without("messages", "tasks", "events").write()
    append(config, '[sources.log]\nrole = "calls"\npath = "worker-*"\n')
    for name, lines in files.items():
        (logged.folder / f"worker-{name}.jsonl").write_text("".join(json.dumps(each) + "\n" for each in lines))
    assert reconcile.audit("2026-08", config).summary["tools"]["charge"]["calls"] == 6
