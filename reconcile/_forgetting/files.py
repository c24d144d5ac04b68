"""Chooses the readings of the files, or of the source, to forget."""

from collections import Counter
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from reconcile._config import Config
from reconcile._errors import ReconcileError, suggest
from reconcile._forgetting.forgetting import Forgetting, begun
from reconcile._schema import shape_of
from reconcile._store.erasures import file_entry
from reconcile._store.manifest import Part, readings
from reconcile._store.naming import conceivable_logs_of, unpacked_name
from reconcile._store.store import Store

# The manifest does not say which readings took the place of others, so any may have.
_EARLIER_ROWS = (
    "Beware: if one of these files had all the rows of an earlier state, the store kept only the later one. "
    "Those earlier rows go too, however long ago they were first read. "
    "To keep them, first ingest them from a file of another name, or leave the wrong rows out with `where` instead."
)


def of_files(config: Config, store: Store, names: list[str]) -> Forgetting:
    """It needs no part to be whole, and no mapping to fit."""
    held = readings(store.held)
    chosen: list[list[Part]] = []
    for name in names:
        found = [reading for reading in held if _is_called(reading, name, config, exactly=True)]
        found = found or [reading for reading in held if _is_called(reading, name, config, exactly=False)]
        if not found:
            fix = suggest(name, {part.file for part in store.held}, "It holds")
            raise ReconcileError("--forget-file", f"the store holds no file {name!r}", fix)
        chosen += found
    parts = list({id(part): part for reading in chosen for part in reading}.values())
    for part in parts:
        source = config.sources.get(part.source)
        if part.subject and not part.is_shelved and source and source.live and not store.damaged([part]):
            fix = f"Change or remove {config.place('sources', part.source)} first, or forget a customer or a date."
            raise ReconcileError("--forget-file", f"the next ingest would fetch the rows of {part.file!r} again", fix)
    count_readings = Counter((part.source, part.file) for part in parts if not part.continues)
    is_shared, rows = len(count_readings) > len({part.file for part in parts}), Counter[str]()
    for part in parts:
        count = count_readings[part.source, part.file]
        several = f", in {count:,} readings; --files has the fingerprint of each"
        rows[part.file + f" in the source {part.source}" * is_shared + several * (count > 1)] += part.count_rows
    erasure = begun(store, "file")
    files = [file_entry(erasure.salt, reading) for reading in readings(parts) if not reading[0].subject]
    is_one_state = any(part.fingerprint in names and not part.subject for part in parts)
    unfetched = {(part.source, part.subject) for part in parts}
    return Forgetting(
        replace(erasure, count_rows=sum(rows.values()), files=files),
        _without(store.held, parts),
        [each for each in store.bookmarks if (each.source, each.subject) not in unfetched],
        rows,
        cautions=[_EARLIER_ROWS] if is_one_state else [],
    )


def _without(held: list[Part], parts: list[Part]) -> list[Part]:
    """The unreadable rows of a file's last state count again, unless a compressed copy may make up for them."""
    gone, files = set(map(id, parts)), {(part.source, part.file) for part in parts}
    left = [part for part in held if id(part) not in gone]
    latest = {(reading[0].source, reading[0].file): reading for reading in readings(left)}
    packed = {
        (source, log) for source, name in latest if unpacked_name(name) != name for log in conceivable_logs_of(name)
    }
    bared = {id(part) for file in files - packed for part in latest.get(file, [])}
    return [replace(part, is_revised=False) if id(part) in bared else part for part in left]


def of_source(config: Config, store: Store, name: str) -> Forgetting:
    """The rows that the configuration no longer reads. Other sources keep theirs, even of the same files."""
    names = {part.source for part in store.held}
    if name not in names:
        raise ReconcileError("--forget-source", f"the store holds no source {name!r}", suggest(name, names, "It holds"))
    parts = [part for part in store.held if part.source == name and not is_mapped(config, part)]
    if not parts:
        fix = f"Remove {config.place('sources', name)} first, or forget a file, a customer or a date."
        raise ReconcileError("--forget-source", f"the next ingest would read {name!r} again", fix)
    gone = {part.subject for part in parts}
    count_rows = sum(part.count_rows for part in parts)
    return Forgetting(
        replace(begun(store, "source"), count_rows=count_rows),
        [part for part in store.held if part.source != name or is_mapped(config, part)],
        [
            each
            for each in store.bookmarks
            if each.source != name or (name in config.sources and each.subject not in gone)
        ],
        {name: count_rows},
    )


def is_mapped(config: Config, part: Part) -> bool:
    source = config.sources.get(part.source)
    return source is not None and shape_of(source.role) == part.shape


def _is_called(reading: list[Part], name: str, config: Config, *, exactly: bool) -> bool:
    """By its name in the store, one of its parts, or its fingerprint; or else by a pattern or a path."""
    file = reading[0].file
    if exactly:
        return name in (file, reading[0].fingerprint) or Path(name).name in (part.name for part in reading)
    path = (config.path.parent / file).resolve()
    return fnmatchcase(file, name) or path == Path(name).resolve()
