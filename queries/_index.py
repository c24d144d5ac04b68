"""A cache of each stored row's time and keys, from which an audit picks its rows without reading the others."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

import duckdb

from reconcile._config import Config
from reconcile._database import Database, connect, create_table, literal, read_parquet
from reconcile._disk import publish
from reconcile._period import always
from reconcile._store.ingest import Progress
from reconcile._store.manifest import Part
from reconcile._store.store import Store
from reconcile.queries._staging import audited_parts, prepare, stage
from reconcile.queries._steps import TO_EXECUTIONS, code_hash, run

_FILE_ROWS = 500_000


def open_index(db: Database, config: Config, store: Store, progress: Progress) -> None:
    """Gives `db` the view `entries`."""
    _name_parts(db, audited_parts(config, store))
    db.execute(f"""
        create view entries as
        select {{'part_no': part_no, 'line': line, 'item': item}} as place, * exclude (part, part_no, line, item)
        from {read_parquet(update_index(config, store, progress))} join part_keys using (part)
    """)


def update_index(config: Config, store: Store, progress: Progress) -> list[Path]:
    """Indexes the parts that are new to it, and returns its files."""
    folder, parts = _folder(config, store), audited_parts(config, store)
    wanted = {_key(part): part.count_rows for part in parts.values()}
    counts = _counts(folder, store)
    if counts is None or any(wanted.get(key, count) != count for key, count in counts.items()):  # it is damaged
        shutil.rmtree(folder)
        folder.mkdir(0o700)
        counts = {}
    new = {_key(part): number for number, part in parts.items() if part.count_rows and _key(part) not in counts}
    batches = list(_batches({number: parts[number] for number in new.values()}))
    for done, batch in enumerate(batches):
        progress("Indexing", done, len(batches))
        _add(config, store, batch, folder)
    return _files(folder)


def _folder(config: Config, store: Store) -> Path:
    """Keys depend on the mapping, so each mapping has its own index, and only the latest stays."""
    mapping = [(each.name, each.role, each.columns, each.where, each.timezone) for each in config.sources.values()]
    spellings = [(each.date_order, each.decimal_mark) for each in config.sources.values()]
    name = hashlib.sha256(repr((code_hash(), mapping, spellings, config.tools)).encode()).hexdigest()[:16]
    folder = store.folder / "cache" / f"index-{name}"
    for stale in set(folder.parent.glob("index-*")) - {folder}:
        shutil.rmtree(stale)
    folder.mkdir(0o700, exist_ok=True)
    return folder


def _files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.parquet"))


def _key(part: Part) -> int:
    return int(hashlib.sha256(f"{part.sha256}{part.source}".encode()).hexdigest()[:15], 16)


def _name_parts(db: Database, parts: Mapping[int, Part]) -> None:
    keys = [(number, _key(part)) for number, part in parts.items()]
    create_table(db, "part_keys", {"part_no": "integer", "part": "bigint"}, keys)


def _counts(folder: Path, store: Store) -> dict[int, int] | None:
    """How many rows of each part it has. None if it cannot be read."""
    if not (files := _files(folder)):
        return {}
    with connect(store.scratch) as db:
        try:
            return dict(db.execute(f"select part, count(is_row) from {read_parquet(files)} group by part").fetchall())
        except duckdb.Error:
            return None


def _batches(parts: Mapping[int, Part]) -> Iterator[list[int]]:
    batch, count_rows = [], 0
    for number, part in parts.items():
        batch.append(number)
        if (count_rows := count_rows + part.count_rows) >= _FILE_ROWS:
            yield batch
            batch, count_rows = [], 0
    if batch:
        yield batch


def _add(config: Config, store: Store, batch: list[int], folder: Path) -> None:
    """A small last file takes the new entries in, or two years of daily ingests would leave hundreds."""
    files, draft = _files(folder), store.scratch / "index.parquet"
    with connect(store.scratch) as db:
        prepare(db, config, store, always(config.timezone))
        stage(db, config, store, batch)
        for step in (*TO_EXECUTIONS, "window/entries"):
            run(db, step)
        _name_parts(db, audited_parts(config, store))
        rows = "select part, place.line, place.item, entries.* exclude (place) from entries, part_keys"
        rows += " where part_no = place.part_no"
        if files and db.execute(f"select count(*) from {read_parquet(files[-1:])}").fetchall()[0][0] < _FILE_ROWS:
            rows = f"from {read_parquet([files.pop()])} semi join part_keys using (part) union all {rows}"
        db.execute(f"copy ({rows}) to {literal(str(draft))} (format parquet, compression lz4)")
    publish(draft, folder / f"{len(files):06}.parquet")
