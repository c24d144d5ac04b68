"""Reads the files of a folder, and groups those of one kind."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from reconcile._discovery.bench import Bench, roles_of
from reconcile._discovery.evidence import Group
from reconcile._discovery.folder import family_of, stem_of
from reconcile._discovery.table import Table
from reconcile._errors import ReconcileError
from reconcile._store.ingest import Progress
from reconcile._store.manifest import Part

FAMILY_BYTES = 32 << 20
"""How much of one family of files is read to tell what they are, and to sample the calls in them."""
_FAMILY_FILES = 8
_TINY_ROWS, _TINY_FILES = 40, 56


def gather(bench: Bench, folder: Path, names: list[str], skipped: dict[str, str], progress: Progress) -> list[Group]:
    families = defaultdict(list)
    for name in names:
        families[family_of(name)].append(name)
    groups: list[Group] = []
    for done, family in enumerate(families.values()):
        progress(f"Reading {family[0]}", done, len(families))
        for new in _read_family(bench, folder, family, skipped):
            if old := next((group for group in groups if _are_alike(group, new)), None):
                merge(old, new)
            else:
                groups.append(new)
    for group in groups:
        if len(group.parts) > 1 and group.role != "traces":
            group.table, group.given = bench.profile(group.parts)
    _name(groups)
    return groups


def merge(group: Group, other: Group) -> None:
    group.files += other.files
    group.parts += other.parts
    group.is_whole &= other.is_whole


def _read_family(bench: Bench, folder: Path, family: list[str], skipped: dict[str, str]) -> Iterator[Group]:
    spread = _spread(family, _FAMILY_FILES)
    refused: list[str] = []

    def read(name: str) -> tuple[Part, bool] | None:
        try:
            part, is_whole = bench.read(folder / name, name, FAMILY_BYTES // min(len(spread), 3))
        except ReconcileError as error:
            skipped[name] = f"{error.problem.removeprefix('is ')}. {error.fix}"
            refused.append(name)
            return None
        if part.format == "langgraph":  # they repeat the traces' calls, and would sway every guess
            skipped[name] = "LangGraph's checkpoints. Add them with the role traces, for the calls that a kill erased."
            return None
        return part, is_whole

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        found = list(filter(None, pool.map(read, spread)))
        unread = [name for name in family if name not in spread]
        held = [part for part, _ in found if part.count_rows]
        are_alike = all(part.format == held[0].format and _overlap(part.fields, held[0].fields) for part in held)
        if not held or not are_alike or _is_small(folder, unread):
            more = unread
        elif all(part.shape == "spans" and part.count_rows <= _TINY_ROWS for part in held):  # a file for each run
            more = _spread(unread, _TINY_FILES)
        else:
            more = []
        found += filter(None, pool.map(read, more))
        unread = sorted({*unread} - {*more})
    kinds: dict[object, Group] = {}
    for part, is_whole in sorted(found, key=lambda each: not each[0].count_rows):
        new = Group(stem_of(part.file), [part.file], [part], roles_of(part.format), Table([]), is_whole=is_whole)
        if not part.count_rows and kinds:
            next(iter(kinds.values())).files.append(part.file)  # a day on which nothing happened
        elif (group := kinds.setdefault((part.format, *part.fields), new)) is not new:
            merge(group, new)
    for group in kinds.values():
        if group.parts[0].shape == "records":
            group.table, group.given = bench.profile(group.parts)
        if unread:
            group.files, group.is_whole, unread = group.files + unread, False, []
        group.files += sorted(refused)  # a path that went round a damaged day would give a clean audit without it
        group.guess_role()
        yield group


def _spread(names: list[str], count: int) -> list[str]:
    step = max((len(names) - 1) / (count - 1), 1)
    return list(dict.fromkeys(names[min(round(n * step), len(names) - 1)] for n in range(count)))


def _is_small(folder: Path, names: list[str]) -> bool:
    size = sum((folder / name).stat().st_size for name in names if (folder / name).exists())
    return len(names) <= 3 * _FAMILY_FILES and size <= FAMILY_BYTES // 8  # they may be compressed


def _are_alike(one: Group, other: Group) -> bool:
    """Equal columns are not enough for effects: charges and refunds may well have the same."""
    if "traces" in (one.role, other.role):
        return one.format == other.format
    if not have_one_shape(one, other):
        return False
    if one.given:
        are_apart = one.name != other.name and one.kinds and other.kinds and one.kinds.isdisjoint(other.kinds)
        return one.is_reversals == other.is_reversals and not are_apart
    if one.name == other.name or (one.role == other.role and one.role not in ("effects", None)):
        return True
    ours, theirs = one.column("effect_id"), other.column("effect_id")
    return bool(ours and theirs and not ours.is_number and len(ours.counts.keys() & theirs.counts.keys()) > 1)


def attach_reversals(groups: list[Group], targets: list[Group]) -> None:
    """Refunds belong with their charges, so that a refunded duplicate shows as such. A tool's stay a source too."""
    for group in [group for group in groups if group.is_reversals]:
        if charges := next((each for each in groups if each.format == group.format and not each.is_reversals), None):
            merge(charges, group)
            if group not in targets:
                groups.remove(group)


def have_one_shape(one: Group, other: Group) -> bool:
    if one.given or other.given:
        return one.format == other.format and one.role == other.role
    ours, theirs = ({name for part in group.parts for name in part.fields} for group in (one, other))
    return bool(ours) and _overlap(ours, theirs) and one.columns == other.columns


def _overlap(ours: Iterable[str], theirs: Iterable[str]) -> bool:
    return len({*ours} & {*theirs}) >= 0.7 * len({*ours, *theirs})


def _name(groups: list[Group]) -> None:
    taken = set()
    for group in groups:
        stems = [stem_of(name).split("_") for name in group.files]
        shared = [word for word in stems[0] if all(word in stem for stem in stems)]
        name = "_".join(shared) or group.name or group.format
        if group.role == "traces":
            name = group.format if "traces" in taken or group.format == "journal" else "traces"
        elif group.kinds and sum(other.format == group.format for other in groups) > 1:
            name = f"{group.format}_{name.removeprefix(group.format + '_')}"
        elif group.given and len(group.roles) <= 2:
            name = group.format + "_refunds" * group.is_reversals
        base = name
        number = 1
        while name in taken:
            number += 1
            name = f"{base}_{number}"
        taken.add(name)
        group.name = name
