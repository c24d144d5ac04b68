"""Runs the product in a process of its own, which is killed at a chosen moment or runs out of room."""

import multiprocessing
import os
import re
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from reconcile._cli import main
from reconcile._disk import write_files
from reconcile.connectors import _registry
from reconcile.reports import _terminal  # noqa: F401

_CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "os.symlink")
_OUTSIDE_SCRATCH = r"^(?!.*/scratch).*/"
_PROCESSES = multiprocessing.get_context("forkserver")  # a fork has done its imports, which cost more than an ingest
_PROCESSES.set_forkserver_preload(
    ["mishaps", "pytest", "distributed", "reconcile._api", "reconcile._forgetting.choosing"]
)
_registry.load("csv", "")


def start(work, *arguments, kill_at=None, near=_OUTSIDE_SCRATCH, most_bytes=None, log=os.devnull):
    """It gets SIGKILL just before its `kill_at`th change to a file or folder whose path fits `near`."""
    process = _PROCESSES.Process(target=_suffer, args=(work, arguments, kill_at, near, most_bytes, log))
    with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
        process.start()
    return process


def status(process):
    process.join(120)
    return process.exitcode


def command(*arguments):
    sys.argv = ["reconcile", *map(str, arguments)]
    main()


def write(folder, texts):
    write_files(folder, texts)


def _suffer(work, arguments, kill_at, near, most_bytes, log):
    count = 0

    def watch(event, details):
        nonlocal count
        path = [str(each) for each in ("", *details[:2]) if isinstance(each, str | Path)][-1]  # of a rename, the new
        if event in _CHANGES and re.search(near, path) and (count := count + 1) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    sys.stdout = sys.stderr = Path(log).open("w", buffering=1)  # noqa: SIM115
    if most_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    work(*arguments)


@contextmanager
def small_disk(folder):
    """Mounts a file system of 4 MB on `folder`, and gives a function that leaves it only so many bytes free.

    That function returns the options for `start`: where nothing can be mounted, a limit on the size of files.
    """
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder]
    is_mounted = sys.platform == "linux" and subprocess.run(mount, capture_output=True).returncode == 0

    def leave(count_bytes):
        (folder / "filler").write_bytes(b"")
        if count_bytes is None:
            return {}
        if not is_mounted:
            return {"most_bytes": max(count_bytes // 8, 400)}
        disk = os.statvfs(folder)
        (folder / "filler").write_bytes(bytes(max(disk.f_bavail * disk.f_frsize - count_bytes, 0)))
        return {}

    try:
        yield leave
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)
