"""A workflow that has several runs, in its histories and in the traces of Temporal's own tracer."""

import json

import pytest
from scene import DAY, found, iso
from trace_formats import History, payloads


def charge(scene, history, order, at, id):
    history.activity("charge", at, payloads({"order": order}), at + 1, result=payloads({"id": id}))
    scene.effect(id, order, at + 0.5)


def audited(scene, *histories, message_id="workflow_id", has_queue=False):
    scene.preamble = f'[sources.runs]\nrole = "traces"\npath = "runs.jsonl"\ncolumns.message_id = "{message_id}"'
    folder = scene.without("events", "tasks", *["messages"] * (not has_queue)).write().parent
    (folder / "runs.jsonl").write_text("".join(json.dumps({"events": each}) + "\n" for each in histories))
    return scene.audit()


@pytest.mark.parametrize("is_exported", [True, False])
def test_a_run_that_another_continues_is_missed_where_its_history_is_not_there(bare, is_exported):
    other, first, second = History("other", -1000), History("A"), History("A", 10)
    charge(bare, other, "Z", -999, "z1")
    other.event("workflowExecutionCompleted", -990)
    charge(bare, first, "A", 1, "a1")
    first.event("workflowExecutionContinuedAsNew", 10, newExecutionRunId="next")
    second[0]["workflowExecutionStartedEventAttributes"] |= {
        "originalExecutionRunId": "next",
        "continuedExecutionRunId": "run-A",
    }
    charge(bare, second, "B", 11, "b1")
    second.event("workflowExecutionCompleted", 20)
    audit = audited(bare.without("traces"), other, second, *[first] * is_exported)
    assert (found(audit), audit.verdict) == (([], "clean") if is_exported else (["untraced_effect a1"], "incomplete"))
    assert is_exported != any("Export each run" in gap for gap in audit.summary["coverage"]["gaps"])


def test_an_export_that_begins_within_a_chain_of_runs_is_clean(bare):
    history = History("A")
    history[0]["workflowExecutionStartedEventAttributes"]["continuedExecutionRunId"] = "expired"
    charge(bare, history, "A", 5, "a1")
    history.event("workflowExecutionCompleted", 9)
    assert audited(bare.without("traces"), history).verdict == "clean"


@pytest.mark.parametrize("message_id", ["workflow_id", "nothing"])
def test_a_repeat_after_a_reset_is_no_loop_of_the_model(bare, message_id):
    first, reset = History("A"), History("A")
    for history in (first, reset):
        history.activity("call_llm", 0.2, payloads({}), 0.8, result=payloads({"output": []}))
    charge(bare, first, "A", 1, "a1")
    first.event("workflowExecutionCompleted", 5)
    reset.event("workflowTaskFailed", 100, baseRunId="run-A", newRunId="again")
    reset.activity("call_llm", 100.2, payloads({}), 100.8, result=payloads({"output": []}))
    charge(bare, reset, "A", 101, "a2")
    reset.event("workflowExecutionCompleted", 105)
    audit = audited(bare.without("traces"), first, reset, message_id=message_id)
    assert audit.findings.select("finding", "cause").rows() == [("duplicate", "undetermined")]


def test_another_run_in_one_trace_is_no_loop_of_the_model(scene):
    for case, second_run in (("one run", "one"), ("two runs", "two")):
        scene.case(case).message(case)
        run = scene.task(case, ack=20).run(end=19)
        for at, run_id in ((1, "one"), (10, second_run)):
            run.span(at - 0.9, at - 0.9, {"temporalRunID": run_id}, scope="temporalio.contrib.opentelemetry")
            run.turn(at).call(case, at, at + 1, returns=f"{case} {at}")
            scene.effect(f"{case} {at}", case, at + 0.5)
    assert scene.audit().findings["match_values", "cause"].rows() == [
        *(("one run", "model_loop"), ("two runs", "undetermined"))
    ]


def test_two_attempts_at_an_activity_in_its_traces(scene):
    def temporal(start, end, parent=None, **values):
        values["temporalRunID"] = "one"
        return run.span(start, end, values, parent=parent, scope="temporalio.contrib.opentelemetry").last_span

    for order, at in (("inside", 0), ("around", 100), ("whole agent", 200), ("tried once", 300)):
        scene.message(order, at)
        run = scene.task(order, at, ack=at + 20).run(end=at + 19).turn(at + 1, shows_calls=False)
        is_around = order in ("around", "tried once")
        call = run.call(order, at + 1, at + 8, returns=f"{order} 6").last_span if is_around else None
        activity = temporal(at + 1, at + 1, call)
        for start in (2, 6):
            scene.effect(f"{order} {start}", order, at + start + 1)
            if order != "tried once" or start == 2:
                attempt = temporal(at + start, at + 8, activity, temporalActivityID=2)
            if order == "whole agent":
                run.span(at + start, at + start + 0.4, {"gen_ai.operation.name": "chat"}, parent=attempt)
            if not is_around:
                run.call(order, at + start + 0.5, at + start + 1.5, returns=f"{order} {start}", parent=attempt)
    assert scene.audit().findings.select("match_values", "cause").rows() == [
        *(("inside", "timeout_retry"), ("around", "timeout_retry")),
        *(("whole agent", "undetermined"), ("tried once", "library_retry")),
    ]


@pytest.mark.parametrize("are_ids_shared", [True, False], ids=["one agent", "two that race"])
def test_histories_beside_traces_of_the_same_calls_count_each_once(bare, are_ids_shared):
    histories = []
    for number, order in enumerate("ABCDE"):
        histories.append(history := History(order, at := 1000 * number))
        history.activity("charge", at + 1, payloads({"order": order}), at + 2, result=payloads({"id": order}))
        history.event("workflowExecutionCompleted", at + 9)
        id = order if are_ids_shared else f"other-{order}"
        bare.task(None, at).run(end=at + 8).turn(at + 1).call(order, at + 1.1, at + 1.9, returns=id)
        for each in {order, id} - {"C"}:
            bare.effect(each, order, at + 1.5)
    audit = audited(bare, *histories)
    assert audit.summary["tools"]["charge"]["calls"] == (5 if are_ids_shared else 10)
    assert found(audit).count("lost_effect C") == 1


def test_of_two_sources_the_one_that_names_messages_speaks(bare):
    histories = []
    for number, (message, order) in enumerate([("m1", "A"), ("m2", "B"), ("m3", "C"), ("m1", "A")]):
        histories.append(history := History(f"run{number}", at := 7200 * number))
        charge(bare, history, order, at + 1, f"ch{number}")
        bare.task(message, at).run(end=at + 8).call(order, at + 1.1, at + 1.9, returns=f"ch{number}")
    audit = audited(bare, *histories, message_id="nothing")
    assert audit.findings.select("finding", "effect_id").rows() == [("duplicate", "ch3")]


def repeating(bare, order, start, between=(), *, is_first_ok=True, before=()):
    """One history in which the model asks for a charge twice, with some events between."""
    history = History(order, start)
    for type in before:
        history.event(type, start + 0.1)
    for at, is_first in ((start + 1, True), (start + 5000, False)):
        history.activity("call_llm", at - 0.5, payloads({}), at - 0.1, result=payloads({"output": []}))
        if is_first and not is_first_ok:
            history.activity("charge", at, payloads({"order": order}), at + 1, "TimedOut")
            bare.effect(f"ch{at}", order, at + 0.5)
        else:
            charge(bare, history, order, at, f"ch{at}")
        for type in between if is_first else ():
            history.event(type, start + 4000)
    history.event("workflowExecutionCompleted", start + 5005)
    return history


def judged(bare, *histories):
    return audited(bare.without("traces"), *histories).findings["match_values", "finding", "cause"].rows()


def test_a_workflow_that_was_woken_after_a_success_may_want_the_same_again(bare):
    histories = [
        repeating(bare, "by-a-timer", 0, ["timerFired"]),
        repeating(bare, "by-a-signal", DAY, ["workflowExecutionSignaled"]),
        repeating(bare, "by-an-update", 2 * DAY, ["workflowExecutionUpdateAccepted"]),
        repeating(bare, "by-a-signal-that-waited-its-turn", 3 * DAY, before=["workflowExecutionSignaled"] * 2),
        repeating(bare, "only-before-both-calls", 4 * DAY, before=["workflowExecutionSignaled", "timerFired"]),
        repeating(bare, "by-a-backoff-after-a-failure", 5 * DAY, ["timerFired"], is_first_ok=False),
    ]
    assert judged(bare, *histories) == [
        ("by-a-timer", "possible_duplicate", "undetermined"),
        ("by-a-signal", "possible_duplicate", "undetermined"),
        ("by-an-update", "possible_duplicate", "undetermined"),
        ("by-a-signal-that-waited-its-turn", "possible_duplicate", "undetermined"),
        ("only-before-both-calls", "duplicate", "model_loop"),
        ("by-a-backoff-after-a-failure", "duplicate", "timeout_retry"),
    ]


def test_a_unique_operation_stays_a_duplicate_whatever_woke_it(bare):
    history = repeating(bare.unique(), "A", 0, ["workflowExecutionSignaled"])
    assert judged(bare, history) == [("A", "duplicate", "undetermined")]


def test_why_a_run_began_decides_whether_its_repeat_is_a_duplicate(bare):
    starts = {
        "cron": {"initiator": "CONTINUE_AS_NEW_INITIATOR_CRON_SCHEDULE"},
        "continued": {"initiator": "Workflow", "continuedExecutionRunId": "run-continued"},
        "cron-after-a-failure": {"initiator": "CONTINUE_AS_NEW_INITIATOR_CRON_SCHEDULE", "after": "Failed"},
        "retry": {"initiator": "CONTINUE_AS_NEW_INITIATOR_RETRY", "continuedExecutionRunId": "run-retry"},
        "started-again": {},
    }
    histories = []
    for day, (order, start) in enumerate(starts.items()):
        for at in (day * DAY, day * DAY + 7200):
            histories.append(history := History(order, at))
            charge(bare, history, order, at + 1, f"ch{at}")
            history.event(f"workflowExecution{start.get('after', 'Completed')}", at + 5)
        history[0]["workflowExecutionStartedEventAttributes"] |= {"originalExecutionRunId": f"next-{order}", **start}
    assert audited(bare.without("traces"), *histories).findings["match_values", "finding"].rows() == [
        ("continued", "possible_duplicate"),
        ("cron-after-a-failure", "possible_duplicate"),
        ("retry", "duplicate"),
        ("started-again", "possible_duplicate"),
    ]


def test_the_tracer_shows_signals_and_runs_that_follow_no_failure(scene):
    def temporal(at, run_id, error=None):
        run.span(at, at, {"temporalRunID": run_id}, error, scope="temporalio.contrib.opentelemetry")

    marks = {
        "signal": {"name": "HandleSignal:ask"},
        "next run": {"run_id": "two"},
        "retry": {"run_id": "two", "error": "ValueError"},
        "nothing": {},
    }
    for case, mark in marks.items():
        scene.case(case).message(case)
        run = scene.task(case, ack=20).run(end=19)
        temporal(0.1, "one")
        temporal(5, "one", mark.get("error"))
        run.spans[-1]["name"] = mark.get("name", "CompleteWorkflow:Agent")
        temporal(6, mark.get("run_id", "one"))
        for at in (1, 10):
            run.turn(at).call(case, at, at + 1, returns=f"{case} {at}")
            scene.effect(f"{case} {at}", case, at + 0.5)
    assert scene.audit().findings["match_values", "finding"].rows() == [
        *(("signal", "possible_duplicate"), ("next run", "possible_duplicate")),
        *(("retry", "duplicate"), ("nothing", "duplicate")),
    ]


def test_an_activity_that_is_still_tried_again_has_no_cause_yet(bare):
    history = History("A")
    history.activity("charge", 1, payloads({"order": "A"}))
    for at in (2, 9):
        bare.effect(f"a{at}", "A", at)
    assert found(audited(bare.without("traces"), history)) == ["duplicate a9 undetermined timeout_retry|library_retry"]


def test_two_workflows_for_one_request_are_no_race_of_workers(bare):
    histories = [History("one"), History("two", 0.5)]
    for number, history in enumerate(histories):
        history[0]["workflowExecutionStartedEventAttributes"]["input"] = payloads({"request_id": "r1"})
        charge(bare, history, "A", 1 + number, f"a{number}")
        history.event("workflowExecutionCompleted", 9)
    audit = audited(bare.without("traces"), *histories, message_id="input.request_id")
    assert found(audit) == ["duplicate a1 undetermined input_duplicate|multi_instance"]


@pytest.mark.parametrize("is_named", [True, False], ids=["named arguments", "arguments by position"])
def test_histories_beside_traces_count_each_call_once_without_ids(bare, is_named):
    histories = []
    del bare.tool["returns"]
    for number, order in enumerate("ABCD"):
        histories.append(history := History(order, at := 1000 * number))
        arguments = payloads({"order": order}) if is_named else payloads("note", order)
        history.activity("charge", at + 1, arguments, at + 2, result=payloads("done"))
        history.event("workflowExecutionCompleted", at + 9)
        bare.task(None, at).run(end=at + 8).turn(at + 1).call(order, at + 1.1, at + 1.9, result="done")
        bare.effect(order, order, at + 1.5)
    audit = audited(bare, *histories)
    assert (audit.summary["tools"]["charge"]["calls"], audit.verdict) == (4, "clean")


def test_an_effect_well_before_the_only_attempt_is_of_one_that_died(bare):
    def span(id, parent, start, end, **data):
        times = {"started_at": iso(start), "ended_at": iso(end)}
        return {"object": "trace.span", "id": id, "trace_id": "t", "parent_id": parent, "span_data": data, **times}

    spans = [
        span("call", None, 1, 30, type="function", name="charge", input='{"order": "A"}', output='{"id": "a21"}'),
        span("start", "call", 1, 1, type="custom", name="temporal:startActivity", data={}),
        span("attempt", "start", 20, 29, type="custom", name="temporal:executeActivity", data={"activityId": "2"}),
    ]
    for at in (2, 21):
        bare.effect(f"a{at}", "A", at)
    bare.without("events", "tasks", "messages", "traces").write()
    (bare.folder / "sdk.jsonl").write_text("".join(json.dumps(each) + "\n" for each in spans))
    bare.preamble = '[sources.sdk]\nrole = "traces"\npath = "sdk.jsonl"'
    assert bare.found() == ["duplicate a21 timeout_retry likely"]


def test_a_history_that_names_the_message_speaks_though_its_arguments_have_no_names(bare):
    histories = []
    for number, order in enumerate("ABCA"):
        histories.append(history := History(order, at := 7200 * number))
        history[0]["workflowExecutionStartedEventAttributes"] |= {"originalExecutionRunId": f"run{number}"} | (
            {"continuedExecutionRunId": "run0"} if number == 3 else {}
        )
        history.activity("charge", at + 1, payloads("note", order), at + 2, result=payloads({"id": f"ch{number}"}))
        history.event("workflowExecutionCompleted", at + 9)
        bare.task(None, at).run(end=at + 8).call(order, at + 1.1, at + 1.9, returns=f"ch{number}")
        bare.effect(f"ch{number}", order, at + 1.5)
    assert audited(bare, *histories).findings.select("finding", "effect_id").rows() == [("duplicate", "ch3")]


def test_ticks_do_not_hide_a_repeat_of_what_a_message_expects_once(bare):
    histories = [History("A", at) for at in (0, 7200)]
    for number, history in enumerate(histories):
        started = {"originalExecutionRunId": f"run{number}", "initiator": "CronSchedule"}
        history[0]["workflowExecutionStartedEventAttributes"] |= started
        charge(bare, history, "A", 7200 * number + 1, f"a{number}")
        history.event("workflowExecutionCompleted", 7200 * number + 5)
    bare.message("A", orders=["A"])
    audit = audited(bare.without("traces").expecting(), *histories, has_queue=True)
    assert audit.findings["finding"].to_list() == ["possible_duplicate"]
