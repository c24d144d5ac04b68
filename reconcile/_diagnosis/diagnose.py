"""From the queries' tables to the findings and the summary."""

from collections.abc import Collection

import polars as pl

from reconcile._config import Config
from reconcile._database import Database, create_table, register
from reconcile._diagnosis import differential, remarks, stack, totals
from reconcile._diagnosis.catalogue import CAUSES, KINDS
from reconcile._diagnosis.coverage import coverage
from reconcile._diagnosis.evidence import with_evidence
from reconcile._diagnosis.refunds import stray_decisions
from reconcile._diagnosis.summary import SCHEMA, PeriodSummary, Summary, Verdict
from reconcile._period import Period
from reconcile._state.table import audited_state
from reconcile._store.decisions import DECISIONS, Decision
from reconcile.queries._steps import run


def diagnose(
    db: Database, config: Config, period: Period, warnings: list[str], decisions: Collection[Decision]
) -> Summary:
    _publish_findings(db, decisions)
    misfits = remarks.warnings(db, config)
    covered = coverage(db, config)
    kinds = dict(db.execute("select finding, count(*) from findings group by finding").fetchall())
    findings = {name: kinds.get(name, 0) for name in KINDS}
    found = dict(db.execute("select cause, count(*) from findings where finding = 'duplicate' group by all").fetchall())
    causes = {name: found.get(name, 0) for name in (*CAUSES, "undetermined")}
    decided = dict(db.execute("select decision, count(*) from findings group by decision").fetchall())
    tasks, bridge = totals.task_numbers(db, config)
    return Summary(
        schema=SCHEMA,
        period=PeriodSummary(
            name=period.name,
            start=period.start.isoformat(),
            end=period.end.isoformat(),
            timezone=config.timezone.key,
        ),
        verdict=_verdict(findings, has_gaps=bool(covered["gaps"])),
        requests=bridge.get("requests"),
        tasks=tasks,
        bridge=bridge,
        tools=totals.tool_numbers(db, config),
        findings=findings,
        causes=causes,
        assessments=differential.assessments(db, config, causes, has_gaps=bool(covered["gaps"])),
        bugs=differential.bugs(db, config),
        settings=stack.settings(db),
        customers_affected=totals.customers_affected(db),
        money=totals.money(db),
        decisions={name: decided.get(name, 0) for name in DECISIONS},
        changes=[],
        state=audited_state(db),
        coverage=covered,
        warnings=[*stray_decisions(db), *covered["gaps"], *misfits, *warnings],
    )


def _publish_findings(db: Database, decisions: Collection[Decision]) -> None:
    register(db, "worded_cases", with_evidence(pl.DataFrame(db.sql("from case_facts"))).with_row_index("case_no"))
    columns = dict.fromkeys(("case_id", "decision", "decision_note"), "varchar")
    create_table(db, "decisions", columns, [(each.case_id, each.decision, each.note) for each in decisions])
    run(db, "publish/findings")


def _verdict(findings: dict[str, int], *, has_gaps: bool) -> Verdict:
    if any(count for name, count in findings.items() if not KINDS[name].is_note and name != "possible_duplicate"):
        return "findings"
    return "incomplete" if has_gaps or findings["possible_duplicate"] else "clean"
