"""A whole drill: its rounds, the audit of one of them, and what is left in `--out`."""

import json
import math
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from reconcile._api import audit
from reconcile._diagnosis.result import Audit
from reconcile._disk import write_files, writing
from reconcile._drill.evidence import iso, write_evidence
from reconcile._drill.plan import Plan, check_platform
from reconcile._drill.rounds import play
from reconcile._drill.traces import Traces, read_traces
from reconcile._drill.verdict import Result, Verdict, judge
from reconcile._errors import ReconcileError
from reconcile.reports._files import write_reports

_REPORTS = ("report.html", "audit.json", "findings.csv")
_RECORD = "drill.json"


@dataclass(frozen=True)
class Drill:
    verdicts: list[Verdict]
    audited: Verdict
    """The first round that failed, or else the first."""
    audit: Audit
    warnings: list[str]

    @property
    def result(self) -> Result:
        return self.audited.result

    def count(self, result: Result) -> int:
        return sum(verdict.result == result for verdict in self.verdicts)


def run_drill(plan: Plan, out: Path, repeat: int, on_round: Callable[[int, Verdict], None]) -> Drill:
    """Each drill has a new folder in `out`. Only a drill that reaches a verdict replaces the files beside it."""
    check_platform()
    _check_ours(out)
    folder = out / f"drill-{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(2)}"
    with writing(out, "--out"):
        out.mkdir(parents=True, exist_ok=True)
        folder.mkdir(0o700)
        verdicts = _rounds(plan, folder, repeat, on_round)
        audited = next((verdict for verdict in verdicts if verdict.result == "FAIL"), verdicts[0])
        result, remarks = audit_round(audited)
        warnings = [*audited.warnings, *(each for verdict in verdicts for each in verdict.warnings), *remarks]
        drill = Drill(verdicts, audited, result, list(dict.fromkeys(warnings)))
        write_reports(result, folder)
        write_files(folder, {_RECORD: json.dumps(_record(drill, out), indent=2) + "\n"})
        write_files(out, {name: (folder / name).read_bytes().decode() for name in (_RECORD, *_REPORTS)})
    return drill


def audit_round(verdict: Verdict) -> tuple[Audit, list[str]]:
    """The provider's count is beyond doubt, so traces that lead the audit to another are left out."""
    traces = read_traces(verdict.round.folder / "traces")
    warnings = traces.warnings
    if not any(tally.effects for tally in verdict.tallies):
        warnings = [*warnings, "There was no effect at all. An audit doubts an empty record, so it reads incomplete."]
    if traces.files:
        with suppress(ReconcileError):  # nor may they cost the verdict
            result = _audit(verdict, traces)
            found, surplus = result.summary["findings"], sum(len(tally.effects[1:]) for tally in verdict.tallies)
            if found["duplicate"] == surplus and not found["orphan_effect"]:
                return result, warnings
        # The store just made would remember them.
        shutil.rmtree(verdict.round.folder / ".reconcile", ignore_errors=True)
        warnings = [*warnings, "The audit leaves out the agent's traces: their tool calls do not fit its requests."]
    return _audit(verdict, Traces()), warnings


def _rounds(plan: Plan, folder: Path, repeat: int, on_round: Callable[[int, Verdict], None]) -> list[Verdict]:
    verdicts = []
    for number in range(1, repeat + 1):
        verdicts.append(verdict := judge(play(plan, folder / f"round-{number}")))
        if verdict.error and number == 1:
            raise verdict.error
        on_round(number, verdict)
    errors = [(number, verdict.error) for number, verdict in enumerate(verdicts, 1) if verdict.error]
    if errors and not any(verdict.result == "FAIL" for verdict in verdicts):
        number, error = errors[0]
        raise ReconcileError(f"drill, round {number} of {repeat}", error.problem, error.fix)
    return verdicts


def _audit(verdict: Verdict, traces: Traces) -> Audit:
    instances = verdict.round.instances
    start, end = math.floor(instances[0].started_at), max(instance.ended_at for instance in instances) + 0.001
    return audit(config=write_evidence(verdict, traces), start=iso(start), end=iso(end))


def _check_ours(out: Path) -> None:
    """The last drill's own copies show whether an audit has written there since."""
    try:
        record = json.loads((out / _RECORD).read_bytes())
        copies = out / record["drill"] if {"schema", "drill", "rounds"} <= set(record) else None
    except (OSError, ValueError, TypeError):
        copies = None
    with writing(out, "--out"):
        for path in filter(Path.exists, (out / name for name in (_RECORD, *_REPORTS))):
            if not copies or ((copy := copies / path.name).exists() and copy.read_bytes() != path.read_bytes()):
                raise ReconcileError(path, "exists, and no drill wrote it", "Give --out another folder.")


def _record(drill: Drill, out: Path) -> dict[str, object]:
    plan = drill.audited.round.plan
    return {
        "schema": 1,
        "drill": drill.audited.round.folder.parent.name,
        "fault": plan.fault,
        "command": plan.command,
        "verdict": drill.result,
        "passed": drill.count("PASS"),
        "failed": drill.count("FAIL"),
        "audited_round": drill.verdicts.index(drill.audited) + 1,
        "rounds": [_round_record(verdict, out) for verdict in drill.verdicts],
        "warnings": drill.warnings,
    }


def _round_record(verdict: Verdict, out: Path) -> dict[str, object]:
    operations = [
        {
            "operation": tally.operation.name,
            "verdict": "ERROR" if verdict.error else tally.result,
            "effects": len(tally.effects),
            "requests": [
                {
                    "time": iso(request.arrived_at),
                    "idempotency_key": request.key,
                    "met_fault": request.met_fault,
                    "outcome": request.outcome,
                    "effect_id": request.effect_id,
                }
                for request in tally.requests
            ],
        }
        for tally in verdict.tallies
    ]
    return {
        "folder": str(verdict.round.folder.relative_to(out)),
        "verdict": verdict.result,
        "error": verdict.error and verdict.error.problem,
        "operations": operations,
    }
