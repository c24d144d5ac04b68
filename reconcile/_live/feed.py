"""What the store asks of a live system."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from reconcile._config import Source
from reconcile._config.live import Live
from reconcile._errors import ReconcileError

Cursor = dict[str, Any]
"""Where a feed is. It is kept in the manifest, as JSON."""

TIMEOUT_SECONDS = 60
DAY = 86400


class BrokenOff(ReconcileError):
    """The system stopped answering as it should. What it gave until then is good."""


@dataclass(frozen=True)
class Page:
    rows: list[str]
    """One JSON object each."""
    cursor: Cursor
    """Where to go on, once these rows are stored."""
    reached: tuple[float, float] | None = None
    """On the last page of a fetch: the epoch seconds between which no row is known to be missing."""


class Feed(ABC):
    format: str | None = None
    """The connector that reads its rows, unless the source names one."""

    origin: str
    """What a cursor is valid for. It may be secret."""

    def __init__(self, source: Source, live: Live, place: str) -> None:
        self.source, self.live, self.place = source, live, place

    @abstractmethod
    def pages(self, cursor: Cursor, began: float) -> Generator[Page, None, None]:
        """One fetch, or the rest of one that `began` earlier. It may repeat rows, and must skip none."""

    def extra(self, module: str) -> ModuleType:
        return extra(module, self.live.system, self.place)


def extra(module: str, name: str, place: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        # Not by name: the index has no such package of ours.
        fix = f'In a checkout of reconcile, run: pip install ".[{name}]"'
        raise ReconcileError(place, f"it needs {module}, which is not installed", fix) from None
