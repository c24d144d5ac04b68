"""One section of the configuration for each tool with a side effect."""

from collections.abc import Iterator

from reconcile._discovery import words
from reconcile._discovery.asks import find_asks, find_request_id, guess_expects
from reconcile._discovery.evidence import Call, Evidence, Group
from reconcile._discovery.guess import Guess, Section, of
from reconcile._discovery.operations import Operations
from reconcile._discovery.stand_ins import stand_ins
from reconcile._discovery.table import Table
from reconcile._discovery.targets import Claim, reads, support, writes
from reconcile._discovery.uniqueness import guess_unique
from reconcile._errors import listed


def tool_sections(evidence: Evidence, claims: dict[str, Claim]) -> list[Section]:
    calls = [call for some in evidence.calls.values() for call in some]
    arguments = {value for call in calls for values in call.cells.values() for value in values}
    codes = {value for value in arguments if len(value) >= 4 and " " not in value and not value.isalpha()}
    found = [_operations(*each, claims.get(each[0]), evidence, codes) for each in _tools(evidence, claims)]
    for group in evidence.having("messages"):
        find_request_id(group, [each.asks for each in found], arguments)
    proven = [each for each in found if each.reference and guess_unique(each, []).value]
    return [
        Section("tools", each.tool, list(_guesses(each, claims.get(each.tool), proven, evidence))) for each in found
    ]


def _tools(evidence: Evidence, claims: dict[str, Claim]) -> list[tuple[str, Group | None]]:
    """Each tool with its target. With no log of calls, a target's own name stands for its tool."""
    if not evidence.calls:
        return [(group.name, group) for group in evidence.having("effects")]
    delegators = {call.delegator for tool in claims for call in evidence.calls[tool]}
    # An MCP server records a call under its short name.
    passive = delegators | {tool.split("__", 2)[-1] for tool in claims if tool.startswith("mcp__")}
    own = [tool for tool, calls in evidence.calls.items() if tool not in passive and not _hands_off(tool, calls)]
    tools = [tool for tool in evidence.calls if tool in claims or (tool in own and writes(tool))]
    tools = tools or [tool for tool in evidence.calls if not reads(tool)]
    return [(tool, claims[tool].group if tool in claims else None) for tool in tools]


def _hands_off(tool: str, calls: list[Call]) -> bool:
    """To another agent. A transfer to an account has an amount."""
    return tool in words.HANDOFF and all(name in words.BRIEF for call in calls for name in call.cells)


def _operations(
    tool: str, target: Group | None, claim: Claim | None, evidence: Evidence, codes: set[str]
) -> Operations:
    calls = evidence.calls.get(tool, [])
    if target and not (claim and claim.fields):
        calls, fields = stand_ins(target, evidence)
        asks = find_asks(calls, evidence)
        return Operations(tool, calls, fields, dict(zip(calls, target.table.rows, strict=True)), target, asks, codes)
    if claim:
        fields = {name: each.field for name, each in claim.fields.items()}
    else:
        fields = {each.name: each.name for each in Table(calls)}
    if "" in fields:  # a tool of one argument may be logged with the bare value
        name = words.leaf_of(fields[""]) or "value"
        fields[name] = fields.pop("") or name
        if claim:
            claim.fields[name] = claim.fields.pop("")
        for call in calls:
            call.cells = {key or name: values for key, values in call.cells.items()}
    return Operations(tool, calls, fields, claim.effects if claim else {}, target, find_asks(calls, evidence), codes)


def _guesses(found: Operations, claim: Claim | None, proven: list[Operations], evidence: Evidence) -> Iterator[Guess]:
    calls = evidence.calls.get(found.tool, [])
    yield _effects(found.target, claim, calls)
    yield _match(found, claim, calls, evidence)
    if found.match:
        yield guess_unique(found, proven)
    if claim and claim.returned and claim.returned.left.name:
        count = sum(claim.returned.left.name in call.result.cells for call in calls)
        why = f"it is an effect's id in {of(len(claim.effects), count, 'the results')} that have it"
        yield Guess("returns", claim.returned.left.name, why)
    if found.target and found.match:
        yield from guess_expects(found.match, found.calls, found.asks, found.target, evidence)


def _effects(target: Group | None, claim: Claim | None, calls: list[Call]) -> Guess:
    if claim:
        doubt = None if claim.returned or claim.fields else "Only times link this tool to its source. Is it the one?"
        if claim.comes_first and claim.group.is_plain:
            doubt = (
                f"Is {claim.group.name} the target's own record? Its rows come before the calls. If it is a queue or"
                " the agent's log, put the target's export in its place, or duplicates are missed."
            )
        return Guess("effects", claim.group.name, support(claim, calls), doubt)
    if target:
        doubt = "No calls were found, so the tool is named after its source. Rename it when you add traces."
        return Guess("effects", target.name, "the target's own record", doubt)
    doubt = "Add its target's export, or nothing can be confirmed. If it only reads, delete its table."
    return Guess("effects", "NAME", "it seems to write, and no file holds its effects", doubt, is_applied=False)


def _match(found: Operations, claim: Claim | None, calls: list[Call], evidence: Evidence) -> Guess:
    match, left_out = found.choice
    doubt: str | None = None
    if not match:
        doubt = "Name the arguments that say which operation this is, and have the agent log them."
        return Guess("match", {"operation_id": "operation_id"}, "a placeholder, as no values were found", doubt)
    if claim and claim.fields:
        why = "; ".join(
            f"{name} = {field} for {of(claim.fields[name].share, 1, 'linked calls')}" for name, field in match.items()
        )
        doubts = [*_confusion_doubt(found), *_url_doubts(found, claim), *_recipient_doubts(found)]
        doubt = " ".join(doubts) or None
    elif found.target:
        doubt = "Do these values say which operation a row is?"
        if len(kinds := sorted(found.target.kinds)) > 1:
            doubt += f" The rows are of several kinds ({listed(kinds, 5)}): give each a source with where, and a tool."
        if (reference := found.reference) and reference.variety == 1:
            doubt += (
                f" No {reference.name} occurs twice. If work that is done again gets a new one, no duplicate can ever"
                " show: match on who got what instead, and set unique = false."
            )
        if any(call.cells for call in calls):
            lack = "no argument is in its rows"
        elif loose := _loose_columns(found.target, evidence):
            lack = f"the log has {listed(loose)}, but no column of arguments"
            doubt += (
                " To link calls by value, log their arguments as JSON in one column. If match has one value, the"
                f' log\'s columns may name it instead, as in arguments = "{loose[0]}".'
            )
        else:
            lack = "no arguments were logged"
        why = f"from the target's columns, as {lack}"
        if unused := _unused(found, found.target):
            left_out = left_out | {", ".join(unused): "not taken for an argument"}
    else:
        why = "from its arguments alone"
    if left_out:
        why += ". Left out: " + ", ".join(f"{name} ({reason})" for name, reason in left_out.items())
    return Guess("match", match, why, doubt)


def _confusion_doubt(found: Operations) -> Iterator[str]:
    if not (confused := found.confused()):
        return
    advice = "add it to match"
    if not found.fields.keys() >= set(confused):
        advice = (
            "give the target's export a field with that value, and add it to match. If you cannot, add it to match"
            " and keep no other key of this tool: the audit then counts calls, and confirms nothing"
        )
    yield (
        f"Some calls of one request differ only in {listed(confused)}, and will be called duplicates. If they are"
        f" different operations, {advice}."
    )


def _url_doubts(found: Operations, claim: Claim) -> Iterator[str]:
    """A URL is no value for `match`: it equals no argument, and the rest of it may be new for each effect."""
    for name, url in claim.urls.items():
        if not found.reference and len(found.table.fields[name].counts) > 1:
            yield (
                f"Is the same call for another {name} another operation? Give the export a field with only the end of"
                f" {url.field}, and match {name} on that, or it is called a duplicate."
            )


def _recipient_doubts(found: Operations) -> Iterator[str]:
    for name in found.fields:
        if found.reference and name not in found.match and words.leaf_of(name) in words.RECIPIENT:
            yield (
                f"Is the same {found.reference.name} with another {name} another operation? If so, add {name} to match,"
                " or it is called a duplicate. In match, a value that is reworded or blank hides a duplicate."
            )


def _unused(found: Operations, target: Group) -> list[str]:
    """The fields that no stand-in has. A provider nests hundreds, so a column that is wholly unused is named once."""
    used = {*found.fields.values(), *map(target.columns.get, ("effect_id", "time"))}
    tops = {each.top for each in target.table if each.name in used}
    names = (each.name if each.top in tops else each.top for each in target.table if each.name not in used)
    return sorted(set(names), key=lambda name: (name not in words.REFERENCE, name))


def _loose_columns(target: Group, evidence: Evidence) -> list[str]:
    """The columns of a log of calls that the target has too. The audit reads arguments from one column only."""
    theirs = {words.leaf_of(each.name): each for each in target.table}
    return [
        each.name
        for log in evidence.having("calls")
        for taken in [log.columns.values()]
        for each in log.table
        if each.name not in taken and not each.is_time and words.leaf_of(each.name) not in words.ROW_NUMBER
        if (other := theirs.get(words.leaf_of(each.name))) and not other.counts.keys().isdisjoint(each.counts)
    ]
