"""What a field's only write in a step did to the value that was there."""

from collections.abc import Iterator
from typing import Any

from reconcile.connectors._checkpoints.conflicts import NOTHING, Conflict, is_ordered_text, may_outrank
from reconcile.connectors._checkpoints.model import mapping
from reconcile.connectors._checkpoints.remains import holds, is_empty, is_union, tidied
from reconcile.connectors._checkpoints.tasks import INPUT, UNKNOWN, UPDATE, Step
from reconcile.connectors._checkpoints.values import Packed, Value, plain

_MOST_KEYS = 64  # each checkpoint of a thread remembers their authors

Authors = dict[str | tuple[str, Any], list[str]]
"""Who last changed each field, and each key of a field that is a dict."""


def effect(step: Step, name: str, write: Value | None) -> str:
    """What a field's only write did.

    It became the value: `set`, `replaced`, `extended`, `unchanged`, or `returned` if that is a value which a node can
    change in place. Or it met a reducer: `merged`, `ignored`, `skipped` if it was empty, `tidied`, or `bypassed` by
    Overwrite. Or it is `unknown`.

    LangGraph may store a value only after the next node has changed it in place. `altered` stands for `merged` and
    `ignored` where that would look the same.
    """
    assert step.after
    prior, result = step.before.values.get(name, NOTHING), step.after.values.get(name)
    if write and write.is_overwrite:
        return "bypassed"
    if name in step.deltas:
        return "merged"
    if write is None or result is None or not (write.is_readable and result.is_readable) or name in step.commanded:
        return "unknown"
    if result.equals(write) and result.equals(prior):
        return "returned" if _is_mutable(result) else "unchanged"
    if result.equals(write):
        return _taking_over(prior, result)
    if step.before.count_children > 1:
        return "unknown"  # the write that was kept may be the other branch's
    if result.equals(prior) and is_empty(write.outline):
        return "skipped"
    if result.equals(prior):
        return "altered" if _is_mutable(result) else "ignored" if write.outline else "merged"
    if not isinstance(result.outline, tuple | list) and tidied(result.data) == tidied(write.data):
        taken = _taking_over(prior, result)
        return taken if taken == "replaced" and tidied(prior.data) != tidied(result.data) else "tidied"
    may_be_late = (
        _is_mutable(result) and not _are_messages(result) and not is_union(prior.data, write.data, result.data)
    )
    return "altered" if may_be_late else "merged"


def _is_mutable(value: Value) -> bool:
    content = value.data if isinstance(value.outline, Packed) else value.outline
    return isinstance(content, dict | list | tuple) and bool(content)


def _are_messages(value: Value) -> bool:
    """add_messages converts what it is given, so its result is no plain union."""
    last = value.outline[-1] if isinstance(value.outline, list | tuple) else None
    return isinstance(last, Packed) and mapping(plain(last)).keys() >= {"content", "type"}


def _taking_over(prior: Value, result: Value) -> str:
    if not tidied(prior.outline):
        return "set"
    return "extended" if _adds_messages(prior.outline, result.outline) or holds(result.data, prior.data) else "replaced"


def in_turn(step: Step, name: str, outcome: str, authors: Authors) -> Iterator[Conflict]:
    """A node's only write met the value that another node had left."""
    assert step.after
    prior, result = (each.values.get(name, NOTHING) for each in (step.before, step.after))
    write = step.written[name][0].value if name in step.written else None
    for node in _nodes_among(step.writers(name)):
        if (rivals := _nodes_among(authors.get(name, []))) and node not in rivals:
            if outcome == "ignored" or (outcome == "altered" and result.equals(prior)):
                yield Conflict(name, "ignored", [*rivals, node], rivals[0])
            elif outcome == "replaced":
                yield Conflict(name, outcome, [*rivals, node], node, _fits_replacing(prior.data, result.data))
            elif write and _drops_old_value(outcome, prior, write, result):
                yield Conflict(name, "superseded", [*rivals, node], node)
        if outcome in ("merged", "altered", "replaced") and write:
            keys = _overwritten_keys(prior, write, result)
            if others := sorted({each for key in keys for each in _nodes_among(authors.get((name, key), []))} - {node}):
                yield Conflict(name, "superseded", [*others, node], node)


def key_authors(step: Step) -> Authors:
    assert step.after
    found: Authors = {}
    for name in step.changed:
        old, new = (_keyed(each.values.get(name, NOTHING)) for each in (step.before, step.after))
        for key in (key for key, value in new.items() if old.get(key) != value):
            found[name, key] = [node for node, value in step.written.get(name, []) if key in _keyed(value)]
    return found


def _keyed(value: Value) -> dict[Any, Any]:
    return value.outline if isinstance(value.outline, dict) and len(value.outline) <= _MOST_KEYS else {}


def _overwritten_keys(prior: Value, write: Value, result: Value) -> list[Any]:
    old, new = _keyed(prior), _keyed(result)
    taken = (key for key, value in _keyed(write).items() if old.get(key) and key in new and new[key] == value)
    return [key for key in taken if not holds(plain(new[key]), plain(old[key]))]


def _drops_old_value(outcome: str, prior: Value, write: Value, result: Value) -> bool:
    if outcome == "bypassed":
        return prior.is_readable and _taking_over(prior, write) == "replaced"
    are_texts = isinstance(prior.outline, str) and isinstance(result.outline, str)
    return outcome == "merged" and are_texts and tidied(prior.outline) not in tidied(result.outline)


def _nodes_among(writers: list[str]) -> list[str]:
    return sorted(set(writers) - {INPUT, UPDATE, UNKNOWN})


def _fits_replacing(prior: Any, result: Any) -> tuple[str, ...]:
    """Max leaves what an overwrite does while the values rise, and a reducer may take an empty one for "clear"."""
    if all(isinstance(each, int | float) for each in (prior, result)) or all(map(is_ordered_text, (prior, result))):
        return "rank", "rising" if result > prior else "falling"
    return ("rank",) if not result or may_outrank(result, prior) else ()


def _adds_messages(prior: Any, result: Any) -> bool:
    """A subgraph returns the whole conversation, so add_messages looks as if it had replaced it."""
    if not (isinstance(prior, tuple) and isinstance(result, tuple) and isinstance(prior[0], Packed)):
        return False
    return len(result) > len(prior) and plain(result[len(prior) - 1]) == plain(prior[-1])
