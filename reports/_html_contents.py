"""What the reports take from an audit, gathered before anything is masked or rendered."""

from dataclasses import dataclass

import polars as pl

from reconcile._diagnosis.catalogue import KINDS
from reconcile._diagnosis.result import Audit, frames
from reconcile._diagnosis.summary import Summary
from reconcile.reports._harm import COSTS_MONEY
from reconcile.reports._html_timeline import case_steps
from reconcile.reports._standing import IS_NOTE, state

_MOST_CASES = 1000
_MOST_REJECTED = 20


@dataclass(frozen=True)
class Contents:
    summary: Summary
    findings: pl.DataFrame
    cases: pl.DataFrame
    """The findings that the page has room for, in the order in which they earn it; `case_no` is their place on it."""
    steps: pl.DataFrame
    rejected: pl.DataFrame
    events: pl.DataFrame
    trend: pl.DataFrame
    shows_refunds: bool
    """Whether any effect of the period is reversed. If none is, the export may just leave refunds out."""
    is_redacted: bool = False


def gather(audit: Audit) -> Contents:
    cases = _worst(audit.findings, [bug["first_case_id"] for bug in audit.summary["bugs"]])
    steps, rejected, events, trend, refunds = frames(
        audit,
        case_steps(cases["case_id"].to_list()),
        f"from rejected order by not is_set_aside, rowid limit {_MOST_REJECTED}",
        "select time, kind, is_crash from events",
        "from trend",
        """select count(*) > 0 from (select is_reversed, reversed_amount from effects
            union all select is_reversed, reversed_amount from findings where decision is null)
        where is_reversed or reversed_amount > 0""",
    )
    return Contents(audit.summary, audit.findings, cases, steps, rejected, events, trend, refunds.item())


def _worst(findings: pl.DataFrame, examples: list[str]) -> pl.DataFrame:
    """Unsettled money first, then by kind and amount. An example of every bug and kind gets room before the rest."""
    is_settled = pl.col("state").is_in(["decided", "reversed"])
    kind_no = pl.col("finding").replace_strict(list(KINDS), range(len(KINDS)), return_dtype=pl.Int8)
    stake = pl.when(COSTS_MONEY).then(pl.coalesce("open_amount", "amount"))
    # Amounts compare only within a currency, so the currencies take turns.
    turn = stake.rank("ordinal", descending=True).over("finding", "currency", is_settled)
    is_example = pl.col("case_id").is_in(examples) | pl.struct("finding", "tool").is_first_distinct()
    return (
        findings.with_columns(state=state(pl.col("decision").is_not_null()))
        .sort(IS_NOTE, is_settled, stake.is_null(), kind_no, turn, "time", "case_id", nulls_last=True)
        .with_row_index("case_no")
        .sort(~is_example, "case_no")
        .head(_MOST_CASES)
    )
