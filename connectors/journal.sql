-- One row is one line of a journal, as a span. A call hangs from the span in which it ran, so where that is its tool's
-- span the two are one call, and where a kill erased that span the call stands in its place.
with parsed as (
    select line, item, problem, unnest(try(from_json(document, '{
        "reconcile_journal": "varchar", "event": "varchar", "started_at": "varchar", "ended_at": "varchar",
        "tool": "varchar", "call_id": "varchar", "tool_call_id": "varchar", "arguments": "varchar",
        "result": "varchar", "error": "varchar", "trace_id": "varchar", "span_id": "varchar", "scope": "varchar",
        "message_id": "varchar", "run_id": "varchar", "is_run_guessed": "varchar", "lost": "varchar",
        "host": "varchar", "pid": "varchar", "instance_id": "varchar", "version": "varchar"
    }')))
    from documents
),
lines as (
    select
        line, item, tool_call_id, arguments, result, error, lost,
        coalesce(problem, case
            when reconcile_journal is null then 'not a line of a journal'
            when try_cast(reconcile_journal as double) is distinct from 1 then 'a line of a later journal; upgrade reconcile'
            when (event in ('start', 'end', 'run')) is not true then 'a line of no known event'
            when event <> 'run' and tool is null then 'a call without a tool'
            when event <> 'start' and utc_time(parsed.ended_at) is null then 'an end without a time'
        end) as problem,
        coalesce(parsed.trace_id, run_id, call_id) as trace_id,
        if(event = 'run', run_id, call_id) as span_id,
        -- A call is never a whole run: of one that names no parent, the rest of the run is unknown.
        case when event <> 'run' then coalesce(parsed.span_id, run_id, 'unknown') end as parent_id,
        if(event = 'run', 'consumer', 'tool') as kind,
        tool as name,
        coalesce(parsed.scope, 'reconcile.journal') as scope,
        utc_time(parsed.started_at) as started_at,
        utc_time(parsed.ended_at) as ended_at,
        [{'key': 'messaging.message.id', 'value': id} for id in [message_id] if id is not null]
            || [{'key': 'is_run_guessed', 'value': mark} for mark in [is_run_guessed] if mark is not null]
            as attributes,
        json_merge_patch('{}', json_object(
            'host.name', host, 'process.pid', pid, 'service.instance.id', instance_id, 'service.version', version
        ))::varchar as resource,
    from parsed
)
select * exclude (lost), null as has_remote_parent, null as requested, null as excluded from lines
union all by name
-- They may be from any time since the line before, so this row has no time and counts wherever its file does.
select line, item, 'the agent could not write ' || lost || ' of its lines before this one' as problem
from lines
where lost is not null
