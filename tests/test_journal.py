"""What the journal writes, and that it never gets in the agent's way."""

import asyncio
import inspect
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from pathlib import Path
from types import SimpleNamespace

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind
from wordings import FAILURES, SUCCESSES

from reconcile.journal import Journal

TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "charge"}
ARGUMENTS = "gen_ai.tool.call.arguments"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "logs/journal.jsonl"


@pytest.fixture
def journal(path):
    return Journal(path)


@pytest.fixture
def exported():
    return InMemorySpanExporter()


@pytest.fixture
def tracer(journal, exported):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(journal.span_processor({"charge": "order"}))
    provider.add_span_processor(SimpleSpanProcessor(exported))
    return provider.get_tracer("agent")


def lines(path, *keys):
    rows = [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
    return [tuple(row.get(key) for key in keys) for row in rows]


def python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=60)


def test_a_line_is_synced_before_the_tool_runs_and_another_after(journal, path, monkeypatch):
    synced, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (fsync(file), synced.append(lines(path, "event"))))

    @journal.tool("order", "currency")
    def charge(order, card, currency="EUR"):
        assert synced[-1] == [("start",)]
        return {"id": "ch_1", "card": card}

    assert charge("A", card="secret") == {"id": "ch_1", "card": "secret"}
    arguments = {"order": "A", "currency": "EUR"}
    assert lines(path, "tool", "arguments", "result") == [
        ("charge", arguments, None),
        ("charge", arguments, {"id": "ch_1"}),
    ]
    assert synced[-1] == [("start",), ("end",)]
    assert list(inspect.signature(charge).parameters) == ["order", "card", "currency"]


def test_fields_are_found_in_objects_and_odd_ones_are_left_out(journal, path):
    @dataclass
    class Order:
        id: str
        card: str

    endless = []
    endless.append(endless)

    @journal.tool("order.id", "amount", "endless", "long", "opaque", "text", result="charge.id", name="pay")
    def charge(order, **others):
        return SimpleNamespace(charge={"id": 7, "card": "secret"})

    odd = {"endless": endless, "long": "x" * 20_000, "opaque": object(), "text": "a\n\ud800é"}
    charge(Order("007", "secret"), amount=Decimal("19.90"), **odd)
    kept = {"order": {"id": "007"}, "amount": "19.90", "text": "a\n?é"}
    assert lines(path, "tool", "arguments", "result")[1] == ("pay", kept, {"charge": {"id": 7}})


MESSAGE = {"id": "lc_1", "tool_call_id": "c1", "status": "success", "content": '{"id": "ch_1"}'}


@pytest.mark.parametrize(
    ("result", "kept"),
    [
        (None, None),
        ("Sent to secret", {}),
        ("{'id': 'ch_1'}", {"id": "ch_1"}),
        (json.dumps(json.dumps({"id": "ch_1"})), {"id": "ch_1"}),
        ({"content": [{"text": '{"id": "ch_1"}'}]}, {"id": "ch_1"}),
        ({"type": "tool", "data": MESSAGE}, {"id": "ch_1"}),
        ({"output": {"id": ["langchain"], "kwargs": MESSAGE | {"content": "Sent"}}, "kwargs": {}}, {}),
        (MESSAGE | {"status": "error", "content": "secret timed out"}, {"error": "error: timed out"}),
        ("Error: secret", {"error": "error"}),
        ({"message": "Failed: secret"}, {"error": "error"}),
        ({"id": "ch_1", "status": "declined"}, {"id": "ch_1", "error": "error"}),
        ({"isError": True, "content": "secret"}, {"error": "error"}),
        (SimpleNamespace(status_code=503), {"error": "error: status 503"}),
        (SimpleNamespace(status=Enum("Status", {"NO": "declined"}).NO), {"error": "error"}),
        ({"error_type": "CardError", "error_message": "secret"}, {"error": "error"}),
        ({"error_type": "CardError", "status": "logged"}, {}),
        ("The gateway timed out", None),
        ("Upstream timeout", None),
        ({"status": "sent", "text": "Failed payment: a reminder"}, {}),
    ],
)
def test_of_a_result_only_the_id_and_a_failure_are_kept(journal, path, result, kept):
    assert journal.tool()(lambda: result)() is result
    assert lines(path, "result")[1] == (kept,)


def test_words_are_a_failure_where_the_audit_would_take_them_for_one(journal, path):
    texts = [*FAILURES, *SUCCESSES, "Your delivery failed (id 17)"]
    replies = iter(texts)
    for _ in texts:
        mail, context = {"parts": [{"subject": "Your delivery failed"}]}, SimpleNamespace(history=FAILURES)
        journal.tool()(lambda mail, context: next(replies))(mail, context)
    results = [result or {} for (result,) in lines(path, "result")[1::2]]
    assert [text for text, result in zip(texts, results, strict=True) if "error" in result] == FAILURES


def test_a_name_goes_on_into_the_elements_of_a_list(journal, path, caplog):
    @journal.tool("items[].sku", "items[].count", "to[]", result="charges[].id")
    def order(items, to):
        return {"charges": [{"id": "a", "card": "secret"}, SimpleNamespace(id="b")]}

    order([{"sku": "tea", "count": 2, "note": "secret"}], ("ann", "bob"))
    arguments = {"items": [{"sku": "tea", "count": 2}], "to": ["ann", "bob"]}
    assert lines(path, "arguments", "result")[1] == (arguments, {"charges": [{"id": "a"}, {"id": "b"}]})
    assert not caplog.records


@pytest.mark.parametrize("during", ["the write", "the look at an argument"])
def test_a_deadline_that_a_signal_raises_reaches_the_agent(journal, monkeypatch, request, during):
    class Limit:
        def __call__(self, *_):
            raise TimeoutError

        @property
        def id(self):
            signal.raise_signal(signal.SIGUSR1)

    before = signal.signal(signal.SIGUSR1, Limit())
    request.addfinalizer(lambda: signal.signal(signal.SIGUSR1, before))
    if during == "the write":
        monkeypatch.setattr(os, "fsync", lambda file: signal.raise_signal(signal.SIGUSR1))
    charged = []
    with pytest.raises(TimeoutError):
        journal.tool("order.id")(lambda order: charged.append(order))("A" if during == "the write" else Limit())
    assert charged == []


def test_an_exception_passes_through_and_its_message_is_not_written(journal, path):
    error = ConnectionError("secret")

    @journal.tool()
    def charge():
        raise error from TimeoutError("secret")

    with pytest.raises(ConnectionError) as raised, journal.run(b"1-0"):
        charge()
    assert raised.value is error
    failed = ("1-0", "ConnectionError: timed out")
    assert lines(path, "event", "message_id", "error") == [("start", "1-0", None), ("end", *failed), ("run", *failed)]


def test_an_exit_leaves_the_call_and_the_run_open(journal, path, tracer):
    with pytest.raises(SystemExit), journal.run("m"), tracer.start_as_current_span("s", attributes=TOOL):
        journal.tool(name="mail")(lambda: sys.exit(143))()
    assert lines(path, "event", "tool") == [("start", "charge"), ("start", "mail")]


def messages(path):
    calls = [row for row in lines(path, "event", "arguments", "message_id", "is_run_guessed") if row[0] == "start"]
    return [(arguments["order"], "guess" if is_guess else message) for _, arguments, message, is_guess in calls]


def test_generators_keep_their_own_message_wherever_they_are_resumed(journal, path):
    charge = journal.tool("order")(lambda order: None)

    def stream(name):
        with journal.run(name):
            yield
            charge(name)
            with journal.run(f"in {name}"):
                yield charge(f"in {name}")
            charge(name)

    list(zip(stream("A"), stream("B"), strict=True))
    charge("outside")
    alone = stream("C")
    while copy_context().run(next, alone, "over") != "over":  # as Starlette drives one
        pass

    def taken(*names):
        for name in names:
            with journal.run(name):
                yield name

    def batch():
        with journal.run("batch"):
            yield [charge(name) for name in taken("D", "E")]

    list(batch())
    orders, named = zip(*messages(path), strict=True)
    assert [name or "outside" for name in named] == list(orders)
    assert len(orders) == 12


def test_a_task_of_one_of_several_generators_marks_its_message_as_a_guess(journal, path):
    charge = journal.tool("order")(lambda order: None)

    @contextmanager
    def delivery(name):
        with journal.run(name):
            yield

    async def stream(name):
        with delivery(name):
            yield
            charge(name)
            await asyncio.to_thread(charge, name)

    async def drain(*names):
        streams = [stream(name) for name in names]
        for each in streams * 2:
            await anext(each, None)

    async def main():
        await drain("A", "B")
        with delivery("batch"), delivery("C"):
            await asyncio.to_thread(charge, "C")
        await drain("D")

    asyncio.run(main())
    assert [message for _, message in messages(path)] == ["A", "guess", "B", "guess", "C", "D", "D"]


def test_no_generator_takes_the_calls_of_another_thread_task_or_inner_run(journal, path):
    charge = journal.tool("order")(lambda order: None)

    def stream(name):
        with journal.run(name):
            yield
            charge(name)

    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        streams = [stream("A"), stream("B")]
        for pool, each in zip((one, other), streams, strict=True):
            pool.submit(next, each).result()
        for each in streams:
            other.submit(list, each).result()

    async def work(name):
        charge(name)

    def driving(loop, name):
        with journal.run(name):
            task = loop.create_task(work(name))
            yield
            loop.run_until_complete(task)

    with closing(asyncio.new_event_loop()) as loop:
        list(zip(driving(loop, "C"), driving(loop, "D"), strict=True))

    def running(name):
        with journal.run(name):
            yield
            asyncio.run(work(name))

    with journal.run("batch"):
        each = running("E")
        for _ in range(2):
            copy_context().run(next, each, None)

    def unfinished(name):
        with journal.run(name):
            yield

    def around(inner):
        with journal.run("around"):
            yield next(inner)

    with journal.run("F"), closing(unfinished("inner")) as inner:
        list(around(inner))
        charge("F")
    starts = [row[1:] for row in lines(path, "event", "arguments", "message_id") if row[0] == "start"]
    assert starts == [({"order": name}, name) for name in "ABCDEF"]


def test_a_call_that_returns_a_future_ends_with_it(journal, path):
    with ThreadPoolExecutor(1) as pool:
        charge = journal.tool()(lambda text: pool.submit(json.loads, text))
        assert charge('{"id": 7}').result() == {"id": 7}
        with suppress(ValueError):
            charge("").result()
    ends = [row[1:] for row in lines(path, "event", "result", "error") if row[0] == "end"]
    assert sorted(ends, key=str) == [(None, "JSONDecodeError"), ({"id": 7}, None)]


def test_concurrent_tasks_keep_their_own_message_and_a_cancelled_call_ends(journal, path):
    @journal.tool("order")
    async def charge(order):
        await asyncio.sleep(600 if order == "B" else 0)

    async def work(order):
        with journal.run(f"m-{order}"):
            await charge(order)

    async def main():
        slow = asyncio.create_task(work("B"))
        await asyncio.gather(work("A"), work("C"))
        slow.cancel()
        await asyncio.wait([slow])
        assert slow.cancelled()

    assert inspect.iscoroutinefunction(charge)
    asyncio.run(main())
    assert [row[1:] for row in lines(path, "event", "message_id", "arguments", "error") if row[0] == "end"] == [
        ("m-A", {"order": "A"}, None),
        ("m-C", {"order": "C"}, None),
        ("m-B", {"order": "B"}, "CancelledError"),
    ]


def test_a_call_that_returns_a_coroutine_ends_when_that_does(journal, path):
    pending = journal.tool()(lambda: asyncio.sleep(0, {"id": "ch_1"}))()
    assert lines(path, "event") == [("start",)]
    assert asyncio.run(pending) == {"id": "ch_1"}
    assert lines(path, "result")[1] == ({"id": "ch_1"},)


FORKS = """
import os, sys, threading
from reconcile.journal import Journal
journal = Journal(sys.argv[1])
charge = journal.tool("order")(lambda order: None)
def work():
    for _ in range(10):
        charge("x" * 9000)
def start():
    threads = [threading.Thread(target=work) for _ in range(3)]
    return [thread for thread in threads if not thread.start()]
with journal.run("m"):
    threads = start()
    if not os.fork():
        threads = start()
    else:
        os.wait()
    for thread in threads:
        thread.join()
"""


def test_threads_forks_and_processes_share_a_file(path):
    with ThreadPoolExecutor() as pool:
        assert [run.returncode for run in pool.map(python, [FORKS] * 2, [path] * 2)] == [0, 0]
    rows = lines(path, "event", "call_id", "pid")
    starts, ends, runs = ([row[1:] for row in rows if row[0] == event] for event in ("start", "end", "run"))
    assert sorted(starts) == sorted(ends)
    assert (len(dict(starts)), len({pid for _, pid in starts}), len(runs)) == (120, 4, 2)


def test_a_journal_that_cannot_be_written_breaks_nothing_and_owns_up(journal, path, caplog):
    path.mkdir(parents=True)
    charge = journal.tool()(lambda: "done")
    assert [charge(), charge()] == ["done", "done"]
    assert ["cannot write the journal" in message for message in caplog.messages] == [True]
    path.rmdir()
    charge()
    assert lines(path, "event", "lost") == [("start", 4), ("end", None)]


def test_a_line_after_a_torn_one_is_whole_and_a_rotation_is_followed(journal, path):
    path.parent.mkdir()
    path.write_text('{"reconcile_journal": 1, "ev')
    journal.tool()(lambda: path.rename(path.with_suffix(".1")))()
    assert json.loads(path.with_suffix(".1").read_text().splitlines()[1])["event"] == "start"
    assert lines(path, "event") == [("end",)]


def test_a_misuse_is_refused_where_the_tool_is_defined(journal, caplog):
    with pytest.raises(TypeError, match="name the arguments"):
        journal.tool(lambda: None)
    with pytest.raises(TypeError, match="directly above the def"):
        journal.tool()(SimpleNamespace())
    with pytest.raises(TypeError, match="generator"):
        journal.tool()(lambda: (yield))
    journal.tool("oder", name="charge")(lambda order: None)
    assert caplog.messages == ["charge has no argument oder; it has order"]


def test_it_imports_only_the_standard_library():
    run = python("import sys; old = {*sys.modules}; import reconcile.journal; print(*sys.modules.keys() - old)")
    standard = {*sys.stdlib_module_names, "_missing_stdlib_info"}  # Python 3.15 has it, and does not list it
    others = {name for name in run.stdout.split() if name.split(".")[0] not in standard}
    assert {name for name in others if not name.startswith("reconcile.journal.")} == {"reconcile", "reconcile.journal"}


def test_arguments_set_after_the_start_are_written_at_once_and_the_span_is_unchanged(tracer, path, exported):
    job = {"kind": SpanKind.CONSUMER, "attributes": {"messaging.message.id": "m"}}
    late = {ARGUMENTS: '{"order": "A", "card": "secret"}'}
    with tracer.start_as_current_span("job", **job), tracer.start_as_current_span("step") as span:
        span.set_attributes(TOOL)
        assert lines(path, "event", "message_id", "arguments") == [("start", "m", None)]
        span.set_attribute(ARGUMENTS, late[ARGUMENTS])
        assert lines(path, "event", "arguments")[1:] == [("start", {"order": "A"})]
    assert set(lines(path, "span_id")) == {(f"{span.get_span_context().span_id:016x}",)}
    assert len(set(lines(path, "call_id"))) == 1
    assert dict(exported.get_finished_spans()[0].attributes) == TOOL | late


def test_only_the_outer_span_of_a_named_tool_is_a_call(tracer, path):
    tracer.start_span("charge").end()
    tracer.start_span("lookup", attributes=TOOL | {"gen_ai.tool.name": "lookup"}).end()
    tracer.start_span("chat", attributes=TOOL | {"gen_ai.operation.name": "chat"}).end()
    with pytest.raises(TimeoutError), tracer.start_as_current_span("outer", attributes=TOOL):
        tracer.start_span("inner", attributes=TOOL).end()
        raise TimeoutError("secret")
    assert lines(path, "event", "error") == [("start", None), ("end", "TimeoutError: timed out")]


def test_a_span_that_stopped_for_a_person_ends_its_call_as_a_pause(tracer, path):
    with tracer.start_span("charge", attributes=TOOL) as span:
        span.add_event("exception", {"exception.type": "langgraph.errors.GraphInterrupt"})
    for pause in (
        {"langfuse.observation.status_message": "(Interrupt(value='secret'),)"},
        {"pydantic_ai.tool.deferral.name": "ApprovalRequired"},
        {},
    ):
        tracer.start_span("charge", attributes=TOOL | pause).end()
    errors = [error for event, error in lines(path, "event", "error") if event == "end"]
    assert errors == ["GraphInterrupt", "GraphInterrupt", "ApprovalRequired", None]


def test_a_decorated_tool_in_a_watched_span_is_written_once(journal, tracer, path):
    attributes = TOOL | {"messaging.message.id": "m", "gen_ai.tool.call.id": "c1"}
    charge = journal.tool(name="charge")(lambda: None)
    with tracer.start_as_current_span("step", attributes=attributes):
        charge()
    assert lines(path, "event", "message_id", "tool_call_id") == [("start", "m", "c1"), ("end", "m", "c1")]


AGENT_FRAMEWORK = """
import asyncio, os, signal, sys
from agent_framework import tool
from agent_framework.observability import enable_instrumentation
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from reconcile.journal import Journal
trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(Journal(sys.argv[1]).span_processor({"charge": "order"}))
enable_instrumentation(enable_sensitive_data=True)
@tool
def charge(order: str, card: str) -> str:
    os.kill(os.getpid(), signal.SIGKILL)
asyncio.run(charge.invoke(arguments={"order": "A", "card": "secret"}, tool_call_id="c1"))
"""


def test_a_killed_call_of_a_real_framework_is_on_record(path):
    assert python(AGENT_FRAMEWORK, path).returncode == -9
    assert lines(path, "event", "tool", "tool_call_id", "arguments") == [("start", "charge", "c1", {"order": "A"})]


def test_the_manuals_first_example_runs(tmp_path, monkeypatch):
    manual = (Path(__file__).parent.parent / "docs/journal.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    module = {"payments": SimpleNamespace(create=lambda *_: {"id": "ch_1"})}
    module["agent"] = SimpleNamespace(run=lambda body: module["charge_card"](body, 5, "secret"))
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], module)
    module["handle"](SimpleNamespace(id="m", body="A"))
    assert lines(tmp_path / "journal/agent.jsonl", "event", "message_id") == [
        ("start", "m"),
        ("end", "m"),
        ("run", "m"),
    ]
