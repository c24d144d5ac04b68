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


_LOST = ("lost_write", "no_single_owner")
_AT_ONCE = "{nodes} wrote it in one step, "

OUTCOMES = {
    "merged": Outcome("merged"),
    "agreed": Outcome("all wrote the same"),
    "unmoved": Outcome("the old value stayed"),
    "ignored": Outcome("a later write was ignored"),
    "unread": Outcome("unknown"),
    "largest_won": Outcome("the largest won"),
    "smallest_won": Outcome("the smallest won"),
    "best_won": Outcome("one was chosen by its value"),
    "last_or_largest_won": Outcome("the last or the largest won"),
    "last_or_smallest_won": Outcome("the last or the smallest won"),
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
