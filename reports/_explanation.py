"""What `explain` and `resolve` say. Whether anything is still open comes first."""

import shlex
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from reconcile._diagnosis.catalogue import CAUSES, KINDS, OWN_REMEDIES, WITHOUT_EFFECT
from reconcile._diagnosis.lookup import Found, timeline
from reconcile._diagnosis.result import Audit
from reconcile._diagnosis.summary import Summary
from reconcile._diagnosis.words import counted
from reconcile._store.decisions import Decision
from reconcile.reports._standing import IS_NOTE, given_back, next_step, state
from reconcile.reports._text import Line, amount, clock, joined, urgent_first

Row = dict[str, Any]
_MOST_STORIES = 5
_MOST_CASES = 10
_MOST_STEPS = 40
_MOST_OTHERS = 20
_OUTCOMES = {
    "effect": "the target has its effect",
    "no_effect": "no effect in the target",
    "unverified": "the target's records cannot confirm it",
    "cancelled": "cancelled, and no delivery is on record",
    "not_due": "due after the evidence ends",
    "waiting": "no delivery is on record",
}


def explanation(
    audit: Audit, value: str, found: Found, decisions: Mapping[str, Decision], warnings: list[str], options: list[str]
) -> list[Line]:
    cases, related = (
        frame.with_columns(state=state(pl.col("case_id").is_in(list(decisions))))
        for frame in (found.cases, found.related.filter(~IS_NOTE))
    )
    is_named = pl.col("case_id") == value.strip()
    # Beside a finding, a note on its operation would read as a second opinion.
    cases = cases.filter(is_named | ~IS_NOTE | IS_NOTE.all().over("story_id")).sort(
        is_named, pl.col("state") == "open", ~IS_NOTE, descending=True, maintain_order=True
    )
    stories = cases["story_id"].unique(maintain_order=True).head(_MOST_STORIES).to_list()
    steps = timeline(audit, stories) if stories else pl.DataFrame()
    lines: list[Line] = [_headline(value, cases, len(related), audit.summary)]
    shown = []
    for story in stories:
        for case in cases.filter(story_id=story).head(_MOST_CASES).to_dicts():
            lines += ["", *_case(case, decisions.get(case["case_id"]), audit.summary, options)]
            shown.append(case["case_id"])
        lines += ["", "Timeline", *_steps(steps.filter(story_id=story), _MOST_STEPS)]
    if rest := cases.filter(~pl.col("case_id").is_in(shown))["case_id"].to_list():
        ids = ", ".join(rest[:_MOST_OTHERS]) + (", …" if len(rest) > _MOST_OTHERS else "")
        lines += ["", f"Not shown: {counted(len(rest), 'more case')} ({ids}). Explain each by its id."]
    if len(related):
        titles = [f"  {_title(case)} ({case['state']})" for case in related.head(_MOST_OTHERS).to_dicts()]
        more = [f"  … and {len(related) - _MOST_OTHERS:,} more"] if len(related) > _MOST_OTHERS else []
        lines += ["", "Related, by the same request", *titles, *more]
    # Beside cases, the healthy tasks and calls would be noise.
    others = found.others.filter(step="effect") if stories else found.others
    if len(others):
        lines += ["", "Part of no finding", *_steps(others, _MOST_OTHERS)]
    if not stories and "effect" not in others["step"]:
        lines += ["", "No record of a target has this value, so no effect of it is confirmed."]
    return [*lines, "", *_caveats(audit.summary, warnings)]


def receipt(case: Row, decision: str | None, earlier: Decision | None) -> list[str]:
    if decision is None:
        return [f"Case {case['case_id']} has no decision now.", *_replaced(earlier)]
    lines = [_title(case), f"Recorded as {decision}.", *_replaced(earlier)]
    if seen := given_back(case):
        lines.append(seen)
    return [*lines, "`reconcile explain` shows this now, and the reports do after the next `reconcile audit`."]


def reopening(case: Row, other: Row, options: list[str]) -> str:
    """Only the user knows whether the recorded refund is the original's, or a further one."""
    command = shlex.join(["reconcile", "resolve", other["case_id"], *options, "--as", "refunded"])
    return (
        f"Warning: the original's reversal is now taken to be this one, so {other['effect_id']} reads as open again. "
        f"If you reversed {case['effect_id']} itself, do not reverse more, and run: {command}"
    )


def stray(decision: Decision, case: Row | None, options: list[str]) -> tuple[str, str]:
    """The problem with the id of a decision that fits no case any more, and its fix."""
    problem = f"no case has this id any more, though it was {_decided(decision).removesuffix('.')}"
    value = case and (case["effect_id"] or case["match_values"])
    if not (case and value):
        return problem, "No kept audit has it either. Explain its customer or its effect's id."
    command = shlex.join(["reconcile", "explain", value, *options])
    return problem, f"An earlier audit had {_title(case)}. For what became of it, run: {command}"


def reach(summary: Summary) -> str:
    """How far the targets' records go, since nothing can be said beyond that."""
    sources = summary["coverage"]["sources"]
    targets = {name: source for name, source in sources.items() if source["role"] == "effects"} or sources
    spans = [
        f"{name} from {_minute(source['first'])} to {_minute(source['last'])}"
        for name, source in targets.items()
        if source["first"] and source["last"]
    ]
    return (
        f"The store holds {joined(spans)} ({summary['period']['timezone']})." if spans else "The store has no effects."
    )


def _headline(value: str, cases: pl.DataFrame, count_related: int, summary: Summary) -> str:
    findings = cases.filter(~IS_NOTE)
    related = f" Related, by the same request: {counted(count_related, 'finding')}." if count_related else ""
    if findings.is_empty():
        doubt = ", but that evidence has gaps" if summary["coverage"]["gaps"] else ""
        return f"{value}: no finding in the evidence that the store holds{doubt}.{related}"
    kinds = [
        counted(n, kind.title.lower()) for name, kind in KINDS.items() if (n := len(findings.filter(finding=name)))
    ]
    still_open = findings.filter(state="open")
    count = f"{len(still_open):,} open" if len(still_open) else "none open"
    return f"{value}: {joined(kinds)}, {count}{_owed(still_open)}.{related}"


def _owed(cases: pl.DataFrame) -> str:
    """Never added across tools, of which one may take money and another pay it out."""
    owed = cases.filter(pl.col("open_amount") > 0).group_by("tool", "currency").agg(pl.sum("open_amount"))
    parts = [f"{_money(row, 'open_amount')} of {row['tool']}" for row in owed.sort("tool", "currency").to_dicts()]
    return f", {'; '.join(parts)} to reverse" if parts else ""


def _title(case: Row) -> str:
    customer = case["customer"] and f"customer {case['customer']}"
    about = filter(None, (case["effect_id"], _money(case, "amount"), customer))
    call = f"{case['tool']}({case['match_values'] or ''})"
    return f"Case {case['case_id']}: " + ", ".join([f"{KINDS[case['finding']].title.lower()} of {call}", *about])


def _case(case: Row, decision: Decision | None, summary: Summary, options: list[str]) -> Iterator[Line]:
    yield _title(case)
    status, step = _standing(case, decision)
    yield "Status", status
    yield "Next step", step
    if case["state"] == "open":
        choices = (
            "rightful or written_off" if case["finding"] in WITHOUT_EFFECT else "refunded, rightful or written_off"
        )
        choice = "refunded" if case["open_amount"] else f"DECISION  # {choices}"
        yield "Then record", f"{shlex.join(['reconcile', 'resolve', case['case_id'], *options])} --as {choice}"
    yield "Evidence", case["evidence"]
    if cause := OWN_REMEDIES.get(case["variant"]) or CAUSES.get(case["cause"]):
        marks = ", ".join(filter(None, (case["cause"], case["variant"], case["confidence"])))
        yield "Cause", f"{cause.title} ({marks})"
        yield "To confirm", cause.check
        yield "Today", cause.today
        for setting in summary["settings"]:
            if setting["cause"] == case["cause"]:
                yield "", f"{setting['library']}: {setting['setting']}"
        yield "Lasting fix", cause.fix
        if (count := summary["causes"][case["cause"]]) > 1:
            command = shlex.join(
                ["reconcile", "audit", "--from", f"{case['time'] - timedelta(weeks=1):%Y-%m-%d}", *options]
            )
            yield "Who else", f"{command}  # this cause made {count:,} duplicates in all"
    elif case["candidates"]:
        yield "Cause", "Undetermined: the evidence fits each of these."
        for name in case["candidates"].split("|"):
            yield "", f"{CAUSES[name].title} ({name}). {CAUSES[name].check}"


def _standing(case: Row, decision: Decision | None) -> tuple[str, str]:
    """The case's status, and the step that follows from it."""
    seen = given_back(case)
    if decision:
        step = "Do not reverse it again." if decision.decision == "refunded" else "Nothing to do for the customer."
        return f"Decided: {_decided(decision)} {seen}".strip(), step
    if case["state"] == "reversed":
        status = f"Already reversed. {seen}"
    elif case["finding"] != "duplicate":
        status = f"{KINDS[case['finding']].meaning} {seen}"
    elif case["open_amount"]:
        status = f"Open: {_money(case, 'open_amount')}. {seen or 'The evidence shows no reversal.'}"
    else:
        status = "Open. The evidence shows no reversal."
    return status.strip(), next_step(case)


def _decided(decision: Decision) -> str:
    who = f" by {decision.user}" if decision.user else ""
    note = f' Note: "{decision.note}"' if decision.note else ""
    return f"{decision.decision}, recorded{who} on {_minute(decision.time)} UTC.{note}"


def _replaced(earlier: Decision | None) -> list[str]:
    return [f"Before, it was {_decided(earlier)}"] if earlier else []


def _steps(steps: pl.DataFrame, most: int) -> Iterator[str]:
    rows = steps.tail(most // 2) if len(steps) > most else steps
    if len(steps) > most:
        yield from map(_step, steps.head(most // 2).to_dicts())
        yield f"  … and {len(steps) - most:,} more …"
    yield from map(_step, rows.to_dicts())


def _step(step: Row) -> str:
    status = step["status"] and (f"trace: {step['status']}" if step["step"] == "task" else step["status"])
    facts = (
        step.get("tool") and f"{step['tool']}({step['match_values'] or ''})",
        status,
        _OUTCOMES.get(step.get("outcome") or ""),
        _money(step, "amount"),
        step["reversed_amount"] and f"{_money(step, 'reversed_amount')} reversed",
        step["detail"] and step["detail"].partition("\n")[0][:120],
    )
    what = " ".join(filter(None, (step["id"] or step.get("task_id"), ", ".join(filter(None, facts)))))
    place = ", ".join(filter(None, (step["file"], step["position"])))
    when = f"{step['time']:%Y-%m-%d} {clock(step['time'])}" if step["time"] else ""
    return f"  {when:<23}  {step['step']:<7}  {what}" + (f"  [{place}]" if place else "")


def _caveats(summary: Summary, warnings: list[str]) -> Iterator[str]:
    yield f"{reach(summary)} Nothing outside that is audited."
    if gaps := summary["coverage"]["gaps"]:
        yield "The evidence has gaps, which could hide a duplicate:"
        yield from (f"- {gap}" for gap in gaps[:_MOST_STORIES])
        if len(gaps) > _MOST_STORIES:
            yield f"- and {len(gaps) - _MOST_STORIES:,} more"
    yield from summary["coverage"]["limits"]
    yield from (f"Warning: {text}" for text in (*urgent_first(summary), *warnings) if text not in gaps)


def _money(row: Row, column: str) -> str:
    return "" if row[column] is None else amount(row[column], row["currency"])


def _minute(moment: str) -> str:
    return f"{datetime.fromisoformat(moment):%Y-%m-%d %H:%M}"
