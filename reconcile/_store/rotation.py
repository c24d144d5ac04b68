"""What was written to a log after it was read is in its rotated files, whether or not `path` matches them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath
from posixpath import splitext

from reconcile._config import Config, Source
from reconcile._live.s3 import is_on_s3
from reconcile._store.inputs import Input, begins_unpacked_with, begins_with, inputs_of
from reconcile._store.manifest import Part
from reconcile._store.matching import Matches
from reconcile._store.naming import conceivable_logs_of, log_of, possible_logs_of, rotation_form, unpacked_name
from reconcile._store.store import Store


@dataclass
class Rotation:
    config: Config
    source: Source
    store: Store
    latest: Mapping[str, Part]
    """The last reading under each name."""
    matched: Mapping[str, Input]

    def follow(self) -> tuple[list[Input], list[str]]:
        """The rotated files to read beside the matched ones, and the names of those with unknown rows that are not."""
        logs = {*self.matched, *self._last_readings}
        rotated = [name for name in self._beside if log_of(name) != name and log_of(name) in logs]
        grown = (
            file
            for name in rotated
            if name in self.latest
            for file in self._inputs(name)
            if begins_with(file, self.latest[name].fingerprint)
        )
        newer = (
            file for log, parts in self._last_readings.items() for last in parts for file in self._since(log, last)
        )
        followed = {file.name: file for file in (*grown, *newer)}
        left = {name for name in rotated if not self._is_known(name, log_of(name))} | {
            name
            for name in self._beside
            for log in conceivable_logs_of(name) & logs
            if self._may_be_rotated(name, log) and not self._is_known(name, log)
        }
        return list(followed.values()), sorted(left - followed.keys())

    def _may_be_rotated(self, name: str, log: str) -> bool:
        """`app-1.log` passes for another worker's, unless it is packed or the log had no rows to know it by."""
        if name != unpacked_name(name):
            return log != unpacked_name(name)
        lasts = self._last_readings.get(log, [])
        return name != log and any(
            not last.count_rows and self._beside[name] >= _seconds(last.modified_ns) for last in lasts
        )

    def _since(self, log: str, last: Part) -> list[Input]:
        """The files that a log was rotated to since its `last` reading."""
        if last.count_rows and self._is_in_place(last):
            return []
        seconds = max(_seconds(last.modified_ns), self._forgot_at)
        stem = splitext(log)[0]
        newer = {
            file.name: (file, form)
            for name, written_at in self._beside.items()
            if name.startswith(stem) and written_at >= seconds
            if (form := rotation_form(log, name)) is not None
            and (last.count_rows or self._is_named_as(log, name, form))
            for file in self._inputs(name)
        }
        # An export that was put aside under a date does not begin with what was read.
        forms = {
            form
            for file, form in newer.values()
            if begins_with(file, last.fingerprint)
            or _is_packed(file, form)
            or begins_unpacked_with(file, last.fingerprint)
        }
        return [
            file
            for file, form in newer.values()
            if forms and (log_of(file.name) == log or form in forms)
            if not (_is_packed(file, form) and file.modified_ns == last.modified_ns)  # it has nothing new
        ]

    def _is_named_as(self, log: str, name: str, form: str) -> bool:
        """Any file begins with an empty reading. `app.2.log` may be another worker's, unless its like was read."""
        followed = (each for each in self.latest if each not in self.matched)
        return (
            log_of(name) == log
            or (log in possible_logs_of(name) and "9999" in form)
            or (log in conceivable_logs_of(name) and any(rotation_form(log, each) == form for each in followed))
        )

    def _is_known(self, name: str, log: str) -> bool:
        """A file that was packed since it was read has only its time to show that."""
        return not all(map(self._is_in_place, self._parts_by_time[log, self._beside[name]]))

    def _is_in_place(self, part: Part) -> bool:
        return part.file in self.matched and begins_with(self.matched[part.file], part.fingerprint)

    def _inputs(self, name: str) -> list[Input]:
        place = self.config.place("sources", self.source.name)
        return inputs_of(self.source, place, self._base / name, name, stamps=self.store.stamps)

    @cached_property
    def _last_readings(self) -> dict[str, list[Part]]:
        """Of each log. One that is made only when it is written to may have been seen last under a rotated name."""
        paths = [path for path in self.source.paths if not is_on_s3(path)]
        found = defaultdict(list)
        for name, part in self.latest.items():
            was_followed = name not in self.matched and not any(fnmatchcase(name, each) for each in paths)
            left_by = possible_logs_of(name) - self.latest.keys() if was_followed else ()
            for log in {name, log_of(name), *left_by}:
                if log in self.matched or any(fnmatchcase(log, each) for each in paths):
                    found[log].append(part)
        newest = {log: max(parts, key=lambda part: part.modified_ns) for log, parts in found.items()}
        return {log: [part for part in found[log] if part.file == log or part is newest[log]] for log in found}

    @cached_property
    def _parts_by_time(self) -> dict[tuple[str, int], list[Part]]:
        found = defaultdict(list)
        for part in self.store.parts:
            if part.source == self.source.name:
                for log in conceivable_logs_of(part.file):
                    found[log, _seconds(part.modified_ns)].append(part)
        return found

    @cached_property
    def _beside(self) -> dict[str, int]:
        """The files in the logs' folders that no source of the role matches, with the second of their last write."""
        alike = [each for each in self.config.sources.values() if each.role == self.source.role]
        paths = [path for each in alike if each is not self.source for path in each.paths if not is_on_s3(path)]
        taken = {*self.matched, *(name for path in paths for name in Matches(self._base, path).files)}
        folders = {PurePosixPath(name).parent for name in (*self.matched, *self._last_readings)}
        return {name: seconds for folder in folders for name, seconds in self._listed(folder, taken)}

    def _listed(self, folder: PurePosixPath, taken: set[str]) -> Iterator[tuple[str, int]]:
        with suppress(OSError):  # it is a zip, or may not be listed
            for path in sorted((self._base / folder).iterdir()):
                if (name := (folder / path.name).as_posix()) not in taken and path.is_file():
                    yield name, _seconds(path.stat().st_mtime_ns)

    @cached_property
    def _forgot_at(self) -> int:
        """A forgotten file is not recognised under every name that a rotation gives."""
        times = (datetime.fromisoformat(each.time).timestamp() for each in self.store.erasures if each.files)
        return int(max(times, default=0))

    @property
    def _base(self) -> Path:
        return self.config.path.parent.absolute()


def _is_packed(file: Input, form: str) -> bool:
    """Then only its name speaks for it, and `app-2.log.gz` may be another worker's."""
    return unpacked_name(file.name) != file.name and not re.match(r"[_-]9(?![\d_-])", form)


def _seconds(nanoseconds: int) -> int:
    """Compressing a file may drop the fraction of its time."""
    return nanoseconds // 10**9
