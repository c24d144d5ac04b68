"""What the evidence covers, and where it falls short."""

from typing import Any

from reconcile._config import Config
from reconcile._database import Database, fetch_dicts
from reconcile._diagnosis.summary import Coverage, InputFile, NextSource, SourceCoverage
from reconcile._diagnosis.words import counted, iso, minute

_GAPS = {
    "empty_source": "The source {source} is empty, so it shows nothing. Export it again.",
    "silent_source": "The source {source} has no rows in this period. Check the period, or add its export.",
    "no_effects": "The source {source} has {rows} in this period, and no effect among them. "
    "Check that its export reaches this period and holds the right records.",
    "unreached": "The source {source} may lack rows from {first} to {last}: "
    "they were removed before they were fetched, are older than its `since`, or were forgotten. "
    "Audit another period, or set `since` earlier.",
    "forgotten": "The source {source} has no rows from {first} to {last}, nor any before, "
    "so it may have deleted them. If it never had any, set its `complete_since` to a date before this period.",
    "no_target": "The tool {source} has no target, and only a target's records confirm an effect. "
    "Add a source with the role effects.",
    "rejected_rows": "The source {source} has {rows} that could not be read; the first is {first_bad}.",
    "unfiltered_files": "`where` leaves out {rows} of {source} whose file has no column {setting!r}, "
    "such as {example}. If it has another name there, add that to `aliases`.",
    "renamed_keys": "`where` leaves out {rows} of {source} for want of {setting!r}, whose value is in {example!r}. "
    "If that is its other name, add it to `aliases`. If not, name it in `where` with `not = []`.",
    "dropped_field": "`where` keeps no row of {source} from {first} to {last}, and leaves out {rows} for want of "
    "{setting!r}, far more than usual. If the agent stopped writing that field, filter by another.",
    "unmarked_own": "`where` leaves out {rows} whose id {source} returned, for want of a field. "
    "If the agent stopped writing that field, filter by another.",
    "has_more": "The source {source} ends at {first} on a page that says has_more. Export the remaining pages.",
    "untraced_tasks": "{tasks} in a row, from {first} to {last}, have no trace. Export the traces of that time.",
    "unverified_calls": "The source {source} cannot confirm {calls} from {first} to {last}: "
    "its export seems cut off there, or the calls show no values. Export that time again.",
    "unlisted_ids": "The source {source} lacks some of the ids that {calls} from {first} to {last} returned in a list. "
    "Check whether those effects were lost, and that `returns` names only effects.",
    "filtered_calls": "The source {source} cannot confirm {calls} from {first} to {last}: "
    "`where` leaves their records out. Widen it, or leave the calls out too.",
    "unsettled_calls": "The source {source} has not yet settled the records of {calls} from {first} to {last}. "
    "Do not repeat them: audit again with a later export.",
    "unsettled_repeats": "The source {source} has {operations} from {first} to {last} with a surplus record that is "
    "still pending. If that settles, it is a duplicate: cancel it, or audit again with a later export.",
    "unclear_calls": "The source {source} has no effect for {calls} from {first} to {last}, and the log does not say "
    "whether that is a loss or a failure. Set `returns`, or log a status of ok or error, and an error only with a "
    "failure.",
    "unmatched_calls": "The source {source} has no effect with the values of {calls} from {first} to {last}, but "
    "one with other values during most of them. Check `match`, and that the log does not mask its values.",
    "uncalled_effects": "Most effects of {source} have no call, though the agent was at work ({effects}), so no loss "
    "would show. Check the tool's name, and that its executions are traced.",
    "rivalled_calls": "The source {source} has no sure effect for {calls} from {first} to {last}: an equal one nearby "
    "may be theirs, or another request's. Set `returns`, so that ids decide.",
    "unsure_failures": "The source {source} has {effects} from {first} to {last} whose calls seem to have failed, "
    "beside an equal call that succeeded or in a trace with holes. Check whether the agent knows of them.",
    "missing_runs": "The source {source} lacks {runs} of workflows that went on in a new run, from {first} to {last}. "
    "Export each run by its run id.",
    "contested_ends": "The source {source} has {rows} from {first} to {last} that may end any of several calls, "
    "whose outcome is therefore unknown. Log a call id that is never used again, or the run id on every line.",
    "unlogged_effects": "The source {source} has {effects} from {first} to {last} that the log has no call for. "
    "A task was at work then, so a line or a span may be lost, or someone else wrote them.",
    "twin_calls": "The source {source} has no effect for {calls} from {first} to {last}, but an equal one nearby. "
    "That may be a loss, a harmless repeat, or one call on record twice. Record the message id with each call.",
    "unverified_requests": "The source {source} cannot confirm {operations} that requests expect, "
    "from {first} to {last}: its export seems cut off there, unless the workers had yet to reach them. "
    "Export that time again.",
    "pending_requests": "The evidence ends before {operations} that requests expect could happen. "
    "Audit again with later exports.",
    "unwatched_effects": "The source {source} has {effects} from {first} to {last}, "
    "that the evidence on the agent does not reach. "
    "The queue and the traces may be cut off or sampled, or someone else wrote them.",
    "keyless_effects": "The source {source} has {effects} without match values, "
    "which cannot be compared with any other. If a field has another name there, add that to `aliases`.",
    "edited_effects": "The source {source} has records that differ in their match values, though equal calls made "
    "them ({operations}, from {first} to {last}). If one was edited, it is a duplicate: match on fields that stay.",
    "reused_ids": "The source {source} has {ids} whose rows differ in both time and match values, from {first} to "
    "{last}. Each counts as one effect, and may be several. Map `effect_id` to a field that is never used again.",
    "matched_ids": "The source {source} has {ids} with rows at several times, from {first} to {last}, and the id is "
    "itself a match value, so a duplicate would count as one effect. Map `effect_id` to a field of each row's own, or "
    "if the rows are states of one record, keep one with `where`.",
    "failed_effects": "The source {source} has {effects} marked as failed. "
    "If nothing happened there, add {setting} to its `where`. To count them, add it with an empty list.",
    "test_effects": "The source {source} has {effects} of test mode among real ones. Add {setting} to its `where`.",
    "undelivered_runs": "The traces have {runs} from {first} to {last} whose deliveries are not on record. "
    "Export the deliveries of that time.",
    "undated_deliveries": "{tasks} from {first} to {last} are deliveries of a redelivered message, and share one time. "
    "Export the log lines around them.",
    "unheralded_processes": "{tasks} from {first} to {last} ran in processes that began after the last event. "
    "Export the events of that time.",
    "shared_ids": "The sources {source} seem to give {ids} to different messages, so requests are undercounted, "
    "and for those ids nothing is called missing or redelivered. Map `message_id` to a field that is distinct across "
    "queues, or audit each queue alone. If they are the same messages, map `request_id` in both.",
    "reused_message_ids": "The source {source} gives {ids} to several requests, so requests are undercounted, "
    "and for those ids nothing is called missing or redelivered. Map `message_id` to a field that is never used again.",
    "unlisted_messages": "{tasks} from {first} to {last} name a message that the queue's export lacks. "
    "Export the messages of that time.",
}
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

# What would settle an open case: the first that the configuration lacks, else the last.
_TRACES = ("traces", "Add the agent's traces as a source with the role traces.")
_DELIVERIES = ("tasks", "Add the queue's deliveries as a source with the role tasks.")
_EVENTS = ("events", "Add the workers' starts and exits as a source with the role events.")
_ALL_SPANS = ("", "Export every span: turn off sampling, and export each span as it ends.")
_OWN_SPANS = ("", "Give each message of a batch a span of its own, with its message id.")
_TIMEOUTS = ("", "Record a timeout on the span of the call that the agent gives up on.")
_SETTLERS = {
    "calls_only": [("", "Add the target's records as a source with the role effects.")],
    "unknown_request": [
        ("messages", "Add the queue as a source with the role messages, with its request_id."),
        ("", "Record the message id with each call, and one request_id for all the messages of a request."),
    ],
    "after_reversal": [("", "Map reversed_time, to show whether the refund came before the repeat.")],
    "other_currency": [("", "Compare the refund with the repeat by hand, and record it with `reconcile resolve`.")],
    "opposite": [("", "Leave refunds out with `where`, and map what was given back to reversed.")],
    "disclaimed": [("", "Leave out with `where` the rows that failed or are tests.")],
    "reused_id": [("", "Map `effect_id` to a field that is never used again.")],
    "coarse_time": [("", "Export the target's times with their seconds.")],
    "shared_target": [_TRACES, ("", "Give the tools `expects`, or keep the traces of all tasks.")],
    "uncalled": [("", "Name the tool as the traces do, and trace its executions.")],
    "withdrawn": [("", "Map the state that undoes an effect to reversed, in place of leaving it out with `where`.")],
    "woken": [("", "Give each call a value that names what was asked, such as a request's id, and add it to `match`.")],
    "attempts_unknown": [("", "Export the workflow's history again once the activity's last attempt is over.")],
    "suspended": [("", "Look in the runtime's journal for why the call was suspended.")],
    "resumed_unseen": [("", "Add the queue's deliveries as a source with the role tasks.")],
    "batch": [_OWN_SPANS],
    "batched": [_OWN_SPANS],
    "reported": [("", "Add to `match` a field that tells one call's records apart, or list each in `expects`.")],
    "shared_id": [("", "Map message_id to a field that is distinct across queues, and never used again.")],
    "guessed_request": [
        _TRACES,
        ("", "Record tool arguments in every trace, or set `expects` for the tool."),
    ],
    "no_turns": [("", "Trace the model's responses, or log the turn with each call.")],
    "waited_apart": [_TRACES, ("", "Trace the model's responses, with the calls that they ask for.")],
    "gave_up": [("", "Give each task a root span, with the status error when its job fails.")],
    "two_workflows": [("", "Read in each workflow's history why a new run began.")],
    "during_slow_call": [_TIMEOUTS],
    "two_attempts": [("", "Read in each workflow's history why the activity was tried again.")],
    "unanswered": [_TRACES, _TIMEOUTS],
    "two_runs": [("", "Trace each task under one root span, or log a run_id with each call.")],
    "no_root": [("", "Trace each task under one root span.")],
    "cancelled": [_EVENTS, ("", "Name each process alike in the traces and in the events.")],
    "two_roots": [_DELIVERIES, _ALL_SPANS],
    "one_trace": [_DELIVERIES, ("", "Put each request's id on its span, and map it as the traces' message_id.")],
    "restarted": [("", "Log each attempt of the agent's step as a delivery, with the role tasks.")],
    "checkpointed": [_ALL_SPANS],
    "untraced": [_TRACES, _ALL_SPANS],
    "no_lineage": [_TRACES, _DELIVERIES, _ALL_SPANS],
    "overlap_unnamed": [("", "Record the message id on each trace, and map it as message_id.")],
    "no_events": [_EVENTS, ("", "Name the process in each delivery's worker, or map ack_time.")],
    "no_end": [_TRACES, _EVENTS, _ALL_SPANS],
}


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
        gaps=[
            _gap(db, config, gap)
            for gap in fetch_dicts(db, "from gaps order by kind, source, first_at, setting, example")
        ],
        limits=limits,
        other_tools=[name for name in traced_tools(db) if name not in config.tools],
        next_source=_next_source(db, config),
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


def _gap(db: Database, config: Config, gap: dict[str, Any]) -> str:
    nouns = ("row", "task", "call", "operation", "effect", "run", "id")
    first, last = (gap[key] and minute(gap[key], config.timezone) for key in ("first_at", "last_at"))
    text = _GAPS[gap["kind"]]
    return (text.replace("from {first} to {last}", "at {first}") if first == last else text).format(
        source=gap["source"],
        setting=gap["setting"],
        example=gap["example"],
        first=first,
        last=last,
        first_bad=gap["kind"] == "rejected_rows" and first_bad_row(db, gap["source"], is_set_aside=True),
        **{f"{noun}s": counted(gap["count_rows"] or 0, noun) for noun in nouns},
    )


def first_bad_row(db: Database, source: str, *, is_set_aside: bool) -> str:
    query = """
        select concat_ws(', ', file, nullif(position, '')) || ': ' || problem
        from rejected where source = ? and is_set_aside = ? order by rowid limit 1
    """
    return str(db.execute(query, [source, is_set_aside]).fetchall()[0][0])


def _next_source(db: Database, config: Config) -> NextSource | None:
    counts: dict[str, int] = {}
    for sign, count in db.execute("""
        select coalesce(doubt, sign), count(*) from case_facts
        where doubt is not null or cause = 'undetermined' group by all order by all
    """).fetchall():
        advice = next(advice for role, advice in _SETTLERS[sign] if not config.having(role))
        counts[advice] = counts.get(advice, 0) + count
    if not counts:
        return None
    advice = max(counts, key=counts.__getitem__)
    return NextSource(advice=advice, cases=counts[advice])
