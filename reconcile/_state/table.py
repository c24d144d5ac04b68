"""From the facts of each step to the table of fields."""

from collections import defaultdict
from importlib.resources import files

from reconcile._database import Database, fetch_dicts
from reconcile._state import flags
from reconcile._state.catalogue import FLAGS
from reconcile._state.flags import Row
from reconcile._state.shape import Conflict, Field, Flag, State

_TOTALS = """
    select
        count(distinct thread_id) as threads,
        count(*) filter (kind = 'step') as checkpoints,
        count(*) filter (is_unread) as unread,
        count(*) filter (is_condensed) as condensed,
        count(*) filter (kind = 'undecided') as undecided,
    from state_facts
"""
_FORKS = """
    select graph, count(*) as count, list(distinct thread_id) as thread_ids
    from state_facts where kind = 'two_workers' group by graph
"""
_LIMITS = {
    "unread": "Pickled, encrypted or damaged values are not opened, so a conflict over them may be missed. "
    "Checkpoints with such values: {:,}.",
    "condensed": 'With durability="exit" the steps of a run are not kept, nor who wrote in them. '
    "Checkpoints that stand for several steps: {:,}.",
    "undecided": "Two runs from one checkpoint may be two workers or a replay, and are not flagged. Such forks: {:,}.",
}


def audited_state(db: Database) -> State | None:
    """Of the audit's period, if any source holds checkpoints."""
    if not db.execute("from parts where format = 'langgraph'").fetchall():
        return None
    return state_of(db, "select *, is_in_period(started_at) as is_wanted from mapped_spans")


def state_of(db: Database, spans: str) -> State:
    db.execute(f"create or replace temp view state_spans as {spans}; {_sql('facts')}")
    [totals] = fetch_dicts(db, _TOTALS)
    limits = [text.format(totals[name]) for name, text in _LIMITS.items() if totals[name]]
    by_field = defaultdict(list)
    for conflict in fetch_dicts(db, _sql("conflicts")):
        by_field[conflict["graph"], conflict["field"]].append(conflict)
    rows, fields, raised = fetch_dicts(db, _sql("fields")), [], []
    for row in rows:
        row["writers"] = row["writers"] or []
        conflicts = flags.reconsidered(row, by_field[row["graph"], row["field"]])
        owner = flags.owner(row, conflicts)
        raised += (own := flags.of_field(row, conflicts, owner))
        fields.append(_field(row, conflicts, owner, own))
        limits += flags.notes(row, conflicts)
    raised += map(flags.of_forks, fetch_dicts(db, _FORKS))
    raised += flags.of_graphs(rows, fetch_dicts(db, _sql("nodes")))
    raised.sort(key=lambda flag: (list(FLAGS).index(flag["flag"]), flag["graph"], flag["field"] or ""))
    return State(
        threads=totals["threads"], checkpoints=totals["checkpoints"], fields=fields, flags=raised, limits=limits
    )


def _field(row: Row, conflicts: list[Row], owner: str | None, raised: list[Flag]) -> Field:
    return Field(
        graph=row["graph"],
        field=row["field"],
        writers=row["writers"],
        readers=row["readers"],
        median_bytes=row["median_bytes"],
        max_bytes=row["max_bytes"],
        conflicts=[Conflict(outcome=each["outcome"], count=each["count"]) for each in conflicts],
        owner=owner,
        flags=[flag["flag"] for flag in raised],
    )


def _sql(name: str) -> str:
    return files(__package__).joinpath(f"{name}.sql").read_text(encoding="utf-8")
