"""Decisions that no case answers to. A renamed tool changes its cases' ids, and they would read as open."""

from reconcile._database import Database
from reconcile._diagnosis.catalogue import KINDS
from reconcile._diagnosis.words import counted
from reconcile._errors import listed

_OPEN = "from findings where finding = any(?) and decision is null and not is_reversed"
_STRAYS = """
    select case_id from decided
    where decision = any(?) and case_id not in (
        select case_id from cases union all from cases_elsewhere union all select case_id from recorded_refunds
    )
    order by case_id
"""


def stray_decisions(db: Database) -> list[str]:
    """Warnings. A waived case that is gone matters only while some finding is open."""
    kinds = [(["refunded"], "recorded refund", "refunded")]
    if db.execute(_OPEN, [[name for name, kind in KINDS.items() if not kind.is_note]]).fetchone():
        kinds.append((["rightful", "written_off"], "waiver", "settled"))
    return [
        f"No case fits {counted(len(strays), noun)} any more ({listed(strays, 3)}), so a case that reads as open may "
        f"be {state} already. A renamed tool or new evidence can do that. Undo the renaming, or decide that case "
        "again and run `reconcile resolve ID --as open` for the old one."
        for decisions, noun, state in kinds
        if (strays := [case_id for (case_id,) in db.execute(_STRAYS, [decisions]).fetchall()])
    ]
