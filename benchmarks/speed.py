"""Prints the ratios of docs/speed.md. Each is of whole processes, run turn about."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import workloads

BASELINE = Path(__file__).with_name("baseline.py")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(*arguments: object) -> Cost:
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak)


def reconcile(command: str, folder: Path, *options: str, without: str | None = None) -> Cost:
    """`without` is what to delete first."""
    if without:
        shutil.rmtree(folder / without, ignore_errors=True)
    period = ("--month", "2026-08", "--out", folder / "out") if command == "audit" else ()
    return run("-m", "reconcile", command, "--config", folder / "reconcile.toml", *period, *options)


def cold(folder: Path, *options: str) -> Cost:
    return reconcile("audit", folder, *options, without=".reconcile")


def compare(rounds: int, base: str, trials: dict[str, Callable[[], Cost]]) -> None:
    report(base, [{name: trial() for name, trial in trials.items()} for _ in range(rounds)])


def report(base: str, runs: list[dict[str, Cost]]) -> None:
    for name in runs[0]:
        seconds, cpu_seconds, _ = map(median, zip(*(each[name] for each in runs), strict=True))
        ratio = median(each[name].seconds / each[base].seconds for each in runs)
        peak = max(each[name].megabytes for each in runs)
        print(f"| {name} | {ratio:.2f} | {seconds:.1f} | {cpu_seconds:.1f} | {peak:,.0f} |", flush=True)
    print("| | | | | |")


def made(folder: Path, make: Callable[..., None], *arguments: object) -> Path:
    """In a process of its own, since a child's peak memory starts from its parent's."""
    if not (folder / "made").exists():
        shutil.rmtree(folder, ignore_errors=True)
        with ProcessPoolExecutor(1) as pool:
            pool.submit(make, folder, *arguments).result()
        (folder / "made").touch()
    return folder


def count_duplicates(folder: Path) -> int:
    return json.loads((folder / "out/audit.json").read_text())["findings"]["duplicate"]


def month(root: Path, requests: int, rounds: int) -> None:
    folder = made(root / "month", workloads.month, requests)
    trials = {
        "A bare parse of the traces": lambda: run(BASELINE, folder / "evidence", "--parse"),
        "The baseline": lambda: run(BASELINE, folder / "evidence"),
        "A cold audit": lambda: cold(folder),
        "The same audit with nothing new": lambda: reconcile("audit", folder),
    }
    compare(rounds, "The baseline", trials)


def tenfold(root: Path, requests: int, rounds: int) -> None:
    one = made(root / "month", workloads.month, requests)
    ten = made(root / "tenfold", workloads.copies, one, 10)
    for under, options in (("", ()), (" under 2GB", ("--memory-limit", "2GB"))):
        # A machine's speed drifts over minutes, so the month runs on both sides.
        before, tenfold, after = (cold(folder, *options) for folder in (one, ten, one))
        usual = Cost(*map(fmean, zip(before, after, strict=True)))
        base = f"The month{under}"
        report(base, [{base: usual, f"Ten times the month{under}": tenfold}])
        assert count_duplicates(ten) == 10 * count_duplicates(one)


def sample(root: Path, requests: int, rounds: int) -> None:
    def demo() -> Cost:
        shutil.rmtree(root / "sample", ignore_errors=True)
        return run("-m", "reconcile", "demo", "--out", root / "sample")

    base = "Starting Python with DuckDB and Polars"
    start = partial(run, "-c", "import duckdb, polars; duckdb.connect()")
    compare(3 * rounds, base, {base: start, "The sample month": demo})


def years(root: Path, requests: int, rounds: int) -> None:
    alone = made(root / "alone", workloads.months, requests // 20, 1)
    long = made(root / "years", workloads.months, requests // 20, 24)
    for folder in (alone, long):
        reconcile("ingest", folder, without=".reconcile")
    compare(rounds, "An ingested month", {
        "An ingested month": lambda: reconcile("audit", alone, without=".reconcile/audits"),
        "The same with two years in the store": lambda: reconcile("audit", long, without=".reconcile/audits"),
    })  # fmt: skip

    def last_day(folder: Path, count_days: int) -> Cost:
        with workloads.without_last(folder, 1 / count_days):
            reconcile("ingest", folder, without=".reconcile")
        return reconcile("ingest", folder)

    compare(1, "A day's ingest onto a month", {
        "A day's ingest onto a month": lambda: last_day(alone, 31),
        "A day's ingest onto two years": lambda: last_day(long, 730),
    })  # fmt: skip


def files(root: Path, requests: int, rounds: int) -> None:
    one = made(root / "alone", workloads.months, requests // 20, 1)
    many = made(root / "scattered", workloads.scattered, one, 4)
    count, base = len(list(many.glob("evidence/traces*"))), "A month with its traces in one file"
    compare(1, base, {base: lambda: cold(one), f"The same in {count:,} files": lambda: cold(many)})
    assert count_duplicates(many) == count_duplicates(one)


def hot(root: Path, requests: int, rounds: int) -> None:
    for count, name, make in (
        (requests // 3, "One call repeated {:,} times", workloads.one_call),
        (requests // 3 * 2, "One customer with {:,} orders", workloads.one_customer),
    ):
        usual, extreme = made(root / f"usual{count}", workloads.usual, count), made(root / make.__name__, make, count)
        base = f"{count:,} unrelated calls"
        compare(1, base, {base: lambda at=usual: cold(at), name.format(count): lambda at=extreme: cold(at)})


def main() -> None:
    parts = {part.__name__: part for part in (sample, month, years, files, hot, tenfold)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"run only these of: {', '.join(parts)}")
    parser.add_argument("--requests", type=int, default=150_000, help="in the month; the other sizes follow it")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the evidence here, for the next run")
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    print("| run | ratio | seconds | CPU seconds | peak MB |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts or parts:
            root = (options.keep or Path(scratch)) / str(options.requests)
            parts[name](root, options.requests, options.rounds)


if __name__ == "__main__":
    main()
