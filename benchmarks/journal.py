"""What the journal adds to one call. Run it in a folder on the disk that will hold your journal."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import quantiles

from opentelemetry.sdk.trace import TracerProvider

from reconcile.journal import Journal

CALLS = 2000
TOOL = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "charge",
    "gen_ai.tool.call.arguments": '{"order": "ORD-1", "amount": "19.90"}',
    "gen_ai.tool.call.result": '{"id": "ch_1"}',
}


def charge(order: str, amount: str) -> dict[str, str]:
    return {"id": "ch_1"}


def measure(name: str, call: Callable[[], object]) -> None:
    lengths = []
    for _ in range(CALLS):
        start = time.perf_counter()
        call()
        lengths.append((time.perf_counter() - start) * 1000)
    percentiles = quantiles(lengths, n=100)
    print(f"{name:42} median {percentiles[49]:.3f} ms, 99th percentile {percentiles[98]:.3f} ms")


with tempfile.TemporaryDirectory(dir=".") as folder, Path(folder, "bare").open("ab", buffering=0) as bare:
    decorated = Journal(Path(folder, "decorated")).tool("order", "amount")(charge)
    provider = TracerProvider()
    provider.add_span_processor(Journal(Path(folder, "spans")).span_processor({"charge": ["order", "amount"]}))
    watched, unwatched = provider.get_tracer("agent"), TracerProvider().get_tracer("agent")

    measure("Two bare writes, each synced", lambda: [(bare.write(b"x" * 300), os.fsync(bare)) for _ in range(2)])
    measure("A decorated call", lambda: decorated("ORD-1", "19.90"))
    measure("A tool span with the processor", lambda: watched.start_span("charge", attributes=TOOL).end())
    measure("Another span with the processor", lambda: watched.start_span("step").end())
    measure("Another span without it", lambda: unwatched.start_span("step").end())
    print(f"A decorated call writes {Path(folder, 'decorated').stat().st_size // CALLS} bytes")
