"""What the evidence covers, and where it falls short."""

from typing import Any

from reconcile._config import Config
from reconcile._database import Database, fetch_dicts
from reconcile._diagnosis.gaps import gaps
from reconcile._diagnosis.next_source import next_source
from reconcile._diagnosis.summary import Coverage, InputFile, SourceCoverage
from reconcile._diagnosis.words import iso

_LIMITS = {
    (
        "messages",
        "tasks",
    ): "There is no queue source, so tasks are not counted, and a repeat of a tool that is not unique may be rightful.",
    (
        "traces",
        "calls",
    ): "There are no traces, so calls are not counted, and causes within a run cannot be told apart.",
    ("events",): "There are no process events, so a restart cannot always be told from a redelivery.",
}
_NO_DELIVERIES = "There is no tasks source, so each message counts as one task, and redeliveries show only in traces."


def coverage(db: Database, config: Config) -> Coverage:
    [(whole,)] = db.execute("select avg((trace = 'whole')::integer) from tasks where has_role('traces')").fetchall()
    links = (
        "select link, count(*) / sum(count(*)) over () as share from lineage group by link order by share desc, link"
    )
    limits = [text for roles, text in _LIMITS.items() if not config.having(*roles)]
    if config.having("messages") and not config.having("tasks"):
        limits.insert(0, _NO_DELIVERIES)
    return Coverage(
        sources=_sources(db, config),
        whole_trace_share=whole,
        link_shares=dict(db.execute(links).fetchall()),
        gaps=gaps(db, config),
        limits=limits,
        other_tools=[name for name in traced_tools(db) if name not in config.tools],
        next_source=next_source(db, config),
    )


def traced_tools(db: Database) -> list[str]:
    return [name for (name,) in db.execute("from traced_tools order by name").fetchall()]


def _sources(db: Database, config: Config) -> dict[str, SourceCoverage]:
    rows = fetch_dicts(
        db,
        """
        select *
        from sources
        left join (
            select source, sum(count_readable) as count_readable, sum(count_nameless) as count_nameless
            from row_counts group by source
        ) using (source)
        left join (select source, offset_seconds from clocks) using (source)
        left join (select source, count_if(is_set_aside) as count_rejected from bad_rows group by source) using (source)
        left join (
            select source, map_from_entries(list((excluded, count_rows) order by excluded)) as excluded
            from (
                select source, excluded, sum(count_rows) as count_rows
                from (from row_counts union all by name from unlinked) where excluded is not null group by all
            )
            group by source
        ) using (source)
        left join (select source, sum(count_repeated) as count_repeated from unlinked group by source) using (source)
        left join (
            select source, sum(count_rows) as count_distinct, sum(count_in_period) as count_in_period,
                min(first_at) as first_at, max(last_at) as last_at,
                list(day::varchar order by day) filter (count_in_period > 0) as days
            from source_days group by source
        ) using (source)
        left join (
            select source, list([file, format, count_rows::varchar, fingerprint] order by file, reading_no) as files
            from (
                select reading_no, source, file, format, fingerprint, sum(count_rows) as count_rows
                from parts group by all
            )
            group by source
        ) using (source)
        """,
    )
    by_name = {row["source"]: row for row in rows}
    return {name: _source(by_name[name], config) for name in config.sources}


def _source(row: dict[str, Any], config: Config) -> SourceCoverage:
    files = [
        InputFile(file=file, format=format, rows=int(rows), fingerprint=fingerprint)
        for file, format, rows, fingerprint in row["files"] or []
    ]
    count_linked = (row["count_readable"] or 0) - (row["count_nameless"] or 0)
    return SourceCoverage(
        role=row["role"],
        rows_read=sum(file["rows"] for file in files),
        rows_repeated=count_linked - (row["count_distinct"] or 0) + (row["count_repeated"] or 0),
        rows_excluded=row["excluded"] or {},
        rows_rejected=row["count_rejected"] or 0,
        rows_in_period=row["count_in_period"] or 0,
        first=row["first_at"] and iso(row["first_at"], config.timezone),
        last=row["last_at"] and iso(row["last_at"], config.timezone),
        days=row["days"] or [],
        clock_offset_seconds=row["offset_seconds"],
        files=files,
    )
