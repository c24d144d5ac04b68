"""What a forgetting would take. Nothing changes until it is carried out."""

from dataclasses import dataclass, field
from secrets import token_hex

from reconcile._store.log import now
from reconcile._store.manifest import Bookmark, Erasure, Part
from reconcile._store.store import Store


@dataclass(frozen=True)
class Forgetting:
    erasure: Erasure
    held: list[Part]
    bookmarks: list[Bookmark]
    rows: dict[str, int]
    """How many go from each source, or from each file."""
    count_masked: int = 0
    count_spared: int = 0
    """Rows that are older than the date, and stay."""
    others: list[str] = field(default_factory=list)
    """The customers whose requests name the one who is forgotten."""
    findings_gone: dict[str, int] = field(default_factory=dict)
    findings_new: dict[str, int] = field(default_factory=dict)
    """What audits will find only because rows are missing."""
    cautions: list[str] = field(default_factory=list)
    """What may go beside that which was asked for."""

    def carry_out(self, store: Store) -> None:
        store.commit(self.held, self.bookmarks, [*store.erasures, self.erasure])
        store.purge()


def begun(store: Store, kind: str) -> Erasure:
    salt = store.erasures[0].salt if store.erasures else token_hex(16)
    return Erasure(now(), kind, 0, salt, purge={"decisions": [], "notes": [], "spared_audits": []})
