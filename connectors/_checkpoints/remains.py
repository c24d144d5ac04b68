"""What remains of one value in another. Both are plain data."""

import re
from collections import Counter
from collections.abc import Iterator
from math import isclose
from typing import Any

_DECIMAL = re.compile(r"-?\d+(\.\d+)?")  # a Decimal is stored as text


def holds(whole: Any, part: Any) -> bool:
    if isinstance(whole, list) and isinstance(part, list):
        return whole[: len(part)] == part or all(item in whole or _is_removal(item) for item in part)
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return bool(whole == part)


def is_empty(value: Any) -> bool:
    """Zero and False are values."""
    return value is None or (isinstance(value, str | list | tuple | dict) and not value)


def is_union(prior: Any, write: Any, result: Any) -> bool:
    """As `|` makes of dicts and sets, and `+` of lists."""
    if all(isinstance(each, dict) for each in (prior, write)):
        return bool(result == prior | write)
    if not all(isinstance(each, list) for each in (prior, write, result)):
        return False
    return bool(result == prior + write) or set(map(repr, result)) == set(map(repr, prior + write))


def is_sum(prior: Any, writes: list[Any], result: Any) -> bool:
    """Of numbers, or of dicts key by key, as counts of tokens are."""
    if all(isinstance(each, dict) for each in (result, *writes)):
        old = prior if isinstance(prior, dict) else {}
        return all(
            is_sum(old.get(key), [write[key] for write in writes if key in write], result.get(key))
            for key in set(result).union(*writes)
        )
    numbers = [float(each) for each in (prior, *writes) if _is_number(each)]
    return all(_is_number(each) and type(each) is not bool for each in (result, *writes)) and isclose(
        sum(numbers), float(result)
    )


def tidied(value: Any) -> Any:
    """A reducer that trims a text or changes its case has still kept that text."""
    if isinstance(value, dict):
        return {key: tidied(each) for key, each in value.items()}
    return " ".join(value.casefold().split()) if isinstance(value, str) else value


def shows_each(prior: Any, writes: list[Any], result: Any) -> bool:
    """Whether every write left a trace: its share of a sum, or an item or a text that only it had."""
    writes = [write for write in writes if not is_empty(write)]
    if all(write == prior or holds(result, write) or _is_part(write, result) for write in writes):
        return True
    if all(map(_is_number, (result, *writes))):
        return is_sum(prior, writes, result)
    kept, *each_own = (set(_texts(each)) for each in (result, *writes))
    counts, joined = Counter(text for texts in (set(_texts(prior)), *each_own) for text in texts), "\0".join(kept)
    only = ([text for text in texts if counts[text] == 1] for texts in each_own)
    return all(not texts or any(text in kept or text in joined for text in texts) for texts in only)


def _is_part(text: Any, whole: Any) -> bool:
    return isinstance(text, str) and isinstance(whole, str) and text in whole


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and not _is_number(value):
        yield from filter(None, [tidied(value)])
    elif isinstance(value, list | dict) and not _is_removal(value):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and _DECIMAL.fullmatch(value) is not None)


def _is_removal(item: Any) -> bool:
    return isinstance(item, dict) and item.get("type") == "remove"
