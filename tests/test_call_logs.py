"""A plain log of calls in place of traces. It shows less, and the audit claims less."""

import pytest
from call_logs import HOUR, audited, line, request
from scene import found


@pytest.mark.parametrize(("written", "landed"), [(1, -38.5), (5, 1.5)], ids=["slow target clock", "written on return"])
def test_one_time_for_a_call_is_enough(logged, written, landed):
    for hour, name in enumerate("ABCDE"):
        request(logged, name, hour * HOUR, landed)
    lines = [line(name, hour * HOUR + written, message_id=name) for hour, name in enumerate("ABCDE")]
    assert found(audited(logged, lines)) == []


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


def test_two_effects_that_a_line_reports_are_no_silent_retry(logged):
    del logged.tool["returns"]
    request(logged, "A", 0, 1.2, 1.6)
    lines = [line("A", 1, end=2, message_id="A", result="Made A1, A2")]
    assert found(audited(logged, lines)) == ["possible_duplicate A2"]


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


def test_a_rejection_may_be_the_tools_own_decision(logged):
    lines = []
    for hour, status in enumerate(("approved", "rejected", "approved", "denied")):
        request(logged, f"N{hour}", hour * HOUR, 1.5)
        lines.append(line(f"N{hour}", hour * HOUR + 1.125, message_id=f"N{hour}", status=status))
    assert found(audited(logged, lines)) == []


def test_calls_that_begin_and_end_in_one_whole_second_show_no_clock_that_is_off(logged):
    lines = []
    for hour, landed in enumerate((1.051, 1.851, 1.871, 1.881, 1.891, 1.901, 1.951)):
        request(logged, f"N{hour}", hour * HOUR, landed)
        lines.append(line(f"N{hour}", hour * HOUR + 1, end=hour * HOUR + 1, status="ok", message_id=f"N{hour}"))
    audit = audited(logged, lines)
    assert (found(audit), audit.summary["coverage"]["sources"]["effects"]["clock_offset_seconds"]) == ([], 0)


def test_lines_that_name_no_run_show_no_task_in_a_timeline(logged):
    logged.unique().without("messages", "tasks")
    logged.effect("a1", "A", 1.5)
    logged.effect("a2", "A", 31.5)
    audit = audited(logged, [line("A", 1, status="error"), line("A", 31, status="ok")])
    assert audit.sql("select step from timeline order by step_no")["step"].to_list() == ["call", "effect"] * 2
