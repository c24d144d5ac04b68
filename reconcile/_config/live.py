"""The settings of a live source."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from reconcile._config.table import Table, variable

# The keys that each live system needs, and those that it may have.
LIVE_KEYS = {
    "postgres": (("url_env", "query"), ("cursor", "overlap", "complete_since", "format")),
    "mysql": (("url_env", "query"), ("cursor", "overlap", "complete_since", "format")),
    "sqlite": (("path", "query"), ("cursor", "overlap", "complete_since", "format")),
    "redis": (("url_env", "stream"), ("format",)),
    "stripe": (("key_env",), ("objects", "since", "url")),
    "langfuse": (("url", "public_key_env", "key_env"), ("since", "overlap", "complete_since")),
    "langgraph": (("url_env",), ("overlap",)),
}
_EXAMPLES = {
    "url_env": "ORDERS_URL",
    "key_env": "SECRET_KEY",
    "public_key_env": "PUBLIC_KEY",
    "query": "select * from orders",
    "path": "shop.db",
    "stream": "jobs",
    "url": "https://cloud.langfuse.com",
}
_ONLY_ROLE = {"stripe": "effects", "langfuse": "traces", "langgraph": "traces"}
_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 604800}


@dataclass(frozen=True)
class Live:
    """How a source is fetched from a live system. What does not apply to it is empty."""

    system: str
    path: str
    url: str
    url_env: str
    key_env: str
    public_key_env: str
    query: str
    cursor: str
    stream: str
    objects: str
    since: float
    complete_since: float | None
    """Both in epoch seconds."""
    overlap: float
    """In seconds."""
    keep_earlier_rows: bool

    @property
    def forgets_silently(self) -> bool:
        return "complete_since" in LIVE_KEYS[self.system][1]

    @property
    def variables(self) -> list[str]:
        return [name for name in (self.url_env, self.public_key_env, self.key_env) if name]


def read_live(table: Table, role: str, zone: ZoneInfo) -> Live:
    system = table.values["live"]
    if role != _ONLY_ROLE.get(system, role):
        raise table.error(f"{system} does not hold {role}", f'Write role = "{_ONLY_ROLE[system]}".')
    for key in LIVE_KEYS[system][0]:
        if key not in table.values:
            table.missing(key, f'Add it, as in {key} = "{_EXAMPLES[key]}".')
    texts = {key: table.get(key, str) or "" for key in ("path", "url", "query", "cursor", "stream")}
    if any("\0" in text for text in texts.values()):
        raise table.error("a setting has a NUL character", "Remove it.")
    if texts["url"] and not is_plain_url(texts["url"]):
        fix = "Write it as in https://host or https://host/folder. Secrets come from the environment."
        raise table.error("url must be an https URL with no user, password or query", fix)
    if "overlap" in table.values and "query" in table.values and not texts["cursor"]:
        table.missing("cursor", "Add one, or leave overlap out: without a cursor, every row is fetched each time.")
    objects = table.choice("objects", "charges", "refunds", "payment_intents")
    return Live(
        system=system,
        **texts | {"query": texts["query"].strip().rstrip("; \t\r\n")},
        **{key: variable(table, key) or "" for key in ("url_env", "key_env", "public_key_env")},
        objects=objects or ("charges" if system == "stripe" else ""),
        since=_moment(table, "since", zone) or 0,
        complete_since=_moment(table, "complete_since", zone),
        overlap=_overlap(table),
        keep_earlier_rows=bool(table.get("keep_earlier_rows", bool)),
    )


def is_plain_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        has_host = bool(url.hostname and url.hostname.encode("idna") and url.port != 0)
    except ValueError:
        return False
    return has_host and re.fullmatch(r"https?://[\w.:/\[\]~%-]+", text, re.ASCII) is not None


def _moment(table: Table, key: str, zone: ZoneInfo) -> float | None:
    if (given := table.values.get(key)) is None:
        return None
    try:
        moment = datetime.fromisoformat(given.isoformat() if isinstance(given, date) else given)
        return max(moment.replace(tzinfo=moment.tzinfo or zone).timestamp(), 0)
    except (ValueError, TypeError, OverflowError):
        raise table.error(f"{key} is {given!r}", f"Make it a date, as in {key} = 2026-08-01.") from None


def _overlap(table: Table) -> float:
    given = table.values.get("overlap", "1d")
    if not (isinstance(given, str) and (found := re.fullmatch(r"([0-9]{1,4})([mhdw])", given))):
        raise table.error(f"overlap is {given!r}", 'Write a number and m, h, d or w, as in overlap = "7d".')
    return int(found[1]) * _SECONDS[found[2]]
