"""Runs the jobs on a Dask cluster whose workers see the files and the store under the same paths."""

import hashlib
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from reconcile import _store, connectors
from reconcile._database import limit_memory
from reconcile._errors import ReconcileError
from reconcile._store.inputs import Input
from reconcile._store.jobs import Job, Reading, Runner, bundled, largest_first, run_alone, run_here
from reconcile.connectors import _registry

_POLL_SECONDS = 1
_SAME_RELEASE = "Install the same release of reconcile, with the same connectors, on the scheduler and every worker."
_SAME_PATHS = "Put it on a shared file system, under the same path on every worker."


@contextmanager
def runner(address: str | None, memory_limit: str | None) -> Iterator[Runner]:
    """With no address, the jobs run here. The limit holds for each worker's process."""
    if address is None:
        yield run_here
        return
    try:
        import distributed
    except ImportError:
        fix = 'In a checkout of reconcile, run: pip install ".[dask]"'
        raise ReconcileError("--cluster", "it needs distributed, which is not installed", fix) from None
    place = f"the cluster {address}"
    fix = "Give the address that `dask scheduler` prints, as in tcp://scheduler:8786."
    if not address.strip():  # Dask would start a cluster of its own
        raise ReconcileError("--cluster", "the address is empty", fix)
    dask: Any = distributed
    try:
        client = dask.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ReconcileError(place, f"its scheduler cannot be reached ({error})", fix) from error
    with client:
        yield partial(_run, client, place, memory_limit)


def _run(client: Any, place: str, limit: str | None, jobs: list[Job]) -> Generator[list[Reading], None, None]:
    from distributed import KilledWorker

    bundles = bundled(jobs)
    ordered = largest_first(bundles)
    futures = []
    try:
        if jobs:
            _await_worker(client, place)
            _check_release(client, place)
            futures = client.map(_checked, ordered, pure=False, release=_release(), place=place, limit=limit)
        by_bundle = dict(zip(map(id, ordered), futures, strict=True))
        for bundle in bundles:
            try:
                yield from _result(client, place, by_bundle[id(bundle)])
            except KilledWorker as error:
                problem = "every worker that took this file died"
                raise ReconcileError(bundle[0].file.name, problem, "Give the workers more memory.") from error
    except CancelledError as error:
        raise _lost(place) from error
    finally:
        for future in futures:
            future.release()


def _result(client: Any, place: str, future: Any) -> list[list[Reading]]:
    """Dask gives a dead worker's jobs to the others, and would wait for ever if there were none."""
    while True:
        try:
            readings: list[list[Reading]] = future.result(timeout=_POLL_SECONDS)
            return readings
        except TimeoutError:
            if future.status == "error":
                raise
            _await_worker(client, place)


def _await_worker(client: Any, place: str) -> None:
    try:
        client.wait_for_workers(1, timeout=client._timeout)
    except TimeoutError as error:
        fix = "Start some with `dask worker ADDRESS`, and run again."
        raise ReconcileError(place, "it has no workers, so no file was stored", fix) from error
    except Exception as error:  # Dask has many ways to say that a connection is closed
        raise _lost(place) from error


def _lost(place: str) -> ReconcileError:
    return ReconcileError(place, "its scheduler went away, so no file was stored", "Start it again, and run again.")


def _check_release(client: Any, place: str) -> None:
    """Before any job, since what lacks our code cannot even unpack one."""
    try:
        releases = {"the scheduler": client.run_on_scheduler(_release), **client.run(_release, on_error="return")}
    except Exception as error:
        raise ReconcileError(place, f"its scheduler cannot run reconcile ({error!r})", _SAME_RELEASE) from error
    for name, release in releases.items():
        if release != _release() and not isinstance(release, OSError):  # a worker may die at any time
            found = f"has {release}" if isinstance(release, str) else f"cannot run reconcile ({release!r})"
            raise ReconcileError(place, f"{name} {found}, and this machine has {_release()}", _SAME_RELEASE)


def _checked(bundle: list[Job], release: str, place: str, limit: str | None) -> list[list[Reading]]:
    """Runs on a worker, which may have joined at any time."""
    from distributed import get_worker

    worker = f"the worker {get_worker().address}"
    if release != _release():
        raise ReconcileError(place, f"{worker} has {_release()}, and this machine has {release}", _SAME_RELEASE)
    if not (scratch := bundle[0].scratch).is_dir():
        raise ReconcileError(scratch.parent.parent, f"{worker} does not see this store", _SAME_PATHS)
    for file in (job.file for job in bundle):
        if isinstance(file, Input) and not any(path.is_file() for path in (file.path, *file.path.parents)):
            raise ReconcileError(file.path, f"{worker} does not see this file", _SAME_PATHS)
    with limit_memory(limit):
        return run_alone(bundle)


@cache
def _release() -> str:
    """With a hash of the code that reads, since an install from git may leave the version as it was."""
    code = hashlib.sha256(repr(sorted(point.value for point in _registry._installed().values())).encode())
    for package in (connectors, _store):
        for path in sorted(Path(package.__path__[0]).glob("*.*")):
            code.update(path.read_bytes() if path.suffix in (".py", ".sql") else b"")
    return f"reconcile {version('reconcile-audit')} ({code.hexdigest()[:8]}) with DuckDB {version('duckdb')}"
