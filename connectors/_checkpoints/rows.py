"""A thread as rows in the shape of spans: its runs, responses and calls, and facts about its fields.

What is said of a step does not change once the step is over, so a later reading mostly adds rows.
"""

import json
from collections.abc import Iterator
from typing import Any

from reconcile.connectors._checkpoints.calls import Calls, Span
from reconcile.connectors._checkpoints.facts import Fact, changes, fork_fact, pending_fact, step_fact
from reconcile.connectors._checkpoints.forks import Change, Mark, forks, name_runs
from reconcile.connectors._checkpoints.model import Checkpoint, Thread, mapping, with_parents
from reconcile.connectors._checkpoints.tasks import UNKNOWN, Step
from reconcile.connectors._checkpoints.turns import key_authors

_OWN_METADATA = {"source", "step", "parents", "writes"}
_LONGEST_ID = 200


def rows_of(thread: Thread) -> Iterator[str]:
    """One JSON object each."""
    for row in _rows(thread):
        text = json.dumps({"langgraph_thread": thread.id} | row, default=str, ensure_ascii=False, separators=(",", ":"))
        yield text.encode(errors="replace").decode()


def _rows(thread: Thread) -> Iterator[Span]:
    marks: dict[tuple[str, str | None], Mark] = {}
    metadata: dict[str, dict[str, Any]] = {}
    calls, known, is_unread = Calls(), set[str](), False
    for parent, checkpoint in with_parents(thread):
        is_unread |= not (checkpoint.head and checkpoint.time)
        if checkpoint.time is None:
            continue
        step = Step(parent, checkpoint) if parent and parent.time else None
        mark = _mark(step, checkpoint, marks.get((checkpoint.namespace, checkpoint.parent_id)) if step else None)
        marks[checkpoint.namespace, checkpoint.id] = mark
        if not mark.continues:
            metadata[mark.id] = _ids(checkpoint)
        known |= checkpoint.fields.keys()
        yield _fact_row(mark, "", step_fact(step, checkpoint, known, mark.parent.authors if mark.parent else {}))
        if not checkpoint.count_children and (fact := pending_fact(checkpoint))["writes"]:
            yield _fact_row(mark, "/next", fact)
        # New input puts an end to a step that LangGraph could not finish.
        is_given_up = parent and checkpoint.source == "input" and parent.count_children == 1
        if is_given_up and parent and mark.parent and (fact := pending_fact(parent))["conflicts"]:
            yield _fact_row(mark.parent, "/next", fact)
        calls.read(step, checkpoint, mark)
    name_runs(list(marks.values()))
    for fork in forks(list(marks.values())):
        yield _fact_row(fork.mark, "/fork", fork_fact(fork))
    starts = {mark.id: mark.time for mark in marks.values()}
    for mark, span in calls.spans:
        place = {"parent_id": mark.run} if "span_id" in span else {"span_id": mark.run, "started_at": starts[mark.run]}
        yield {"trace_id": mark.run, "metadata": metadata[mark.run]} | place | span
    if is_unread:
        yield {"problem": "a thread whose checkpoints are encrypted, pickled or damaged"}


def _mark(step: Step | None, checkpoint: Checkpoint, parent: Mark | None) -> Mark:
    assert checkpoint.time
    anchor = str(mapping(checkpoint.metadata.get("parents")).get("")) if checkpoint.namespace else None
    mark = Mark(
        checkpoint.id, checkpoint.parent_id, checkpoint.graph, anchor, checkpoint.time, checkpoint.source, parent
    )
    if step:
        mark.is_single, mark.may_be_resumed, mark.changes = step.is_single, step.may_be_resumed, changes(step)
        mark.cleared = step.cleared
        if parent and checkpoint.source != "input":
            mark.authors = parent.authors | key_authors(step)
            mark.authors.update((name, each.writers) for name, each in mark.changes.items() if each.is_new)
    else:
        mark.changes = {name: Change([UNKNOWN], hash(value.raw)) for name, value in checkpoint.fields.items()}
    return mark


def _fact_row(mark: Mark, suffix: str, fact: Fact) -> Span:
    """A step's parent is the checkpoint whose pending writes it took up."""
    is_step = fact["kind"] == "step" and mark.source == "loop"
    return {
        **{"trace_id": mark.id, "span_id": mark.id + suffix, "parent_id": mark.parent_id if is_step else None},
        **{"kind": "other", "started_at": mark.time, "ended_at": mark.time, "fact": fact},
    }


def _ids(checkpoint: Checkpoint) -> dict[str, Any]:
    """checkpoints.sql keeps those of these that look like ids."""
    return {
        key: value
        for key, value in checkpoint.metadata.items()
        if key not in _OWN_METADATA and isinstance(value, str | int) and len(str(value)) <= _LONGEST_ID
    }
