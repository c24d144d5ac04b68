"""Approvals as a plain log and LangGraph's checkpoints show them."""

import json
import time
from datetime import UTC, datetime, timedelta

import graphs
import pytest
from call_logs import audited, line
from langchain_core.tools import tool
from langgraph.types import Command, interrupt
from scene import found

import reconcile

PAUSED = {"status": "error", "error": "GraphInterrupt"}


def deliver(scene, message, at, request, *lines):
    scene.message(message, at, request=request)
    scene.task(message, at, ack=at + 9)
    return [each | {"message_id": message, "run_id": message} for each in lines]


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        ({"status": "ok"}, "undetermined model_loop|parallel_calls"),
        ({"status": "error", "error": "ReadTimeout"}, "timeout_retry likely"),
    ],
)
def test_a_call_that_waited_after_the_first_was_over_is_no_replay_of_it(logged, first, cause):
    log = deliver(logged, "m1", 0, "r1", line("A", 1, end=1.1, **PAUSED))
    log += deliver(logged, "m2", 100, "r1", line("A", 101, end=102, **first), line("A", 104, end=104.1, **PAUSED))
    log += deliver(logged, "m3", 200, "r1", line("A", 201, end=202, status="ok"))
    logged.effect("a1", "A", 101.5)
    logged.effect("a2", "A", 201.5)
    del logged.tool["returns"]
    audit = audited(logged, log)
    assert found(audit) == [f"duplicate a2 {cause}"]


@pytest.mark.parametrize(
    ("request_id", "finding"),
    [("r1", "duplicate a2 restart_replay approval_resume likely"), ("r2", "possible_duplicate a2")],
)
def test_a_call_that_acted_and_then_paused_may_be_resumed_under_any_id(logged, request_id, finding):
    log = deliver(logged, "m1", 0, "r1", line("A", 1, end=2, **PAUSED))
    log += deliver(logged, "m2", 7200, request_id, line("A", 7201, "a2", end=7202, status="ok"))
    log += deliver(logged, "m3", 20_000, "r3", line("A", 20_001, "a3", end=20_002, status="ok"))
    for id, at in (("a1", 1.5), ("a2", 7201.5), ("a3", 20_001.5)):
        logged.effect(id, "A", at)
    assert found(audited(logged, log)) == [finding]


def test_a_refusal_that_the_log_calls_ok_is_no_loss(logged):
    del logged.tool["returns"]
    log = []
    for number, order in enumerate("ABCDE"):
        at = 100 * number
        result = {"status": "rejected"} if order == "B" else {"status": "succeeded", "receipt": order}
        log += deliver(
            logged, order, at, order, line(order, at + 1, end=at + 2, status="ok", result=json.dumps(result))
        )
        if order not in "BD":
            logged.effect(f"ch{order}", order, at + 1.5)
    audit = audited(logged, log)
    [gap] = audit.summary["coverage"]["gaps"]
    assert found(audit) == ["lost_effect D"]
    assert "no effect for 1 call at 2026-08-10 12:01, and" in gap


CONFIG = """
[sources.messages]
role = "messages"
path = "messages.jsonl"
[sources.checkpoints]
role = "traces"
path = "graph.db"
[sources.payments]
role = "effects"
path = "payments.jsonl"
[tools.pay]
effects = "payments"
match = { order = "order" }
returns = "id"
"""


def test_checkpoints_alone_tie_each_approval_to_the_request_that_asked(tmp_path):
    def log(name, **row):
        with (tmp_path / f"{name}.jsonl").open("a") as file:
            print(json.dumps(row | {"time": time.time()}), file=file)

    @tool
    def pay(order: str) -> dict:
        """Takes the payment."""
        interrupt("May I?")
        log("payments", effect_id=(id := f"ch_{time.time_ns()}"), order=order)
        return {"id": id}

    with graphs.sqlite(tmp_path / "graph.db") as saver:
        app = graphs.agent(saver, pay, pay)
        for number, given in enumerate([{"messages": [("user", "Pay ORDER-1")]}, *[Command(resume=True)] * 2]):
            time.sleep(0.12)  # more than clocks may differ by
            log("messages", message_id=f"m{number}", request_id=f"r{number}")
            app.invoke(given, {"configurable": {"thread_id": "t", "message_id": f"m{number}"}}, durability="sync")
    (tmp_path / "reconcile.toml").write_text(CONFIG)
    today, day = datetime.now(UTC).date(), timedelta(days=1)
    audit = reconcile.audit(config=tmp_path / "reconcile.toml", start=today - day, end=today + day)
    assert audit.findings.select("finding", "cause", "request_id").rows() == [("duplicate", "model_loop", "r0")]
