"""What a folder holds: its files grouped into sources, and a sample of each."""

import re
from collections import Counter
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from reconcile._config import Source
from reconcile._discovery.columns import USERS_OWN, guess_columns, guess_role
from reconcile._discovery.guess import Guess
from reconcile._discovery.table import ALIASES, GIVEN, Field, Row, Table
from reconcile._schema import ROLES
from reconcile._store.manifest import Part


@dataclass(eq=False)
class Group:
    """Files of one kind, which may become a source."""

    name: str
    files: list[str]
    parts: list[Part]
    roles: tuple[str, ...]
    """Those that its format can have."""
    table: Table
    """Of records, a row for each; of traces, a row for each trace with the attributes of its spans."""
    given: set[str] = field(default_factory=set)
    """The columns that its format brings."""
    role: str | None = None
    known: dict[str, Guess] = field(default_factory=dict)
    """The columns that a link to other evidence has shown."""
    job: str | None = None
    """Where its rows are the steps of jobs, the field that names the job."""
    settings: dict[str, Guess] = field(default_factory=dict)
    is_whole: bool = True
    """Whether `table` has every row."""
    has_calls: bool = False
    problems: Counter[str] = field(default_factory=Counter)

    @property
    def format(self) -> str:
        return self.parts[0].format

    @property
    def is_plain(self) -> bool:
        """Whether its format leaves open what a row is, as a table's or a stream's does."""
        return not self.given or len(self.roles) > 2

    @property
    def columns(self) -> dict[str, str]:
        known = {name: str(guess.value) for name, guess in self.known.items()}
        if self.role == "traces":
            return known
        role = self.role or "effects"
        known |= {"message_id": self.job} if self.job else {}
        # A format for one kind of row knows its own fields better than their names do.
        settled = {*ROLES[role].optional} - USERS_OWN if not self.is_plain else set()
        blank = {name for part in self.parts for name in part.fields} - self.table.fields.keys()
        return guess_columns(self.table, role, self.given | settled, known, blank)

    @property
    def lacks(self) -> list[str]:
        return [name for name in ROLES[self.role or "effects"].required if name not in {*self.given, *self.columns}]

    @property
    def is_reversals(self) -> bool:
        """Whether its rows are refunds, which undo the effects of another group unless a tool made them."""
        found = self.table.fields.get(GIVEN + "reverses")
        return found is not None and found.filled == 1

    @property
    def kinds(self) -> set[str]:
        """What its records are by their own URLs, as in `issues/7` and `issues/7#issuecomment-9`."""
        urls = (next((url for url in row.cells.get(ALIASES, ()) if "://" in url), "") for row in self.table.rows)
        return {found[1] for url in urls if (found := re.search(r"[/#]([a-z_]+)(?:[-/]?\d+|/tag/.+)$", url))}

    def guess_role(self) -> None:
        """A format has a default role. Where it allows many, as plain files do, the columns come first."""
        by_columns = guess_role(self.table, self.name, self.roles) if len(self.roles) > 2 else None
        self.role = by_columns or (self.roles[0] if self.given or len(self.roles) <= 2 else None)
        if self.format == "kafka" and "tstype" in self.table.fields:  # kcat's dump, which shows no redeliveries
            self.role = "messages"

    def column(self, name: str) -> Field | None:
        """The field of the sample that holds one of our columns."""
        return self.table.fields.get(self.columns.get(name, GIVEN + name))

    def ids(self, column: str) -> list[Field]:
        """The fields that could be one of our id columns."""
        if column == "effect_id" and ALIASES in self.table.fields:
            return [self.table.fields[ALIASES]]
        if column == "message_id" and self.job:
            return [self.table.fields[self.job]]
        if column in self.given or column in self.known:
            return list(filter(None, [self.column(column)]))
        return [
            each
            for each in self.table
            if each.is_code and each.filled >= 0.9 and each.variety >= 0.2 and not each.is_list
            if column != "message_id" or each.may_name_messages
        ]

    def learn(self, column: str, found: Field, why: str) -> None:
        if not found.name.startswith(GIVEN):
            self.known[column] = Guess(column, found.name, why)

    def source(self) -> Source:
        def setting(key: str) -> str | None:
            return str(guess.value) if (guess := self.settings.get(key)) and guess.is_applied else None

        return Source(
            *(self.name, self.role or "effects", (), None, self.columns, ZoneInfo(setting("timezone") or "UTC")),
            date_order=setting("date_order"),
            decimal_mark=setting("decimal_mark"),
        )


@dataclass(eq=False)
class Call(Row):
    """Its cells are its arguments."""

    result: Row = field(default_factory=lambda: Row({}))
    trace: Row | None = None
    run: object = None
    message_id: str | None = None
    has_failed: bool = False
    delegator: str | None = None
    """The tool that set the agent which made it to work."""


@dataclass
class Evidence:
    groups: list[Group]
    calls: dict[str, list[Call]] = field(default_factory=dict)
    """By tool."""
    resources: Table = field(default_factory=lambda: Table([]))
    """The processes that wrote the traces, each at its first and its last span."""

    def having(self, *roles: str | None) -> list[Group]:
        return [group for group in self.groups if group.role in roles]
