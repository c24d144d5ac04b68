"""The tool calls in a thread's messages, as spans. Of a message, only a call's name, id, arguments and result leave."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, NamedTuple

from reconcile.connectors._checkpoints.forks import Mark
from reconcile.connectors._checkpoints.model import ERROR, INTERRUPT, Checkpoint, mapping, sequence
from reconcile.connectors._checkpoints.tasks import INPUT, Step
from reconcile.connectors._checkpoints.values import Packed, Value, plain

Span = dict[str, Any]
Message = dict[str, Any]

# Other nodes answer a request too: to refuse it, to say that it was cancelled, or with a history that they loaded.
_RUNS_TOOLS = re.compile(r"(?i)(?!.*(\.(before|after)_|review|approv|human|reject|cancel)).*(tool|action|execut)")
# LangChain's middleware keeps a reviewer's edits beside the response, and tells the model of them before the result.
_EDITS = "hitl_edited_tool_calls"
_EDIT_NOTICE = re.compile(r"(?s)^.* Executed instead: .*?\n\nTool response:\n")


class Request(NamedTuple):
    id: str
    repeat: int
    """Its number among the calls of its response that have this id, or 0 if it is the only one."""
    name: str
    arguments: str | None
    response: str
    """The span of the model's response."""


@dataclass
class Calls:
    """Of one thread. Each span waits beside the checkpoint whose run it belongs to."""

    spans: list[tuple[Mark, Span]] = field(default_factory=list)
    _open: dict[Mark, list[Request]] = field(default_factory=dict)
    _homes: dict[tuple[object, ...], dict[str, str]] = field(default_factory=dict)
    """The field in which each graph first had a message. A subgraph hands its messages up: they are not new there."""

    def read(self, step: Step | None, checkpoint: Checkpoint, mark: Mark) -> None:
        requests = self._open[mark] = list(self._open.get(mark.parent, [])) if mark.parent else []
        count_responses = 0
        for name, message, earlier in _changed_messages(step, checkpoint):
            if earlier is not None:  # a reviewer may change what a response asks for
                _revise(earlier, message, requests)
                continue
            nodes = step.writers(name) if step and step.is_work else [INPUT]
            is_new = self._is_at_home(message, checkpoint.namespace, name) and nodes != [INPUT]
            if (call_id := message.get("tool_call_id")) is None:
                self._ask(mark, count_responses, message, requests, is_new=is_new)
                count_responses += is_new
            elif request := next((each for each in requests if each.id == str(call_id)), None):
                requests.remove(request)  # those that share an id are answered in their order
                if is_new and step:
                    self._answer(step, mark, request, message, _answerers(step, name, request.id))
        if requests and _EDITS in checkpoint.values:
            requests[:] = [_edited(each, mapping(checkpoint.values[_EDITS].data)) for each in requests]
        if requests and any(map(_RUNS_TOOLS.match, checkpoint.due)):
            self._wait(checkpoint, mark, requests)
        if mark.anchor is None and mark.source == "loop" and mark.is_single and mark.parent:
            self._close(checkpoint, mark, has_ended=checkpoint.format >= 3 or (count_responses > 0 and not requests))

    def _is_at_home(self, message: Message, namespace: str, name: str) -> bool:
        """Without an id of its own, a message may only look like another graph's. Just a subgraph hands it up."""
        homes = self._homes.setdefault(_identity(message), {})
        homes.setdefault(namespace, name)
        first = next(each for each in homes if message.get("id") or each.startswith(namespace))
        return first == namespace and homes[namespace] == name

    def _ask(self, mark: Mark, number: int, message: Message, requests: list[Request], *, is_new: bool) -> None:
        asked = _requests(message, span_id := f"{mark.id}/{number}")
        call_ids = {each.id for each in asked}
        requests[:] = [*(each for each in requests if each.id not in call_ids), *asked]
        if is_new and mark.parent and mark.is_single:
            listed = [{"id": each.id, "name": each.name} for each in asked]
            span = _timed(mark, number) | {"span_id": span_id, "kind": "model", "requested": listed}
            self.spans.append((mark, span))

    def _answer(self, step: Step, mark: Mark, request: Request, message: Message, nodes: list[str]) -> None:
        assert mark.parent
        if any(task.was_stopped for task in step.tasks) and not request.repeat and request.id in _pending_answers(step):
            return  # it had ended when its siblings were stopped, and `_wait` told of it
        if request.response.startswith(mark.id):
            return  # asked and answered in one step, as structured output is, whose arguments are the model's words
        if any(map(_RUNS_TOOLS.match, nodes)):
            self.spans.append((mark, _call(mark, request) | _outcome(message) | _timed(mark)))
        elif not any(map(_RUNS_TOOLS.match, step.before.due)):
            self.spans.append((mark.parent, _request(mark.parent, request)))
            if not mark.continues:
                self.spans.append((mark, _call(mark, request) | _timed(mark)))

    def _wait(self, checkpoint: Checkpoint, mark: Mark, requests: list[Request]) -> None:
        """What was asked for and may have been started. Only the target can show whether it was."""
        step = Step(checkpoint, None)
        is_cut_off = not checkpoint.count_children or any(task.was_stopped for task in step.tasks)
        answers = _pending_answers(step) if is_cut_off else {}
        for request in requests:
            node, answer = answers.get(request.id, ("", {}))
            outcome = _outcome(answer) if _RUNS_TOOLS.match(node) and not request.repeat else {"error": _stop(step)}
            self.spans.append((mark, _request(mark, request) | outcome))

    def _close(self, checkpoint: Checkpoint, mark: Mark, *, has_ended: bool) -> None:
        """As in a trace, a run has a root only once it is over. Nothing says when one that was stopped ended."""
        if error := _stop(Step(checkpoint, None)):
            self.spans.append((mark, {"kind": "other", "error": error}))
        elif has_ended and not checkpoint.due:
            self.spans.append((mark, {"kind": "other", "ended_at": mark.time}))


def _timed(mark: Mark, number: int = 0) -> Span:
    """A step began when its parent was written, unless it was resumed: then only its end shows the run."""
    assert mark.parent
    since, nudge = min(mark.parent.time, mark.time), timedelta(microseconds=number)  # responses keep their order
    if mark.continues:
        return {"started_at": since + nudge, "ended_at": mark.time + nudge}
    return {"started_at": mark.time + nudge, "ended_at": mark.time + nudge, "not_before": since}


def _revise(earlier: Message, message: Message, requests: list[Request]) -> None:
    """An edit may change a call that is still open, take it out, or put another in."""
    old_ids = {each.id for each in _requests(earlier)}
    if waiting := {each.id: each.response for each in requests if each.id in old_ids}:
        asked, answered = _requests(message, min(waiting.values())), old_ids - waiting.keys()
        requests[:] = [each for each in requests if each.id not in waiting]
        requests += [each for each in asked if each.id not in answered]


def _edited(request: Request, edits: dict[str, Any]) -> Request:
    edit = mapping(edits.get(request.id))
    return request._replace(name=str(edit["name"]), arguments=_text(edit.get("args"))) if "name" in edit else request


def _answerers(step: Step, name: str, call_id: str) -> list[str]:
    """Where several wrote the field, the one that refused a call is not the one that ran tools beside it."""
    if len(nodes := step.writers(name)) == 1:
        return nodes

    def has_answer(value: Value) -> bool:
        return any(str(each.get("tool_call_id")) == call_id for each in _messages(_items(value)))

    found = [task.node for task in step.tasks if any(map(has_answer, task.values.get(name, [])))]
    return found or (
        [INPUT] if any(has_answer(each.value) for each in step.commands if each.channel == name) else nodes
    )


def _call(mark: Mark, request: Request) -> Span:
    return {
        "span_id": f"{request.id}{f'#{request.repeat}' if request.repeat > 1 else ''}@{mark.id}",
        "kind": "other",
        "name": request.name,
        "tool_call_id": request.id,
        "arguments": request.arguments,
        "response": request.response,
    }


def _request(mark: Mark, request: Request) -> Span:
    """In the step that starts from `mark`."""
    call = _call(mark, request)
    return call | {"span_id": f"{call['span_id']}/next", "started_at": mark.time}


def _outcome(answer: Message) -> Span:
    result = _EDIT_NOTICE.sub("", _text(answer["content"]), 1) if "content" in answer else None
    return {"kind": "tool", "result": result, "error": (result or "error") if answer.get("status") == "error" else None}


def _stop(step: Step) -> str | None:
    """The name of what stopped a task. Its text may quote the model."""
    if not any(write.channel in (ERROR, INTERRUPT) for write in step.before.writes):
        return None
    for task in step.tasks:
        text = str(task.values[ERROR][-1].data) if ERROR in task.values else "Cancelled"
        if not text.startswith("Cancelled"):
            return name[0] if (name := re.match(r"[\w.]{0,80}(Error|Exception|Timeout)\b", text)) else "error"
    # A shutdown cancels every task, and asks no person.
    return "GraphInterrupt" if any(write.channel == INTERRUPT for write in step.before.writes) else None


def _pending_answers(step: Step) -> dict[str, tuple[str, Message]]:
    return {
        str(message["tool_call_id"]): (task.node, message)
        for task in step.tasks
        if not task.was_stopped
        for name, values in task.values.items()
        if step.before.is_field(name)
        for value in values
        for message in _messages(_items(value))
        if message.get("tool_call_id") is not None
    }


def _changed_messages(step: Step | None, checkpoint: Checkpoint) -> Iterator[tuple[str, Message, Message | None]]:
    """Each with its field, and its earlier form, if any. Of two workers' writes, only the values keep both."""
    for name in step.changed if step else checkpoint.fields:
        gone, come = _difference(step, checkpoint, name)
        known = {_identity(message): message for message in gone}
        yield from ((name, message, known.get(_identity(message))) for message in come)


def _difference(step: Step | None, checkpoint: Checkpoint, name: str) -> tuple[list[Message], list[Message]]:
    if step and name in step.deltas:
        return [], _messages([item for each in step.written.get(name, []) for item in _items(each.value)])
    old, new = _items(step.before.values.get(name) if step else None), _items(checkpoint.values.get(name))
    same = next((at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), len(old))
    old, new = old[min(same, len(new)) :], new[same:]
    both = {item for item in old if type(item) is Packed} & {item for item in new if type(item) is Packed}
    gone, come = (_messages([x for x in items if type(x) is not Packed or x not in both]) for items in (old, new))
    return gone, come


def _items(value: Value | None) -> list[Any]:
    if value is None or not re.search(rb"tool_call|assistant", value.raw):
        return []
    outline = value.outline
    if type(outline) is Packed:
        outline = value.data
    return sequence(outline) or [outline]


def _messages(items: list[Any]) -> list[Message]:
    """The model's responses and the tools' answers, as LangChain or OpenAI writes them."""
    return [
        message
        for message in map(plain, items)
        if isinstance(message, dict)
        and (message.get("tool_call_id") is not None or "tool_calls" in message or message.get("role") == "assistant")
    ]


def _identity(message: Message) -> tuple[object, ...]:
    asked = (each.id for each in _requests(message))
    return (str(message.get("id")), str(message.get("tool_call_id")), *(() if message.get("id") else asked))


def _requests(message: Message, response: str = "") -> list[Request]:
    calls = list(map(mapping, sequence(message.get("tool_calls"))))
    found, counts, so_far = [], Counter(str(call.get("id")) for call in calls), Counter[str]()
    for call in calls:
        function = mapping(call.get("function")) or call
        arguments = function.get("args", function.get("arguments"))
        if call.get("id") is not None and isinstance(function.get("name"), str):
            so_far[call_id := str(call["id"])] += 1
            repeat, text = so_far[call_id] * (counts[call_id] > 1), None if arguments is None else _text(arguments)
            found.append(Request(call_id, repeat, function["name"], text, response))
    return found


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
