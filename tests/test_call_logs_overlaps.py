"""Calls of a plain log that overlap, or share a second, with another request's."""

import json

import pytest
from call_logs import HOUR, audited, line, request
from scene import found


@pytest.fixture
def log(logged):
    """The lines of two healthy requests, before and after the scene."""
    logged.tool.clear()
    lines = []
    for name, at in (("before", -HOUR), ("after", HOUR)):
        request(logged, name, at, 1.5)
        lines += start_and_end(name, at + 1.1, at + 2.1, worker="w1:101")
    return lines


def start_and_end(order, start, end, status="ok", **both):
    """Under an id that every run counts from 0. The end does not repeat the arguments."""
    both = {"call_id": "call_0"} | both
    return [line(order, start, status="started", **both), line(order, end, status=status, **both) | {"arguments": None}]


def calls(audit):
    return audit.summary["tools"]["charge"]["calls"]


def test_an_end_is_of_its_own_workers_call(logged, log):
    for start, names, ends, made in [
        (0, "AB", ("error", "ok"), "AB"),
        (1000, "CD", ("error", "ok"), "D"),
        (2000, "EF", ("ok", "error"), ""),
    ]:
        for number, (name, status) in enumerate(zip(names, ends, strict=True)):
            at, worker = start + number, f"w{number + 1}:101"
            request(logged, name, at, *[1.5] * (name in made), worker=worker)
            log += start_and_end(name, at + 1.1, at + 3.1, status, worker=worker)
    audit = audited(logged, log)
    assert audit.sql("from calls")["match_values"].to_list() == ["before", *"ABCDEF", "after"]
    assert (calls(audit), found(audit)) == (8, ["unacknowledged_effect A1", "lost_effect E"])


@pytest.mark.parametrize(("ends", "made"), [(("ok", "error"), "A"), (("error", "ok"), "B")])
def test_an_end_that_may_be_of_either_call_accuses_neither(logged, log, ends, made):
    for at, (name, status) in enumerate(zip("AB", ends, strict=True)):
        request(logged, name, at, *[1.5] * (name in made))
        log += start_and_end(name, at + 1.1, at + 3.1, status)
    audit = audited(logged, [row | {"worker": None} for row in log])
    assert (calls(audit), found(audit), audit.verdict) == (4, [], "incomplete")


def test_two_calls_within_one_second_under_one_id_are_both_kept(logged):
    logged.without("messages", "tasks").tool.clear()
    logged.effect("A1", "A", 1.3)
    log = [line(name, 1, call_id="call_0", status=status) for name in "AB" for status in ("started", "ok")]
    assert found(audited(logged, log)) == ["lost_effect B"]


def test_lines_that_differ_only_in_worker_or_result_are_two_calls(logged):
    logged.without("messages", "tasks").unique()
    log = []
    for order, at, differing in (("A", 0, {"worker": "w2:202"}), ("B", HOUR, {"result": '{"id": "B2"}'})):
        for number in (1, 2):
            logged.effect(f"{order}{number}", order, at + 1.5)
        first = line(order, at + 1, f"{order}1", end=at + 2, call_id="call_0", worker="w1:101")
        log += [first, first | differing]
    assert audited(logged, log).sql("from calls")["match_values"].to_list() == ["A", "A", "B", "B"]


def test_workers_that_each_keep_a_file_may_use_one_id_in_one_second(logged):
    logged.without("messages", "tasks", "events").tool.clear()
    logged.effect("A1", "A", 1.5)
    logged.preamble = '[sources.log]\nrole = "calls"\npath = "worker-*.jsonl"'
    logged.write()
    for name in "AB":
        (logged.folder / f"worker-{name}.jsonl").write_text(json.dumps(line(name, 1, end=2, call_id="call_0")) + "\n")
    assert logged.found() == ["lost_effect B"]


def test_equal_calls_at_once_without_ids_are_not_counted_thrice(logged):
    log = []
    for name, at, count in (("A", 0, 2), ("B", HOUR, 1), ("C", 2 * HOUR, 1)):
        request(logged, name, at, *[2] * count)
        for number in range(count):
            log += [line(name, at + 1.1 + number / 50, status="started"), line(name, at + 3.1 + number, status="ok")]
    assert calls(audited(logged, [row | {"message_id": json.loads(row["arguments"])["order"]} for row in log])) == 4


def test_a_call_in_the_second_of_its_redelivery_is_of_that_task(logged):
    request(logged, "A", 0.2, 1.5, 300.9, ack=4)
    logged.task("A", 300.2, ack=304)
    log = [
        line("A", at, f"A{turn}", end=at + 1, message_id="A", run_id="thread", turn=turn)
        for turn, at in ((1, 1), (2, 300))
    ]
    assert found(audited(logged, log)) == ["duplicate A2 input_duplicate redelivered likely"]


def test_a_guess_between_two_requests_that_expect_the_same_is_no_finding(logged):
    logged.expecting()
    for name, at in (("m1", 0), ("m2", 2), ("m3", HOUR)):
        logged.message(name, at, orders=["X"])
        logged.task(name, at, ack=at + 10)
    log = [line("X", HOUR + 1.1, end=HOUR + 1.5, status="error")]
    for number, at in enumerate((3.1, 5.1, HOUR + 2.1)):
        logged.effect(f"e{number}", "X", at + 0.2)
        log.append(line("X", at, f"e{number}", end=at + 0.5, status="ok"))
    assert [each.split()[:2] for each in found(audited(logged, log))] == [["possible_duplicate", "e1"]]


@pytest.mark.parametrize(("first_at", "first_status"), [(3.1, "ok"), (1.1, "error")])
def test_a_call_whose_request_is_a_guess_is_no_sure_repeat_and_no_sure_stranger(logged, first_at, first_status):
    logged.tool.clear()
    request(logged, "m1", 0, first_at + 0.2, order="X")
    request(logged, "m2", 2)
    log = [line("X", first_at, end=first_at + 0.5, status=first_status), line("X", 5.1, end=5.6, status="ok")]
    audit = audited(logged, log)
    assert (audit.verdict, found(audit)) == ("incomplete", [])


def test_a_task_without_a_line_does_not_hide_a_repeat(logged):
    request(logged, "A", 0, 1.5, 200)
    request(logged, "chat", 195)
    audit = audited(logged, [line("A", 1.1, "A1", end=2.1, message_id="A")])
    assert (audit.verdict, sorted(found(audit))) == ("incomplete", ["possible_duplicate A2", "untraced_effect A2"])


def test_a_failure_is_not_unacknowledged_beside_a_success_that_was_told_its_id_or_may_be_its_retry(logged):
    logged.without("messages", "tasks")
    log = []
    for order, at, told in (("A", 0, "A1"), ("B", HOUR, "B2")):
        logged.effect(f"{order}1", order, at + 1.5)
        log.append(line(order, at + 1.1, end=at + 2.1, status="error"))
        log.append(line(order, at + 5.1, told, end=at + 5.6, status="ok"))
    logged.effect("B2", "B", HOUR + 5.5)
    assert found(audited(logged, log)) == ["absorbed_repeat A", "possible_duplicate B2"]


def test_an_effect_that_no_line_shows_is_not_clean_for_coming_near_a_call(logged):
    logged.without("messages", "tasks").effect("A1", "A", 1.5)
    logged.effect("stranger", "Z", 60)
    audit = audited(logged, [line("A", 1.1, "A1", end=2.1)])
    assert (audit.verdict, found(audit)) == ("incomplete", ["untraced_effect stranger"])


def test_a_guessed_task_does_not_cut_a_call_off_from_its_effect(logged):
    """Each line is written when its call returns. The second is of m2, though m3 was delivered after it began."""
    logged.tool.clear()
    request(logged, "m1", 0, 1.1, order="X", ack=30)
    request(logged, "m2", 10, 2, order="X", ack=20)
    request(logged, "m3", 25, ack=30)
    for number in range(4):
        request(logged, f"bg{number}", (number + 1) * HOUR, 1.1)
    log = [line(f"bg{number}", (number + 1) * HOUR + 1.2) for number in range(4)]
    audit = audited(logged, [*log, line("X", 1.2), line("X", 26.1)])
    assert "duplicate" not in audit.findings["finding"]


def test_how_long_calls_take_is_no_offset_that_moves_an_effect_to_another_request(logged):
    """Each line is written when its call returns, usually 5 s after the effect."""
    logged.tool.clear()
    log = []
    for number in range(12):
        request(logged, f"bg{number}", (number - 5.5) * HOUR, 1.5 + number / 20)
        log.append(line(f"bg{number}", (number - 5.5) * HOUR + 6.6, message_id=f"bg{number}", status="ok"))
    request(logged, "slow", 0, 9.5, order="X", ack=20)
    request(logged, "quick", 2, 3.8, order="X", ack=4.5)
    calls = (("slow", 5.2, "error"), ("quick", 6.1, "ok"), ("slow", 14.6, "ok"))
    log += [line("X", at, message_id=name, status=status) for name, at, status in calls]
    assert found(audited(logged, log)) == []


def test_a_failure_that_may_have_been_retried_next_month_is_not_clean(logged):
    edge = 21.5 * 24 * HOUR
    logged.without("messages", "tasks").effect("A1", "A", edge - 200)
    logged.effect("A2", "A", edge + 200)
    log = [line("A", edge - 201.1, end=edge - 199, status="error"), line("A", edge + 199.1, "A2", end=edge + 201)]
    audit = audited(logged, log)
    assert (audit.verdict, found(audit)) == ("incomplete", [])
    assert "whose calls seem to have failed" in audit.summary["coverage"]["gaps"][0]


def test_a_call_in_the_second_of_its_workers_next_delivery_stays_with_its_own(logged):
    request(logged, "A", 5.2, 4.9, 1798, ack=5.2)
    request(logged, "B", 10.8, 2.3, ack=4.6)
    logged.task("A", 1800.2, ack=1805.4)
    log = [line(id[0], at, id, worker="w1:101", status="ok") for id, at in (("A1", 10), ("B1", 13), ("A2", 1803))]
    assert found(audited(logged, log)) == ["duplicate A2 input_duplicate redelivered likely"]


def test_an_export_with_another_order_of_keys_has_the_same_calls(logged):
    logged.without("messages", "tasks", "events").effect("A1", "A", 1.5)
    logged.preamble = '[sources.log]\nrole = "calls"\npath = "log-*.jsonl"'
    logged.write()
    row = line("A", 1.1, end=2.1, call_id="17") | {"arguments": {"order": "A", "amount": 10}}
    for is_sorted in (False, True):
        (logged.folder / f"log-{is_sorted}.jsonl").write_text(json.dumps(row, sort_keys=is_sorted) + "\n")
    assert calls(logged.audit()) == 1


@pytest.mark.parametrize("ids", [{"call_id": "Ab3xYz9Q1"}, {"call_id": "call_0", "run_id": "run"}])
def test_another_worker_may_end_a_call_that_its_id_or_its_run_names(logged, log, ids):
    request(logged, "A", 0, 1.5)
    start, end = start_and_end("A", 1.1, 2.1, worker="w1:101", **ids)
    if "run_id" in ids:
        log = [row | {"run_id": f"run-{number // 2}"} for number, row in enumerate(log)]
    audit = audited(logged, [*log, start, end | {"worker": "w2:202"}])
    assert (calls(audit), audit.verdict) == (3, "clean")
