"""What a framework would give the examples: an HTTP client, a loop around a model, and traces.

It protects against nothing. Each fault and each remedy is in its example.
"""

import json
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

FIXED = "--fixed" in sys.argv
MESSAGE_ID = os.environ["RECONCILE_DRILL_TASK"]
Result = dict[str, Any]


def post(path: str, body: object = None, key: str | None = None) -> Result:
    headers = {"Content-Type": "application/json", "traceparent": f"00-{_TRACE_ID}-{_span_id.get()}-01"}
    if key:
        headers["Idempotency-Key"] = key
    with urlopen(Request(os.environ["RECONCILE_DRILL_URL"] + path, json.dumps(body).encode(), headers)) as reply:
        return dict(json.load(reply))


def get(path: str, **fields: str) -> list[Result]:
    with urlopen(f"{os.environ['RECONCILE_DRILL_URL']}{path}?{urlencode(fields)}") as reply:
        return list(json.load(reply))


def database() -> sqlite3.Connection:
    """Shared by all instances, and there after a restart. Each statement commits by itself."""
    return sqlite3.connect(Path(os.environ["RECONCILE_DRILL_STATE"], "agent.db"), timeout=30, isolation_level=None)


@dataclass
class Call:
    """What a model asks for."""

    tool: Callable[..., Result]
    arguments: dict[str, str]
    id: str = field(default_factory=lambda: f"call_{os.urandom(6).hex()}")

    def run(self) -> Result:
        """A failure goes back to the model as the tool's result, as it does in most frameworks."""
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": self.tool.__name__,
            "gen_ai.tool.call.id": self.id,
            "gen_ai.tool.call.arguments": json.dumps(self.arguments),
        }
        with _span(f"execute_tool {self.tool.__name__}", attributes):
            try:
                result = self.tool(**self.arguments)
            except OSError as error:
                result = {"error": f"{type(error).__name__}: {error}"}
            attributes["gen_ai.tool.call.result"] = json.dumps(result)
        return result


def run_each(calls: list[Call]) -> list[Result]:
    return [call.run() for call in calls]


def run_agent(
    model: Callable[[list[Result]], list[Call]],
    run_calls: Callable[[list[Call]], list[Result]] = run_each,
) -> None:
    """Shows the model the results so far and runs what it asks for, until it asks for nothing."""
    results: list[Result] = []
    while True:
        with _span("chat", attributes := {"gen_ai.operation.name": "chat"}):
            calls = model(results)
            parts = [{"type": "tool_call", "id": call.id, "name": call.tool.__name__} for call in calls]
            attributes["gen_ai.output.messages"] = json.dumps([{"role": "assistant", "parts": parts}])
        if not calls:
            return
        results += run_calls(calls)


# Traces, as OTLP/JSON. As with a real exporter, a span is written when it ends, so a kill erases it.

_TRACE_ID, _ROOT_ID = os.urandom(16).hex(), os.urandom(8).hex()
_span_id = ContextVar("span_id", default=_ROOT_ID)


@contextmanager
def task() -> Iterator[None]:
    """The work on one delivery of the message."""
    with _span("process", {"messaging.message.id": MESSAGE_ID}, is_root=True):
        yield


@contextmanager
def _span(name: str, attributes: dict[str, str], *, is_root: bool = False) -> Iterator[None]:
    def pairs(values: dict[str, str]) -> list[object]:
        return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]

    started, span_id = time.time_ns(), _ROOT_ID if is_root else os.urandom(8).hex()
    outer = _span_id.set(span_id)
    yield
    _span_id.reset(outer)
    span = {
        "traceId": _TRACE_ID,
        "spanId": span_id,
        **({"kind": 5} if is_root else {"parentSpanId": _ROOT_ID}),
        "name": name,
        "startTimeUnixNano": str(started),
        "endTimeUnixNano": str(time.time_ns()),
        "attributes": pairs(attributes),
    }
    instance = os.environ["OTEL_RESOURCE_ATTRIBUTES"].rpartition("=")[2]
    batch = {"resource": {"attributes": pairs({"service.instance.id": instance})}, "scopeSpans": [{"spans": [span]}]}
    with Path(os.environ["RECONCILE_DRILL_TRACES"], f"{instance}.jsonl").open("a") as file:
        file.write(json.dumps({"resourceSpans": [batch]}) + "\n")
