"""Which lines of one log are one call."""

import pytest
from call_logs import HOUR, audited, line, request
from scene import found, iso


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
        assert (audit.summary["verdict"], audit.summary["tools"]["charge"]["calls"]) == ("incomplete", 5)
        assert "has 3 rows" in audit.summary["coverage"]["gaps"][0]


@pytest.mark.parametrize("first", [None, "interrupted"])
def test_a_long_id_does_not_make_one_call_of_a_wait_for_approval(logged, first):
    request(logged, "asked", 0)
    logged.effect("human", "A", HOUR)
    request(logged, "approved", 3 * HOUR, 1.1, order="A")
    ids = {"call_id": "call_Abc123Def456", "run_id": "thread"}
    lines = [line("A", 1.125, status=first, **ids), line("A", 3 * HOUR + 1.125, "approved1", status="ok", **ids)]
    assert found(audited(logged, lines)) == ["orphan_effect human"]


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


def test_a_start_is_joined_to_its_end_whatever_it_is_called_and_whatever_the_end_leaves_out(logged):
    shapes = {
        "known word": ({"status": "tool_start"}, {}),
        "own word": ({"status": "request"}, {}),
        "bare end": ({"status": "started", "call_id": None}, {"call_id": None, "arguments": None}),
    }
    lines = []
    for hour, (name, (start, end)) in enumerate(shapes.items()):
        request(logged, name, hour * HOUR, 1.5, 3.5)
        for at, status in ((1.1, "timeout"), (3.1, "ok")):
            ids = {"message_id": name, "run_id": name, "call_id": f"call {name} {at}"}
            lines.append(line(name, hour * HOUR + at, **ids) | start)
            lines.append(line(name, hour * HOUR + at + 1, status=status, **ids) | end)
    request(logged, "two open", -HOUR, 1.5, order="A")
    for at, order, status in ((1.1, "A", "started"), (1.2, "B", "started"), (2.1, None, "error"), (2.2, None, "ok")):
        lines.append(line(order, at - HOUR, status=status, run_id="two open", message_id="two open"))
        lines[-1] |= {} if order else {"arguments": None}
    for at, order, status in ((2.15, "C", "started"), (2.3, None, "error")):  # a pool takes the next one
        lines.append(line(order, at - HOUR, status=status, run_id="two open", message_id="two open"))
        lines[-1] |= {} if order else {"arguments": None}
    audit = audited(logged, lines)
    assert audit.summary["tools"]["charge"]["calls"] == 9
    assert audit.findings["finding", "cause"].rows() == [("duplicate", "timeout_retry")] * 3
    assert any("may end any of several calls" in gap for gap in audit.summary["coverage"]["gaps"])


def test_an_end_need_not_repeat_the_turn_or_the_field_of_where(logged):
    lines = []
    for hour, (name, agent, turns) in enumerate((("lost", "ours", [1]), ("B", "theirs", [1]), ("C", "ours", [1, 2]))):
        request(logged, name, hour * HOUR, *((1.5, 3.5) if name == "C" else ()))
        for turn in turns:
            ids, at = {"message_id": name, "run_id": name, "call_id": f"c{turn}"}, hour * HOUR + 2 * turn - 0.9
            lines += [line(name, at, status="started", agent=agent, turn=turn, **ids), line(name, at + 1, **ids)]
            lines[-1]["status"] = "ok"
    findings = audited(logged, lines, settings='where = { agent = "ours" }\n').findings
    assert findings["finding", "cause"].rows() == [("lost_effect", None), ("duplicate", "model_loop")]


def test_lines_with_one_long_id_and_other_arguments_are_no_copies(logged):
    request(logged, "A", 0, 1.5)
    request(logged, "C", HOUR, 1.5)
    lines = [line(order, 1.25, end=2, message_id="A", call_id="call_Zq81kLm0pX", status="ok") for order in "AAB"]
    audit = audited(logged, [*lines, line("C", HOUR + 1, end=HOUR + 2, message_id="C", status="ok")])
    assert (audit.summary["tools"]["charge"]["calls"], found(audit)) == (3, ["lost_effect B"])


def test_without_deliveries_a_run_that_counts_its_turns_anew_may_be_a_redelivery(logged):
    turns = {"anew": (2, 1, 3), "silent": (1, None, 1), "loop": (1, 2, 3)}
    lines = []
    for hour, (name, (first, between, last)) in enumerate(turns.items()):
        request(logged, name, hour * HOUR, 1.5, 601.5)
        for at, turn, tool in ((1, first, "charge"), (599, between, "look_up"), (601, last, "charge")):
            at += hour * HOUR
            lines.append(line(name, at, end=at + 1, tool=tool, turn=turn, message_id=name, run_id=name, status="ok"))
    causes = audited(logged.without("tasks"), lines).findings["cause"]
    assert causes.to_list() == ["undetermined", "undetermined", "model_loop"]
