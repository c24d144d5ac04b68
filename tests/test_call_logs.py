"""A plain log of calls in place of traces. It shows less, and the audit claims less."""

import csv
import json

import pytest
from scene import found, iso

import reconcile

HOUR = 3600


def line(order, at, returns=None, end=None, **more):
    row = {"tool": "charge", "time": iso(at), "arguments": json.dumps({"order": order})}
    return row | ({"result": json.dumps({"id": returns})} if returns else {}) | {"end_time": iso(end)} | more


def audited(scene, log, **other_logs):
    config = scene.without("events").write()
    for source, lines in {"log": log, **other_logs}.items():
        names = dict.fromkeys(name for row in lines for name in row)
        with (scene.folder / f"{source}.csv").open("w", newline="") as file:
            columns = [name for name in names if any(row.get(name) for row in lines)]
            writer = csv.DictWriter(file, columns, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(lines)
        config.write_text(config.read_text() + f'[sources.{source}]\nrole = "calls"\npath = "{source}.csv"\n')
    return reconcile.audit("2026-08", config)


def request(scene, name, at, *effects, order=None, ack=9, **task):
    scene.message(name, at)
    scene.task(name, at, ack=at + ack, **task)
    for number, offset in enumerate(effects, 1):
        scene.effect(f"{name}{number}", order or name, at + offset)


@pytest.fixture
def logged(bare):
    return bare.without("traces")


@pytest.mark.parametrize(("written", "landed"), [(1, -38.5), (5, 1.5)], ids=["slow target clock", "written on return"])
def test_one_time_for_a_call_is_enough(logged, written, landed):
    for hour, name in enumerate("ABCDE"):
        request(logged, name, hour * HOUR, landed)
    lines = [line(name, hour * HOUR + written, message_id=name) for hour, name in enumerate("ABCDE")]
    assert found(audited(logged, lines)) == []


def test_lines_are_calls_however_the_log_writes_them(logged):
    request(logged, "A", 0, 1.2, 1.6)
    twice_in_a_second = [line("A", 1, message_id="A", run_id="a", status="ok")] * 2
    request(logged, "B", HOUR, 1.5)
    ids = {"message_id": "B", "call_id": "b"}
    start_and_end = [line("B", HOUR + 1, status="started", **ids), line("B", HOUR + 2, status="ok", **ids)]
    request(logged, "C", 2 * HOUR, 1.5)
    copied = [line("C", 2 * HOUR + 1.123, message_id="C", status="ok")] * 2
    request(logged, "D", 3 * HOUR, 1.5, 1.9)
    in_whole_seconds = [line("D", 3 * HOUR + 1, "D2", end=3 * HOUR + 1, message_id="D", status="ok")]

    audit = audited(logged, twice_in_a_second + start_and_end + copied + in_whole_seconds)
    assert audit.summary["tools"]["charge"]["calls"] == 5
    assert found(audit) == [
        "duplicate A2 undetermined library_retry|model_loop|parallel_calls",
        "duplicate D2 library_retry likely",
    ]


def test_a_redelivery_is_no_loop_though_the_run_id_is_reused_or_absent(logged):
    lines = []
    for at, name, run in ((0, "A", None), (HOUR, "B", "thread")):
        request(logged, name, at, 1.5, 301.5)
        logged.task(name, at + 300, ack=at + 309)
        for turn, start in ((1, at + 1), (2, at + 301)):
            lines.append(line(name, start, f"{name}{turn}", start + 1, message_id=name, run_id=run, turn=turn))
    assert found(audited(logged, lines)) == [f"duplicate {name}2 input_duplicate redelivered likely" for name in "AB"]


def test_without_message_ids_calls_of_overlapping_tasks_are_not_accused(logged):
    for at, (one, other), second in ((0, "AB", 1), (HOUR, "CD", 4)):
        request(logged, one, at, 3.5, order=one)
        request(logged, other, at + second, 5.5 - second, order=one, worker="w2:202")
    lines = [line(order, at, returns) for order, at, returns in (("A", 3, "A1"), ("A", 5, "B1"))]
    lines += [line(order, HOUR + at, returns) for order, at, returns in (("C", 3, "C1"), ("C", 5, "D1"))]
    assert [each.split()[:2] for each in found(audited(logged, lines))] == [
        ["possible_duplicate", "B1"],
        ["possible_duplicate", "D1"],
    ]


def test_without_a_queue_or_a_run_id_the_cause_is_open(logged):
    logged.without("messages", "tasks").unique()
    logged.effect("c1", "A", 1.5)
    logged.effect("c2", "A", 4.5)
    [finding] = found(audited(logged, [line("A", 1, "c1"), line("A", 4, "c2")]))
    assert finding.startswith("duplicate c2 undetermined") and "model_loop" in finding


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


def test_two_effects_that_a_line_reports_are_no_silent_retry(logged):
    del logged.tool["returns"]
    request(logged, "A", 0, 1.2, 1.6)
    lines = [line("A", 1, end=2, message_id="A", result="Made A1, A2")]
    assert found(audited(logged, lines)) == ["possible_duplicate A2"]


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


def test_a_status_is_a_success_only_if_it_says_so_or_is_the_usual_one(logged):
    flags = [(name, "1", 1.5) for name in "ABCDE"] + [("zero", "0"), ("lost", "1")]
    words = [("F", "completed", 1.5), ("G", "transferred", 1.5), ("declined", "declined"), ("odd", "bounced")]
    logs = {"log": [], "other": []}
    for hour, (name, status, *effects) in enumerate([*words, ("both", "completed"), *flags, ("H", "1", 1.5)]):
        request(logged, name, hour * HOUR, *effects)
        error = "CardError" if name == "both" else None
        row = line(name, hour * HOUR + 1, message_id=name, status=status, error=error)
        logs["log" if status.isdigit() else "other"].append(row)
    logged.effect("between", "someone", 3.5 * HOUR)  # so that no silence looks like a hole in the export
    audit = audited(logged, **logs)
    assert found(audit) == ["orphan_effect between", "lost_effect lost"]
    [gap] = audit.summary["coverage"]["gaps"]
    assert "no effect for 2 calls" in gap and "a loss or a failure" in gap


def test_the_lines_of_one_call_are_joined_and_those_of_two_are_not(logged):
    shapes = {
        "A": [{"status": "pending"}, {"status": "running"}, {"status": "ok"}],
        "B": [{}, {"status": "ok", "message_id": None, "arguments": None}],
        "C": [{"status": "started"}, {"status": "ok", "end_time": iso(2 * HOUR + 1.25)}],
        "D": [{"status": "started", "call_id": None}, {"status": "ok", "call_id": None}],
    }
    lines = []
    for hour, (name, states) in enumerate(shapes.items()):
        request(logged, name, hour * HOUR, 1.15)
        for number, state in enumerate(states):
            lines.append(line(name, hour * HOUR + 1.125 + number / 8, message_id=name, call_id=f"k{name}") | state)
    request(logged, "E", -HOUR, 1.5)
    request(logged, "F", -HOUR)
    lines += [line(name, 1 - HOUR, message_id=name, call_id="call_0", status="ok") for name in "EF"]
    audit = audited(logged, lines * 2)
    assert (audit.summary["tools"]["charge"]["calls"], found(audit)) == (6, ["lost_effect F"])


def test_a_late_line_is_its_spans_by_an_id_and_is_never_called_lost(scene):
    for hour, name in enumerate("AB"):
        request(scene, name, hour * HOUR, 1.5)
        run = scene.task(name, hour * HOUR, ack=hour * HOUR + 9).run(end=hour * HOUR + 3)
        run.turn(hour * HOUR + 1).call(name, hour * HOUR + 1, hour * HOUR + 2, f"{name}1", id=f"call_{name * 12}")
    lines = [line("A", 100, call_id="call_" + "A" * 12, status="ok"), line("B", HOUR + 200, status="ok")]
    audit = audited(scene, lines)
    assert (audit.summary["tools"]["charge"]["calls"], found(audit)) == (7, [])
    assert "no effect for 1 call" in audit.summary["coverage"]["gaps"][0]


@pytest.mark.parametrize("early", ["pending", None])
def test_calls_on_different_days_are_not_joined(logged, early):
    logged.tool.clear()
    for day in range(8):
        logged.effect(f"e{day}", "A", day * 24 * HOUR + 0.5)
    lines = [line("A", day * 24 * HOUR + 0.125, status="ok" if day % 2 else early) for day in range(8)]
    audit = audited(logged.without("messages", "tasks"), lines)
    assert (audit.summary["tools"]["charge"]["calls"], found(audit)) == (8, [])


def test_short_ids_that_interleave_or_share_a_second_are_one_call_each(logged):
    lines = []
    for name, at in (("A", 0), ("B", 0.25)):
        request(logged, name, at, 1.5, worker=f"{name}:11")
        lines.append(line(name, at + 1.125, message_id=name, call_id="call_0", status="started"))
        lines.append(line(name, at + 2.125, call_id="call_0", status="ok"))
    request(logged, "C", HOUR, 1.5)
    asked = line("C", HOUR + 1, message_id="C", call_id="7")
    audit = audited(logged, lines, other=[asked, asked | {"arguments": None, "result": '{"id": "C1"}'}])
    assert (audit.summary["tools"]["charge"]["calls"], found(audit)) == (3, [])


def test_a_failure_is_no_success_for_being_frequent_or_oddly_spelt(logged):
    for hour, name in enumerate("ABCD"):
        request(logged, name, hour * HOUR, 1.5)
    codes = [line(name, hour * HOUR + 1, message_id=name, status="0") for hour, name in enumerate("ABCD")]
    for name, at in (("storm", HOUR / 2), ("E", 1.5 * HOUR), ("F", 2.5 * HOUR)):
        request(logged, name, at, ack=50)
    codes += [line("storm", HOUR / 2 + second, message_id="storm", status="1") for second in range(1, 41)]
    words = [line("E", 1.5 * HOUR + 1, status="conn_err"), line("F", 2.5 * HOUR + 1, status="APIErr")]
    audit = audited(logged, codes, other=words)
    assert found(audit) == []
    assert audit.sql("select match_values from calls where status = 'failed' order by 1").rows() == [("E",), ("F",)]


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


def test_a_lost_calls_case_keeps_its_id_however_many_lines_tell_of_it(logged):
    logged.tool.clear()
    states, lines = ("pending", "running", "ok"), []
    for hour in range(6):
        name = f"N{hour}"
        request(logged, name, hour * HOUR, *([] if hour == 3 else [1.5]))
        lines += [
            line(name, hour * HOUR + at, status=status, message_id=name, call_id=f"call_aaaaaaaaa{hour}")
            for at, status in zip((0.625, 1.125, 2.125), states, strict=True)
        ]
    # Stores hold decisions under this id.
    assert audited(logged, lines).findings.select("finding", "case_id").rows() == [("lost_effect", "78c570a84a1c")]


def test_so_does_one_whose_lines_share_a_second_and_have_no_id(logged):
    logged.tool.clear()
    lines = []
    for hour in range(7):
        name = f"N{hour}"
        request(logged, name, hour * HOUR, *([] if hour == 3 else [1.5]))
        lines += [line(name, hour * HOUR + 1, status=status, message_id=name) for status in ("started", "ok")]
    assert audited(logged, lines).findings.select("finding", "case_id").rows() == [("lost_effect", "bc6738eee84e")]


@pytest.mark.parametrize("has_workers", [True, False])
def test_an_end_takes_the_message_of_no_other_call_that_is_open_under_its_id(logged, has_workers):
    logged.expecting().tool.pop("returns")
    lines = []
    for name, at in (("before", -HOUR), ("A", 0), ("B", 1), ("C", 2.5), ("after", HOUR)):
        logged.message(name, at, orders=[name])
        logged.task(name, at, ack=at + 4, worker=f"{name}:11")
        logged.effect(name, name, at + 2.9)
        ids = {"call_id": "call_0", "worker": f"{name}:11" if has_workers else None}
        lines.append(line(name, at + 1.125, status="started", message_id=name, **ids))
        lines.append(line(name, at + 3.125, status="ok", arguments=None, **ids))
    audit = audited(logged, lines)
    assert found(audit) == []
    if has_workers:
        assert (audit.summary["verdict"], audit.summary["tools"]["charge"]["calls"]) == ("clean", 5)
    else:
        assert audit.summary["verdict"] == "incomplete"


@pytest.mark.parametrize("first", [None, "interrupted"])
def test_a_long_id_does_not_make_one_call_of_a_wait_for_approval(logged, first):
    request(logged, "asked", 0)
    logged.effect("human", "A", HOUR)
    request(logged, "approved", 3 * HOUR, 1.1, order="A")
    ids = {"call_id": "call_Abc123Def456", "run_id": "thread"}
    lines = [line("A", 1.125, status=first, **ids), line("A", 3 * HOUR + 1.125, "approved1", status="ok", **ids)]
    assert found(audited(logged, lines)) == ["orphan_effect human"]


def test_a_rejection_may_be_the_tools_own_decision(logged):
    lines = []
    for hour, status in enumerate(("approved", "rejected", "approved", "denied")):
        request(logged, f"N{hour}", hour * HOUR, 1.5)
        lines.append(line(f"N{hour}", hour * HOUR + 1.125, message_id=f"N{hour}", status=status))
    assert found(audited(logged, lines)) == []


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


def test_calls_that_begin_in_one_second_under_one_id_are_all_counted(logged):
    lines = []
    for name, worker, calls in (("A", "w1:101", [(1, 2), (4, 5)]), ("B", "w2:202", [(1, 3)])):
        request(logged, name, 0, *(start + 0.5 for start, _ in calls), worker=worker)
        ids = {"message_id": name, "call_id": "call_0", "worker": worker}
        for number, (start, end) in enumerate(calls, 1):
            lines.append(line(name, start, status="started", **ids))
            lines.append(line(name, end, f"{name}{number}", status="ok", arguments=None, **ids))
    audit = audited(logged, lines)
    assert audit.summary["tools"]["charge"]["calls"] == 3
    assert audit.findings.select("finding", "effect_id").rows() == [("duplicate", "A2")]


def test_a_long_calls_end_is_not_taken_for_that_of_a_later_one(logged):
    logged.tool.clear()
    for name, at in (("before", -HOUR), ("A", 130), ("after", HOUR)):
        request(logged, name, at, 9, ack=20)
    states = [
        ("lost", 0, "started", None),
        ("A", 131, "started", "A"),
        ("lost", 135, "ok", None),
        ("A", 140, "ok", "A"),
    ]
    states += [(name, at + 8.5, "ok", name) for name, at in (("before", -HOUR), ("after", HOUR))]
    lines = [
        line(name, at + 0.125, status=status, message_id=message, call_id="call_0")
        | ({"arguments": None} if at in (135, 140) else {})
        for name, at, status, message in states
    ]
    audit = audited(logged, lines)
    assert (audit.summary["verdict"], audit.summary["tools"]["charge"]["calls"]) == ("incomplete", 4)


def test_calls_that_begin_and_end_in_one_whole_second_show_no_clock_that_is_off(logged):
    lines = []
    for hour, landed in enumerate((1.051, 1.851, 1.871, 1.881, 1.891, 1.901, 1.951)):
        request(logged, f"N{hour}", hour * HOUR, landed)
        lines.append(line(f"N{hour}", hour * HOUR + 1, end=hour * HOUR + 1, status="ok", message_id=f"N{hour}"))
    audit = audited(logged, lines)
    assert (found(audit), audit.summary["coverage"]["sources"]["effects"]["clock_offset_seconds"]) == ([], 0)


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
