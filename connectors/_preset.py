"""The one reader behind the presets: formats that are declared, and not programmed."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any, ClassVar

import duckdb

from reconcile._database import identifier, literal, pointer
from reconcile.connectors._base import Connector, bundled_sql
from reconcile.connectors._file import File
from reconcile.connectors._json import parse

_FIELD = re.compile(r"`([^`]+)`")
_SIGN_LINES = 200


class Preset(Connector):
    """A record format, declared by where its rows are and what they mean.

    Expressions are DuckDB's SQL, in which `a.b|c` in backquotes is the text of the row's field `a.b`, or else of `c`.
    """

    signs: ClassVar[tuple[Mapping[str, str], ...]] = ()
    """Field = regular expression. A file is recognised if an early row, or a wrapper of it, fits all of one sign."""

    pattern: ClassVar[str | None] = None
    """For plain text: a regular expression whose named groups are the fields of a line."""

    rows: ClassVar[tuple[str, ...]] = ()
    """The wrappers to take off, outermost first, each where it is present: `key`, `key[]` or `key.*[]`."""

    fields: ClassVar[Mapping[str, str]] = {}
    """Name = expression, in order. Later expressions can use each, and the record gains it unless it starts with _."""

    columns: ClassVar[Mapping[str, str]] = {}
    """Our column = expression."""

    excluded: ClassVar[Mapping[str, str]] = {}
    """Reason = condition. The first that holds says why a row does not count."""

    problems: ClassVar[Mapping[str, str]] = {}
    """Problem = condition. The first that holds sets a row aside."""

    _has_more: ClassVar[str] = "false"  # on a whole document: it is a page, newest first, and not the last
    _envelopes: ClassVar[Mapping[str, str]] = {}  # wrapper = the key under which a row keeps what was around it

    def recognises(self, file: File) -> bool:
        for row in self._first_rows(file):
            for layer in _layers(row, self.rows):
                values = {_bare(key): value for key, value in layer.items()}
                if any(all(_fits(values, *each) for each in sign.items()) for sign in self.signs):
                    return True
        return False

    def read(self, file: File) -> duckdb.DuckDBPyRelation:
        file._page([wrapper.removesuffix("[]") for wrapper in self.rows if wrapper.endswith("[]")])
        file.sql(f"{bundled_sql('presets')}; create or replace table _preset_rows as {self._unwrapped()}")
        keys = file.sql("select distinct unnest(json_keys(record)) from _preset_rows where problem is null").fetchall()
        cells = _Cells(sorted(key for (key,) in keys))
        rows = "_cells"
        for name, expression in self.fields.items():
            rows = f"(select *, {cells.compile(expression)} as {identifier(name)} from {rows})"
        added = _object({name: identifier(name) for name in self.fields if not name.startswith("_")})
        given = cells.compile(_object({**self.columns, "has_more": "nullif(is_cut, false)"}))
        excluded, problem = (cells.compile(_first_reason(each)) for each in (self.excluded, self.problems))
        # Windows sort the values alone, and the whole rows rejoin them afterwards.
        return file.sql(f"""
            with _places as (
                select
                    rowid as row_id, line, problem,
                    row_number() over (order by line, item, path) as row_no,
                    case
                        when bool_or(path <> []) over (partition by line)
                            then row_number() over (partition by line order by item, path)
                        else item
                    end::integer as item
                from _preset_rows
            ),
            _whole as (
                select row_no, record, is_cut, timestamp '{file.modified:%Y-%m-%d %H:%M:%S}' as modified_at
                from _preset_rows
                join (select row_id, row_no from _places) on row_id = _preset_rows.rowid
                where problem is null
            ),
            _cells as ({cells.beside("_whole", "record")}),
            _read as (
                select
                    row_no, {problem} as problem, json_strip_nulls({added})::varchar as added,
                    {given}::varchar as given, {excluded} as excluded
                from {rows}
            )
            select
                _places.line, _places.item, coalesce(_places.problem, _read.problem) as problem, given, excluded,
                case when added <> '{{}}' then json_merge_patch(record, added)::varchar else record end as record
            from _preset_rows
            join _places on row_id = _preset_rows.rowid
            left join _read using (row_no)
            order by row_no, given
        """)

    def _first_rows(self, file: File) -> list[Any]:
        if self.pattern is None:
            return file._sample
        lines = file.head.decode(errors="replace").splitlines()[:_SIGN_LINES]
        return [found.groupdict() for line in lines if (found := re.search(self.pattern, line))]

    def _documents(self) -> str:
        if self.pattern is None:
            return "documents"
        pattern, names = literal(self.pattern), list(map(literal, re.compile(self.pattern).groupindex))
        return f"""(
            select
                line, null::integer as item,
                case when not regexp_matches(text, {pattern}) then 'not a line of this format' end as problem,
                case
                    when problem is null then to_json(regexp_extract(text, {pattern}, [{", ".join(names)}]))::varchar
                    else text
                end as document
            from lines
            where regexp_matches(text, '\\S')
        )"""

    def _unwrapped(self) -> str:
        """One row is one row of the format, or one document that cannot be read."""
        page = _Cells([])
        has_more = page.compile(self._has_more)
        rows = f"""(
            select line, item, problem, document as record, []::bigint[] as path, ({has_more}) is true as is_cut,
                case when problem is null then log_around(document) end as log
            from ({page.beside(self._documents(), "case when problem is null then document end")})
        )"""
        for wrapper in ("[]", *self.rows):
            rows = self._open(rows, wrapper)
        return f"""
            select
                line, item, path, is_cut,
                coalesce(problem, case when not is_object(record) then 'not a JSON object' end) as problem,
                case
                    when log is null or not is_object(record) then record
                    else json_merge_patch(record, json_object('log', log::json))::varchar
                end as record
            from {rows}
        """

    def _open(self, rows: str, wrapper: str) -> str:
        keys, is_list, is_map = _parse_wrapper(wrapper)
        inside = f"text_at(record, {pointer(*keys)})" if keys else "record"
        rows = f"(select *, case when problem is null then {inside} end as inside from {rows})"
        if not is_list:
            inside = "inside"
            if key := self._envelopes.get(wrapper):
                around = f"json_merge_patch(record, json_object({literal(keys[0])}, null))"
                inside = f"json_merge_patch(inside, json_object({literal(key)}, {around}))::varchar"
            return f"""(
                select * exclude (inside)
                    replace (case when is_json(inside, '{{') then {inside} else record end as record)
                from {rows}
            )"""
        opening, elements = ("{", "$.*[*]") if is_map else ("[", "$[*]")
        return f"""(
            select
                line, item, problem, log, record,
                case when is_list then list_append(path, position) else path end as path,
                is_cut and position = count_records as is_cut
            from (
                select line, item, problem, log, path, is_cut, is_list, len(records) as count_records,
                    generate_subscripts(records, 1) as position, unnest(records) as record
                from (
                    select *, is_json(inside, '{opening}') as is_list,
                        case when is_list then json_extract(inside, '{elements}')::varchar[] else [record] end
                            as records
                    from {rows}
                )
            )
        )"""


class _Cells:
    """The fields that expressions ask for, all taken from a row in one parse."""

    def __init__(self, keys: list[str]) -> None:
        self._keys = keys
        self._names: dict[tuple[str, ...], str] = {}  # the pointers to try = the column with the first text found

    def compile(self, expression: str) -> str:
        return _FIELD.sub(lambda found: self._name(found[1]), expression)

    def beside(self, rows: str, document: str) -> str:
        """Each is a column of its own, so that a window carries only those that are still needed."""
        pointers = list(dict.fromkeys(chain(*self._names)))
        texts = f"json_extract_string({document}, [{', '.join(pointers)}])" if pointers else "[]::varchar[]"
        columns = ["* exclude (cells)"]
        for tried, name in self._names.items():
            cells = ", ".join(f"cells[{pointers.index(each) + 1}]" for each in tried)
            columns.append(f"coalesce({cells or 'cells[0]'}) as {name}")  # a constant null would lose its type
        filled = f"[case when trim(text) <> '' then text end for text in {texts}]"
        return f"select {', '.join(columns)} from (select *, {filled} as cells from {rows})"

    def _name(self, fields: str) -> str:
        pointers = []
        for first, *rest in (field.split(".") for field in fields.split("|")):
            spellings = [key for key in self._keys if _bare(key) == _bare(first)] if self._keys else [first]
            pointers += [pointer(key, *rest) for key in sorted(spellings, key=lambda key: key != first)]
        return self._names.setdefault(tuple(pointers), f"_cell_{len(self._names)}")


@lru_cache(4096)
def _bare(key: str) -> str:
    """`MessageId`, `message_id` and `Message ID` are one field."""
    return re.sub(r"[\W_]", "", key.lower())


def _object(members: Mapping[str, str]) -> str:
    return f"json_object({', '.join(f'{literal(name)}, {value}' for name, value in members.items())})"


def _first_reason(reasons: Mapping[str, str]) -> str:
    cases = " ".join(f"when {condition} then {literal(reason)}" for reason, condition in reasons.items())
    return f"case {cases} end" if cases else "null::varchar"


def _parse_wrapper(wrapper: str) -> tuple[list[str], bool, bool]:
    """Its keys, whether it holds many rows, and whether they are in the lists of an object."""
    path = wrapper.removesuffix("[]")
    return [key for key in path.split(".") if key not in ("", "*")], path != wrapper, path.endswith("*")


def _layers(value: Any, wrappers: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    """A document, and what is left of it as each wrapper comes off."""
    if isinstance(value, dict):
        yield value
    for wrapper in ("[]", *wrappers):
        keys, is_list, is_map = _parse_wrapper(wrapper)
        inside = _at(value, keys)
        inside = parse(inside) if isinstance(inside, str) else inside
        if is_map:
            inside = next(filter(None, inside.values()), None) if isinstance(inside, dict) else None
        if is_list:
            inside = inside[0] if isinstance(inside, list) and inside else None
        if isinstance(inside, dict):
            yield (value := inside)


def _at(value: Any, keys: list[str]) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _fits(values: dict[str, Any], fields: str, pattern: str) -> bool:
    """Whether one of `fields` is there and starts with `pattern`. A list or an object is `[...]` or `{...}`."""
    for first, *rest in (field.split(".") for field in fields.split("|")):
        value = _at(values, [_bare(first), *rest])
        if isinstance(value, list | dict) and value:
            value = "[...]" if isinstance(value, list) else "{...}"
        if value is not None and re.match(pattern, value if isinstance(value, str) else json.dumps(value)):
            return True
    return False
