"""JSON Lines and whole JSON files as documents."""

import json
import re
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import duckdb

from reconcile._database import Database, file_literal, literal
from reconcile._errors import ReconcileError
from reconcile.connectors import _limits
from reconcile.connectors._encoding import NOT_TEXT, SUBSTITUTE
from reconcile.connectors._spool import Documents, Row, bad_row, read_lines, spool
from reconcile.connectors._unpack import Unpacked

NOT_JSON = "not valid JSON"
TOO_DEEP = f"nested more than {_limits.DEPTH} levels deep"

_CUT_OFF = "the JSON is cut off"
_OPENING = re.compile(r'\{|\[\s*([{\["\]]|$)')
_GAP = re.compile(r"[\s,\ufeff]*")
_KEY = re.compile(r'[\s,]*"(?:[^"\\]|\\.)*+"\s*:\s*')
_MOST_FAULTS = 100
_LOOK_BYTES = 4 << 20
_scan = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


def parse(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def end_of(text: str, start: int) -> int | None:
    """Where the value at `start` ends, if it is whole."""
    try:
        return _scan(text, start)[1]
    except (ValueError, RecursionError):
        return None


def is_opening(line: str) -> bool:
    return _OPENING.match(line.lstrip()) is not None


def has_whole_lines(lines: list[str]) -> bool:
    """Whether one of the few lines after the first is an object."""
    return any(line[0] == "{" and end_of(line, 0) == len(line.rstrip()) for line in lines[1:4])


def layout(lines: list[str], path: Path) -> str | None:
    """`jsonl`, `json` or neither, from a file's first lines, of which any may be torn."""
    opening = lines[0].strip()
    if not is_opening(opening):
        if isinstance(parse(opening), list):
            return "json" if len(lines) == 1 else "jsonl"
        found = next((number for number, line in enumerate(lines[:10]) if line[0] in "{[" and is_opening(line)), None)
        return None if found is None else layout(lines[found:], path)
    if len(lines) == 1 and len(opening) > 1 << 18:
        return "jsonl" if opening[0] == "{" and _has_second_line(path) else "json"
    if (end := end_of(opening, 0)) is None:
        return "jsonl" if opening[0] == "{" and has_whole_lines(lines) and not opening.endswith("[") else "json"
    if end < len(opening):
        return "json" if len(lines) == 1 or opening[end] == "," or opening[0] == "[" else "jsonl"
    return "json" if opening[0] == "[" and (len(lines) == 1 or re.match(r"\[\s*[{\]]", opening)) else "jsonl"


def _has_second_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.readline(_limits.USUAL_BYTES)
        return file.read(1) == b"{"


def first_lines(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        for line in islice(iter(lambda: file.readline(_LOOK_BYTES), b""), 100):
            yield from [parse(line)] if len(line) < _LOOK_BYTES else _begun(line)
            if file.tell() >= _LOOK_BYTES // 4:
                return


def first_values(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        return _begun(file.read(_LOOK_BYTES))


def _begun(start: bytes) -> Iterator[Any]:
    """The values at the start of a file. Of one that is too large to parse for a mere look, its beginning."""
    text = start.decode(errors="replace")
    if found := re.search(r'(?m)^[ \t]*(\[\s*(?=[{\["\]])|(?=\{))', text):
        at = found.end()
        while end := end_of(text, at):
            yield parse(text[at:end])
            at = _after_gap(text, end)
        if at == found.end():
            yield parse(_mended(text, at, depth=8, keeps_torn=True)[0])


def line_documents(file: Unpacked) -> Documents:
    return Documents(f"""
        select line, null::integer as item, document,
            case
                when json_valid(document) then null
                when contains(document, {literal(SUBSTITUTE)}) then {literal(NOT_TEXT)}
                else '{NOT_JSON}'
            end as problem
        from (select line, text as document from {read_lines(file)})
        where regexp_matches(document, '\\S')
    """)


def whole_documents(file: Unpacked, db: Database, *, is_array: bool) -> Documents:
    size = file.path.stat().st_size + 1
    if not is_array:
        _limits.longest_line(file.path, file.name)
    ways = [("unstructured", min(max(size, 1 << 20), _limits.VALUE_BYTES))]
    if size > 4 * _limits.USUAL_BYTES:  # first as a stream, without holding the file in memory
        ways.insert(0, ("array" if is_array else "unstructured", _limits.USUAL_BYTES))
    for way, largest in ways:
        values = "json" if way == "array" else "unnest(case when json ^@ '[' then json->'$[*]' else [json] end)"
        try:
            db.execute(f"""
                create or replace table _documents as
                select {values} as document
                from read_json_objects(
                    {file_literal(file.path)}, format = '{way}', compression = 'uncompressed',
                    maximum_object_size = {largest}, hive_partitioning = false
                )
            """)
        except duckdb.InvalidInputException:
            continue
        return Documents("""
            select null::bigint as line, (rowid + 1)::integer as item, document::varchar as document,
                null::varchar as problem
            from _documents
        """)
    if size > _limits.VALUE_BYTES:
        problem = f"is not valid JSON, or has one value of more than {_limits.size(_limits.VALUE_BYTES)}"
        raise ReconcileError(file.name, problem, "Export it again, with one record a line.")
    return checked(spool(_salvaged(file.path.read_text(encoding="utf-8")), file.scratch / "salvaged"))


def checked(documents: Documents) -> Documents:
    """Python takes a few things for JSON that DuckDB does not, such as half of a surrogate pair."""
    problem = f"coalesce(problem, case when not json_valid(document) then '{NOT_JSON}' end)"
    return Documents(f"select * replace ({problem} as problem) from ({documents.query})", documents.excluded)


def _salvaged(text: str) -> Iterator[Row]:
    """What is whole in JSON that is cut off or damaged. After a fault, the next value indented alike is read."""
    items, faults = count(1), count(1)
    at, is_in_array, is_first, line, counted = 0, False, True, 1, 0
    while (at := _after_gap(text, at)) < len(text):
        if text[at] == ("]" if is_in_array else "[") and (is_in_array or _OPENING.match(text, at, at + 200)):
            at, is_in_array, is_first = at + 1, not is_in_array, False
            continue
        if (is_in_array or text[at] == "{") and (end := end_of(text, at)):
            yield Row(None, next(items), text[at:end])
            at, is_first = end, False
            continue
        line, counted = line + text.count("\n", counted, at), at
        line_end = text.find("\n", at) % (len(text) + 1)
        if not is_in_array and not re.search(r'[{}\[\]"\0-\x08\x1a]', text[at:line_end]):
            yield Row(line, None, "", excluded="a line without JSON")
            at = line_end
            continue
        fault = _fault(text, at)
        if fault == _CUT_OFF and is_first:  # a wrapper, such as {"data": [...
            whole, torn_at = _mended(text, at, depth=4, keeps_torn=False)
            if re.search(r"\[\s*\{", whole):
                yield Row(None, next(items), whole)
                at, line = torn_at, line + text.count("\n", at, torn_at)
        indent = text[text.rfind("\n", 0, at) + 1 : at]
        alike = re.compile(rf"\n{indent}(?=\{{)" if not indent.strip() else r"\n(?=[{\[])")
        found = alike.search(text, at) if fault != _CUT_OFF and next(faults) < _MOST_FAULTS else None
        if found is None:
            yield bad_row(line, None, text[at:], f"{fault} from here on" if fault == NOT_JSON else fault)
            return
        yield bad_row(line, None, text[at : found.end()], fault)
        at, is_first = found.end(), False
    if is_in_array:
        yield Row(text.rstrip().count("\n") + 1, None, "", _CUT_OFF)


def _fault(text: str, at: int) -> str:
    try:
        _scan(text, at)
    except RecursionError:
        return TOO_DEEP
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or re.fullmatch(r"[\s\w.+\\-]*", text[error.pos : error.pos + 1000]):
            return _CUT_OFF
    return NOT_JSON


def _mended(text: str, at: int, *, depth: int, keeps_torn: bool) -> tuple[str, int]:
    """A torn object or array, closed after its last whole member, and where the rest begins."""
    closer = {"{": "}", "[": "]"}.get(text[at : at + 1])
    if closer is None or depth == 0:
        return "null", at
    whole_end = at + 1
    while True:
        key = _KEY.match(text, whole_end) if closer == "}" else None
        start = key.end() if key else _after_gap(text, whole_end)
        end = end_of(text, start) if key or closer == "]" else None
        if end is None or end == len(text):
            break
        whole_end = end
    if text[start : start + 1] in ("{", "[") and (key or (keeps_torn and closer == "]")):
        inner, torn_at = _mended(text, start, depth=depth - 1, keeps_torn=keeps_torn)
        return text[at:start] + inner + closer, torn_at
    return text[at:whole_end] + closer, start


def _after_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at
