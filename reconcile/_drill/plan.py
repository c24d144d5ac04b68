"""What a drill is to do, checked before anything is started."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from reconcile._drill.operations import Operation, read_pattern
from reconcile._errors import ReconcileError, suggest

KILLS = ("kill-before-effect", "kill-after-effect")
FAILED_REQUESTS = ("lose-request", "lose-reply", "error-after-commit")
FAULTS = (*KILLS, *FAILED_REQUESTS, "deliver-twice", "two-instances")
TIMEOUT = 60.0
_LONGEST = 86_400
# The options that mean something only with some faults.
_FAULTS_OF = {
    "--at": (*KILLS, *FAILED_REQUESTS, "two-instances"),
    "--times": (*KILLS, *FAILED_REQUESTS),
    "--resume": (*KILLS, *FAILED_REQUESTS),
    "--hold": ("lose-request", "lose-reply", "two-instances"),
}


@dataclass(frozen=True)
class Plan:
    fault: str | None
    """None for an example whose model needs no help to go wrong."""
    command: tuple[str, ...]
    expected: tuple[Operation, ...] = ()
    at: int | Operation = 1
    times: int = 1
    resume: tuple[str, ...] | None = None
    hold: float | None = None
    timeout: float = TIMEOUT


def make_plan(
    fault: str,
    command: Sequence[str],
    *,
    expect: Sequence[str] = (),
    at: str | None = None,
    times: int | None = None,
    resume: str | None = None,
    hold: float | None = None,
    timeout: float = TIMEOUT,
) -> Plan:
    if fault not in FAULTS:
        raise ReconcileError("--fault", f"{fault!r} is not a fault", suggest(fault, FAULTS, "Faults"))
    if not command or not command[0]:
        fix = f"Put it last, as in `reconcile drill --fault {fault} -- python agent.py`."
        raise ReconcileError("drill", "there is no command to run", fix)
    for option, value in {"--at": at, "--times": times, "--resume": resume, "--hold": hold}.items():
        if value is not None and fault not in _FAULTS_OF[option]:
            fix = f"Leave it out. It is for {', '.join(_FAULTS_OF[option])}."
            raise ReconcileError(option, f"it has no meaning for {fault}", fix)
    return Plan(
        fault,
        tuple(command),
        tuple(dict.fromkeys(_pattern("--expect", text) for text in expect)),
        1 if at is None else count("--at", int(at)) if at.isdecimal() else _pattern("--at", at),
        1 if times is None else count("--times", times),
        None if resume is None else _shell(resume),
        None if hold is None else seconds("--hold", hold),
        seconds("--timeout", timeout),
    )


def count(option: str, number: int) -> int:
    if number < 1:
        raise ReconcileError(option, f"{number} is too small", "Give 1 or more.")
    return number


def seconds(option: str, number: float) -> float:
    if not 0 < number <= _LONGEST:
        raise ReconcileError(option, f"{number:g} is out of range", f"Give seconds, above 0 and up to {_LONGEST}.")
    return number


def check_platform() -> None:
    if os.name != "posix":
        raise ReconcileError("drill", "it needs process groups and SIGKILL", "Run it on Linux, on macOS or in WSL.")


def _pattern(option: str, text: str) -> Operation:
    if not text.lstrip().startswith("/"):
        fix = f"Write a path, and then any fields of the body: {option} {shlex.quote('/charges order=A')}."
        raise ReconcileError(option, f"{text!r} names no operation", fix)
    return read_pattern(text)


def _shell(line: str) -> tuple[str, ...]:
    if not line.strip():
        raise ReconcileError("--resume", "it is empty", "Give a command, as in --resume 'python agent.py --resume'.")
    return ("/bin/sh", "-c", line)
