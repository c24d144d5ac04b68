"""One timed-out charge and its retry, in each trace format. Each tells the same story, and keeps no prompt."""

import base64
import json
import re

import duckdb
import pytest
from scene import attributes, iso, nanos

PROMPT, ANSWER = "PROMPTWORD", "ANSWERWORD"
ARGUMENTS, RESULT = {"order": "A"}, json.dumps({"id": "second"})
CALLS = [("c1", 1, 3, "Timeout"), ("c2", 4, 5, None)]


def otlp_spans(model, tool, root):
    def span(id, start, end, values, error=None):
        return {
            **{"traceId": "ab" * 16, "spanId": id * 8, "parentSpanId": "" if id == "01" else "01" * 8, "name": "span"},
            **{"startTimeUnixNano": nanos(start), "endTimeUnixNano": nanos(end), "attributes": attributes(values)},
            "status": {"code": 2, "message": error} if error else {},
        }

    spans = [span("01", 0, 9, root)]
    for id, start, end, error in CALLS:
        spans += [span(f"a{id[1]}", start - 0.5, start, model(id)), span(id, start, end, tool(id, error), error)]
    spans.append(span("ee", 6, 7, {}, error=f"OutputParserException: {ANSWER}"))
    return {
        "resourceSpans": [{"resource": {"attributes": []}, "scopeSpans": [{"scope": {"name": "s"}, "spans": spans}]}]
    }


def genai():
    return otlp_spans(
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
                "gen_ai.tool.call.arguments": json.dumps(ARGUMENTS),
                "gen_ai.tool.call.result": None if error else RESULT,
            },
        },
        {"metadata.message_id": "m1", "final_result": ANSWER, "app.said": f"{PROMPT} in a sentence"},
    )


def odd_resource():
    """An attribute without a key, and texts that look like the JSON around them."""
    request = genai()
    odd = attributes({"a.id": '"},{"key":', '","value":': "\\", "b.id": "},{"})
    request["resourceSpans"][0]["resource"]["attributes"] = [{"value": {"stringValue": "x"}}, *odd]
    return request


def openinference():
    request = "llm.output_messages.0.message.tool_calls.0.tool_call"
    return otlp_spans(
        lambda id: {
            **{"openinference.span.kind": "LLM", "input.value": PROMPT, "output.value": ANSWER},
            **{"llm.input_messages.0.message.content": PROMPT, "llm.output_messages.0.message.role": "assistant"},
            **{f"{request}.id": id, f"{request}.function.name": "charge"},
        },
        lambda id, error: {
            **{"openinference.span.kind": "TOOL", "tool.name": "charge", "input.value": json.dumps(ARGUMENTS)},
            **{"output.value": None if error else RESULT, "metadata": json.dumps({"lc_tool_call_id": id})},
        },
        {"metadata": json.dumps({"message_id": "m1", "prompt": PROMPT}), "input.value": json.dumps({"q": PROMPT})},
    )


def generic_protobuf():
    """As a protobuf library prints it: snake_case keys, ids in base64, and names for enums."""
    text = re.sub(r'"(\w+)":', lambda key: re.sub("[A-Z]", lambda m: "_" + m[0].lower(), key[0]), json.dumps(genai()))
    text = re.sub(r'(?<=_id": ")[0-9a-f]{16,}', lambda m: base64.b64encode(bytes.fromhex(m[0])).decode(), text)
    return json.loads(text.replace('"code": 2', '"code": "STATUS_CODE_ERROR"'))


def structured_arguments():
    kvlist = {"kvlistValue": {"values": attributes(ARGUMENTS)}}
    text = json.dumps(genai()).replace(json.dumps({"stringValue": json.dumps(ARGUMENTS)}), json.dumps(kvlist))
    return json.loads(text)


def langsmith():
    def run(id, type, start, end, **others):
        fields = {"id": id, "trace_id": "root", "parent_run_id": "root", "run_type": type, "name": "charge"}
        return fields | {"start_time": iso(start).removesuffix("+00:00"), "end_time": iso(end)} | others

    extra = {"metadata": {"message_id": "m1"}}
    runs = [run("root", "chain", 0, 9, parent_run_id=None, extra=extra, inputs={"q": PROMPT}, outputs={"a": ANSWER})]
    for id, start, end, error in CALLS:
        message = {"kwargs": {"content": ANSWER, "tool_calls": [{"id": id, "name": "charge"}]}}
        output = {} if error else {"output": {"content": RESULT, "tool_call_id": id, "id": "lc_1"}}
        runs += [
            run(
                f"llm-{id}",
                "llm",
                start - 0.5,
                start,
                inputs={"m": PROMPT},
                outputs={"generations": [[{"message": message}]]},
            ),
            run(id, "tool", start, end, inputs=ARGUMENTS, outputs=output, error=error, extra={"tool_call_id": id}),
        ]
    return runs


def langsmith_posts_and_patches():
    late = ("end_time", "outputs", "error")
    posts = [{key: value for key, value in run.items() if key not in late} for run in langsmith()]
    return posts + [{key: run.get(key) for key in ("id", *late)} for run in langsmith()]


def openai_agents():
    def span(id, parent, start, end, **data):
        fields = {"object": "trace.span", "id": id, "trace_id": "t", "parent_id": parent, "error": None}
        return fields | {"started_at": iso(start), "ended_at": iso(end), "span_data": data}

    items = [{"object": "trace", "id": "t", "metadata": {"message_id": "m1"}}, span("root", None, 0, 9, type="agent")]
    for id, start, end, error in CALLS:
        output = "Tool 'charge' timed out after 2 seconds." if error else str(json.loads(RESULT))
        items += [
            span(f"turn-{id}", "root", start - 0.5, end, type="custom", data={"sdk_span_type": "turn"}),
            span(f"llm-{id}", f"turn-{id}", start - 0.5, start, type="generation", input=[PROMPT], output=[ANSWER]),
            span(
                id, f"turn-{id}", start, end, type="function", name="charge", input=json.dumps(ARGUMENTS), output=output
            ),
        ]
    return items


def lines(documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


def audit_traces(bare, text):
    bare.message("m1")
    bare.task("m1", ack=10, worker=None)
    bare.effect("first", "A", 2.5)
    bare.effect("second", "A", 4.5)
    bare.preamble = '[sources.spans]\nrole = "traces"\npath = "spans"\ncolumns = { message_id = "metadata.message_id" }'
    (bare.without("traces", "events").write().parent / "spans").write_text(text)
    return bare.audit()


@pytest.mark.parametrize(
    ("format", "text"),
    [
        pytest.param("otlp", lines([genai()]), id="genai"),
        pytest.param("otlp", json.dumps([genai()], indent=1), id="array of documents"),
        pytest.param("otlp", lines([{"resourceLogs": []}, structured_arguments()]), id="kvlist, beside logs"),
        pytest.param("otlp", lines([generic_protobuf()]), id="generic protobuf"),
        pytest.param("otlp", lines([odd_resource()]), id="odd resource"),
        pytest.param("otlp", lines([openinference()]), id="openinference"),
        pytest.param("langsmith", lines(langsmith()), id="langsmith"),
        pytest.param("langsmith", lines(langsmith_posts_and_patches()), id="posts and patches"),
        pytest.param("openai-agents", lines(openai_agents()), id="openai agents"),
    ],
)
def test_every_format_is_detected_and_tells_the_same_story_without_its_prompts(bare, format, text):
    audit = audit_traces(bare, text)
    assert audit.summary["coverage"]["sources"]["spans"]["files"][0]["format"] == format
    assert audit.findings.select("effect_id", "cause", "confidence", "link").rows() == [
        ("second", "timeout_retry", "certain", "returned_id")
    ]
    assert audit.summary["warnings"] == []
    stored = str(
        duckdb.execute(f"from read_parquet('{bare.folder}/.reconcile/parts/*', union_by_name = true)").fetchall()
    )
    assert ("second" in stored, PROMPT in stored, ANSWER in stored) == (True, False, False)


@pytest.mark.parametrize("documents", [[genai()], langsmith(), openai_agents()], ids=["otlp", "langsmith", "openai"])
def test_a_torn_or_foreign_line_is_counted_and_its_text_is_not_kept(bare, documents):
    audit = audit_traces(bare, lines([*documents, {"said": PROMPT}]) + f'{{"inputs": "{PROMPT}')
    count = len(documents)
    assert audit.sql("select position from rejected")["position"].to_list() == [
        f"line {count + 1}",
        f"line {count + 2}",
    ]
    assert audit.summary["tools"]["charge"]["calls"] == 2
    stored = duckdb.execute(f"from read_parquet('{bare.folder}/.reconcile/parts/*', union_by_name = true)").fetchall()
    assert PROMPT not in str(stored)
