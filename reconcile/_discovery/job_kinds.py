"""A queue that holds other work too. Only the kinds of job that the traces name are the agent's."""

from collections import Counter

from reconcile._discovery import words
from reconcile._discovery.evidence import Evidence, Group
from reconcile._discovery.guess import Guess
from reconcile._discovery.table import Field, Row, Table
from reconcile._errors import listed

_MOST_KINDS = 50


def keep_own_jobs(group: Group, evidence: Evidence) -> None:
    traced = {value for each in evidence.having("traces") if (key := each.column("message_id")) for value in key.counts}
    table, own = group.table, group.column("message_id")
    if own is None or not group.is_plain or "where" in group.settings:
        return
    worked = [row for row in table.rows if row.value(own.name) in traced]
    kinds = [each for each in table if each.name in words.JOB_KIND and each.filled == 1 and not each.depth]
    for kind in sorted(kinds, key=lambda each: -words.JOB_KIND.rank(each.name)):
        ours = Counter(str(row.value(kind.name)) for row in worked)
        if len(kind.counts) > _MOST_KINDS or len(worked) < 5 * max(len(ours), 1):
            continue
        # Traces may be sampled, so a kind is left out only if some of its jobs would have shown.
        share = len(worked) / sum(kind.counts[value] for value in ours)
        unseen = [value for value, count in kind.counts.items() if value not in ours and count * share >= 3]
        # Jobs with the agent's payload are on a queue that nobody serves.
        shapes = set(map(_shape, worked))
        if others := sorted(value for value in unseen if shapes.isdisjoint(map(_shape, table.index(kind.name)[value]))):
            _leave_out(group, kind, others, evidence)
            return


def _shape(job: Row) -> frozenset[str]:
    return frozenset(name for name in job.cells if "." in name and name.partition(".")[0] not in words.RESULT)


def _leave_out(group: Group, kind: Field, others: list[str], evidence: Evidence) -> None:
    kept = sorted(kind.counts.keys() - set(others))
    # Their rows in another table would be left without messages.
    queue = evidence.having("messages", "tasks")
    lacking = [each.name for each in queue if kind.name not in each.table.fields or "where" in each.settings]
    doubt = f"Does the agent never work on a job whose {kind.name} is {listed(others, 8)}? "
    doubt += f"Then leave those out of the exports, also of {listed(lacking)}." if lacking else "They are left out."
    why = "the traces name no job of the others"
    for each in [group] if lacking else queue:
        each.settings["where"] = Guess("where", {kind.name: kept}, why, doubt, is_applied=not lacking)
        if not lacking:
            each.table = Table(row for row in each.table.rows if row.value(kind.name) in kept)
