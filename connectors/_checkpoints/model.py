"""A checkpoint, whichever database and release of LangGraph it comes from."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from reconcile.connectors._checkpoints.values import Value, plain

START, SENDS, INTERRUPT, ERROR = "__start__", "__pregel_tasks", "__interrupt__", "__error__"
_PLUMBING = re.compile(r"__(?!root__)\w+|(branch|join|start):.*", re.DOTALL)
_GREGORIAN = datetime(1582, 10, 15)


class Write(NamedTuple):
    task_id: str
    task_path: str
    channel: str
    value: Value


@dataclass(eq=False)
class Checkpoint:
    namespace: str
    id: str
    parent_id: str | None
    metadata: dict[str, Any]
    head: dict[str, Any]
    """LangGraph's bookkeeping. It is empty if the checkpoint cannot be decoded."""
    values: dict[str, Value]
    writes: list[Write]
    """Those of the tasks that started from it."""
    inherited: frozenset[str] = frozenset()
    """The channels whose values are to be taken from its parent, since they have not changed."""
    count_children: int = 0
    replaced: dict[str, Value] = field(default_factory=dict)
    """What its parent had in the channels that have changed since."""
    inherited_sends: list[Value] = field(default_factory=list)

    @property
    def source(self) -> str:
        return str(self.metadata.get("source"))

    @property
    def step(self) -> int:
        return step if isinstance(step := self.metadata.get("step"), int) else -1

    @property
    def format(self) -> int:
        return number if isinstance(number := self.head.get("v"), int) else 0

    @cached_property
    def time(self) -> datetime | None:
        """In UTC. The id is a UUID of version 6, which has the time too."""
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            moment = datetime.fromisoformat(self.head["ts"])
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).replace(tzinfo=None)
        if found := re.match(r"([\da-f]{8})-([\da-f]{4})-6([\da-f]{3})-", self.id):
            return _GREGORIAN + timedelta(microseconds=int("".join(found.groups()), 16) // 10)
        return None

    @cached_property
    def graph(self) -> str:
        """The nodes that lead to its subgraph, without their task ids."""
        path = [part.partition(":")[0] for part in self.namespace.split("|") if part and not part.isdigit()]
        return "/".join(map(str, filter(None, [self.metadata.get("graph_id"), *path])))

    @cached_property
    def versions(self) -> dict[str, Any]:
        return mapping(self.head.get("channel_versions"))

    @cached_property
    def seen(self) -> dict[str, dict[str, Any]]:
        """For each node, the versions of the channels that last woke it. Under INTERRUPT, those at the last resume."""
        return {node: mapping(versions) for node, versions in mapping(self.head.get("versions_seen")).items()}

    @cached_property
    def fields(self) -> dict[str, Value]:
        return {name: value for name, value in self.values.items() if self.is_field(name)}

    def is_field(self, channel: str) -> bool:
        """Early formats have a channel for each node."""
        return not _PLUMBING.fullmatch(channel) and not (self.format < 4 and self._is_node(channel))

    def _is_node(self, channel: str) -> bool:
        return channel in self.seen and (channel not in self.values or self.values[channel].outline == channel)

    @cached_property
    def sends(self) -> list[tuple[str, Any]]:
        """The node and the argument of each task that Send started."""
        if SENDS in self.values:
            packets = self.values[SENDS].data
        else:
            packets = plain(self.head.get("pending_sends")) or [each.data for each in self.inherited_sends]
        pairs = [[*each.values()] if isinstance(each, dict) else each for each in sequence(packets)]
        return [(str(pair[0]), pair[1]) for pair in pairs if len(sequence(pair)) >= 2]

    @cached_property
    def due(self) -> list[str]:
        """The nodes that are to run next, once for each task."""
        nodes = {START} & self.values.keys()
        for name, value in self.values.items():
            kind, *middle, node = name.split(":") if ":" in name else ("", "")
            is_joined = kind == "join" and len(sequence(value.data)) > "".join(middle).count("+")
            if kind in ("branch", "start") or is_joined:
                nodes.add(node)
        return [*sorted(nodes), *(node for node, _ in self.sends)]


class Thread(NamedTuple):
    id: str
    children: Counter[tuple[str, str | None]]
    """How many each checkpoint has, by its namespace and id."""
    checkpoints: Iterator[Checkpoint]
    """Oldest first."""


def with_parents(thread: Thread) -> Iterator[tuple[Checkpoint | None, Checkpoint]]:
    """A checkpoint is held only until its last child has come, so a long thread takes no more memory than a short."""
    held: dict[tuple[str, str | None], Checkpoint] = {}
    awaited = thread.children.copy()
    for checkpoint in thread.checkpoints:
        key = checkpoint.namespace, checkpoint.parent_id
        awaited[key] -= 1
        if parent := held.get(key) if awaited[key] else held.pop(key, None):
            _inherit(parent, checkpoint)
        checkpoint.count_children = thread.children[checkpoint.namespace, checkpoint.id]
        if checkpoint.count_children:
            held[checkpoint.namespace, checkpoint.id] = checkpoint
        yield parent, checkpoint


def _inherit(parent: Checkpoint, child: Checkpoint) -> None:
    for name, value in parent.values.items():
        if child.versions.get(name) != parent.versions.get(name):
            child.replaced[name] = value
        elif name in child.inherited:
            child.values[name] = value
    if child.format < 4 and child.source == "loop":
        child.inherited_sends = [write.value for write in parent.writes if write.channel == SENDS]


def mapping(value: Any) -> dict[str, Any]:
    return {str(key): each for key, each in value.items()} if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []
