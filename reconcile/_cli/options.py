"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

ConfigOption = Annotated[Path, typer.Option("--config", metavar="FILE", help="The configuration.")]
StoreOption = Annotated[
    Path | None,
    typer.Option("--store", metavar="DIR", help="The archive of evidence. [default: .reconcile beside the config]"),
]
CONFIG = Path("reconcile.toml")
MemoryOption = Annotated[
    str | None,
    typer.Option("--memory-limit", metavar="2GB", help="Spill to disk, and use fewer threads, to stay under this."),
]
