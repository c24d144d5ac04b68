"""Who and what the findings hurt: the first screen's numbers, and the causes in order of harm."""

from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from reconcile._diagnosis.catalogue import CAUSES, KINDS
from reconcile._diagnosis.summary import Money, Summary
from reconcile._diagnosis.words import counted
from reconcile.reports._text import joined, money

_STATUS_ORDER = ("found", "not_assessed", "ruled_out")
COSTS_MONEY = pl.col("finding").is_in(["duplicate", "lost_effect", "missing_effect"])
_IS_DUPLICATE = pl.col("finding") == "duplicate"
_UNCOUNTED = {
    "No known amount, so not counted here": pl.col("amount").is_null(),
    "A negative amount, so not counted here": pl.col("amount") < 0,
}
Amounts = list[tuple[str | None, Decimal]]
"""By currency."""


@dataclass(frozen=True)
class Harm:
    """Of the duplicates of one cause."""

    cause: str
    duplicates: int
    certain: int
    customers: int
    duplicated: Amounts
    open: Amounts
    variant: str | None
    """The one that most of them have, if any."""


@dataclass(frozen=True)
class Overview:
    calls: int | None
    effects: int | None
    customers: int | None
    without_target: int
    without_customer: int
    uncounted: dict[str, list[str]]
    """The findings that the table of money leaves out, in words, by the reason."""
    open_by_tool: dict[str, Amounts]
    sees_all_losses: bool

    def never_collected(self, row: Money) -> str:
        figure = money(row["never_collected"], None)
        if self.sees_all_losses:
            return figure
        return f"at least {figure}" if Decimal(row["never_collected"]) else "unknown"


def overview(summary: Summary, findings: pl.DataFrame) -> Overview:
    tools, has_gaps = summary["tools"], bool(summary["coverage"]["gaps"])
    costly = findings.filter(COSTS_MONEY)
    owed = costly.filter(pl.col("open_amount") > 0).sort("tool").partition_by("tool", as_dict=True)
    return Overview(
        calls=_known_total([tool["calls"] for tool in tools.values()]),
        effects=_known_total([tool["effects"] for tool in tools.values()]),
        customers=summary["customers_affected"] or (None if has_gaps else summary["customers_affected"]),
        without_target=sum(tool["effects"] is None for tool in tools.values()),
        without_customer=findings.filter(_IS_DUPLICATE)["customer"].null_count(),
        uncounted={label: words for label, test in _UNCOUNTED.items() if (words := _by_tool(costly.filter(test)))},
        open_by_tool={tool: _amounts(cases, "open_amount") for (tool,), cases in owed.items()},
        sees_all_losses=_sees_all_losses(summary, findings),
    )


def _sees_all_losses(summary: Summary, findings: pl.DataFrame) -> bool:
    """Whether "never collected" is the whole sum, and not a lower bound."""
    priced_tools = findings.drop_nulls("amount")["tool"].unique().to_list()
    losses = findings.filter(COSTS_MONEY, ~_IS_DUPLICATE, pl.col("tool").is_in(priced_tools))
    has_calls = all(summary["tools"][name]["calls"] is not None for name in priced_tools)
    return has_calls and not summary["coverage"]["gaps"] and not losses["amount"].has_nulls()


def _by_tool(findings: pl.DataFrame) -> list[str]:
    words: dict[str, list[str]] = {}
    for tool, kind, count in findings.group_by("tool", "finding").len().sort("tool", "finding").rows():
        words.setdefault(tool, []).append(counted(count, KINDS[kind].title.lower()))
    return [f"{joined(kinds)} of {tool}" for tool, kinds in words.items()]


def _amounts(findings: pl.DataFrame, column: str) -> Amounts:
    return (
        findings.filter(pl.col(column) > 0)
        .group_by("currency")
        .agg(pl.sum(column))
        .sort("currency", nulls_last=True)
        .rows()
    )


def _known_total(counts: list[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def harm(findings: pl.DataFrame, cause: str) -> Harm:
    duplicates = findings.filter(_IS_DUPLICATE, pl.col("cause") == cause)
    variants = duplicates["variant"].value_counts().rows()
    return Harm(
        cause=cause,
        duplicates=duplicates.height,
        certain=duplicates.filter(pl.col("confidence") == "certain").height,
        customers=duplicates["customer"].drop_nulls().n_unique(),
        duplicated=_amounts(duplicates, "amount"),
        open=_amounts(duplicates, "open_amount"),
        variant=next((variant for variant, count in variants if 2 * count > duplicates.height), None),
    )


def ranked(summary: Summary, findings: pl.DataFrame) -> tuple[list[Harm], str]:
    """All seven causes, worst first, and the measure. A refund mends no bug, so it moves no cause down."""
    priced = findings.filter(_IS_DUPLICATE, pl.col("amount") > 0, pl.col("decision").ne_missing("rightful"))
    totals = dict(_amounts(priced, "amount"))
    counts = dict(priced["currency"].value_counts().rows())

    def order(each: Harm) -> tuple[int, Decimal | int, int]:
        amounts = _amounts(priced.filter(cause=each.cause), "amount")
        stake = sum(value * counts[currency] / totals[currency] for currency, value in amounts)
        return _STATUS_ORDER.index(summary["assessments"][each.cause]["status"]), -stake, -each.duplicates

    by_amount = "the amount duplicated, reversed or not"
    measures = {0: "the number of duplicates", 1: by_amount}
    several = f"{by_amount}. Since currencies cannot be added, each amount is weighed against its currency's average"
    return sorted((harm(findings, cause) for cause in CAUSES), key=order), measures.get(len(totals), several)
