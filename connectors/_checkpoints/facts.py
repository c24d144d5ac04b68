"""Facts about the fields of a state: names, sizes and outcomes, and never a value."""

from collections import Counter, defaultdict
from typing import Any

from reconcile.connectors._checkpoints.conflicts import Conflict, contest, effect, in_turn, stale_reads
from reconcile.connectors._checkpoints.forks import Change, Fork
from reconcile.connectors._checkpoints.model import START, Checkpoint, mapping
from reconcile.connectors._checkpoints.tasks import INPUT, UNKNOWN, Step, Task
from reconcile.connectors._checkpoints.values import Value

Fact = dict[str, Any]
"""reconcile/_state/facts.sql reads these."""

_COMPARED_BYTES = 64


def step_fact(step: Step | None, checkpoint: Checkpoint, known: set[str], authors: dict[str, list[str]]) -> Fact:
    """Of the step that led to a checkpoint. `known` has the thread's fields so far, `authors` their last writers."""
    carried = step.before.fields if step and step.is_work else {}
    written = {name: value for task in step.tasks for name, value in task.values.items()} if step else {}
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
    by_field = _by_field(step)
    for name in dict.fromkeys([*step.changed, *by_field]):
        tasks = by_field.get(name, [])
        if len(tasks) > 1:
            conflicts.append(contest(step, name, tasks))
            prior = step.before.values.get(name)
            done = [(task.node, "unchanged" if prior and prior.equals(task.values[name]) else "vied") for task in tasks]
        else:
            outcome = effect(step, name, tasks[0].values[name] if tasks else None)
            done = [(node, outcome) for node in step.writers(name)]
            conflicts += in_turn(step, name, outcome, authors.get(name, []))
        writes += [(name, *each) for each in done]
    conflicts += stale_reads(step, [each for each in conflicts if each.outcome.endswith("_won")])
    fact["nodes"] += _nodes(step) if step.is_work else []
    return fact | {"writes": _counted(writes), "conflicts": _listed(conflicts), "cleared": sorted(step.cleared)}


def pending_fact(checkpoint: Checkpoint) -> Fact:
    """Of the writes that no checkpoint took up. They conflict only if every task of the step has ended."""
    step = Step(checkpoint, None)
    by_field = _by_field(step)
    is_over = len(step.tasks) >= len(checkpoint.due) and all(task.is_done for task in step.tasks)
    vied = {name: tasks for name, tasks in by_field.items() if is_over and len(tasks) > 1}
    pairs = [(name, task) for name, tasks in by_field.items() for task in tasks]
    return {
        "kind": "pending",
        "graph": checkpoint.graph,
        "sizes": [{"field": name, "bytes": len(task.values[name].raw)} for name, task in pairs],
        "writes": _counted([(name, task.node, "pending") for name, task in pairs]),
        "conflicts": _listed([contest(step, name, tasks) for name, tasks in vied.items()]),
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


def _by_field(step: Step) -> dict[str, list[Task]]:
    found = defaultdict(list)
    for task in step.tasks:
        for name in task.values:
            if (step.after or step.before).is_field(name) and not (step.before.format < 4 and name == task.node):
                found[name].append(task)
    return found


def _nodes(step: Step) -> list[Fact]:
    """A node's input is on record if Send carried it. One that writes every field back most likely had them all."""
    assert step.after
    fields, found = step.before.fields, {}
    for task in step.tasks or [Task(node) for node in step.nodes]:
        reads, extent = step.after.seen.get(task.node, {}).keys() & fields.keys(), None
        if task.is_sent:
            given = mapping(task.given)
            is_prebuilt = "__type" in given  # a tool call with its context, which the user did not choose
            given = mapping(given.get("state")) if is_prebuilt else given
            reads |= given.keys() & fields.keys()
            is_whole = len(fields) > 1 and all(given.get(name) == each.data for name, each in fields.items())
            extent = None if is_prebuilt else "sent_whole" if is_whole and reads == fields.keys() else "slice"
        elif len(fields) > 1 and task.values.keys() >= fields.keys():
            extent = "returned_whole" if any(each.equals(task.values[name]) for name, each in fields.items()) else None
        if task.node not in (INPUT, UNKNOWN):
            fact = {"graph": step.after.graph, "node": task.node, "reads": sorted(reads), "extent": extent}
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
