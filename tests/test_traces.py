"""One timed-out charge and its retry, in each trace format. Each tells the same story, and keeps no prompt."""

import base64
import json
import re

import pytest
from scene import Scene, attributes, iso, nanos
from stored import rows

PROMPT, ANSWER = "PROMPTWORD", "ANSWERWORD"
CALLS = [("c1", 1, 3, "Timeout"), ("c2", 4, 5, None)]


def arguments(order):
    return json.dumps({"order": order})


def result(order):
    return json.dumps({"id": f"{order}-second"})


def otlp_spans(at, model, tool, root):
    def span(id, start, end, values, error=None):
        return {
            **{"traceId": f"{at:a>32}", "name": "span", "attributes": attributes(values)},
            **{"spanId": id * 8, "parentSpanId": "" if id == "01" else "01" * 8},
            **{"startTimeUnixNano": nanos(at + start), "endTimeUnixNano": nanos(at + end)},
            "status": {"code": 2, "message": error} if error else {},
        }

    spans = [span("01", 0, 9, root)]
    for id, start, end, error in CALLS:
        spans += [span(f"a{id[1]}", start - 0.5, start, model(id)), span(id, start, end, tool(id, error), error)]
    spans.append(span("ee", 6, 7, {}, error=f"OutputParserException: {ANSWER}"))
    return {
        "resourceSpans": [{"resource": {"attributes": []}, "scopeSpans": [{"scope": {"name": "s"}, "spans": spans}]}]
    }


def genai(order, at):
    return otlp_spans(
        at,
        lambda id: {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": PROMPT,
            "gen_ai.output.messages": json.dumps(
                [{"parts": [{"type": "text", "content": ANSWER}, {"type": "tool_call", "id": id, "name": "charge"}]}]
            ),
        },
        lambda id, error: {
            **{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "charge", "gen_ai.tool.call.id": id},
            **{
                "gen_ai.tool.call.arguments": arguments(order),
                "gen_ai.tool.call.result": None if error else result(order),
            },
        },
        {"metadata.message_id": f"m-{order}", "final_result": ANSWER, "app.said": f"{PROMPT} in a sentence"},
    )


def odd_resource(order, at):
    """An attribute without a key, and texts that look like the JSON around them."""
    request = genai(order, at)
    odd = attributes({"a.id": '"},{"key":', '","value":': "\\", "b.id": "},{"})
    request["resourceSpans"][0]["resource"]["attributes"] = [{"value": {"stringValue": "x"}}, *odd]
    return request


def openinference(order, at):
    request = "llm.output_messages.0.message.tool_calls.0.tool_call"
    return otlp_spans(
        at,
        lambda id: {
            **{"openinference.span.kind": "LLM", "input.value": PROMPT, "output.value": ANSWER},
            **{"llm.input_messages.0.message.content": PROMPT, "llm.output_messages.0.message.role": "assistant"},
            **{f"{request}.id": id, f"{request}.function.name": "charge"},
        },
        lambda id, error: {
            **{"openinference.span.kind": "TOOL", "tool.name": "charge", "input.value": arguments(order)},
            **{"output.value": None if error else result(order), "metadata": json.dumps({"lc_tool_call_id": id})},
        },
        {
            "metadata": json.dumps({"message_id": f"m-{order}", "prompt": PROMPT}),
            "input.value": json.dumps({"q": PROMPT}),
        },
    )


def generic_protobuf(order, at):
    """As a protobuf library prints it: snake_case keys, ids in base64, and names for enums."""
    text = re.sub(
        r'"(\w+)":', lambda key: re.sub("[A-Z]", lambda m: "_" + m[0].lower(), key[0]), json.dumps(genai(order, at))
    )
    text = re.sub(r'(?<=_id": ")[0-9a-f]{16,}', lambda m: base64.b64encode(bytes.fromhex(m[0])).decode(), text)
    return json.loads(text.replace('"code": 2', '"code": "STATUS_CODE_ERROR"'))


def structured_arguments(order, at):
    kvlist = {"kvlistValue": {"values": attributes({"order": order})}}
    text = json.dumps(genai(order, at)).replace(json.dumps({"stringValue": arguments(order)}), json.dumps(kvlist))
    return json.loads(text)


def langsmith(order, at):
    root = f"root-{at}"

    def run(id, type, start, end, **others):
        fields = {"id": f"{id}-{at}", "trace_id": root, "parent_run_id": root, "run_type": type, "name": "charge"}
        return fields | {"start_time": iso(at + start).removesuffix("+00:00"), "end_time": iso(at + end)} | others

    extra = {"metadata": {"message_id": f"m-{order}"}}
    runs = [run("root", "chain", 0, 9, parent_run_id=None, extra=extra, inputs={"q": PROMPT}, outputs={"a": ANSWER})]
    for id, start, end, error in CALLS:
        message = {"kwargs": {"content": ANSWER, "tool_calls": [{"id": id, "name": "charge"}]}}
        output = {} if error else {"output": {"content": result(order), "tool_call_id": id, "id": "lc_1"}}
        runs += [
            run(
                f"llm-{id}",
                "llm",
                start - 0.5,
                start,
                inputs={"m": PROMPT},
                outputs={"generations": [[{"message": message}]]},
            ),
            run(
                id, "tool", start, end, inputs={"order": order}, outputs=output, error=error, extra={"tool_call_id": id}
            ),
        ]
    return runs


def langsmith_posts_and_patches(order, at):
    late = ("end_time", "outputs", "error")
    posts = [{key: value for key, value in run.items() if key not in late} for run in langsmith(order, at)]
    return posts + [{key: run.get(key) for key in ("id", *late)} for run in langsmith(order, at)]


def openai_agents(order, at):
    trace = {"object": "trace", "id": f"t{at}", "metadata": {"message_id": f"m-{order}"}}

    def span(id, parent, start, end, **data):
        fields = {"object": "trace.span", "id": id, "trace_id": trace["id"], "parent_id": parent, "error": None}
        return fields | {"started_at": iso(at + start), "ended_at": iso(at + end), "span_data": data}

    items = [trace, span("root", None, 0, 9, type="agent")]
    for id, start, end, error in CALLS:
        output = "Tool 'charge' timed out after 2 seconds." if error else str(json.loads(result(order)))
        items += [
            span(f"turn-{id}", "root", start - 0.5, end, type="custom", data={"sdk_span_type": "turn"}),
            span(f"llm-{id}", f"turn-{id}", start - 0.5, start, type="generation", input=[PROMPT], output=[ANSWER]),
            span(id, f"turn-{id}", start, end, type="function", name="charge", input=arguments(order), output=output),
        ]
    return items


def lines(documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


def audit_traces(scene, writers):
    """Each name is that of a source and of its order. Its writer gives the text, for that order and a time."""
    scene.without("traces", "events").write()
    for number, (name, write) in enumerate(writers.items()):
        scene.message(f"m-{name}", at := 3600 * number)
        scene.task(f"m-{name}", at, ack=at + 10, worker=None)
        scene.effect(f"{name}-first", name, at + 2.5)
        scene.effect(f"{name}-second", name, at + 4.5)
        (scene.folder / name).write_text(write(name, at))
        scene.preamble += f'[sources.{name}]\nrole = "traces"\npath = "{name}"\n'
        scene.preamble += 'columns = { message_id = "metadata.message_id" }\n'
    return scene.audit()


def stored(scene, source):
    return str([row for row in rows(scene.folder / ".reconcile") if row["source"] == source])


FORMATS = {
    "genai": ("otlp", lambda *story: lines([genai(*story)])),
    "array_of_documents": ("otlp", lambda *story: json.dumps([genai(*story)], indent=1)),
    "kvlist_beside_logs": ("otlp", lambda *story: lines([{"resourceLogs": []}, structured_arguments(*story)])),
    "generic_protobuf": ("otlp", lambda *story: lines([generic_protobuf(*story)])),
    "odd_resource": ("otlp", lambda *story: lines([odd_resource(*story)])),
    "openinference": ("otlp", lambda *story: lines([openinference(*story)])),
    "langsmith": ("langsmith", lambda *story: lines(langsmith(*story))),
    "posts_and_patches": ("langsmith", lambda *story: lines(langsmith_posts_and_patches(*story))),
    "openai_agents": ("openai-agents", lambda *story: lines(openai_agents(*story))),
}


@pytest.fixture(scope="module")
def formats(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("formats"))
    return scene, audit_traces(scene, {name: write for name, (_, write) in FORMATS.items()})


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_detected_and_tells_the_same_story_without_its_prompts(formats, name):
    scene, audit = formats
    assert audit.summary["coverage"]["sources"][name]["files"][0]["format"] == FORMATS[name][0]
    assert audit.findings.filter(match_values=name).select("effect_id", "cause", "confidence", "link").rows() == [
        (f"{name}-second", "timeout_retry", "certain", "returned_id")
    ]
    assert audit.sql("from calls").filter(file=name)["match_values"].to_list() == [name, name]
    text = stored(scene, name)
    assert (f"{name}-second" in text, PROMPT in text, ANSWER in text) == (True, False, False)


def test_no_format_earns_a_warning_or_a_further_finding(formats):
    _, audit = formats
    assert (audit.summary["warnings"], audit.findings.height) == ([], len(FORMATS))


def test_a_torn_or_foreign_line_is_counted_and_its_text_is_not_kept(bare):
    def torn(documents):
        return lambda *story: lines([*documents(*story), {"said": PROMPT}]) + f'{{"inputs": "{PROMPT}'

    formats = {"otlp": lambda *story: [genai(*story)], "langsmith": langsmith, "openai": openai_agents}
    audit = audit_traces(bare, {name: torn(documents) for name, documents in formats.items()})
    for name, documents in formats.items():
        count = len(documents(name, 0))
        rejected = audit.sql("from rejected").filter(source=name)
        assert rejected["position"].to_list() == [f"line {count + 1}", f"line {count + 2}"], name
        assert audit.sql("from calls").filter(file=name).height == 2, name
        assert PROMPT not in stored(bare, name), name
