"""Which of a source's files must be read, and from where."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from reconcile._config import Config, Source
from reconcile._errors import ReconcileError, listed
from reconcile._live.s3 import S3, is_on_s3
from reconcile._schema import shape_of
from reconcile._store.erasures import ForgottenFiles
from reconcile._store.inputs import Input, begins_with, find_inputs, size_in
from reconcile._store.jobs import Download, Job
from reconcile._store.manifest import Part, readings
from reconcile._store.matching import Matches
from reconcile._store.naming import oldest_first
from reconcile._store.rotation import Rotation
from reconcile._store.store import Store
from reconcile.connectors import _registry

_LARGE_BYTES = 4 << 20
_MOST_ROTATED = 20


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    renamed: list[tuple[list[Part], str]] = field(default_factory=list)
    """Readings whose file has only got another name, as a rotated log does."""
    count_unchanged: int = 0
    warnings: list[str] = field(default_factory=list)
    forgotten: dict[str, ForgottenFiles] = field(default_factory=dict)
    """By source."""


@dataclass
class Planner:
    config: Config
    source: Source
    store: Store
    damaged: Collection[str]
    """The SHA-256 of each part that is."""
    versions: dict[str, int | None] = field(default_factory=dict)

    def add_to(self, plan: Plan, scratch: Path) -> None:
        stored = readings(part for part in self.store.parts if part.source == self.source.name)
        latest = {reading[0].file: reading for reading in stored}
        files = self._files(plan, latest)
        due = self._changed(files, latest)
        plan.count_unchanged += len(files) - len(due)
        forgotten = ForgottenFiles(self.store.erasures, self.source.name, self.config.sources, latest)
        plan.forgotten[self.source.name] = forgotten
        for name, file in list(due.items()):
            if forgotten.has(file):
                del due[name]
                plan.warnings.append(f"{name} was forgotten, so it is not read. To read it, copy it to a new name.")
            elif forgotten.may_have(file):
                plan.warnings.append(
                    f"{name} has the rows of a file that was forgotten. Its name is new, so it is read as a copy. "
                    f"If that is not meant, run `reconcile store --forget-file {shlex.quote(name)}`."
                )
        plan.warnings += self._outdated(stored, files.values())
        if not due:
            return
        # These readings' files are gone or have changed, so their bytes may be under another name now.
        loose = {
            name: reading
            for name, reading in latest.items()
            if (name in due or name not in files) and reading[0].modified_ns
        }
        states = {(reading[0].fingerprint, reading[0].modified_ns): name for name, reading in loose.items()}
        for file in list(due.values()):
            name = states.pop((file.fingerprint, file.modified_ns), file.name)
            is_copy = name in due and due[name].fingerprint == file.fingerprint
            if name != file.name and not is_copy and self._is_sound(loose[name]):
                plan.renamed.append((loose.pop(name), due.pop(file.name).name))
                plan.count_unchanged += 1
        earlier = {name: loose.pop(name) for name, file in due.items() if _begins_with(file, loose.get(name))}
        for name in [name for name in loose if name in files][-_MOST_ROTATED:]:
            heirs = (each for each in due if each not in earlier and _begins_with(due[each], loose[name]))
            if size_in(loose[name][0].fingerprint) and (heir := next(heirs, None)):
                earlier[heir] = loose[name]
        newest_ns = max(file.modified_ns for file in files.values())
        for name, file in due.items():
            # A checksum adds a tenth to a first reading, and of a source's large files it is the newest that grows.
            may_grow = isinstance(file, Input) and (
                name in latest or file.modified_ns == newest_ns or size_in(file.fingerprint) < _LARGE_BYTES
            )
            reading = earlier.get(name, [])
            may_resume = reading and reading[0].is_resumable and self._is_sound(reading)
            paths = [self.store.path(part).absolute() for part in reading if may_resume]
            plan.jobs.append(Job(file, scratch, may_grow, reading, paths))

    def _files(self, plan: Plan, latest: dict[str, list[Part]]) -> dict[str, Input | Download]:
        source, base = self.source, self.config.path.parent.absolute()
        place = self.config.place("sources", source.name)
        files: dict[str, Input | Download] = {}
        for pattern in source.paths:
            found: list[Input | Download]
            if is_on_s3(pattern):
                found = [Download(source, place, each) for each in S3(place).find(pattern)]
                fix = "For the files of a folder, write s3://bucket/folder/*."
            else:
                check = partial(self._check_links, plan, latest)
                found = [*find_inputs(source, place, base, pattern, self.store.stamps, check)]
                fix = f"Paths start from {base.resolve()}; for the files of a folder, write folder/*."
            if not found and not latest:
                raise ReconcileError(place, f"the path {pattern!r} matches no file, and nothing is stored", fix)
            if not found:
                plan.warnings.append(
                    f"The path {pattern!r} of {source.name} matches no file; its stored rows are used."
                )
            named = {file.name: file for file in found}
            files |= {name: named[name] for name in oldest_first(named)}
        last_parts = {name: reading[0] for name, reading in latest.items()}
        here = {name: file for name, file in files.items() if isinstance(file, Input)}
        followed, left = Rotation(self.config, source, self.store, last_parts, here).follow()
        if left:
            plan.warnings.append(
                f"The path of {source.name} leaves out rotated files ({listed(left, 3)}). "
                "If they hold rows of the period, add them to it."
            )
        rotated: dict[str, Input | Download] = {file.name: file for file in followed}
        return {name: rotated[name] for name in oldest_first(rotated)} | files

    def _check_links(self, plan: Plan, read: Collection[str], matches: Matches) -> None:
        """A link to a file that was read is like any file that has expired since."""
        for link in matches.lost_files:
            if not any(f"{name}/".startswith(f"{link}/") for name in read):
                raise ReconcileError(
                    link, "is a link to a file that cannot be reached", "Restore it, or remove the link."
                )
        if lost := sorted({*matches.lost_files, *matches.lost_folders}):
            plan.warnings.append(
                f"The path of {self.source.name} meets links that lead nowhere ({listed(lost, 3)}). "
                "If they had rows of the period that are not stored yet, restore what they point to."
            )

    def _changed(
        self, files: dict[str, Input | Download], latest: dict[str, list[Part]]
    ) -> dict[str, Input | Download]:
        by_file = defaultdict(list)
        for name, reading in latest.items():
            # A zip on S3 is one file, and its members are several readings.
            while is_on_s3(name) and name not in files:
                name = name.rpartition("/")[0]
            if name in files and files[name].fingerprint == reading[0].fingerprint:
                by_file[name].append(reading)
        return {
            name: file
            for name, file in files.items()
            if not by_file[name]
            or not all(each[0].modified_ns == file.modified_ns and self._is_sound(each) for each in by_file[name])
        }

    def _is_sound(self, reading: list[Part]) -> bool:
        return self._why_outdated(reading[0]) is None and not any(part.sha256 in self.damaged for part in reading)

    def _why_outdated(self, part: Part) -> str | None:
        if part.format not in self.versions:
            try:
                self.versions[part.format] = _registry.load(part.format, "").version
            except ReconcileError:
                self.versions[part.format] = None  # if a file needs it, reading that says what is wrong
        if part.shape != shape_of(self.source.role):
            return "for another role, so they are not audited"
        if part.options != self.source.options:
            changed = {key for key, _ in part.options.items() ^ self.source.options.items()}
            return f"with another {' and '.join(f'`{key}`' for key in sorted(changed))}, and stay as they were read"
        if self.source.format not in (None, part.format):
            return f"in the format {part.format}, and stay as they were read"
        if part.connector_version != self.versions[part.format]:
            return f"by another version of the connector {part.format}, and stay as they were read"
        return None

    def _outdated(self, stored: list[list[Part]], files: Collection[Input | Download]) -> Iterator[str]:
        """A warning on what a changed setting or connector cannot reach any more."""
        names, fingerprints = {file.name for file in files}, {file.fingerprint for file in files}
        gone = defaultdict(list)
        for part, *_ in stored:
            is_there = part.file in names or part.fingerprint in fingerprints
            if not (is_there or part.subject) and (why := self._why_outdated(part)):
                gone[why].append(part.file)
        for why, files_gone in gone.items():
            yield (
                f"The source {self.source.name} has rows whose files are gone ({listed(files_gone, 3)}). "
                f"They were read {why}."
            )


def _begins_with(file: Input | Download, reading: list[Part] | None) -> bool:
    if not (reading and reading[0].checksum is not None and isinstance(file, Input)):
        return False
    return begins_with(file, reading[0].fingerprint)
