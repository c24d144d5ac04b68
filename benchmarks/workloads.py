"""The evidence that speed.py runs on. Each function fills a folder."""

import gzip
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

_GROWING = ("traces.jsonl", "stream.jsonl", "deliveries.csv", "mail.csv")
_NAMES = (b"ORD-", b"req_", b'"ch_', b"msg_", b"evt_", b"billing-", b"digest-", b"@example", b'"traceId":"')
_TRACED_IDS = re.compile(rb'(messaging\.message\.id","value":\{"stringValue":"\d+-)')
_LISTED_IDS = re.compile(rb"\b(\d{13}-)")
_TRACED_INSTANCES = re.compile(rb'instance\.id","value":\{"stringValue":"[0-9a-f]{8}-')
_LISTED_INSTANCES = re.compile(rb",[0-9a-f]{8}-")


def month(folder: Path, requests: int) -> None:
    _simulate(folder, requests, "2026-08-01", prompt_bytes=1500)


def months(folder: Path, requests: int, count: int) -> None:
    """They end with August, and have `requests` each."""
    year, month = divmod(2026 * 12 + 8 - count, 12)
    _simulate(folder, requests * count, f"{year}-{month + 1:02}-01", prompt_bytes=0)


def _simulate(folder: Path, requests: int, start: str, prompt_bytes: int) -> None:
    from reconcile.sample_data._conditions import Conditions
    from reconcile.sample_data._scenario import Scenario
    from reconcile.sample_data._simulate import simulate

    conditions = Conditions(prompt_bytes=prompt_bytes, compress_traces=False)
    simulate(folder, Scenario(start=start, requests=requests, workers=8), conditions)


def copies(folder: Path, original: Path, count: int) -> None:
    """As many shops at once, each with names and ids of its own. Simulating them would take an hour."""
    (folder / "evidence").mkdir(parents=True)
    shutil.copy(original / "reconcile.toml", folder)
    for path in (original / "evidence").iterdir():
        opener = gzip.open if path.suffix == ".gz" else open
        is_traces = path.name.startswith("traces")
        patterns = (_TRACED_IDS, _TRACED_INSTANCES) if is_traces else (_LISTED_IDS, _LISTED_INSTANCES)
        for number in range(count):
            name, mark = path.name.removesuffix(".gz").replace(".", f"{number}.", 1), b"%02d" % number
            with opener(path, "rb") as source, (folder / "evidence" / name).open("wb") as copy:
                while text := source.read(1 << 20) + source.readline():
                    for prefix in _NAMES:
                        text = text.replace(prefix, prefix + mark)
                    for pattern in patterns:
                        text = pattern.sub(rb"\g<0>" + mark, text)
                    copy.write(text)


def scattered(folder: Path, original: Path, count_lines: int) -> None:
    """With the traces in files of `count_lines`, as a collector writes them to a bucket."""
    shutil.copytree(original, folder, ignore=shutil.ignore_patterns(".reconcile", "traces*", "made"))
    with (original / "evidence/traces.jsonl").open("rb") as traces:
        for number, text in enumerate(iter(lambda: b"".join(islice(traces, count_lines)), b"")):
            (folder / f"evidence/traces{number:06}.jsonl").write_bytes(text)


@contextmanager
def without_last(folder: Path, share: float) -> Iterator[None]:
    """Within it, the logs have yet to get that share of their lines."""
    ends = {}
    for name in _GROWING:
        with (path := folder / "evidence" / name).open("rb+") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(int(size * (1 - share)))
            file.readline()
            ends[path] = file.read()
            file.truncate(size - len(ends[path]))
    try:
        yield
    finally:
        for path, end in ends.items():
            with path.open("ab") as file:
                file.write(end)


def usual(folder: Path, count: int) -> None:
    scene = _scene(folder)
    for number in range(count):
        scene.healthy(f"order{number}", 5 * number)
    scene.write()


def one_call(folder: Path, count: int) -> None:
    """A model that asks for the same call again and again, and gets no id back."""
    scene = _scene(folder)
    scene.message("loop")
    run = scene.task("loop", ack=2 * count + 1).run(end=2 * count)
    for at in range(0, 2 * count, 2):
        run.turn(at + 1).call("order", at + 1.1, at + 1.4, result="ok")
        scene.effect(f"ch{at}", "order", at + 1.2)
    scene.write()


def one_customer(folder: Path, count: int) -> None:
    """Each request rightly has the same match values, and no id ties a call to its effect."""
    scene = _scene(folder)
    for at in range(0, 5 * count, 5):
        scene.message(f"m{at}", at)
        run = scene.task(f"m{at}", at, ack=at + 4, worker="w9:909").run(end=at + 3.5)
        run.turn(at + 1).call("ann", at + 1.1, at + 2, result="ok")
        scene.effect(f"ch{at}", "ann", at + 1.5, customer="ann")
    scene.write()


def _scene(folder: Path):
    sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
    from scene import Scene

    return Scene(folder).background()
