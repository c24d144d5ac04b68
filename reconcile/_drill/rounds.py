"""One round: a fresh provider, and the agent started as often as the fault calls for."""

import os
import secrets
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from reconcile._drill.faults import Saboteur
from reconcile._drill.instance import Instance
from reconcile._drill.plan import FAILED_REQUESTS, Plan
from reconcile._drill.provider import Request
from reconcile._drill.server import Server, serving


@dataclass(frozen=True)
class Round:
    """What happened, unjudged."""

    plan: Plan
    folder: Path
    task: str
    instances: list[Instance]
    requests: list[Request]
    refused: list[str]
    waited_in_vain: float | None
    was_hung_up_on: bool

    def sent_since(self, instance: Instance) -> list[Request]:
        return [request for request in self.requests if request.arrived_at >= instance.started_at]


def play(plan: Plan, folder: Path) -> Round:
    for name in ("state", "traces"):
        (folder / name).mkdir(parents=True)
    saboteur, task = Saboteur(plan), f"task-{secrets.token_hex(4)}"
    instances = saboteur.instances
    with serving(saboteur, folder / "traces") as server, ExitStack() as started:

        def run(*commands: Sequence[str]) -> Instance:
            """Starts them together, and returns when all have ended."""
            with saboteur.turn:  # no request is looked at before its sender is known
                for attempt, command in enumerate(commands, len(instances) + 1):
                    name = f"instance-{attempt}"
                    environment = _environment(server, folder.absolute(), task, attempt, name)
                    instances.append(Instance(name, command, environment, folder / f"{name}.log"))
                    started.callback(instances[-1].stop)
            for instance in instances[-len(commands) :]:
                instance.wait(plan.timeout)
            server.settle()
            # A task lasts until what it sent has landed.
            last = max(instances, key=lambda instance: instance.ended_at)
            last.ended_at = max([last.ended_at, *(effect.committed_at or 0 for effect in saboteur.provider.effects)])
            return last

        last = run(plan.command, plan.command) if plan.fault == "two-instances" else run(plan.command)
        while last.was_killed and len(instances) <= plan.times:
            last = run(plan.resume or plan.command)
        if plan.fault == "deliver-twice" and not last.timed_out:
            run(plan.command)
        if plan.fault in FAILED_REQUESTS and plan.resume and last.status and not last.timed_out:
            run(plan.resume)
    requests = saboteur.provider.requests
    return Round(
        plan, folder, task, instances, requests, server.refused, saboteur.waited_in_vain, saboteur.was_hung_up_on
    )


def _environment(server: Server, folder: Path, task: str, attempt: int, name: str) -> dict[str, str]:
    def extended(addition: str, *variables: str) -> str:
        return ",".join([*dict.fromkeys(filter(None, map(os.environ.get, variables))), addition])

    # A proxy could not reach the provider, and would retry or hide its faults if it could.
    is_all_direct = "*" in (os.environ.get("no_proxy"), os.environ.get("NO_PROXY"))
    direct = "*" if is_all_direct else extended("127.0.0.1", "no_proxy", "NO_PROXY")
    return {
        **os.environ,
        "RECONCILE_DRILL_URL": server.url,
        "RECONCILE_DRILL_TASK": task,
        "RECONCILE_DRILL_ATTEMPT": str(attempt),
        "RECONCILE_DRILL_STATE": str(folder / "state"),
        "RECONCILE_DRILL_TRACES": str(folder / "traces"),
        "OTEL_RESOURCE_ATTRIBUTES": extended(f"service.instance.id={name}", "OTEL_RESOURCE_ATTRIBUTES"),
        "no_proxy": direct,
        "NO_PROXY": direct,
    }
