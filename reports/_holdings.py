"""What `reconcile store` says."""

import shlex
from collections.abc import Iterator
from datetime import UTC, datetime

from reconcile._diagnosis.catalogue import KINDS
from reconcile._diagnosis.words import counted
from reconcile._errors import listed
from reconcile._forgetting.forgetting import Forgetting
from reconcile._forgetting.names import alias
from reconcile._store.audits import Audits
from reconcile._store.holdings import Holdings
from reconcile._store.manifest import Erasure, Part
from reconcile._store.store import Store
from reconcile.reports._text import Line, joined, printable

_MOST_LISTED = 10


def holdings_lines(holdings: Holdings, *, with_files: bool) -> Iterator[Line]:
    def row(name: str, found: list[list[Part]], fingerprint: str = "") -> list[str]:
        parts = [part for reading in found for part in reading]
        newest = max(part.modified_ns for part in parts)
        return [
            printable(name),
            ", ".join(sorted({part.format for part in parts})),
            f"{len(found):,}",
            f"{sum(part.count_rows for part in parts):,}",
            _size(sum(holdings.sizes.get(name, 0) for name in {part.name for part in parts})),
            f"{datetime.fromtimestamp(newest // 10**9, UTC):%Y-%m-%d}" if newest else "",
            printable(fingerprint),
        ]

    sources: dict[str, list[list[Part]]] = {}
    for reading in holdings.readings:
        sources.setdefault(reading[0].source + " (not audited)" * reading[0].is_shelved, []).append(reading)
    rows = [["Source", "Format", "Files", "Rows", "Size", "Newest file", "Fingerprint" * with_files]]
    for source, found in sorted(sources.items()):
        rows.append(row(source, found))
        rows += [row(f"  {reading[0].file}", [reading], reading[0].fingerprint) for reading in found if with_files]
    state = "is damaged" if holdings.damage else "is whole"
    yield f"The store {holdings.folder} takes {_size(holdings.count_bytes)}, and {state}."
    yield from ["", *_table(rows), ""] if sources else ["It holds no rows."]
    periods = sorted({kept.period for kept in holdings.audits}, reverse=True)
    yield "Audits", f"{len(holdings.audits):,}, of {listed(periods, _MOST_LISTED)}" if periods else "none"
    yield "Decisions", f"{holdings.count_decisions:,}"
    yield "Sent", counted(holdings.count_sent, "report")
    shown = holdings.erasures if with_files else holdings.erasures[-_MOST_LISTED:]
    if count_earlier := len(holdings.erasures) - len(shown):
        yield "Forgotten", f"{counted(count_earlier, 'time')} before these; --files lists all"
    for erasure in shown:
        yield "Forgotten", f"{_what(erasure)}, on {erasure.time[:10]}: {counted(erasure.count_rows, 'row')}"
    if not holdings.is_private:
        yield "Warning", f"Others can read it. Run: chmod -R go-rwx {shlex.quote(str(holdings.folder))}"


def _table(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>>><<", widths, strict=True))
        yield f"  {'  '.join(cells)}".rstrip()


def _size(count: int) -> str:
    unit, size = next((each for each in (("GB", 1e9), ("MB", 1e6)) if count >= each[1]), ("kB", 1e3))
    return f"{count / size:,.1f} {unit}"


def _what(erasure: Erasure) -> str:
    if erasure.kind == "date":
        return f"all before {datetime.fromtimestamp(erasure.until or 0, UTC):%Y-%m-%d %H:%M} UTC"
    return counted(len(erasure.files) or 1, "file") if erasure.kind == "file" else f"a {erasure.kind}"


def forgetting_lines(forgetting: Forgetting, store: Store, asked: str) -> Iterator[Line]:
    erasure, purge = forgetting.erasure, forgetting.erasure.purge or {}
    what = {"file": "these files", "date": f"all before {asked}"}.get(erasure.kind, f"the {erasure.kind} {asked}")
    yield f"To forget {what}, this is deleted from {store.folder}. It cannot be undone."
    for name, count in forgetting.rows.items():
        yield "Rows", f"{count:,} of {name}"
    if not forgetting.rows:
        yield "Rows", "none"
    if forgetting.findings_gone:
        yield "Findings", f"{_findings(forgetting.findings_gone)}, which no audit will show again"
    if count := len(purge["decisions"]):
        yield "Decisions", f"those on {counted(count, 'case')}"
    if count := len(purge["notes"]):
        yield "Notes", f"those on {counted(count, 'case')}, as they have the name"
    audits = [kept for kept in Audits(store.folder).listed() if kept.file not in purge["spared_audits"]]
    if periods := sorted({kept.period for kept in audits}, reverse=True):
        yield "Audits", f"those of {listed(periods, _MOST_LISTED)}; they can be run again"
    if forgetting.count_masked:
        yield "The name", f"in {counted(forgetting.count_masked, 'other row')}, where it becomes {alias(erasure)}"
    if forgetting.others:
        others = listed(forgetting.others, _MOST_LISTED)
        yield f"The rows of {others} stay. If one is the same person under another name, forget that name too."
    if erasure.name and not erasure.name["is_searched"]:
        yield "The name is a number or very short, so it was looked for only as a customer, and not inside other text."
    if forgetting.count_spared:
        older = counted(forgetting.count_spared, "older row")
        yield f"It keeps {older}, of requests and processes that go on past the date."
    if forgetting.findings_new:
        yield f"Beware: for lack of these rows, audits will also report {_findings(forgetting.findings_new)}."


def _findings(counts: dict[str, int]) -> str:
    return joined([counted(counts[name], kind.title.lower()) for name, kind in KINDS.items() if name in counts])


def receipt_lines(forgetting: Forgetting) -> list[Line]:
    for_good = ", and later ingests will leave them out" * (forgetting.erasure.kind != "source")
    return [
        f"Forgot {counted(forgetting.erasure.count_rows, 'row')}{for_good}.",
        "Your exports, written reports and backups were not touched.",
    ]
