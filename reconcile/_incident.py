"""`explain` and `resolve`. Both ask an audit of all that the store holds: nobody on call knows the month, and
the audit of a past month does not know of later refunds."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from reconcile._config import Config
from reconcile._database import connect
from reconcile._diagnosis.catalogue import WITHOUT_EFFECT
from reconcile._diagnosis.diagnose import diagnose
from reconcile._diagnosis.keeping import save
from reconcile._diagnosis.lookup import Found, look_up, near_values
from reconcile._diagnosis.reruns import inputs_hash
from reconcile._diagnosis.result import Audit
from reconcile._disk import publish
from reconcile._errors import ReconcileError, listed
from reconcile._forgetting.sieve import catch_up
from reconcile._period import always
from reconcile._store.audits import Audits
from reconcile._store.decisions import Decision, record_decision, standing_decisions
from reconcile._store.ingest import Progress
from reconcile._store.store import Store, open_store
from reconcile.queries._runner import run_queries
from reconcile.reports._explanation import explanation, reach, receipt, reopening, stray
from reconcile.reports._standing import IS_NOTE
from reconcile.reports._text import Line

# The cases whose decisions change no other case.
_APART = """
    select case_id from findings
    window story as (partition by story_id)
    qualify count_if(finding = 'duplicate') over story <= (finding = 'duplicate')::integer
        or not bool_or(reversed_amount > 0 or is_reversed or finding <> 'duplicate') over story
"""


def explain(value: str, config: Config, folder: Path, progress: Progress, options: list[str]) -> list[Line]:
    """`options` are those that the commands which it suggests must repeat."""
    with _whole_audit(config, folder, progress) as (audit, warnings):
        standing = standing_decisions(folder)
        if (case_id := value.strip()) in standing and case_id not in audit.findings["case_id"]:
            raise ReconcileError(f"case {case_id}", *stray(standing[case_id], _last_seen(case_id, folder), options))
        return explanation(audit, value, _find(audit, value), standing, warnings, options)


def resolve(
    name: str,
    decision: str | None,
    note: str | None,
    config: Config,
    folder: Path,
    progress: Progress,
    options: list[str],
) -> list[str]:
    if note and not _is_text(note):
        raise ReconcileError("--note", "it is not UTF-8 text", "Type it again.")
    if decision is None and name in standing_decisions(folder):  # even if the evidence no longer shows the case
        return receipt({"case_id": name}, None, record_decision(folder, name, None, note))
    with _whole_audit(config, folder, progress) as (audit, _):
        case = _one_case(name, _find(audit, name).cases)
        case_id = case["case_id"]
        if decision is None and case_id not in (standing := standing_decisions(folder)):
            fix = "The target's records show it reversed." if case["is_reversed"] else "It is open already."
            refunded = {other for other, each in standing.items() if each.decision == "refunded"}
            if case["is_reversed"] and (former := sorted(refunded - set(audit.findings["case_id"]))):
                fix = f"If its refund was recorded under an earlier id, take that back: {listed(former)}."
            raise ReconcileError(f"case {case_id}", "it has no decision to take back", fix)
    if decision == "refunded" and case["finding"] in WITHOUT_EFFECT:
        problem = f"it is a case of {case['finding']}, which has no effect to refund"
        raise ReconcileError(f"case {case_id}", problem, "Use --as rightful or --as written_off.")
    # Read first: the next audit may clear this one from the cache.
    is_undecided = ~pl.col("case_id").is_in([case_id, *standing_decisions(folder)])
    credited = audit.findings.filter(is_undecided, pl.col("reversed_amount") > 0, story_id=case["story_id"])
    lines = receipt(case, decision, record_decision(folder, case_id, decision, note))
    if decision == "refunded" and len(credited):
        with _whole_audit(config, folder, progress) as (audit, _):
            both = audit.findings.join(credited.select("case_id", was_open="open_amount"), on="case_id")
        reopened = both.filter(pl.col("open_amount") > pl.col("was_open"))
        lines += [reopening(case, other, options) for other in reopened.to_dicts()]
    return lines


def _find(audit: Audit, value: str) -> Found:
    if not value.strip() or not _is_text(value):
        raise ReconcileError(repr(value), "it is empty, or not UTF-8 text", "Give an id, a customer or a match value.")
    found = look_up(audit, value)
    if found.cases.is_empty() and found.related.is_empty() and found.others.is_empty():
        guess = f"Did you mean {' or '.join(map(repr, near))}? " if (near := near_values(audit, value)) else ""
        problem = "no case, effect, call, task or message in the store has this value, so nothing is known about it"
        fix = f"{guess}Check its spelling, or add the exports that hold it. {reach(audit.summary)}"
        raise ReconcileError(repr(value), problem, fix)
    return found


def _last_seen(case_id: str, folder: Path) -> dict[str, Any] | None:
    """The case as the latest audit that had it saw it."""
    audits = Audits(folder)
    for path in dict.fromkeys(map(audits.path, audits.listed())):
        with suppress(ReconcileError):
            if rows := Audit(path).sql("from findings where case_id = ?", [case_id]).to_dicts():
                return rows[0]
    return None


def _is_text(argument: str) -> bool:
    return argument == argument.encode(errors="replace").decode()


def _one_case(name: str, cases: pl.DataFrame) -> dict[str, Any]:
    value = name.strip()
    # Serial ids meet: one customer's payment may have the number of another's order.
    fields = (pl.col("match_values").str.split(", "), "customer", "message_id", "request_id")
    is_own = (pl.col("effect_id") == value) & ~IS_NOTE
    is_rival = pl.concat_list(fields).list.contains(value) & ~pl.col("story_id").is_in(
        cases.filter(is_own)["story_id"].to_list()
    )
    for test in (pl.col("case_id") == value, is_own | (is_rival & is_own.any() & ~IS_NOTE), ~IS_NOTE):
        meant = cases.filter(test)
        if len(meant) == 1:
            return meant.row(0, named=True)
        if len(meant) > 1:
            fix = f"Give one of their ids, which `reconcile explain` describes: {listed(meant['case_id'].to_list())}."
            raise ReconcileError(repr(name), f"it fits {len(meant):,} cases", fix)
    raise ReconcileError(repr(name), "it belongs to no finding", "Give a case_id, as `reconcile explain` prints it.")


@contextmanager
def _whole_audit(config: Config, folder: Path, progress: Progress) -> Iterator[tuple[Audit, list[str]]]:
    """It is cached until the evidence changes. A decision needs a rerun only if it may bear on another case."""
    with open_store(folder) as store:
        warnings = catch_up(config, store, progress).warnings
        audit = _audit_everything(config, store, [], progress)
        standing = standing_decisions(folder)
        apart = set(audit.sql(_APART)["case_id"]) if standing else set()
        if decisions := [each for case_id, each in standing.items() if case_id not in apart]:
            audit = _audit_everything(config, store, decisions, progress)
        yield audit, warnings


def _audit_everything(config: Config, store: Store, decisions: list[Decision], progress: Progress) -> Audit:
    evidence = inputs_hash(config, store)
    path = store.folder / "cache" / f"{evidence}-{hashlib.sha256(repr(decisions).encode()).hexdigest()[:8]}.duckdb"
    with suppress(ReconcileError):
        return Audit(path)
    period = always(config.timezone)
    draft = store.scratch / path.name
    with connect(store.scratch) as db:
        run_queries(db, config, store, period, decisions, progress)
        save(db, diagnose(db, config, period, [], []), draft)
    path.parent.mkdir(0o700, exist_ok=True)
    for stale in path.parent.glob("[0-9a-f]" * 32 + "-*.duckdb"):
        if not stale.name.startswith(evidence):
            stale.unlink()
    publish(draft, path)
    return Audit(path)
