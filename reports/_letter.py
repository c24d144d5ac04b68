"""An audit as the text of a mail: sentences, since its reader may know no jargon and have no monospaced font."""

from collections.abc import Iterator
from decimal import Decimal

from reconcile._diagnosis.catalogue import CAUSES
from reconcile._diagnosis.summary import Summary
from reconcile._diagnosis.words import counted
from reconcile.reports._digest import cut
from reconcile.reports._harm import Overview, overview, ranked
from reconcile.reports._html_contents import Contents
from reconcile.reports._text import headline, money, number, other_findings, printable, urgent_first

_MOST = 10


def letter(contents: Contents) -> list[str]:
    summary = contents.summary
    totals = overview(summary, contents.findings)
    harms, _ = ranked(summary, contents.findings)
    causes = {CAUSES[each.cause].title: each.duplicates for each in harms}
    causes["Cause undetermined"] = summary["causes"]["undetermined"]
    sections = {
        "Money": list(_money(summary, totals)),
        "Besides duplicates": other_findings(summary),
        "Causes, worst first": [f"{title}: {counted(n, 'duplicate')}" for title, n in causes.items() if n],
        "The three numbers": [
            f"Tasks handed to the agent: {number(summary['tasks'])}",
            f"Calls in the agent's own log: {number(totals.calls)}",
            f"Effects, such as charges or emails, on record in other systems: {number(totals.effects)}",
        ],
        "Changed since the earlier audit": summary["changes"],
        "Warnings": urgent_first(summary),
    }
    lines = [headline(summary), *([f"Customers affected: {totals.customers:,}"] if totals.customers else [])]
    for title, items in sections.items():
        if items:
            lines += ["", title, *(f"- {item}" for item in cut(items, _MOST, "the report"))]
    return list(map(printable, lines))


def _money(summary: Summary, totals: Overview) -> Iterator[str]:
    for row in summary["money"]:
        waived = f"{money(row['waived'], None)} waived, " if Decimal(row["waived"]) else ""
        yield (
            f"{row['currency'] or 'No currency stated'}: {money(row['duplicated'], None)} duplicated, of which "
            f"{money(row['reversed'], None)} already reversed, {waived}{money(row['open'], None)} still open. "
            f"Never collected: {totals.never_collected(row)}."
        )
    if summary["money"]:
        for label, findings in totals.uncounted.items():
            yield f"{label}: {'; '.join(findings)}."
