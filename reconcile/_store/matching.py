"""What a source's `path` matches. `glob` would pass over all that it cannot look into, and the rest may be clean."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path, PurePath
from stat import S_ISDIR, S_ISREG

from reconcile._errors import ReconcileError

# Only root may list this one, and it is at the top of most mounted disks.
_HIDDEN = (".", "lost+found")


class Matches:
    def __init__(self, base: Path, pattern: str) -> None:
        self._base = base
        self.lost_files: list[str] = []
        """Links that lead nowhere, and that the pattern matches."""
        self.lost_folders: list[str] = []
        """Likewise, where the pattern would go on if they were folders."""
        path = PurePath(os.path.expanduser(pattern))  # noqa: PTH111 - a pattern, not a path
        is_plain = os.path.isfile(base / path)  # noqa: PTH113 - this one never raises
        found = [path] if is_plain else self._below(PurePath(), path.parts) if path.parts else []
        self.files = sorted({each.as_posix() for each in found})

    def _below(self, folder: PurePath, steps: Sequence[str]) -> Iterator[PurePath]:
        step, *rest = steps
        if step == "**":
            yield from self._below(folder, rest or ["*"])
            rest = list(steps)
        for path in self._children(folder, step):
            mode = self._mode(path, self.lost_folders if rest else self.lost_files)
            if not rest and S_ISREG(mode):
                yield path
            elif rest and S_ISDIR(mode) and not (step == "**" and self._is_loop(path)):
                yield from self._below(path, rest)

    def _children(self, folder: PurePath, step: str) -> list[PurePath]:
        if not re.search(r"[*?[]", step):
            return [folder / step]
        with opening(folder.as_posix()):
            names = sorted(each.name for each in (self._base / folder).iterdir())
        hidden = () if step.startswith(_HIDDEN) else _HIDDEN
        return [folder / name for name in names if fnmatch(name, step) and not name.startswith(hidden)]

    def _mode(self, path: PurePath, lost: list[str]) -> int:
        """Or 0, if nothing is there."""
        whole = self._base / path
        with opening(path.parent.as_posix()):
            try:
                return whole.stat().st_mode
            except (OSError, ValueError) as error:
                if os.path.islink(whole):  # noqa: PTH114 - this one never raises
                    lost.append(path.as_posix())
                elif not isinstance(error, FileNotFoundError | NotADirectoryError | ValueError):
                    raise
        return 0

    def _is_loop(self, folder: PurePath) -> bool:
        whole = self._base / folder
        return whole.is_symlink() and whole.parent.resolve().is_relative_to(whole.resolve())


@contextmanager
def opening(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReconcileError(name, f"cannot be read ({error.strerror})", "Check its permissions.") from error


def would_match(pattern: str, name: str) -> bool:
    """Whether `Matches` would find a file of this name, which may be gone."""

    def fits(steps: Sequence[str], names: Sequence[str]) -> bool:
        if not (steps and names):
            return not (steps or names)
        if steps[0] == "**":
            return fits(steps[1:] or ["*"], names) or fits(steps, names[1:])
        return fnmatch(names[0], steps[0]) and fits(steps[1:], names[1:])

    return fits(PurePath(os.path.expanduser(pattern)).parts, PurePath(name).parts)  # noqa: PTH111
