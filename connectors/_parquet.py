"""Parquet rows as documents."""

import re

import duckdb

from reconcile._database import Database, identifier, literal, read_parquet
from reconcile._errors import ReconcileError
from reconcile.connectors._unpack import Unpacked

_NAME_OR_FLOAT = re.compile(r'("[^"]*")|\bFLOAT\b(?! )')
_TEXT = r"[\P{Cc}\t\n\r]*"


def documents(file: Unpacked, db: Database) -> str:
    table = read_parquet([file.path])
    try:
        columns = db.execute(f"describe from {table}").fetchall()
    except duckdb.Error as error:
        raise ReconcileError(file.name, "is not a whole Parquet file", "Export or copy it again.") from error
    pairs = ", ".join(f"{literal(name)}, {_as_written(identifier(name), kind)}" for name, kind, *_ in columns)
    return f"""
        select null::bigint as line, (row_number() over ())::integer as item,
            json_object({pairs})::varchar as document, null::varchar as problem
        from {table}
    """


def _as_written(column: str, kind: str) -> str:
    # As a JSON number, a decimal would later be read through a float.
    if kind.startswith("DECIMAL"):
        return f"{column}::varchar"
    # Impala and older writers leave text unmarked, and a queue's dump holds its JSON as bytes.
    if kind == "BLOB":
        text = f"try(decode({column}))"
        return f"if(regexp_full_match({text}, {literal(_TEXT)}), {text}, {column}::varchar)"
    # A whole number this long has lost digits, and is known by its exponent, as a spreadsheet's is.
    if kind == "DOUBLE":
        is_rounded = f"isfinite({column}) and abs({column}) >= {2**53}"
        return f"if({is_rounded}, to_json(printf('%.16E', {column})), to_json({column}))"
    # A 32-bit 19.99 widens to 19.989999771118164, unless it goes by its text.
    text, wide = _with_floats_as("VARCHAR", kind), _with_floats_as("DOUBLE", kind)
    return column if wide == kind else f"{column}::{text}::{wide}"


def _with_floats_as(other: str, kind: str) -> str:
    return _NAME_OR_FLOAT.sub(lambda found: found[1] or other, kind)
