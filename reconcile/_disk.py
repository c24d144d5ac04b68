"""Writing so that nobody ever sees half a file, or files of two runs side by side."""

import hashlib
import os
import secrets
import shutil
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from reconcile._errors import ReconcileError

_SWITCH = ".reconcile-switch"


def publish(draft: Path, path: Path) -> None:
    """Give a finished file its name, durably and private to its owner."""
    _finish(draft)
    draft.replace(path)
    flush_folder(path.parent)


def write_files(folder: Path, texts: Mapping[str, str]) -> None:
    """Replace the files together. After a kill or a full disk, all are as they were, or all are new."""
    drafts = {name: folder / f".{name}.{secrets.token_hex(4)}.draft" for name in texts}
    with _locked(folder) as is_alone:
        try:
            if is_alone:
                _tidy(folder, texts)
            for name, draft in drafts.items():
                draft.touch(0o600)
                draft.write_bytes(texts[name].encode())
                _finish(draft)
            if is_alone and len(drafts) > 1 and _link_to_old(folder, drafts):
                _switch(folder, drafts)
            else:
                for name, draft in drafts.items():
                    draft.replace(folder / name)
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)
            if is_alone:
                _settle(folder)
        flush_folder(folder)


def _link_to_old(folder: Path, names: Collection[str]) -> bool:
    """Only one rename is atomic, so for a moment each name leads through one link. Not every file system can."""
    switch = folder / _SWITCH
    try:
        for each in (switch, switch / "old", switch / "new"):
            each.mkdir(0o700)
        (switch / "now").symlink_to("old")
        for name in names:
            with suppress(FileNotFoundError):
                (switch / "old" / name).hardlink_to((folder / name).resolve())
        flush_folder(switch / "old")
        for name in names:
            (switch / "link").symlink_to(Path(_SWITCH, "now", name))
            (switch / "link").replace(folder / name)
    except OSError:
        return False
    return True


def _switch(folder: Path, drafts: Mapping[str, Path]) -> None:
    switch = folder / _SWITCH
    for name, draft in drafts.items():
        draft.replace(switch / "new" / name)
    flush_folder(switch / "new")
    (switch / "link").symlink_to("new")
    (switch / "link").replace(switch / "now")


def _settle(folder: Path) -> None:
    """Put the files that the links lead to in their place."""
    if not (folder / _SWITCH).is_dir():
        return
    for link in list(folder.iterdir()):
        if link.is_symlink() and link.readlink() == Path(_SWITCH, "now", link.name):
            if link.exists():
                link.resolve().replace(link)
            else:
                link.unlink()
    flush_folder(folder)
    shutil.rmtree(folder / _SWITCH)


def _tidy(folder: Path, names: Collection[str]) -> None:
    """Clear up after a run that died."""
    _settle(folder)
    for draft in folder.glob(".*.draft"):
        if draft.name[1:].rsplit(".", 2)[0] in names:
            draft.unlink()


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Locks the folder itself, which leaves no file behind. Windows and some network file systems cannot."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    handle, is_locked = os.open(folder, os.O_RDONLY), False
    try:
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_EX)
            is_locked = True
        yield is_locked
    finally:
        os.close(handle)


def _finish(draft: Path) -> None:
    draft.chmod(0o600)
    with draft.open("rb+") as file:
        os.fsync(file.fileno())


def flush_folder(folder: Path) -> None:
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def writing(folder: Path, option: str) -> Iterator[None]:
    """Turn the operating system's refusal to write into advice."""
    try:
        yield
    except OSError as error:
        fix = f"Check its permissions and free space, or choose another folder with {option}."
        raise ReconcileError(folder, f"cannot write here ({error.strerror or error})", fix) from error
