"""Users' SQL on an audit's file: it reads, and it waits for nobody."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import polars as pl

from reconcile._database import Database, open_read_only
from reconcile._errors import ReconcileError

Rows = duckdb.DuckDBPyRelation
Parameters = Sequence[Any] | Mapping[str, Any] | None

# The file is attached read-only, but COPY, ATTACH and the like would reach around that. CREATE can make only
# temporary things, and MULTI is a PIVOT.
_READING = ("SELECT", "EXPLAIN", "PRAGMA", "CALL", "SET", "CREATE", "MULTI")
_FOREIGN_TO_POLARS = re.compile(r"(^|[ (])(INTERVAL|UNION\(|VARIANT|BIGNUM|BIT\b|TIME WITH)")


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    with ExitStack() as stack:
        try:
            db = open_read_only(path)
        except duckdb.IOException:
            # A client that did not ask for read-only locks the file against all others.
            copy = shutil.copyfile(path, Path(stack.enter_context(TemporaryDirectory()), path.name))
            db = open_read_only(copy)
        yield stack.enter_context(db)


@contextmanager
def running(path: Path, zone: str, query: str, parameters: Parameters = None) -> Iterator[Rows]:
    """The rows are lazy, so errors that arise while they are read become advice too."""
    with opened(path) as db:
        db.execute("set timezone = ?", [zone])
        try:
            for statement in db.extract_statements(query):
                if statement.type.name not in _READING:
                    problem = f"an audit is read-only, so {statement.type.name} is refused"
                    raise ReconcileError("the query", problem, "Use a SELECT; `reconcile sql --csv` exports its rows.")
            rows: Rows | None = db.sql(query, params=parameters)
            if rows is None:
                raise ReconcileError("the query", "it gives no result", f"End it with a SELECT. {_tables(path)}")
            yield rows
        except (duckdb.Error, pl.exceptions.ComputeError) as error:
            problem, asks, guess = _one_line(error).partition(" Did you mean")
            raise ReconcileError("the query", problem.rstrip(".!"), f"{asks}{guess} {_tables(path)}".strip()) from None
        except UnicodeEncodeError:
            raise ReconcileError("the query", "it is not UTF-8 text", "Type it again.") from None


def _tables(path: Path) -> str:
    with opened(path) as db:
        return f"Tables: {', '.join(name for (name,) in db.execute('show tables').fetchall())}."


def _one_line(error: Exception) -> str:
    """Without DuckDB's quotation of the query, whose caret points at nothing once the lines are joined."""
    return " ".join(re.split(r"\n\s*LINE \d+:", str(error))[0].split())


def frame(rows: Rows) -> pl.DataFrame:
    """Polars wants distinct names, and lacks some of DuckDB's types: those come as text."""
    kinds = dict(zip(_distinct(rows.columns), map(str, rows.types), strict=True))
    if list(kinds) != rows.columns or any(map(_FOREIGN_TO_POLARS.search, kinds.values())):
        rows = rows.project(", ".join(f"{_importable(n, kind)} as c{n}" for n, kind in enumerate(kinds.values(), 1)))
    result = pl.DataFrame(rows)
    result.columns = list(kinds)
    return result.cast({name: pl.Duration("us") for name, kind in kinds.items() if kind == "INTERVAL"})


def _importable(position: int, kind: str) -> str:
    if kind == "INTERVAL":
        return f"epoch_us(#{position})"
    return f"#{position}::varchar" if _FOREIGN_TO_POLARS.search(kind) else f"#{position}"


def _distinct(names: list[str]) -> list[str]:
    """A second `time` becomes `time_1`, as in a DuckDB subquery."""
    taken: list[str] = []
    for name in names:
        others = (f"{name}_{n}" for n in range(1, len(names) + 1))
        taken.append(name if name not in taken else next(each for each in others if each not in {*taken, *names}))
    return taken
