"""What `reconcile state` prints."""

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from reconcile._state.shape import State
from reconcile.reports import _state_words as words
from reconcile.reports._terminal import print_lines
from reconcile.reports._text import printable

_PIPED_WIDTH = 10_000


def print_state(state: State) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    console.print(Text(words.headline(state), "bold"), "", _table(state, is_piped=not console.is_terminal), sep="\n")
    for flag in state["flags"]:
        heading = f"{printable(words.title(flag))} ({flag['confidence']})"
        console.print("", Text(heading, "bold red" if flag["confidence"] == "certain" else "bold yellow"), sep="\n")
        print_lines([("Evidence", flag["evidence"]), ("Seen in", words.where(flag)), ("Advice", flag["advice"][0])])
    if others := words.other_ways(state):
        console.print("", Text("Other ways", "bold"), sep="\n")
        print_lines(("Or", text) for text in others)
    console.print()
    print_lines(("Note", text) for text in (*state["limits"], words.READERS))


def _table(state: State, *, is_piped: bool) -> Table:
    """A pipe gets one field a line."""
    columns = (Column(heading, overflow="fold") for heading in words.HEADINGS)
    rule = None if is_piped else box.SIMPLE_HEAD
    table = Table(*columns, box=rule, show_edge=False, pad_edge=False, collapse_padding=not is_piped)
    for field in state["fields"]:
        name, *cells = (Text((", " if is_piped else "\n").join(map(printable, cell))) for cell in words.cells(field))
        name.stylize("bold red" if field["flags"] else "bold")
        table.add_row(name, *cells)
    return table
