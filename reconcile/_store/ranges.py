"""Reads a large file of JSON lines in ranges, several at once: numbering its lines would keep DuckDB to one thread."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Semaphore

from reconcile._database import workers
from reconcile._store import growth
from reconcile._store.growth import Drafted
from reconcile._store.inputs import Input, Tally, chunks, count_line_ends
from reconcile._store.reading import Window, has_separate_lines, read_part

RANGE_BYTES = 128 << 20


def is_divisible(input: Input, scratch: Path) -> bool:
    """Of a file that is here, and not inside a zip."""
    is_large = input.path.is_file() and input.path.stat().st_size > RANGE_BYTES
    return is_large and has_separate_lines(input, scratch)


def read_ranges(input: Input, size: int, scratch: Path, slots: Semaphore) -> tuple[list[Drafted], Tally] | None:
    """A part for each range, and the file's tally. None if the ranges do not read alike.

    Each range follows a copy of the file's start, from which the connector learns the spelling.
    """

    def read(folder: Path, window: Window) -> Drafted:
        try:
            return read_part(replace(input, path=folder / "range"), folder / "part", window), folder / "part"
        finally:
            spent.append(folder / "range")
            slots.release()

    futures: list[Future[Drafted]] = []
    spent: list[Path] = []  # writing over one costs half as much as writing a new one
    step = size // (size // RANGE_BYTES + 1) + 1
    tally = Tally()
    with input.path.open("rb") as file, ThreadPoolExecutor(workers()) as pool:
        start = file.read(growth.START_BYTES) + file.readline()
        at = file.seek(0)
        while at < size:
            above, folder = start if at else b"", scratch / f"range{len(futures)}"
            window = Window(count_line_ends(above) + 1, tally.count_lines + 1)
            slots.acquire()
            try:
                file.seek(at + step)
                end = min(at + step + len(file.readline()), size)
                file.seek(at)
                folder.mkdir()
                with (
                    spent.pop().replace(folder / "range").open("rb+") if spent else (folder / "range").open("wb") as out
                ):
                    out.write(above)
                    for chunk in chunks(file, end):
                        tally = tally.plus(chunk)
                        out.write(chunk)
                    out.truncate()
                futures.append(pool.submit(read, folder, window))
            except BaseException:
                slots.release()
                raise
            at = end
    drafted = [future.result() for future in futures]
    if not all(part.is_resumable and part.reader == drafted[0][0].reader for part, _ in drafted):
        return None
    fields = sorted({name for part, _ in drafted for name in part.fields})
    return [(replace(part, fields=fields, continues=no > 0), draft) for no, (part, draft) in enumerate(drafted)], tally
