"""The roles of sources, and the two shapes in which evidence is stored."""

import re
from dataclasses import dataclass
from functools import lru_cache

TABLE_FORMATS = ("csv", "xlsx", "parquet")
PLAIN_FORMATS = (*TABLE_FORMATS, "json", "jsonl")
"""Any other format reads its own columns."""


@dataclass(frozen=True)
class Role:
    required: tuple[str, ...]
    optional: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.required + self.optional


ROLES = {
    "messages": Role(("message_id", "time"), ("request_id", "due_time", "cancelled")),
    "tasks": Role(("message_id", "time"), ("request_id", "attempt", "worker", "ack_time", "crashed")),
    "traces": Role((), ("message_id",)),
    "calls": Role(
        ("tool", "time"),
        (
            *("call_id", "end_time", "status", "error", "arguments", "result"),
            *("run_id", "turn", "message_id", "worker"),
        ),
    ),
    "effects": Role(
        ("effect_id", "time"),
        ("amount", "currency", "customer", "reversed", "reversed_time", "idempotency_key", "traceparent"),
    ),
    "events": Role(("time", "kind"), ("host", "pid", "instance_id", "version", "exit_code", "signal")),
}
OFTEN_EMPTY = {
    *("ack_time", "due_time", "end_time", "reversed_time"),
    *("cancelled", "crashed", "reversed", "error", "signal", "exit_code"),
}
MAPPED_ONLY = {"due_time", "cancelled", "crashed"}
"""These change what is found, so a field does not become one by its name alone."""
CANCELLED = r"(?i)cancell?(ed|ing)|revoked|withdrawn"
"""The state of a job that is no longer wanted."""
CRASHED = r"(?i)(worker.?)?(crash(ed)?|killed|died|lost|stale|stalled|zombie|orphaned|abandoned)|lease.?expired"
"""The state of an attempt that the queue gave up on, with no word from its worker."""
FAILED = (
    r"(?i)((send|delivery|payment|charge)_)?failed|failure|declined|rejected|denied|error(ed)?"
    r"|undeliver(ed|able)|bounced|rolled.?back"
)
"""The status of a target's row that says nothing happened."""
HELD_BACK = r"(?i)skipped|suppressed|dropped|dedup(licat)?ed|not.?sent|unsent"
"""One that may say so, or may be a later state of what did happen."""

# The columns of a stored part; docs/connectors.md says what each holds. They are store format 1.
_POSITION = {"line": "bigint", "item": "integer", "problem": "varchar"}
SHAPES = {
    "records": {
        **_POSITION,
        "record": "varchar",
        "given": "varchar",
        "excluded": "varchar",
    },
    "spans": {
        **_POSITION,
        "trace_id": "varchar",
        "span_id": "varchar",
        "parent_id": "varchar",
        "has_remote_parent": "boolean",
        "kind": "varchar",
        "name": "varchar",
        "scope": "varchar",
        "started_at": "timestamp",
        "ended_at": "timestamp",
        "error": "varchar",
        "tool_call_id": "varchar",
        "arguments": "varchar",
        "result": "varchar",
        "requested": "struct(id varchar, name varchar)[]",
        "attributes": "struct(key varchar, value varchar)[]",
        "resource": "varchar",
        "excluded": "varchar",
    },
}


@lru_cache(4096)
def plain_name(column: str) -> str:
    """A spreadsheet's `Order ID` is the column `order_id`, unless a column has that very name."""
    return "_".join(column.lower().split())


def cuts(field: str) -> list[tuple[str, str]]:
    """Each way to part a field into a column and the rest, the longest column first."""
    ends = [len(field), *reversed([step.start() for step in re.finditer(r"\.|\[\]", field)])]
    return [(field[:end], field[end:]) for end in ends]


def shape_of(role: str) -> str:
    return "spans" if role == "traces" else "records"
