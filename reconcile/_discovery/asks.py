"""What messages ask for: which arguments they hold, which of them are one request, and `expects`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from statistics import fmean, median

from reconcile._diagnosis.words import counted
from reconcile._discovery import words
from reconcile._discovery.evidence import Call, Evidence, Group
from reconcile._discovery.guess import Guess, of
from reconcile._discovery.joins import Agreement, Pairs, align, is_among, joins
from reconcile._discovery.queue import BEFORE
from reconcile._discovery.table import Field, Row, Table


@dataclass
class Asks:
    """The messages behind one tool's calls."""

    group: Group | None = None
    messages: Pairs = field(default_factory=dict)
    """By call."""
    fields: dict[str, Agreement] = field(default_factory=dict)
    """By argument."""
    candidates: dict[Row, list[Row]] = field(default_factory=dict)
    """By call: several where only values link it, and several messages have them."""

    def request_of(self, message: Row) -> str | None:
        return next(filter(None, map(message.value, self._ids)), None)

    @cached_property
    def _ids(self) -> list[str]:
        return [
            found.name for name in ("request_id", "message_id") if self.group and (found := self.group.column(name))
        ]


def find_asks(calls: list[Call], evidence: Evidence) -> Asks:
    made = {value for each in evidence.having("effects") if (ids := each.column("effect_id")) for value in ids.counts}
    made -= {value for call in calls for values in call.cells.values() for value in values}
    found = [_asks(calls, group, made) for group in evidence.having("messages") or evidence.having("tasks")]
    return max(found, key=lambda asks: (len(asks.messages), len(asks.fields)), default=Asks())


def _asks(calls: list[Call], group: Group, made: set[str]) -> Asks:
    table, own = group.table, group.column("message_id")
    # A job's result, written afterwards, lists what was done and not what was asked.
    results = {each.top for each in table if each.depth and each.variety > 0.5 and each.share(made.__contains__) > 0.9}
    fields = [each for each in table if each.top not in words.RESULT and each.top not in results]
    index = table.index(own.name) if own else {}
    near: dict[Row, list[Row]] = {call: index[call.message_id][:1] for call in calls if call.message_id in index}
    if len(near) < 0.3 * len(calls):
        arguments = Table(calls)
        anchors = [join for join in joins(arguments, arguments, table, fields, (BEFORE[0], 5)) if join.is_telling]
        if join := max(anchors, key=lambda join: len({row.value(join.left.name) for row in join.near}), default=None):
            near = join.near
    return Asks(group, *align(near, fields, is_among), near)


def find_request_id(group: Group, all_asks: list[Asks], arguments: set[str]) -> None:
    """Under any name, it is the id that only messages with one content share, and that no tool is given."""
    if "request_id" in {*group.given, *group.columns}:
        return
    asked = [each.field for asks in all_asks if asks.group is group for each in asks.fields.values()]
    asked = asked or [each.name for each in group.table if each.is_text]
    ids = [
        each
        for each in group.ids("request_id")
        if each.name not in (*asked, *group.columns.values()) and each.depth <= 1 and each.variety >= 0.5
        if (each.name not in words.PARTY or each.name in words.TOKEN)
        and each.name not in words.AMOUNT
        and each.top not in words.RESULT
        if each.share(arguments.__contains__) < 0.1 and each.is_like(r"(?=.*\d)[^@]{6,}")
    ]
    for each in sorted(ids, key=lambda each: each.variety) if asked else ():
        twins = [rows for rows in group.table.index(each.name).values() if len(rows) > 1]
        if not twins and not each.depth and each.is_like(rf"{words.UUID}|(?i:req).+"):
            group.learn("request_id", each, "by its form; no two messages share one")
            return
        are_alike = all(len({tuple(map(row.value, asked)) for row in rows}) == 1 for rows in twins)
        if twins and are_alike and median(rows[-1].start - rows[0].start for rows in twins) < 3600:
            why = f"messages that share one ask for the same ({counted(len(twins), 'such request')})"
            group.learn("request_id", each, why)
            return


def requests_of(calls: list[Call], asks: Asks) -> dict[Call, object]:
    """For each call, the most that is known of its request. None stands for no request."""
    return {
        call: asks.request_of(asks.messages[call]) if call in asks.messages else call.message_id or call.run
        for call in calls
    }


def guess_expects(
    match: dict[str, str], calls: list[Call], asks: Asks, target: Group, evidence: Evidence
) -> Iterator[Guess]:
    fields = {name: asks.fields[name].field for name in match if name in asks.fields and asks.fields[name].share >= 0.9}
    lists = [name.rpartition("[]")[0] for name in fields.values() if "[]" in name]
    fields = {name: each for name, each in fields.items() if "[]" not in name}
    fields = {name: each for name, each in fields.items() if each.rpartition("[]")[0] in ("", *lists[:1])}
    group = asks.group
    if group is None or not any(_is_specific(group.table.fields[each]) for each in fields.values()):
        return
    done = {tuple(map(call.value, fields)) for call in calls}
    done |= {tuple(row.value(match[name]) for name in fields) for row in target.table.rows}
    met = {
        message: [each in done for each in wanted]
        for message in _observed(group, target, calls, evidence)
        if (wanted := _operations(message, list(fields.values())))
    }
    if not met:
        return
    count, count_met = sum(map(len, met.values())), sum(map(sum, met.values()))
    why = f"{of(count_met, count, 'the operations')} asked for in {group.name} were tried"
    if condition := _condition(met, group, list(fields.values())):
        yield Guess("expects", fields, f"{why}, and it depends on {condition}", is_applied=False)
    elif count_met < count and all(name in words.PARTY or each in words.PARTY for name, each in fields.items()):
        yield Guess("expects", fields, f"{why}, but to name a person is not to ask for this", is_applied=False)
    elif count_met < 0.7 * count or fmean(map(any, met.values())) < 0.85:
        yield Guess("expects", fields, f"only {why}", is_applied=False)
    else:
        may_wait = {"due_time", "cancelled"} & group.columns.keys()
        doubt = (
            f"Does every message ask for these? {count - count_met:,} of {counted(count, 'operation')} had no call and"
            " no effect, and the audit will call such ones missing"
            + (", unless they are not yet due or were cancelled." if may_wait else ".")
        )
        yield Guess("expects", fields, why, doubt if count_met < count else None)
        yield from _worth(fields, calls, asks, group, target, match)


def _is_specific(each: Field) -> bool:
    return len(each.counts) > 1 and (not each.is_number or each.variety > 0.5)


def _operations(message: Row, fields: list[str]) -> list[tuple[str | None, ...]]:
    listed = [name for name in fields if "[]" in name]
    elements = zip_longest(*(message.cells.get(name, ()) for name in listed)) if listed else [()]
    found = [
        tuple(element[listed.index(name)] if name in listed else message.value(name) for name in fields)
        for element in elements
    ]
    return [each for each in found if None not in each]


def _observed(group: Group, target: Group, calls: list[Call], evidence: Evidence) -> list[Row]:
    """The messages whose work would be in the sample, had it been done."""
    logs, own = evidence.having("traces", "calls"), group.column("message_id")
    if not all(each.is_whole for each in logs):
        traced = {value for each in logs if (key := each.column("message_id")) for value in key.counts}
        if evidence.having("calls"):
            traced = {call.message_id for some in evidence.calls.values() for call in some if call.message_id}
        if rows := [row for row in group.table.rows if own and row.value(own.name) in traced]:
            return rows
    if not target.is_whole and not (logs and all(each.is_whole for each in logs)):
        return []
    rows = [*calls, *target.table.rows]
    first, last = min(row.start for row in rows), max(row.end for row in rows)
    return [row for row in group.table.rows if first - 60 <= row.end and row.start <= last]


def _condition(met: dict[Row, list[bool]], group: Group, fields: list[str]) -> str | None:
    """A field such as `notify` or `type`, under one of whose values the tool is never called."""
    holder = fields[0].partition(".")[0] if "." in fields[0] else ""
    for each in group.table:
        is_outcome = each.name in words.STATUS or each.name in words.ERROR or "attempt" in each.name.lower()
        if len(each.counts) > 12 or not each.name.startswith(holder) or (is_outcome and not holder):
            continue
        by_value = defaultdict(list)
        for message, flags in met.items():
            by_value[message.value(each.name)].append(any(flags))
        count_explained = sum(len(flags) for flags in by_value.values() if len(flags) >= 2 and not any(flags))
        if len(by_value) > 1 and count_explained > sum(not any(flags) for flags in met.values()) / 2:
            return each.name
    return None


def _worth(
    expects: dict[str, str], calls: list[Call], asks: Asks, group: Group, target: Group, match: dict[str, str]
) -> Iterator[Guess]:
    """The fields of the message that hold the amount and the currency of its effects."""
    money = {name: found.name for name in ("amount", "currency") if (found := target.column(name))}
    effects = {tuple(map(row.value, match.values())): row for row in target.table.rows}
    near = {}
    for call in calls:
        if call in asks.messages and (effect := effects.get(tuple(map(call.value, match)))):
            cells = {name: [value] for name, column in money.items() if (value := effect.value(column))}
            message = asks.messages[call]
            lowered = {name: [value.lower() for value in values] for name, values in message.cells.items()}
            near[Row({name: [values[0].lower()] for name, values in cells.items()})] = [Row(lowered)]
    # An amount outside the list of operations would be that of them all.
    scope = max((each.rpartition("[]")[0] for each in expects.values()), key=len)
    fields = [
        each
        for each in group.table
        if each.name.rpartition("[]")[0] == scope or not (each.is_list or each.is_number)
        if each.name not in words.MINOR
    ]
    agreeing = align(near, fields, is_among)[1]
    if "amount" in agreeing:
        why = f"it is the amount of {of(agreeing['amount'].share, 1, 'effects')}"
        yield Guess("worth", {name: agreeing[name].field for name in money if name in agreeing}, why)
