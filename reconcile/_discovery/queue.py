"""Which groups are the queue, and where each keeps the message id and names its workers."""

import re
from collections.abc import Callable, Iterable
from itertools import permutations
from statistics import fmean

from reconcile._discovery import words
from reconcile._discovery.evidence import Evidence, Group
from reconcile._discovery.guess import Guess, of
from reconcile._discovery.job_kinds import keep_own_jobs
from reconcile._discovery.joins import Join, joins
from reconcile._discovery.lifecycle import keep_starts
from reconcile._discovery.table import Field, Table

BEFORE = (-7 * 86400, 120)
"""A message comes before its work, by any length of time, but its clock may be ahead."""
_QUEUE = ("messages", "tasks")
_RESOURCE = {
    "host": "host.name",
    "pid": "process.pid",
    "instance_id": "service.instance.id",
    "version": "service.version",
}


def find_queue(evidence: Evidence, targets: Iterable[Group]) -> None:
    free = [
        group
        for group in evidence.having("messages", "tasks", "effects", None)
        if group not in targets and {"messages", "tasks"} & set(group.roles) and any(r.start for r in group.table.rows)
    ]
    # With no calls, a table that is not plainly a queue is a target, and keeps all its rows.
    plain = [group for group in free if group.is_plain and (evidence.calls or group.role in _QUEUE)]
    traced = {value for group in evidence.having("traces") for each in group.table for value in each.counts}
    traced |= {call.message_id for calls in evidence.calls.values() for call in calls if call.message_id}
    starts = [group for group in plain if keep_starts(group, traced)]
    _place_starts(starts, free)
    _pair_deliveries(free)
    for traces in evidence.having("traces"):
        _find_key(traces, free, evidence)
    for group in free:
        if group.role in (None, "effects") and _precedes_calls(group, evidence):
            group.role = "messages"
        elif group.role is None and not evidence.having("messages") and (own := _named_by_calls(group, evidence)):
            group.role = "messages"
            group.learn("message_id", own, "the calls name it")
    _share_key(evidence)
    _name_runs(evidence)
    _place_starts(starts, free, is_final=True)
    for group in evidence.having(*_QUEUE):
        keep_own_jobs(group, evidence)
    _find_processes(evidence)


def _place_starts(starts: list[Group], free: list[Group], *, is_final: bool = False) -> None:
    """Starts are deliveries even if no job had two, but only once their columns or a link show a queue."""
    for group in starts:
        if group.role in _QUEUE and (own := group.column("message_id")):
            others = [each.column("message_id") for each in free if each.role == "tasks" and each is not group]
            # Beside another list of the same deliveries, each would count twice.
            is_listed = is_final and any(each and own.share(each.counts.__contains__) > 0.5 for each in others)
            group.role = "messages" if is_listed else "tasks"


def is_stranger(tasks: Group, evidence: Evidence) -> bool:
    """Whether a plain table shares no message with a queue whose deliveries are known from elsewhere."""
    if tasks.given or "message_id" in tasks.known or not tasks.is_whole:
        return False
    ids = [group.column("message_id") for group in evidence.having("messages", "traces")]
    known = {value for each in ids if each for value in each.counts}
    has_others = any("message_id" in group.known for group in evidence.having("tasks"))
    own = tasks.column("message_id")
    return has_others and own is not None and known.isdisjoint(own.counts)


def _rank(join: Join) -> tuple[object, ...]:
    """Of two ids that reach as many rows, the right one is nearer in time or has the name."""
    named = join.left.name == words.USUAL_KEY or join.left.name in words.MESSAGE_ID
    count = len({value for row in join.near for value in row.cells[join.left.name]}) / len(join.left.counts)
    return (
        round(count, 1),
        round(join.steady, 1),
        named,
        round(join.right.variety, 2),
        -join.right.depth,
        len(join.near),
    )


def _pair_deliveries(free: list[Group]) -> None:
    """Deliveries name messages, later, and some of them twice."""
    for later, earlier in permutations(free, 2):
        if "tasks" not in later.roles or "messages" not in earlier.roles or later.role == "effects":
            continue
        if earlier.role == "effects" and later.role != "tasks":
            continue
        ids = [
            each for each in earlier.ids("message_id") if each.variety > 0.98 or each is earlier.column("message_id")
        ]
        found = joins(later.table, later.ids("message_id"), earlier.table, ids, BEFORE)
        join = max((each for each in found if each.is_telling), key=_rank, default=None)
        if join is None or len(join.near) < min(len(later.table.rows), len(earlier.table.rows), 200) / 2:
            continue
        if _delivers(later, earlier, join):
            later.role, earlier.role = "tasks", "messages"
            why = f"{of(len(join.near), len(later.table.rows), 'rows')} name a message of {earlier.name}"
            later.learn("message_id", join.left, why)
            earlier.learn("message_id", join.right, f"{later.name} names it")


def _delivers(later: Group, earlier: Group, join: Join) -> bool:
    if later.role == "tasks" and earlier.role != "tasks":
        return True
    delay = fmean((row.start > other.start) - (row.start < other.start) for row, other in join.pairs.items())
    if join.left.variety < join.right.variety:
        return delay >= 0
    return later.role != "messages" and delay > 0.2


def _find_key(traces: Group, free: list[Group], evidence: Evidence) -> None:
    table = traces.table
    # A workflow that is retried has a new run for the same message.
    codes = [each for each in table if each.is_code and each.may_name_messages and each.name not in words.WORKFLOW_RUN]
    keys = [each for each in codes if each.variety >= 0.2 or each.name == words.USUAL_KEY]
    queue = [group for group in free if group.role in _QUEUE]

    def meeting(ids_of: Callable[[Group], list[Field]]) -> list[tuple[Group, Join]]:
        return [
            (group, join)
            for group in queue or free
            for join in joins(table, keys, group.table, ids_of(group), BEFORE)
            if join.is_telling and (group.role != "effects" or join.left.name == words.USUAL_KEY)
        ]

    # A job's id in the payload may span several messages, so it serves only where a broker made the other.
    found = meeting(_message_ids) or meeting(lambda group: _inner_ids(group) if "message_id" in group.given else [])
    key = None
    if found:
        group, join = max(
            found,
            key=lambda each: (
                round(len(each[1].near) / len(table.rows), 1),
                each[0].role == "messages",
                *_rank(each[1]),
            ),
        )
        key, why = join.left.name, f"{of(len(join.near), len(table.rows), 'traces')} name a message of {group.name}"
        if group not in queue:
            group.role = "messages" if join.right.variety > 0.98 else "tasks"
        if "message_id" not in group.known:
            group.learn("message_id", join.right, "the traces name it")
    elif not queue and (named := [each.name for each in keys if each.name in words.TRACED_MESSAGE_ID]):
        key, why = max(named, key=lambda name: name == words.USUAL_KEY), "by its name"
    elif not queue and traces.format == "temporal" and "workflow_id" in table.fields:
        key, why = "workflow_id", "the runs of a workflow share it"
    if key:
        traces.known["message_id"] = Guess("message_id", key, why)
    ours = set(table.rows)
    for call in (call for calls in evidence.calls.values() for call in calls if call.trace in ours):
        if key != words.USUAL_KEY and call.trace:
            ids = call.trace.cells.get(key or "", [])  # jobs that were added together may share a trace
            call.message_id = ids[0] if len(ids) == 1 else None


def find_request_key(evidence: Evidence) -> None:
    """Traces that name no message may name its request, once that is known."""
    columns = [each for group in evidence.having(*_QUEUE) if (each := group.column("request_id"))]
    requests = {value for each in columns if not each.is_number for value in each.counts}
    for traces in evidence.having("traces"):
        keys = [each for each in traces.table if each.may_name_messages and each.filled >= 0.5 and each.variety >= 0.2]
        named = [each for each in keys if each.share(requests.__contains__) >= 0.8]
        if named and "message_id" not in traces.known:
            key = max(named, key=lambda each: each.filled)
            traces.known["message_id"] = Guess("message_id", key.name, "it names a request of the queue")


def _share_key(evidence: Evidence) -> None:
    """Of two logs of one service, the traces were held against only one."""
    keys = [key for traces in evidence.having("traces") if (key := traces.column("message_id")) and not key.is_number]
    for group in evidence.having(*_QUEUE):
        if "message_id" not in {*group.known, *group.given}:
            named = (each for each in group.ids("message_id") for key in keys if each.share(key.counts.get) >= 0.8)
            if found := next(named, None):
                group.learn("message_id", found, "the traces name it")


def _name_runs(evidence: Evidence) -> None:
    """A durable runtime gives a run the id by which it was queued."""
    queued = {value for each in evidence.having(*_QUEUE) if (own := each.column("message_id")) for value in own.counts}
    for log in evidence.having("calls"):
        run = None if log.column("message_id") else log.column("run_id")
        if run and not run.is_number and run.share(queued.__contains__) >= 0.8:
            log.known["run_id"] = Guess("run_id", run.name, "by name and form")
            log.learn("message_id", run, "it holds the queue's ids")


def _message_ids(group: Group) -> list[Field]:
    """An order's id may be in the traces too. It is no message id where the queue has one of its own."""
    own = group.column("message_id")
    is_named = own is not None and (own.name in words.MESSAGE_ID or own.name.lower() == "id")
    # The agent may know a record by its sender's id, and not by the broker's.
    sent = [each for each in _inner_ids(group) if each.top == "headers"]
    return [*([own] if own and is_named and group.role == "messages" else group.ids("message_id")), *sent]


def _inner_ids(group: Group) -> list[Field]:
    named = [each for each in group.table if each.depth and each.name in words.MESSAGE_ID and each.name in words.ID]
    return [each for each in named if each.is_code and each.filled >= 0.9 and "message_id" not in group.known]


def _named_by_calls(group: Group, evidence: Evidence) -> Field | None:
    named = {call.message_id for calls in evidence.calls.values() for call in calls}
    ids = [each for each in group.ids("message_id") if not each.is_number and each.variety > 0.98]
    return next((each for each in ids if each.share(named.__contains__) >= 0.5), None)


def _precedes_calls(group: Group, evidence: Evidence) -> bool:
    """Whether most of its rows hold a call's arguments shortly before the call."""
    for tool, calls in evidence.calls.items():
        table = Table(calls)
        for join in joins(table, [each for each in table if len(each.counts) > 2], group.table, group.table, (-900, 0)):
            reached = {other for others in join.near.values() for other in others}
            is_most = len(join.near) >= 0.8 * len(calls) and len(reached) >= 0.5 * len(group.table.rows)
            if tool and is_most and join.is_telling and join.offset < 0 and (group.role is None or join.right.depth):
                return not evidence.having("messages")
    return False


def _find_processes(evidence: Evidence) -> None:
    """The traces' own names for hosts and processes show which columns hold them."""
    resource = {ours: found for ours, key in _RESOURCE.items() if (found := evidence.resources.fields.get(key))}
    for group in evidence.having("events"):
        for column, known in resource.items():
            fitting = [each for each in group.table if each.share(known.counts.__contains__) >= 0.5]
            if fitting and column not in group.given:
                group.learn(column, fitting[0], f"as {known.name} in the traces")
        if "host" not in {*group.given, *group.columns}:
            names = [each for each in group.table if each.is_code and each.name not in group.columns.values()]
            for each in names:
                if not each.is_number and any(_workers(tasks, [each]) for tasks in evidence.having("tasks")):
                    group.learn("host", each, "the deliveries name it")
    hosts = [resource.get("host"), resource.get("instance_id")]
    hosts += [group.column(column) for group in evidence.having("events") for column in ("host", "instance_id")]
    for group in evidence.having("tasks"):
        if "worker" not in {*group.given, *group.columns} and (found := _workers(group, filter(None, hosts))):
            group.learn("worker", found, "it names the hosts that the other evidence names")


def _workers(tasks: Group, hosts: Iterable[Field]) -> Field | None:
    names = sorted({value for each in hosts for value in each.counts if len(value) > 1})[:500]
    pattern = re.compile("|".join(map(re.escape, names)))
    return next((each for each in tasks.table if names and each.share(pattern.search) >= 0.8), None)
