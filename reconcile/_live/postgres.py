"""PostgreSQL."""

from collections.abc import Iterator
from contextlib import closing
from types import ModuleType
from typing import Any
from urllib.parse import SplitResult

from reconcile._config import Source
from reconcile._config.live import Live
from reconcile._live import database
from reconcile._live.database import Database, Table
from reconcile._live.feed import TIMEOUT_SECONDS
from reconcile._live.secrets import secret_url

SCHEMES = ("postgresql", "postgres")
# Python would round the numbers inside JSON, and has no date for `infinity` and no time for `24:00`.
_AS_TEXT = ("json", "jsonb", "date", "timestamp", "timestamptz", "time", "timetz", "interval")


class Postgres(Database):
    def __init__(self, source: Source, live: Live, place: str) -> None:
        super().__init__(source, live, place)
        self._psycopg = self.extra("psycopg")
        self._url = secret_url(live.url_env, place, *SCHEMES)
        self.origin = origin_of(self._url)

    def run(self, statement: str, parameters: list[Any]) -> Iterator[Table]:
        psycopg = self._psycopg
        try:
            connection = connect(psycopg, self._url)
        except (psycopg.Error, ValueError) as error:
            raise self.unreachable(error) from None
        for name in _AS_TEXT:
            connection.adapters.register_loader(name, psycopg.types.string.TextLoader)
        try:
            # A named cursor streams, and takes only one statement.
            with closing(connection.cursor("reconcile")) as rows, closing(connection):
                connection.execute(f"set local datestyle = 'ISO'; set local lock_timeout = '{TIMEOUT_SECONDS}s'")
                rows.execute(statement, parameters)
                while page := rows.fetchmany(database.PAGE_ROWS):
                    yield [column.name for column in rows.description], page
        except psycopg.Error as error:
            if is_lost(error):
                raise self.unreachable(error) from None
            raise self.refused(error.diag.message_primary) from None


def connect(psycopg: ModuleType, url: SplitResult) -> Any:
    """Its transactions are read-only."""
    options = {"connect_timeout": TIMEOUT_SECONDS, "client_encoding": "utf8", "keepalives_idle": TIMEOUT_SECONDS}
    connection = psycopg.connect(url.geturl(), fallback_application_name="reconcile", **options)
    connection.read_only = True
    return connection


def origin_of(url: SplitResult) -> str:
    return f"{url.username}@{url.hostname}:{url.port}{url.path}"


def is_lost(error: Any) -> bool:
    """Whether the connection failed, and not the query."""
    return error.sqlstate is None or bool(error.sqlstate.startswith(("08", "57P")))
