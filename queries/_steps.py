"""The SQL files, and which of them may run side by side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import duckdb

from reconcile._database import Database

_CONDITION = re.compile(r"^-- Only if any: (.+(?:\n--  .+)*)", re.MULTILINE)
_DEFINED = re.compile(r"create (?:or replace )?(?:view|macro) (\w+)([^;]*)")
_WRITTEN = re.compile(
    r"(?:create (?:or replace )?(?:table|view|macro)|insert into|update|delete from|drop table) (\w+)"
)


@dataclass(frozen=True)
class Statement:
    parsed: duckdb.Statement
    condition: str | None
    """Without a row of this query the statement would change nothing, and planning it costs more than asking."""


@cache
def text_of(step: str) -> str:
    return files(__package__).joinpath(f"{step}.sql").read_text(encoding="utf-8")


@cache
def statements_of(step: str) -> list[Statement]:
    """Parsed once for all the audits of a notebook: on a small month, parsing is a tenth of the work."""
    with _parser().cursor() as parser:
        return [
            Statement(each, found[1].replace("\n--", "") if (found := _CONDITION.search(each.query)) else None)
            for each in parser.extract_statements(text_of(step))
        ]


@cache
def prerequisites(steps: Sequence[str]) -> list[set[int]]:
    """For each step, the earlier ones that write what it names, or that name what it writes."""
    definitions: dict[str, set[str]] = {}
    named, written = [], []
    for step in steps:
        code = re.sub(r"(?m)^-- Only if any:|^--  |--.*|'(?:[^']|'')*'", " ", text_of(step))
        for name, body in _DEFINED.findall(code):
            definitions.setdefault(name, set()).update(re.findall(r"\w+", body))
        names = set(re.findall(r"\w+", code))
        while more := set().union(*(definitions.get(name, ()) for name in names)) - names:
            names |= more
        named.append(names)
        written.append(set(_WRITTEN.findall(code)))
    return [
        {earlier for earlier in range(number) if written[earlier] & named[number] or written[number] & named[earlier]}
        for number in range(len(steps))
    ]


@cache
def _parser() -> Database:
    return duckdb.connect()
