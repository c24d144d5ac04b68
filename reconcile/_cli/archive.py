"""The commands that fill the store, and look after it."""

from reconcile._cli.options import CONFIG, ConfigOption, StoreOption


def ingest(config: ConfigOption = CONFIG, store: StoreOption = None) -> None:
    """Read new and changed files into the store, before their sources expire."""
    from reconcile._api import run_ingest, store_folder
    from reconcile._config import load_config
    from reconcile.reports._terminal import print_ingested, showing_progress

    with showing_progress() as progress:
        ingested = run_ingest(load_config(config), store_folder(config, store), progress)
    print_ingested(ingested)


COMMANDS = (ingest,)
