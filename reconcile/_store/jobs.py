"""The reading of one file, here or on a cluster. A job writes only drafts, under names of its own, so it may run twice
or outlive its run, and the store is none the worse."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from threading import Semaphore
from uuid import uuid4

import duckdb
import polars as pl

from reconcile._config import Source
from reconcile._database import workers, working_alone
from reconcile._errors import ReconcileError
from reconcile._live.feed import BrokenOff
from reconcile._live.s3 import S3, Object
from reconcile._meanwhile import as_finished
from reconcile._store.growth import Drafted, resume
from reconcile._store.inputs import Input, Tally, fingerprint, inputs_of, size_in
from reconcile._store.joining import SMALL_BYTES, read_joined
from reconcile._store.manifest import Part
from reconcile._store.matching import opening
from reconcile._store.ranges import is_divisible, read_ranges
from reconcile._store.reading import read_part

TRUSTED_BYTES = 64 << 20
_BUNDLE_BYTES, _BUNDLE_FILES = 32 << 20, 64


@dataclass(frozen=True)
class Download:
    source: Source
    place: str
    object: Object

    @property
    def name(self) -> str:
        return self.object.name

    @property
    def fingerprint(self) -> str:
        return self.object.version

    @property
    def size(self) -> int:
        return _BUNDLE_BYTES if self.object.size is None else self.object.size

    @property
    def modified_ns(self) -> int:
        return 0


@dataclass(frozen=True)
class Job:
    file: Input | Download
    scratch: Path
    may_grow: bool = False
    """It is worth a checksum."""
    earlier: list[Part] = field(default_factory=list)
    """A reading with whose bytes the file seems to begin."""
    paths: list[Path] = field(default_factory=list)
    """Those of its parts, if the file may be read on from them."""


@dataclass(frozen=True)
class Reading:
    drafted: list[Drafted]
    count_new: int
    outgrown: list[Part] = field(default_factory=list)
    """An earlier reading, with all of whose bytes the file does begin."""


Runner = Callable[[list[Job]], Generator[list[Reading], None, None]]
"""Gives each job's readings, in the order of the jobs."""


def run_here(jobs: list[Job]) -> Generator[list[Reading], None, None]:
    pool, slots, bundles = ThreadPoolExecutor(workers()), Semaphore(workers()), bundled(jobs)
    try:
        futures = {id(bundle): pool.submit(run_bundle, bundle, slots) for bundle in largest_first(bundles)}
        for bundle in bundles:
            [future] = as_finished([futures[id(bundle)]])
            error = future.exception()
            if isinstance(error, duckdb.OutOfMemoryException):
                wait(futures.values())
                for job in bundle:
                    yield from run_alone([job])
            elif isinstance(error, BrokenOff) and len(bundle) > 1:  # the downloads before the broken one are kept
                for job in bundle:
                    yield from run_bundle([job], slots)
            else:
                yield from future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_alone(bundle: list[Job]) -> list[list[Reading]]:
    """One large JSON value cannot spill, and may need more than a thread's share of the memory."""
    try:
        with working_alone():
            return run_bundle(bundle, Semaphore(1))
    except duckdb.OutOfMemoryException as error:
        fix = "Give a larger --memory-limit, or export it in smaller files or with one record a line."
        raise ReconcileError(bundle[0].file.name, "does not fit in memory", fix) from error


def bundled(jobs: list[Job]) -> list[list[Job]]:
    """In order. Small new files of one source of traces go together, and any other job alone."""

    def source_of(job: Job) -> str | None:
        is_small = job.file.size <= SMALL_BYTES and not job.earlier
        return job.file.source.name if is_small and job.file.source.role == "traces" else None

    bundles: list[list[Job]] = []
    for source, neighbours in groupby(jobs, source_of):
        room = 0
        for job in neighbours:
            if source is None or room <= 0:
                bundles.append([])
                room = _BUNDLE_BYTES
            bundles[-1].append(job)
            room -= max(job.file.size, _BUNDLE_BYTES // _BUNDLE_FILES)
    return bundles


def largest_first(bundles: list[list[Job]]) -> list[list[Job]]:
    """So that no thread is left to finish a large file alone. Downloads keep their order, and are stored in it."""
    return sorted(bundles, key=lambda bundle: -sum(job.file.size for job in bundle if isinstance(job.file, Input)))


def run_bundle(bundle: list[Job], slots: Semaphore) -> list[list[Reading]]:
    """For each job one reading, or one for each file in a zip on S3. Whatever takes memory takes one of the `slots`."""
    with TemporaryDirectory(dir=bundle[0].scratch) as scratch:
        inputs = [_inputs(job.file, Path(scratch, str(number))) for number, job in enumerate(bundle)]
        joined = {}
        if len(bundle) > 1:
            with slots:
                joined = read_joined([*chain(*inputs)], Path(scratch))
        return [
            [_read_steady(input, job, slots, joined.get(input.name)) for input in own]
            for job, own in zip(bundle, inputs, strict=True)
        ]


def _inputs(file: Input | Download, path: Path) -> list[Input]:
    if isinstance(file, Input):
        return [file]
    S3(file.place).download(file.object, path)
    inputs = inputs_of(file.source, file.place, path, file.name)
    return [replace(input, fingerprint=file.fingerprint, modified_ns=0) for input in inputs]


def _read_steady(input: Input, job: Job, slots: Semaphore, joined: Drafted | None) -> Reading:
    """A log may be rotated, or an export replaced, at any moment. Its rows must not pass for those of the old one."""
    reading = _read(input, job, slots, joined)
    if isinstance(job.file, Download) or _is_as_found(input):
        return reading
    drafted = [(replace(part, modified_ns=0, checksum=None), draft) for part, draft in reading.drafted]
    return Reading(drafted, reading.count_new)  # which no file will match, so the next run reads it again


def _is_as_found(input: Input) -> bool:
    """It may have grown. A zip checks its own members, and a database with a log is read in a transaction."""
    if not input.path.parent.is_dir() or "+" in input.fingerprint:
        return True
    with opening(input.name):
        return fingerprint(input.path, size_in(input.fingerprint)) == input.fingerprint


def _read(input: Input, job: Job, slots: Semaphore, joined: Drafted | None) -> Reading:
    with TemporaryDirectory(dir=job.scratch) as folder:
        prefix = _prefix(input, job)
        drafted, whole = _drafts(input, job, prefix, Path(folder), slots, joined)
        count_new = sum(part.count_rows for part, draft in drafted if draft)
        if prefix and job.paths and drafted[0][0].is_resumable:
            lines = (pl.read_parquet(draft, columns=["line"], glob=False)["line"] for _, draft in drafted if draft)
            count_new = sum(int((each > prefix.count_lines).sum()) for each in lines)
        kept = [
            (
                replace(part, checksum=whole.checksum, count_lines=whole.count_lines) if whole else part,
                draft and draft.replace(job.scratch / f"{uuid4().hex}.parquet"),
            )
            for part, draft in drafted
        ]
    return Reading(kept, count_new, job.earlier if prefix else [])


def _prefix(input: Input, job: Job) -> Tally | None:
    """The bytes of an earlier reading, if every one of them is still there."""
    if not job.earlier or (first := job.earlier[0]).checksum is None:
        return None
    stored = Tally(size_in(first.fingerprint), first.checksum, first.count_lines)
    # An export may be written anew with a record's newer state in its middle, but a span never changes.
    if job.paths and first.shape == "spans" and TRUSTED_BYTES < stored.size < size_in(input.fingerprint):
        return stored
    with opening(input.name):
        return stored if Tally().carried_on(input.path, stored.size) == stored else None


def _drafts(
    input: Input, job: Job, prefix: Tally | None, scratch: Path, slots: Semaphore, joined: Drafted | None
) -> tuple[list[Drafted], Tally | None]:
    """The file's parts, and its tally if it may grow."""
    drafted = [joined] if joined else None
    if prefix and job.paths:
        with slots:
            drafted = resume(input, prefix, job.earlier, job.paths, scratch)
    if not drafted and is_divisible(input, scratch):
        is_local = isinstance(job.file, Input)
        size = size_in(input.fingerprint) if is_local else input.path.stat().st_size
        if divided := read_ranges(input, size, scratch, slots):
            return divided[0], divided[1] if is_local else None
    whole = None
    if (prefix or job.may_grow) and input.path.is_file():
        with opening(input.name):
            whole = (prefix or Tally()).carried_on(input.path, size_in(input.fingerprint))
    if drafted:
        return drafted, whole
    draft = Path(mkdtemp(dir=scratch), "part.parquet")
    with slots:
        return [(read_part(input, draft), draft)], whole
