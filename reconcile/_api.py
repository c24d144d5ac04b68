"""The Python API. The command line calls it too."""

from datetime import date
from pathlib import Path
from zoneinfo import ZoneInfo

from reconcile._config import Config, load_config
from reconcile._database import connect, limit_memory
from reconcile._diagnosis.diagnose import diagnose
from reconcile._diagnosis.keeping import keep
from reconcile._diagnosis.reruns import unless_unchanged
from reconcile._diagnosis.result import Audit
from reconcile._errors import ReconcileError, listed
from reconcile._forgetting.sieve import catch_up
from reconcile._meanwhile import meanwhile
from reconcile._period import Period, choose_period
from reconcile._store.audits import Audits
from reconcile._store.cluster import runner
from reconcile._store.decisions import standing_decisions
from reconcile._store.ingest import Ingested, Progress
from reconcile._store.store import open_store
from reconcile.queries._index import update_index
from reconcile.queries._runner import run_queries
from reconcile.queries._steps import parsing_ahead
from reconcile.queries._window import is_large
from reconcile.reports._files import write_reports
from reconcile.reports._html import compile_templates


def audit(
    month: str | None = None,
    config: str | Path = "reconcile.toml",
    *,
    since: str | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    store: str | Path | None = None,
    out: str | Path | None = None,
    redact: bool = False,
    memory_limit: str | None = None,
) -> Audit:
    """Ingest what is new, and audit one period: a `month`, the time `since`, or from `start` to `end`.

    The arguments are those of `reconcile audit`, but the reports are written only if `out` is given.
    `redact` masks those files, and not the `Audit`.
    Raises `ReconcileError` for anything that the user can put right.
    """
    if redact and out is None:
        raise ReconcileError("redact", "it masks the written reports, and none are written", "Give `out` as well.")
    settings = load_config(Path(config))
    period = choose_period(settings.timezone, month, since, start, end)
    with limit_memory(memory_limit):
        result = run_audit(settings, period, store_folder(config, store), _silent)
    if out is not None:
        write_reports(result, Path(out), redact=redact)
    return result


def latest_audit(
    month: str | None = None, config: str | Path = "reconcile.toml", *, store: str | Path | None = None
) -> Audit:
    """Open the audit that ran last, or the last one of a `month`. It runs nothing, and takes no lock."""
    audits = Audits(store_folder(config, store))
    period = None
    if month is not None:
        zone = load_config(Path(config)).timezone if month == "last" else ZoneInfo("UTC")
        period = choose_period(zone, month).name
    if kept := audits.latest(period):
        return Audit(audits.path(kept))
    run = f"Run `reconcile audit --month {period or 'last'}`"
    if periods := sorted({kept.period for kept in audits.listed()}):
        raise ReconcileError(audits.folder, f"has no audit of {period}", f"{run}. Audited: {listed(periods)}.")
    raise ReconcileError(audits.folder, "holds no audit", f"{run}, or name another store with --config or --store.")


def stale_decisions(result: Audit, folder: Path) -> int:
    """How many of an audit's cases have been decided otherwise since it ran."""
    standing = {case_id: each.decision for case_id, each in standing_decisions(folder).items()}
    query = "select case_id, decision from findings where decision is not null or list_contains(?::varchar[], case_id)"
    return sum(standing.get(case_id) != decision for case_id, decision in result.sql(query, [list(standing)]).rows())


def ingest(
    config: str | Path = "reconcile.toml",
    *,
    store: str | Path | None = None,
    cluster: str | None = None,
    memory_limit: str | None = None,
) -> Ingested:
    """Read new and changed files into the store, and say how many there were. `cluster` is a Dask scheduler."""
    return run_ingest(load_config(Path(config)), store_folder(config, store), _silent, cluster, memory_limit)


def store_folder(config: str | Path, store: str | Path | None) -> Path:
    return Path(store) if store is not None else Path(config).parent / ".reconcile"


def run_ingest(
    config: Config, folder: Path, progress: Progress, cluster: str | None = None, limit: str | None = None
) -> Ingested:
    with limit_memory(limit), runner(cluster, limit) as run, open_store(folder) as store:
        ingested = catch_up(config, store, progress, run)
        if is_large(config, store):  # so that the next audit need not
            update_index(config, store, progress)
        return ingested


def run_audit(config: Config, period: Period, folder: Path, progress: Progress) -> Audit:
    def run() -> Audit:
        # The steps of a small month mostly wait for each other, which leaves a core idle.
        with connect(store.scratch) as db, meanwhile(compile_templates):
            run_queries(db, config, store, period, decisions, progress)
            return keep(db, diagnose(db, config, period, warnings, decisions), store)

    with open_store(folder) as store, parsing_ahead():
        ingested = catch_up(config, store, progress)
        warnings, read_at = ingested.warnings, None
        if period.end > store.opened_at:
            warnings.append("The period is not over yet. Work that went on during this audit is not judged.")
            # A later audit can judge it, so this one must not stand in for that.
            read_at = store.opened_at if ingested.files_read or any(ingested.rows_fetched.values()) else None
        decisions = list(standing_decisions(folder).values())
        return unless_unchanged(run, config, store, period, warnings, decisions, read_at)


def _silent(doing: str, done: int, total: int) -> None:
    pass
