"""Chooses the readings of the files to forget."""

from collections import Counter
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from reconcile._config import Config
from reconcile._errors import ReconcileError, suggest
from reconcile._forgetting.forgetting import Forgetting, begun
from reconcile._store.erasures import file_entry
from reconcile._store.manifest import Part, readings
from reconcile._store.store import Store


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
    count_readings, rows = Counter(part.file for part in parts if not part.continues), Counter[str]()
    for part in parts:
        several = f", in {count_readings[part.file]:,} readings; --files has the fingerprint of each"
        rows[part.file + several * (count_readings[part.file] > 1)] += part.count_rows
    erasure = begun(store, "file")
    files = [file_entry(erasure.salt, part) for part in parts if not (part.subject or part.continues)]
    unfetched, gone = {(part.source, part.subject) for part in parts}, set(map(id, parts))
    return Forgetting(
        replace(erasure, count_rows=sum(rows.values()), files=files),
        [part for part in store.held if id(part) not in gone],
        [each for each in store.bookmarks if (each.source, each.subject) not in unfetched],
        rows,
    )


def _is_called(reading: list[Part], name: str, config: Config, *, exactly: bool) -> bool:
    """By its name in the store, one of its parts, or its fingerprint; or else by a pattern or a path."""
    file = reading[0].file
    if exactly:
        return name in (file, reading[0].fingerprint) or Path(name).name in (part.name for part in reading)
    path = (config.path.parent / file).resolve()
    return fnmatchcase(file, name) or path == Path(name).resolve()
