"""The one exception that users see."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class ReconcileError(Exception):
    """Something the user can put right: where it is, what is wrong, and the fix."""

    def __init__(self, place: object, problem: str, fix: str) -> None:
        super().__init__(str(place), problem, fix)
        self.place = str(place)
        self.problem = problem
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}. {self.fix}"


def suggest(name: str, known: Iterable[str], heading: str = "Known") -> str:
    """The nearest known name, if one is near, and then the choices."""
    choices = sorted(known)
    near = get_close_matches(name, choices, n=1)
    guess = f"Did you mean {near[0]!r}? " if near else ""
    return f"{guess}{heading}: {listed(choices)}."


def listed(names: list[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(name[:60] for name in names[:most]) + more if names else "none"
