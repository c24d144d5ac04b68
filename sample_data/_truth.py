"""The findings that a perfect audit would make, read from the history and never from the evidence."""

from collections.abc import Iterator
from typing import NamedTuple

from reconcile.sample_data._history import CHARGE, Call, Cause, Effect, History, Operation, Task


class Finding(NamedTuple):
    finding: str
    operation: Operation
    time: int
    effect: Effect | None = None
    call: Call | None = None
    cause: Cause = Cause("")


def true_findings(history: History) -> list[Finding]:
    found = [Finding("orphan_effect", e.operation, e.time, e) for e in history.effects if e.call is None]
    for request in history.requests:
        for operation in request.operations:
            found += _findings(operation)
    return sorted(found, key=lambda finding: finding.time)


def _findings(operation: Operation) -> Iterator[Finding]:
    calls, effects = operation.calls, operation.effects
    for call in calls:
        if call.is_absorbed:
            yield Finding("absorbed_repeat", operation, call.time, call=call)
    if not effects:
        if claim := next((call for call in calls if call.report == "ok"), None):
            yield Finding("lost_effect", operation, claim.time, call=claim)
        else:
            yield Finding("missing_effect", operation, operation.request.time)
        return
    original = effects[0]
    if all(call.report == "failed" for call in calls if call.is_accepted or call.report != "paused"):
        yield Finding("unacknowledged_effect", operation, original.time, original, original.call)
    sent = sorted(effects, key=lambda effect: effect.sent)
    senders = [effect.call for effect in sent if effect.call]
    for rank, effect in enumerate(sent[1:], 1):
        # A repeat that overtakes the first attempt makes that one the duplicate, for the same cause.
        duplicate = sent[0] if effect is original else effect
        cause = _cause(senders[rank], senders[:rank])
        yield Finding("duplicate", operation, duplicate.time, duplicate, duplicate.call, cause)


def _cause(call: Call, earlier: list[Call]) -> Cause:
    """Whoever repeated the work, be it the client, the model or the queue, noted why at the time."""
    task = call.task
    if call in earlier:
        return Cause("library_retry")
    if call.repeats_for and any(other.task is task for other in earlier):
        return call.repeats_for
    tasks = [other.task for other in reversed(earlier)]
    if rival := next((other for other in tasks if other.message is task.message), None):
        return _why_both(task, rival, call.operation)
    if _opener(task) in map(_opener, tasks):
        return Cause("restart_replay", "approval_resume")
    if rival := next((other for other in map(_opener, tasks) if other.message is _opener(task).message), None):
        return _why_both(_opener(task), rival, call.operation)
    return Cause("input_duplicate", "resubmitted")


def _opener(task: Task) -> Task:
    """The task that began the work which this one carries on after an approval."""
    return _opener(task.message.resumes.task) if task.message.resumes else task


def _why_both(one: Task, other: Task, operation: Operation) -> Cause:
    first = min(one, other, key=one.message.tasks.index)
    cause = first.repeated_for
    assert cause, "a message is delivered again only for a reason"
    if cause.name == "timeout_retry" and first.crashed_in is not operation:
        return Cause("input_duplicate", "redelivered")  # It was another operation's call that timed out
    is_swap = cause.name == "restart_replay" and operation.request.journal and operation.tool == CHARGE
    return cause._replace(variant="replay_swap") if is_swap else cause
