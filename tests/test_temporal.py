"""A workflow that has several runs, in its histories and in the traces of Temporal's own tracer."""

import json

import pytest
from scene import found
from trace_formats import History, payloads


def charge(scene, history, order, at, id):
    history.activity("charge", at, payloads({"order": order}), at + 1, result=payloads({"id": id}))
    scene.effect(id, order, at + 0.5)


def audited(scene, *histories, message_id="workflow_id"):
    scene.preamble = f'[sources.runs]\nrole = "traces"\npath = "runs.jsonl"\ncolumns.message_id = "{message_id}"'
    folder = scene.without("events", "tasks", "messages").write().parent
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


@pytest.mark.parametrize("second_run", ["one", "two"])
def test_another_run_in_one_trace_is_no_loop_of_the_model(scene, second_run):
    scene.message("m1")
    run = scene.task("m1", ack=20).run(end=19)
    for at, run_id in ((1, "one"), (10, second_run)):
        run.span(at - 0.9, at - 0.9, {"temporalRunID": run_id}, scope="temporalio.contrib.opentelemetry")
        run.turn(at).call("A", at, at + 1, returns=f"a{at}")
        scene.effect(f"a{at}", "A", at + 0.5)
    assert scene.audit().findings["cause"].to_list() == ["model_loop" if second_run == "one" else "undetermined"]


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
