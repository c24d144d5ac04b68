"""A user's query, from where the last fetch left it. It runs as a subquery, where only a SELECT is valid."""

import json
import re
import time
from abc import abstractmethod
from collections.abc import Generator, Iterator, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import dropwhile, takewhile
from typing import Any

from reconcile._errors import ReconcileError
from reconcile._live.feed import DAY, BrokenOff, Cursor, Feed, Page
from reconcile._live.secrets import reason

PAGE_ROWS = 5000
_FIRST_EPOCH, _FIRST_DAY = 10**9, "1990-01-01"
_DATED = re.compile(r"\d{4}-\d\d-\d\d($|[ T]\d\d:)")
Table = tuple[list[str], Sequence[Sequence[Any]]]
"""Column names, and some rows."""


class Database(Feed):
    quote = '"'
    placeholder, percent = "%s", "%%"
    mixes_types = False

    @abstractmethod
    def run(self, statement: str, parameters: list[Any]) -> Iterator[Table]:
        """In a read-only transaction."""

    def pages(self, cursor: Cursor, began: float) -> Generator[Page, None, None]:
        start, has_values = cursor.get("start"), False
        if [value for _, value in cursor.get("marks", [])] == [start]:  # as earlier releases left it
            start = None
        lowest = start
        for names, rows in self.run(*self._statement(start)):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ReconcileError(self.place, f"the query has two columns named {repeated[0]!r}", "Rename one.")
            if self.live.cursor:
                column = names.index(self._cursor_column(names))
                if values := list(dropwhile(_is_unset, (row[column] for row in rows if row[column] is not None))):
                    # The next rows may share this value, so a fetch resumes at it and not after it.
                    lowest = values[0] if lowest is None else lowest
                    last = _not_after_now(json.loads(_json(values[-1])), lowest)
                    cursor, has_values = cursor | {"start": last, "last": last}, True
            yield Page([_record(names, row) for row in rows], cursor)
        has_fallen = any(_is_above(value, cursor.get("last")) for _, value in cursor.get("marks", []))
        if start is None or (has_values and not has_fallen):
            yield Page([], self._next(cursor, began), (0, began))
        else:  # The last row is gone, so the table may have been emptied and its ids begun again.
            yield from self.pages({}, began)

    def _statement(self, start: object) -> tuple[str, list[Any]]:
        query, name = (text.replace("%", self.percent) for text in (self.live.query, self.live.cursor))
        statement = f"select * from ({query}\n) as fetched"
        if not name:
            return statement, []
        column = f"fetched.{self.quote}{name.replace(self.quote, self.quote * 2)}{self.quote}"
        if start is None:
            return f"{statement} order by {column}", []
        tests = [f">= {self.placeholder}", "is null", *self._unset_tests(start)]
        return f"{statement} where {' or '.join(f'{column} {test}' for test in tests)} order by {column}", [start]

    def _unset_tests(self, start: object) -> list[str]:
        """A column's default may be a zero, or a date such as 1970-01-01, which sorts below any start."""
        if isinstance(start, int | float):
            return ["= 0"]
        if _day(start) is not None:
            return [f"< '{_FIRST_DAY}'"]
        return ["<= ''"] if self.mixes_types else []  # numbers too

    def _cursor_column(self, names: list[str]) -> str:
        wanted = self.live.cursor.lower()
        for name in sorted(names, key=lambda name: name != self.live.cursor):
            if name.lower() == wanted:
                return name
        raise ReconcileError(self.place, f"the query has no column {self.live.cursor!r}", "Name one as the cursor.")

    def _next(self, cursor: Cursor, began: float) -> Cursor:
        """Far enough back to meet every row that commits or changes within `overlap` of getting its cursor value."""
        last = cursor.get("last")
        if last is None:
            return {}
        if (day := _day(last)) is not None:
            # One row dated in the future must not hide the others, and the column's zone is unknown.
            start = min(day, began - DAY) - self.live.overlap
            return {"start": f"{datetime.fromtimestamp(max(start, 0), UTC):%Y-%m-%d}", "last": last}
        # Other values tell no time, so go back to the last one that was seen at least `overlap` ago.
        marks = [mark for mark in cursor.get("marks", []) if not _is_above(mark[1], last)]
        if not marks or marks[-1][1] != last:
            marks = [*marks, [time.time(), last]]
        # The highest may be a sentinel, such as `infinity`, until a higher one shows otherwise.
        settled = list(takewhile(lambda mark: mark[0] <= began - self.live.overlap, marks[:-1]))
        return {"start": settled[-1][1] if settled else None, "last": last, "marks": marks[max(len(settled) - 1, 0) :]}

    def unreachable(self, error: Exception) -> BrokenOff:
        return BrokenOff(self.place, reason(error), f"Check the server, and the URL in {self.live.url_env}.")

    def refused(self, words: str) -> BrokenOff:
        """`words` are the server's, about the query."""
        fix = (
            f"It must be one SELECT that only reads{', with the cursor among its columns' if self.live.cursor else ''}."
        )
        return BrokenOff(self.place, f"the query failed ({' '.join(words.split())[:300]})", fix)


def _is_above(mark: object, last: object) -> bool:
    return isinstance(mark, int) and isinstance(last, int) and mark > last


def _is_unset(value: object) -> bool:
    if isinstance(value, str):
        return value == "-infinity" or (bool(_DATED.match(value)) and value < _FIRST_DAY)
    return isinstance(value, int | float) and value == 0


def _not_after_now(value: object, lowest: object) -> object:
    """Among epochs, one in the future or in a finer unit must not hide the rows that follow it."""
    if isinstance(value, int | float) and isinstance(lowest, int | float):
        now = time.time()
        for per_second in (1, 10**3, 10**6):
            if _FIRST_EPOCH <= lowest / per_second <= now:
                return min(value, int(now * per_second))
    return value


def _day(value: object) -> float | None:
    if not (isinstance(value, str) and _DATED.match(value)):
        return None
    try:
        return datetime.fromisoformat(value[:10]).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _record(names: list[str], row: Sequence[Any]) -> str:
    """An array goes as JSON in a string, or a connector could take its row for a page of rows."""
    return _json({name: _json(cell) if type(cell) is list else cell for name, cell in zip(names, row, strict=True)})


def _text(value: object) -> str:
    match value:
        case Decimal():
            return format(value, "f")  # as a JSON number it would be read through a float
        case date():
            return value.isoformat()
        case bytes():
            text = value.decode(errors="replace")
            return value.hex() if re.search("[\0-\x08\x0e-\x1f\ufffd]", text) else text
        case _:
            return str(value)


_json = json.JSONEncoder(default=_text, ensure_ascii=False, separators=(",", ":")).encode
