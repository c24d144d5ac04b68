"""What became of each write of a step. Checkpoints do not name a field's reducer, so it is judged by what it did."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from reconcile.connectors._checkpoints.model import mapping
from reconcile.connectors._checkpoints.tasks import INPUT, UNKNOWN, UPDATE, Step, Task
from reconcile.connectors._checkpoints.values import UNREAD, Packed, Value, plain

_NOTHING = Value("null", b"")


class Conflict(NamedTuple):
    field: str
    outcome: str
    """reconcile/_state/catalogue.py says what each means."""
    writers: list[str]
    winner: str | None = None


def effect(step: Step, name: str, write: Value | None) -> str:
    """What a field's only write did: `set`, `replaced`, `extended`, `merged`, `ignored`, `unchanged` or `unknown`."""
    assert step.after
    prior, result = step.before.values.get(name, _NOTHING), step.after.values.get(name)
    if name in step.deltas:
        return "merged"
    if write is None or result is None or not (write.is_readable and result.is_readable) or name in step.commanded:
        return "unknown"
    if result.equals(write):
        if result.equals(prior):
            return "unchanged"
        if not prior.outline:
            return "set"
        is_kept = _adds_messages(prior.outline, result.outline) or _holds(result.data, prior.data)
        return "extended" if is_kept else "replaced"
    if step.before.count_children > 1:
        return "unknown"  # the write that was kept may be the other branch's
    return "ignored" if write.outline and result.equals(prior) else "merged"


def contest(step: Step, name: str, tasks: list[Task]) -> Conflict:
    """Several tasks of one step wrote the field."""
    nodes = [task.node for task in tasks]
    if name in step.deltas:
        return Conflict(name, "merged", nodes)
    if step.after is None:
        return Conflict(name, "stalled", nodes)
    writes = [task.values[name].data for task in tasks]
    prior = step.before.values.get(name, _NOTHING).data
    result = step.after.values[name].data if name in step.after.values else UNREAD
    is_mixed = name in step.commanded or step.before.count_children > 1  # with writes that `after` never saw
    if is_mixed or any(each is UNREAD for each in (prior, result, *writes)):
        return Conflict(name, "unread", nodes)
    if found := _loss(prior, dict(enumerate(writes)), result):
        outcome, winner = found
        if outcome == "won":
            outcome = {0: "first_won", len(tasks) - 1: "last_won"}.get(winner, "one_won")
        elif winner == len(tasks) - 1:
            outcome = f"last_or_{outcome}"
        return Conflict(name, outcome, nodes, nodes[winner])
    if all(write == result for write in writes):
        is_count = type(prior) is type(result) is int and abs(result - prior) == 1
        return Conflict(name, "same_count" if is_count else "agreed", nodes)
    return Conflict(name, "unmoved" if result == prior else "merged", nodes)


def in_turn(name: str, outcome: str, earlier: list[str], later: list[str]) -> Iterator[Conflict]:
    """A node's only write met the value that another node had left."""
    rivals = sorted(set(earlier) - {INPUT, UPDATE, UNKNOWN})
    for node in set(later) - {INPUT, UPDATE, UNKNOWN, *rivals}:
        if rivals and outcome in ("replaced", "ignored"):
            yield Conflict(name, outcome, [*rivals, node], node if outcome == "replaced" else rivals[0])


def stale_reads(step: Step, lost: list[Conflict]) -> Iterator[Conflict]:
    """Within one run: where Send carried a value that had just been replaced, or two tasks each extended a copy."""
    assert step.after
    older = step.before.replaced
    for task in step.tasks:
        for name, given in mapping(task.given).items():
            now, write, result = (each.get(name) for each in (step.before.values, task.values, step.after.values))
            if name in older and now and write and result and result.equals(write):
                is_behind = given is not UNREAD and given == older[name].data != now.data
                if is_behind and write.data != now.data:
                    yield Conflict(name, "stale_send", [task.node])
    for conflict in lost:
        prior = step.before.values.get(conflict.field, _NOTHING).data
        writes = [task.values[conflict.field].data for task in step.tasks if conflict.field in task.values]
        if prior and isinstance(prior, list | dict) and all(_holds(write, prior) for write in writes):
            yield conflict._replace(outcome="stale_copy")


def _loss(prior: Any, writes: dict[int, Any], result: Any) -> tuple[str, int] | None:
    """A write is lost where the result is exactly a rival's value, and lacks its own. Gives how, and the rival."""
    if len(writes) < 2:
        return None
    if all(isinstance(each, int | float) for each in (result, *writes.values())):
        return _lost_number(prior if isinstance(prior, int | float) else None, writes, result)
    winners = [number for number, write in writes.items() if write == result]
    if winners and any(write not in (None, "", prior) and not _holds(result, write) for write in writes.values()):
        return "won", winners[-1]
    members = {number: _members(write) for number, write in writes.items()}
    before = _members(prior)
    for key, value in _members(result).items():
        if found := _loss(before.get(key), {n: each[key] for n, each in members.items() if key in each}, value):
            return found
    return None


def _lost_number(prior: float | None, writes: dict[int, float], result: float) -> tuple[str, int] | None:
    numbers = list(writes.values())
    winners = [number for number, write in writes.items() if write == result]
    is_sum = math.isclose((prior or 0) + sum(numbers), result)
    if not winners or is_sum or all(each in (result, prior) for each in numbers):
        return None
    rivals = numbers if prior is None else [prior, *numbers]
    return {min(rivals): "smallest_won", max(rivals): "largest_won"}.get(result, "won"), winners[-1]


def _members(value: Any) -> dict[Any, Any]:
    """Of an object, or of a list whose items have ids, as messages do."""
    if isinstance(value, list):
        return {item["id"]: item for item in value if _has_id(item)}
    return value if isinstance(value, dict) else {}


def _has_id(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("id"), str | int)


def _holds(whole: Any, part: Any) -> bool:
    if isinstance(whole, list) and isinstance(part, list):
        return whole[: len(part)] == part or all(item in whole or _is_removal(item) for item in part)
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and _holds(whole[key], value) for key, value in part.items())
    return bool(whole == part)


def _is_removal(item: Any) -> bool:
    return isinstance(item, dict) and item.get("type") == "remove"


def _adds_messages(prior: Any, result: Any) -> bool:
    """A subgraph returns the whole conversation, so add_messages looks as if it had replaced it."""
    if not (isinstance(prior, tuple) and isinstance(result, tuple) and isinstance(prior[0], Packed)):
        return False
    return len(result) > len(prior) and plain(result[len(prior) - 1]) == plain(prior[-1])
