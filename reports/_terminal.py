"""The terminal. The summary fits one screen, and everything is plain text when piped."""

import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, SpinnerColumn, TextColumn
from rich.progress import Progress as ProgressBar
from rich.text import Text

from reconcile._diagnosis.summary import Summary
from reconcile._diagnosis.words import counted
from reconcile._store.ingest import Ingested, Progress
from reconcile.reports._csv import FORMULA
from reconcile.reports._digest import cut, digest
from reconcile.reports._harm import Overview
from reconcile.reports._text import Line, is_month, printable, refund_warnings, urgent_first

_COLOURS = {"findings": "bold red", "incomplete": "bold yellow", "clean": "bold green"}
_HEIGHT, _WIDTH = 23, 80  # the 24th line is for what --send says
# Ever shorter summaries, as the most causes and the most rows of any other list.
_SIZES = ((8, 8), (8, 4), (8, 3), (8, 2), (8, 1), (5, 1), (3, 1), (1, 1))
_LABEL_WIDTH = 15
_MOST_NAMES = 5
_MOST_KEPT = 3  # warnings about refunds, even if the summary then outgrows the screen


@contextmanager
def showing_progress() -> Iterator[Progress]:
    console = Console(stderr=True)
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
    )
    with ProgressBar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Opening the store", total=None)
        yield lambda doing, done, total: bar.update(task, description=printable(doing), completed=done, total=total)


def print_summary(summary: Summary, totals: Overview, report: Path) -> None:
    footer = [*_affected(summary, report.with_name("findings.csv")), f"Report: {printable(str(report))}"]
    count_kept = min(len(refund_warnings(summary)), _MOST_KEPT)
    for most_causes, most_rows in _SIZES:
        warnings = cut(urgent_first(summary), max(most_rows, count_kept), "the report")
        title, *lines = digest(summary, totals, most_causes, most_rows)
        if _height([*(f"Warning: {printable(text)}" for text in warnings), title, *lines, *footer]) <= _HEIGHT:
            break
    else:
        if warnings and not count_kept:
            warnings = [f"The report has {counted(len(summary['warnings']), 'warning')}."]
        lines = list(filter(None, lines))
    print_warnings(warnings)
    heading = Text(title, "bold")
    heading.highlight_words([summary["verdict"]], _COLOURS[summary["verdict"]])
    _console().print(heading, *map(Text, (*lines, *footer)), sep="\n")


def _affected(summary: Summary, findings: Path) -> list[str]:
    """In an incident, people want names; a monthly job's log should hold none. As written, so that --redact holds."""
    if is_month(summary) or not summary["customers_affected"]:
        return []
    cases = pl.read_csv(findings.read_bytes(), columns=["finding", "customer"], infer_schema=False)
    names = cases.filter(finding="duplicate")["customer"].drop_nulls().reverse().unique(maintain_order=True)
    unguarded = names.str.replace(f"^'{FORMULA.removeprefix('^')}", "$1").to_list()
    return [printable(f"Affected, latest first: {', '.join(cut(unguarded, _MOST_NAMES, findings.name))}")]


def _height(lines: Iterable[str]) -> int:
    return sum(max(cell_len(line) - 1, 0) // _WIDTH + 1 for line in lines)


def print_ingested(ingested: Ingested) -> None:
    print_warnings(ingested.warnings)
    read = f"{counted(ingested.rows_read, 'row')} from {counted(ingested.files_read, 'file')}"
    if ingested.files_read or ingested.files_unchanged or not ingested.rows_fetched:
        print(f"Read {read}; {counted(ingested.files_unchanged, 'file')} unchanged.")
    for source, count in ingested.rows_fetched.items():
        print(f"Fetched {counted(count, 'new row')} of {printable(source)}.")
    if ingested.rows_forgotten:
        print(f"Left out {counted(ingested.rows_forgotten, 'row')} that the store has forgotten.")


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        _console(stderr=True).print(Text.assemble(("Warning: ", "yellow"), printable(warning)))


def print_lines(lines: Iterable[Line]) -> None:
    """Labelled text is wrapped only for a terminal, so that a pipe gets one fact a line."""
    console = _console()
    for line in lines:
        if isinstance(line, str):
            console.print(Text(printable(line), "bold" if line.startswith("Case ") else ""))
            continue
        label, text = line[0], printable(line[1])
        if console.is_terminal and not text.startswith("reconcile "):  # a command must stay fit to paste
            width = max(min(console.width, 120) - _LABEL_WIDTH, 30)
            text = f"\n{' ' * _LABEL_WIDTH}".join(textwrap.wrap(text, width, break_on_hyphens=False))
        console.print(Text.assemble((f"  {label}".ljust(_LABEL_WIDTH), "dim"), text))


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, soft_wrap=True, highlight=False)
