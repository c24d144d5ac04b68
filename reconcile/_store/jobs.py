"""The reading of one file, here or on a cluster. A job writes only drafts, under names of its own, so it may run twice
or outlive its run, and the store is none the worse."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from threading import Semaphore
from uuid import uuid4

import duckdb
import polars as pl

from reconcile._config import Source
from reconcile._database import workers, working_alone
from reconcile._errors import ReconcileError
from reconcile._live.s3 import S3, Object
from reconcile._store.growth import Drafted, resume
from reconcile._store.inputs import Input, Tally, fingerprint, inputs_of, opening, size_in
from reconcile._store.manifest import Part
from reconcile._store.ranges import is_divisible, read_ranges
from reconcile._store.reading import read_part

TRUSTED_BYTES = 64 << 20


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
    pool, slots = ThreadPoolExecutor(workers()), Semaphore(workers())
    try:
        futures = {id(job): pool.submit(run_job, job, slots) for job in largest_first(jobs)}
        for job in jobs:
            if isinstance(futures[id(job)].exception(), duckdb.OutOfMemoryException):
                wait(futures.values())
                yield run_alone(job)
            else:
                yield futures[id(job)].result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_alone(job: Job) -> list[Reading]:
    """One large JSON value cannot spill, and may need more than a thread's share of the memory."""
    try:
        with working_alone():
            return run_job(job, Semaphore(1))
    except duckdb.OutOfMemoryException as error:
        fix = "Give a larger --memory-limit, or export it in smaller files or with one record a line."
        raise ReconcileError(job.file.name, "does not fit in memory", fix) from error


def largest_first(jobs: list[Job]) -> list[Job]:
    """So that no thread is left to finish a large file alone. Downloads keep their order, and are stored in it."""
    return sorted(jobs, key=lambda job: -size_in(job.file.fingerprint) if isinstance(job.file, Input) else 0)


def run_job(job: Job, slots: Semaphore) -> list[Reading]:
    """One reading, or one for each file in a zip on S3. Whatever takes memory takes one of the `slots`."""
    if isinstance(file := job.file, Input):
        return [_read_steady(file, job, slots)]
    with TemporaryDirectory(dir=job.scratch) as scratch:
        S3(file.place).download(file.object, Path(scratch, "download"))
        inputs = inputs_of(file.source, file.place, Path(scratch, "download"), file.name)
        return [_read(replace(input, fingerprint=file.fingerprint, modified_ns=0), job, slots) for input in inputs]


def _read_steady(input: Input, job: Job, slots: Semaphore) -> Reading:
    """A log may be rotated, or an export replaced, at any moment. Its rows must not pass for those of the old one."""
    reading = _read(input, job, slots)
    if _is_as_found(input):
        return reading
    drafted = [(replace(part, modified_ns=0, checksum=None), draft) for part, draft in reading.drafted]
    return Reading(drafted, reading.count_new)  # which no file will match, so the next run reads it again


def _is_as_found(input: Input) -> bool:
    """It may have grown. A zip checks its own members, and a database with a log is read in a transaction."""
    if not input.path.parent.is_dir() or "+" in input.fingerprint:
        return True
    with opening(input.name):
        return fingerprint(input.path, size_in(input.fingerprint)) == input.fingerprint


def _read(input: Input, job: Job, slots: Semaphore) -> Reading:
    with TemporaryDirectory(dir=job.scratch) as folder:
        prefix = _prefix(input, job)
        drafted, whole = _drafts(input, job, prefix, Path(folder), slots)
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
    input: Input, job: Job, prefix: Tally | None, scratch: Path, slots: Semaphore
) -> tuple[list[Drafted], Tally | None]:
    """The file's parts, and its tally if it may grow."""
    with slots:
        drafted = resume(input, prefix, job.earlier, job.paths, scratch) if prefix and job.paths else None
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
