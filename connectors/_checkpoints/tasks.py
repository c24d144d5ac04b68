"""One step of a graph: which nodes ran, what each is known to have been given, and what each wrote."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from uuid import NAMESPACE_OID, UUID, uuid5

from xxhash import xxh3_128_hexdigest

from reconcile.connectors._checkpoints.model import ERROR, INTERRUPT, START, Checkpoint, Write, mapping
from reconcile.connectors._checkpoints.values import Value

INPUT, UPDATE, UNKNOWN = "(input)", "(update_state)", "(unknown)"
"""Writers that are no node."""

_NO_TASK = str(UUID(int=0))
_PULL, _PUSH = "__pregel_pull", "__pregel_push"


class Written(NamedTuple):
    node: str
    value: Value


@dataclass
class Task:
    node: str
    given: Any = None
    """The argument of its Send."""
    is_sent: bool = False
    values: dict[str, list[Value]] = field(default_factory=dict)
    """By channel, in order. A ToolNode is one task, and writes once for each call that returns a Command."""

    @property
    def is_done(self) -> bool:
        return bool(self.values.keys() - {ERROR, INTERRUPT, "__resume__", "__scheduled__"})

    @property
    def was_stopped(self) -> bool:
        """These marks stay when the task runs again."""
        return ERROR in self.values or INTERRUPT in self.values


@dataclass
class Step:
    """From a checkpoint to its child. Without a child, it is what the tasks have written so far."""

    before: Checkpoint
    after: Checkpoint | None

    @property
    def is_single(self) -> bool:
        """With durability="exit", one checkpoint stands for all the steps of a run."""
        return self.after is None or self.after.step == self.before.step + 1

    @property
    def is_work(self) -> bool:
        return self.after is None or (self.after.source == "loop" and self.is_single)

    @cached_property
    def may_be_resumed(self) -> bool:
        """Whether another invocation may have taken the step than the one that wrote `before`."""
        if self.after is None:
            return False
        if not (self.before.head and self.after.head) or self.before.source in ("update", "fork"):
            return True
        return self.after.seen.get(INTERRUPT, {}) != self.before.seen.get(INTERRUPT, {})

    @cached_property
    def woken(self) -> list[str]:
        """The nodes that ran, other than by Send."""
        if self.after is None:
            return self.before.due[: len(self.before.due) - len(self.before.sends)]
        seen = self.before.seen
        return [node for node, now in self.after.seen.items() if now != seen.get(node, {}) and node != INTERRUPT]

    @cached_property
    def nodes(self) -> list[str]:
        names = [*self.woken, *(node for node, _ in self.before.sends)] or [task.node for task in self.tasks]
        return list(dict.fromkeys(INPUT if name == START else name for name in names))

    @cached_property
    def changed(self) -> list[str]:
        if self.after is None:
            return []
        versions, held = self.before.versions, (self.after.fields.keys() | self.deltas) - self.cleared
        return [name for name, now in self.after.versions.items() if now != versions.get(name) and name in held]

    @cached_property
    def cleared(self) -> set[str]:
        """LangGraph itself clears some fields after one step: a Topic is left empty, and the others have no value."""
        assert self.after
        values, written = self.after.values, {write.channel for write in self.before.writes} | self.deltas
        unwritten = (self.after.replaced.keys() & self.before.fields.keys()) - written
        return {name for name in unwritten if name not in values or values[name].outline in ((), [])}

    @cached_property
    def deltas(self) -> set[str]:
        """The fields of a DeltaChannel, which always has a reducer, and seldom stores its value."""
        sides = filter(None, (self.before, self.after))
        return {name for each in sides for name in mapping(each.metadata.get("counters_since_delta_snapshot"))}

    @cached_property
    def commands(self) -> list[Write]:
        """What the caller wrote as it resumed, before any task ran."""
        return [write for write in self.before.writes if write.task_id == _NO_TASK]

    @cached_property
    def commanded(self) -> set[str]:
        return {write.channel for write in self.commands}

    @cached_property
    def tasks(self) -> list[Task]:
        """In the order in which LangGraph applies their writes."""
        if not self.is_work:
            return []
        grouped: dict[str, list[Write]] = defaultdict(list)
        has_paths = any(write.task_path for write in self.before.writes)
        for write in self.before.writes:
            # update_state leaves its writes here too, without a path.
            if write.task_path or not (has_paths or write.task_id in (_NO_TASK, self._update_id)):
                grouped[write.task_id].append(write)
        paths = {task_id: writes[0].task_path or self._path(task_id, writes) for task_id, writes in grouped.items()}
        return [self._task(paths[task_id], grouped[task_id]) for task_id in sorted(paths, key=paths.__getitem__)]

    @cached_property
    def written(self) -> dict[str, list[Written]]:
        """Each field's writes, in the order in which LangGraph applies them."""
        found: dict[str, list[Written]] = defaultdict(list)
        for task in self.tasks:
            for name, values in task.values.items():
                if (self.after or self.before).is_field(name) and not (self.before.format < 4 and name == task.node):
                    found[name] += [Written(task.node, value) for value in values]
        return dict(found)

    def writers(self, name: str) -> list[str]:
        """Of a field that changed."""
        if self.after and self.after.source != "loop":
            return [UPDATE if self.after.source == "update" else INPUT]
        found = [task.node for task in self.tasks if name in task.values] + [INPUT] * (name in self.commanded)
        return list(dict.fromkeys(found)) or (self.nodes if len(self.nodes) == 1 and self.is_single else [UNKNOWN])

    def _task(self, path: str, writes: list[Write]) -> Task:
        task = Task(UNKNOWN)
        for write in writes:
            task.values.setdefault(write.channel, []).append(write.value)
        if pulled := re.fullmatch(rf"~{_PULL}, (.*)", path, re.DOTALL):
            task.node = INPUT if pulled[1] == START else pulled[1]
        elif (sent := re.fullmatch(rf"~{_PUSH}, (\d+)(, \w+)?", path)) and int(sent[1]) < len(self.before.sends):
            (task.node, task.given), task.is_sent = self.before.sends[int(sent[1])], True
        return task

    def _path(self, task_id: str, writes: list[Write]) -> str:
        """Where the checkpointer keeps none."""
        if path := self._derived.get(task_id.replace("-", "")):
            return path
        if len(self.woken) == 1 and not self.before.sends:
            return f"~{_PULL}, {self.woken[0]}"
        named = [each.channel for each in writes if each.channel in self.woken and each.value.outline == each.channel]
        return f"~{_PULL}, {named[0]}" if named else ""

    @cached_property
    def _derived(self) -> dict[str, str]:
        """The path of each task that was due, by its id: a hash of the checkpoint, the step, the node and its cause."""
        before, paths = self.before, {}
        outer = "|".join(part.partition(":")[0] for part in before.namespace.split("|"))
        for node, cause, path in self._candidates():
            for namespace in {before.namespace, outer}:
                text = f"{namespace}{'|' * bool(namespace)}{node}{before.step + 1}{node}{cause}"
                seed = self._uuid.bytes + text.encode(errors="replace")
                paths[xxh3_128_hexdigest(seed)] = paths[hashlib.sha1(seed, usedforsecurity=False).hexdigest()[:32]] = (
                    path
                )
        return paths

    def _candidates(self) -> Iterator[tuple[str, str, str]]:
        for number, (node, _) in enumerate(self.before.sends):
            yield node, f"{_PUSH}{number}", f"~{_PUSH}, {number:010}"
        for node in self.woken:
            joins = [name for name in self.before.versions if name.startswith("join:") and name.endswith(f":{node}")]
            seen = (self.after or self.before).seen.get(node, {})
            fired = [name for name, version in seen.items() if version != self.before.seen.get(node, {}).get(name)]
            for triggers in ([f"branch:to:{node}"], [f"branch:to:{node}", *joins], fired, list(seen)):
                yield node, _PULL + "".join(sorted(triggers)), f"~{_PULL}, {node}"

    @cached_property
    def _uuid(self) -> UUID:
        with suppress(ValueError):
            return UUID(self.before.id)
        return NAMESPACE_OID

    @cached_property
    def _update_id(self) -> str:
        return str(uuid5(self._uuid, INTERRUPT))
