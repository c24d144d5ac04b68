"""Wording that the terminal and the HTML report share."""

import re
from datetime import datetime, time, timedelta
from decimal import Decimal

from reconcile._diagnosis.catalogue import KINDS
from reconcile._diagnosis.summary import Summary
from reconcile._diagnosis.words import amount_text, counted

Line = str | tuple[str, str]
"""A line of text, or a label and its text."""

_MOST_CURRENCIES = 3
_LONG_WEEKEND = timedelta(days=4)
# Control characters, and those that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# By their words, since an audit keeps its warnings as sentences.
_MISLEADS_A_REFUND = re.compile(
    r"Before you refund|a case that reads as open|counts as given back|`columns\.reversed|has fractions of"
)


def printable(text: str, *, keep_lines: bool = False) -> str:
    """Text from the evidence must not be able to drive a terminal."""
    return _UNPRINTABLE.sub(lambda m: m[0] if keep_lines and m[0] == "\n" else ascii(m[0])[1:-1], text)


def is_month(summary: Summary) -> bool:
    return summary["period"]["name"] == summary["period"]["start"][:7]


def period_title(summary: Summary) -> str:
    period = summary["period"]
    start, end = datetime.fromisoformat(period["start"]), datetime.fromisoformat(period["end"])
    if is_month(summary):
        return f"{start:%B %Y}"
    if start.time() == end.time() == time():  # as --to counts them: with the last day
        return " to ".join(dict.fromkeys(f"{day:%Y-%m-%d}" for day in (start, end - timedelta(days=1))))
    return f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M}"


def verdict_sentence(summary: Summary) -> str:
    found = [counted(count, KINDS[name].title.lower()) for name, count in _found(summary).items()]
    if summary["verdict"] == "clean":
        return _all_clear(summary) + _short_reach(summary)
    if summary["verdict"] == "incomplete":
        reasons = [*found, *(["gaps in the evidence"] if summary["coverage"]["gaps"] else [])]
        return f"Cannot tell: no duplicate is confirmed, but the audit found {joined(reasons)}."
    opening = "Found" if summary["findings"]["duplicate"] else "No duplicate is confirmed, but the audit found"
    return f"{opening} {joined(found)}.{_may_be_more(summary)}"


def _all_clear(summary: Summary) -> str:
    if unseen := sum(each["status"] == "not_assessed" for each in summary["assessments"].values()):
        return f"No duplicate was found, but the evidence cannot show {unseen} of the seven causes."
    if any(tool["calls"] is None for tool in summary["tools"].values()):
        return "Nothing was done twice."
    return "Nothing was done twice, and nothing was found lost."


def _short_reach(summary: Summary) -> str:
    """Exports that all stop early look like an agent that was idle, and only the reader can tell."""
    sources = [each for each in summary["coverage"]["sources"].values() if each["role"] != "events"]
    if not (times := [datetime.fromisoformat(at) for each in sources for at in (each["first"], each["last"]) if at]):
        return ""
    start, end = (datetime.fromisoformat(summary["period"][edge]) for edge in ("start", "end"))
    first, last = min(times), max(times)
    edges = {f"begins on {first:%Y-%m-%d}": first - start, f"ends on {last:%Y-%m-%d}": end - last}
    short = [words for words, silence in edges.items() if silence > _LONG_WEEKEND]
    return f" The period's evidence {joined(short)}." if short else ""


def headline(summary: Summary) -> str:
    """The verdict for a reader who thinks in money. It leaves the rest to `other_findings`."""
    if not (duplicates := summary["findings"]["duplicate"]):
        return verdict_sentence(summary)
    owed = [money(row["open"], row["currency"]) for row in summary["money"] if Decimal(row["open"])]
    amounts = joined(owed) if len(owed) <= _MOST_CURRENCIES else f"amounts in {len(owed):,} currencies"
    return (
        f"Found {counted(duplicates, 'duplicate')}{amounts and f', with {amounts} still open'}.{_may_be_more(summary)}"
    )


def other_findings(summary: Summary) -> list[str]:
    return [
        f"{counted(count, KINDS[name].title.lower())} ({KINDS[name].gist})"
        for name, count in _found(summary).items()
        if name != "duplicate"
    ]


def refund_warnings(summary: Summary) -> list[str]:
    """Those without which someone might reverse the wrong amount."""
    return list(filter(_MISLEADS_A_REFUND.search, summary["warnings"]))


def urgent_first(summary: Summary) -> list[str]:
    """The warnings, for a list that may be cut. The verdict tells of gaps, and nothing else tells of these."""
    urgent = refund_warnings(summary)
    return [*urgent, *(text for text in summary["warnings"] if text not in urgent)]


def _found(summary: Summary) -> dict[str, int]:
    return {name: count for name, count in summary["findings"].items() if count and not KINDS[name].is_note}


def _may_be_more(summary: Summary) -> str:
    return " The evidence has gaps, so there may be more." if summary["coverage"]["gaps"] else ""


def joined(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def number(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


def share(part: float) -> str:
    """Never rounds to all or none."""
    text = f"{part:.0%}"
    return {"100%": ">99%", "0%": "<1%"}.get(text, text) if 0 < part < 1 else text


def money(amount: str, currency: str | None) -> str:
    return f"{Decimal(amount):,f} {currency or ''}".strip()


def amount(value: Decimal, currency: str | None) -> str:
    return money(amount_text(value, currency), currency)


def clock(moment: datetime) -> str:
    """A target that keeps whole seconds is not given decimals."""
    return f"{moment:%H:%M:%S.%f}"[:-3].removesuffix(".000")
