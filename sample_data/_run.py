"""The agent's work on one task: turns, calls, HTTP attempts, and the faults that strike them."""

from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any

from reconcile.sample_data._clock import SECOND, Activity, Clock, Dice
from reconcile.sample_data._history import CHARGE, Ask, Call, Cause, Effect, Operation, Span, Task
from reconcile.sample_data._scenario import Fault
from reconcile.sample_data._targets import Targets

_HTTP_TIMEOUT = 10 * SECOND
_TIMED_OUT = "ReadTimeout: HTTPSConnectionPool: Read timed out. (read timeout=10)"
_LOST_REPLIES = (Fault.TIMEOUT, Fault.LATE_EFFECT, Fault.TIMEOUT_ENDS_RUN, Fault.TIMEOUT_GIVES_UP, Fault.SILENT_RETRY)
_CALL_FAULTS = (*_LOST_REPLIES, Fault.ERROR_AFTER_COMMIT, Fault.UNAVAILABLE, Fault.SWALLOWED_ERROR, Fault.KILL_IN_CALL)


class Killed(Exception):
    """The process dies, and its open spans with it."""


class Crashed(Exception):
    """An error escapes the agent."""


class Interrupted(Exception):
    """The run stops until a person approves the call."""

    def __init__(self, call: Call) -> None:
        self.call = call


class _Failed(Exception):
    """An HTTP attempt fails."""


class _GaveUp(Exception):
    """The model leaves the operation at that."""


class Run:
    def __init__(self, task: Task, targets: Targets, clock: Clock, dice: Dice, export: Callable[[Span], None]) -> None:
        self._task = task
        self._request = task.message.request
        self._targets = targets
        self._clock = clock
        self._dice = dice
        self._export = export
        self._root = Span("run", "invoke_agent billing", task, dice.hex(16), None, clock.now, clock.now)

    def work(self) -> Activity:
        try:
            yield from self._steps()
        except Crashed:
            self._root.error = _TIMED_OUT
            self._end(self._root)
            raise
        except Interrupted:
            self._end(self._root)
            raise
        self._end(self._root)

    def _steps(self) -> Activity:
        request, steps = self._request, self._request.operations
        if waiting := self._task.message.resumes:
            with suppress(_GaveUp):
                yield from self._persist(waiting.operation, self._call(waiting.operation, waiting.ask, None))
            steps = steps[steps.index(waiting.operation) + 1 :]
        else:
            yield from self._look_up()
            if request.meets(Fault.KILL_OUT_OF_ORDER):
                yield from self._step(steps[1])
                request.journal = 1
                yield self._dice.seconds(0.05, 0.5)
                raise Killed
            steps = steps[request.journal :]
        for operation in steps:
            if not request.meets(Fault.FORGETS, operation):
                yield from self._step(operation)
        yield from self._think()

    def _look_up(self) -> Activity:
        ask = Ask(self._dice.token("call_", 8), 0, "lookup_customer", {"email": self._request.customer})
        yield from self._think(ask)
        span = self._open_tool(ask)
        yield self._dice.seconds(0.01, 0.08)
        span.result = {"status": "active"}
        self._end(span)

    def _step(self, operation: Operation) -> Activity:
        if self._request.meets(Fault.KILL_BEFORE_CALL, operation):
            yield self._dice.seconds(0.1, 0.6)
            raise Killed
        with suppress(_GaveUp):
            yield from self._persist(operation, self._turn(operation, None))
            if self._request.meets(Fault.ASKS_AGAIN, operation):
                yield from self._persist(operation, self._turn(operation, Cause("model_loop")))
        if self._request.meets(Fault.KILL_AFTER_CALL, operation):
            yield self._dice.seconds(0.1, 0.6)
            raise Killed

    def _persist(self, operation: Operation, first: Generator[int, None, Call]) -> Activity:
        """The model asks until it hears of a success."""
        call = yield from first
        while call.report != "ok":
            cause = call.repeats_for
            if call.is_accepted:
                timed_out = self._clock.now - call.time >= _HTTP_TIMEOUT
                cause = Cause("timeout_retry", "" if timed_out else "error_after_commit")
            call = yield from self._turn(operation, cause)

    def _turn(self, operation: Operation, repeats_for: Cause | None) -> Generator[int, None, Call]:
        """Returns the call whose outcome the model goes by."""
        request = self._request
        asks = [
            Ask(self._dice.token("call_", 8), position, operation.tool, operation.arguments)
            for position in range(1 + request.meets(Fault.ASKS_TWICE, operation))
        ]
        yield from self._think(*asks, stalls=request.meets(Fault.STALL, operation))
        if len(asks) == 2:
            twin_cause = Cause("parallel_calls")
        elif request.meets(Fault.DOUBLE_DISPATCH, operation):
            twin_cause = Cause("library_retry", "double_dispatch")
        else:
            return (yield from self._call(operation, asks[0], repeats_for))
        twins: list[Call] = []

        def twin() -> Activity:
            yield self._dice.seconds(0.001, 0.01)
            call = self._begin(operation, asks[-1], twin_cause)
            yield from self._execute(call, None)
            twins.append(call)

        self._clock.start(twin())
        call = self._begin(operation, asks[0], repeats_for)
        yield from self._execute(call, self._next_fault(operation))
        while not twins:
            yield SECOND // 100
        return twins[0]

    def _think(self, *asks: Ask, stalls: bool = False) -> Activity:
        yield self._dice.seconds(0.002, 0.01)
        span = Span("model", "chat", self._task, self._dice.hex(16), self._root.id, self._clock.now, 0, asks)
        yield self._dice.seconds(70, 100) if stalls else self._dice.seconds(0.7, 2.4)
        self._end(span)
        yield self._dice.seconds(0.002, 0.01)

    def _call(self, operation: Operation, ask: Ask, repeats_for: Cause | None) -> Generator[int, None, Call]:
        request, call = self._request, self._begin(operation, ask, repeats_for)
        if request.needs_approval:
            request.needs_approval = False
            yield self._dice.seconds(0.002, 0.01)
            self._interrupt(call)
        elif request.first_card_declines and operation.tool == CHARGE:
            request.first_card_declines = False
            yield self._dice.seconds(0.2, 0.6)
            self._targets.decline(call)
            yield self._dice.seconds(0.02, 0.2)
            self._report(call, error="CardError: Your card was declined.")
        elif request.meets(Fault.ACTS_BEFORE_APPROVAL, operation):
            yield from self._attempt(call, self._key(operation), None)
            self._interrupt(call)
        else:
            yield from self._execute(call, self._next_fault(operation))
        return call

    def _next_fault(self, operation: Operation) -> Fault | None:
        return next((fault for fault in _CALL_FAULTS if self._request.meets(fault, operation)), None)

    def _key(self, operation: Operation) -> str | None:
        if operation.tool != CHARGE:
            return None
        return f"charge-{operation.arguments['order_id']}" if self._request.stable_key else self._dice.uuid()

    def _execute(self, call: Call, fault: Fault | None) -> Activity:
        key = self._key(call.operation)
        try:
            effect = yield from self._attempt(call, key, fault)
        except _Failed as error:
            if fault is Fault.SILENT_RETRY:
                yield self._dice.seconds(0.4, 0.6)
                effect = yield from self._attempt(call, key, None, resend=True)
                self._report(call, effect.id)
            elif fault is Fault.SWALLOWED_ERROR:
                self._report(call, self._targets.new_id(call.operation))
            else:
                self._report(call, error=str(error), escapes=fault is Fault.TIMEOUT_ENDS_RUN)
            if fault is Fault.TIMEOUT_ENDS_RUN:
                self._task.crashed_in = call.operation
                raise Crashed from error
            if fault is Fault.TIMEOUT_GIVES_UP:
                raise _GaveUp from error
        else:
            self._report(call, effect.id)

    def _attempt(
        self, call: Call, key: str | None, fault: Fault | None, resend: bool = False
    ) -> Generator[int, None, Effect]:
        dice, sent = self._dice, self._clock.now
        url = "https://api.stripe.com/v1/charges" if key else "https://mail.example.com/v1/messages"
        span = Span("http", "POST", self._task, dice.hex(16), call.id, sent, 0)
        span.attributes = {"http.request.method": "POST", "url.full": url}
        if resend:
            span.attributes["http.request.resend_count"] = 1
        yield dice.seconds(0.1, 0.6)
        if fault in (Fault.UNAVAILABLE, Fault.SWALLOWED_ERROR):
            raise self._failure(span, "HTTPError: 503 Service Unavailable")
        call.is_accepted = True
        if fault is Fault.LATE_EFFECT:
            self._clock.start(self._land_late(call, sent, key))
        else:
            effect = self._targets.execute(call.operation, call, sent, key)
        if fault in _LOST_REPLIES:
            yield sent + _HTTP_TIMEOUT - self._clock.now
            raise self._failure(span, _TIMED_OUT)
        yield dice.seconds(0.02, 0.2)
        if fault is Fault.KILL_IN_CALL:
            raise Killed
        if fault is Fault.ERROR_AFTER_COMMIT:
            raise self._failure(span, "HTTPError: 500 Internal Server Error")
        span.attributes["http.response.status_code"] = 200
        self._end(span)
        return effect

    def _land_late(self, call: Call, sent: int, key: str | None) -> Activity:
        yield _HTTP_TIMEOUT + self._dice.seconds(0.2, 20)
        self._targets.execute(call.operation, call, sent, key)

    def _failure(self, span: Span, error: str) -> _Failed:
        span.error = error
        self._end(span)
        return _Failed(error)

    def _begin(self, operation: Operation, ask: Ask, repeats_for: Cause | None) -> Call:
        call = Call(self._dice.hex(16), self._task, operation, ask, self._clock.now, repeats_for)
        operation.calls.append(call)
        return call

    def _report(self, call: Call, effect_id: str = "", error: str | None = None, escapes: bool = False) -> None:
        span = self._open_tool(call.ask, call)
        result: dict[str, Any] = {"charge_id" if call.operation.tool == CHARGE else "id": effect_id}
        if error is None:
            span.result = result
        elif call.operation.tool == CHARGE or escapes:
            span.error = error
        else:
            span.result = {"error": error}  # The mail tool catches its errors, so its span's status stays unset
        if self._task.process.is_alive:
            call.report = "failed" if error else "ok"
        self._end(span)

    def _interrupt(self, call: Call) -> None:
        span = self._open_tool(call.ask, call)
        span.error = "GraphInterrupt: (Interrupt(value='Approve this step?'),)"
        call.report = "paused"
        self._end(span)
        raise Interrupted(call)

    def _open_tool(self, ask: Ask, call: Call | None = None) -> Span:
        span_id, start = (call.id, call.time) if call else (self._dice.hex(16), self._clock.now)
        return Span("tool", f"execute_tool {ask.tool}", self._task, span_id, self._root.id, start, 0, (ask,))

    def _end(self, span: Span) -> None:
        span.end = self._clock.now
        if self._task.process.is_alive:
            self._export(span)
