"""`init` and `inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder that holds your exports.")]) -> None:
    """Write DIR/reconcile.toml from the files below DIR."""
    from reconcile._discovery.init import init_folder
    from reconcile.reports._terminal import print_lines, showing_progress

    with showing_progress() as progress:
        lines = init_folder(folder, progress)
    print_lines(lines)


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An export, in any format.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the facts as JSON.")] = False,
) -> None:
    """Say what a file is, and what is in it."""
    from reconcile._discovery.inspection import describe, inspect_file
    from reconcile.reports._terminal import print_lines

    facts = inspect_file(file)
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        print_lines(describe(facts))


COMMANDS = (init, inspect)
