"""Where one framework's traces depart from the others'. The spans have the shapes that those frameworks export."""

import json

import pytest
from scene import Scene, found, iso
from stored import files_with

PROMPT = "PROMPTWORD"


def mlflow(ids, arguments, result):
    requests = [{"id": id, "name": "charge", "args": {}} for id in ids]
    model = {"mlflow.spanType": '"CHAT_MODEL"', "mlflow.spanInputs": json.dumps(PROMPT)}
    model["mlflow.spanOutputs"] = json.dumps({"text": PROMPT, "tool_calls": requests})
    tool = {"mlflow.spanType": '"TOOL"', "name": '"charge"', "mlflow.spanInputs": arguments}
    return model, "Tool.charge", tool | {"mlflow.spanOutputs": result}


def genkit(ids, arguments, result):
    def message(ids):
        return {"role": "model", "content": [{"toolRequest": {"name": "charge", "ref": id}} for id in ids]}

    output = {"message": message(ids), "request": {"messages": [{"text": PROMPT}, message(["old", "older"])]}}
    model = {"genkit:metadata:subtype": "model", "genkit:input": PROMPT, "genkit:output": json.dumps(output)}
    return model, "charge", {"genkit:metadata:subtype": "tool", "genkit:input": arguments, "genkit:output": result}


def mastra_0(ids, arguments, result):
    output = {"text": PROMPT, "toolCalls": [{"toolCallId": id, "toolName": "charge"} for id in ids]}
    model = {"gen_ai.operation.name": "model.step", "mastra.span.type": "model_step", "output": json.dumps(output)}
    tool = {"gen_ai.operation.name": "tool.execute", "gen_ai.tool.name": "charge", "gen_ai.tool.input": arguments}
    return model, "tool.execute charge", tool | {"gen_ai.tool.output": result}


def mastra_1_0(ids, arguments, result):
    model = {"gen_ai.operation.name": "model_step", "mastra.model_step.output": mastra_0(ids, "", "")[0]["output"]}
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.arguments": arguments}
    return model, "execute_tool charge", tool | {"gen_ai.tool.call.result": result}


def langchain_js(ids, arguments, result):
    message = {"lc": 1, "id": ["ToolMessage"], "kwargs": {"status": "success", "content": result, "tool_call_id": "c"}}
    model = {"openinference.span.kind": "LLM"}
    model["output.value"] = json.dumps({"tool_calls": [{"id": id, "name": "charge", "args": {}} for id in ids]})
    tool = {"openinference.span.kind": "TOOL", "input.value": arguments}
    return model, "charge", tool | {"output.value": json.dumps({"output": message})}


def haystack(ids, arguments, result):
    content = [{"tool_call": {"tool_name": "charge", "arguments": {}, "id": id}} for id in ids]
    output = {"replies": [{"role": "assistant", "content": [{"text": PROMPT}, *content]}]}
    model = {"haystack.agent.step.llm.input": PROMPT, "haystack.agent.step.llm.output": json.dumps(output)}
    tool = {"haystack.tool.name": "charge", "haystack.agent.step.tool.input": arguments}
    tool |= {"haystack.agent.step.tool.output": result, "haystack.tool.error": "true" if "error" in result else None}
    return model, "haystack.agent.step.tool", tool


def llamaindex_openllmetry(ids, arguments, result):
    output = {"tool_output": {"raw_output": result, "is_error": "error" in result}}
    tool = {"traceloop.span.kind": "task", "traceloop.entity.name": "BaseWorkflowAgent.task", "tool.name": "charge"}
    tool |= {"tool.arguments": arguments, "traceloop.entity.output": json.dumps(output)}
    return langchain_js(ids, "", "")[0], "BaseWorkflowAgent.task", tool


DIALECTS = [mlflow, genkit, mastra_0, mastra_1_0, langchain_js, haystack, llamaindex_openllmetry]
# Each turn's calls, by what they report in place of an id.
TURNS = {
    "parallel_calls": [[None, None]],
    "model_loop": [[None], [None]],
    "timeout_retry": [[{"success": False, "error": "read timed out"}], [None]],
}


@pytest.fixture(scope="module")
def dialects(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("dialects")).background().without("events")
    for dialect in DIALECTS:
        for cause, turns in TURNS.items():
            scene.message(order := f"{dialect.__name__}-{cause}", at := 100 * len(scene.runs))
            run = scene.task(order, at, ack=at + 20).run(end=at + 19)
            run.span(at, at + 19, {"gen_ai.operation.name": "chat", "mastra.span.type": "model_generation"})
            if dialect is mlflow:
                run.spans[0] |= {"scope": "mlflow.tracing", "values": {"messaging.message.id": json.dumps(order)}}
            for start, reports in zip((at + 2, at + 8), turns, strict=False):
                ids = [f"{order}-{start}-{number}" for number in range(len(reports))]
                run.span(start - 1, start, dialect(ids, "", "")[0])
                if dialect is haystack:
                    run.spans[-1]["name"] = "haystack.agent.step.llm"
                for id, report in zip(ids, reports, strict=True):
                    _, name, values = dialect(ids, json.dumps({"order": order}), json.dumps(report or {"id": id}))
                    run.span(start, start + 2, values).spans[-1]["name"] = name
                    scene.effect(id, order, start + 1)
    return scene, scene.audit()


@pytest.mark.parametrize("cause", TURNS)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_shows_calls_results_and_turns(dialects, dialect, cause):
    rows = dialects[1].findings.filter(match_values=f"{dialect.__name__}-{cause}")
    assert rows.select("finding", "cause", "confidence").rows() == [("duplicate", cause, "certain")]


def test_no_dialect_leaves_a_gap_or_a_prompt(dialects):
    scene, audit = dialects
    assert audit.summary["coverage"]["gaps"] == []
    assert not files_with(scene.folder / ".reconcile" / "parts", PROMPT)


def test_returns_may_still_name_the_path_through_an_envelope(bare):
    bare.tool["returns"] = '"output.kwargs.content.id"'
    bare.message("m1")
    _, name, values = langchain_js([], '{"order": "A"}', '{"id": "a1"}')
    bare.task("m1", ack=9).run(end=8).span(1, 2, values).spans[-1]["name"] = name
    bare.effect("a1", "A", 1.5)
    assert bare.audit().sql("select link from lineage").rows() == [("returned_id",)]


def test_an_error_that_javascript_wrote_as_an_empty_object(bare):
    del bare.tool["returns"]
    for case, result in (("alone", {"error": {}}), ("beside", {"error": {}, "receipt": "sent"})):
        bare.case(case).message(case)
        bare.task(case, ack=9).run(end=8).turn(1).call(case, 1, 2, result=json.dumps(result))
    assert bare.audit().sql("select message_id, status from calls").rows() == [("alone", "failed"), ("beside", "ok")]


def test_pauses_as_langgraph_for_javascript_and_langfuse_write_them(scene):
    def pause(order, at, error=None, **values):
        scene.message(order, at)
        run = scene.task(order, at, ack=at + 9).run(end=at + 8).turn(at + 1)
        run.call(order, at + 1, at + 2, error=error).spans[-1]["values"] |= values

    pause("js", 0, f'[{{"value": "{"long " * 200}"}}]\n\nGraphInterrupt: [] at interrupt')
    pause("langfuse", 100, **{"langfuse.observation.status_message": "(Interrupt(value='ok?', id='1'),)"})
    pause("printed", 200, "(Interrupt(value='ok?', id='1'),)")
    audit = scene.without("events").audit()
    assert (found(audit), audit.verdict) == ([], "clean")
    assert audit.sql("select count(*) from calls where status = 'open'").item() == 3


def approved_twice(scene, order, is_asked_together):
    real = {"gen_ai.operation.name": "chat", "mastra.span.type": "model_inference", "mastra.completion_start_time": "1"}
    for number, at in enumerate((0, 100, 200)):
        scene.message(message := f"m-{order}{number}", at, request=f"r-{order}")
        task = scene.task(message, at, ack=at + 9)
        agent = {"mastra.span.type": "agent_run", "messaging.message.id": message}
        agent["mastra.agent_run.output"] = '{"status":"suspended"}' if number < 2 else "{}"
        if not number:
            run = task.run()
            run.span(at, at + 8, agent, id=run.root, parent="").span(at + 1, at + 2, real)
            continue
        resumed = {"mastra.metadata.resumed": "true", "mastra.metadata.resumedFromSpanId": run.root}
        parent, id = run.span(at, at + 8, agent | resumed).last_span, f"call_of_number_{order}{number}"
        run.call(order, at + 1, at + 2, returns=f"{order}{number}", id=id, parent=parent)
        scene.effect(f"{order}{number}", order, at + 1.5)
        echo = [{"parts": [{"type": "tool_call", "id": id, "name": "charge"}]}]
        again = real | resumed | {"mastra.completion_start_time": None, "gen_ai.output.messages": echo}
        run.span(at + 2, at + 2.01, again, parent=parent)
        if number == 2 or not is_asked_together:
            run.span(at + 3, at + 4, real | resumed, parent=parent)


def test_mastra_resumes_under_the_span_that_paused(scene):
    approved_twice(scene.case("asked in turn"), "A", is_asked_together=False)
    approved_twice(scene.case("asked together"), "B", is_asked_together=True)
    assert scene.found_by_case() == {
        "asked in turn": ["duplicate A2 model_loop likely"],
        "asked together": ["duplicate B2 parallel_calls likely"],
    }


def test_a_run_that_stops_at_a_failed_call_without_an_error_of_its_own(scene):
    for case in ("stops", "goes on"):
        scene.case(case).message(case)
        run = scene.task(case).run(end=4).turn(1).call(case, 1, 3, error="The operation was aborted")
        if case == "goes on":
            run.call(None, 3.1, 3.5, tool="notify")
        scene.task(case, 60, ack=69).run(end=68).turn(61).call(case, 61, 62, returns=f"{case} 2")
        scene.effect(f"{case} 1", case, 2)
        scene.effect(f"{case} 2", case, 61.5)
    assert scene.audit().findings["match_values", "cause"].rows() == [
        *(("stops", "timeout_retry"), ("goes on", "input_duplicate"))
    ]


def test_a_call_that_begins_before_a_response_has_ended_is_of_it_unless_that_is_one_on_the_side(scene):
    for case, order, early in (("a cut start", "A", 0.0005), ("a streamed response", "B", 0.2)):
        scene.case(case).message(order)
        run = scene.task(order, ack=9).run(end=8)
        if case == "a cut start":
            run.turn(1, shows_calls=False).call(None, 1, 1.5, tool="look_up")
        run.turn(3, shows_calls=False).call(order, 3 - early, 4, returns=f"{order}1")
        run.call(order, 3.001, 4.1, returns=f"{order}2")
        scene.effect(f"{order}1", order, 3.5)
        scene.effect(f"{order}2", order, 3.6)

    scene.case("a response on the side, which the call outlasts").message("C")
    run = scene.task("C", ack=9).run(end=8).turn(1, shows_calls=False).call(None, 0.8, 0.9, tool="look_up")
    run.turn(3, shows_calls=False).call("C", 3, 4, returns="C1")
    run.turn(4.3, shows_calls=False).call("C", 4.1, 5, returns="C2")
    scene.effect("C1", "C", 3.5)
    scene.effect("C2", "C", 4.5)

    assert scene.found_by_case() == {
        "a cut start": ["duplicate A2 parallel_calls likely"],
        "a streamed response": ["duplicate B2 parallel_calls likely"],
        "a response on the side, which the call outlasts": ["duplicate C2 parallel_calls likely"],
    }


def sdk_run(scene, name, at, is_asked=False, charges=True):
    """A root of the OpenAI Agents SDK, always in one trace. Its response comes after its call, unless it `is_asked`."""

    def span(id, parent, start, end, **data):
        times = {"started_at": iso(start), "ended_at": iso(end)}
        return {"object": "trace.span", "id": id, "trace_id": "t", "parent_id": parent, "span_data": data} | times

    requests = [{"id": "c1", "function": {"name": "charge"}}] if is_asked or not charges else []
    output = [{"choices": [{"message": {"role": "assistant", "tool_calls": requests}}]}]
    responded = at + (1 if is_asked else 3)
    rows = [span(name, None, at, at + 4, type="custom")]
    rows.append(span(f"{name}-response", name, responded - 0.5, responded, type="generation", output=output))
    if charges:
        call = {"type": "function", "name": "charge", "input": '{"order": "A"}', "output": f'{{"id": "{name}"}}'}
        rows.append(span(f"{name}-call", name, at + 1, at + 2, **call))
        scene.effect(name, "A", at + 1.5)
    return rows


def audit_sdk(scene, rows, **deliveries):
    for name, (at, request) in deliveries.items():
        scene.message(name, at, request=request)
        scene.task(name, at, ack=at + 9, worker=None)
        rows.append({"object": "trace", "id": "t", "metadata": {"job": name}})
    scene.preamble = '[sources.sdk]\nrole = "traces"\npath = "sdk.jsonl"\ncolumns = { message_id = "metadata.job" }'
    folder = scene.without("traces", "events").write().parent
    (folder / "sdk.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return scene.audit()


@pytest.mark.parametrize("again", [200, 100.05], ids=["in turn", "at once"])
def test_the_openai_agents_sdk_resumes_in_the_trace_that_paused(bare, again):
    rows = sdk_run(bare, "asked", 0, charges=False) + sdk_run(bare, "approved", 100) + sdk_run(bare, "again", again)
    audit = audit_sdk(bare, rows, again=(again, "r1"), asked=(0, "r1"), approved=(100, "r1"))
    assert found(audit) == ["duplicate again input_duplicate resubmitted likely"]
    assert (audit.summary["coverage"]["gaps"], audit.summary["coverage"]["whole_trace_share"]) == ([], 1)


@pytest.mark.parametrize("at", [100, 1], ids=["later", "meanwhile"])
def test_a_second_root_of_one_task_is_not_given_to_the_next_message_of_its_trace(bare, at):
    rows = sdk_run(bare, "first", 0, is_asked=True) + sdk_run(bare, "second", 4.5, is_asked=True)
    if at < 9:
        rows += sdk_run(bare, "other", at, charges=False)
    audit = audit_sdk(bare, rows, m1=(0, "r1"), m2=(at, "r2"))
    assert audit.findings.select("finding", "effect_id").rows() == [("duplicate", "second")]


def test_with_pika_a_receive_span_holds_the_work(scene):
    scene.message("m1")
    for at in (0, 10):
        run = scene.task("m1", at, ack=at + 9 if at else None).run(end=at + 8).turn(at + 1)
        run.call("A", at + 1, at + 2, returns=f"a{at}")
        run.spans[0] |= {"name": "jobs receive", "scope": "opentelemetry.instrumentation.pika", "parentSpanId": "5e4d"}
        for span in run.spans:
            span["traceId"] = "f" * 32
        scene.effect(f"a{at}", "A", at + 1.5)
    run.span(-1, -0.9, {"messaging.message.id": "m1"}, id="5e4d", parent="", kind=4).spans[-1]["traceId"] = "f" * 32
    assert scene.found() == ["duplicate a10 input_duplicate redelivered certain"]


def test_a_resumed_run_that_was_killed_keeps_its_delivery(bare):
    rows = sdk_run(bare, "asked", 0, charges=False) + sdk_run(bare, "killed", 100)[2:] + sdk_run(bare, "again", 110)
    bare.task("approved", 100, worker=None)
    audit = audit_sdk(bare, rows, asked=(0, "r1"), approved=(110, "r1"))
    assert found(audit) == ["duplicate again restart_replay likely"]


def test_the_messages_between_autogens_agents_are_no_deliveries(bare):
    run = bare.without("messages", "tasks", "events").task("m").run(end=9)
    run.spans[0] |= {"kind": 1, "values": {}}
    top = run.root
    for at in (1, 5):
        run.root = run.span(at, at + 3, {}, parent=top, kind=5).last_span
        run.spans[-1]["name"] = "autogen process billing"
        run.turn(at + 1).call("A", at + 1.1, at + 2, returns=f"ch{at}")
        bare.effect(f"ch{at}", "A", at + 1.5)
    assert bare.found() == ["duplicate ch5 model_loop likely"]
