"""The feed of each live system."""

from collections.abc import Callable
from pathlib import Path

from reconcile._config import Source
from reconcile._config.live import Live
from reconcile._live.feed import Feed
from reconcile._live.langfuse import Langfuse
from reconcile._live.mysql import MySQL
from reconcile._live.postgres import Postgres
from reconcile._live.redis import Redis
from reconcile._live.sqlite import SQLite
from reconcile._live.stripe import Stripe

_SERVERS: dict[str, Callable[[Source, Live, str], Feed]] = {
    "postgres": Postgres,
    "mysql": MySQL,
    "redis": Redis,
    "stripe": Stripe,
    "langfuse": Langfuse,
}


def open_feed(source: Source, live: Live, place: str, base: Path) -> Feed:
    """Reads its secrets, and connects to nothing yet."""
    if live.system == "sqlite":
        return SQLite(source, live, place, base)
    if live.system == "langgraph":
        from reconcile._live.checkpoints import LangGraph  # with msgpack, which other audits do without

        return LangGraph(source, live, place)
    return _SERVERS[live.system](source, live, place)
