"""Judges a round by the provider's own record: each operation is to have exactly one effect."""

import math
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlencode

from reconcile._diagnosis.words import counted
from reconcile._drill.instance import Instance
from reconcile._drill.operations import Operation, named
from reconcile._drill.provider import Request
from reconcile._drill.rounds import Round
from reconcile._errors import ReconcileError, listed

Result = Literal["PASS", "FAIL", "ERROR"]


@dataclass(frozen=True)
class Tally:
    operation: Operation
    requests: list[Request]

    @property
    def effects(self) -> list[Request]:
        return [request for request in self.requests if request.outcome == "effect"]

    @property
    def fields(self) -> dict[str, str]:
        """Those that are the same in all its requests."""
        first, *others = [request.fields for request in self.requests] or [dict(self.operation.fields)]
        return {name: value for name, value in first.items() if all(each.get(name) == value for each in others)}

    @property
    def result(self) -> Result:
        return "PASS" if len(self.effects) == 1 else "FAIL"


@dataclass(frozen=True)
class Verdict:
    round: Round
    tallies: list[Tally]
    warnings: list[str]
    error: ReconcileError | None
    """Why the round proves nothing."""

    @property
    def result(self) -> Result:
        return "ERROR" if self.error else "PASS" if all(tally.result == "PASS" for tally in self.tallies) else "FAIL"


def judge(round: Round) -> Verdict:
    requests: dict[Operation, list[Request]] = {operation: [] for operation in round.plan.expected}
    for request in round.requests:
        requests.setdefault(named(request.operation, round.plan.expected), []).append(request)
    tallies = [Tally(*each) for each in requests.items()]
    return Verdict(round, tallies, list(_warnings(round, tallies)), _error(round, tallies))


def _error(round: Round, tallies: list[Tally]) -> ReconcileError | None:
    plan, first, last = round.plan, round.instances[0], round.instances[-1]
    hung = next((instance for instance in round.instances if instance.timed_out), None)
    is_met = _is_met(round)
    if is_met and any(len(tally.effects) > 1 for tally in tallies):
        return None  # nothing that it might yet do would undo that
    if hung:
        problem = f"the agent timed out after {plan.timeout:g} s and was killed"
        problem += "" if is_met else ", and it never met the fault"
        return _about(hung, problem, "It must end when its task is done. If it is only slow, raise --timeout.")
    if not is_met:
        problem, fix = _why_unmet(round)
        return _about(first, f"the agent never met the fault: it {first.ending}, {problem}", fix)
    if plan.resume and last is not first and last.status and not round.sent_since(last):
        problem = f"the resume {last.ending} before it sent any request, which proves nothing"
        return _about(last, problem, "Check --resume. It must exit with 0 if it finds nothing left to do.")
    return None


def _is_met(round: Round) -> bool:
    if round.plan.fault == "deliver-twice":
        return len(round.instances) == 2 and len(round.sent_since(round.instances[1])) < len(round.requests)
    return any(request.met_fault or round.plan.fault is None for request in round.requests)


def _why_unmet(round: Round) -> tuple[str, str]:
    if round.refused and not round.requests:
        return f"and the provider refused {round.refused[0]}", "Send each effect as a POST in plain HTTP."
    if not round.requests or round.plan.fault == "deliver-twice":
        fix = (
            "It must POST to the address in RECONCILE_DRILL_URL. If it remembers the work of an earlier round or "
            "drill, keep its state in RECONCILE_DRILL_STATE."
        )
        return "and sent no POST", fix
    sent = listed(list(dict.fromkeys(request.operation.name for request in round.requests)), 5)
    fix = "--at must name one of them, and the agent must wait for the reply."
    return f"after {counted(len(round.requests), 'request')} ({sent})", fix


def _about(instance: Instance, problem: str, fix: str) -> ReconcileError:
    output = "".join(f"\n  {line}" for line in instance.last_words())
    return ReconcileError("drill", problem, fix + (output and f"\nThe end of {instance.log}:{output}"))


def _warnings(round: Round, tallies: list[Tally]) -> Iterator[str]:
    for instance in round.instances:
        if instance.timed_out or (instance.status and not instance.was_killed):
            yield f"{instance.name} {instance.ending}. Its output is in {instance.log}."
        if instance.left_some:
            yield f"{instance.name} left processes running, and they were killed."
    if round.waited_in_vain:
        yield (
            f"The other instance neither sent the request nor ended in {round.waited_in_vain:.3g} s, as if it waited "
            "for a lock. If it was only slow, the two did not race: raise --hold."
        )
    if round.was_hung_up_on:
        yield "An instance gave up on its request while it was held, so it also met a timeout. Try a lower --hold."
    if round.refused:
        yield f"The provider refused {counted(len(round.refused), 'request')}, first {round.refused[0]}."
    if reused := [request for request in round.requests if request.outcome == "key_reused"]:
        yield f"The key {reused[0].key!r} came again with another path or body, and was refused with 422."
    expected = round.plan.expected
    if expected and (others := [tally.operation.name for tally in tallies if tally.operation not in expected]):
        yield f"No --expect names {listed(others, 5)}."
    yield from _look_alikes(round, tallies)


def _look_alikes(round: Round, tallies: list[Tally]) -> Iterator[str]:
    """A time or a random id in the body makes a repeat look like another operation, and a duplicate like a PASS."""
    fault, lone = round.plan.fault, defaultdict(list)
    for tally in tallies:
        if tally.operation not in round.plan.expected and len(tally.requests) == 1:
            lone[tally.operation.path].append(tally.requests[0])
    faulted = next((request.arrived_at for request in round.requests if request.met_fault), math.inf)
    since = round.instances[-1].started_at if fault == "deliver-twice" else faulted
    # A new start sends again what came before the fault, too. Two instances repeat each other at any time.
    for requests in lone.values():
        request = next((each for each in requests if each.met_fault), requests[0])
        after = request.arrived_at if fault == "two-instances" else since
        later = [each.operation for each in requests if each.arrived_at > after >= request.arrived_at]
        first = request.operation
        other = max(later, key=lambda each: len(first.values & each.values), default=None)
        if other and (request.met_fault or fault == "deliver-twice" or first.values & other.values):
            shared = urlencode(sorted(first.values & other.values), safe="@")
            yield (
                f"{first.name} and {other.name} were each sent once, and count as two operations. If they are one, "
                "and differ only in a time or a random id, "
                f"name it by the fields that stay the same: --expect {shlex.quote(f'{first.path} {shared}'.strip())}."
            )
