"""The shape of a thread: its runs, and why it forked."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from reconcile.connectors._checkpoints.conflicts import Conflict
from reconcile.connectors._checkpoints.tasks import INPUT, UPDATE
from reconcile.connectors._checkpoints.turns import Authors


class Change(NamedTuple):
    writers: list[str]
    digest: int | None
    is_number: bool = False
    is_new: bool = True
    """False if the value was only written back."""


@dataclass(eq=False)
class Mark:
    """What is remembered of a checkpoint once its values are gone."""

    id: str
    parent_id: str | None
    graph: str
    anchor: str | None
    """In a subgraph: the checkpoint of the outermost graph from which it was called."""
    time: datetime
    source: str
    parent: "Mark | None"
    is_single: bool = True
    may_be_resumed: bool = False
    changes: dict[str, Change] = field(default_factory=dict)
    cleared: set[str] = field(default_factory=set)
    """The fields that LangGraph itself emptied."""
    authors: Authors = field(default_factory=dict)
    """Since the last input."""
    run: str = ""
    """The first checkpoint of the invocation that wrote it."""

    @property
    def continues(self) -> bool:
        """Whether the invocation that wrote its parent surely wrote it too."""
        return self.parent is not None and self.source == "loop" and self.is_single and not self.may_be_resumed


class Fork(NamedTuple):
    mark: Mark
    """The first checkpoint of the later branch."""
    kind: str
    """`two_workers`, `raced_update`, `deliberate` or `undecided`."""
    conflicts: list[Conflict]


def name_runs(marks: list[Mark]) -> None:
    """A subgraph belongs to the run that called it, where only one run can have."""
    outer = {mark.id: mark for mark in marks if mark.anchor is None}
    takers, resumed = defaultdict(list), set()
    for mark in marks:
        if mark.anchor is None and mark.source == "loop":
            takers[mark.parent_id].append(mark)
        elif mark.source == "loop" and mark.may_be_resumed:
            resumed.add(mark.anchor)
    inner_runs: dict[str | None, str] = {}
    for mark in marks:
        mark.run = mark.parent.run if mark.parent and mark.continues else mark.id
        if mark.anchor is None:
            if mark.source == "loop" and not mark.continues and len(takers[mark.parent_id]) == 1:
                mark.run = inner_runs.get(mark.parent_id, mark.run)
        elif (caller := outer.get(mark.anchor)) and len(takers[caller.id]) <= 1:
            if mark.source == "input" and (caller.id in resumed or all(each.continues for each in takers[caller.id])):
                mark.run = caller.run or mark.run
            elif not mark.continues:
                mark.run = inner_runs.setdefault(caller.id, mark.run) if mark.source == "input" else mark.run
                inner_runs[caller.id] = mark.run


def forks(marks: list[Mark]) -> Iterator[Fork]:
    """Only of the outermost graph: workers that meet in a subgraph fork that one too."""
    outer = [mark for mark in marks if mark.anchor is None]
    siblings, runs = defaultdict(list), defaultdict(list)
    latest: dict[Mark, str] = {}
    for mark in outer:
        siblings[mark.parent_id].append(mark)
        runs[mark.run].append(mark)
    for mark in reversed(outer):
        latest.setdefault(mark, mark.id)
        if mark.parent:
            latest[mark.parent] = max(latest.get(mark.parent, ""), latest[mark])
    for first, *others in siblings.values():
        earlier = [first]
        for later in others:
            kinds = {_kind(each, _branch(each, runs)[-1], later): each for each in earlier[-8:]}
            kind = min(kinds, key=("two_workers", "raced_update", "undecided", "deliberate").index)
            winner, loser = sorted((kinds[kind], later), key=latest.__getitem__, reverse=True)
            is_race = kind in ("two_workers", "raced_update")
            yield Fork(later, kind, list(_conflicts(_branch(winner, runs), _branch(loser, runs))) if is_race else [])
            earlier.append(later)


def _kind(earlier: Mark, end: Mark, later: Mark) -> str:
    """A worker takes the latest checkpoint. One that starts from an older was told to, or had started before."""
    if later.source in ("update", "fork") or earlier.source == "fork":
        return "deliberate"
    if earlier.source == "update":
        return "raced_update" if later.continues else "deliberate"
    if later.parent_id is None or later.continues or later.time < end.time:
        return "two_workers"
    # Input is stored as soon as it comes. A step is stored when it ends, and nothing says when a resumed one began.
    return "deliberate" if later.source == "input" else "undecided"


def _branch(first: Mark, runs: dict[str, list[Mark]]) -> list[Mark]:
    """As far as one invocation took it."""
    branch = [first]
    for mark in runs[first.run]:
        if mark.parent is branch[-1]:
            branch.append(mark)
    return branch


def _conflicts(winner: list[Mark], loser: list[Mark]) -> Iterator[Conflict]:
    kept, left = _changes(winner), _changes(loser)
    fleeting = {name for mark in (*winner, *loser) for name in mark.cleared}  # no branch keeps a value of these
    for name, changes in left.items():
        last, rivals = changes[-1][1], kept.get(name, [])
        rival = rivals[-1][1].writers[0] if rivals else None
        writers = [*last.writers, *(rivals[-1][1].writers if rivals else [])]
        if name in fleeting or not any(each.is_new for _, each in changes):
            continue
        if last.digest is None or all(each.digest != last.digest for _, each in rivals):
            yield Conflict(name, "left_behind", writers, rival)
        elif last.is_number and last.writers != [INPUT]:
            yield Conflict(name, "left_behind_equal", writers, rival)
        if rivals:
            since = max(changes[0][0], rivals[0][0])
            late = [each.writers for time, each in (*changes, *rivals) if time >= since]
            if nodes := sorted({node for writers in late for node in writers} - {INPUT, UPDATE}):
                yield Conflict(name, "stale_branch", nodes)


def _changes(branch: list[Mark]) -> dict[str, list[tuple[datetime, Change]]]:
    changes = defaultdict(list)
    for mark in branch:
        for name, change in mark.changes.items():
            changes[name].append((mark.time, change))
    return changes
