"""Samples the evidence so that links survive: some whole traces, then the records that share a value with them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from reconcile._database import Database, literal, register
from reconcile._discovery.bench import Bench
from reconcile._discovery.evidence import Call, Evidence, Group
from reconcile._discovery.table import ALIASES, GIVEN, Cells, Row, Table, cells_of
from reconcile._store.manifest import Part

RECORDS = 5000
RUNS = 400
"""Of each tool, and as many again whatever they call."""
_CALLS_IN_A_RUN = 50
_TOKEN = r"[\w@+-]{4,}"
_ID = re.compile(r"[\d@]")
_MATCHING_BYTES = 6 << 20
_YEAR_1990, _YEAR_2200 = 631152000, 7258118400
_ORDER = ("messages", "tasks")


def take_sample(bench: Bench, folder: Path, groups: list[Group]) -> Evidence:
    evidence = Evidence(groups)
    for group in evidence.having("calls"):
        _thin(bench, group)
    read_calls(bench, evidence)
    records = [group for group in groups if group.role not in ("traces", "calls") and group.table.rows]
    seeds = [_tokens(row for calls in evidence.calls.values() for call in calls for row in (call, call.result))]
    seeds.append(_tokens(row for group in evidence.having("traces") for row in group.table.rows))
    for group in sorted(records, key=lambda group: (*_ORDER, group.role).index(group.role)):
        if not evidence.calls and not seeds[2:]:  # its own values lead to their repeats
            seeds[0] = _tokens(group.table.rows[:RUNS])
        if not group.is_whole and (ids := {token for some in seeds for token in some if _ID.search(token)}):
            group.parts += bench.read_with((folder / name for name in group.files), ids, _MATCHING_BYTES)
        if sum(part.count_rows for part in group.parts) > RECORDS:
            group.parts, group.is_whole = _narrow(bench, group, seeds), False
        if not group.is_whole and group.role == "messages":  # deliveries may share nothing with the traces
            seeds.append(_tokens(bench.profile(group.parts)[0].rows))
    read_times(bench, records)
    return evidence


def read_calls(bench: Bench, evidence: Evidence) -> None:
    evidence.calls = {}
    if logs := [group for group in evidence.having("traces", "calls") if not group.lacks]:
        with bench.staged((group.source(), group.parts) for group in logs) as db:
            _read_calls(db, evidence)


def read_times(bench: Bench, groups: list[Group]) -> None:
    """Gives each group the rows that an audit could use, with their times as it would read them."""
    with bench.staged((group.source(), group.parts) for group in groups) as db:
        for group in groups:
            rows = db.execute(f"""
                select text, columns, epoch(happened_at), resolution_seconds, coalesce(problem, flaw), excluded
                from records join stored using (place)
                where source = {literal(group.name)} order by place
            """).fetchall()
            problems = Counter(re.sub(r'(?s)".*?" (?=cannot)', "", row[4]) for row in rows if row[4])
            # Sampling lines may tear a few rows that are whole in the file.
            group.problems = problems if group.is_whole or problems.total() > 0.05 * len(rows) else Counter()
            timed = Table(
                _distinct(
                    Row(cells_of(record, given), start, start + resolution)
                    for record, given, start, resolution, _, excluded in dict.fromkeys(rows)
                    if start is not None and _YEAR_1990 < start < _YEAR_2200 and not excluded
                )
            )
            if timed.rows:
                group.table = timed


def _distinct(rows: Iterable[Row]) -> Iterable[Row]:
    """A format may tell of one effect several times, and under several ids."""
    found: dict[object, Row] = {}
    for row in rows:
        ids = [*row.cells.get(GIVEN + "effect_id", ()), *row.cells.get(ALIASES, ())]
        first = found.setdefault(row.value(GIVEN + "same_as") or row.value(GIVEN + "effect_id") or row, row)
        first.cells = row.cells | first.cells
        if ids:
            first.cells[ALIASES] = list(dict.fromkeys([*first.cells.get(ALIASES, ()), *ids]))
    return found.values()


def _read_calls(db: Database, evidence: Evidence) -> None:
    db.execute(f"""
        create table chosen as
        select trace_no from (select distinct tool, trace_no from found_calls)
        qualify row_number() over (partition by tool order by trace_no) <= {RUNS}
        union (select distinct trace_no from spans where kind not in ('client', 'other') order by trace_no limit {RUNS})
    """)
    traces: dict[int, Row] = {}
    by_source = defaultdict(list)
    for trace_no, source, start, end, pairs in db.execute("""
        select digest(trace_id) as trace_no, source, epoch(min(started_at)),
            epoch(max(coalesce(ended_at, started_at))), list_sort(list_distinct(flatten(list(attributes))))
        from mapped_spans where trace_no in (from chosen) and problem is null
        group by trace_no, source having count(started_at) > 0
        order by trace_no, bool_or(is_journalled(place)) desc, source desc  -- a trace's last row speaks for its calls
    """).fetchall():
        cells: Cells = {}
        for pair in pairs or ():
            if pair["value"]:
                cells.setdefault(pair["key"], []).append(pair["value"])
        traces[trace_no] = Row(cells, start, end)
        by_source[source].append(traces[trace_no])
    [(count_left,)] = db.execute("select count(*) from found_calls anti join chosen using (trace_no)").fetchall()
    query = "select source from found_calls union select source from parts where format = 'journal'"
    logged = {source for (source,) in db.execute(query).fetchall()}
    for group in evidence.having("traces", "calls"):
        group.is_whole &= not count_left
        group.has_calls = group.name in logged
        if group.role == "traces":
            group.table = Table(by_source[group.name])
    resources = db.execute(f"""
        select resource, unnest([epoch(min(started_at)), epoch(max(started_at))])
        from spans left join resources using (resource_no)
        where started_at is not null group by resource order by resource limit {RECORDS}
    """).fetchall()
    evidence.resources = Table(Row(cells_of(resource), moment, moment) for resource, moment in resources)
    for tool, trace_no, run_no, message_id, start, end, has_failed, delegator, *texts in db.execute(f"""
        select tool, trace_no, run_no, message_id, epoch(started_at), epoch(ended_at), has_failed, delegator,
            arguments, inner_arguments, result, inner_result
        from found_calls
        left join (
            select distinct call_no as outer_call_no, tool as delegator from span_tree where kind = 'model'
        ) using (outer_call_no)
        where trace_no in (from chosen)
        qualify row_number() over (partition by tool, run_no order by started_at, call_no) <= {_CALLS_IN_A_RUN}
        order by started_at, call_no
    """).fetchall():
        outer, inner, result, inner_result = map(cells_of, texts)
        if "args[]" in outer and '"kwargs"' in texts[0]:  # a position stands for a name
            inner = {f"args.{number}": [value] for number, value in enumerate(outer.pop("args[]"))} | outer
        times = (start, max(end or start, start))
        returned = Row(inner_result or result, *times)
        call = Call(inner or outer, *times, returned, traces.get(trace_no), run_no, message_id, has_failed, delegator)
        evidence.calls.setdefault(tool, []).append(call)


def _tokens(rows: Iterable[Row]) -> set[str]:
    values = {value for row in rows for values in row.cells.values() for value in values if len(value) <= 200}
    return {token for value in values for token in re.findall(_TOKEN, value, re.ASCII)}


def _thin(bench: Bench, group: Group) -> None:
    """Keeps stretches of a long log, since neighbouring lines hold whole runs."""
    if step := sum(part.count_rows for part in group.parts) // (10 * RECORDS):
        with bench.connect() as db:
            query = f"""
                select * replace (row_number() over () as line)
                from {bench.rows(group.parts)} where hash(coalesce(line, item) // 1000) % {step + 1} = 0
            """
            group.parts, group.is_whole = [bench.derive(db, group.parts, query)], False


def _narrow(bench: Bench, group: Group, seeds: list[set[str]]) -> list[Part]:
    """The records with the rarest of the values seen so far; all with one value come together."""
    tiers = {token: tier for tier, tokens in reversed(list(enumerate(seeds))) for token in tokens}
    with bench.connect() as db:
        frame = pl.DataFrame(
            {"token": list(tiers), "tier": list(tiers.values())}, {"token": pl.String, "tier": pl.Int32}
        )
        register(db, "seed_frame", frame)
        return [
            bench.derive(
                db,
                group.parts,
                f"""
                with hits as (
                    select row_no, token, tier
                    from (
                        select md5_number(record) as row_no, unnest(regexp_extract_all(record, '{_TOKEN}')) as token
                        from (select distinct record from {bench.rows(group.parts)})
                    )
                    join seed_frame using (token)
                ),
                rare as (
                    select token, {{'tier': tier, 'size': count(*) // 8, 'hash': hash(token)}} as rank
                    from hits group by token, tier having count(*) <= 200
                ),
                ranked as (select row_no, min(rank) as rank from hits join rare using (token) group by row_no)
                select stored.* replace (row_number() over (order by hash(record)) as line)
                from (select distinct on (record, given) * from {bench.rows(group.parts)}) as stored
                left join ranked on ranked.row_no = md5_number(record)
                qualify rank is not null or row_number() over (partition by rank order by hash(record)) <= {RUNS}
                order by rank nulls last, hash(record) limit {RECORDS}
                """,
            )
        ]
