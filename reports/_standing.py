"""Where a case stands, and the step that follows. The report and `explain` must never differ on a refund."""

from typing import Any

import polars as pl

from reconcile._diagnosis.catalogue import KINDS
from reconcile.reports._text import amount

IS_NOTE = pl.col("finding").is_in([name for name, kind in KINDS.items() if kind.is_note])


def state(is_decided: pl.Expr) -> pl.Expr:
    """`decided`, `note`, `reversed` or `open`."""
    is_undone = pl.col("is_reversed") & pl.col("finding").is_in(["duplicate", "possible_duplicate"])
    tests = {"decided": is_decided, "note": IS_NOTE, "reversed": is_undone}
    return pl.coalesce(*(pl.when(test).then(pl.lit(name)) for name, test in tests.items()), pl.lit("open"))


def given_back(case: dict[str, Any]) -> str:
    """A sentence, if there was a refund."""
    if (case["reversed_amount"] or 0) <= 0:
        return ""
    return f"The records show {amount(case['reversed_amount'], case['currency'])} reversed."


def next_step(case: dict[str, Any]) -> str:
    """Of a case without a decision."""
    if case.get("is_refund_doubtful"):  # an audit kept by an earlier release lacks it
        return "Check in the target how much really went back, and reverse only the rest."
    if case["state"] == "reversed":
        return "Do not reverse it again."
    if not case["open_amount"]:
        return KINDS[case["finding"]].step
    if case.get("is_open_doubtful"):
        return (
            f"Less than {amount(case['open_amount'], case['currency'])} may be open, as the evidence says. "
            f"Check that in the target, and reverse only what is left of {case['effect_id']}."
        )
    return (
        "Check in the target that no reversal has come since the export, then reverse "
        f"{amount(case['open_amount'], case['currency'])} of {case['effect_id']} and tell the customer."
    )
