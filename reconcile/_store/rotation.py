"""What was written to a log after it was read is in its rotated files, whether or not `path` matches them."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from reconcile._config import Config, Source
from reconcile._live.s3 import is_on_s3
from reconcile._store.inputs import Input, begins_with, inputs_of, matching
from reconcile._store.manifest import Part
from reconcile._store.naming import log_of, may_be_packed
from reconcile._store.store import Store


def follow_logs(
    config: Config, source: Source, store: Store, latest: dict[str, Part], matched: Collection[str]
) -> tuple[list[Input], list[str]]:
    """The rotated files to read beside the `matched` ones, and the names of those that hold unknown rows and are not.

    `latest` has the last reading under each name.
    """
    base, place = config.path.parent.absolute(), config.place("sources", source.name)
    awaited = {name for name in latest.keys() - matched if any(fnmatchcase(name, each) for each in source.paths)}
    logs = {name for name in (*matched, *awaited) if not is_on_s3(name)}
    beside = {name: seconds for name, seconds in _beside(base, logs).items() if name not in matched}
    if not beside:
        return [], []
    others = [each for each in config.sources.values() if each.role == source.role and each is not source]
    taken = {name for each in others for path in each.paths if not is_on_s3(path) for name in matching(base, path)}
    known = {(log_of(part.file), _seconds(part.modified_ns)) for part in store.parts if part.source == source.name}
    # A forgotten file cannot be recognised once it is packed.
    forgot_at = max((datetime.fromisoformat(each.time).timestamp() for each in store.erasures if each.files), default=0)

    def inputs(name: str) -> list[Input]:
        return inputs_of(source, place, base / name, name, stamps=store.stamps)

    followed: dict[str, Input] = {}
    newer: dict[str, list[Input]] = defaultdict(list)
    for name, seconds in beside.items():
        if name in taken:
            continue
        if name in latest:
            followed |= {file.name: file for file in inputs(name) if begins_with(file, latest[name].fingerprint)}
        if (last := latest.get(log_of(name))) and seconds >= max(_seconds(last.modified_ns), int(forgot_at)):
            newer[log_of(name)] += inputs(name)
    for log, files in newer.items():
        # An export that was put aside under a date does not begin with what was read.
        if any(begins_with(file, latest[log].fingerprint) or may_be_packed(log, file.name) for file in files):
            followed |= {file.name: file for file in files}
    left = sorted(beside.keys() - followed.keys() - taken)
    return list(followed.values()), [name for name in left if (log_of(name), beside[name]) not in known]


def _beside(base: Path, logs: set[str]) -> dict[str, int]:
    """The rotated files of `logs`, each with the second in which it was last written."""
    found = {}
    for folder in {PurePosixPath(name).parent for name in logs}:
        with suppress(OSError):  # it is a zip, or may not be listed
            for path in sorted((base / folder).iterdir()):
                name = (folder / path.name).as_posix()
                if name != log_of(name) and log_of(name) in logs and path.is_file():
                    found[name] = _seconds(path.stat().st_mtime_ns)
    return found


def _seconds(nanoseconds: int) -> int:
    """Compressing a file may drop the fraction of its time."""
    return nanoseconds // 10**9
