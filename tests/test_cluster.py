"""`ingest --cluster`, with a real scheduler and real workers on loopback."""

import os
import signal
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import dask
import distributed
import pytest
from billing import command, double_charge
from mishaps import start, status
from scene import Scene, found
from servers import free_port
from stored import HEADER, effects, manifest, one_source, strays
from workers import schedule, work

import reconcile
from reconcile._store import cluster as clusters

# A client leaves sockets to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


@contextmanager
def running(*arguments, **mishap):
    process = start(*arguments, **mishap)
    try:
        yield process
    finally:
        process.kill()
        process.join()


@pytest.fixture(scope="module")
def cluster():
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    with running(schedule, port), distributed.Client(address, set_as_default=False, timeout=100) as client:

        @contextmanager
        def worker(**mishap):
            count_before = len(client.nthreads())
            with running(work, address, **mishap) as process:
                client.wait_for_workers(count_before + 1, timeout=100)
                yield process
            while len(client.nthreads()) > count_before:
                time.sleep(0.05)

        yield SimpleNamespace(address=address, worker=worker)


@pytest.fixture
def config(tmp_path):
    (tmp_path / "a.csv").write_text(HEADER + effects(1))
    return one_source(tmp_path)


def test_with_a_worker_killed_midway_the_findings_are_a_local_runs(cluster, tmp_path):
    scene, store = Scene(tmp_path / "scene").background(), tmp_path / "shared"
    double_charge(scene, "A", 0)
    config = scene.write()
    with cluster.worker(), cluster.worker(kill_at=1, near=".parquet") as doomed:  # it has written a file's rows
        options = ("--cluster", cluster.address, "--memory-limit", "1GB")
        done = command("ingest", "--config", config, "--store", store, *options)
        assert status(doomed) == -signal.SIGKILL
    local = reconcile.ingest(config)
    assert (done.returncode, done.stdout) == (0, f"Read {local.rows_read} rows from 5 files; 0 files unchanged.\n")
    # It has the hash of every part, and an audit depends on nothing else.
    assert (manifest(store), strays(store)) == (manifest(scene.folder / ".reconcile"), [])
    assert found(reconcile.audit("2026-08", config, store=store)) == ["duplicate A-2 timeout_retry certain"]


def test_what_goes_wrong_on_a_worker_is_named_and_stores_nothing(cluster, config, monkeypatch):
    def error():
        with pytest.raises(reconcile.ReconcileError) as caught:
            reconcile.ingest(config, cluster=cluster.address)
        assert manifest(config.parent / ".reconcile")["parts"] == []
        return str(caught.value)

    (config.parent / "b.csv").write_text("%PDF-1.7")
    with cluster.worker():
        assert error().startswith("b.csv: is a PDF")
        with monkeypatch.context() as patch:
            here = os.getpid()
            patch.setattr(clusters, "_release", lambda: "this release" if os.getpid() == here else "another")
            assert "Install the same release" in error()
    with dask.config.set({"distributed.comm.timeouts.connect": "5s"}), cluster.worker(kill_at=1, near=".reconcile/"):
        assert "it has no workers" in error()


def test_a_cluster_that_is_not_there_is_named(config, monkeypatch):
    def error(address):
        return command("ingest", "--config", config, "--cluster", address).stderr

    with dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        assert "its scheduler cannot be reached" in error(f"tcp://127.0.0.1:{free_port()}")
    assert "the address is empty" in error("")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[dask]"' in error("tcp://127.0.0.1:1")
    assert not (config.parent / ".reconcile").exists()
