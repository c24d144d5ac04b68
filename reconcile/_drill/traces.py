"""What the agent's own traces and journal hold, and which of its tools made which requests."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from reconcile._config import Source
from reconcile._discovery.bench import UTC, open_bench
from reconcile._drill.provider import Request
from reconcile._errors import ReconcileError
from reconcile._store.manifest import Part

_SLACK = 0.005  # some clocks count whole milliseconds
_CALLS = """
    select tool, epoch(started_at), epoch(ended_at), coalesce(inner_arguments, if_json(arguments))::varchar, message_id
    from found_calls
    where started_at is not null
"""


@dataclass(frozen=True)
class Call:
    tool: str
    started_at: float
    ended_at: float | None
    arguments: dict[str, str]

    def holds(self, request: Request, slack: float = _SLACK) -> bool:
        return self.started_at - slack <= request.arrived_at <= (self.ended_at or request.arrived_at) + slack

    def shares(self, request: Request) -> set[str]:
        """The arguments that went into the request under their own names."""
        return {name for name, _ in self.arguments.items() & request.fields.items()}


@dataclass(frozen=True)
class Traces:
    files: dict[str, list[Path]] = field(default_factory=dict)
    """By format."""
    calls: list[Call] = field(default_factory=list)
    message_id: str | None = None
    """What the agent calls its task, if it has one name for it."""
    warnings: list[str] = field(default_factory=list)

    def tool_of(self, requests: list[Request]) -> str | None:
        """The tool that was running when they arrived. Of several, the one whose arguments they carry, and then the
        innermost."""
        votes = Counter(
            max(calls, key=lambda call: (call.holds(request, 0), len(call.shares(request)), call.started_at)).tool
            for request in requests
            if (calls := [call for call in self.calls if call.holds(request)])
        )
        return votes.most_common(1)[0][0] if votes else None

    def shared_by(self, tool: str, requests: list[Request]) -> set[str]:
        """The arguments that every one of the tool's traced requests carries."""
        shared = [
            max((call.shares(request) for call in calls), key=len)
            for request in requests
            if (calls := [call for call in self.calls if call.tool == tool and call.holds(request)])
        ]
        return set.intersection(*shared) if shared else set()


def read_traces(folder: Path) -> Traces:
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.stat().st_size]
    if not paths:
        return Traces()
    files: dict[str, list[Path]] = {}
    parts: dict[str, list[Part]] = {}
    warnings = []
    with open_bench() as bench:
        for path in paths:
            try:
                part, _ = bench.read(path, str(path))
                if part.shape != "spans":
                    raise ReconcileError(path, "is no trace and no journal", "See what `reconcile inspect` says of it.")
            except ReconcileError as error:
                warnings.append(f"The audit leaves out {error}")
                continue
            files.setdefault(part.format, []).append(path)
            parts.setdefault(part.format, []).append(part)
        if not parts:
            return Traces(warnings=warnings)
        with bench.staged((Source(name, "traces", (), name, {}, UTC), its) for name, its in parts.items()) as db:
            rows = db.execute(_CALLS).fetchall()
    calls = [Call(tool, start, end, _scalars(arguments)) for tool, start, end, arguments, _ in rows]
    message_ids = {message_id for *_, message_id in rows if message_id}
    return Traces(files, calls, message_ids.pop() if len(message_ids) == 1 else None, warnings)


def _scalars(arguments: str | None) -> dict[str, str]:
    document = json.loads(arguments or "{}")
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in (document.items() if isinstance(document, dict) else ())
        if name.isidentifier() and isinstance(value, str | int | float) and value != ""
    }
