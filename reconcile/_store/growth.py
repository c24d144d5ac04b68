"""Reads a file that has grown from where it stopped.

The connector gets a short file: the real one's start, from which it learns the header and the layout, then the last
few rows that are stored, then the rest. Those rows must come out as they are stored, or the file is read whole.
"""

import os
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from reconcile._database import Database, read_parquet
from reconcile._disk import sha256
from reconcile._store.inputs import Input, Tally, chunks, size_in
from reconcile._store.manifest import Part
from reconcile._store.reading import Window, read_part, workspace, write_rows

START_BYTES = 1 << 20
"""As much as any connector looks at to tell what a file is."""
PART_ROWS = 10_000
"""New rows join the last part until it has this many. Each time, that part is written and indexed again."""
_SEAM_LINES = 8
_STEP_BYTES = 1 << 16
_LONGEST_ROW_LINES = 1000

Drafted = tuple[Part, Path | None]
"""A part, and its file if the store lacks it."""


def resume(input: Input, prefix: Tally, earlier: list[Part], paths: list[Path], scratch: Path) -> list[Drafted] | None:
    """The parts of the whole file, given those of its `prefix` and their `paths`. None if it must be read whole."""
    with input.path.open("rb") as file:
        start_lines = file.read(START_BYTES).count(b"\n") + 1
    stored = read_parquet(paths[-2:])
    count_starting = 1 + sum(total <= start_lines for total in accumulate(part.count_rows for part in earlier))
    with workspace(paths[-1], scratch) as db:
        seam = [
            line
            for (line,) in db.execute(f"""
                select distinct line from {stored} where problem is null and line <= {prefix.count_lines}
                order by line desc limit {_SEAM_LINES}
            """).fetchall()
        ]
        # The start ends where a row begins, which in a CSV file is not on every line.
        [(cut,)] = db.execute(f"""
            select coalesce(min(line), {start_lines + 1}) from {read_parquet(paths[:count_starting])}
            where problem is null and line between {start_lines + 1} and {start_lines + _LONGEST_ROW_LINES}
        """).fetchall()
    if len(seam) < 2 or seam[-1] <= cut:
        return None
    spliced, draft = scratch / "spliced", scratch / "spliced.parquet"
    _splice(input, cut, _offset_of(seam[-1], input.path, prefix), spliced)
    part = read_part(replace(input, path=spliced), draft, Window(cut, seam[-1]))
    if not part.is_resumable or part.reader != earlier[-1].reader:
        return None
    rows = f"from {read_parquet([draft])}"
    with workspace(spliced, scratch) as db:
        [(first_lost, first_changed)] = db.execute(f"""
            with old as (from {stored} where line >= {seam[-1]}), new as ({rows}),
                lost as (from old except all from new),
                gained as (from new where line <= (select max(line) from old) except all from old)
            select
                (select min(line) from lost where problem is null),
                least((select min(line) from lost), (select min(line) from gained), (select max(line) + 1 from old))
        """).fetchall()
        if first_lost is not None and first_lost < seam[0]:  # the last row may have been torn
            return None
        drafted = _joined(db, earlier, paths, rows, first_changed, scratch)
    part = replace(part, fields=sorted({*earlier[-1].fields, *part.fields}))
    return [
        (replace(part, count_rows=each.count_rows, sha256=each.sha256, continues=number > 0), draft)
        for number, (each, draft) in enumerate(drafted)
    ]


def _offset_of(line: int, path: Path, prefix: Tally) -> int:
    """Counted back from the end of the prefix, so that what comes before is not read."""
    count_back, start = prefix.count_lines - line + 2, prefix.size
    with path.open("rb") as file:
        while start:
            end, start = start, file.seek(max(start - _STEP_BYTES, 0))
            before, *lines = file.read(end - start).rsplit(b"\n", count_back)
            if not (count_back := count_back - len(lines)):
                return start + len(before) + 1
    return 0


def _splice(input: Input, cut: int, seam_offset: int, spliced: Path) -> None:
    with input.path.open("rb") as file, spliced.open("wb") as out:
        out.writelines(file.readline() for _ in range(cut - 1))
        file.seek(seam_offset)
        out.writelines(chunks(file, size_in(input.fingerprint)))
    os.utime(spliced, ns=(input.modified_ns, input.modified_ns))


def _joined(db: Database, earlier: list[Part], paths: list[Path], rows: str, line: int, scratch: Path) -> list[Drafted]:
    """The stored rows before `line`, and the new ones from there on. A full part stays as it is if it can."""

    def written(query: str) -> Drafted:
        draft = scratch / f"joined{len(drafted)}.parquet"
        count_rows = write_rows(db, query, draft)
        return replace(earlier[-1], count_rows=count_rows, sha256=sha256(draft)), draft

    drafted: list[Drafted] = [(part, None) for part in earlier[:-2]]
    last = [f"from ({rows}) where line >= {line}"]
    for number in range(len(drafted), len(earlier)):
        stored = f"from {read_parquet([paths[number]])}"
        if number == len(earlier) - 1 and earlier[number].count_rows < PART_ROWS:
            last.insert(0, f"{stored} where line < {line}")
        elif db.execute(f"{stored} where line >= {line} limit 1").fetchall():
            drafted.append(written(f"{stored} where line < {line}"))
        else:
            drafted.append((earlier[number], None))
    tail = written(" union all ".join(last))
    return [*drafted, tail] if tail[0].count_rows else drafted
