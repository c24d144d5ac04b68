"""How large and how deep an input may be. docs/files.md states these."""

import os
from pathlib import Path

from reconcile._errors import ReconcileError

VALUE_BYTES = 1 << 30
"""One line, or one JSON value that is not an array."""
USUAL_BYTES = 32 << 20
"""One CSV cell. It is also what readers allow for a JSON value, until a file proves to need more."""
DEPTH = 500
LAYERS = 3
SHEET_CELLS = 100_000_000
_STEP = 1 << 20
_UNPACKED_BYTES = 64 << 30
_RATIO, _RATIO_FROM_BYTES = 500, 512 << 20
_LINES_PER_BYTE, _LINES_FROM = 5, 2_000_000


def size(count_bytes: int) -> str:
    return f"{count_bytes >> 30} GiB" if count_bytes >> 30 else f"{count_bytes >> 20} MiB"


def check_unpacked(name: str, packed_bytes: int, unpacked_bytes: int, count_lines: int = 0) -> None:
    if unpacked_bytes > _UNPACKED_BYTES:
        raise ReconcileError(name, f"unpacks to more than {size(_UNPACKED_BYTES)}", "Unpack it yourself, or split it.")
    if unpacked_bytes > max(_RATIO_FROM_BYTES, _RATIO * packed_bytes):
        problem = f"unpacks to more than {size(_RATIO_FROM_BYTES)} and {_RATIO} times its own size"
        raise ReconcileError(name, problem, "If it is a real export, unpack it yourself.")
    # Reading costs by the line, and only lines that say nothing new pack so small.
    if count_lines > max(_LINES_FROM, _LINES_PER_BYTE * packed_bytes):
        problem = f"unpacks to more than {_LINES_FROM:,} lines, and {_LINES_PER_BYTE} for each of its bytes"
        raise ReconcileError(name, problem, "If it is a real export, unpack it yourself.")


def longest_line(path: Path, name: str) -> int:
    """At least the length of the longest line, in bytes. Refuses a file with one past the limit.

    DuckDB silently drops a last line that is longer than it was told. A look at every mebibyte finds any long line.
    """
    size_bytes, longest = path.stat().st_size, 0
    with path.open("rb") as file:
        while (start := file.seek(_STEP, os.SEEK_CUR)) < size_bytes:
            while (chunk := file.readline(_STEP)) and not chunk.endswith(b"\n"):
                if file.tell() - start >= VALUE_BYTES:
                    file.seek(0)
                    line = 1 + sum(file.read(min(_STEP, start - at)).count(b"\n") for at in range(0, start, _STEP))
                    problem = f"is longer than {size(VALUE_BYTES)}"
                    raise ReconcileError(f"{name}, line {line}", problem, "Export it with one record a line.")
            longest = max(longest, file.tell() - start)
    return min(longest + 2 * _STEP, size_bytes)
