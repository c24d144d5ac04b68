"""Finds the fields in which two tables hold the same values at about the same times."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from urllib.parse import unquote

from reconcile._discovery.table import Field, Row, Table
from reconcile._discovery.words import CURRENCY, leaf_of

Window = tuple[float, float]
"""How many seconds after a row its partner may lie: at least, and at most."""

Pairs = dict[Row, Row]
_NEIGHBOURS = 4
_JITTER = 3


def gap(row: Row, other: Row) -> float:
    """How long after `row` the other lies: negative if before, and 0 if they overlap."""
    return max(other.start - row.end, 0) + min(other.end - row.start, 0)


@dataclass
class Join:
    left: Field
    right: Field
    near: dict[Row, list[Row]]
    """For each row on the left, the rows with its value within the window, the nearest first."""

    @cached_property
    def pairs(self) -> Pairs:
        return {row: others[0] for row, others in self.near.items()}

    @cached_property
    def offset(self) -> float:
        return median(gap(*pair) for pair in self.pairs.items())

    @cached_property
    def steady(self) -> float:
        """The share of pairs that keep the usual distance, as chance would not."""
        return fmean(abs(gap(*pair) - self.offset) <= _JITTER for pair in self.pairs.items())

    @property
    def is_telling(self) -> bool:
        """Counters and serial numbers meet by chance, so only their times can vouch for them."""
        return self.steady >= 0.6 or self.left.share(lambda text: len(text) >= (12 if text.isdigit() else 5)) >= 0.9


def joins(left: Table, ours: Iterable[Field], right: Table, theirs: Iterable[Field], window: Window) -> Iterator[Join]:
    """Each pair of fields whose shared values mostly meet within the window."""
    candidates = list(theirs)
    for field in ours:
        for other in candidates:
            shared = field.counts.keys() & other.counts.keys()
            if len(shared) < 0.1 * min(len(field.counts), len(other.counts)):
                continue
            index, near = right.index(other.name), {}
            rows = {row: value for value in sorted(shared) for row in left.index(field.name)[value]}
            for row, value in rows.items():
                if others := around(row, index[value], window):
                    near[row] = others
            if len(near) >= max(0.5 * len(rows), min(2, len(left.rows), len(right.rows))):
                yield Join(field, other, near)


def around(row: Row, others: list[Row], window: Window) -> list[Row]:
    at = bisect_left(others, row.start, key=lambda other: other.start)
    close = others[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
    return sorted((each for each in close if window[0] <= gap(row, each) <= window[1]), key=lambda o: abs(gap(row, o)))


@dataclass(frozen=True)
class Agreement:
    field: str
    share: float


def is_equal(row: Row, ours: str, other: Row, theirs: str) -> bool:
    return row.value(ours) == other.value(theirs)


def with_respelt(exact: dict[str, Agreement], pairs: Pairs, fields: Iterable[Field]) -> dict[str, Agreement]:
    """Adds the fields that both sides have under one name, and whose values differ at most in their spelling."""

    def count_distinct(*names: str) -> int:
        return len({tuple(map(row.value, names)) for row in pairs.values()})

    known = [each.field for each in exact.values()]
    ours_by_leaf = {leaf_of(name): name for row in pairs for name in row.cells}
    found = {}
    for field in sorted(fields, key=lambda field: -len(field.counts)):
        if ours := ours_by_leaf.get(leaf_of(field.name)):
            values = [(row.value(ours), other.value(field.name)) for row, other in pairs.items() if ours in row.cells]
            share = fmean(bool(one and other) and _gist(one) == _gist(other) for one, other in values)
            # A currency that tells no more rows apart is a risk: its next spelling may be one the audit does not know.
            is_idle = field.name in CURRENCY and count_distinct(field.name, *known) == count_distinct(*known)
            if share >= 0.8 and not (is_idle and known):
                found[ours] = Agreement(field.name, share)
                known.append(field.name)
    return found | exact


def in_urls(pairs: Pairs, fields: Iterable[Field]) -> dict[str, Agreement]:
    """For each field on the left, a URL on the right that ends in its value, as `issue_url` does in a number."""
    urls = [field for field in fields if not field.is_list and field.is_like(r"\w+://\S+")]
    ends = {
        row: [Row({url.name: [_end_of(value)] for url in urls if (value := other.value(url.name))})]
        for row, other in pairs.items()
    }
    return align(ends, urls, is_equal)[1]


def _end_of(url: str) -> str:
    return unquote(url.partition("?")[0].rstrip("/").rpartition("/")[2])


def _gist(text: str | None) -> str:
    """Roughly what the audit leaves of a value's spelling."""
    if re.fullmatch(r"\+[\d\s().-]{7,}", text or ""):
        return re.sub(r"\D", "", text or "")
    return re.sub(r"(?<=:\d\d):00(\.0+)?z?$|(?<=\d)t(?=\d\d:)|^#|\s", "", (text or "").lower())


def is_among(row: Row, ours: str, other: Row, theirs: str) -> bool:
    return row.value(ours) == other.value(theirs) or ("[]" in theirs and row.value(ours) in other.cells.get(theirs, ()))


def align(
    near: dict[Row, list[Row]], fields: Iterable[Field], agrees: Callable[[Row, str, Row, str], bool]
) -> tuple[Pairs, dict[str, Agreement]]:
    """For each field on the left the one of `fields` that has its value, and for each row its best partner."""
    allowed = {field.name: field for field in fields}
    seen: Counter[str] = Counter()
    hits: Counter[tuple[str, str]] = Counter()
    for row, others in near.items():
        seen.update(row.cells.keys())
        places: dict[str, list[tuple[Row, str]]] = {}
        for other in others:
            for theirs in allowed.keys() & other.cells.keys():
                for value in other.cells[theirs]:
                    places.setdefault(value, []).append((other, theirs))
        hits.update(
            {
                (ours, theirs)
                for ours, values in row.cells.items()
                for other, theirs in places.get(values[0], ())
                if agrees(row, ours, other, theirs)
            }
        )

    def rank(ours: str, field: Field) -> tuple[object, ...]:
        share = hits[ours, field.name] / seen[ours]
        return round(share, 1), leaf_of(ours) == leaf_of(field.name), share, round(field.filled, 1), -field.depth

    found = {}
    for ours, count in seen.items():
        fitting = [field for field in allowed.values() if hits[ours, field.name] >= 0.8 * count]
        if fitting:
            found[ours] = max(fitting, key=lambda field: rank(ours, field)).name

    def likeness(row: Row, other: Row) -> int:
        return sum(agrees(row, ours, other, theirs) for ours, theirs in found.items() if ours in row.cells)

    pairs = {row: max(others, key=lambda other: likeness(row, other)) for row, others in near.items()}
    shares = {
        ours: fmean(agrees(row, ours, other, theirs) for row, other in pairs.items() if ours in row.cells)
        for ours, theirs in found.items()
    }
    return pairs, {ours: Agreement(found[ours], share) for ours, share in shares.items() if share >= 0.8}
