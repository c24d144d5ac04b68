"""Works out what a forgetting would take. Nothing changes until it is carried out."""

import re
import shlex
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from secrets import token_hex

import duckdb

from reconcile._config import Config
from reconcile._database import Database, connect, literal, open_read_only
from reconcile._errors import ReconcileError, suggest
from reconcile._forgetting.bench import Bench, moment, open_bench
from reconcile._forgetting.names import describe, is_named_in
from reconcile._forgetting.sieve import catch_up, sift
from reconcile._period import always, read_moment
from reconcile._schema import shape_of
from reconcile._store.audits import Audits
from reconcile._store.decisions import all_decisions
from reconcile._store.erasures import file_entry
from reconcile._store.ingest import Progress
from reconcile._store.log import now
from reconcile._store.manifest import Bookmark, Erasure, Part, readings
from reconcile._store.store import Store
from reconcile.queries._runner import run_queries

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


@dataclass(frozen=True)
class Forgetting:
    erasure: Erasure
    held: list[Part]
    bookmarks: list[Bookmark]
    rows: dict[str, int]
    """How many go from each source, or from each file."""
    count_masked: int = 0
    count_spared: int = 0
    """Rows that are older than the date, and stay."""
    others: list[str] = field(default_factory=list)
    """The customers whose requests name the one who is forgotten."""
    findings_gone: dict[str, int] = field(default_factory=dict)
    findings_new: dict[str, int] = field(default_factory=dict)
    """What audits will find only because rows are missing."""

    def carry_out(self, store: Store) -> None:
        store.commit(self.held, self.bookmarks, [*store.erasures, self.erasure])
        store.purge()


def of_files(config: Config, store: Store, names: list[str]) -> Forgetting:
    """It needs no part to be whole, and no mapping to fit."""
    held = readings(store.held)
    chosen: list[list[Part]] = []
    for name in names:
        found = [reading for reading in held if _is_called(reading, name, config, exactly=True)]
        found = found or [reading for reading in held if _is_called(reading, name, config, exactly=False)]
        if not found:
            fix = suggest(name, {part.file for part in store.held}, "It holds")
            raise ReconcileError("--forget-file", f"the store holds no file {name!r}", fix)
        chosen += found
    parts = list({id(part): part for reading in chosen for part in reading}.values())
    for part in parts:
        source = config.sources.get(part.source)
        if part.subject and not part.is_shelved and source and source.live and not store.damaged([part]):
            fix = f"Change or remove {config.place('sources', part.source)} first, or forget a customer or a date."
            raise ReconcileError("--forget-file", f"the next ingest would fetch the rows of {part.file!r} again", fix)
    count_readings, rows = Counter(part.file for part in parts if not part.continues), Counter[str]()
    for part in parts:
        several = f", in {count_readings[part.file]:,} readings; --files has the fingerprint of each"
        rows[part.file + several * (count_readings[part.file] > 1)] += part.count_rows
    erasure = _begun(store, "file")
    files = [file_entry(erasure.salt, part) for part in parts if not (part.subject or part.continues)]
    unfetched, gone = {(part.source, part.subject) for part in parts}, set(map(id, parts))
    return Forgetting(
        replace(erasure, count_rows=sum(rows.values()), files=files),
        [part for part in store.held if id(part) not in gone],
        [each for each in store.bookmarks if (each.source, each.subject) not in unfetched],
        rows,
    )


def _is_called(reading: list[Part], name: str, config: Config, *, exactly: bool) -> bool:
    """By its name in the store, one of its parts, or its fingerprint; or else by a pattern or a path."""
    file = reading[0].file
    if exactly:
        return name in (file, reading[0].fingerprint) or Path(name).name in (part.name for part in reading)
    path = (config.path.parent / file).resolve()
    return fnmatchcase(file, name) or path == Path(name).resolve()


def of_customer(config: Config, store: Store, name: str, progress: Progress) -> Forgetting:
    erasure = _begun(store, "customer")
    name = name.strip()
    if name != name.encode(errors="replace").decode() or not re.search(r"\w", name):
        raise ReconcileError("--forget-customer", f"{name!r} is not a name", "Give the customer as findings show it.")
    _require_mapped(config, store)
    catch_up(config, store, progress)  # so that the files that wait to be read are covered too
    erasure = replace(erasure, name=describe(erasure.salt, name))
    with open_bench(config, store, _whole(store), erasure.salt, progress) as bench:
        bench.list_names("wanted_name", [erasure])
        bench.db.execute(f"create macro forget_name() as {literal(name)}")
        _choose(bench, "customer")
        [(latest,)] = bench.db.execute(
            "select epoch(max(dated_at)) + 1 from story_rows semi join their_stories using (story)"
        ).fetchall()
        forgetting = _sifted(bench, config, store, replace(erasure, until=max(time.time(), latest or 0)))
        if not (forgetting.rows or forgetting.count_masked):
            customers = bench.column("select distinct customer from owned_effects where customer is not null")
            near = forgetting.others or get_close_matches(name, customers, n=3, cutoff=0.8)
            guess = f"Did you mean {' or '.join(map(repr, near[:3]))}? " if near else ""
            problem = f"no row in the store belongs to {name!r}"
            raise ReconcileError("--forget-customer", problem, f"{guess}Give the customer as findings show it.")
        cases = _cases(bench.db)
    return _compared(forgetting, cases, config, store, progress)


def of_date(config: Config, store: Store, text: str, progress: Progress) -> Forgetting:
    date = read_moment("--forget-before", text, config.timezone)
    if date.timestamp() > time.time() or date.year < 1990:
        fix = "Give a day between 1990 and today. To forget everything, delete the store's folder."
        raise ReconcileError("--forget-before", f"{date:%Y-%m-%d} is out of range", fix)
    erasure = replace(_begun(store, "date"), until=date.timestamp())
    _require_mapped(config, store)
    catch_up(config, store, progress)
    with open_bench(config, store, _whole(store), erasure.salt, progress) as bench:
        bench.db.execute(f"create macro forget_until() as timestamp '{moment(erasure.until)}'")
        _choose(bench, "date")
        forgetting = _sifted(bench, config, store, erasure)
        count_spared = bench.count("stored_rows anti join gone_rows using (row_id) where dated_at < forget_until()")
        cases = _cases(bench.db)
    return _compared(replace(forgetting, count_spared=count_spared), cases, config, store, progress)


def _begun(store: Store, kind: str) -> Erasure:
    salt = store.erasures[0].salt if store.erasures else token_hex(16)
    return Erasure(now(), kind, 0, salt, purge={"decisions": [], "notes": [], "spared_audits": []})


def _require_mapped(config: Config, store: Store) -> None:
    for part in store.held:
        source = config.sources.get(part.source)
        if source is None or shape_of(source.role) != part.shape:
            problem = f"it does not say how to read the stored rows of {part.source!r}, so they could not be forgotten"
            fix = f"Put that source back, or forget its files first, as with --forget-file {shlex.quote(part.file)}."
            raise ReconcileError(config.path, problem, fix)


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
    return Forgetting(
        replace(erasure, count_rows=sum(counts.values())),
        held,
        store.bookmarks,
        {name: counts[name] for name in config.sources if name in counts},
        count_masked=bench.count("named_rows") if erasure.name.get("is_searched") else 0,
        others=bench.column("from others order by customer"),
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
    forgetting: Forgetting, before: dict[str, str], config: Config, store: Store, progress: Progress
) -> Forgetting:
    """Audits what would be left."""
    after = before
    if forgetting.held != store.held:
        left = replace(store, held=[replace(part, is_shelved=False) for part in forgetting.held], bookmarks=[])
        with connect(store.scratch) as db:
            run_queries(db, config, left, always(config.timezone), [], progress)
            after = _cases(db)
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
