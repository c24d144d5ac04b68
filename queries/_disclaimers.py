"""The words by which a target's own row says that it may be no effect."""

from collections.abc import Iterable

from reconcile._config import Source
from reconcile._schema import FAILED, HELD_BACK, plain_name
from reconcile.queries._row import Row

_STATUSES = ("status", "state", "outcome", "result")
_MODES = ("livemode", "mode")
_TESTS = ("test", "is_test")


def disclaimers(source: Source, row: Row) -> str:
    """Whether a target's row failed, or is a draft or a test. A mark is the field and word, unless in `where`."""
    judged = {plain_name(each.field) for each in source.where}
    names = (*_STATUSES, *_MODES, *_TESTS) if source.role == "effects" else ()
    cells = {name: row.locate(name)[0] for name in names if row.has(name)}

    def saying(names: Iterable[str], pattern: str) -> dict[str, str]:
        return {name: f"regexp_full_match({cells[name]}, '{pattern}')" for name in names if name in cells}

    def mark(tests: dict[str, str]) -> str:
        cases = [
            f"when {test} then ['{name}', lower({cells[name]})]" for name, test in tests.items() if name not in judged
        ]
        return f"case {' '.join(cases)} end" if cases else "null::varchar[]"

    def in_state(pattern: str) -> dict[str, str]:
        """A format that reads a status has excluded what failed."""
        return {name: f"given is null and {test}" for name, test in saying(_STATUSES, pattern).items()}

    failed = f"{FAILED}|{HELD_BACK}"
    live = saying(_MODES, "(?i)true|live") | saying(_TESTS, "(?i)false")
    return f"""
        {" or ".join(in_state(failed).values()) or "false"} as has_failed,
        {mark(in_state(f"{failed}|draft"))} as status_mark,
        {" or ".join(live.values()) or "false"} as is_live_mode,
        {mark(saying(_MODES, "(?i)false|test") | saying(_TESTS, "(?i)true"))} as test_mark
    """
