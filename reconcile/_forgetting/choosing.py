"""Chooses the rows of a customer, or those before a date."""

import json
import re
import shlex
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches

import duckdb

from reconcile._config import Config
from reconcile._database import Database, connect, literal, open_read_only
from reconcile._errors import ReconcileError
from reconcile._forgetting.bench import Bench, moment, open_bench
from reconcile._forgetting.files import is_mapped
from reconcile._forgetting.forgetting import Forgetting, begun
from reconcile._forgetting.names import describe, is_named_in, masked
from reconcile._forgetting.sieve import catch_up, sift
from reconcile._period import always, read_moment
from reconcile._store.audits import Audits
from reconcile._store.decisions import all_decisions
from reconcile._store.ingest import Progress
from reconcile._store.manifest import Erasure, Part
from reconcile._store.store import Store
from reconcile.queries._runner import run_queries

_RESPELT = """
    select customer
    from others
    where phrase_of(customer) = phrase_of(forget_name()) and not exists (from owned_effects where is_concerned)
    order by customer
"""
_SHOWS_OLDER = """
    select 1
    from (
        select (summary->>'$.period.start')::timestamptz as time from summary
        union all select time from timeline
        union all select time from events
        union all select null from rejected
    )
    where (epoch(time) >= ?) is not true
    limit 1
"""


def of_customer(config: Config, store: Store, name: str, progress: Progress) -> Forgetting:
    erasure = begun(store, "customer")
    name = name.strip()
    if name != name.encode(errors="replace").decode() or not re.search(r"\w", name):
        raise ReconcileError("--forget-customer", f"{name!r} is not a name", "Give the customer as findings show it.")
    _require_mapped(config, store)
    catch_up(config, store, progress)  # so that the files that wait to be read are covered too
    erasure = replace(erasure, name=describe(erasure.salt, name))
    with open_bench(_unfiltered(config), store, _whole(store), erasure.salt, progress) as bench:
        bench.list_names("wanted_name", [erasure])
        bench.db.execute(f"create macro forget_name() as {literal(name)}")
        _choose(bench, "customer")
        [(latest,)] = bench.db.execute(
            "select epoch(max(dated_at)) + 1 from story_rows semi join their_stories using (story)"
        ).fetchall()
        forgetting = _sifted(bench, config, store, replace(erasure, until=max(time.time(), latest or 0)))
        # Under another spelling, only a few stray rows would go, and the customer would seem forgotten.
        respelt = bench.column(_RESPELT)
        if respelt or not (forgetting.rows or forgetting.count_masked):
            customers = bench.column("select distinct name from customers semi join owned_effects using (customer)")
            near = respelt or forgetting.others or get_close_matches(name, customers, n=3, cutoff=0.8)
            guess = f"Did you mean {' or '.join(map(repr, near[:3]))}? " if near else ""
            problem = f"the store has no customer {name!r}"
            raise ReconcileError("--forget-customer", problem, f"{guess}Give the customer as findings show it.")
        cases = _cases(bench.db) if _unfiltered(config) == config else None
    return _compared(forgetting, cases, config, store, progress)


def of_date(config: Config, store: Store, text: str, progress: Progress) -> Forgetting:
    date = read_moment("--forget-before", text, config.timezone)
    if date.timestamp() > time.time() or date.year < 1990:
        fix = "Give a day between 1990 and today. To forget everything, delete the store's folder."
        raise ReconcileError("--forget-before", f"{date:%Y-%m-%d} is out of range", fix)
    erasure = replace(begun(store, "date"), until=date.timestamp())
    _require_mapped(config, store)
    catch_up(config, store, progress)
    with open_bench(_unfiltered(config), store, _whole(store), erasure.salt, progress) as bench:
        bench.db.execute(f"create macro forget_until() as timestamp '{moment(erasure.until)}'")
        _choose(bench, "date")
        forgetting = _sifted(bench, config, store, erasure)
        count_spared = bench.count("stored_rows anti join gone_rows using (row_id) where dated_at < forget_until()")
        cases = _cases(bench.db) if _unfiltered(config) == config else None
    return _compared(replace(forgetting, count_spared=count_spared), cases, config, store, progress)


def _require_mapped(config: Config, store: Store) -> None:
    for part in store.held:
        if not is_mapped(config, part):
            problem = f"it does not say how to read the stored rows of {part.source!r}, so they could not be forgotten"
            fix = f"Put that source back, or delete those rows first with --forget-source {shlex.quote(part.source)}."
            raise ReconcileError(config.path, problem, fix)


def _unfiltered(config: Config) -> Config:
    """The store has the rows that `where` leaves out too, and they go with their requests."""
    sources = {name: replace(source, where=(), acknowledged=()) for name, source in config.sources.items()}
    return replace(config, sources=sources)


def _whole(store: Store) -> list[Part]:
    store.require_whole(store.held)
    return store.held


def _choose(bench: Bench, kind: str) -> None:
    """Tied keys take the least story among them, until no tie joins two."""
    bench.run("ties")
    while bench.db.execute("""
        create or replace table merges as
        select greatest(a.story, b.story) as story, min(least(a.story, b.story)) as joins
        from ties join stories as a on a.node = one join stories as b on b.node = other
        where a.story <> b.story group by all
    """).fetchall() != [(0,)]:
        shorten = "update merges set joins = next.joins from merges as next where merges.joins = next.story"
        while bench.db.execute(shorten).fetchall() != [(0,)]:
            pass
        bench.db.execute("update stories set story = joins from merges where stories.story = merges.story")
    bench.run(kind)


def _sifted(bench: Bench, config: Config, store: Store, erasure: Erasure) -> Forgetting:
    """The same sieve takes the rows out that will keep them out."""
    dropped, spared, kept = (
        bench.column(f"select distinct mark_of(key) from chosen where meaning = '{each}' and key not null order by all")
        for each in ("dropped", "spared", "masked")
    )
    erasure = replace(erasure, dropped=dropped, spared=spared, masked=kept)
    held = sift(bench, config, store, [erasure])
    gone = "select source, count(*) from stored_rows semi join gone_rows using (row_id) group by source"
    counts = dict(bench.db.execute(gone).fetchall())
    others, is_searched = bench.db.execute("from others order by customer").fetchall(), erasure.name.get("is_searched")
    return Forgetting(
        replace(erasure, count_rows=sum(counts.values())),
        held,
        store.bookmarks,
        {name: counts[name] for name in config.sources if name in counts},
        count_masked=bench.count("masking_rows semi join _rewritten using (row_id)"),
        others=[
            json.loads(masked(json.dumps(name), erasure)) if is_masked and is_searched else name
            for name, is_masked in others
        ],
    )


def _audits_after(store: Store, until: float) -> list[str]:
    """Those that show no older row, and no row without a time. Of a customer, any audit may quote something."""
    audits, spared = Audits(store.folder), []
    for kept in audits.listed():
        with suppress(duckdb.Error), open_read_only(audits.path(kept)) as db:
            if not db.execute(_SHOWS_OLDER, [until]).fetchall():
                spared.append(kept.file)
    return spared


def _cases(db: Database) -> dict[str, str]:
    return dict(db.execute("select case_id, finding from case_facts").fetchall())


def _compared(
    forgetting: Forgetting, before: dict[str, str] | None, config: Config, store: Store, progress: Progress
) -> Forgetting:
    """Audits what would be left, and what is there unless its cases are known."""

    def audited(parts: list[Part]) -> dict[str, str]:
        whole = replace(store, held=[replace(part, is_shelved=False) for part in parts], bookmarks=[])
        with connect(store.scratch) as db:
            run_queries(db, config, whole, always(config.timezone), [], progress)
            return _cases(db)

    if forgetting.held == store.held:
        before = after = {}
    else:
        before, after = audited(store.held) if before is None else before, audited(forgetting.held)
    erasure, decisions = forgetting.erasure, all_decisions(store.folder)
    named = [each for each in decisions if each.note and erasure.name and is_named_in(each.note, erasure)]
    purge = {
        "spared_audits": _audits_after(store, erasure.until or 0) if erasure.kind == "date" else [],
        "decisions": sorted({each.case_id for each in decisions} & (before.keys() - after.keys())),
        "notes": sorted({each.case_id for each in named}),
    }
    return replace(
        forgetting,
        erasure=replace(erasure, purge=purge),
        findings_gone=Counter(before[case_id] for case_id in before.keys() - after.keys()),
        findings_new=Counter(after[case_id] for case_id in after.keys() - before.keys()),
    )
