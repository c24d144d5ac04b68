"""The SQL files, their order, and what each needs of the others."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import duckdb

from reconcile._database import Database, execute_in_room, identifier, literal, parsed
from reconcile._meanwhile import meanwhile

PUBLISHED = (
    *("lineage", "calls", "effects", "tasks", "undelivered", "respellings"),
    *("daily", "trend", "bridge", "events", "rejected", "timeline"),
)
_WORDS = "moments numbers evidence fields match_values workers pairing times amounts respelling reprs errors"
WORDS = (*(f"words/{name}" for name in _WORDS.split()), "window/whole")
"""They define what the steps share."""
# A step that needs much memory comes while little is held: targets before spans, and lineage before its peers.
_FOLDERS = {
    "read": """
        records target_sightings target_records target_doubts target_disputes target_states target_names spans
        conversations rounded_times acknowledgements judged_lines distinct_lines log_lines logged_spans resources
        journal handoffs senders messages expectations delays first_spans listed_deliveries deliveries lifecycle_events
        first_rows checkpointed workflows wakings resumed_steps shared_ids
    """,
    "survey": """
        row_counts empty_columns changed_files renamed_keys dropped_fields hidden_fields mixed_messages unread_effects
        bad_rows source_days traced_tools clues
    """,
    "runs": """
        descent journalled_calls span_tree tool_spans payloads executions recovery trace_contexts runs failed_scopes
        unmarked_pauses named_requests run_tasks lulls recounts approvals lone_answers resumptions delegations responses
        turns listed_turns turn_spans copies copies_across_traces copies_across_logs stray_lines pauses shortfalls
        logged_calls paces unconfirmed_calls processes process_aliases task_runs unexplained habits events_clock
        task_processes task_lives
    """,
    "link": """
        id_links effect_keys spellings ask_spellings clock_pairs clocks shifted_effects call_windows links_by_id
        links_by_key links_in_span links_by_element loose_ends wants links_by_time links_by_time links_by_time
        links_to_tasks links_to_tasks links_exchanged links_landing_late links_without_lag lags far_fetched_links
        links_of_leftovers links_by_window links_before_calls links_near_calls links_before_lines links_before_lines
        links_off_clock links_passed_over links_within_lag confirmed_calls unmatched_calls slow_targets sampling strays
    """,
    "fork": """
        acts batches sittings unserved_requests crash_replays continuations operations relatives witnesses pairs forks
        workflow_forks amendments reported
    """,
    "count": """
        drafts batched spread_calls sidelined_calls unmet_expectations silences unclear_calls call_outcomes rivals
        unacknowledged doubted_forks intended_repeats units substitutes instalments look_alikes found bridge_entries
        prices decisions cases repairs disputes early_refunds cautions cited
    """,
    "assess": "gaps gaps_in_exports gaps_in_states gaps_in_lags part_payments renamed_tools bugs protection remarks",
    "publish": f"macros {' '.join(PUBLISHED)} case_facts",
}
STEPS = tuple(f"{folder}/{name}" for folder, names in _FOLDERS.items() for name in names.split())
_RESULTS = ("survey/", "assess/", "publish/", "runs/events_clock", "link/clocks", "count/decisions", "count/cases")
"""The steps whose tables the diagnosis reads."""
TO_EXECUTIONS = (
    *("read/records", "read/spans", "read/rounded_times", "read/judged_lines", "read/distinct_lines"),
    *("read/log_lines", "read/logged_spans", "read/resources", "read/journal", "read/messages"),
    *("read/first_spans", "read/listed_deliveries", "read/deliveries"),
    *("runs/descent", "runs/span_tree", "runs/tool_spans", "runs/payloads", "runs/executions"),
)

_CONDITION = re.compile(r"^-- (?:Only if|Empty unless) any: (.+(?:\n--  .+)*)", re.MULTILINE)
_DEFINED = re.compile(r"create (?:or replace )?(?:view|macro) (\w+)([^;]*)")
_MADE = re.compile(r"create table (\w+)")
_ELSE_EMPTY = re.compile(r"^-- Empty unless any: .+?^create table (\w+) as\s(.+)", re.MULTILINE | re.DOTALL)
_WRITTEN = re.compile(
    r"(?:create (?:or replace )?(?:table|view|macro)|insert into|update|delete from|drop table) (\w+)"
)
_columns: dict[str, str] = {}


class Statement(NamedTuple):
    condition: duckdb.Statement | None
    """Without a row of this query the statement would write no row, and planning it costs more than asking."""
    parsed: duckdb.Statement


def run(db: Database, step: str) -> None:
    unmet = set()
    try:
        for condition, statement in statements_of(step):
            if condition and (condition.query in unmet or not db.execute(condition).fetchall()):
                unmet.add(condition.query)
                _make_empty(db, statement)
            else:
                execute_in_room(db, statement)
                unmet.clear()
    except duckdb.Error as error:
        error.add_note(f"in queries/{step}.sql")
        raise


def _make_empty(db: Database, statement: duckdb.Statement) -> None:
    """Where later steps need the table of a skipped statement. Its columns are the same in every audit."""
    if made := _ELSE_EMPTY.search(statement.query):
        table, query = made.groups()
        if query not in _columns:
            described = db.execute(f"describe {query}").fetchall()
            _columns[query] = ", ".join(f"{identifier(name)} {kind}" for name, kind, *_ in described)
        db.execute(f"create table {table} ({_columns[query]})")


def comments(table: str) -> str:
    """Statements that give a published table, and each of its columns, the comment that its SQL file has."""
    text = text_of(f"publish/{table}")
    about = " ".join(_CONDITION.sub("", text).partition("create table")[0].replace("-- ", "").split())
    columns = re.findall(r"(\w+),  -- (.+)", text)
    return f"comment on table {table} is {literal(about)};" + "".join(
        f'comment on column {table}."{column}" is {literal(comment)};' for column, comment in columns
    )


@cache
def code_hash(package: str = __package__) -> str:
    """Tells one installation's results from another's. An install from git may leave the version as it was."""
    paths = sorted(path for path in Path(str(files(package))).rglob("*") if path.suffix in (".py", ".sql"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


@cache
def text_of(step: str) -> str:
    return files(__package__).joinpath(f"{step}.sql").read_text(encoding="utf-8")


@cache
def statements_of(step: str) -> list[Statement]:
    return [Statement(_condition_of(each), each) for each in parsed(text_of(step))]


def _condition_of(statement: duckdb.Statement) -> duckdb.Statement | None:
    if not (found := _CONDITION.search(statement.query)):
        return None
    query = found[1].replace("\n--", "")
    return parsed(f"select 1 from ({query}) limit 1")[0]


def parsing_ahead() -> AbstractContextManager[None]:
    return meanwhile(*(partial(statements_of, step) for step in (*WORDS, *STEPS)), partial(prerequisites, STEPS))


@cache
def prerequisites(steps: Sequence[str]) -> list[set[int]]:
    """For each step, the earlier ones that write what it names, or that name what it writes."""
    named, written = _named(steps), [set(_WRITTEN.findall(_code_of(step))) for step in steps]
    return [
        {earlier for earlier in range(number) if written[earlier] & named[number] or written[number] & named[earlier]}
        for number in range(len(steps))
    ]


@cache
def readers(steps: Sequence[str]) -> dict[str, set[int]]:
    """For each table that only serves later steps, the steps that name it."""
    interim = (step for step in steps if not step.startswith(_RESULTS))
    tables = {table for step in interim for table in _MADE.findall(_code_of(step))}
    return {table: {number for number, names in enumerate(_named(steps)) if table in names} for table in tables}


@cache
def _named(steps: Sequence[str]) -> list[set[str]]:
    """The words of each step, and of the views and macros that it uses."""
    definitions: dict[str, set[str]] = {}
    named = []
    for step in steps:
        for name, body in _DEFINED.findall(_code_of(step)):
            definitions.setdefault(name, set()).update(re.findall(r"\w+", body))
        names = set(re.findall(r"\w+", _code_of(step)))
        while more := set().union(*(definitions.get(name, ()) for name in names)) - names:
            names |= more
        named.append(names)
    return named


@cache
def _code_of(step: str) -> str:
    return re.sub(r"(?m)^-- (Only if|Empty unless) any:|^--  |--.*|'(?:[^']|'')*'", " ", text_of(step))
