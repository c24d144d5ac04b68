"""A table with a row for each step in a job's life. Only the steps that start it are deliveries."""

from collections import Counter
from collections.abc import Collection

from reconcile._discovery import words
from reconcile._discovery.evidence import Group
from reconcile._discovery.guess import Guess
from reconcile._discovery.table import Field, Table
from reconcile._errors import listed

_MOST_STEPS = 20


def keep_starts(group: Group, traced: Collection[str]) -> bool:
    """Whether it is such a table, and is now narrowed to its starts. Where no step is known for one, it only asks.

    `traced` are the values by which the agent's own records may name a message.
    """
    table = group.table
    # Each row is a message if the traces name it. Serial numbers meet by chance.
    if any(each.variety == 1 and not each.is_number and _is_among(each, traced) for each in table if not each.depth):
        return False
    found = [(job, step) for step in _steps(table) for job in _jobs(table, traced) if _goes_through(table, job, step)]
    if not found:
        return False
    job, step = max(
        found, key=lambda each: (_rank(_start(each[1]) or ""), words.MESSAGE_ID.rank(each[0].name), each[0].variety)
    )
    start = _start(step)
    others = listed([value for value, _ in step.counts.most_common() if value != start], 8)
    why = f"one {job.name} has a row for each {step.name}"
    if start is None:
        if job.name in words.MESSAGE_ID:
            group.job = job.name
            doubt = (
                f"Is each row a delivery, whatever its {step.name} ({others})? If not, name in where the one that means"
                " a worker began, with the role tasks, or tasks are overcounted and causes are wrong."
            )
            group.settings["where"] = Guess("where", {step.name: "VALUE"}, why, doubt, is_applied=False)
        return False
    doubt = f'Is there one row whose {step.name} is "{start}" each time a worker begins a job? Left out: {others}.'
    group.settings["where"] = Guess("where", {step.name: start}, f"{why}, and this one is a start", doubt)
    # A queue may acknowledge before the work, or after its success.
    lasts = Counter(rows[-1].value(step.name) or "" for rows in table.index(job.name).values())
    if end := next((value for value, _ in lasts.most_common() if value in words.ACKNOWLEDGED), None):
        doubt = f'Is "{end}" written only for a job that the queue will not deliver again? If not, narrow acknowledged.'
        is_sure = not any(each.name in words.STATUS or each.name in words.ERROR for each in table if each is not step)
        why = "this one ends a job"
        group.settings["acknowledged"] = Guess("acknowledged", {step.name: end}, why, None if is_sure else doubt)
    group.job, group.table = job.name, Table(table.index(step.name)[start])
    return True


def _steps(table: Table) -> list[Field]:
    return [
        each
        for each in table
        if 1 < len(each.counts) <= _MOST_STEPS and each.filled >= 0.9 and each.depth < 2 and not each.is_list
        if each.name in words.KIND or each.name in words.STATUS or (not each.is_text and _start(each))
    ]


def _start(step: Field) -> str | None:
    """One value only, or a job that is claimed and then started would count twice."""
    return max(filter(_rank, sorted(step.counts)), key=lambda value: (_rank(value), -step.counts[value]), default=None)


def _rank(value: str) -> int:
    return words.START.rank(value)


def _is_among(field: Field, traced: Collection[str]) -> bool:
    return field.is_code and field.share(traced.__contains__) >= 0.5


def _jobs(table: Table, traced: Collection[str]) -> list[Field]:
    """In a table of one row for each job, a customer or a worker has rows of several states too."""
    ids = [each for each in table if each.is_code and each.filled >= 0.9 and not each.is_list]
    named = [each for each in ids if each.name in words.MESSAGE_ID and each.name in words.ID]
    others = (words.PARTY, words.WORKER, words.REFERENCE, words.REQUEST_ID, words.KIND, words.STATUS)
    plain = [each for each in ids if each.depth < 2 and each.may_name_messages and _is_among(each, traced)]
    return named or [each for each in plain if not any(each.name in names for names in others)]


def _goes_through(table: Table, job: Field, step: Field) -> bool:
    """Whether most jobs have several steps, and most steps come once in a job."""
    if job is step or table.count_varying(job, step.name) <= len(job.counts) / 2:
        return False
    attempts = [each for each in table if each.name in words.ATTEMPT or each.name in words.RETRIES]
    starts = table.index(step.name).get(_start(step) or "", [])
    # In a table of attempts, only the few that died have stayed at their start.
    for each in attempts if len(starts) < max(5, 0.8 * len(job.counts)) else ():
        if len({(row.value(job.name), row.value(each.name)) for row in table.rows}) == len(table.rows):
            return False  # it has a row for each attempt, in its last state
    counts = Counter((row.value(job.name), row.value(step.name)) for row in table.rows)
    return sum(count == 1 for count in counts.values()) >= 0.6 * len(counts)
