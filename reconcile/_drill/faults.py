"""Stands between the agent and the provider, and lets the chosen requests meet the fault."""

import threading
import time
from collections.abc import Callable

from reconcile._drill.instance import Instance
from reconcile._drill.operations import Operation, named
from reconcile._drill.plan import Plan
from reconcile._drill.provider import Provider, Reply, Request

IsConnected = Callable[[], bool]
_PATIENCE = 4.0  # below the five seconds that many clients wait for a reply
_OVERLAP = 0.05  # long enough for the audit to tell it from the jitter of a clock
_GLANCE = 0.01


class Saboteur:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.provider = Provider()
        self.instances: list[Instance] = []
        self.turn = threading.Condition()
        """Held by whoever reads or changes the provider or the instances."""
        self.waited_in_vain: float | None = None
        """How long a request was held for another instance that neither came nor ended."""
        self.was_hung_up_on = False
        self._target: Operation | None = None
        self._held: list[IsConnected] = []
        self._release_at: float | None = None

    def answer(self, request: Request, is_connected: IsConnected) -> Reply | None:
        """None means to hang up without a word."""
        with self.turn:
            self.provider.requests.append(request)
            request.met_fault = self._is_chosen(request)
            fault = self.plan.fault if request.met_fault else None
            if fault == "kill-before-effect" and self._kill(request):
                return None
            if fault == "lose-request":
                self._keep_silent(is_connected)
                return None
            reply = self.provider.admit(request)
            if fault == "two-instances":
                self._hold_for_the_other(is_connected)
            reply = reply or self.provider.commit(request)
            if fault == "kill-after-effect" and self._kill(request):
                return None
            if fault == "lose-reply":
                self._keep_silent(is_connected)
                return None
            return (502, {"error": "Bad gateway."}) if fault == "error-after-commit" else reply

    def _is_chosen(self, request: Request) -> bool:
        """The request that `at` names, and then its repeats, for as long as the fault lasts."""
        plan, requests = self.plan, self.provider.requests
        if plan.fault in (None, "deliver-twice"):
            return False
        is_race, operation = plan.fault == "two-instances", named(request.operation, plan.expected)
        if isinstance(plan.at, Operation):
            is_target = plan.at.covers(request.operation)
        else:
            if self._target is None:
                # Two instances send everything twice, in any order.
                seen = {named(each.operation, plan.expected) for each in requests} if is_race else requests
                self._target = operation if len(seen) == plan.at else None
            is_target = operation == self._target
        return is_target and (
            self._release_at is None if is_race else sum(each.met_fault for each in requests) < plan.times
        )

    def _kill(self, request: Request) -> bool:
        """An agent that sent its request and ended without waiting for the reply cannot be killed."""
        victim = self.instances[-1]
        request.met_fault = not victim.has_ended and victim.stop()
        return request.met_fault

    def _keep_silent(self, is_connected: IsConnected) -> None:
        deadline = time.monotonic() + (self.plan.hold or 0)
        while time.monotonic() < deadline and is_connected():
            self.turn.wait(_GLANCE)

    def _hold_for_the_other(self, is_connected: IsConnected) -> None:
        """Before the commit, so that a look at the provider finds nothing yet. It ends when every instance that lives
        has a request here. One that waits for a lock of the holder's would never come, so there is a limit."""
        self._held.append(is_connected)
        patience = self.plan.hold or max(_PATIENCE, 2 * (time.time() - self.instances[0].started_at))
        deadline = time.monotonic() + patience
        while self._release_at is None:
            waiting = sum(each() for each in self._held)
            self.was_hung_up_on |= waiting < len(self._held)
            if waiting >= sum(not instance.has_ended for instance in self.instances):
                self._release_at = time.monotonic() + _OVERLAP
            elif time.monotonic() >= deadline:
                self._release_at, self.waited_in_vain = deadline, patience
            else:
                self.turn.wait(_GLANCE)
        while (left := self._release_at - time.monotonic()) > 0:
            self.turn.wait(left)
