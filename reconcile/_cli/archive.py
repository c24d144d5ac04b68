"""The commands that fill the store, and look after it."""

from typing import Annotated

import typer

from reconcile._cli.options import CONFIG, ConfigOption, MemoryOption, StoreOption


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
    from reconcile._database import limit_memory
    from reconcile.reports._terminal import print_ingested, showing_progress

    with limit_memory(memory_limit), showing_progress() as progress:
        ingested = run_ingest(load_config(config), store_folder(config, store), progress, cluster)
    print_ingested(ingested)


COMMANDS = (ingest,)
