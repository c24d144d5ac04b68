"""Takes what a forgotten customer asked for out of a message that also serves others, lest it be reported missing."""

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from reconcile._config import Config
from reconcile._schema import plain_name

_GONE = object()


class _Number(str):
    """As it was written: 19.90 must not become 19.9."""


def asking_keys(config: Config) -> set[str]:
    """The names under which the values of `expects` stand: each step of a path, or a column's name with dots."""
    fields = [field.replace("[]", "") for tool in config.tools.values() for field in tool.expects.values()]
    return {plain_name(name) for field in fields for name in (field, field.rpartition(".")[2])}


def without_asks(record: str, keys: Collection[str], is_theirs: Callable[[str], bool]) -> str:
    """The list element that holds such a value goes. Outside a list, the value becomes null."""

    def pruned(value: Any, key: str, is_in_list: bool) -> Any:
        if isinstance(value, list):
            return [each for each in (pruned(element, key, True) for element in value) if each is not _GONE]
        if isinstance(value, dict):
            members = {name: pruned(member, name, is_in_list) for name, member in value.items()}
            return _GONE if any(member is _GONE for member in members.values()) else members
        if isinstance(value, str) and plain_name(key) in keys and is_theirs(value.strip()):
            return _GONE if is_in_list else None
        if isinstance(value, str) and re.match(r"\s*[\[{]", value):
            with suppress(ValueError):
                inner = json.loads(value, parse_int=_Number, parse_float=_Number)
                if (left := pruned(inner, key, is_in_list)) != inner:
                    return left if left is _GONE else _written(left)
        return value

    return str(pruned(record, "", False))


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_written, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{_written(key)}:{_written(member)}" for key, member in value.items()) + "}"
    return value if isinstance(value, _Number) else json.dumps(value)
