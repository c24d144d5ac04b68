"""A cache of each stored row's time and keys, from which an audit picks its rows without reading the others."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from reconcile._config import Config
from reconcile._database import Database, connect, create_table, literal, read_parquet
from reconcile._disk import publish, sha256
from reconcile._period import always
from reconcile._store.ingest import Progress
from reconcile._store.manifest import Part
from reconcile._store.stamps import Stamps
from reconcile._store.store import Store
from reconcile.queries._installation import installation
from reconcile.queries._staging import audited_parts, prepare, stage
from reconcile.queries._steps import STEPS, TO_EXECUTIONS, run

_FILE_ROWS, _SMALL_BYTES = 500_000, 10_000_000
_READING = (step for step in STEPS if step in (*TO_EXECUTIONS, "read/checkpointed"))
_STEPS = ("window/unfiltered", *_READING, "window/entries")
_WITNESSES = "select (max(place)).part_no, hash(max(place)) from entries where showing is not null group by showing"
_OUTDATED = """
    select distinct filename from entries
    where lacks_day_order and part_source in (select part_source from entries where has_day_order)
"""


def open_index(db: Database, config: Config, store: Store, progress: Progress) -> None:
    """Gives `db` the view `entries`."""
    _view(db, config, store, update_index(config, store, progress))


def update_index(config: Config, store: Store, progress: Progress) -> list[Path]:
    """Indexes the parts that are new to it, and returns its files."""
    folder = _folder(config, store)
    _drop_damaged(folder)
    _fill(config, store, folder, [], progress)
    # Dates such as 03/04 wait for a file that shows which is the day.
    if outdated := _ask(config, store, folder, _OUTDATED):
        witnesses = _ask(config, store, folder, _WITNESSES)
        for (file,) in outdated:
            Path(file).unlink()
        _fill(config, store, folder, witnesses, progress)
    return _files(folder)


def _folder(config: Config, store: Store) -> Path:
    """Keys depend on the mapping, so each mapping has its own index, and only the latest stays."""
    sources = config.sources.values()
    mapping = [(each.name, each.role, each.columns, each.where, each.acknowledged, each.timezone) for each in sources]
    spellings = [(each.aliases, each.date_order, each.decimal_mark) for each in sources]
    inputs = installation(), mapping, spellings, config.tools, config.durations
    folder = store.folder / "cache" / f"index-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}"
    for stale in set(folder.parent.glob("index-*")) - {folder}:
        shutil.rmtree(stale)
    folder.mkdir(0o700, exist_ok=True)
    return folder


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.parquet"))


def _drop_damaged(folder: Path) -> None:
    """A file is named by its hash."""
    stamps = Stamps(folder / "stamps.json")
    for file in _files(folder):
        if stamps.recall(file, sha256) != file.stem:
            file.unlink()
    stamps.save()


def _name_parts(db: Database, parts: Mapping[int, Part]) -> None:
    keys = [(number, _key(part), part.source) for number, part in parts.items()]
    create_table(db, "part_keys", {"part_no": "integer", "part": "bigint", "part_source": "varchar"}, keys)


def _key(part: Part) -> int:
    return int(hashlib.sha256(f"{part.sha256}{part.source}".encode()).hexdigest()[:15], 16)


def _view(db: Database, config: Config, store: Store, files: list[Path]) -> None:
    _name_parts(db, audited_parts(config, store))
    db.execute(f"""
        create view entries as
        select {{'part_no': part_no, 'line': line, 'item': item}} as place, * exclude (part_no, line, item)
        from (select *, filename from {read_parquet(files)}) join part_keys using (part)
    """)


def _ask(config: Config, store: Store, folder: Path, query: str) -> list[tuple[Any, ...]]:
    if not (files := _files(folder)):
        return []
    with connect(store.scratch) as db:
        _view(db, config, store, files)
        return db.execute(query).fetchall()


def _fill(config: Config, store: Store, folder: Path, witnesses: list[tuple[Any, ...]], progress: Progress) -> None:
    parts = audited_parts(config, store)
    known = {key for (key,) in _ask(config, store, folder, "select distinct part from entries")}
    new = {_key(part): number for number, part in parts.items() if part.count_rows and _key(part) not in known}
    batches = list(_batches({number: parts[number] for number in new.values()}))
    for done, batch in enumerate(batches):
        progress("Indexing", done, len(batches))
        _add(config, store, batch, [*witnesses, *_ask(config, store, folder, _WITNESSES)], folder)


def _batches(parts: Mapping[int, Part]) -> Iterator[list[int]]:
    batch, count_rows = [], 0
    for number, part in parts.items():
        batch.append(number)
        if (count_rows := count_rows + part.count_rows) >= _FILE_ROWS:
            yield batch
            batch, count_rows = [], 0
    if batch:
        yield batch


def _add(config: Config, store: Store, batch: list[int], witnesses: list[tuple[Any, ...]], folder: Path) -> None:
    """The `witnesses` are rows of other parts that bear on how these are read, by part and hash of their place."""
    draft, is_new = store.scratch / "index.parquet", f"place.part_no in ({', '.join(map(str, batch))})"
    # A small file takes the new entries in, or two years of daily ingests would leave hundreds.
    small = [file for file in _files(folder) if file.stat().st_size < _SMALL_BYTES]
    with connect(store.scratch) as db:
        prepare(db, config, store, always(config.timezone))
        is_read = " or ".join([is_new, *(f"hash(place) = {place_no}" for _, place_no in witnesses)])
        stage(db, config, store, sorted({*batch, *(number for number, _ in witnesses)}), is_read)
        for step in _STEPS:
            run(db, step)
        _name_parts(db, audited_parts(config, store))
        rows = "select part, place.line, place.item, entries.* exclude (place) from entries, part_keys"
        rows += f" where part_no = place.part_no and {is_new}"
        if small:
            rows = f"from {read_parquet(small)} semi join part_keys using (part) union all {rows}"
        db.execute(f"copy ({rows}) to {literal(str(draft))} (format parquet, compression lz4)")
    for file in small:  # first, since what a kill leaves out is indexed again, but what it doubled would stay
        file.unlink()
    publish(draft, folder / f"{sha256(draft)}.parquet")
