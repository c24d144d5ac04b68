"""What a drill prints."""

from collections.abc import Iterator
from pathlib import Path

from reconcile._diagnosis.catalogue import CAUSES
from reconcile._diagnosis.words import counted
from reconcile._drill.bundled import Example
from reconcile._drill.drill import Drill
from reconcile._drill.verdict import Tally, Verdict
from reconcile.reports._text import Line

_MOST_ROWS = 12
_STORIES = {
    "kill-before-effect": "The agent was killed before the effect, and resumed.",
    "kill-after-effect": "The agent was killed after the effect and before the reply, and resumed.",
    "lose-request": "The request was lost before its effect.",
    "lose-reply": "The effect was made, and the reply was lost.",
    "error-after-commit": "The effect was made, and the reply was a 502.",
    "deliver-twice": "The task was delivered again after it had ended.",
    "two-instances": "Two instances took the task at once.",
}
_OUTCOMES = {
    "replayed": "given the stored reply",
    "key_in_use": "refused while its key was in use",
    "key_reused": "refused for a reused key",
    "dropped": "stopped before its effect",
}


def example_lines(example: Example, *, fixed: bool) -> Iterator[Line]:
    yield "Example", f"{example.name}. {example.story}"
    yield ("Remedy", example.remedy) if fixed else ("Try next", f"reconcile drill --example {example.name} --fixed")
    yield "Source", str(example.source)


def round_line(number: int, verdict: Verdict) -> str:
    failed = [f"{counted(len(each.effects), 'effect')} of {each.operation.name}" for each in _failed(verdict)[:2]]
    reason = verdict.error.problem if verdict.error else "; ".join(failed)
    return f"Round {number}: {verdict.result}{reason and ', '}{reason}"


def summary_lines(drill: Drill, out: Path) -> Iterator[Line]:
    verdict, count = drill.audited, len(drill.verdicts)
    if fault := verdict.round.plan.fault:
        times = sum(request.met_fault for request in verdict.round.requests)
        yield (
            "Fault",
            f"{fault}{f', {times} times' if 1 < times <= verdict.round.plan.times else ''}. {_STORIES[fault]}",
        )
    if count > 1:
        yield "Audited", f"round {drill.verdicts.index(verdict) + 1}"
    tallies = sorted(verdict.tallies, key=lambda tally: tally.result)
    for tally in tallies[:_MOST_ROWS]:
        yield tally.result, f"{tally.operation.name}: {_told(tally)}"
    if len(tallies) > _MOST_ROWS:
        yield "", f"and {len(tallies) - _MOST_ROWS:,} more in {out / 'drill.json'}"
    yield from _causes(drill)
    yield "Report", str(out / "report.html")
    yield "Evidence", str(verdict.round.folder)
    yield ""
    yield _headline(drill)


def _headline(drill: Drill) -> str:
    verdict, count, passed = drill.audited, len(drill.verdicts), drill.count("PASS")
    if count > 1:
        undecided = f" {drill.count('ERROR')} proved nothing." if drill.count("ERROR") else ""
        flaky = " It is flaky." if 0 < passed < count else ""
        return f"{drill.result}: {passed}/{count} rounds passed ({passed / count:.0%}).{undecided}{flaky}"
    if failed := _failed(verdict):
        return f"FAIL: {len(failed)} of {counted(len(verdict.tallies), 'operation')} did not happen exactly once."
    if verdict.round.plan.expected:
        return "PASS: every operation happened exactly once."
    return "PASS: every operation that the agent sent happened exactly once. To catch one never sent, use --expect."


def _failed(verdict: Verdict) -> list[Tally]:
    return [tally for tally in verdict.tallies if tally.result == "FAIL"]


def _told(tally: Tally) -> str:
    if not tally.requests:
        return "0 effects, never sent"
    outcomes = [request.outcome for request in tally.requests]
    others = "".join(f", {outcomes.count(name)} {words}" for name, words in _OUTCOMES.items() if name in outcomes)
    return f"{counted(len(tally.effects), 'effect')} from {counted(len(outcomes), 'request')}{others}"


def _causes(drill: Drill) -> Iterator[Line]:
    found = drill.audit.sql("""
        select cause, candidates, count(*), bool_and(confidence = 'certain')
        from findings where finding = 'duplicate' group by all order by count(*) desc, cause, candidates
    """).rows()
    for name, candidates, count, is_certain in found:
        if cause := CAUSES.get(name):
            confidence = "certain" if is_certain else "likely"
            yield "Cause", f"{name}, {confidence}, for {counted(count, 'duplicate')}. {cause.sign}"
            yield "Fix", cause.fix
        else:
            rivals = candidates.replace("|", ", ")
            yield "Cause", f"undetermined, for {counted(count, 'duplicate')}. The evidence fits {rivals}."
    if any(name not in CAUSES for name, *_ in found):
        yield "To settle it", "Have the agent write its traces or its journal into RECONCILE_DRILL_TRACES."
