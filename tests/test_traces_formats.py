"""The containers and dialects of traces, read by their connectors. test_traces.py audits the three oldest."""

import json
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
import trace_formats as formats
from scene import iso
from trace_formats import ANSWER, DIALECTS, PROMPT, History, Span, lines, payloads, story

import reconcile
from reconcile._config import load_config
from reconcile._database import connect
from reconcile.connectors import File, _registry

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FORMATS = (
    "jaeger",
    "langfuse",
    "langsmith",
    "openai-agents",
    "otlp",
    "otlp-protobuf",
    "spans",
    "temporal",
    "transcript",
)


@pytest.fixture
def opened(tmp_path):
    with connect(tmp_path) as db:

        def opened(content, **options):
            folder = Path(tempfile.mkdtemp(dir=tmp_path))
            (folder / "file").write_bytes(content)
            return File(folder / "file", "file", db, folder, options=options)

        yield opened


@pytest.fixture
def read(opened):
    """The spans of a file that `format` alone recognises."""

    def read(format, content, **options):
        file = opened(content, **options)
        assert recognised(file) == [format]
        spans = pl.DataFrame(_registry.load(format, "test").read(file))
        assert not [word for word in (PROMPT, ANSWER) if word in str(spans.rows())]
        return spans

    return read


def recognised(file):
    return [name for name in FORMATS if _registry.load(name, "test").recognises(file)]


def calls(spans, *columns):
    return spans.filter(kind="tool").sort("started_at", "line", "item", maintain_order=True).select(columns).rows()


def zstd_framed(spans):
    return formats.framed(*(zstd.compress(formats.protobuf(part)) for part in (spans[:3], spans[3:])))


# The last dialect needs span events, which not every container keeps.
@pytest.mark.parametrize(
    ("format", "container", "dialects"),
    [
        ("otlp", formats.tempo, DIALECTS),
        ("otlp-protobuf", formats.protobuf, DIALECTS),
        ("otlp-protobuf", zstd_framed, DIALECTS),
        ("jaeger", formats.jaeger, DIALECTS),
        ("spans", formats.console, DIALECTS),
        ("spans", formats.dump, DIALECTS),
        ("spans", formats.clickhouse, DIALECTS),
        ("spans", formats.zipkin, DIALECTS[:-1]),
        ("spans", formats.phoenix, [formats.openinference]),
        ("langfuse", formats.langfuse_page, DIALECTS[:-1]),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_every_dialect_says_the_same_in_every_container(read, format, container, dialects):
    stories = {dialect.__name__: story(dialect, dialect.__name__) for dialect in dialects}
    spans = read(format, container([span for told in stories.values() for span in told]))
    assert spans["problem"].drop_nulls().to_list() == []
    for order, told in stories.items():
        found = spans.filter(trace_id=told[0].trace).sort("started_at")
        assert [
            (id, parent, *(f"{time.isoformat(timespec='milliseconds')}+00:00" for time in times))
            for id, parent, *times in found.select("span_id", "parent_id", "started_at", "ended_at").rows()
        ] == [(span.id, span.parent, iso(span.start), iso(span.end)) for span in told]
        assert [
            (name, id, json.loads(arguments), result, error)
            for name, id, arguments, result, error in calls(
                found, "name", "tool_call_id", "arguments", "result", "error"
            )
        ] == [("charge", id, {"order": order}, *outcome) for id, _, _, _, *outcome in formats.attempts(order, 0)]
        requested = found.filter(kind="model")["requested"].to_list()
        assert requested == [[{"id": id, "name": "charge"}] for id in ("c1", "c2")]
        assert {"key": "messaging.message.id", "value": order} in found["attributes"][0].to_list()
        if container not in (formats.phoenix, formats.zipkin):
            assert formats.RESOURCE.items() <= json.loads(found["resource"][0]).items()


def test_a_span_that_stopped_for_a_person_says_so_though_its_status_is_ok(read):
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "charge"}
    spans = [
        Span(
            "A", "graph", 1, 2, "ask", {}, events={"exception": {"exception.type": "langgraph.errors.GraphInterrupt"}}
        ),
        Span("A", "deferred", 2, 3, "charge", tool | {"pydantic_ai.tool.deferral.name": "ApprovalRequired"}),
        Span("A", "handled", 3, 4, "charge", tool, events={"exception": {"exception.type": "TimeoutError"}}),
    ]
    errors = read("otlp", lines([formats.request(spans)])).sort("started_at")["error"]
    assert errors.to_list() == ["GraphInterrupt", "ApprovalRequired", None]


def test_langsmith_and_bullmq_tell_of_a_failure_only_in_an_event(read):
    def thrown(message):
        return {"exception": {"exception.type": "Exception", "exception.message": message}}

    def run(kind, operation, given, answer):
        values = {"langsmith.span.kind": kind, "gen_ai.operation.name": operation}
        return values | {"gen_ai.prompt": given, "gen_ai.completion": json.dumps(answer)}

    message = {"kwargs": {"content": ANSWER, "tool_calls": [{"name": "charge", "args": {}, "id": "c1"}]}}
    spans = [
        Span("A", "job", 0, 9, "process", {}, events=thrown(ANSWER) | {"job failed": {}}),
        Span("A", "handled", 0.5, 9, "process", {"bullmq.job.id": "7"}, events=thrown(ANSWER)),
        Span("A", "model", 1, 2, "chat", run("llm", "chat", PROMPT, {"generations": [[{"message": message}]]})),
        Span("A", "c1", 2, 3, "charge", run("tool", "execute_tool", '{"n":1}', {}), events=thrown("TimeoutError()")),
        Span("A", "c2", 3, 4, "charge", run("tool", "execute_tool", '{"n":2}', {"output": {"id": "ch"}})),
        Span("A", "graph", 4, 5, "ask", run("chain", "chain", PROMPT, ANSWER), events=thrown("GraphInterrupt(1)")),
    ]
    spans = read("otlp", lines([formats.request(spans)])).sort("started_at")
    assert spans.select("arguments", "result", "error", "requested").rows() == [
        (None, None, "error", None),
        (None, None, None, None),
        (None, None, None, [{"id": "c1", "name": "charge"}]),
        ('{"n":1}', None, "TimeoutError()", None),
        ('{"n":2}', '{"id":"ch"}', None, None),
        (None, None, "GraphInterrupt", None),
    ]


def langfuse_tables(order, at):
    trace, observations = formats.langfuse(order, at, tool_type="SPAN")
    quoted = [row | {key: json.dumps(row[key]) for key in ("start_time", "end_time")} for row in observations]
    return [lines([trace]), formats.table(list(map(formats.as_cells, quoted)))]


def langfuse_download(order, at):
    trace, observations = formats.langfuse(order, at)
    return [lines([{"trace": trace | {"observations": observations}, "observations": observations}])]


def langsmith_without_trace_ids(order, at):
    return [formats.parquet([formats.as_cells(run) for run in without("trace_id", formats.langsmith(order, at))])]


def without(key, rows):
    return [{name: value for name, value in row.items() if name != key} for row in rows]


def langsmith_patches_in_a_later_file(order, at):
    runs, late = formats.langsmith(order, at), ("end_time", "outputs", "error")
    posts = [{key: value for key, value in run.items() if key not in late} for run in runs]
    patches = [{key: run.get(key) for key in ("id", "trace_id", *late)} | {"dotted_order": "x"} for run in runs]
    return [lines([{"post": posts}]), lines([{"patch": patches}])]


def temporal_pages(order, at):
    history = formats.temporal(order, at)
    return [lines({"history": {"events": events}} for events in (history[:5], history[5:]))]


def temporal_retry(order, at):
    history = History(order, at)
    sent, result = payloads({"order": order}), payloads({"id": f"second-{order}"})
    history.activity("charge", at + 2, sent, at + 5, result=result, attempt=2, last={"timeoutFailureInfo": {}})
    return [lines([{"events": history}])]


def test_each_format_gives_the_audit_its_evidence_and_the_store_no_prompt(bare):
    writers = {
        "collector": (None, lambda *told: [formats.framed(formats.protobuf(story(formats.vercel, *told)))]),
        "download": ("metadata.message_id", langfuse_download),
        "tables": ("metadata.message_id", langfuse_tables),
        "bulk": ("metadata.message_id", langsmith_without_trace_ids),
        "patches": ("metadata.message_id", langsmith_patches_in_a_later_file),
        "history": ("workflow_id", temporal_pages),
        "retry": ("workflow_id", temporal_retry),
        "chat": ("metadata.message_id", lambda *told: [lines(formats.chat_log(*told))]),
        "anthropic": ("metadata.message_id", lambda *told: [lines(formats.anthropic_log(*told))]),
    }
    bare.without("traces", "events").folder.mkdir()
    for number, (order, (field, write)) in enumerate(writers.items()):
        at = number * 10
        bare.message(order, at)
        bare.task(order, at, ack=at + 9.5, worker=None)
        bare.effect(f"first-{order}", order, at + 2.5)
        bare.effect(f"second-{order}", order, at + 4.5)
        for part, content in enumerate(write(order, at)):
            (bare.folder / f"{order}.{part}").write_bytes(content)
        bare.preamble += f'[sources.{order}]\nrole = "traces"\npath = "{order}.*"\n'
        bare.preamble += f'columns = {{ message_id = "{field}" }}\n' if field else ""
    audit = bare.audit()
    assert sorted(audit.findings.select("effect_id", "cause", "confidence", "link").rows()) == [
        (f"second-{order}", "timeout_retry", "likely" if order == "retry" else "certain", "returned_id")
        for order in sorted(writers)
    ]
    assert audit.summary["tools"]["charge"]["calls"] == 2 * len(writers) - 1
    assert audit.sql("from rejected").is_empty()
    parts = [pl.read_parquet(part) for part in (bare.folder / ".reconcile/parts").iterdir()]
    stored = str([part.rows() for part in parts])
    assert (PROMPT in stored, ANSWER in stored) == (False, False)
    spans = pl.concat(part for part in parts if "attributes" in part.columns)
    assert writers.keys() <= {pair["value"] for pairs in spans["attributes"].drop_nulls() for pair in pairs}
    assert spans["requested"].drop_nulls().list.len().to_list() == [1] * 2 * (len(writers) - 1)


def test_ids_in_base64_are_the_hex_that_a_traceparent_has(read):
    spans = story(formats.genai, "A")
    ids = read("otlp", formats.tempo(spans)).select("trace_id", "span_id", "parent_id").rows()
    assert ids == [(span.trace, span.id, span.parent) for span in spans]


def test_a_langsmith_run_keeps_its_outcome_however_it_is_sent(read):
    def run(id, **fields):
        return {"id": id, "trace_id": "t", "dotted_order": "x", **fields}

    posted = run("a", run_type="tool", name="charge", start_time=iso(0), outputs={})
    outputs = ({"id": "ch_1"}, {"id": "ch_2", "status": "failed", "why": ANSWER}, f"Error: {ANSWER}")
    patches = [run(id, end_time=iso(1), outputs={"output": each}) for id, each in zip("abc", outputs, strict=True)]
    results = list(map(json.loads, read("langsmith", lines([*patches, posted]))["result"]))
    assert results == [{"id": "ch_1"}, {"status": "failed"}, {"status": "failed"}]


def test_a_handoff_is_no_failure_in_langsmith(read):
    errors = {"a": f"ParentCommand(Command(update={ANSWER!r}))", "b": "ConnectionError()"}
    runs = [
        {"id": id, "trace_id": "t", "run_type": "chain", "start_time": iso(0), "status": "error", "error": error}
        for id, error in errors.items()
    ]
    assert read("langsmith", lines(runs))["error"].to_list() == [None, "ConnectionError"]


def test_what_only_looks_like_an_execution_is_none_and_structured_values_are_read_whole(read):
    def value(plain):
        if isinstance(plain, dict):
            return {"kvlistValue": {"values": [{"key": key, "value": value(each)} for key, each in plain.items()]}}
        if isinstance(plain, list):
            return {"arrayValue": {"values": list(map(value, plain))} if plain else {}}
        names = {str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}
        return {} if plain is None else {names[type(plain)]: str(plain) if type(plain) is int else plain}

    arguments = {"a": [{"b": '}]}}"\\'}, {"c": [1, -2]}], "d": {"e": {}, "f": []}, "g": None, "h": 1.5, "i": True}
    told = [
        Span("A", "call", 1, 2, "execute_tool charge", {"gen_ai.operation.name": "execute_tool"}),
        Span("A", "handoff", 1, 2, "handoff to billing", {"openinference.span.kind": "TOOL"}, "error"),
        Span("A", "outer", 0, 3, "ai.generateText", {"ai.operationId": "ai.generateText"}),
    ]
    document = formats.request(told)
    call = document["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
    call["attributes"].append({"key": "gen_ai.tool.call.arguments", "value": value(arguments)})
    spans = read("otlp", lines([document]))
    assert spans["kind"].to_list() == ["tool", "other", "other"]
    assert json.loads(spans["arguments"][0]) == arguments


def test_a_damaged_or_cut_off_protobuf_message_is_set_aside_with_its_place(read):
    message = formats.protobuf(story(formats.genai, "A"))
    spans = read("otlp-protobuf", formats.framed(message, message[:-9], message, message)[:-9])
    assert spans.filter(pl.col("problem").is_not_null()).select("item", "problem").rows() == [
        (2, "not a whole OTLP export request"),
        (4, "the last message is cut off"),
    ]
    assert calls(spans, "item") == [(1,), (3,), (1,), (3,)]


def test_protobuf_without_its_extra_prints_the_install_command(read, monkeypatch):
    content = formats.protobuf(story(formats.genai, "A"))
    monkeypatch.setitem(sys.modules, "opentelemetry.proto.trace.v1.trace_pb2", None)
    with pytest.raises(reconcile.ReconcileError, match=r"pip install 'reconcile-audit\[protobuf\]'"):
        read("otlp-protobuf", content)


@pytest.mark.parametrize(
    ("format", "content"),
    [
        ("jaeger", lines([json.loads(formats.jaeger(story(formats.genai, "A")))])),
        ("spans", formats.dump(story(formats.genai, "A"))),
        ("langfuse", lines([{"data": [formats.langfuse("A")[0] | {"observations": formats.langfuse("A")[1]}]}])),
        ("langsmith", lines([{"runs": [formats.langsmith("A")[0] | {"child_runs": formats.langsmith("A")[1:]}]}])),
        ("temporal", lines([{"events": formats.temporal("A")}])),
        ("transcript", lines(formats.chat_log("A")[-1:])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_or_torn_line_is_set_aside_and_the_rest_is_read(read, format, content):
    odd = lines([{"said": PROMPT}, {"id": 1, "spans": [1], "events": [None], "observations": 2, "tool_calls": 3}])
    spans = read(format, content + odd + f'{{"input": "{PROMPT}'.encode())
    unread = spans.filter(pl.col("problem").is_not_null() | pl.col("span_id").is_null() | pl.col("trace_id").is_null())
    assert set(unread["line"]) == {2, 3, 4}
    assert calls(spans, "name") == [("charge",)] * 2


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\x00\x00\x00\x02\xff\xfe\n\x01\n",
        b"id,name,timestamp,tags,type\n1,a,2026-08-10,b,c\n",
        lines([[[]], 1]),
        lines([{"message_id": "m1", "payload": {"messages": [{"role": "system", "content": "a job"}]}}]),
        lines([{"data": [{"id": "ch_1", "object": "charge"}], "batches": [{"id": 1}]}]),
        lines([{"items": [{"role": "user", "name": "Ada"}], "events": [{"eventId": 1, "eventType": "open"}]}]),
        lines([{"trace_id": "a", "span_id": "b", "name": "log", "timestamp": 1, "attributes": {}}]),
        lines([{"id": 1, "run_type": "nightly", "messages": [{"role": "user", "content": "a ticket"}]}]),
    ],
)
def test_other_files_are_not_taken_for_traces(opened, content):
    assert recognised(opened(content)) == []


def test_temporal_activities_with_several_arguments_a_codec_a_reset_or_no_end(read):
    sealed = {"payloads": [{"metadata": {"encoding": "YmluYXJ5L2VuY3J5cHRlZA=="}, "data": "e30="}]}
    failure = {"message": "declined", "applicationFailureInfo": {"type": "CardError"}}
    history, reset = History("A"), History("A")
    history.activity("charge", 1, payloads("A", 5), 2, "Failed", attempt=3, failure=failure)
    history.activity("fulfillment", 3, sealed, 4, result=sealed)
    history.activity(
        "ask", 5, payloads({"messages": [{"role": "user", "content": PROMPT}]}), 6, result=payloads(ANSWER)
    )
    history.activity("agent__a__toolset__b__call_tool", 7, payloads({"name": "mail", "tool_args": {}, "p": PROMPT}))
    reset.activity("charge", 9, [{"order": "A"}], 10, result=["ch_1"])
    spans = read("temporal", lines([{"events": history}, {"events": reset}]))
    assert calls(spans, "name", "arguments", "result", "error", pl.col("ended_at").is_null()) == [
        ("charge", '{"0":"A","1":5}', None, "CardError: declined", False),
        ("fulfillment", None, None, None, False),
        ("mail", "{}", None, None, True),
        ("charge", '{"order":"A"}', '"ch_1"', None, False),
    ]
    assert spans.filter(kind="tool")["span_id"].is_unique().all()


def test_temporal_keeps_no_prompt_of_a_model_activity_of_ones_own(read):
    history = History("A")
    history.activity("think", 1, payloads(PROMPT), 2, result=payloads({"text": ANSWER, "stop_reason": "end_turn"}))
    asked, said = f"say {PROMPT}", f'I "say" {ANSWER}'
    history.activity("plan", 3, payloads({"prompt": asked, "order": "A"}), 4, result=payloads(said))
    history.activity("ask_claude", 5, payloads(asked, 7), 6, result=payloads({"id": "x1", "text": said}))
    history.activity("mail", 7, payloads({"subject": "Your order"}), 8, attempt=2, last={"timeoutFailureInfo": {}})
    spans = read("temporal", lines([{"events": history}]))
    assert calls(spans, "name", "arguments", "result") == [
        ("plan", '{"prompt":"[redacted]","order":"A"}', '"[redacted]"'),
        ("ask_claude", '{"0":"[redacted]","1":7}', '{"id":"x1","text":"[redacted]"}'),
        ("mail", '{"subject":"Your order"}', None),
    ]
    assert {"key": "retried_after", "value": "timeout"} in spans.filter(name="mail")["attributes"][0].to_list()


def test_otlp_whose_whole_numbers_have_a_point(read):
    pid = {"attributes": [{"key": "process.pid", "value": {"intValue": 101.0}}]}
    span = {"traceId": "a" * 32, "spanId": "b" * 16, "name": "process", "kind": 5.0, "status": {"code": 2.0}}
    spans = read("otlp", lines([{"resourceSpans": [{"resource": pid, "scopeSpans": [{"spans": [span]}]}]}]))
    assert spans["kind", "error", "resource"].rows() == [("consumer", "error", '{"process.pid":"101"}')]


def test_a_time_without_a_zone_is_in_the_sources_own_but_not_in_the_audits(read, tmp_path):
    source = '[sources.{}]\nrole = "traces"\npath = "a"\n'.format
    settings = f'timezone = "Asia/Tokyo"\n{source("plain")}{source("own")}timezone = "Europe/Warsaw"\n'
    (tmp_path / "reconcile.toml").write_text(settings + '[tools.charge]\nmatch = { order = "order" }\n')
    sources = load_config(tmp_path / "reconcile.toml").sources
    assert sources["plain"].options == {}
    times = ("2026-08-13 14:00:00", "2026-08-13T12:00:00Z")
    rows = [{"TraceId": "a", "SpanId": "b", "SpanName": "x", "Duration": 1, "SpanAttributes": {}}]
    for format, content in {
        "spans": lines(row | {"Timestamp": time} for row in rows for time in times),
        "transcript": lines(asks(time, timestamp=time) for time in times),
    }.items():
        assert set(read(format, content, **sources["own"].options)["started_at"]) == {datetime(2026, 8, 13, 12)}


def test_a_response_that_nests_without_end_is_not_searched(read):
    run = lines([{"id": "a", "trace_id": "a", "run_type": "llm", "start_time": iso(0), "inputs": {}, "outputs": 0}])
    endless = json.dumps('[{"a":' * 30_000 + "1" + "}]" * 30_000).encode()
    assert read("langsmith", run.replace(b'"outputs": 0', b'"outputs": ' + endless))["requested"].to_list() == [None]


def asks(*ids, **others):
    listed = [{"id": id, "function": {"name": "charge", "arguments": "{}"}} for id in ids]
    return {"role": "assistant", "tool_calls": listed, **others}


def answers(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


def test_a_transcript_without_times_counts_each_call_once_though_ids_and_prefixes_repeat(read):
    one = [{"role": "user", "content": "one"}, asks("c0"), answers("c0", "a"), asks("c0"), answers("c0", "b")]
    two = [{"role": "user", "content": "two"}, asks("c0", "c1"), answers("c1", "d"), answers("c0", "c")]
    spans = read("transcript", lines({"messages": each} for each in (one[:1], one[:3], two, one, one)))
    assert sorted(calls(spans, "result", "started_at")) == [(result, None) for result in "abcd"]
    assert (spans["span_id"].n_unique(), spans["trace_id"].n_unique(), spans["parent_id"].n_unique()) == (4, 2, 3)


def test_a_log_of_requests_dates_a_call_by_the_requests_around_it(read):
    told = [{"role": "user", "content": PROMPT}, asks("c0"), answers("c0", "a"), asks("c1"), answers("c1", "b")]
    spans = read("transcript", lines({"time": iso(length), "messages": told[:length]} for length in (1, 3, 5)))
    assert calls(spans, "result", pl.col("started_at", "ended_at").dt.second()) == [("a", 1, 3), ("b", 3, 5)]


def test_responses_that_refer_to_the_one_before_make_one_run_and_a_new_question_another(read):
    def exchange(at, input, id):
        output = [{"type": "reasoning"}, {"type": "function_call", "call_id": id, "name": "charge", "arguments": "{}"}]
        return {"timestamp": iso(at), "request": {"input": input}, "response": {"output": output}}

    def result(id):
        return [{"type": "function_call_output", "call_id": id, "output": id}]

    question = [{"role": "user", "content": PROMPT}]
    rows = [exchange(1, question, "c1"), exchange(2, result("c1"), "c2"), exchange(3, result("c2") + question, "c3")]
    spans = read("transcript", lines(rows))
    assert calls(spans, "result", pl.col("ended_at").dt.second()) == [("c1", 2), ("c2", 3), (None, None)]
    first, second, third = calls(spans, "trace_id")
    assert first == second != third


def test_a_session_that_is_logged_again_on_resuming_keeps_its_calls(read):
    assert calls(read("transcript", lines(formats.anthropic_log("A") * 2)), "tool_call_id") == [("c1",), ("c2",)]


def test_requests_and_responses_on_lines_of_their_own_and_a_conversation_that_begins_again(read):
    def conversation(at, question):
        told = [{"role": "system", "content": PROMPT}, {"role": "user", "content": question}]
        return [
            {"time": iso(at), "messages": told},
            {"time": iso(at + 1), "choices": [{"message": asks("c0")}]},
            {"time": iso(at + 2), "messages": [*told, asks("c0"), answers("c0", str(at))]},
            {"time": iso(at + 3), "choices": [{"message": {"role": "assistant", "content": ANSWER}}]},
        ]

    idle = conversation(20, "thanks")[::3]
    spans = read("transcript", lines([*conversation(0, "pay"), *conversation(10, "pay"), *idle]))
    seconds = pl.col("started_at", "ended_at").dt.second()
    assert calls(spans, "result", seconds) == [("0", 1, 2), ("10", 11, 12)]
    assert spans.filter(span_id="run").sort("started_at").select(seconds).rows() == [(0, 3), (10, 13), (20, 23)]
