"""One section of the configuration for each source."""

import re
from collections.abc import Collection, Iterator

from reconcile._diagnosis.words import counted
from reconcile._discovery import words
from reconcile._discovery.evidence import Group
from reconcile._discovery.folder import family_of, patterns_for
from reconcile._discovery.guess import Guess, Section
from reconcile._discovery.table import Field, Row
from reconcile._errors import listed
from reconcile._schema import CANCELLED, FAILED, MAPPED_ONLY, plain_name

_MOST_KINDS = 20
_ROWS = {
    "messages": "a queue entry",
    "tasks": "a delivery to a worker",
    "traces": "a span",
    "calls": "a tool call",
    "effects": "a record of the target",
    "events": "a start or an exit of a process",
}


def source_section(
    group: Group, everything: Collection[str], skipped: Collection[str], tools: list[Section]
) -> Section:
    role, patterns = group.role or "", patterns_for(group.files, everything)
    files = f"{counted(len(group.files), 'file')} in the format {group.format}{'' if group.is_whole else ', sampled'}"
    guesses = [
        Guess("role", role, f"one row is {_ROWS[role]}", _problems(group)),
        Guess("path", patterns if len(patterns) > 1 else patterns[0], files, _unused(group, skipped)),
    ]
    settings = [guess for key, guess in group.settings.items() if key != "acknowledged" or role == "tasks"]
    guesses += [*_columns(group, tools), *settings, *_where(group), *_without_probes(group)]
    return Section("sources", group.name, guesses)


def _problems(group: Group) -> str | None:
    problems = [f"{reason} ({counted(count, 'row')})" for reason, count in group.problems.most_common(2)]
    return f"Not everything can be read: {'; '.join(problems)}." if problems else None


def _unused(group: Group, skipped: Collection[str]) -> str | None:
    families = set(map(family_of, group.files))
    if not (names := sorted(name for name in skipped if family_of(name) in families)):
        return None
    return (
        f"Does {listed(names, 5)} belong here? It is named like these files, and could not be used. If so, export it"
        " again, or rows are missing. If not, move it away."
    )


def _columns(group: Group, tools: list[Section]) -> Iterator[Guess]:
    columns = {
        ours: theirs
        for ours, theirs in group.columns.items()
        if plain_name(theirs) != (words.USUAL_KEY if group.role == "traces" else ours) or ours in MAPPED_ONLY
    }
    shown = [f"{name}: {guess.why}" for name, guess in group.known.items() if name in columns]
    if guessed := [name for name in columns if name not in group.known]:
        shown.append(f"{listed(guessed)}: by name and form")
    amount = group.table.fields.get(group.columns.get("amount", ""))
    doubts = [*_id_doubt(group, tools), *_waiting_doubts(group)]
    doubts += [
        f"Does one {theirs} ever span several requests? If so, take {ours} out, or rightful repeats are accused."
        for ours, theirs in columns.items()
        if (ours in ("request_id", "run_id") and ours not in group.known and words.leaf_of(theirs) in words.WIDER)
        # A record's key is most often its customer.
        or (group.format, ours, theirs) == ("kafka", "request_id", "key")
    ]
    if group.role == "traces" and columns.get("message_id") == "workflow_id":
        doubts.append("Is a workflow_id ever used for another request? If so, map an id of its input, as in input.id.")
    if amount and amount.is_like(r"\d{3,}") and amount.share(lambda text: len(text) > 3) > 0.5:
        doubts.append(f"Amounts are taken as major units, and those in {amount.name} look like cents.")
    if columns or doubts:
        yield Guess("columns", columns, "; ".join(shown) or "they have our names", " ".join(doubts) or None)


def _id_doubt(group: Group, tools: list[Section]) -> Iterator[str]:
    """An order's id in the place of a charge's makes one record of a duplicate and its original."""
    own, time = group.column("effect_id"), group.column("time")
    if own is None or time is None or "effect_id" in group.given:
        return
    count = group.table.count_varying(own, time.name)
    seen = f", and {counted(count, 'value occurs', 'values occur')} at several times" if count else ""
    if blind := [tool.name for tool in tools if _matches_on(tool, group, own.name)]:
        yield (
            f"No duplicate of {listed(blind)} can ever show, as {own.name} is both effect_id and in match. Rows that"
            f" share one count as one effect{seen}. Can you export the target's own id? Make that effect_id."
        )
    elif count or not ("effect_id" in group.known or own.name in words.OWN_ID):
        yield (
            f"Does the target make a new {own.name} for each effect? Rows that share one count as one effect{seen}."
            " If not, export the target's own id and make it effect_id, or duplicates are missed."
        )


def _waiting_doubts(group: Group) -> Iterator[str]:
    """Only where the sample has such jobs."""
    due, time, cancelled = map(group.column, ("due_time", "time", "cancelled"))
    if due and time and any(_hour(row, due) not in ("", _hour(row, time)) for row in group.table.rows):
        yield f"Is {due.name} when a job may start? If it is another date, take due_time out, or losses go unseen."
    if cancelled and (cancelled.is_time or cancelled.share(re.compile(CANCELLED).fullmatch)):
        yield f"Is a job that {cancelled.name} marks as cancelled no longer wanted? Nothing of it is called missing."


def _hour(row: Row, field: Field) -> str:
    """A time in any spelling, without its minutes. An epoch keeps its thousands of seconds."""
    return re.sub(r":.*|(?<=^\d{7})\d{3}.*", "", row.value(field.name) or "")


def _matches_on(tool: Section, group: Group, field: str) -> bool:
    settings = {guess.key: guess.value for guess in tool.guesses if guess.is_applied}
    match = settings.get("match")
    return settings.get("effects") == group.name and isinstance(match, dict) and field in match.values()


def _where(group: Group) -> Iterator[Guess]:
    """In a plain table, a declined charge and its retry would look like a duplicate, as would a charge and a refund."""
    fields = [each for each in group.table if not each.depth] if group.role == "effects" and not group.given else []
    failed = {
        each.name: values
        for each in fields
        if each.name in words.STATUS
        if (values := sorted(value for value in each.counts if re.fullmatch(FAILED, value)))
    }
    where = {name: {"not": failed[name]} for name in list(failed)[:1]}
    doubts = [f"Did rows with such a {name} have no effect? They are left out." for name in where]
    # No list of words knows every way to say that nothing happened, so the user is asked about the rest.
    kinds = {
        each.name: values
        for each in fields
        if (each.name in words.STATUS or each.name in words.ERROR or each.name in words.KIND) and not each.is_time
        if (values := [v for v, _ in each.counts.most_common() if each.name not in where or v not in failed[each.name]])
        if 1 < len(values) + (each.filled < 1) <= _MOST_KINDS or (each.name in words.STATUS and not group.is_whole)
    }
    if kinds:
        told = " or its ".join(f"{name} ({listed(values, 5)})" for name, values in kinds.items())
        doubts.append(
            f"Is each row that counts an effect, whatever its {told}? If not, name the others in where, or a failure"
            " or a refund is called a duplicate."
        )
    if where:
        yield Guess("where", where, "these rows say that they failed", " ".join(doubts))
    elif kinds:
        example = {next(iter(kinds)): {"not": ["VALUE"]}}
        yield Guess("where", example, "every row counts", " ".join(doubts), is_applied=False)


def _without_probes(group: Group) -> Iterator[Guess]:
    """In a web server's log, a health check would count as a task, and take the run of a request that was killed."""
    if group.role not in ("messages", "tasks") or "where" in group.settings:
        return
    for each in (each for each in group.table if each.name in words.ROUTE and each.filled >= 0.9):
        if probes := sorted(value for value in each.counts if re.fullmatch(words.PROBE, value)):
            doubt = f"Does the agent work on every {each.name} but {listed(probes)}? If not, correct where."
            yield Guess("where", {each.name: {"not": probes}}, "these are checks on the server", doubt)
            return
