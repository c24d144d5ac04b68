"""`drill`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from reconcile._errors import ReconcileError


@contextmanager
def _ending_on_signals() -> Iterator[None]:
    """So that the agent is dead before the drill ends, and that the status is never 1, which is a verdict."""
    received = []

    def end(number: int, _: object) -> None:
        received.append(number)
        sys.exit(128 + number)

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, end)
    try:
        yield
    finally:
        if received:  # within a query, DuckDB puts an error of its own in the exit's place
            sys.exit(128 + received[0])


@_ending_on_signals()
def drill(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND]", help="Your agent, doing one task and ending.")
    ] = None,
    fault: Annotated[
        str | None,
        typer.Option(
            "--fault",
            metavar="FAULT",
            help="kill-before-effect, kill-after-effect, lose-request, lose-reply, error-after-commit, "
            "deliver-twice or two-instances.",
        ),
    ] = None,
    expect: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OPERATION",
            help="An operation that must happen, as a path and fields of the body: '/charges order=A'. "
            "It may be repeated.",
        ),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="N|OPERATION", help="The request that meets the fault. [default: the first]"),
    ] = None,
    times: Annotated[
        int | None, typer.Option(metavar="N", help="How often that request meets it, if it is sent again. [default: 1]")
    ] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="LINE", help="The line of shell that resumes the task. [default: COMMAND]")
    ] = None,
    hold: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="The longest that a lost or racing request is held."),
    ] = None,
    example: Annotated[
        str | None,
        typer.Option(
            metavar="CAUSE",
            help="Drill a bundled agent instead: timeout_retry, library_retry, model_loop, restart_replay, "
            "parallel_calls, input_duplicate, multi_instance or check_then_act.",
        ),
    ] = None,
    fixed: Annotated[bool, typer.Option("--fixed", help="Run the example with its remedy.")] = False,
    repeat: Annotated[int, typer.Option(metavar="N", help="Run so many rounds, and give the rate.")] = 1,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="The limit for each start of the agent.")] = 60,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the evidence and the reports go.")] = Path(
        "reconcile-drill"
    ),
) -> None:
    """Run an agent into a fault, and count its effects.

    The agent finds a stand-in provider in RECONCILE_DRILL_URL, and each POST to it is an effect. The exit status is 0
    if each operation happened exactly once, 1 if not, and 2 if the drill proved nothing.
    """
    from reconcile._drill import bundled
    from reconcile._drill.drill import run_drill
    from reconcile._drill.plan import count, make_plan
    from reconcile._drill.terminal import example_lines, round_line, summary_lines
    from reconcile._drill.verdict import Verdict
    from reconcile.reports._terminal import print_lines, print_warnings

    count("--repeat", repeat)
    if example is not None:
        own = {"--fault": fault, "COMMAND": command or None, "--expect": expect or None, "--at": at}
        for name, value in (own | {"--times": times, "--resume": resume, "--hold": hold}).items():
            if value is not None:
                raise ReconcileError("--example", f"it does not go with {name}", "An example brings its own.")
        chosen = bundled.choose(example)
        plan = chosen.plan(fixed=fixed, timeout=timeout)
        print_lines(example_lines(chosen, fixed=fixed))
    elif fixed:
        raise ReconcileError(
            "--fixed", "only an example has a remedy built in", "Add --example CAUSE, or leave it out."
        )
    elif fault is None:
        fix = "Try `reconcile drill --example timeout_retry`, or `reconcile drill --fault FAULT -- COMMAND`."
        raise ReconcileError("drill", "it needs --fault or --example", fix)
    else:
        plan = make_plan(
            fault, command or (), expect=expect or (), at=at, times=times, resume=resume, hold=hold, timeout=timeout
        )

    def show(number: int, verdict: Verdict) -> None:
        if repeat > 1:
            print_lines([round_line(number, verdict)])

    result = run_drill(plan, out, repeat, show)
    print_warnings(result.warnings)
    print_lines(summary_lines(result, out))
    raise typer.Exit(0 if result.result == "PASS" else 1)


COMMANDS = (drill,)
