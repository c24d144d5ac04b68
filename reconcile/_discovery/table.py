"""A sample of rows as fields and values, named and compared as the audit does it."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reconcile._discovery import words

_DEPTH, _ELEMENTS, _FIELDS = 6, 50, 400
_PADDED = re.compile(r"-?(0|[1-9]\d*)\.\d*0")
_PLACEHOLDER = re.compile(
    r"(?i:|\*{3,}|[<\[]?(redacted|filtered|hidden|masked)[>\]]|_*redacted_*|<not \w+>|\[scrub.*)"
    r"|NULL|null|None|NaN|nan|NaT|<NA>|#?N/A|undefined|\\N"
)
_DATE = re.compile(
    r"(?i)(\w{3,9},? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|\d{8}(?=T)"
    r"|\d\d?[-/. ]+[a-z]{3,9}[-/., ]+\d{2,4}|[a-z]{3,9}\.? +\d\d?\w{0,2},? (\d{4}|(?=\d\d:)))"
    r"(([T ,:_]|at)*\d\d?[:.]?\d\d.{0,50})?"
)
_EPOCH = re.compile(r"(1[2-9]|2[01])\d{8}(\d{3}){0,3}(\.\d+)?")
_NUMBER = re.compile(r"([A-Z]{3}|[^\w\s])? ?-?\d[\d.,' ]*([A-Z]{3}|[^\w\s])?")

GIVEN = "\0"
"""Starts the name of a cell that is no field of the row, but one of our columns as the format reads it."""

ALIASES = GIVEN + "aliases[]"

Cells = dict[str, list[str]]
"""The values of each field of one row: several where the field has `[]`."""


@dataclass(eq=False)
class Row:
    cells: Cells
    start: float = 0
    """In epoch seconds, as is `end`. For a record, the two bound the time that a coarse clock may mean."""
    end: float = 0

    def value(self, field: str) -> str | None:
        values = self.cells.get(field)
        return None if not values else values[0] if len(values) == 1 else json.dumps(sorted(values))


def cells_of(document: str | None, given: str | None = None) -> Cells:
    cells: Cells = defaultdict(list)
    for field, value in _leaves(document, "", 0):
        cells[field].append(value)
    for field, value in _leaves(given, "", 0):
        cells[GIVEN + field].append(value)
    return dict(cells)


def _leaves(value: Any, path: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        value = _parsed(value)
    if isinstance(value, dict) and depth < _DEPTH:
        for key, inner in value.items():
            if key.strip():  # no setting can name a nameless column, such as the index that pandas writes
                yield from _leaves(inner, f"{path}.{key}" if path else key, depth + 1)
    elif isinstance(value, list) and depth < _DEPTH:
        for inner in value[:_ELEMENTS]:
            yield from _leaves(inner, f"{path}[]", depth + 1)
    elif isinstance(value, bool):
        yield path, str(value).lower()
    elif isinstance(value, str) and not _PLACEHOLDER.fullmatch(text := value.strip()):
        yield path, text.rstrip("0").rstrip(".") if _PADDED.fullmatch(text) else text


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return text


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    counts: Counter[str]
    filled: float
    """The share of rows that have a value."""

    def share(self, test: Callable[[str], object]) -> float:
        return sum(count for value, count in self._usual.items() if test(value)) / sum(self._usual.values())

    @cached_property
    def _usual(self) -> dict[str, int]:
        return dict(self.counts.most_common(100))

    def is_like(self, pattern: str) -> bool:
        return self.share(re.compile(pattern).fullmatch) >= 0.9

    @cached_property
    def variety(self) -> float:
        """1 if no value repeats."""
        return len(self.counts) / self.counts.total()

    @property
    def is_list(self) -> bool:
        return "[]" in self.name

    @property
    def top(self) -> str:
        """The column in which it lies."""
        return self.name.removeprefix("fields.").partition(".")[0].removesuffix("[]")

    @property
    def depth(self) -> int:
        return self.name.removeprefix("fields.").count(".")

    @cached_property
    def is_time(self) -> bool:
        if self.share(_DATE.fullmatch) >= 0.7:
            return True
        return self.share(_EPOCH.fullmatch) >= 0.9 and self.name not in words.ID and self.name not in words.PARTY

    @cached_property
    def is_number(self) -> bool:
        return self.share(_NUMBER.fullmatch) >= 0.9

    @cached_property
    def is_text(self) -> bool:
        return not self.is_time and not self.is_number and self.share(lambda value: " " in value) >= 0.3

    @cached_property
    def is_code(self) -> bool:
        """Whether its values could be ids."""
        is_word = self.share(lambda value: re.fullmatch(r"(?!-?\d+[.,]\d+$|true$|false$)\S{1,200}", value)) >= 0.9
        return is_word and not self.is_time

    @cached_property
    def may_name_messages(self) -> bool:
        """In a few rows, a counter or a constant has the variety of an id, and its 1 meets the first job's."""
        if self.name in words.MESSAGE_ID and self.name not in words.COUNTER:
            return True
        if self.is_counter:
            return False
        if self.is_like(r"\d{1,4}"):
            return max(self.counts.values()) <= self.counts.total() / 2
        return len(self.counts) > 1 or self.counts.total() == 1

    @property
    def is_counter(self) -> bool:
        return self.is_number and self.name in words.COUNTER and not words.leaf_of(self.name).endswith("id")


class Table:
    def __init__(self, rows: Iterable[Row]) -> None:
        self.rows = sorted(rows, key=lambda row: row.start)
        seen = Counter(name for row in self.rows for name in row.cells)
        # An object whose keys are data would give a field for each row.
        common = {name for name, _ in seen.most_common(_FIELDS)}
        self.fields = {
            name: Field(
                name, Counter([value for row in self.rows for value in row.cells.get(name, ())]), count / len(self.rows)
            )
            for name, count in seen.items()
            if name in common
        }
        self._indexes: dict[str, dict[str, list[Row]]] = {}

    def __iter__(self) -> Iterator[Field]:
        return (field for name, field in self.fields.items() if not name.startswith(GIVEN))

    def count_varying(self, field: Field, other: str) -> int:
        """How many of a field's values come with several values of the other."""
        index = self.index(field.name) if field.variety < 1 else {}
        return sum(len({row.value(other) for row in rows}) > 1 for rows in index.values() if len(rows) > 1)

    def index(self, field: str) -> dict[str, list[Row]]:
        if field not in self._indexes:
            index = self._indexes.setdefault(field, {})
            for row in self.rows:
                for value in dict.fromkeys(row.cells.get(field, ())):
                    index.setdefault(value, []).append(row)
        return self._indexes[field]
