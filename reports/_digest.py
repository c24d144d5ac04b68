"""An audit in a few plain lines, for the terminal, mail and chat. They name no customer and no match value."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Literal

from reconcile._diagnosis.catalogue import CAUSES
from reconcile._diagnosis.summary import Summary
from reconcile._diagnosis.words import counted
from reconcile.reports._harm import Overview
from reconcile.reports._text import amount, joined, money, number, period_title, printable, share, verdict_sentence


def digest(summary: Summary, totals: Overview, most_causes: int, most_rows: int) -> list[str]:
    """The first line is the title. Lists are cut, and say by how much."""
    causes = list(_causes(summary, most_causes))
    lines = [
        f"{period_title(summary)}: {summary['verdict']}",
        verdict_sentence(summary),
        "",
        *_numbers(summary, most_rows),
        "",
        *causes,
        *([""] if causes else []),
        *_harm(summary, totals, most_rows),
        *_coverage(summary),
        *(f"Changed: {change}" for change in cut(summary["changes"], most_rows, "audit.json")),
    ]
    return list(map(printable, lines))


def cut(sentences: list[str], most: int, home: str) -> list[str]:
    if len(sentences) <= most:
        return sentences
    return [*sentences[: most - 1], f"{sentences[most - 1]} ({len(sentences) - most:,} more in {home})"]


def _numbers(summary: Summary, most: int) -> Iterator[str]:
    tools = sorted(summary["tools"].items(), key=lambda item: -item[1]["duplicates"])
    shown = tools if len(tools) <= most + 1 else tools[:most]
    width = max(len(printable(name)) for name in ("tool", *dict(shown)))
    yield f"  {'tool':<{width}} {'tasks':>9} {'calls':>9} {'effects':>9} {'duplicates':>11}"
    for name, tool in shown:
        counts = " ".join(f"{number(count):>9}" for count in (summary["tasks"], tool["calls"], tool["effects"]))
        duplicates = None if tool["effects"] is None else tool["duplicates"]
        yield f"  {printable(name):<{width}} {counts} {number(duplicates):>11}"
    if shown != tools:
        yield f"  and {counted(len(tools) - most, 'more tool')}"


def _causes(summary: Summary, most: int) -> Iterator[str]:
    found = sorted(((name, count) for name, count in summary["causes"].items() if count), key=lambda item: -item[1])
    shown = found if len(found) <= most + 1 else found[:most]
    for name, count in shown:
        title = CAUSES[name].title if name in CAUSES else "The evidence fits several causes"
        yield f"  {count:>5,}  {name:<16} {title}"
    if rest := found[len(shown) :]:
        yield f"  {sum(count for _, count in rest):>5,}  from {len(rest)} other causes"
    unassessed = [name for name, each in summary["assessments"].items() if each["status"] == "not_assessed"]
    if unassessed:
        yield f"  Not assessed: {', '.join(unassessed) if len(unassessed) < len(CAUSES) else 'all seven causes'}"


def _harm(summary: Summary, totals: Overview, most: int) -> Iterator[str]:
    def sums(column: Literal["open", "never_collected"]) -> str:
        owed = [money(row[column], row["currency"]) for row in summary["money"] if Decimal(row[column])]
        return "; ".join(cut(owed, most + 2, "the report"))

    if still_open := sums("open"):
        yield f"Duplicated and still open: {still_open}"
    # One tool may take money, and another pay it out.
    if len(totals.open_by_tool) > 1:
        by_tool = totals.open_by_tool.items()
        shares = [f"{tool} {amount(value, currency)}" for tool, owed in by_tool for currency, value in owed]
        yield f"  By tool: {'; '.join(cut(shares, most + 1, 'the report'))}"
    if lost := sums("never_collected"):
        yield f"Never collected: {lost}{'' if totals.sees_all_losses else ' (at least)'}"
    facts = []
    if summary["customers_affected"]:
        facts.append(f"Customers affected: {summary['customers_affected']:,}")
    if decided := [f"{count:,} {name.replace('_', ' ')}" for name, count in summary["decisions"].items() if count]:
        facts.append(f"Decided: {joined(decided)}")
    if facts:
        yield ". ".join(facts)


def _coverage(summary: Summary) -> Iterator[str]:
    coverage = summary["coverage"]
    facts = []
    if coverage["whole_trace_share"] is not None:
        facts.append(f"{share(coverage['whole_trace_share'])} of tasks fully traced")
    has_agent = any(source["role"] not in ("effects", "events") for source in coverage["sources"].values())
    if has_agent and (links := coverage["link_shares"]):
        facts.append(f"{share(max(1 - links.get('none', 0), 0))} of effects linked")
    facts.append(f"{counted(sum(each['rows_rejected'] for each in coverage['sources'].values()), 'row')} rejected")
    yield f"Coverage: {', '.join(facts)}"
    if advice := coverage["next_source"]:
        yield f"To settle {counted(advice['cases'], 'unclear case')}: {advice['advice']}"
