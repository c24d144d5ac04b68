"""The commands that fill the store, and look after it."""

import sys
from typing import Annotated

import typer

from reconcile._cli.options import CONFIG, ConfigOption, MemoryOption, StoreOption
from reconcile._errors import ReconcileError


def ingest(
    config: ConfigOption = CONFIG,
    store: StoreOption = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Read the files on the Dask cluster with this scheduler.")
    ] = None,
    memory_limit: MemoryOption = None,
) -> None:
    """Read new and changed files into the store, before their sources expire."""
    from reconcile._api import run_ingest, store_folder
    from reconcile._config import load_config
    from reconcile.reports._terminal import print_ingested, showing_progress

    with showing_progress() as progress:
        ingested = run_ingest(load_config(config), store_folder(config, store), progress, cluster, memory_limit)
    print_ingested(ingested)


def store(
    config: ConfigOption = CONFIG,
    store: StoreOption = None,
    files: Annotated[bool, typer.Option("--files", help="List every file that it has read.")] = False,
    forget_file: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Delete the rows of this file, or of a pattern.")
    ] = None,
    forget_source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Delete the rows of a source that is no longer configured.")
    ] = None,
    forget_customer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Delete this customer's requests, and all that came of them.")
    ] = None,
    forget_before: Annotated[str | None, typer.Option(metavar="DATE", help="Delete all before this day.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Forget without asking.")] = False,
    memory_limit: MemoryOption = None,
) -> None:
    """Show what the store holds and check it for damage, or forget some of it.

    Before it forgets, it says what would go, and asks.
    """
    from reconcile._api import store_folder
    from reconcile._config import load_config
    from reconcile._database import limit_memory
    from reconcile._forgetting import choosing
    from reconcile._forgetting.files import of_files, of_source
    from reconcile._store.holdings import survey
    from reconcile._store.store import open_store, require_store
    from reconcile.reports._holdings import forgetting_lines, holdings_lines, receipt_lines
    from reconcile.reports._terminal import print_lines, showing_progress

    count_asked = sum(each is not None for each in (forget_file or None, forget_source, forget_customer, forget_before))
    if count_asked > 1 or (yes and not count_asked):
        fix = "Give one of --forget-file, --forget-source, --forget-customer and --forget-before."
        raise ReconcileError("reconcile store", "it must be told one kind of thing to forget", fix)
    folder = store_folder(config, store)
    require_store(folder)
    with limit_memory(memory_limit), open_store(folder) as opened:
        if not count_asked:
            holdings = survey(opened)
            print_lines(holdings_lines(holdings, with_files=files))
            holdings.require_whole()
            return
        settings = load_config(config)
        try:
            with showing_progress() as progress:
                if forget_customer is not None:
                    forgetting = choosing.of_customer(settings, opened, forget_customer, progress)
                elif forget_before is not None:
                    forgetting = choosing.of_date(settings, opened, forget_before, progress)
                elif forget_source is not None:
                    forgetting = of_source(settings, opened, forget_source)
                else:
                    forgetting = of_files(settings, opened, forget_file or [])
            print_lines(forgetting_lines(forgetting, opened, forget_customer or forget_before or forget_source or ""))
            print_lines(forgetting.cautions)
            if not yes:
                _confirm()
            forgetting.carry_out(opened)
        finally:
            opened.sweep()
    print_lines(receipt_lines(forgetting))


def _confirm() -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise ReconcileError("reconcile store", "nothing was forgotten", "To do the above, run it again with --yes.")
    print("Type 'forget' to go on: ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip() != "forget":
        raise ReconcileError("reconcile store", "nothing was forgotten", "Only the word 'forget' confirms it.")


COMMANDS = (ingest, store)
