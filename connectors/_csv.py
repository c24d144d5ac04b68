"""CSV rows as documents, each with the line on which it starts. DuckDB's reader cannot tell that line."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from json.encoder import encode_basestring
from statistics import fmean

from reconcile._errors import ReconcileError
from reconcile._schema import plain_name
from reconcile.connectors import _limits
from reconcile.connectors._cut_cell import stops_short
from reconcile.connectors._encoding import NOT_TEXT, SUBSTITUTE
from reconcile.connectors._spool import Row, bad_row
from reconcile.connectors._unpack import Unpacked
from reconcile.connectors._xlsx import TIME

_DELIMITERS = ",;\t|"
_TAIL_BYTES = 1 << 16
_CUT_CELL = "the last cell looks cut off (if it is whole, end the file with a line break)"
_TIME = re.compile(TIME)
TIMED = r":\d\d|1\d{9}|\d-\d\d-\d"  # a quick sign of an ordinary row
_TIMED = re.compile(TIMED)
_NAME = re.compile(r"[\W_]*[^\W\d_][^{}]*")
_TOTAL = re.compile(
    r"(?i)(grand |sub-?)?(totals?|totale|totaal|totalt|sum|summe|gesamt\w*|suma|somme|razem|celkem|итого|合計|合计)\b"
)
_RULE = re.compile(r"[-+=|: ]+|\(\d+ rows?( affected)?\)|```\w*|" + SUBSTITUTE)
# Exporters write ="007" or '007, so that a spreadsheet keeps the number as text.
_GUARDED = re.compile(r"""="([^"]*)"|'([+-]?\d[\d.,]*)""")

Cells = list[str] | None
"""None where a quote is left open."""


@dataclass(frozen=True)
class Table:
    delimiter: str
    header_no: int
    """How many rows are above the header."""
    is_regular: bool
    """The header names several columns, and the rows below fit them."""


def find_table(file: Unpacked) -> Table:
    with file.path.open(encoding="utf-8", errors="replace", newline="") as text:
        lines = list(islice(iter(lambda: text.readline(1 << 16), ""), 100))
    told = re.match(r'(?i)"?sep=([^\w\r\n"])', lines[0]) if lines else None
    delimiters = "," if file.is_sheet else told[1] if told else _DELIMITERS
    tables = [_best_header(lines, delimiter) for delimiter in delimiters if delimiter in "".join(lines)]
    return max(tables, key=lambda scored: scored[0], default=(0, Table(",", 0, False)))[1]


def _best_header(lines: list[str], delimiter: str) -> tuple[float, Table]:
    """The header is the row of names that fits the most cells of the rows below it that hold a time."""
    rows = [[cell.strip() for cell in cells or []] for _, _, cells in _split(lines, delimiter)]
    timed = [number for number, cells in enumerate(rows) if _count_times(cells)]
    score, table = 0.0, Table(delimiter, next((number for number, cells in enumerate(rows) if any(cells)), 0), False)
    for number, header in enumerate(rows[:50]):
        names = {cell for cell in header if _NAME.fullmatch(cell)}
        if len(names) <= score or 4 * _count_times(header) > len(names) or (number in timed and score > 2):
            continue
        if score and number > min(timed, default=number) and _is_like(header, rows[table.header_no]):
            break
        below = [rows[each] for each in timed if each > number]
        # An empty export has no times, except in a title such as "Made on, 13.08.2026".
        is_empty = all(sum(map(bool, rows[each])) <= min(2, len(names) - 2) for each in timed)
        share = fmean([_fits(cells, _width(header), len(header)) for cells in below] or [is_empty])
        if len(names) * max(share, 0.01) > score:
            splits = [any(cell.count("{") != cell.count("}") for cell in row) for row in below if "{" in "".join(row)]
            is_regular = len(names) > 1 and share > 0.5 and fmean(splits or [0]) < 0.5 and ": " not in "".join(header)
            score, table = len(names) * max(share, 0.01), Table(delimiter, number, is_regular)
    return score, table


def _count_times(cells: list[str]) -> int:
    return sum(_TIME.search(cell[:60]) is not None for cell in cells)


def _is_like(cells: list[str], header: list[str]) -> bool:
    """Whether a row is the header of a further export that was joined on."""
    names = set(map(plain_name, header)) - {""}
    return 2 * len(names.intersection(map(plain_name, cells))) > len(names)


def rows(file: Unpacked, table: Table) -> Iterator[Row]:
    _limits.longest_line(file.path, file.name)
    with file.path.open(encoding="utf-8", newline="") as text:
        try:
            yield from _rows(_split(text, table.delimiter, is_sheet=file.is_sheet), table, is_cut(file, table))
        except csv.Error as error:
            problem = f"has a cell of more than {_limits.size(_limits.USUAL_BYTES)}"
            raise ReconcileError(file.name, problem, "Export it without that column, or as JSON Lines.") from error


def is_cut(file: Unpacked, table: Table) -> bool:
    """Whether the file ends within its last cell, as far as the rows above it show."""
    with file.path.open("rb") as content:
        content.seek(max(file.path.stat().st_size - _TAIL_BYTES, 0))
        tail = content.read(_TAIL_BYTES)
    if file.is_sheet or tail.endswith((b"\n", b"\r", b'"')):
        return False
    lines = [line.decode(errors="replace") for line in tail.splitlines(keepends=True)[1:]]
    *above, last = [cells or [""] for _, _, cells in _split(lines, table.delimiter)] or [[""]]
    alike = [cells[-1] for cells in above if len(cells) == len(last) and _count_times(cells)]
    return stops_short(last[-1], alike)


def _rows(placed: Iterator[tuple[int, str, Cells]], table: Table, has_cut_end: bool) -> Iterator[Row]:
    above = list(islice(placed, table.header_no))
    line, text, header = next(placed, (0, "", None))
    header = header or []
    if SUBSTITUTE in text:
        yield Row(line, None, text, NOT_TEXT)
    width, template = _width(header), _template(header)
    titles = set()
    for line, text, cells in above:
        if cells and _count_times(cells) and sum(map(bool, cells)) > max(2, width / 2):
            yield bad_row(line, None, text, "a row above the header")
        elif cells is None or _width(cells):
            titles.add(text)
            yield Row(line, None, "", excluded="above the header")
    for line, text, cells in placed:
        if cells is None:
            yield bad_row(line, None, text, "a quote is left open")
            continue
        if len(cells) == 1 < width:
            # A spreadsheet that expected another delimiter holds the row in one cell, and saves that in quotes.
            cells = next(_split([cells[0]], table.delimiter))[2] or cells
        if '="' in text or "'" in text:
            cells = [found[found.lastindex or 0] if (found := _GUARDED.fullmatch(cell)) else cell for cell in cells]
        if len(cells) != len(header) or not _TIMED.search(text) or text in titles:
            filled = [cell.strip() for cell in cells if cell.strip()]
            if not filled:
                continue
            if not _count_times(filled) and _is_like(cells, header):
                header, width, template = cells, _width(cells), _template(cells)
                continue
            if reason := _why_no_record(filled, text in titles):
                yield Row(line, None, "", excluded=reason)
                continue
            if not _fits(cells, width, len(header)):
                yield bad_row(line, None, text, f"{len(cells)} cells where the header has {width}")
                continue
        if SUBSTITUTE in text:
            yield bad_row(line, None, text, NOT_TEXT)
        elif has_cut_end and not text.endswith(("\n", "\r")):
            yield bad_row(line, None, text, _CUT_CELL)
        else:
            yield Row(line, None, template % tuple(map(encode_basestring, cells[:width])))


def _why_no_record(filled: list[str], is_title: bool) -> str | None:
    if is_title:
        return "above the header"
    if _TOTAL.match(filled[0]) and not _count_times(filled[1:]):
        return "a total"
    return "a rule or footer" if all(map(_RULE.fullmatch, filled)) else None


def _split(lines: Iterable[str], delimiter: str, *, is_sheet: bool = False) -> Iterator[tuple[int, str, Cells]]:
    """Each row's line, text and cells. An open quote spoils its own line; those that it swallowed are read again."""
    csv.field_size_limit(max(csv.field_size_limit(), _limits.USUAL_BYTES))
    rest, again, held = iter(lines), deque[str](), list[str]()
    number = 1

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(rest, None)) is not None:
            held.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True):
                yield number, "".join(held), cells
                number += 1 if is_sheet else len(held)
                held.clear()
            return
        except csv.Error:
            # Text after a closing quote is untidy, and no more.
            first, *others = csv.reader([held[0], ""], delimiter=delimiter, skipinitialspace=True)
            yield number, held[0], first if others else None
            number += 1
            again.extendleft(reversed(held[1:]))
            held.clear()


def _width(cells: list[str]) -> int:
    """Up to the last cell that is filled."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def _fits(cells: list[str], count_named: int, count_all: int) -> bool:
    return len(cells) >= count_named and _width(cells) <= count_all


def header_names(file: Unpacked, table: Table) -> list[str]:
    with file.path.open(encoding="utf-8", newline="") as text:
        return _names(next(islice(_split(text, table.delimiter), table.header_no, None))[2] or [])


def _template(header: list[str]) -> str:
    """A JSON object with %s for each cell."""
    return "{" + ",".join(encode_basestring(name).replace("%", "%%") + ":%s" for name in _names(header)) + "}"


def _names(header: list[str]) -> list[str]:
    """Some exports repeat a name; the second `Labels` becomes `Labels_2`."""
    seen: Counter[str] = Counter()
    names = []
    for name in map(str.strip, header[: _width(header)]):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return names
