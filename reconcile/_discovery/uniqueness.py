"""Whether `match` names one operation for ever. A wrong yes accuses rightful repeats, so it takes evidence."""

from statistics import fmean

from reconcile._diagnosis.words import counted
from reconcile._discovery import words
from reconcile._discovery.evidence import Call
from reconcile._discovery.guess import Guess, of
from reconcile._discovery.joins import gap, is_among
from reconcile._discovery.operations import Operations, words_in
from reconcile._discovery.table import Field, Row
from reconcile._errors import listed

_BURST = 3600
"""Faults repeat an operation within this many seconds. People mostly take longer."""
_ENOUGH = 20
_NEAR = 120

_Key = tuple[str | None, ...]


def guess_unique(found: Operations, proven: list[Operations]) -> Guess:
    """`proven` are the tools that are unique by a reference of their own."""
    parent = next((each for each in proven if each is not found and _quotes(found, each.reference)), None)
    reference = found.reference or (parent and parent.reference)
    if not reference:
        return Guess(
            "unique", False, "no value names one piece of business, so another request may rightly repeat these"
        )
    name, keys, count_shared = reference.name, _keys(found), _count_shared(found)
    times = [[row.start for row in rows] for rows in keys.values() if rows]
    count_repeated = sum(len(each) > 1 for each in times)
    count_late = sum(max(each) - min(each) > _BURST for each in times)
    end = max(map(max, times), default=0)
    count_watched = sum(end - min(each) > _BURST for each in times)  # only these had the time to come again
    disputed = _disputed(found, keys)
    if parent and not found.reference:  # a receipt is sent once if its order is charged once
        # A comment's webhook has its issue's title, and an issue takes many comments.
        is_reply = found.target is not None and any(kind in words.REPLY for kind in found.target.kinds)
        may_repeat = is_reply or count_shared > _count_shared(parent)
    else:
        is_once = found.tool in words.ONCE and len(found.match) == 1
        may_repeat = found.tool in words.REPEATABLE or (count_shared > 0 and not is_once)
    question = (
        f"Is {found.tool} done only once for each {name}, even if someone asks again?"
        f" {_at_stake(found, disputed, count_repeated)}"
    )
    if kinds := _kinds(found, keys):
        why = f"its rows are of several kinds ({listed(kinds, 5)})"
        doubt = f"Does {found.tool} make all of {listed(kinds, 5)}? Keep one kind with where before you set unique."
        return Guess("unique", False, why, doubt)
    if len(keys) < _ENOUGH:
        objection = f"{counted(len(keys), 'value')} of {name} cannot show that each is used only once"
    elif count_late > 0.02 * count_watched:
        objection = f"{of(count_late, count_watched, f'the values of {name}')} come again over an hour later"
    elif count_repeated > 0.6 * len(keys) or count_shared > 0.2 * len(keys):
        objection = f"too many values of {name} repeat"
    elif may_repeat:
        objection = f"another request may rightly do this for the same {name}"
    else:
        if count_watched < _ENOUGH:
            why = f"most of {len(keys):,} values occur once; the evidence is too short to show later repeats"
        else:
            values = f"{count_watched:,} values"
            why = f"{of(count_watched - count_late, count_watched, values)} never come again an hour later"
        doubt = f"{question} If not, set unique = false, or rightful repeats are accused."
        return Guess("unique", True, f"{name} is a reference, and {why}", doubt)
    return Guess("unique", False, objection, f"{question} If so, set unique = true, or duplicates are missed.")


def _kinds(found: Operations, keys: dict[_Key, list[Row]]) -> list[str]:
    """Those that `match` does not tell apart, as an order's charge and its refund, or an issue and its comment."""
    if (target := found.target) is None:
        return []
    if len(target.kinds) > 1:
        return sorted(target.kinds)
    names = [each.name for each in target.table if target.is_plain and each.name in words.RECORD_KIND]
    seen = ({row.value(name) or "" for row in rows} - {""} for name in names for rows in keys.values())
    mixed = {kind for kinds in seen if len(kinds) > 1 for kind in kinds}
    return sorted(mixed) if any(kind in words.STEP for kind in mixed) else []


def _disputed(found: Operations, keys: dict[_Key, list[Row]]) -> list[Call]:
    """A call of each repeated operation that is a duplicate only if the tool is unique."""
    bundles = found.bundles(map(found.table.fields.__getitem__, found.match), within_request=False)
    return [
        calls[0]
        for calls in bundles
        for rows in [keys[tuple(map(calls[0].value, found.match))]]
        if len(rows) > 1 and (_has_uncalled(calls, rows) or (len(calls) > 1 and _may_be_several(found, calls)))
    ]


def _has_uncalled(calls: list[Call], rows: list[Row]) -> bool:
    """Whether some rows came with a call and others far from any, as a person's do."""
    return len({any(abs(gap(call, row)) <= _NEAR for call in calls[:_ENOUGH]) for row in rows[:_ENOUGH]}) > 1


def _may_be_several(found: Operations, calls: list[Call]) -> bool:
    """Whether equal calls may be of several requests."""
    asks = found.asks
    fields = {name: asks.fields[name].field for name in found.match if name in asks.fields}
    requests = {found.requests[call] for call in calls if call in asks.messages} | {
        asks.request_of(message)
        for call in calls
        for message in asks.candidates.get(call, ())
        if fields and all(is_among(call, name, message, field) for name, field in fields.items())
    }
    return len(requests or {found.requests[call] or call for call in calls}) > 1


def _at_stake(found: Operations, disputed: list[Call], count_repeated: int) -> str:
    among = "" if found.target is None or found.target.is_whole else " in the sample"
    if not disputed:
        return f"No case{among} hangs on the answer so far."
    values = [call.value(found.reference.name) or "" for call in disputed] if found.reference else []
    return (
        f"{counted(len(disputed), 'case hangs', 'cases hang')} on the answer{among}"
        f"{f' ({listed(values, 5)})' if values else ''}, where a rightful repeat and a double click look alike;"
        f" in all, {counted(count_repeated, 'value occurs', 'values occur')} more than once."
    )


def _quotes(found: Operations, reference: Field | None) -> bool:
    """Whether a text names the reference. A canned text names nothing."""
    texts = [each for each in found.table if each.name in found.match and each.is_text]
    return reference is not None and any(
        fmean(not reference.counts.keys().isdisjoint(words_in(value)) for value in text.counts) >= 0.8
        for text in texts
        # The sample may lack a text's reference, so any number passes for one.
        if all(any(map(str.isdigit, value)) for value, count in text.counts.items() if count > 1)
    )


def _count_shared(found: Operations) -> int:
    """How many operations were asked for by more than one request."""
    bundles = found.bundles(map(found.table.fields.__getitem__, found.match), within_request=False)
    return sum(len({found.requests[call] for call in calls if call in found.asks.messages}) > 1 for calls in bundles)


def _keys(found: Operations) -> dict[_Key, list[Row]]:
    """The rows of each operation in the sample: the target's where there is one, since it has them all."""
    keys: dict[_Key, list[Row]] = {tuple(map(call.value, found.match)): [] for call in found.table.rows}
    target, own = found.target, found.target and found.target.column("effect_id")
    if own and own.name in found.match.values():  # as an id, it would fold every repeat away
        own = None
    rows, names = (target.table.rows, found.match.values()) if target else (found.table.rows, found.match.keys())
    for row in {row.value(own.name) if own else row: row for row in rows}.values():
        keys.get(tuple(map(row.value, names)), []).append(row)
    return keys
