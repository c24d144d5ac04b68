"""What people decided about cases. Nothing can derive these again, so they are kept apart."""

import getpass
from dataclasses import dataclass, replace
from pathlib import Path

from reconcile._store.log import Log, now

DECISIONS = ("refunded", "rightful", "written_off")


@dataclass(frozen=True)
class Decision:
    time: str
    case_id: str
    decision: str | None
    """None takes the earlier decision back."""
    note: str | None
    user: str | None

    def __post_init__(self) -> None:
        if self.decision not in (*DECISIONS, None):
            raise ValueError(f"{self.decision!r} is not a decision")


def standing_decisions(folder: Path) -> dict[str, Decision]:
    latest = {decision.case_id: decision for decision in _log(folder).read()}
    return {case_id: decision for case_id, decision in latest.items() if decision.decision}


def record_decision(folder: Path, case_id: str, decision: str | None, note: str | None) -> Decision | None:
    """Returns the decision that this one replaces."""
    with _log(folder).appending() as append:
        earlier = standing_decisions(folder).get(case_id)
        append(Decision(now(), case_id, decision, note, _user()))
    return earlier


def all_decisions(folder: Path) -> list[Decision]:
    return _log(folder).read()


def forget_decisions(folder: Path, case_ids: set[str], noted_ids: set[str]) -> None:
    """All that was decided on the first cases, and only the notes on the others."""
    _log(folder).tidy()
    if case_ids or noted_ids:
        _log(folder).rewrite(
            lambda decisions: [
                replace(each, note=None) if each.case_id in noted_ids else each
                for each in decisions
                if each.case_id not in case_ids
            ]
        )


def _log(folder: Path) -> Log[Decision]:
    return Log(folder / "decisions.jsonl", Decision)


def _user() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None
