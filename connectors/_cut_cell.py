"""Tells a CSV file that is cut off in its last cell from one that only lacks a final line break, as many do."""

import re

_LEAST_ROWS = 20
_DECIMAL = re.compile(r"-?\d+([.,]\d+)")
_SERIAL = re.compile(r"(\D*|\D*\d{4}[-/])[1-9]\d{0,8}")  # 57, A-57 or INV-2026-57


def stops_short(last: str, above: list[str]) -> bool:
    """Whether the cells above all have one form, of which this has only the start. An empty one may be not yet due."""
    if not last or len(above) < _LEAST_ROWS:
        return False
    if all(decimals := [_DECIMAL.fullmatch(cell) for cell in above]):
        if not (any(cell.endswith("0") for cell in above) and re.fullmatch(r"-?\d*[.,]?\d*", last)):
            return False  # only a final zero shows that the exporter writes every decimal
        last, above = last.lstrip("-0123456789"), [each[1] for each in decimals if each]
    elif all(map(_SERIAL.fullmatch, [*above, last])):
        return False  # a smaller number has fewer digits
    if len(set(map(len, above))) > 1 or len(last) >= len(above[0]):
        return False
    return all(_fits(char, {cell[place] for cell in above}) for place, char in enumerate(last))


def _fits(char: str, seen: set[str]) -> bool:
    is_random = len(seen) >= 5 and char.isalnum()
    return char in seen or is_random or (char.isdigit() and any(map(str.isdigit, seen)))
