"""Brings the store up to date with the files and the live sources that the configuration names."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from reconcile._config import Config, Source
from reconcile._database import connect, read_parquet
from reconcile._disk import publish
from reconcile._errors import ReconcileError
from reconcile._live.feed import BrokenOff
from reconcile._live.s3 import is_on_s3
from reconcile._store.checks import check_fields
from reconcile._store.erasures import Sieve
from reconcile._store.fetching import fetch
from reconcile._store.jobs import Reading, Runner, run_here
from reconcile._store.manifest import Part, readings
from reconcile._store.naming import conceivable_logs_of, unpacked_name
from reconcile._store.planning import Plan, Planner
from reconcile._store.ranking import Ranking
from reconcile._store.reach import shelve, shelved_warnings
from reconcile._store.reading import content_hash
from reconcile._store.store import Store

_MOST_COMPARED = 3

Progress = Callable[[str, int, int], None]
"""Is told what is being done, how much of it is done, and how much there is."""


@dataclass(frozen=True)
class Ingested:
    files_read: int
    files_unchanged: int
    rows_read: int
    warnings: list[str]
    rows_fetched: dict[str, int] = field(default_factory=dict)
    """The new and changed rows of each live source."""
    rows_forgotten: int = 0
    """Rows that were read or fetched, and left out because the store has forgotten them."""


def ingest_sources(
    config: Config, store: Store, progress: Progress, *, sieve: Sieve | None = None, run: Runner = run_here
) -> Ingested:
    """Local files are read all or none. Evidence expires, so a source that fails holds up no other."""
    assert sieve or not any(erasure.until for erasure in store.erasures), "forgotten rows would come back"
    warnings = [
        f"The store holds a source {name!r} that {config.path.name} does not name, so it is not audited."
        for name in sorted({part.source for part in store.parts} - config.sources.keys())
    ]
    shelve(config, store)
    damaged = [part for part in store.parts if not store.is_whole(part)]
    _require_mended([part for part in damaged if part.subject], [], store)
    live = [source for source in config.sources.values() if source.live]
    on_s3 = [source for source in config.sources.values() if any(map(is_on_s3, source.paths))]
    local = [source for source in config.sources.values() if source not in live + on_s3]
    failures: list[ReconcileError] = []

    @contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
        except ReconcileError as error:
            failures.append(error)
        finally:
            store.sweep()

    new: list[Reading] = []
    count_unchanged, fetched = 0, {}
    for sources in (local, *([source] for source in on_s3)):
        with attempt():
            files = _Files(config, store, sources, damaged, sieve or list)
            new += files.ingest(run, progress)
            count_unchanged += files.plan.count_unchanged
            warnings += files.plan.warnings
    for done, source in enumerate(live):
        with attempt():
            tell = partial(_tell, progress, source, done, len(live))
            fetched[source.name] = fetch(config, source, store, tell, sieve or list)
    store.stamps.save()
    if failures:
        first, *others = failures
        raise ReconcileError(first.place, first.problem, "\n".join([first.fix, *map(str, others)])) from first.__cause__
    warnings += shelved_warnings(config, store)
    return Ingested(len(new), count_unchanged, sum(reading.count_new for reading in new), warnings, fetched)


def _tell(progress: Progress, source: Source, done: int, total: int, count_rows: int) -> None:
    progress(f"Fetching {source.name}: {count_rows:,} rows", done, total)


@dataclass
class _Files:
    """Files that enter the store together."""

    config: Config
    store: Store
    sources: list[Source]
    damaged: list[Part]
    sieve: Sieve
    plan: Plan = field(default_factory=Plan)

    def ingest(self, run: Runner, progress: Progress) -> list[Reading]:
        self.names = {source.name for source in self.sources}
        self.damaged = [part for part in self.damaged if part.source in self.names]
        scratch = Path(mkdtemp(dir=self.store.scratch)).absolute()  # no later run has it, so no late job can write
        for source in self.sources:
            Planner(self.config, source, self.store, {part.sha256 for part in self.damaged}).add_to(self.plan, scratch)
        new: list[Reading] = []
        try:
            with closing(run(self.plan.jobs)) as results:
                for done, job in enumerate(self.plan.jobs):
                    progress(f"Reading {job.file.name}", done, len(self.plan.jobs))
                    forgotten = self.plan.forgotten[job.file.source.name]
                    wanted = (each for each in next(results) if not forgotten.has_member(each.drafted[0][0]))
                    new += map(self._published, wanted)
        except BrokenOff:
            if not self.damaged:
                self._commit(new)  # so that the next run need not download these again
            raise
        self.damaged = self.store.damaged(self.damaged)  # the same rows make the same part
        _require_mended(self.damaged, new, self.store)
        self._commit(new)
        return new

    def _published(self, reading: Reading) -> Reading:
        for part, draft in reading.drafted:
            if draft:
                publish(draft, self.store.path(part))
        return reading

    def _commit(self, new: list[Reading]) -> None:
        names = {id(part): name for reading, name in self.plan.renamed for part in reading}
        before = [replace(part, file=names[id(part)]) if id(part) in names else part for part in self.store.held]
        outgrown = {reading.outgrown[0].identity for reading in new if reading.outgrown}
        damaged = {part.sha256 for part in self.damaged}
        earlier = [
            reading
            for reading in readings(before)
            if reading[0].identity not in outgrown
            and not (reading[0].source in self.names and any(part.sha256 in damaged for part in reading))
        ]
        sifted = iter(self.sieve([part for reading in new for part, draft in reading.drafted if draft]))
        read = [([next(sifted) if draft else part for part, draft in each.drafted], each.outgrown) for each in new]
        parts = [part for reading, _ in read for part in reading]
        held = Ranking(self.config, self.store, before, damaged).in_order(_kept(parts, earlier, self.store), read)
        check_fields(self.config, parts, [part for part in held if part.source in self.names and not part.is_shelved])
        self.store.commit(held, self.store.bookmarks)


def _require_mended(damaged: list[Part], new: list[Reading], store: Store) -> None:
    parts = [part for reading in new for part in (reading.drafted[0][0], *reading.outgrown)]
    read_again = {(part.source, part.fingerprint) for part in parts}
    for part in damaged:
        if (part.source, part.fingerprint) not in read_again:
            raise store.damage(part, "Restore it, or the original file, from a backup.")


def _kept(new: list[Part], earlier: list[list[Part]], store: Store) -> dict[int, Part]:
    """By each part's `id`. An earlier reading of the same file goes only if the new one has every row of it."""
    by_file = {(reading[0].source, reading[0].file, reading[0].shape): reading for reading in readings(new)}
    packed = defaultdict(list)
    for (source, file, shape), reading in by_file.items():
        if unpacked_name(file) != file:
            for log in conceivable_logs_of(file) - {file}:
                packed[source, log, shape].append(reading)
    kept: dict[int, Part] = {}
    count_tried: Counter[object] = Counter()
    for old in reversed(earlier):
        key = old[0].source, old[0].file, old[0].shape
        later = by_file.get(key)
        count_tried[key] += 1
        # Only the last few are tried, so that a log that is rotated daily costs a day.
        is_settled = old[0].is_revised or count_tried[key] > _MOST_COMPARED
        if not is_settled and any(_mends(each, old, store) for each in packed[key]):
            kept |= {id(part): replace(part, is_revised=True) for part in old}
            continue
        if later is None or is_settled:
            kept |= {id(part): part for part in old}
            continue
        if old[0].fingerprint == later[0].fingerprint and old[0].reader != later[0].reader:
            continue  # the same bytes, understood better
        count_rows, count_shared = _compare(old, later, store)
        if count_shared < count_rows:
            kept |= {id(part): replace(part, is_revised=count_shared * 2 >= count_rows) for part in old}
    return kept


def _mends(packed: list[Part], old: list[Part], store: Store) -> bool:
    """Whether a log that was read with a torn end has been rotated and compressed to this."""
    if not pl.read_parquet(store.path(old[-1]), columns=["problem"], glob=False)["problem"].count():
        return False
    count_rows, count_shared = _compare(old, packed, store)
    return count_shared == count_rows


def _compare(old: list[Part], new: list[Part], store: Store) -> tuple[int, int]:
    """How many readable rows `old` has, and how many of them `new` has too."""
    content = content_hash(new[0].shape)
    with connect(store.scratch) as db:
        [(count_rows, count_shared)] = db.execute(f"""
            with new as (select {content} from {read_parquet(map(store.path, new))})
            select count(*), count_if({content} in (from new))
            from {read_parquet(map(store.path, old))} where problem is null
        """).fetchall()
    return count_rows, count_shared or 0
