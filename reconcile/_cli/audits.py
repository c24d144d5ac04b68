"""The commands that run an audit, or ask one."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from reconcile._cli.options import CONFIG, ConfigOption, MemoryOption, StoreOption

_CHECK_STATUS = {"clean": 0, "findings": 1, "incomplete": 3}


def audit(
    month: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="The month to audit, or 'last'.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="7d", help="Audit the last minutes, hours, days or weeks.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="DATE", help="Audit from this date or time.")] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="Through this date, or up to this time.")
    ] = None,
    config: ConfigOption = CONFIG,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the reports go. [default: reconcile-out/PERIOD]")
    ] = None,
    store: StoreOption = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 for findings, and 3 if incomplete.")] = False,
    redact: Annotated[
        bool, typer.Option("--redact", help="Mask customers and match values in the reports, and in what is sent.")
    ] = False,
    send: Annotated[bool, typer.Option("--send", help="Deliver the audit as [send] says, once.")] = False,
    send_again: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TO", help="As --send, but to this address, or 'webhook', even if it may have arrived before."
        ),
    ] = None,
    memory_limit: MemoryOption = None,
) -> None:
    """Ingest what is new, audit one period, and write the reports."""
    from reconcile._api import run_audit, store_folder
    from reconcile._config import load_config
    from reconcile._database import limit_memory
    from reconcile._delivery.send import deliver, destinations
    from reconcile._period import choose_period
    from reconcile.reports._files import write_reports
    from reconcile.reports._harm import overview
    from reconcile.reports._terminal import print_summary, showing_progress

    settings = load_config(config)
    period = choose_period(settings.timezone, month, since, start, end)
    folder, again = store_folder(config, store), send_again or []
    targets = destinations(settings, again) if send or again else []
    with limit_memory(memory_limit), showing_progress() as progress:
        result = run_audit(settings, period, folder, progress)
        report = write_reports(result, out or Path("reconcile-out", period.name), redact=redact)
    # As written, so that --redact holds for a scheduler's log too.
    written = json.loads(report.with_name("audit.json").read_bytes())
    print_summary(written, overview(result.summary, result.findings), report)
    if targets:
        deliver(result, targets, folder, print, redact=redact, again=again)
    if check:
        raise typer.Exit(_CHECK_STATUS[result.verdict])


def explain(
    value: Annotated[str, typer.Argument(metavar="VALUE", help="Any id, customer or match value.")],
    config: ConfigOption = CONFIG,
    store: StoreOption = None,
) -> None:
    """Show a case's timeline, diagnosis and next step.

    It ingests what is new and looks through all that the store holds, so it needs no month and no earlier audit.
    """
    from reconcile import _incident
    from reconcile._api import store_folder
    from reconcile._config import load_config
    from reconcile.reports._terminal import print_lines, showing_progress

    folder = store_folder(config, store)
    with showing_progress() as progress:
        lines = _incident.explain(value, load_config(config), folder, progress, _options(config, store))
    print_lines(lines)


def resolve(
    case: Annotated[str, typer.Argument(metavar="CASE", help="The case's id, or any value that fits only one case.")],
    decision: Annotated[
        Literal["refunded", "rightful", "written_off", "open"],
        typer.Option("--as", help="The decision; 'open' takes an earlier one back."),
    ],
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, or the refund's reference.")] = None,
    config: ConfigOption = CONFIG,
    store: StoreOption = None,
) -> None:
    """Record a decision on a case, which survives reruns."""
    from reconcile import _incident
    from reconcile._api import store_folder
    from reconcile._config import load_config
    from reconcile.reports._terminal import print_lines, showing_progress

    chosen, folder = None if decision == "open" else decision, store_folder(config, store)
    with showing_progress() as progress:
        lines = _incident.resolve(case, chosen, note, load_config(config), folder, progress, _options(config, store))
    print_lines(lines)


def _options(config: Path, store: Path | None) -> list[str]:
    """Those that a suggested command must repeat."""
    return [*(["--config", str(config)] if config != CONFIG else []), *(["--store", str(store)] if store else [])]


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="DuckDB's SQL; start with 'show tables'.")],
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="Use the latest audit of this month, or of 'last'.")
    ] = None,
    config: ConfigOption = CONFIG,
    store: StoreOption = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print every row, as CSV.")] = False,
) -> None:
    """Run a query on the latest audit, read-only."""
    from reconcile._api import latest_audit, stale_decisions, store_folder
    from reconcile._diagnosis.words import counted
    from reconcile.reports._rows import print_csv, print_table
    from reconcile.reports._terminal import print_warnings

    result = latest_audit(month, config, store=store)
    (print_csv if as_csv else print_table)(result, query)
    if stale := stale_decisions(result, store_folder(config, store)):
        print_warnings([f"This audit lacks {counted(stale, 'later decision')}. Run it again before you refund."])


def schedule(
    scheduler: Annotated[
        Literal["cron", "systemd", "github", "kubernetes"], typer.Option("--for", help="The scheduler.")
    ],
    config: ConfigOption = CONFIG,
    store: StoreOption = None,
    image: Annotated[str | None, typer.Option(metavar="NAME", help="For Kubernetes: your image of reconcile.")] = None,
) -> None:
    """Print a schedule that ingests daily and audits monthly."""
    from reconcile._config import load_config
    from reconcile._delivery.schedule import definition

    print(definition(scheduler, load_config(config), store, image), end="")


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the copy and its reports go.")] = Path(
        "reconcile-demo"
    ),
) -> None:
    """Audit a copy of the bundled sample month, 2026-08."""
    from reconcile.sample_data._copy import MONTH, copy_sample

    config = copy_sample(out)
    audit(month=MONTH, config=config, out=out)
    print("\nThe same audit, as you would run it on your own evidence:")
    print(" ", shlex.join(["reconcile", "audit", "--month", MONTH, "--config", str(config), "--out", str(out)]))


COMMANDS = (audit, explain, resolve, sql, schedule, demo)
