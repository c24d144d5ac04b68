"""Checkpoints as a source of an audit. LangGraph runs each order, and a kill takes its toll of the traces."""

import asyncio
import json
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import uuid4

import graphs
import polars as pl
import pytest
import servers
from billing import command
from graphs import ANSWER, PROMPT
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.errors import InvalidUpdateError
from langgraph.graph import MessagesState
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, RetryPolicy
from stored import files_with

import reconcile
from reconcile.connectors._checkpoints import _write_database
from reconcile.journal import Journal

DAY = timedelta(days=1)
CONFIG = """
[sources.queue]
role = "tasks"
path = "deliveries.jsonl"
[sources.traces]
role = "traces"
path = "traces.jsonl"
[sources.log]
role = "calls"
path = "log.jsonl"
[sources.journal]
role = "traces"
path = "journal.jsonl"
[sources.payments]
role = "effects"
path = "payments.jsonl"
[tools.pay]
effects = "payments"
match = { order = "order" }
unique = true
returns = "id"
[sources.checkpoints]
role = "traces"
"""


class Killed(BaseException):
    pass


class Shop(BaseCallbackHandler):
    """A queue, a target, and a tracer that exports each span as it ends, until its process dies."""

    def __init__(self, folder, saver):
        self.folder, self.saver, self.is_alive = folder, saver, True
        put_writes = saver.put_writes  # a process that is killed cannot say so
        saver.put_writes = lambda *given, **named: self.is_alive and put_writes(*given, **named)

    def log(self, name, row):
        with (self.folder / f"{name}.jsonl").open("a") as file:
            print(json.dumps(row), file=file)

    def charge(self, order, **others):
        self.log("payments", {"effect_id": (id := uuid4().hex), "time": time.time(), "order": order, **others})
        return {"id": id}

    def note(self, order):
        """A line with no id of the call, and no result."""
        self.log("log", {"tool": "pay", "time": time.time(), "arguments": {"order": order}})

    def die(self, order):
        self.is_alive = False
        raise Killed

    def fail(self, order):
        raise ConnectionError

    def deliver(self, order, *attempts, resumes=False, exported=99, calls=1, names_message=True, **options):
        """Each attempt is what one execution of the tool does. Only so many spans are `exported`."""
        script = iter(attempts or [[self.charge]] * calls)

        @tool
        def pay(order: str) -> dict:
            """Takes the payment."""
            return [act(order) for act in next(script)][-1]

        time.sleep(0.12)  # more than clocks may differ by
        self.trace_id, self.room, self.is_alive, self.order, began = uuid4().hex, exported, True, order, time.time_ns()
        self.log("deliveries", {"message_id": order, "time": time.time()})
        app = graphs.agent(self.saver, *[pay] * calls, **options)
        named = {"message_id": order} if names_message else {}
        config = {"configurable": {"thread_id": f"thread {order}", **named}, "callbacks": [self]}
        with suppress(Killed):
            app.invoke(None if resumes else {"messages": [("user", f"{PROMPT} {order}")]}, config, durability="sync")
            self.export("root", began, {})

    def on_tool_start(self, serialized, text, *, inputs, tool_call_id, **_):
        self.call = time.time_ns(), {"tool.call.arguments": json.dumps(inputs), "tool.call.id": tool_call_id}

    def on_tool_end(self, output, **_):
        told = {"operation.name": "execute_tool", "tool.name": "pay", "tool.call.result": output.content}
        self.export(uuid4().hex[:16], self.call[0], self.call[1] | told)

    def on_chain_start(self, serialized, inputs, *, name=None, run_id, **_):
        if name == "agent":
            self.asking = run_id, time.time_ns()

    def on_chain_end(self, outputs, *, run_id, **_):
        if run_id == getattr(self, "asking", [None])[0]:
            self.export(uuid4().hex[:16], self.asking[1], {"operation.name": "chat"})

    def export(self, span_id, began, told):
        self.room -= 1
        told = {f"gen_ai.{key}": value for key, value in told.items()} | {"messaging.message.id": self.order}
        span = {"traceId": self.trace_id, "spanId": span_id, "parentSpanId": "root" if span_id != "root" else ""}
        span |= {"name": "span", "startTimeUnixNano": began, "endTimeUnixNano": time.time_ns()}
        span["attributes"] = [{"key": key, "value": {"stringValue": value}} for key, value in told.items()]
        if self.room >= 0:
            self.log("traces", {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})


def work(folder, saver, source):
    """The store is filled once in the middle, when some threads are unfinished."""
    (config := folder / "reconcile.toml").write_text(CONFIG + source)
    shop, today = Shop(folder, saver), datetime.now(UTC).date()
    charge, die, fail = shop.charge, shop.die, shop.fail
    shop.deliver("traced")
    shop.deliver("logged", [shop.note, charge], exported=0)
    shop.deliver("journalled", [Journal(folder / "journal.jsonl").tool("order", name="pay")(charge)], exported=0)
    shop.deliver("killed-after", [charge, die])
    shop.deliver("killed-before", [die])
    shop.deliver("all-erased", [charge, die], exported=0)
    shop.deliver("approved", interrupt_before=["tools"])
    shop.deliver("never-approved", interrupt_before=["tools"], exported=0)
    shop.deliver("caught-midway", [lambda _: reconcile.ingest(config), charge], exported=0)
    shop.deliver("killed-after", resumes=True)
    shop.deliver("killed-before", resumes=True)
    shop.deliver("all-erased", resumes=True, exported=0)
    shop.deliver("approved", [charge, charge], resumes=True)
    shop.deliver("erased", exported=0)
    shop.deliver("half-erased", calls=2, exported=2)
    shop.deliver("retried", [charge, fail], [charge], exported=0, retry=RetryPolicy(0.001, jitter=False))
    shop.deliver("own-node", node="payments", exported=0)
    shop.deliver("own-node-traced", node="payments")
    call = {"name": "pay", "args": {"order": "refused"}, "id": "call_refused"}
    refusal = {"messages": [ToolMessage(PROMPT, name="pay", tool_call_id=call["id"])]}
    output = [AIMessage("", tool_calls=[{"name": "Answer", "args": {"text": ANSWER}, "id": "call_output"}])]
    output.append(ToolMessage(ANSWER, tool_call_id="call_output"))
    steps = (
        {"agent": {"messages": [AIMessage("", tool_calls=[call])]}},
        {"gate": refusal},
        {"end": {"messages": output}},
    )
    graphs.graph(saver, MessagesState.__annotations__, *steps).invoke({}, {"configurable": {"thread_id": "refused"}})
    graphs.last_wins(saver)
    return reconcile.audit(config=config, start=str(today - DAY), end=str(today + DAY), out=folder / "out")


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def audit(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "sqlite":
        with graphs.sqlite(folder / "graph.db") as saver:
            return work(folder, saver, 'path = "graph.db"')
    with (
        servers.postgres() as (url, _),
        PostgresSaver.from_conn_string(url) as saver,
        pytest.MonkeyPatch.context() as env,
    ):
        env.setenv("GRAPH_URL", url)
        saver.setup()
        return work(folder, saver, 'live = "langgraph"\nurl_env = "GRAPH_URL"')


def test_checkpoints_supply_erased_calls_and_invent_and_repeat_none(audit):
    names = {"traces.jsonl": "traced", "log.jsonl": "logged", "journal.jsonl": "journalled"}
    told = f"coalesce(map {names}[file], 'recovered') || ' ' || status"
    calls = audit.sql(f"select match_values, list({told} order by time) from calls group by all")
    assert dict(calls.rows()) == {
        "traced": ["traced ok"],
        "logged": ["logged ok"],
        "journalled": ["journalled ok"],
        "killed-after": ["recovered open", "traced ok"],
        "killed-before": ["traced ok"],
        "all-erased": ["recovered open", "recovered ok"],
        "approved": ["traced ok"],
        "caught-midway": ["recovered ok"],
        "erased": ["recovered ok"],
        "half-erased": ["traced ok", "recovered ok"],
        "retried": ["recovered ok"],
        "own-node": ["recovered open"],
        "own-node-traced": ["traced ok"],
    }


def test_a_cause_that_rests_on_a_checkpoint_is_never_certain(audit):
    assert sorted(audit.findings.select("match_values", "finding", "cause", "confidence").rows()) == [
        ("all-erased", "duplicate", "restart_replay", "likely"),
        ("approved", "duplicate", "library_retry", "likely"),
        ("half-erased", "duplicate", "model_loop", "likely"),
        ("killed-after", "duplicate", "restart_replay", "likely"),
        ("retried", "duplicate", "undetermined", None),
    ]
    assert audit.summary["coverage"]["gaps"] == []


def test_no_prompt_and_no_model_output_is_stored(audit):
    stored = "".join(pl.read_parquet(part).write_ndjson() for part in audit.path.parents[1].glob("parts/*"))
    assert "call_erased" in stored
    assert PROMPT not in stored
    assert ANSWER not in stored


def asks(*orders, call_id="call_0", **named):
    return AIMessage(
        "", tool_calls=[{"name": "pay", "args": {"order": each}, "id": call_id} for each in orders], **named
    )


@tool
def pay(order: str) -> str:
    """Takes the payment."""
    return f"paid {order}"


def one_id_twice(saver):
    graphs.graph(saver, MESSAGES, {"agent": {"messages": [asks("A", "B")]}}, TOOLS).invoke({}, graphs.THREAD)


def edited_under_a_new_id(saver):
    steps = (
        {"agent": {"messages": [asks("wrong", id="m")]}},
        {"review": {"messages": [asks("A", "B", call_id="call_1", id="m")]}},
    )
    graphs.graph(saver, MESSAGES, *steps, TOOLS).invoke({}, graphs.THREAD)


def edited_beside_the_response(saver):
    edits = {"B": {"name": "pay", "args": {"order": "B"}}}
    notice = 'Note: a reviewer replaced it. Executed instead: pay with arguments {"order": "B"}.\n\nTool response:\n'
    answers = [ToolMessage("paid A", tool_call_id="A"), ToolMessage(f"{notice}paid B", tool_call_id="B")]
    steps = (
        {"agent": {"messages": [asks("A", call_id="A"), asks("wrong", call_id="B")]}},
        {"review": {"hitl_edited_tool_calls": edits}},
        {"tools": {"messages": answers}},
    )
    graphs.graph(saver, MESSAGES | {"hitl_edited_tool_calls": dict}, *steps).invoke({}, graphs.THREAD)


def refused_as_tools_run(saver):
    def answer(call_id, text):
        return {"messages": [ToolMessage(text, tool_call_id=call_id)]}

    agent = {"agent": {"messages": [asks(each, call_id=each) for each in "ABCD"]}}
    step = {"tools": answer("A", "paid A"), "more_tools": answer("B", "paid B"), "human": answer("C", PROMPT)}
    app = graphs.graph(saver, MESSAGES, agent, step, interrupt_before=["tools"])
    for given in ({}, Command(update=answer("D", PROMPT))):
        app.invoke(given, graphs.THREAD)


def agents_that_count_their_ids(saver):
    def agent(order):
        request = {"role": "assistant", "tool_calls": asks(order).tool_calls}
        answer = {"role": "tool", "tool_call_id": "call_0", "content": f"paid {order}"}
        return graphs.graph(None, fields, {"agent": {"chat": [request]}}, {"tools": {"chat": [answer]}})

    fields = {"chat": graphs.adding(list)}
    graphs.graph(saver, fields, {"a": agent("A")}, {"execute": agent("B")}).invoke({}, graphs.THREAD)


def commands_before_a_failure(saver):
    answers = [Command(update={"messages": [ToolMessage(f"paid {each}", tool_call_id=each)]}) for each in "AB"]
    agent = {"agent": {"messages": [asks(each, call_id=each) for each in "AB"]}}
    with suppress(InvalidUpdateError):
        step = {"tools": lambda _: answers, "a": {"n": 1}, "b": {"n": 2}}
        graphs.graph(saver, MESSAGES | {"n": int}, agent, step).invoke({}, graphs.THREAD)


MESSAGES, TOOLS = MessagesState.__annotations__, {"tools": ToolNode([pay])}


@pytest.mark.parametrize(
    "run",
    [
        one_id_twice,
        edited_under_a_new_id,
        edited_beside_the_response,
        refused_as_tools_run,
        agents_that_count_their_ids,
        commands_before_a_failure,
    ],
)
def test_each_call_that_ran_has_its_own_arguments_and_result(run, tmp_path):
    with graphs.sqlite(tmp_path / "graph.db") as saver:
        run(saver)
    _write_database(tmp_path / "graph.db", "graph.db", tmp_path / "rows")
    rows = map(json.loads, (tmp_path / "rows").read_bytes().splitlines())
    calls = {row["span_id"]: (row["arguments"], row["result"]) for row in rows if row["kind"] == "tool"}
    assert sorted(calls.values()) == [(f'{{"order": "{each}"}}', f"paid {each}") for each in "AB"]


def test_the_table_is_in_the_outputs_and_counts_each_step_once(audit):
    out = audit.path.parents[2] / "out"
    state = json.loads((out / "audit.json").read_text())["state"]
    assert (state["threads"], [flag["flag"] for flag in state["flags"]]) == (16, ["lost_write", "no_single_owner"])
    assert {"node": "tools", "writes": 12} in state["fields"][0]["writers"]
    page = (out / "report.html").read_text()
    assert all(text in page for text in ('href="#state"', "Lost write: plan", "the last won ×1", "In 1 thread: t<"))


def test_redaction_leaves_out_the_threads(audit, tmp_path):
    from reconcile.reports._files import write_reports

    page = write_reports(audit, tmp_path, redact=True).read_text()
    assert "In 1 thread<" in page
    assert json.loads((tmp_path / "audit.json").read_text())["state"]["flags"][0]["examples"] == []


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_forgotten_call_does_not_come_back_from_its_checkpoint(tmp_path, is_shared):
    def charge_ann(order):
        if is_shared:
            shop.charge("fee", customer="bob", traceparent=f"00-{shop.trace_id}-{'1' * 16}-01")
        return shop.charge(order, customer="ann") | {"receipt": "card 4242"}

    (config := tmp_path / "reconcile.toml").write_text(CONFIG + 'path = "graph.db"')
    with graphs.sqlite(tmp_path / "graph.db") as saver:
        shop = Shop(tmp_path, saver)
        shop.deliver("logged", [shop.note, shop.charge])
        shop.deliver("journalled", [Journal(tmp_path / "journal.jsonl").tool("order", name="pay")(shop.charge)])
        shop.deliver("hers", [charge_ann], names_message=is_shared)
    reconcile.ingest(config)
    assert files_with(tmp_path / ".reconcile", "card 4242")
    said = command("store", "--config", config, "--forget-customer", "ann", "--yes").stdout
    assert "Beware" not in said
    assert files_with(tmp_path / ".reconcile", "card 4242") == []
    assert files_with(tmp_path / ".reconcile", "thread logged")


def test_a_task_that_was_only_cancelled_has_not_paused(tmp_path):
    with graphs.sqlite(tmp_path / "graph.db") as saver:
        app = graphs.agent(saver, pay, interrupt_before=["tools"])
        app.invoke({"messages": [("user", "A")]}, graphs.THREAD)
        state = app.get_state(graphs.THREAD)
        saver.put_writes(state.config, [("__error__", asyncio.CancelledError())], state.tasks[0].id)
    _write_database(tmp_path / "graph.db", "graph.db", tmp_path / "rows")
    rows = map(json.loads, (tmp_path / "rows").read_bytes().splitlines())
    assert [row.get("error") for row in rows if row.get("name") == "pay"] == [None]


def test_a_sub_agent_that_hands_back_on_resuming_is_no_second_worker(tmp_path):
    @tool
    def pay(order: str, call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Takes the payment, and hands back."""
        answer = ToolMessage(json.dumps(shop.charge(order)), tool_call_id=call_id)
        if given:
            shop.die(order)
        return Command(graph=Command.PARENT, update={"messages": [answer]})

    def close(_):
        time.sleep(0.12)  # more than clocks may differ by
        return {"messages": [AIMessage(ANSWER)]}

    with graphs.sqlite(tmp_path / "graph.db") as saver:
        shop, app = Shop(tmp_path, saver), graphs.graph(saver, MESSAGES, {"a": graphs.agent(None, pay)}, {"b": close})
        for given in ({"messages": [("user", "A")]}, None):
            shop.is_alive = True
            shop.log("deliveries", {"message_id": "m", "time": time.time()})
            with suppress(Killed):
                app.invoke(given, {"configurable": {"thread_id": "t", "message_id": "m"}}, durability="sync")
            time.sleep(0.12)
    sources = CONFIG[: CONFIG.index("[sources.traces]")] + CONFIG[CONFIG.index("[sources.payments]") :]
    named = 'path = "graph.db"\ncolumns = { message_id = "metadata.message_id" }'
    (config := tmp_path / "reconcile.toml").write_text(sources + named)
    today = datetime.now(UTC).date()
    findings = reconcile.audit(config=config, start=str(today - DAY), end=str(today + DAY)).findings
    assert findings.filter(finding="duplicate")["candidates"].to_list() == ["restart_replay|input_duplicate"]


def test_checkpoints_alone_show_a_step_that_failed_and_no_death(tmp_path):
    with graphs.sqlite(tmp_path / "graph.db") as saver:
        shop = Shop(tmp_path, saver)

        @tool
        def pay(order: str) -> dict:
            """Takes the payment, and at first ends as its order says."""
            time.sleep(0.12)  # more than clocks may differ by
            receipt = shop.charge(order)
            return getattr(shop, order)(order) if given else receipt

        app = graphs.agent(saver, pay)
        for order in ("die", "fail"):
            for given in ({"messages": [("user", order)]}, None):
                shop.is_alive = True
                with suppress(Killed, Exception):
                    app.invoke(given, {"configurable": {"thread_id": order, "message_id": order}}, durability="sync")
    named = 'path = "graph.db"\ncolumns = { message_id = "metadata.message_id" }'
    (config := tmp_path / "reconcile.toml").write_text(CONFIG[CONFIG.index("[sources.payments]") :] + named)
    today = datetime.now(UTC).date()
    findings = reconcile.audit(config=config, start=str(today - DAY), end=str(today + DAY)).findings
    assert findings.select("match_values", "finding", "cause").rows() == [
        *(("die", "duplicate", "undetermined"), ("fail", "duplicate", "timeout_retry"))
    ]
