"""What a store holds, and what is wrong with it. It needs no configuration."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from reconcile._errors import ReconcileError
from reconcile._store.audits import Audits, Kept
from reconcile._store.decisions import standing_decisions
from reconcile._store.manifest import NAME, Erasure, Part, readings
from reconcile._store.outbox import outbox
from reconcile._store.store import Store


@dataclass
class Holdings:
    folder: Path
    readings: list[list[Part]]
    sizes: dict[str, int]
    """The bytes of each part that is there, by its name."""
    erasures: list[Erasure]
    count_bytes: int
    is_private: bool
    audits: list[Kept] = field(default_factory=list)
    count_decisions: int = 0
    count_sent: int = 0
    damage: list[ReconcileError] = field(default_factory=list)

    def require_whole(self) -> None:
        if self.damage:
            first, *others = self.damage
            raise ReconcileError(first.place, first.problem, "\n".join([first.fix, *map(str, others)]))


def survey(store: Store) -> Holdings:
    """It reads every byte of every part, audit and log."""
    stats = {path: path.stat() for path in store.folder.rglob("*") if path.is_file()}
    sizes = {path.name: stat.st_size for path, stat in stats.items()}
    holdings = Holdings(
        store.folder, readings(store.held), sizes, store.erasures, sum(sizes.values()), _is_private(store)
    )
    holdings.damage += map(store.damage, {part.name: part for part in store.damaged(store.held)}.values())
    for count in (_count_audits, _count_decisions, _count_sent):
        try:
            count(holdings)
        except ReconcileError as error:
            holdings.damage.append(error)
    return holdings


def _is_private(store: Store) -> bool:
    def is_open(path: Path) -> bool:
        return bool(path.stat().st_mode & 0o077)

    inside = (store.folder / name for name in (NAME, "parts", "audits", "cache"))
    return os.name != "posix" or not (is_open(store.folder) and any(map(is_open, inside)))


def _count_audits(holdings: Holdings) -> None:
    audits = Audits(holdings.folder)
    holdings.audits = list({kept.file: kept for kept in audits.listed()}.values())
    holdings.damage += [
        ReconcileError(audits.path(kept), f"this audit of {kept.period} is damaged", "Delete it, and audit again.")
        for kept in holdings.audits
        if not audits.is_whole(kept)
    ]


def _count_decisions(holdings: Holdings) -> None:
    holdings.count_decisions = len(standing_decisions(holdings.folder))


def _count_sent(holdings: Holdings) -> None:
    holdings.count_sent = sum(attempt.state == "sent" for attempt in outbox(holdings.folder).read())
