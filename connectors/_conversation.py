"""Makes spans of a transcript's messages, in which each request tells all earlier calls again."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import groupby
from typing import Any

import polars as pl

from reconcile.connectors._json import parse
from reconcile.connectors._messages import Message, Reply, Request, messages_in, time_of

COLUMNS = pl.Schema(
    {
        **dict.fromkeys(("line", "item", "started_at", "ended_at"), pl.Int64()),
        **dict.fromkeys(("problem", "trace_id", "span_id", "parent_id", "kind", "name", "error"), pl.String()),
        **dict.fromkeys(("tool_call_id", "arguments", "result", "fields", "thread"), pl.String()),
        "is_continued": pl.Boolean(),
        "requested": pl.List(pl.Struct({"id": pl.String, "name": pl.String})),
    }
)
_THREAD_KEYS = ("conversation_id", "conversationId", "thread_id", "threadId", "session_id", "sessionId")
_RANDOM_ID = 16  # A call id this long is taken to be random. `call_0` turns up in every conversation.

Place = dict[str, int | None]


@dataclass
class _Run:
    """The work on one message of the user's."""

    place: Place
    fields: dict[str, Any]
    thread: str | None
    question: str | None = None
    started_at: int | None = None
    ended_at: int | None = None
    id: str | None = None
    """That of its first call."""


@dataclass
class _Call:
    request: Request
    id: str
    place: Place
    run: _Run
    turn: str
    is_placed: bool = False
    """Whether it was seen behind the user's message. A lone response is only guessed to follow the last request."""
    started_at: int | None = None
    ended_at: int | None = None
    reply: Reply | None = None


@dataclass
class _Telling:
    """One pass through a conversation: a row that holds it, and the rows after it that hold a message each."""

    thread: str | None
    run: _Run
    opening: str | None = None
    is_whole: bool = False
    turn: str | None = None
    waiting: list[_Call] = field(default_factory=list)
    repeats: Counter[str] = field(default_factory=Counter)
    repeat_at: dict[tuple[str, int | None], int] = field(default_factory=dict)


class Conversations:
    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._calls: dict[str, _Call] = {}
        self._by_id: dict[tuple[str | None, str | None], _Call] = {}
        self._latest_ids: dict[str, str] = {}
        self._tellings: dict[str | None, _Telling] = {}
        self._sent_at: dict[tuple[str | None, str | None, int], int] = {}
        self._answered: dict[str, _Run] = {}
        self._lone_replies: list[dict[str, Any]] = []
        self._problems: list[dict[str, Any]] = []

    def read(self, line: int | None, item: int | None, document: str, problem: str | None) -> None:
        place = {"line": line, "item": item}
        row = None if problem else parse(document)
        if isinstance(row, dict) and row.get("type") == "api-request-blob":  # Claude's undated copy of a message
            return
        if messages := list(messages_in(row, self._zone)):
            self._tell(messages, place, _fields(row), time_of(row, self._zone) if isinstance(row, dict) else None)
        # Logs also hold summaries, reasoning and the like, each under its `type`.
        elif not isinstance(row, dict) or not row.keys() & {"type", "messages", "input", "output", "choices"}:
            self._problems.append({**place, "problem": problem or "holds no messages"})

    def _tell(self, messages: list[Message], place: Place, fields: dict[str, Any], sent_at: int | None) -> None:
        thread = next((str(id) for key in _THREAD_KEYS if (id := fields.get(key) or fields["metadata"].get(key))), None)
        count_sent = _count_until_last(messages, lambda message: message.role != "assistant")
        count_old = _count_until_last(messages[:count_sent], lambda message: message.role == "assistant")
        is_whole = count_sent > 0 and len(messages) > 1
        if is_whole or thread not in self._tellings:
            self._tellings[thread] = _Telling(thread, _Run(place, fields, thread))
        telling = self._tellings[thread]
        telling.is_whole = False
        for position, message in enumerate(messages):
            told_at = message.time or (sent_at if position >= count_old else None)
            if message.role == "user" and not message.replies:
                question = _digest(message.body.get("content"))
                telling.opening = telling.opening if telling.is_whole else question
                own = {key: value for key, value in _fields(message.body).items() if value}
                telling.run = _Run(place, fields | own, thread, question, told_at)
                telling.is_whole, telling.waiting = is_whole, []
            if message.role != "assistant":
                telling.turn = None
            # A log of requests alone dates a response by the request that ended just before it.
            asked_at = message.time or self._sent_at.get((thread, telling.opening, position))
            for request in message.requests:
                self._ask(telling, self._name(telling, request, message.time), request, message, place, asked_at)
            for reply in message.replies:
                self._answer(telling, reply, place, told_at)
            if message.role == "assistant" and message.time:
                telling.run.ended_at = None if message.requests else message.time
                self._answered[_digest(thread, telling.opening, telling.run.started_at or message.time)] = telling.run
        if sent_at and count_sent:
            self._sent_at[thread, telling.opening, count_sent] = sent_at

    def _name(self, telling: _Telling, request: Request, time: int | None) -> str:
        """An id that is the same each time a call is told, and differs for a call that was made again."""
        is_random = len(request.id or "") >= _RANDOM_ID
        context = telling.thread or (None if is_random else telling.opening)
        alike = _digest(context, request.id, request.name, parse(request.arguments or "") or request.arguments)
        # Even random ids repeat in a replayed conversation. A row that was only logged again has its time again too.
        if time is None or request.id is None or (alike, time) not in telling.repeat_at:
            telling.repeats[alike] += 1
            telling.repeat_at[alike, time] = telling.repeats[alike]
        id = _digest(alike, telling.repeat_at[alike, time])
        # Only the time tells a conversation that began again from the first.
        if time and not is_random:
            self._latest_ids[id] = _digest(id, time)
        return self._latest_ids.get(id, id)

    def _ask(
        self, telling: _Telling, id: str, request: Request, message: Message, place: Place, time: int | None
    ) -> None:
        # Some logs give each block of a response its own row, with results between them.
        telling.turn = telling.turn or (_digest(message.id) if message.id else id)
        call = self._calls.setdefault(id, _Call(request, id, place, telling.run, telling.turn))
        if telling.is_whole and not call.is_placed:
            call.turn, call.is_placed = telling.turn, True
            call.run = call.run if call.run.question == telling.run.question else telling.run
        telling.run = call.run
        call.run.id = call.run.id or id
        call.started_at = call.started_at or time
        telling.waiting.append(call)
        self._by_id[telling.thread, request.id] = call

    def _answer(self, telling: _Telling, reply: Reply, place: Place, time: int | None) -> None:
        waiting = telling.waiting if reply.id is None else reversed(telling.waiting)
        call = next((call for call in waiting if reply.id in (None, call.request.id)), None)
        telling.waiting = [each for each in telling.waiting if each is not call]
        # With `previous_response_id`, a request holds the result alone.
        if call := call or self._by_id.get((telling.thread, reply.id)):
            call.reply = call.reply or reply
            call.ended_at = min(filter(None, (call.ended_at, time)), default=None)
            telling.run = call.run
        elif reply.id and time:
            self._lone_replies.append(_span_of_reply(reply, telling.thread, place, time))

    def spans(self) -> Iterator[dict[str, Any]]:
        yield from self._problems
        yield from self._lone_replies
        ordered = sorted(self._calls.values(), key=lambda call: (call.run.id, call.turn))
        for _, calls in groupby(ordered, lambda call: call.run.id):
            yield from _spans_of_calls(list(calls))
        # A run that called nothing shows that its task did nothing.
        for id, run in self._answered.items():
            if run.id is None and run.ended_at:
                yield from _spans_of_turn(run, id, "answer", run.ended_at, [])
                yield _root(run, id, run.ended_at)
        # The work on a last question may be in the next file.
        for telling in self._tellings.values():
            if (run := telling.run).thread and run.question and run.started_at and not (run.id or run.ended_at):
                yield _root(run, _digest(run.thread, telling.opening, run.started_at), run.started_at)


def _spans_of_calls(calls: list[_Call]) -> Iterator[dict[str, Any]]:
    run = calls[0].run
    if started_at := _first_start(calls):
        yield _root(run, run.id, started_at)
    for turn, group in groupby(calls, lambda call: call.turn):
        if asked_at := _first_start(asked := list(group)):
            yield from _spans_of_turn(run, run.id, turn, asked_at, [call.request for call in asked])
    for call in calls:
        yield {
            **call.place,
            "trace_id": run.id,
            "span_id": call.id,
            "parent_id": f"turn-{call.turn}",
            "kind": "tool",
            "name": call.request.name,
            "tool_call_id": call.request.id,
            "thread": run.thread and _digest(run.thread),
            "arguments": call.request.arguments,
            "started_at": call.started_at,
            "ended_at": call.reply and call.started_at and max(call.started_at, call.ended_at or 0),
            "result": call.reply and call.reply.result,
            "error": (call.reply.result or "error") if call.reply and call.reply.has_failed else None,
        }


def _root(run: _Run, trace_id: str | None, latest_start: int) -> dict[str, Any]:
    times = {"started_at": min(run.started_at or latest_start, latest_start), "ended_at": run.ended_at}
    return {
        **run.place,
        **times,
        "trace_id": trace_id,
        "span_id": "run",
        "kind": "other",
        "fields": json.dumps(run.fields),
        "thread": run.thread and _digest(run.thread),
        "is_continued": run.question is None,
    }


def _span_of_reply(reply: Reply, thread: str | None, place: Place, time: int) -> dict[str, Any]:
    """Its call is in an earlier file."""
    return {
        **place,
        "trace_id": _digest(thread, reply.id, time),
        "span_id": "reply",
        "kind": "other",
        "tool_call_id": reply.id,
        "started_at": time,
        "ended_at": time,
        "result": reply.result,
        "error": (reply.result or "error") if reply.has_failed else None,
        "thread": thread and _digest(thread),
    }


def _spans_of_turn(
    run: _Run, trace_id: str | None, turn: str, time: int, requests: list[Request]
) -> Iterator[dict[str, Any]]:
    common = {**run.place, "trace_id": trace_id, "started_at": time, "ended_at": time}
    requested = [{"id": request.id, "name": request.name} for request in requests]
    yield {**common, "span_id": f"turn-{turn}", "parent_id": "run", "kind": "turn"}
    yield {**common, "span_id": f"model-{turn}", "parent_id": f"turn-{turn}", "kind": "model", "requested": requested}


def _first_start(calls: list[_Call]) -> int | None:
    return min((call.started_at for call in calls if call.started_at), default=None)


def _count_until_last(messages: list[Message], is_wanted: Callable[[Message], bool]) -> int:
    return max((number for number, message in enumerate(messages, 1) if is_wanted(message)), default=0)


def _fields(row: Any) -> dict[str, Any]:
    """What may name the conversation or its message: the row's short fields, and its `metadata`."""
    row = row if isinstance(row, dict) else {}
    short = {key: value for key, value in row.items() if isinstance(value, str | int) and len(str(value)) <= 200}
    found = (each.get("metadata") for each in (row, row.get("request")) if isinstance(each, dict))
    return short | {"metadata": next((each for each in found if isinstance(each, dict)), {})}


def _digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
