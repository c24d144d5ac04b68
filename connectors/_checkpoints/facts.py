"""Facts about the fields of a state: names, sizes and outcomes, and never a value."""

from collections import Counter
from typing import Any

from reconcile.connectors._checkpoints.conflicts import Conflict, contest, same_numbers, stale_reads
from reconcile.connectors._checkpoints.forks import Change, Fork
from reconcile.connectors._checkpoints.model import START, Checkpoint, mapping
from reconcile.connectors._checkpoints.tasks import INPUT, UNKNOWN, Step, Task, Written
from reconcile.connectors._checkpoints.turns import Authors, effect, in_turn
from reconcile.connectors._checkpoints.values import Value

Fact = dict[str, Any]
"""reconcile/_state/facts.sql reads these."""

_COMPARED_BYTES = 64


def step_fact(step: Step | None, checkpoint: Checkpoint, known: set[str], authors: Authors) -> Fact:
    """Of the step that led to a checkpoint. `known` has the thread's fields so far."""
    carried = step.before.fields if step and step.is_work else {}
    written = {name: values[-1] for task in step.tasks for name, values in task.values.items()} if step else {}
    values = {name: value for name, value in written.items() if checkpoint.is_field(name)} | checkpoint.fields
    fact: Fact = {
        "kind": "step",
        "graph": checkpoint.graph,
        "sizes": [
            {"field": name, "bytes": len(value.raw), "carried": len(carried[name].raw) if name in carried else None}
            for name, value in values.items()
        ],
        "nodes": _caller(checkpoint, known),
        "is_unread": not (checkpoint.head and all(each.is_readable for each in (*values.values(), *written.values()))),
        "is_condensed": checkpoint.source == "loop" and not (step.is_single if step else checkpoint.parent_id),
    }
    if step is None:
        return fact
    writes, conflicts = [], []
    for name in dict.fromkeys([*step.changed, *step.written]):
        own = step.written.get(name, [])
        if len(own) > 1:
            conflicts += [conflict := contest(step, name), *same_numbers(step, conflict)]
            done = [(write.node, _vying(write, step.before.values.get(name), conflict)) for write in own]
        else:
            outcome = effect(step, name, own[0].value if own else None)
            done = [(node, outcome) for node in step.writers(name)]
            conflicts += in_turn(step, name, outcome, authors)
        writes += [(name, *each) for each in done]
    conflicts += stale_reads(step, [each for each in conflicts if each.outcome.endswith("_won")])
    fact["nodes"] += _nodes(step) if step.is_work else []
    return fact | {"writes": _counted(writes), "conflicts": _listed(conflicts), "cleared": sorted(step.cleared)}


def pending_fact(checkpoint: Checkpoint) -> Fact:
    """Of the writes that no checkpoint took up. They conflict only if every task of the step has ended."""
    step = Step(checkpoint, None)
    is_over = len(step.tasks) >= len(checkpoint.due) and all(task.is_done for task in step.tasks)
    vied = [name for name, own in step.written.items() if is_over and len(own) > 1]
    pairs = [(name, write) for name, own in step.written.items() for write in own]
    return {
        "kind": "pending",
        "graph": checkpoint.graph,
        "sizes": [{"field": name, "bytes": len(write.value.raw)} for name, write in pairs],
        "writes": _counted([(name, write.node, "pending") for name, write in pairs]),
        "conflicts": _listed([contest(step, name) for name in vied]),
    }


def fork_fact(fork: Fork) -> Fact:
    return {"kind": fork.kind, "graph": fork.mark.graph, "conflicts": _listed(fork.conflicts)}


def changes(step: Step) -> dict[str, Change]:
    """Enough to compare two branches."""
    assert step.after
    return {
        name: _change(step.writers(name), step.before.values.get(name), step.after.values.get(name))
        for name in step.changed
    }


def _change(writers: list[str], prior: Value | None, value: Value | None) -> Change:
    if value is None or not value.is_readable:
        return Change(writers, None)
    is_number = len(value.raw) < _COMPARED_BYTES and type(value.outline) in (int, float)
    return Change(writers, hash(value.raw), is_number, is_new=not (prior and prior.equals(value)))


def _vying(write: Written, prior: Value | None, conflict: Conflict) -> str:
    """A write of the old value counts if it undid a rival's, or was added to the old value."""
    if not (prior and prior.equals(write.value)):
        return "vied"
    if conflict.winner == write.node:
        return "restored"
    is_added = conflict.outcome == "merged" and isinstance(prior.outline, int | float) and not conflict.fits
    return "vied" if is_added and prior.outline else "unchanged"


def _nodes(step: Step) -> list[Fact]:
    """A node's input is on record if Send carried it. One that writes every field back most likely had them all."""
    assert step.after
    fields, found = step.before.fields, {}
    for task in step.tasks or [Task(node) for node in step.nodes]:
        reads, extent = step.after.seen.get(task.node, {}).keys() & fields.keys(), None
        sent: set[str] = set()
        if task.is_sent:
            given = mapping(task.given)
            is_prebuilt = "__type" in given  # a tool call with its context, which the user did not choose
            given = mapping(given.get("state")) if is_prebuilt else given
            reads |= given.keys() & fields.keys()
            sent = given.keys() & (fields.keys() | step.after.fields.keys())
            is_whole = len(fields) > 1 and all(given.get(name) == each.data for name, each in fields.items())
            extent = None if is_prebuilt else "sent_whole" if is_whole and reads == fields.keys() else "slice"
        elif len(fields) > 1 and task.values.keys() >= fields.keys():
            is_returned = any(each.equals(task.values[name][-1]) for name, each in fields.items())
            extent = "returned_whole" if is_returned else None
        if task.node not in (INPUT, UNKNOWN):
            fact = {"graph": step.after.graph, "node": task.node, "reads": sorted(reads), "extent": extent}
            fact |= {"sent": sorted(sent)} if extent == "sent_whole" else {}
            found[repr(fact)] = fact
    return list(found.values())


def _caller(checkpoint: Checkpoint, known: set[str]) -> list[Fact]:
    """A subgraph's input shows what the node that holds it was given. A key that is no field may be a user's value."""
    if not (checkpoint.namespace and checkpoint.source == "input" and START in checkpoint.values):
        return []
    graph, _, node = checkpoint.graph.rpartition("/")
    reads = sorted(mapping(checkpoint.values[START].outline).keys() & known)
    return [{"graph": graph, "node": node, "reads": reads, "extent": "subgraph"}]


def _counted(writes: list[tuple[str, str, str]]) -> list[Fact]:
    return [
        {"field": name, "node": node, "effect": outcome, "count": count}
        for (name, node, outcome), count in Counter(writes).items()
    ]


def _listed(conflicts: list[Conflict]) -> list[Fact]:
    return [each._replace(writers=list(dict.fromkeys(each.writers)))._asdict() for each in conflicts]
