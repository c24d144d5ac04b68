"""Reads many small files of JSON as one. Planning a trace connector's query takes as long as reading 10 MB."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from tempfile import mkdtemp

from reconcile._database import Database, read_parquet
from reconcile._disk import sha256
from reconcile._errors import ReconcileError
from reconcile._store.growth import Drafted
from reconcile._store.inputs import Input, count_line_ends
from reconcile._store.reading import check_encoding, has_separate_lines, is_plain, read_part, workspace, write_rows
from reconcile.connectors import File, _registry
from reconcile.connectors._base import SpanQuery

SMALL_BYTES = 4 << 20


@dataclass(frozen=True)
class _Member:
    input: Input
    content: Path
    """Unpacked, and ending in a line break."""
    count_lines: int
    is_one_value: bool
    """Alone, it would be read as a JSON value, which has an item and no line."""
    is_resumable: bool


def read_joined(inputs: list[Input], scratch: Path) -> dict[str, Drafted]:
    """By name, the parts that reading each file of one source alone would give. An untidy file is left to that."""
    alike: dict[tuple[str, str], list[_Member]] = defaultdict(list)
    with workspace(None, scratch) as db:
        for input in inputs:
            with suppress(ReconcileError, UnicodeDecodeError):
                if found := _member(input, db, Path(mkdtemp(dir=scratch))):
                    alike[found[0]].append(found[1])
    drafted: dict[str, Drafted] = {}
    for (format, _), members in alike.items():
        if len(members) > 1:
            with suppress(ReconcileError):
                drafted |= _read(members, format, Path(mkdtemp(dir=scratch)))
    return drafted


def _member(input: Input, db: Database, folder: Path) -> tuple[tuple[str, str], _Member] | None:
    """It, and what it must have in common with those that it joins."""
    check_encoding(input)
    file = File(input.path, input.name, db, folder, options=input.source.options)
    if file._unpacked.problems or file.path.stat().st_size > SMALL_BYTES:
        return None
    text = file.path.read_bytes().removesuffix(b"\n") + b"\n"
    count_lines = count_line_ends(text)
    if not text.startswith(b"{") or any(mark in text for mark in (b"\r", b"\0", b"\1")):
        return None
    if file._layout not in ("jsonl", "json" if count_lines == 1 else None) or file._logged:
        return None
    format = input.source.format or _registry.detect(file, input.source.role, input.place)
    if not isinstance(connector := _registry.load(format, input.place), SpanQuery):
        return None
    text.decode()  # stray bytes would make the whole be decoded another way
    (folder / "content").write_bytes(text)
    is_one_value = file._layout == "json"
    is_resumable = not is_one_value and is_plain(input, file)
    return (format, connector._query(file)), _Member(input, folder / "content", count_lines, is_one_value, is_resumable)


def _read(members: list[_Member], format: str, folder: Path) -> Iterator[tuple[str, Drafted]]:
    first = members[0].input
    whole = replace(first, source=replace(first.source, format=format), path=folder / "joined")
    with whole.path.open("wb") as out:
        out.writelines(member.content.read_bytes() for member in members)
    if not has_separate_lines(whole, folder) or not (part := read_part(whole, folder / "rows")).is_resumable:
        return
    with workspace(folder / "rows", folder) as db:
        db.execute(f"create table joined as from {read_parquet([folder / 'rows'])}")
        bad_lines = [line for (line,) in db.execute("select line from joined where problem is not null").fetchall()]
        for member, end in zip(members, accumulate(member.count_lines for member in members), strict=True):
            before, input, draft = end - member.count_lines, member.input, member.content.with_name("part")
            if any(before < line <= end for line in bad_lines):
                continue
            place = "null::bigint as line, 1 as item" if member.is_one_value else f"line - {before} as line"
            rows = f"select * replace ({place}) from (from joined where line between {before + 1} and {end})"
            own = replace(part, file=input.name, fingerprint=input.fingerprint, modified_ns=input.modified_ns)
            own = replace(own, count_rows=write_rows(db, rows, draft), is_resumable=member.is_resumable)
            yield input.name, (replace(own, sha256=sha256(draft)), draft)
