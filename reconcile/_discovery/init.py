"""`reconcile init`: a configuration from the files below a folder."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from reconcile._discovery.bench import UTC, open_bench
from reconcile._discovery.clocks import settle_clocks
from reconcile._discovery.draft import terminal_lines, toml_text
from reconcile._discovery.evidence import Evidence, Group
from reconcile._discovery.folder import list_files
from reconcile._discovery.gathering import attach_reversals, gather
from reconcile._discovery.guess import Section
from reconcile._discovery.queue import find_queue, find_request_key, is_stranger
from reconcile._discovery.sampling import take_sample
from reconcile._discovery.sources import source_section
from reconcile._discovery.table import Row
from reconcile._discovery.targets import find_targets
from reconcile._discovery.tools import tool_sections
from reconcile._errors import ReconcileError, listed
from reconcile._schema import ROLES
from reconcile._store.ingest import Progress
from reconcile.reports._text import Line

_MOST_SKIPPED = 20


def init_folder(folder: Path, progress: Progress) -> list[Line]:
    """Writes the configuration, and returns what to tell the user."""
    path = folder / "reconcile.toml"
    if not folder.is_dir():
        raise ReconcileError(folder, "is not a folder", "Name the folder that holds your exports.")
    if path.exists() or path.is_symlink():
        raise ReconcileError(path, "exists, and is never overwritten", "Move it away to have a new one written.")
    skipped: dict[str, str] = {}
    names = list_files(folder, skipped)
    everything = [*names, *skipped]
    with open_bench() as bench:
        groups = gather(bench, folder, names, skipped, progress)
        progress("Looking for links", len(names), len(names))
        evidence = take_sample(bench, folder, groups)
        settle_clocks(bench, evidence)
    claims = find_targets(evidence)
    targets = [claim.group for claim in claims.values()]
    attach_reversals(evidence.groups, targets)
    find_queue(evidence, targets)
    for group, reason in [(group, _objection(group, targets, evidence)) for group in evidence.groups]:
        group.role = group.role or "effects"
        if reason:
            skipped |= dict.fromkeys(group.files, reason)
            evidence.groups.remove(group)
    tools = tool_sections(evidence, claims)
    find_request_key(evidence)
    remarks = list(_remarks(evidence, tools, skipped))
    if not tools:
        fix = "Add the agent's traces, or an export of the target that it writes to."
        raise ReconcileError(folder, "holds no tool with a side effect, and no effects", "\n".join([fix, *remarks]))
    sources = [group for role in ROLES for group in evidence.having(role)]
    sections = [*(source_section(group, everything, skipped, tools) for group in sources), *tools]
    # A target that keeps local time shows in which zone its owner's months begin.
    zone = next((group.source().timezone for group in evidence.having("effects") if "timezone" in group.settings), UTC)
    _write(path, toml_text(sections, remarks, zone.key))
    return [
        *terminal_lines(sections),
        *([""] if remarks else []),
        *remarks,
        *_doubts(sections),
        *_next(path, evidence, tools, zone),
    ]


def _objection(group: Group, targets: list[Group], evidence: Evidence) -> str | None:
    """Why a group is no source."""
    if not any(part.count_rows for part in group.parts):
        return "it holds no rows"
    if group.role == "traces":
        return None if group.has_calls else "it holds no tool call with a time"
    if not group.table.rows:
        return "none of its rows can be read"
    if group.lacks:
        lack = f"no column was found for {' or '.join(name.replace('effect_', 'an ') for name in group.lacks)}"
        hint = ". If it is the queue, export it with one, or requests that came twice or were never served go unseen"
        return lack + hint * (group.role in ("messages", "tasks"))
    if group.problems and not any(row.start for row in group.table.rows) and "date_order" not in group.settings:
        return f"none of its rows can be used: {group.problems.most_common(1)[0][0]}"
    if group.role is None and (evidence.calls or evidence.having("effects")):
        return "its rows fit no call and no message"
    if group.role == "tasks" and is_stranger(group, evidence):
        return "it looks like deliveries, but not of the messages that the other evidence names"
    if group.role == "effects" and evidence.calls and group not in targets:
        calls = [call for calls in evidence.calls.values() for call in calls]
        hint = ". Its times carry no zone: if it is a target, add it by hand with its timezone"
        misfit = f"its rows ({_days(group.table.rows)}) fit none of the calls ({_days(calls)})"
        return misfit + hint * ("timezone" in group.settings)
    return None


def _days(rows: Sequence[Row]) -> str:
    days = sorted({f"{datetime.fromtimestamp(row.start, UTC):%Y-%m-%d}" for row in rows if row.start})
    return " to ".join(dict.fromkeys(days[:1] + days[-1:])) or "without a readable time"


def _remarks(evidence: Evidence, tools: list[Section], skipped: dict[str, str]) -> Iterator[str]:
    for name, reason in sorted(skipped.items())[:_MOST_SKIPPED]:
        yield f"Skipped {name}: {reason.removesuffix('.')}."
    if len(skipped) > _MOST_SKIPPED:
        yield f"Skipped {len(skipped) - _MOST_SKIPPED:,} more files."
    if others := sorted(evidence.calls.keys() - {section.name for section in tools}):
        yield f"Taken as read-only, and not counted: {listed(others)}."
    if not all(group.is_whole for group in evidence.having("traces", "calls")):
        yield "The calls were sampled, so a rare tool may be missing here. The audit's report lists any that is."


def _write(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        fix = "Check the folder's permissions, or copy the exports to a folder of your own."
        raise ReconcileError(path, f"cannot be written ({error.strerror})", fix) from error


def _doubts(sections: list[Section]) -> Iterator[Line]:
    doubts = defaultdict(list)
    for section in sections:
        for guess in filter(lambda guess: guess.doubt, section.guesses):
            doubts[guess.doubt].append(section.name)
    if doubts:
        yield from ("", "Confirm before you act on the audit:")
        yield from (f"- {listed(names)}: {doubt}" for doubt, names in doubts.items())


def _next(path: Path, evidence: Evidence, tools: list[Section], zone: ZoneInfo) -> Iterator[Line]:
    """The month to audit is the last one that the evidence does more than touch."""
    rows = [row for group in evidence.having("effects") for row in group.table.rows if row.start]
    rows = rows or [call for tool in tools for call in evidence.calls.get(tool.name, ())]
    months = Counter(f"{datetime.fromtimestamp(row.start, zone):%Y-%m}" for row in rows)
    month = max((month for month, count in months.items() if count * 2 >= max(months.values())), default="last")
    covers = f" The evidence runs from {min(months)} to {max(months)}." if len(months) > 1 else ""
    config = [] if path == Path("reconcile.toml") else ["--config", str(path)]
    yield from (
        "",
        f"Wrote {path}.{covers} Next:",
        "  " + shlex.join(["reconcile", "audit", "--month", month, *config]),
    )
