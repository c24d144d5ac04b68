"""The flags, what can become of rival writes, and the advice."""

from dataclasses import dataclass

FLAGS = {
    "forked_thread": "Forked thread",
    "lost_write": "Lost write",
    "stale_read": "Stale read",
    "no_single_owner": "No single owner",
    "whole_state": "State passed whole",
}


@dataclass(frozen=True)
class Outcome:
    gist: str
    """For a cell of the table."""
    flags: tuple[str, ...] = ()
    evidence: str = ""
    is_certain: bool = True
    is_of_fork: bool = False
    note: str = ""
    """Where it raises no flag, and yet a write may have been lost."""


_LOST = ("lost_write", "no_single_owner")
_UNDECIDED = (
    "Cannot tell whether writes to `{field}` were lost: the value that was kept was the last, and also the largest or "
    "the smallest. If the reducer is not max or min, they were. The writes were by {nodes}."
)
_AT_ONCE = "{nodes} wrote it in one step, "

OUTCOMES = {
    "merged": Outcome("merged"),
    "agreed": Outcome("all wrote the same"),
    "unmoved": Outcome("the old value stayed"),
    "ignored": Outcome("a later write was ignored"),
    "unread": Outcome("unknown"),
    "largest_won": Outcome("the largest won"),
    "smallest_won": Outcome("the smallest won"),
    "best_won": Outcome(
        "one was chosen by its value",
        note="Some writes to `{field}` were dropped, and neither the first nor the last always stood. If the reducer "
        "does not choose by value, they were lost.",
    ),
    "last_or_largest_won": Outcome("the last or the largest won", note=_UNDECIDED),
    "last_or_smallest_won": Outcome("the last or the smallest won", note=_UNDECIDED),
    "untraced": Outcome(
        "a write left no trace",
        note="Cannot tell whether writes to `{field}` were lost: the reducer made a new value, in which a write of "
        "{nodes} cannot be found.",
    ),
    "same_number": Outcome(
        "the same new number",
        note="Cannot tell whether a change to `{field}` was lost: {nodes} wrote the same new number in one step. If "
        "each write was computed from the old number, only one counted.",
    ),
    "superseded": Outcome(
        "superseded later",
        note="{nodes} wrote `{field}` in turn, and one took the place of the other's value, or of a key in it. "
        "This is often meant, and is not flagged.",
    ),
    "first_won": Outcome("the first won", _LOST, _AT_ONCE + "and only the first write was kept"),
    "last_won": Outcome("the last won", _LOST, _AT_ONCE + "and only the last write was kept"),
    "one_won": Outcome("one won", _LOST, _AT_ONCE + "and only one write was kept"),
    "stalled": Outcome(
        "the run stopped",
        _LOST,
        _AT_ONCE + "and the run went no further, as when LangGraph raises InvalidUpdateError",
        is_certain=False,
    ),
    "same_count": Outcome(
        "counted once",
        ("stale_read",),
        _AT_ONCE + "all with the same next number, so it counted one of them",
        is_certain=False,
    ),
    "replaced": Outcome(
        "overwritten later", ("no_single_owner",), "{nodes} wrote it in turn, and one replaced the other's value"
    ),
    "stale_copy": Outcome(
        "each extended a copy", ("stale_read",), _AT_ONCE + "each extending the old value, blind to the other's change"
    ),
    "stale_send": Outcome(
        "written from an old copy",
        ("stale_read",),
        "{nodes} was sent a value that had just been replaced, and then wrote over the newer one",
        is_certain=False,
    ),
    "left_behind": Outcome(
        "lost in a fork",
        ("lost_write",),
        "{nodes} wrote it while the thread forked, and the branch that went on lacks a write",
        is_of_fork=True,
    ),
    "left_behind_equal": Outcome(
        "counted once in a fork",
        ("lost_write",),
        "{nodes} wrote the same number on two branches of a thread, so if it counts, one count is lost",
        is_certain=False,
        is_of_fork=True,
    ),
    "stale_branch": Outcome(
        "written from an old checkpoint",
        ("stale_read",),
        "{nodes} wrote it from a checkpoint that another writer had already moved on from",
        is_of_fork=True,
    ),
}

RANKED = " A reducer that chooses by value, as max does, would look the same."
IN_PLACE = (
    "Cannot tell whether {nodes} changed `{field}`: it was written back just as the checkpoint before has it, which a "
    "change in place can cause too. Such a write is not counted, and a conflict over it is missed. Return a copy."
)
OWNER = "Make `{owner}` the only node that writes `{field}`, and give each other writer a field of its own."
COLLECTOR = (
    "Let each task or tool call of `{owner}` add its result to a list with a reducer, "
    "and make one later node own `{field}`."
)
OTHER_WAYS = (
    "First wins: a reducer that keeps the value once it is set. It suits a claim, or a decision that must not change.",
    "Last wins: a reducer that takes the new value. It suits only a value that is safe to lose.",
    "A deciding node: each writer proposes in a field of its own, and one later node chooses.",
)
CLAIM = (
    "Give a thread one owner at a time: claim it atomically in your database before you invoke or update it, "
    "and renew the claim while the run lasts."
)
SLICE = "Pass each node a slice: give it an input_schema, Send only the fields it needs, and return only what changed."
OTHER_SIZES = (
    "A reference: keep a large value in a store or a file, and only its key in the state.",
    "A summary: replace a long history with its gist before the nodes that need no more.",
)
