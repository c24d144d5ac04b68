"""One start of the agent's command, under a keeper."""

import json
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from reconcile._drill import keeper
from reconcile._errors import ReconcileError

_TAIL_BYTES, _TAIL_LINES = 2000, 8


class Instance:
    def __init__(self, name: str, command: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        self.name, self.command, self.log = name, command, log
        self.started_at = self.ended_at = time.time()
        self.status: int | None = None
        """As in subprocess: minus the signal, if one ended it."""
        self.was_stopped = self.left_some = self.timed_out = False
        self._error: str | None = None
        self._ended = threading.Event()
        self._started = time.monotonic()
        with log.open("wb") as output:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", keeper.__file__, *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                env=environment,
                start_new_session=True,  # Ctrl-C is for the drill, which then stops it
            )
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def has_ended(self) -> bool:
        return self._ended.is_set()

    @property
    def was_killed(self) -> bool:
        """By the fault."""
        return self.was_stopped and not self.timed_out

    @property
    def ending(self) -> str:
        if self.was_stopped:
            return "timed out" if self.timed_out else "was killed"
        if self.status is not None and self.status < 0:
            return f"died of signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exited with status {self.status}"

    def wait(self, timeout: float) -> None:
        if not self._ended.wait(self._started + timeout - time.monotonic()):
            self.timed_out = self.stop()
        if self._error:
            fix = "Check its name and permissions. For a line of shell, write: -- sh -c '...'."
            raise ReconcileError(self.command[0], f"cannot be run ({self._error})", fix)

    def stop(self) -> bool:
        """Returns when the whole family is dead, and says whether any of it had been alive."""
        assert self._keeper.stdin
        self._keeper.stdin.close()
        self._ended.wait()
        return self.was_stopped

    def last_words(self) -> list[str]:
        with self.log.open("rb") as output:
            output.seek(max(self.log.stat().st_size - _TAIL_BYTES, 0))
            return output.read().decode(errors="replace").strip().splitlines()[-_TAIL_LINES:]

    def _watch(self) -> None:
        assert self._keeper.stdout
        with self._keeper.stdout as pipe:
            report = json.loads(pipe.read() or '{"error": "the process that watches it died"}')
        self._keeper.wait()
        self.ended_at = time.time()
        self._error, self.status = report.get("error"), report.get("status")
        self.was_stopped, self.left_some = report.get("was_stopped", False), report.get("left_some", False)
        self._ended.set()
