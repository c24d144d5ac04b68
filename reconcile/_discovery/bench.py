"""A throwaway store on which the audit's own first steps run, so that discovery sees what an audit will see."""

import secrets
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from reconcile._config import Config, Durations, Source, Tool
from reconcile._database import Database, connect, literal, read_parquet
from reconcile._discovery.columns import USERS_OWN
from reconcile._discovery.lines import lines_with, write_slices
from reconcile._discovery.table import GIVEN, Row, Table, cells_of
from reconcile._errors import ReconcileError
from reconcile._period import choose_period
from reconcile._store.manifest import Part
from reconcile._store.reading import Input, read_part
from reconcile._store.store import Store
from reconcile.connectors import File, _registry
from reconcile.queries._runner import run_reading

UTC = ZoneInfo("UTC")
TIMELESS = "a span without a start time"
_PROFILED = 1000
_HEADER_LINES = 20
_FOUND_CALLS = """
    create table found_calls as
    select *, coalesce(error, result_error) is not null as has_failed from payloads
"""


@contextmanager
def open_bench() -> Iterator["Bench"]:
    with TemporaryDirectory(prefix="reconcile-") as folder:
        yield Bench(Store(Path(folder), [], []))


def roles_of(format: str) -> tuple[str, ...]:
    return _registry.load(format, format).roles


class Bench:
    def __init__(self, store: Store) -> None:
        self.store = store
        for name in ("parts", "scratch"):
            (store.folder / name).mkdir()

    def read(self, path: Path, name: str, limit: int | None = None) -> tuple[Part, bool]:
        """Reads a file in whatever format it has, and says whether it read all: of lines, about `limit` bytes."""
        with self._opened(path, name) as (file, scratch):
            format = _registry.recognise(file) or file.container
            if format == "binary":
                raise ReconcileError(name, "is in no known format", "Export it as CSV, JSON or Parquet.")
            source = Source("", roles_of(format)[0], (name,), format, {}, UTC)
            is_whole = True
            limit = limit and limit // (1 if source.role == "traces" else 16)  # a record is far shorter than a trace
            if limit and _has_lines(file) and file.path.stat().st_size > limit:
                path, is_whole = write_slices(file.path, limit, scratch / "slices"), False
            part = read_part(Input(source, name, path, name, "", 0), scratch / "part")
            (scratch / "part").replace(self.store.path(part))
            return part, is_whole

    def read_with(self, paths: Iterable[Path], tokens: Collection[str], limit: int) -> list[Part]:
        """Reads about `limit` bytes of the lines that hold a token, and whole the files that have no lines."""
        texts: dict[bytes, list[str]] = {}
        whole = []
        for path in paths:
            with suppress(ReconcileError), self._opened(path, path.name) as (file, _):
                if not _has_lines(file):
                    whole.append(path)
                    continue
                head = file.head.splitlines(keepends=True)[:-1][:_HEADER_LINES] if file.container == "csv" else []
                lines = texts.setdefault(b"".join(head[:1]), [b"".join(head).decode(errors="replace")])
                for line in lines_with(file.path, tokens):
                    if (limit := limit - len(line)) < 0:
                        break
                    lines.append(line)
        for lines in filter(any, texts.values()):
            whole.append(self.store.scratch / secrets.token_hex(8))
            whole[-1].write_text("".join(lines), encoding="utf-8", newline="")
        parts = []
        for path in whole:
            with suppress(ReconcileError):  # a sample can do without it, and the audit will name it
                parts.append(self.read(path, path.name)[0])
        return parts

    @contextmanager
    def _opened(self, path: Path, name: str) -> Iterator[tuple[File, Path]]:
        """The file, and a scratch folder that it does not use."""
        try:
            with TemporaryDirectory(dir=self.store.scratch) as folder, self.connect() as db:
                Path(folder, "file").mkdir()
                yield File(path, name, db, Path(folder, "file")), Path(folder)
        except OSError as error:
            fix = "Check its path and permissions."
            raise ReconcileError(name, f"cannot be read ({error.strerror})", fix) from error

    def rows(self, parts: Iterable[Part]) -> str:
        return read_parquet(map(self.store.path, parts))

    def connect(self) -> Database:
        return connect(self.store.scratch)

    def derive(self, db: Database, parts: list[Part], query: str) -> Part:
        """One part in place of these, with the rows of a query."""
        fields = sorted({name for part in parts for name in part.fields})
        derived = replace(parts[0], fields=fields, sha256=secrets.token_hex(32))
        [(count_rows,)] = db.execute(f"copy ({query}) to {literal(str(self.store.path(derived)))}").fetchall()
        return replace(derived, count_rows=count_rows)

    def profile(self, parts: list[Part]) -> tuple[Table, set[str]]:
        """Some records from all over the parts, and the columns that their format gives."""
        with self.connect() as db:
            rows = db.execute(f"""
                select record, given, json_keys(given) from {self.rows(parts)}
                where problem is null and record <> '{{}}'
                order by excluded is not null, hash(line, item), record limit {_PROFILED}
            """).fetchall()
        given = {name for *_, names in rows for name in names or ()}
        table = Table(Row(cells_of(record, columns)) for record, columns, _ in rows)
        return table, given - {name for name in USERS_OWN if GIVEN + name not in table.fields}

    @contextmanager
    def staged(self, sources: Iterable[tuple[Source, list[Part]]]) -> Iterator[Database]:
        """A database with the audit's `records`, their text as `stored`, and the `found_calls` of every tool."""
        held = list(sources)
        parts = [replace(part, source=source.name) for source, its in held for part in its]
        store = replace(self.store, held=parts)
        config = Config(Path("reconcile.toml"), UTC, {each.name: each for each, _ in held}, {}, Durations())
        with self.connect() as db:
            _run_reading(db, config, store, self._tools(config, store))
            if stored := [
                f"select {{'part_no': {number}, 'line': line, 'item': item}} as place, record as text, given as columns"
                f" from {self.rows([part])}"
                for number, part in enumerate(parts, 1)
                if part.shape == "records"
            ]:
                db.execute(f"create view stored as {' union all '.join(stored)}")
            if config.having("traces", "calls"):
                db.execute(_FOUND_CALLS)
            yield db

    def _tools(self, config: Config, store: Store) -> list[str]:
        queries = []
        if spans := [part for part in store.parts if part.shape == "spans"]:
            queries.append(f"select distinct name from {self.rows(spans)} where kind = 'tool'")
        if logs := config.having("calls"):
            queries.append("select distinct tool from records")
        if not queries:
            return []
        with self.connect() as db:
            if logs:
                _run_reading(db, replace(config, sources={log.name: log for log in logs}), store, [])
            return sorted(name for (name,) in db.execute(" union ".join(queries)).fetchall() if name)


def _has_lines(file: File) -> bool:
    return file.container in ("csv", "jsonl") and not file._unpacked.is_sheet


def _run_reading(db: Database, config: Config, store: Store, names: list[str]) -> None:
    tools = {name: Tool(name, None, {"": ""}, False, None, {}, {}) for name in names or [""]}
    run_reading(db, replace(config, tools=tools), store, choose_period(UTC, "last"))
