"""Takes what a forgotten customer asked for out of a message that also serves others, lest it be reported missing."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any

from reconcile._config import Config
from reconcile._schema import plain_name

_GONE = object()
_Position = tuple[int, ...]
"""An index for each `[]` of a route such as `orders[].skus[]`."""


class _Number(str):
    """As it was written: 19.90 must not become 19.9."""


def asking_keys(config: Config) -> set[str]:
    """The names under which the values of `expects` stand: each step of a path, or a column's name with dots."""
    return _keys([field for tool in config.tools.values() for field in tool.expects.values()])


def _keys(fields: list[str]) -> set[str]:
    return {plain_name(name.replace("[]", "")) for field in fields for name in (field, field.rpartition(".")[2])}


def lists_in_step(config: Config) -> list[set[str]]:
    """The routes of the lists that a tool reads side by side, at each depth."""
    groups = defaultdict[tuple[str, int], set[str]](set)
    for tool in config.tools.values():
        walked = [field for name, field in tool.expects.items() if "[]" not in name]
        for field in [*walked, *tool.worth.values()]:
            for depth, found in enumerate(re.finditer(r"\[\]", field)):
                groups[tool.name, depth].add(plain_name(field[: found.end()]).replace("].[", "]["))
    return [group for group in groups.values() if len(group) > 1]


def without_asks(
    record: str, keys: Collection[str], is_theirs: Callable[[str], bool], in_step: Collection[set[str]] = ()
) -> str:
    """The list element that holds such a value goes, with those in step. Outside a list, the value becomes null."""
    gone = set[tuple[str, _Position]]()

    def pruned(value: Any, key: str, route: str, at: _Position) -> Any:
        if (route, at) in gone:
            return _GONE
        if key in keys and isinstance(value, str | list | dict) and is_theirs(_as_read(value)):
            return _GONE if at else None
        if isinstance(value, list):
            elements = [pruned(each, key, f"{route}[]", (*at, index)) for index, each in enumerate(value)]
            gone.update((f"{route}[]", (*at, index)) for index, each in enumerate(elements) if each is _GONE)
            return [each for each in elements if each is not _GONE]
        if (inner := _held_in(value)) is not None:
            left = pruned(inner, key, route, at)
            return value if left == inner else left if left is _GONE or left is None else _written(left)
        if (f"{route}[]", (*at, 0)) in gone:  # a lone value is read as a list of one
            return None
        if isinstance(value, dict):
            members = {
                name: pruned(member, plain_name(name), f"{route}.{plain_name(name)}".removeprefix("."), at)
                for name, member in value.items()
            }
            return _GONE if any(member is _GONE for member in members.values()) else members
        return value

    while True:
        left = str(pruned(record, "", "", ()))
        beside = {(other, at) for route, at in gone for group in in_step if route in group for other in group}
        if beside <= gone:
            return left
        gone |= beside


def customer_keys(config: Config) -> set[str]:
    """The names under which `customer` stands in an effect, and in the calls and messages that are matched to it."""
    columns = {source.name: source.columns.get("customer", "customer") for source in config.having("effects")}
    fields = list(columns.values())
    for tool in config.tools.values():
        for name, field in tool.match.items():
            if _keys([field]) & _keys([columns.get(tool.effects or "", "")]):
                fields += [name, tool.expects.get(name, name)]
    return _keys(fields)


def with_alias(row: str, keys: Collection[str], is_theirs: Callable[[str], bool], alias: str) -> str:
    """Only whole values under those keys are replaced, so that an amount of the same digits is safe."""

    def renamed(value: Any, key: str) -> Any:
        if isinstance(value, list):
            return [renamed(each, key) for each in value]
        if isinstance(value, dict):
            return {name: renamed(member, plain_name(name)) for name, member in value.items()}
        if (inner := _held_in(value)) is not None:
            return value if (left := renamed(inner, key)) == inner else _written(left)
        return alias if isinstance(value, str) and key in keys and is_theirs(value) else value

    return str(renamed(row, ""))


def _held_in(value: Any) -> Any:
    """The JSON list or object in a string, if it has one."""
    if isinstance(value, str) and re.match(r"\s*[\[{]", value):
        with suppress(ValueError):
            return json.loads(value, parse_int=_Number, parse_float=_Number)
    return None


def _as_read(value: Any) -> str:
    """The text that the queries see."""
    return value.strip() if isinstance(value, str) else _written(value, is_ascii=False)


def _written(value: Any, *, is_ascii: bool = True) -> str:
    written = partial(_written, is_ascii=is_ascii)
    if isinstance(value, list):
        return f"[{','.join(map(written, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{written(key)}:{written(member)}" for key, member in value.items()) + "}"
    return value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=is_ascii)
