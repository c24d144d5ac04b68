"""Approvals as a plain log and LangGraph's checkpoints show them."""

import json
import time
from datetime import UTC, datetime, timedelta

import graphs
from call_logs import audited, line
from langchain_core.tools import tool
from langgraph.types import Command, interrupt
from scene import DAY, found

import reconcile

PAUSED = {"status": "error", "error": "GraphInterrupt"}


def deliver(scene, message, at, request, *lines):
    scene.message(message, at, request=request)
    scene.task(message, at, ack=at + 9)
    return [each | {"message_id": message, "run_id": message} for each in lines]


def test_a_call_that_waited_after_the_first_was_over_is_no_replay_of_it(logged):
    log = []
    for order, at, first in (("A", 0, {"status": "ok"}), ("B", DAY, {"status": "error", "error": "ReadTimeout"})):
        log += deliver(logged, f"{order}-asks", at, order, line(order, at + 1, end=at + 1.1, **PAUSED))
        calls = line(order, at + 101, end=at + 102, **first), line(order, at + 104, end=at + 104.1, **PAUSED)
        log += deliver(logged, f"{order}-yes", at + 100, order, *calls)
        log += deliver(logged, f"{order}-yes-again", at + 200, order, line(order, at + 201, end=at + 202, status="ok"))
        logged.effect(f"{order}1", order, at + 101.5)
        logged.effect(f"{order}2", order, at + 201.5)
    del logged.tool["returns"]
    assert found(audited(logged, log)) == [
        "duplicate A2 undetermined model_loop|parallel_calls",
        "duplicate B2 timeout_retry likely",
    ]


def test_a_call_that_acted_and_then_paused_may_be_resumed_under_any_id(logged):
    log = []
    for order, at, requests in (("A", 0, ("r1", "r1", "r2")), ("B", DAY, ("r3", "r4", "r5"))):
        for number, (request, start) in enumerate(zip(requests, (at, at + 7200, at + 20_000), strict=True), 1):
            outcome = PAUSED if number == 1 else {"returns": f"{order}{number}", "status": "ok"}
            log += deliver(logged, f"m{start}", start, request, line(order, start + 1, end=start + 2, **outcome))
            logged.effect(f"{order}{number}", order, start + 1.5)
    assert found(audited(logged, log)) == [
        "duplicate A2 restart_replay approval_resume likely",
        "possible_duplicate B2",
    ]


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
