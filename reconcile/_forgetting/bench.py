"""The store's rows before the SQL files of this folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

from reconcile._config import Config
from reconcile._database import Database, connect, create_table, execute_in_room, literal, read_parquet
from reconcile._period import always
from reconcile._schema import SHAPES
from reconcile._store.ingest import Progress
from reconcile._store.manifest import Erasure, Part
from reconcile._store.reading import write_rows
from reconcile._store.store import Store
from reconcile.queries._runner import run_queries, run_reading


@dataclass
class Bench:
    """A row's `line` is its number in its part here, since a connector need not give each row a place of its own."""

    db: Database
    parts: list[Part]
    folder: Path

    def run(self, name: str) -> None:
        text = files(__package__).joinpath(f"{name}.sql").read_text(encoding="utf-8")
        for statement in self.db.extract_statements(text):
            execute_in_room(self.db, statement)

    def column(self, query: str) -> list[str]:
        return [value for (value,) in self.db.execute(query).fetchall()]

    def count(self, rows: str) -> int:
        [(count,)] = self.db.execute(f"select count(*) from {rows}").fetchall()
        return int(count)

    def list_names(self, table: str, erasures: list[Erasure]) -> None:
        columns = {"mark": "varchar", "lengths": "integer[]", "is_searched": "boolean", "is_composed": "boolean"}
        rows = [
            (number, moment(each.until), *map(each.name.get, columns))
            for number, each in enumerate(erasures)
            if each.name
        ]
        create_table(self.db, table, {"erasure_no": "integer", "until": "timestamp", **columns}, rows)


def moment(seconds: float | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None) if seconds else None


@contextmanager
def open_bench(
    config: Config, store: Store, parts: list[Part], salt: str, linking: Progress | None = None
) -> Iterator[Bench]:
    """With `linking`, it has all the tables of an audit of all time."""
    with TemporaryDirectory(dir=store.scratch) as folder, connect(Path(folder)) as db:
        copies = Store(Path(folder), [replace(part, sha256=token_hex(32), is_shelved=False) for part in parts], [])
        for name in ("parts", "scratch"):
            (copies.folder / name).mkdir()
        for part, copy in zip(parts, copies.held, strict=True):
            numbered = "select * replace (file_row_number as line, null::integer as item)"
            write_rows(db, f"{numbered} from {read_parquet([store.path(part)])}", copies.path(copy))
        if linking:
            run_queries(db, config, copies, always(config.timezone), [], linking, keeps_all=True)
        else:
            run_reading(db, config, copies, always(config.timezone), with_calls=False)
        for shape, columns in SHAPES.items():
            nulls = ", ".join(f"null::{kind} as {name}" for name, kind in columns.items())
            stored = [
                f"select {number} as part_no, * from {read_parquet([copies.path(copy)])}"
                for number, copy in enumerate(copies.held, 1)
                if copy.shape == shape
            ]
            rows = " union all by name ".join([f"select 0 as part_no, {nulls} where false", *stored])
            db.execute(f"create view stored_{shape} as {rows}")
        times = [(number, moment(part.modified_ns / 1e9)) for number, part in enumerate(parts, 1)]
        create_table(db, "part_times", {"part_no": "integer", "modified_at": "timestamp"}, times)
        db.execute(f"create macro salt() as {literal(salt)}")
        bench = Bench(db, parts, copies.folder)
        bench.run("words")
        bench.run("rows")
        yield bench
