"""Tells a CSV file that is cut off in its last cell from one that only lacks a final line break, as many do."""

import re

_LEAST_ROWS = 20
_DECIMAL = re.compile(r"-?\d+([.,]\d+)")
_FINAL_NUMBER = re.compile(r"(?<!\d)(0|[1-9]\d{0,8})$")  # of 57, INV-2026-57 or host1:57
_DATE_OR_TIME = re.compile(r"\d{4}([-/.])\d\d\1|\d\d([-/.])\d\d\2\d{4}|\b\d\d:\d\d\b")


def stops_short(last: str, above: list[str]) -> bool:
    """Whether the cells above all have one form, of which this has only the start. A blank or a zero has no form."""
    if last in ("", "0", "-") or len(above) < _LEAST_ROWS:
        return False
    if all(decimals := [_DECIMAL.fullmatch(cell) for cell in above]):
        if not (any(cell.endswith("0") for cell in above) and re.fullmatch(r"-?\d*[.,]?\d*", last)):
            return False  # only a final zero shows that the exporter writes every decimal
        last, above = last.lstrip("-0123456789"), [each[1] for each in decimals if each]
    elif _are_numbered_alike([*above, last]):
        return False  # a smaller number has fewer digits
    if len(set(map(len, above))) > 1 or len(last) >= len(above[0]):
        return False
    return all(_fits(char, {cell[place] for cell in above}) for place, char in enumerate(last))


def _are_numbered_alike(cells: list[str]) -> bool:
    if not all(_FINAL_NUMBER.search(cell) and not _DATE_OR_TIME.search(cell) for cell in cells):
        return False
    return len({len(re.findall(r"\d+", cell)) for cell in cells}) == 1


def _fits(char: str, seen: set[str]) -> bool:
    is_random = len(seen) >= 5 and char.isalnum()
    return char in seen or is_random or (char.isdigit() and any(map(str.isdigit, seen)))
