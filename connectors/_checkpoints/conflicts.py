"""What became of writes that met in a step. Checkpoints do not name a field's reducer, so it is judged by its work."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from reconcile.connectors._checkpoints.model import mapping
from reconcile.connectors._checkpoints.remains import holds, is_empty, is_sum, shows_each, tidied
from reconcile.connectors._checkpoints.tasks import Step
from reconcile.connectors._checkpoints.values import UNREAD, Value

NOTHING = Value("null", b"")
_ORDERED_TEXT = re.compile(r"[-v]?\d")  # a date, a time, a decimal or a version
_LABEL_WORDS, _LABEL_LENGTH = 3, 32
_BY_ORDER = frozenset({"first", "last"})


class Conflict(NamedTuple):
    field: str
    outcome: str
    """reconcile/_state/catalogue.py says what each means."""
    writers: list[str]
    winner: str | None = None
    fits: tuple[str, ...] | None = None
    """Where a value was dropped, the rules that would have kept the same one: `first`, `last` and `rank`.

    Where one number or date replaced another, also whether it was `rising` or `falling`. A merge is `lone` if
    the result is just one of its writes, so that it shows a reducer, but not one that combines or chooses.
    """


class _Loss(NamedTuple):
    how: str
    winner: int
    fits: frozenset[str]


def contest(step: Step, name: str) -> Conflict:
    """The field was written several times in one step, by one task or by several."""
    written = step.written[name]
    nodes = [each.node for each in written]
    if name in step.deltas:
        return Conflict(name, "merged", nodes)
    if step.after is None:
        return Conflict(name, "stalled", nodes)
    writes = [each.value.data for each in written]
    prior = step.before.values.get(name, NOTHING).data
    result = step.after.values[name].data if name in step.after.values else UNREAD
    is_mixed = name in step.commanded or step.before.count_children > 1  # with writes that `after` never saw
    if is_mixed or any(each is UNREAD for each in (prior, result, *writes)):
        return Conflict(name, "unread", nodes)
    found = _loss(prior, dict(enumerate(writes)), result)
    if not found and isinstance(result, str | dict) and result not in writes:
        prior, result, *writes = map(tidied, (prior, result, *writes))
        found = _loss(prior, dict(enumerate(writes)), result)
    if found:
        outcome, winner, fits = found
        if any(each.value.is_overwrite for each in written):
            outcome, fits = "won", _BY_ORDER  # it passes the reducer by, and says nothing of its rule
        if outcome == "won":
            outcome = {0: "first_won", len(nodes) - 1: "last_won"}.get(winner, "one_won")
        elif winner == len(nodes) - 1:
            outcome = f"last_or_{outcome}"
        return Conflict(name, outcome, nodes, nodes[winner], tuple(sorted(fits)))
    if all(write == result for write in writes):
        is_count = type(prior) is type(result) is int and abs(result - prior) == 1
        return Conflict(name, "same_count" if is_count else "agreed", nodes)
    if result == prior:
        return Conflict(name, "unmoved", nodes)
    # A sum to which one write adds zero looks just like the other's win.
    may_have_won = isinstance(result, dict) and result in writes and not all(holds(result, each) for each in writes)
    if not shows_each(prior, writes, result) or (may_have_won and is_sum(prior, writes, result)):
        return Conflict(name, "untraced", nodes)
    is_lone = result in writes and not any(_differ_in_rank(result, write) for write in writes if not is_empty(write))
    return Conflict(name, "merged", nodes, fits=("lone",) if is_lone else None)


def same_numbers(step: Step, conflict: Conflict) -> Iterator[Conflict]:
    """Two withdrawals of one amount look like two writes that agree."""
    if step.after and conflict.outcome in ("agreed", "merged", "same_count") and conflict.field not in step.deltas:
        prior, result = (each.values.get(conflict.field, NOTHING).data for each in (step.before, step.after))
        if _moves_alike(prior, [each.value.data for each in step.written[conflict.field]], result):
            yield Conflict(conflict.field, "same_number", conflict.writers)


def _moves_alike(prior: Any, writes: list[Any], result: Any) -> bool:
    if isinstance(prior, dict) and isinstance(result, dict):
        return any(
            _moves_alike(prior[key], [each[key] for each in writes if isinstance(each, dict) and key in each], value)
            for key, value in result.items()
            if key in prior
        )
    return {type(prior), type(result)} <= {int, float} and prior != result and writes.count(result) > 1


def stale_reads(step: Step, lost: list[Conflict]) -> Iterator[Conflict]:
    """Within one run: where Send carried a value that had just been replaced, or two tasks each extended a copy."""
    assert step.after
    older = step.before.replaced
    for task in step.tasks:
        for name, given in mapping(task.given).items():
            now, result = step.before.values.get(name), step.after.values.get(name)
            if name in older and now and result and any(map(result.equals, task.values.get(name, []))):
                is_behind = given is not UNREAD and given == older[name].data != now.data
                if is_behind and result.data != now.data:
                    yield Conflict(name, "stale_send", [task.node])
    for conflict in lost:
        prior = step.before.values.get(conflict.field, NOTHING).data
        writes = [each.value.data for each in step.written[conflict.field]]
        if isinstance(prior, dict) and "rank" in (conflict.fits or ()):
            continue  # the copies differ in a key that a reducer may have chosen by
        if prior and isinstance(prior, list | dict) and all(holds(write, prior) for write in writes):
            yield conflict._replace(outcome="stale_copy")


def _loss(prior: Any, writes: dict[int, Any], result: Any) -> _Loss | None:
    """A write is lost where the result is exactly a rival's value, and lacks its own."""
    writes = {number: write for number, write in writes.items() if write == result or write not in (None, "")}
    if len(writes) < 2:
        return None
    if all(isinstance(each, int | float) for each in (result, *writes.values())):
        return _lost_number(prior if isinstance(prior, int | float) else None, writes, result)
    if isinstance(result, dict) and is_sum(prior, [*writes.values()], result):
        return None
    winners = [number for number, write in writes.items() if write == result]
    losers = [number for number, write in writes.items() if write != prior and not holds(result, write)]
    if not (winners and losers):
        return _lost_member(prior, writes, result)
    fits = _fits(prior, result, winners, losers)
    if all(may_outrank(result, writes[number]) for number in losers):
        fits |= {"rank"}
    how = "won"
    if all(map(is_ordered_text, writes.values())):
        how = _extreme([*writes.values(), *[prior] * bool(prior and isinstance(prior, str))], result)
    elif isinstance(result, dict) and (keyed := _lost_member(prior, writes, result)):
        how = keyed.how
    return _Loss(how, winners[-1], fits)


def _lost_member(prior: Any, writes: dict[int, Any], result: Any) -> _Loss | None:
    """Each key may have a rule of its own, such as max for one and min for another."""
    members, before = {number: _members(write) for number, write in writes.items()}, _members(prior)
    losses = []
    for key, value in _members(result).items():
        rivals = {number: each[key] for number, each in members.items() if key in each}
        if found := _loss(before.get(key), rivals, value):
            may_rank = any(_differ_in_rank(value, rival) for rival in rivals.values())
            how = "won" if value == before.get(key) else found.how  # a copy of the old value may have undone a change
            losses.append(_Loss(how, found.winner, found.fits & _BY_ORDER | ({"rank"} if may_rank else set())))
    if not losses:
        return None
    how = losses[0].how if len({each.how for each in losses}) == 1 else "won"
    return _Loss(how, losses[0].winner, frozenset.intersection(*(each.fits for each in losses)))


def _lost_number(prior: float | None, writes: dict[int, float], result: float) -> _Loss | None:
    numbers = list(writes.values())
    winners = [number for number, write in writes.items() if write == result]
    losers = [number for number, write in writes.items() if write not in (result, prior)]
    if not (winners and losers) or math.isclose((prior or 0) + sum(numbers), result):
        return None
    how = _extreme(numbers if prior is None else [prior, *numbers], result)
    may_rank = how == "won" and not prior and result in (min(numbers), max(numbers))  # 0 may stand for no value
    return _Loss(how, winners[-1], _fits(prior, result, winners, losers) | ({"rank"} if may_rank else set()))


def _extreme(rivals: list[Any], result: Any) -> str:
    return {min(rivals): "smallest_won", max(rivals): "largest_won"}.get(result, "won")


def _fits(prior: Any, result: Any, winners: list[int], losers: list[int]) -> frozenset[str]:
    is_first, is_last = winners[0] < losers[0] or result == prior, winners[-1] > losers[-1]
    may_rank = bool(prior) and is_first  # the old value stayed, or it gave way to a write that was not the last
    return frozenset(["first"] * is_first + ["last"] * is_last + ["rank"] * may_rank)


def may_outrank(kept: Any, dropped: Any) -> bool:
    """Whether they show what a reducer could have chosen by: length, common items, a number, a date or a label."""
    if kept is not None and type(kept) is not type(dropped):
        return True  # one may be a command to the reducer, such as "clear"
    if isinstance(kept, str | list) and len(kept) > len(dropped):
        return True
    if isinstance(kept, list) and all(item in dropped for item in kept):
        return True
    return _differ_in_rank(kept, dropped)


def _differ_in_rank(one: Any, other: Any, *, by_label: bool = True) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return any(_differ_in_rank(one[key], other[key], by_label=by_label) for key in one.keys() & other.keys())
    if isinstance(one, list) and isinstance(other, list):
        # A label may lead a pair such as ("high", reason). Further on, words are a list's content.
        pairs = enumerate(zip(one, other, strict=False))
        return any(_differ_in_rank(*pair, by_label=by_label and place == 0) for place, pair in pairs)
    return one != other and all(
        isinstance(each, int | float) or is_ordered_text(each) or (by_label and _is_label(each))
        for each in (one, other)
    )


def is_ordered_text(value: Any) -> bool:
    return isinstance(value, str) and _ORDERED_TEXT.match(value) is not None


def _is_label(value: Any) -> bool:
    """Such as `low` or `needs review`, which a reducer may rank in any order."""
    return isinstance(value, str) and len(value) <= _LABEL_LENGTH and len(value.split()) <= _LABEL_WORDS


def _members(value: Any) -> dict[Any, Any]:
    """Of an object, or of a list whose items have ids, as messages do."""
    if isinstance(value, list):
        counts = Counter(item["id"] for item in value if _has_id(item))  # a list that keeps both lost neither
        return {item["id"]: item for item in value if _has_id(item) and counts[item["id"]] == 1}
    return value if isinstance(value, dict) else {}


def _has_id(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("id"), str | int)
