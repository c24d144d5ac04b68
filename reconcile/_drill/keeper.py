"""Runs one command, and sees to it that nothing of it outlives the drill. It is a script, and a process of its own.

The drill holds the other end of its standard input. When that closes, on purpose or because the drill itself was
killed, the keeper kills the command's family. It signals only the command's process group and its own children, and
on Linux every orphan of the family becomes its child, whatever session it has moved to.

Its standard output is one line of JSON, at the end. The command's output goes to its standard error.
"""

import json
import os
import select
import signal
import sys
import time
from contextlib import suppress

_GRACE = 1.0  # for what the command left running in the background
_PR_SET_CHILD_SUBREAPER = 36
_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Family:
    def __init__(self, command: list[str]) -> None:
        streams = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), (os.POSIX_SPAWN_DUP2, 2, 1)]
        ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
        self.leader = os.posix_spawnp(
            command[0], command, os.environ, file_actions=streams, setpgroup=0, setsigdef=ignored_by_python
        )
        self.status: int | None = None

    def reap(self) -> bool:
        """Collects the dead, and says whether any child lives."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.leader and self.status is None:
                    self.status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def kill(self) -> None:
        # Until a child is collected, its id cannot pass to a stranger. Without adoption, the group is all there is.
        if self.status is None or sys.platform != "linux":
            with suppress(OSError):
                os.killpg(self.leader, signal.SIGKILL)
        while self.reap():
            children = _children() or ([self.leader] if self.status is None else [])
            if not sum(map(_kill, children)):
                return  # it has become another user's
            time.sleep(0.001)


def keep(command: list[str]) -> dict[str, object]:
    _adopt_orphans()
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    for number in (signal.SIGCHLD, *_STOPS):
        signal.signal(number, lambda *_: None)
    try:
        family = Family(command)
    except (OSError, ValueError) as error:
        return {"error": getattr(error, "strerror", None) or str(error)}
    deadline, is_stopped = None, False
    while (is_alive := family.reap()) and not is_stopped:
        if family.status is not None:
            deadline = deadline or time.monotonic() + _GRACE
        ready, _, _ = select.select([0, signals], [], [], deadline and max(deadline - time.monotonic(), 0))
        if not ready:
            break
        is_stopped = 0 in ready or any(number in _STOPS for number in os.read(signals, 4096))
    family.kill()
    return {"status": family.status, "was_stopped": is_stopped and is_alive, "left_some": is_alive and not is_stopped}


def _adopt_orphans() -> None:
    if sys.platform == "linux":
        with suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def _children() -> list[int]:
    found = []
    for name in filter(str.isdecimal, os.listdir("/proc") if sys.platform == "linux" else ()):  # noqa: PTH208
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


def _kill(child: int) -> bool:
    with suppress(OSError):
        os.killpg(child, signal.SIGKILL)  # if it leads a group, its members go in the same instant
    try:
        os.kill(child, signal.SIGKILL)
    except PermissionError:
        return False
    return True


if __name__ == "__main__":
    report = json.dumps(keep(sys.argv[1:]))
    with suppress(BrokenPipeError):
        os.write(1, report.encode())
