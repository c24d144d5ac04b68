"""Writes a round as a queue, a supervisor and a target would have, with the configuration of an ordinary audit.

It says what the drill saw, and never which fault it injected: the audit has to find the cause by itself.
"""

import glob
import json
import re
import signal
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

from reconcile._discovery.table import cells_of
from reconcile._drill.instance import Instance
from reconcile._drill.traces import Traces
from reconcile._drill.verdict import Tally, Verdict

Row = dict[str, object]
_JITTER = 0.005  # everything is on one clock


def write_evidence(verdict: Verdict, traces: Traces) -> Path:
    """Returns the path of the configuration."""
    round, folder = verdict.round, verdict.round.folder
    message_id = traces.message_id or round.task
    # Without calls to go by, the time that a distant target is allowed would give a resume's effect to the dead.
    is_blind = not traces.files and any(instance.was_killed for instance in round.instances)
    tables: dict[str, Row] = {
        "durations": {"clock_jitter": _JITTER} | ({"exit_after_run": _JITTER} if is_blind else {})
    }

    def source(name: str, role: str, rows: Iterable[Row]) -> None:
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        tables[f"sources.{name}"] = {"role": role, "path": f"{name}.jsonl", "format": "jsonl"}

    # The tools share one source, since one of its own would be empty, and so in doubt, for a tool with no effect.
    wanted: Row = {}
    effects: list[Row] = []
    for number, (tool, tallies) in enumerate(_by_tool(verdict.tallies, traces).items(), 1):
        name, values = f"tool_{number}", _match_values(tool, tallies, traces)
        effects += _effects(tallies, name, values)
        wanted[name] = values
        tables[f"tools.{_toml(tool)}"] = {
            "effects": "effects",
            "match": {field: f"{name}.{field}" for field in values[0]},
            "expects": {field: f"{name}[].{field}" for field in values[0]},
            "returns": "id",
        }
    source("effects", "effects", effects)
    message = {"message_id": message_id, "request_id": round.task, "time": iso(round.instances[0].started_at)}
    source("messages", "messages", [message | wanted])
    source("tasks", "tasks", (_task(each, attempt, message_id) for attempt, each in enumerate(round.instances, 1)))
    source("events", "events", (event for instance in round.instances for event in _events(instance)))
    for format, paths in traces.files.items():
        names = [glob.escape(str(path.relative_to(folder))) for path in paths]
        tables[f"sources.{_toml(format)}"] = {"role": "traces", "path": names, "format": format}
    config = folder / "reconcile.toml"
    config.write_text("\n".join(f"[{name}]\n{_entries(table)}" for name, table in sorted(tables.items())), "utf-8")
    return config


def iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="microseconds")


def _by_tool(tallies: list[Tally], traces: Traces) -> dict[str, list[Tally]]:
    """A path belongs to the traced tool that posts to it, and is otherwise a tool of its own."""
    by_path: dict[str, list[Tally]] = {}
    for tally in tallies:
        by_path.setdefault(tally.operation.path, []).append(tally)
    by_tool: dict[str, list[Tally]] = {}
    for path, its in by_path.items():
        tool = traces.tool_of([request for tally in its for request in tally.requests])
        by_tool.setdefault(tool or re.sub(r"\W+", "_", f"post {path}").strip("_")[:60], []).extend(its)
    return by_tool


def _match_values(tool: str, tallies: list[Tally], traces: Traces) -> list[dict[str, str]]:
    """The tool's own arguments where they tell its operations apart, since they tie a failed call to its effect."""
    shared = traces.shared_by(tool, [request for tally in tallies for request in tally.requests])
    fields = [tally.fields for tally in tallies]
    # To an audit, a word such as None is no value.
    names = sorted(shared.intersection(*(cells_of(json.dumps(its)) for its in fields), *fields))
    values = [{name: its[name] for name in names} for its in fields]
    if names and len({tuple(each.values()) for each in values}) == len(tallies):
        return values
    return [{"request": tally.operation.name} for tally in tallies]


def _effects(tallies: list[Tally], name: str, values: list[dict[str, str]]) -> Iterator[Row]:
    for tally, its in zip(tallies, values, strict=True):
        for effect in tally.effects:
            yield {
                "effect_id": effect.effect_id,
                "time": iso(effect.committed_at or effect.arrived_at),
                name: its,
                "idempotency_key": effect.key,
                "traceparent": effect.traceparent,
            }


def _task(instance: Instance, attempt: int, message_id: str) -> Row:
    """As a queue's worker would, a command acknowledges its task by ending well."""
    is_done = instance.status == 0 and not instance.was_stopped
    return {
        "message_id": message_id,
        "time": iso(instance.started_at),
        "attempt": attempt,
        "worker": instance.name,
        "ack_time": iso(instance.ended_at) if is_done else None,
    }


def _events(instance: Instance) -> Iterator[Row]:
    status = -signal.SIGKILL if instance.was_stopped else instance.status or 0
    names = {each.value: each.name for each in signal.Signals}
    ending: Row = {"exit_code": status} if status >= 0 else {"signal": names.get(-status, -status)}
    yield {"time": iso(instance.started_at), "kind": "start", "instance_id": instance.name}
    yield {"time": iso(instance.ended_at), "kind": "exit", "instance_id": instance.name, **ending}


def _entries(table: Mapping[str, object]) -> str:
    return "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_toml(key)} = {_toml(each)}' for key, each in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
