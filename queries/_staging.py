"""Puts the configuration and the store before the SQL files, as tables, views and macros."""

from collections.abc import Collection, Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from statistics import fmean
from uuid import uuid4

from reconcile._config import Config, Source, Tool
from reconcile._database import Database, create_table, fit_to_rows, literal, read_parquet
from reconcile._period import Period
from reconcile._schema import OFTEN_EMPTY, ROLES, SHAPES, shape_of
from reconcile._store.decisions import Decision
from reconcile._store.manifest import Part, readings
from reconcile._store.reach import forgetful, left_behind, unreached
from reconcile._store.store import Store
from reconcile.journal import _failures
from reconcile.queries._columns import absent_columns
from reconcile.queries._fields import value_at
from reconcile.queries._mapping import mapped_records, mapped_spans
from reconcile.queries._renaming import with_tool_names
from reconcile.queries._steps import WORDS, run

_MANY_PARTS, _SMALL_PART_ROWS = 50, 1000
# They make no large month faster, and cost a small one a fourteenth of its queries' time.
_IDLE_OPTIMIZERS = (
    *("aggregate_reuse", "common_subplan", "duplicate_groups", "filter_pullup", "join_elimination"),
    *("late_materialization", "outer_join_simplification", "partial_aggregate_pushdown", "projection_placement"),
    *("projection_pullup", "self_join_aggregate", "top_n_window_elimination", "window_rewriter", "window_self_join"),
)


def audited_parts(config: Config, store: Store) -> dict[int, Part]:
    """By the number that places give them."""
    shapes = {source.name: shape_of(source.role) for source in config.sources.values()}
    return dict(enumerate((part for part in store.parts if shapes.get(part.source) == part.shape), 1))


def _reading_numbers(parts: Collection[Part]) -> dict[int, int]:
    """For each part's number, that of the reading which it is a part of. A rule about a file must hold across them."""
    numbers = {id(part): number for number, reading in enumerate(readings(parts), 1) for part in reading}
    return dict(enumerate((numbers[id(part)] for part in parts), 1))


def prepare(db: Database, config: Config, store: Store, period: Period, decisions: Iterable[Decision] = ()) -> None:
    """All that the steps need but the stored rows."""
    # A join by a nested loop is quadratic, and DuckDB chooses one wherever it guesses that there are few rows.
    db.execute("set global asof_loop_join_threshold = 0")
    known = [name for (name,) in db.execute("from duckdb_optimizers()").fetchall() if name in _IDLE_OPTIMIZERS]
    db.execute(f"set global disabled_optimizers = {literal(','.join(known))}")
    _settings(db, config, store, period)
    for step in WORDS:
        run(db, step)
    parts = audited_parts(config, store)
    _catalogue(db, config, list(parts.values()))
    absences = {"part_no": "integer", "source": "varchar", "name": "varchar", "is_required": "boolean"}
    create_table(db, "absent_columns", absences, absent_columns(config, parts))
    _call_macros(db, list(config.tools.values()))
    decided = [(each.case_id, each.decision) for each in decisions]
    stretches = {"source": "varchar", "unreached_since": "timestamp", "unreached_until": "timestamp"}
    create_table(db, "unreached", stretches, unreached(config, store))
    renamings = {"source": "varchar", "former_name": "varchar", "written_at": "timestamp"}
    create_table(db, "left_behind", renamings, left_behind(config, store))
    create_table(db, "forgetful", {"source": "varchar", "complete_since": "timestamp"}, forgetful(config))
    create_table(db, "decided", {"case_id": "varchar", "decision": "varchar"}, decided)


def stage(
    db: Database, config: Config, store: Store, among: Collection[int] | None = None, condition: str = "true"
) -> None:
    """The views `mapped_records` and `mapped_spans`, of the rows `among` some parts that meet a `condition`."""
    parts = audited_parts(config, store)
    read = parts if among is None else {number: parts[number] for number in among}
    reading_nos = _reading_numbers(parts.values())
    store.require_whole(read.values())
    fit_to_rows(db, sum(part.count_rows for part in read.values()))

    def stored(source: Source, shape: str) -> str:
        if own := {number: store.path(part) for number, part in read.items() if part.source == source.name}:
            place = f"{{'part_no': {list(own)}[file_index::integer + 1], 'line': line, 'item': item}}"
            reading_no = f"{[reading_nos[number] for number in own]}[file_index::integer + 1]"
            numbered = f"{place} as place, {reading_no} as reading_no, file_row_number as row_no"
            rows = f"select {numbered}, * from {read_parquet(own.values())}"
            if len(own) >= _MANY_PARTS and fmean(read[number].count_rows for number in own) < _SMALL_PART_ROWS:
                # Several steps scan them, and opening such a part takes longer than reading it.
                # Without the sort, DuckDB would give each part blocks of its own.
                table = f"stored_{uuid4().hex}"
                db.execute(f"create table {table} as {rows} order by file_index, file_row_number")
                rows = f"from {table}"
            return f"select * exclude (row_no) from ({rows}) where {condition}"
        nulls = ", ".join(f"null::{kind} as {name}" for name, kind in SHAPES[shape].items())
        place = "null::struct(part_no integer, line bigint, item integer)"
        return f"select {place} as place, null::integer as reading_no, {nulls} where false"

    nobody = Source("", "events", (), None, {}, config.timezone)  # gives a view its columns when no source does
    records = [source for source in config.sources.values() if source.role != "traces"] or [nobody]
    mapped = [mapped_records(config, source, stored(source, "records"), parts.values()) for source in records]
    rows = with_tool_names(config, " union all ".join(mapped), "records")
    db.execute(f"create view mapped_records with (defer_binding) as {rows}")
    traces = [mapped_spans(source, stored(source, "spans")) for source in config.having("traces") or [nobody]]
    rows = with_tool_names(config, " union all ".join(traces), "spans")
    db.execute(f"create view mapped_spans with (defer_binding) as {rows}")


def timestamp(moment: datetime) -> str:
    return f"timestamp '{moment.astimezone(UTC).replace(tzinfo=None)}'"


def _settings(db: Database, config: Config, store: Store, period: Period) -> None:
    roles = ", ".join(literal(source.role) for source in config.sources.values())
    texts = {column for role in ROLES.values() for column in role.columns} - {"time", "amount"}
    macros = {
        "period_start()": timestamp(period.start),
        "period_end()": timestamp(period.end),
        "period_zone()": literal(config.timezone.key),
        "has_role(wanted)": f"wanted in ({roles})",
        "no_failures()": literal(_failures.NO_FAILURES),
        "failure_name()": literal(_failures.FAILURE_NAME),
        "failure_words()": literal(_failures.FAILURE_WORDS),
        "failure_opening()": literal(_failures.FAILURE_OPENING),
        "harmless_words()": literal(_failures.HARMLESS_WORDS),
        "recovery_words()": literal(_failures.RECOVERY_WORDS),
        # Sources are read one after another, so only some of them show what happened meanwhile.
        "is_while_reading(first_moment, last_moment)": f"last_moment >= {timestamp(store.opened_at)} "
        f"and first_moment <= {timestamp(datetime.now(UTC))}",
        "usual_columns()": str(sorted(texts - OFTEN_EMPTY)),
        **{f"{name}()": f"to_microseconds({round(value * 1e6)})" for name, value in asdict(config.durations).items()},
    }
    db.execute(";".join(f"create macro {name} as {body}" for name, body in macros.items()))


def _catalogue(db: Database, config: Config, parts: list[Part]) -> None:
    create_table(
        db,
        "sources",
        {"source": "varchar", "role": "varchar", "is_live": "boolean"},
        [(source.name, source.role, bool(source.live)) for source in config.sources.values()],
    )
    create_table(
        db,
        "tools",
        {"tool_no": "integer", "tool": "varchar", "source": "varchar", "is_unique": "boolean"}
        | {
            "has_returns": "boolean",
            "has_expects": "boolean",
            "expects_all": "boolean",
            "asked": "integer[]",
            "has_no_alias": "boolean",
        },
        [
            (
                *(number, tool.name, tool.effects, tool.unique, bool(tool.returns), bool(tool.expects)),
                len(tool.expects) == len(tool.match),
                [position for position, name in enumerate(tool.match, 1) if name in (tool.expects or tool.match)],
                tool.aliases == (),
            )
            for number, tool in enumerate(config.tools.values(), 1)
        ],
    )
    create_table(
        db,
        "parts",
        {"part_no": "integer", "reading_no": "integer", "source": "varchar", "file": "varchar", "format": "varchar"}
        | {"fingerprint": "varchar", "count_rows": "bigint", "is_revised": "boolean", "modified_ns": "bigint"}
        | {"is_fetched": "boolean"},
        [
            (
                *(*numbers, part.source, part.file, part.format, part.fingerprint),
                *(part.count_rows, part.is_revised, part.modified_ns, bool(part.subject)),
            )
            for numbers, part in zip(_reading_numbers(parts).items(), parts, strict=True)
        ],
    )


def _call_macros(db: Database, tools: list[Tool]) -> None:
    def by_tool(bodies: Iterable[str]) -> str:
        cases = (f"when {literal(tool.name)} then {body}" for tool, body in zip(tools, bodies, strict=True))
        return f"case tool {' '.join(cases)} end"

    arguments = by_tool(f"[{', '.join(value_at('arguments', name) for name in tool.match)}]" for tool in tools)
    returned = by_tool(value_at("result", tool.returns) if tool.returns else "null::varchar" for tool in tools)
    firsts = {(tool.effects, *tool.match.values()): literal(tool.name) for tool in reversed(tools)}
    alike = by_tool(firsts[tool.effects, *tool.match.values()] for tool in tools)
    db.execute(f"create macro first_alike(tool) as {alike}")
    db.execute(f"create macro bare_values_of(tool, arguments) as {by_tool(map(_bare_values, tools))}")
    db.execute(f"create macro match_values_of(tool, arguments) as {arguments}")
    db.execute(f"create macro returned_id_of(tool, result) as {returned}")


def _bare_values(tool: Tool) -> str:
    """A tool of one argument may be logged with the bare value."""
    if len(tool.match) != 1:
        return "null::varchar[]"
    _, found, after = next(iter(tool.match)).partition("[]")
    return f"[{value_at('arguments', found + after)}]"
