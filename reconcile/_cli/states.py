"""`state`."""

import json
from typing import Annotated

import typer

_CHECKPOINTS = "A SQLite file, a postgresql:// URL, or the name of an environment variable that holds such a URL."


def state(
    checkpoints: Annotated[str, typer.Argument(metavar="CHECKPOINTS", help=_CHECKPOINTS)],
    as_json: Annotated[bool, typer.Option("--json", help="Print the table as JSON.")] = False,
) -> None:
    """Say who writes each field of a LangGraph state, and where writes collided."""
    from reconcile._state.reading import read_state
    from reconcile.reports._state_terminal import print_state
    from reconcile.reports._terminal import showing_progress

    with showing_progress() as progress:
        found = read_state(checkpoints, progress)
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        print_state(found)


COMMANDS = (state,)
