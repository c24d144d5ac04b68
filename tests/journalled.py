"""A worker for the journal's tests: one delivery of one message, with the real OpenTelemetry SDK.

    python journalled.py FOLDER MESSAGE HOW STEP...

HOW is `processor`, `decorator` (each beside traces) or `alone`. A step is a turn of the model that asks for one
charge, which ends in one of `ok`, `timeout`, `twice` (sent twice), `kill-before` and `kill-after` (its effect).
Traces are exported at `flush` and at the end, as a batch would be. `kill` is a kill between calls.
"""

import json
import os
import signal
import socket
import sys
import time
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

from reconcile.journal import Journal


def record(folder, role, **row):
    with Path(folder, f"{role}.jsonl").open("a") as file:
        file.write(json.dumps({"time": datetime.now(UTC).isoformat()} | row) + "\n")


def work(folder, message, how, *steps):
    host, pid = socket.gethostname(), os.getpid()
    record(folder, "events", kind="start", host=host, pid=pid)
    taken = {"time": datetime.now(UTC).isoformat(), "message_id": message, "worker": f"{host}:{pid}"}
    record(folder, "tasks", **taken)
    journal = Journal(Path(folder, "journal.jsonl"))
    provider = TracerProvider(resource=Resource.create({"host.name": host, "process.pid": pid}))
    out = Path(folder, "traces.jsonl").open("a")  # noqa: SIM115
    exporter = ConsoleSpanExporter(out=out, formatter=lambda span: span.to_json(indent=None) + "\n")
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=600_000))
    provider.add_span_processor(journal.span_processor({"charge": "order"}))
    tracer = trace.NoOpTracer() if how == "alone" else provider.get_tracer("agent")

    def die():
        os.kill(pid, signal.SIGKILL)

    def charge(order, card, step):
        if step == "kill-before":
            die()
        for _ in range(2 if step == "twice" else 1):
            record(folder, "effects", effect_id=(id := f"ch_{os.urandom(4).hex()}"), order=order)
        if step == "kill-after":
            die()
        if step == "timeout":
            raise TimeoutError(f"no answer for {card}")
        return {"id": id, "card": card}

    tool = charge if how == "processor" else journal.tool("order")(charge)
    root = {"kind": trace.SpanKind.CONSUMER, "attributes": {"messaging.message.id": message}}
    with journal.run(message) if how == "alone" else nullcontext(), tracer.start_as_current_span("job", **root):
        for number, step in enumerate(steps):
            if step == "flush":
                provider.force_flush()
                continue
            if step == "kill":
                die()
            step, _, mark = step.partition("+")
            asked = json.dumps([{"parts": [{"type": "tool_call", "id": f"call_{pid}_{number}", "name": "charge"}]}])
            model = {"gen_ai.operation.name": "chat", "gen_ai.output.messages": asked}
            tracer.start_span("chat", attributes=model).end()
            if mark == "flushed":
                provider.force_flush()
            with suppress(TimeoutError), tracer.start_as_current_span("span") as span:
                span.set_attributes({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "charge"})
                span.set_attribute("gen_ai.tool.call.id", f"call_{pid}_{number}")
                span.set_attribute("gen_ai.tool.call.arguments", json.dumps({"order": message, "card": "4242-4242"}))
                span.set_attribute("gen_ai.tool.call.result", json.dumps(tool(message, "4242-4242", step)))
            time.sleep(0.11)  # calls that are closer than the clocks' jitter are rivals for an effect
    provider.shutdown()
    record(folder, "tasks", **taken, ack_time=datetime.now(UTC).isoformat())


if __name__ == "__main__":
    work(*sys.argv[1:])
