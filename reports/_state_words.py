"""The table of shared state in words, for the terminal and the HTML report."""

from reconcile._diagnosis.words import counted
from reconcile._state.catalogue import FLAGS, OUTCOMES
from reconcile._state.shape import Field, Flag, State

HEADINGS = ("Field", "Written by", "Read by", "Size", "On conflict", "Owner")
READERS = (
    "Checkpoints seldom record who reads a field, so there may be more readers than are listed. The owner is advice."
)


def headline(state: State) -> str:
    flags = counted(len(state["flags"]), "flag") if state["flags"] else "no flag"
    return (
        f"{counted(len(state['fields']), 'field')} in {counted(state['checkpoints'], 'checkpoint')} "
        f"of {counted(state['threads'], 'thread')}: {flags}."
    )


def cells(field: Field) -> list[list[str]]:
    """The lines of each cell of its row."""
    return [
        [name(field)],
        [f"{each['node']} ×{each['writes']:,}" for each in field["writers"]] or ["nobody"],
        field["readers"] or ["unknown"],
        _sizes(field),
        [f"{OUTCOMES[each['outcome']].gist} ×{each['count']:,}" for each in field["conflicts"]] or ["none seen"],
        [field["owner"] or "unknown"],
    ]


def name(subject: Field | Flag) -> str:
    return "/".join(filter(None, (subject["graph"], subject["field"])))


def title(flag: Flag) -> str:
    return ": ".join(filter(None, (FLAGS[flag["flag"]], name(flag))))


def where(flag: Flag) -> str:
    threads, examples = counted(flag["threads"], "thread"), ", ".join(flag["examples"])
    if not examples:
        return threads
    return f"{threads}{', such as' if flag['threads'] > len(flag['examples']) else ':'} {examples}"


def other_ways(state: State) -> list[str]:
    """What follows each flag's first advice, said once."""
    return list(dict.fromkeys(text for flag in state["flags"] for text in flag["advice"][1:]))


def _sizes(field: Field) -> list[str]:
    if field["median_bytes"] is None or field["max_bytes"] is None:
        return ["unknown"]
    usual, most = _size(field["median_bytes"]), _size(field["max_bytes"])
    return [usual] if usual == most else [usual, f"max {most}"]


def _size(count: int) -> str:
    for unit, size in (("MB", 10**6), ("kB", 10**3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count} B"
