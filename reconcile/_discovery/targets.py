"""Which tools have side effects, and which source holds them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, median

from reconcile._discovery import words
from reconcile._discovery.evidence import Call, Evidence, Group
from reconcile._discovery.gathering import have_one_shape, merge
from reconcile._discovery.guess import of
from reconcile._discovery.joins import (
    Agreement,
    Join,
    Pairs,
    align,
    around,
    gap,
    in_urls,
    is_equal,
    joins,
    with_respelt,
)
from reconcile._discovery.table import Row, Table

_WINDOW = (-120, 900)  # a target's clock may be behind, and its record may come late
_JITTER = 0.05


@dataclass
class Claim:
    """A tool's claim to have made a group's rows."""

    tool: str
    group: Group
    effects: Pairs
    """By call."""
    why: str
    returned: Join | None = None
    fields: dict[str, Agreement] = field(default_factory=dict)
    """By argument."""

    @cached_property
    def urls(self) -> dict[str, Agreement]:
        """By argument, for those that the rows hold only as the end of a URL."""
        found = in_urls(self.effects, self.group.table)
        return {name: url for name, url in found.items() if name and name not in self.fields}

    @property
    def inside(self) -> float:
        return fmean(abs(gap(*pair)) <= _JITTER for pair in self.effects.items())

    @property
    def comes_first(self) -> bool:
        """Whether its rows are older than their calls, as a queue's are, and a target's whose clock is behind."""
        return not self.returned and fmean(gap(*pair) < 0 for pair in self.effects.items()) >= 0.9

    @property
    def strength(self) -> tuple[object, ...]:
        kinship = sum(word[:5] in f"{self.group.name} {self.group.files[0]}".lower() for word in _nouns(self.tool))
        return (
            *(self.returned is not None, not reads(self.tool), bool(self.fields), round(self.inside, 1)),
            *(len(self.fields), kinship, writes(self.tool), len(self.effects), bool(self.group.given)),
        )


def reads(tool: str) -> bool:
    """By its first verb: `get_order` and `order_status` read, and `create_check` does not."""
    verbs = [word for word in words.words_of(tool).split("_") if word in words.READS or word in words.WRITES]
    return bool(verbs) and (verbs[0] in words.READS or (verbs[0] in words.NOUNS and verbs[-1] in words.READS))


def writes(tool: str) -> bool:
    return tool in words.WRITES and not reads(tool) and tool != "submit.__call__"  # DSPy's final answer


def _nouns(tool: str) -> list[str]:
    return [word.removeprefix("e") for word in words.words_of(tool).split("_") if len(word) > 2]


def find_targets(evidence: Evidence) -> dict[str, Claim]:
    """The strongest claims win. A tool that only looks at what another one made explains no row of its own."""
    groups = [
        each for each in evidence.having("effects", "messages", "tasks", "events", None) if "effects" in each.roles
    ]
    claims = [
        claim
        for tool, calls in evidence.calls.items()
        for group in groups
        for claim in _claims(tool, calls, group)
        if _is_credible(claim, calls, evidence)
    ]
    won: dict[str, Claim] = {}
    taken: set[Row] = set()
    for claim in sorted(claims, key=lambda claim: claim.strength, reverse=True):
        rows, first = set(claim.effects.values()), won.get(claim.tool)
        if len(rows & taken) > len(rows) / 2 or claim.group not in evidence.groups:
            continue
        if first is None:
            won[claim.tool], claim.group.role = claim, "effects"
            if claim.returned:
                claim.group.learn("effect_id", claim.returned.right, f"{claim.tool} returns it")
        elif _is_the_rest(claim, first, won):
            merge(first.group, claim.group)
            evidence.groups.remove(claim.group)
            first.group.table = Table([*first.group.table.rows, *claim.group.table.rows])
            first.effects |= claim.effects
        else:
            continue
        taken |= rows
    return {tool: won[tool] for tool in evidence.calls if tool in won}


def _is_the_rest(claim: Claim, first: Claim, won: dict[str, Claim]) -> bool:
    """An export in several files, under names that do not show it."""
    if any(claim.group is each.group for each in won.values()):
        return False
    return have_one_shape(first.group, claim.group) and bool(claim.returned) == bool(first.returned)


def _claims(tool: str, calls: list[Call], group: Group) -> Iterator[Claim]:
    table = group.table
    if not any(row.start for row in table.rows):
        return
    # A result may repeat an argument, and that is no id made by the target.
    results = {Row(_without(call.result, call), call.start, call.end): call for call in calls}
    returned = Table(results)
    own, is_given = group.column("effect_id"), "effect_id" in group.given
    ids = [each for each in group.ids("effect_id") if is_given or each is own or each.variety > 0.99]
    found = joins(returned, [each for each in returned if each.is_code and each.variety > 0.3], table, ids, _WINDOW)
    if by_id := [join for join in found if join.is_telling]:
        join = max(by_id, key=lambda join: (round(join.steady, 1), len(join.pairs), join.right is own))
        effects, fields = align({results[row]: [other] for row, other in join.pairs.items()}, table, is_equal)
        yield Claim(
            tool, group, effects, "return the id of one of its rows", join, with_respelt(fields, effects, table)
        )
        return
    arguments = Table(calls)
    anchors = [join for join in joins(arguments, arguments, table, table, _WINDOW) if join.is_telling]
    if anchors:
        join = max(anchors, key=lambda join: len({row.value(join.left.name) for row in join.near}))
        near = {row: [o for o in rows if abs(gap(row, o) - gap(row, rows[0])) < 5] for row, rows in join.near.items()}
        effects, fields = align(near, table, is_equal)
        if any(len(arguments.fields[name].counts) > 1 or len(calls) < 5 for name in fields if name in arguments.fields):
            why = "have a row with their values at about their time"
            yield Claim(tool, group, effects, why, None, with_respelt(fields, effects, table))
    elif not arguments.fields:
        during: Pairs = {call: rows[0] for call in calls if (rows := around(call, table.rows, (-_JITTER, _JITTER)))}
        if during and len(during) >= 0.6 * _count_slow(calls, median(call.end - call.start for call in during)):
            yield Claim(tool, group, during, "have a row written while they ran")


def _count_slow(calls: list[Call], usual_seconds: float) -> int:
    """A call that only paused for an approval is over at once."""
    return sum(20 * (call.end - call.start) >= usual_seconds for call in calls)


def _without(result: Row, call: Call) -> dict[str, list[str]]:
    given = {value for values in call.cells.values() for value in values if not value.isdigit() or len(value) > 3}
    return {name: values for name, values in result.cells.items() if values[0] not in given}


def _is_credible(claim: Claim, calls: list[Call], evidence: Evidence) -> bool:
    if len(claim.effects) < 0.1 * min(len(calls), len(claim.group.table.rows)):
        return False
    if reads(claim.tool):
        return claim.returned is not None and claim.inside >= 0.8 and claim.group.role in ("effects", None)
    own = claim.group.columns.get("effect_id", "")
    if claim.comes_first and (own in words.REQUEST_ID or own in words.JOB_ID) and _return_ids(calls):
        return False  # a worker's log of the jobs that it took
    if claim.comes_first and _is_named_by_traces(claim.group, evidence, words.USUAL_KEY):
        return False
    if not (claim.returned or claim.fields or writes(claim.tool)) and _may_be_chance(claim):
        return False
    if claim.returned or (claim.group.role == "effects" and writes(claim.tool)):
        return True
    # A queue holds the arguments too, but from before the call began.
    if claim.group.role in ("messages", "tasks", "events") or (
        claim.group.role is None and _is_named_by_traces(claim.group, evidence)
    ):
        return bool(claim.fields) and fmean(row.start >= call.start for call, row in claim.effects.items()) >= 0.9
    return claim.inside >= 0.6


def _may_be_chance(claim: Claim) -> bool:
    """A long call, such as a sub-agent's, has a row of any busy table inside it, and so has the time beside it."""
    beside = [
        Row({}, call.start + shift, call.end + shift)
        for call in claim.effects
        for length in [call.end - call.start + 2 * _JITTER]
        for shift in (-length, length)
    ]
    return fmean(bool(around(each, claim.group.table.rows, (-_JITTER, _JITTER))) for each in beside) >= 0.5


def _return_ids(calls: list[Call]) -> bool:
    results = Table([Row(_without(call.result, call)) for call in calls])
    return any(each.name in words.ID and each.is_code and each.filled >= 0.5 and each.variety > 0.9 for each in results)


def _is_named_by_traces(group: Group, evidence: Evidence, key: str | None = None) -> bool:
    """As a queue is, whose message ids the traces carry, under any key or one."""
    own = group.column("effect_id")
    keys = [each for traces in evidence.having("traces") for each in traces.table if each.variety > 0.5]
    return own is not None and any(
        each.share(own.counts.__contains__) >= 0.8 for each in keys if key in (None, each.name)
    )


def support(claim: Claim, calls: list[Call]) -> str:
    return f"{of(len(claim.effects), len(calls), 'calls')} {claim.why}"
