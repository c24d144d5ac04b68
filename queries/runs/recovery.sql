-- One row is one span from checkpoints, and the run that it stays in, if any. Checkpoints fill in only what the other
-- sources lack: a run of theirs stays if it has a call that no other has, and joins the run that the traces broke off.
-- The other columns say what it repeats of another source, so that it can be forgotten with that.
create table recovery (
    span_no ubigint, run_no ubigint, traced_run_no ubigint, original_no ubigint, tool varchar, key varchar
);

create macro minute_no(moment) as epoch_us(moment) // 60000000;

-- Only if any: from checkpointed
--   where exists (from spans anti join checkpointed using (span_no) where kind in ('model', 'tool'))
insert into recovery
with placed as (
    select
        span_no, run_no, message_id, kind, is_root, is_logged, started_at, ended_at,
        checkpointed.span_no is not null as is_ours,
        coalesce(not_before, started_at) as since,
        coalesce(ended_at, started_at + if(is_request, interval 0 second, late_effect())) as until,
        -- An id that was merely counted up is shared by many responses.
        case when strlen(requested[1].id) > 10 then requested[1].id end as requested_id,
    from span_tree
    left join checkpointed using (span_no)
),
extents as (
    select
        run_no,
        bool_or(is_ours) as is_ours,
        bool_or(is_logged) as is_logged,
        min(message_id) as message_id,
        min(started_at) filter (kind in ('model', 'tool')) as began_at,
        min(since) filter (kind in ('model', 'tool')) as since,
        min(until) filter (kind in ('model', 'tool')) as until,
        max(started_at) filter (kind = 'model') as last_response_at,
        max(started_at) as last_start_at,
        max(ended_at) filter (is_root and kind <> 'client' and not is_logged) as root_ended_at,
    from placed
    group by run_no
    having began_at is not null
),
calls as (
    select
        span_no, placed.run_no, is_ours, since, until, tool, tool_call_id, returned_id, message_id,
        key_of(match_values) as key,
        span_error is not null as has_failed,
        -- A log's line is written a moment before or after its call.
        if(placed.is_logged, interval 1 second, clock_jitter()) as slack,
    from executions
    join placed on span_no = call_no
),
-- Two records of one thing meet under a handle. A call that shows nothing may be any call of its message or its tool.
handles as (
    select *, unnest(
        [digest(tool, 'id', id) for id in [tool_call_id] if id is not null]
        || [digest(tool, 'key', known) for known in [key] if known is not null]
        || case
            when is_ours then [digest(tool, message_id), digest(tool, null::varchar)]
            when key is null and tool_call_id is null then [digest(tool, message_id)]
            else []
        end
    ) as handle
    from calls
    union all by name
    select run_no, is_ours, since, until, digest('response', requested_id) as handle
    from placed
    where requested_id is not null
    union all by name
    select run_no, is_ours, since, until, digest('run', message_id) as handle from extents where message_id is not null
),
-- Only a step's first and last minutes are searched, since it may have waited for days between.
meetings as (
    select
        ours.span_no, ours.run_no, theirs.span_no as their_span_no, theirs.run_no as their_run_no,
        abs(seconds_between(ours.since, theirs.since)) as distance,
    from (
        select *, unnest(list_distinct(
            [minute_no(since) + n for n in range(-1, 2)]
            || range(greatest(minute_no(since), minute_no(until) - 60), minute_no(until) + 2)
        )) as minute_no
        from handles
        where is_ours
    ) as ours
    join (from handles where not is_ours) as theirs
        on ours.handle = theirs.handle and ours.minute_no = minute_no(theirs.since)
    where theirs.since between ours.since - coalesce(theirs.slack, clock_jitter())
            and ours.until + coalesce(theirs.slack, clock_jitter())
        and (ours.returned_id <> theirs.returned_id or ours.tool_call_id <> theirs.tool_call_id) is not true
        and (ours.key <> theirs.key and (strlen(theirs.tool_call_id) > 10) is not true) is not true
        and not (theirs.has_failed and ours.returned_id is not null) is true
),
-- The id that a call returned shows it whatever the clocks say.
answers as (
    select digest(tool, returned_id, tool_call_id) as answer, min(span_no) as their_span_no
    from calls
    where not is_ours and returned_id is not null
    group by answer
),
copies as (
    select span_no, arg_min(their_span_no, (distance, their_span_no)) as original_no
    from (
        select span_no, their_span_no, distance from meetings where span_no is not null
        union all
        select span_no, their_span_no, -1
        from (
            select span_no, unnest([digest(tool, returned_id, id) for id in [tool_call_id, null]]) as answer
            from calls
            where is_ours
        )
        join answers using (answer)
    )
    group by span_no
),
pairs as (
    select
        ours.run_no, theirs.run_no as their_run_no, theirs.is_logged, theirs.last_response_at,
        abs(seconds_between(ours.began_at, theirs.began_at)) as distance,
        row_number() over (partition by theirs.run_no order by distance, ours.run_no) = 1 as is_nearest,
        -- No kill erased anything from a run that finished on record.
        theirs.root_ended_at >= theirs.last_start_at and (is_nearest or (
            theirs.began_at <= ours.began_at and theirs.root_ended_at >= ours.last_start_at
        )) as is_covered,
    from (select distinct run_no, their_run_no from meetings)
    join extents as ours using (run_no)
    join extents as theirs on theirs.run_no = their_run_no
),
homes as (
    from pairs
    where is_nearest
    qualify row_number() over (partition by run_no order by is_logged, distance, their_run_no) = 1
),
useful as (
    select distinct run_no, true as is_useful
    from calls
    anti join copies using (span_no)
    anti join (from pairs where is_covered) using (run_no)
    where is_ours
)
select
    span_no,
    case
        when is_useful is null or original_no is not null then null
        when their_run_no is null then run_no
        when kind = 'tool' or (kind = 'model' and (started_at <= last_response_at) is not true) then their_run_no
    end,
    their_run_no, original_no, tool, key,
from placed
left join (select span_no, tool, key from calls) using (span_no)
left join copies using (span_no)
left join useful using (run_no)
left join homes using (run_no)
where is_ours;

-- Only if any: from recovery
delete from executions where call_no in (select span_no from recovery where run_no is null);

-- Only if any: from recovery
update executions set run_no = recovery.run_no from recovery where call_no = span_no;

-- Only if any: from recovery
update spans
set trace_id = home.trace_id, trace_no = home.trace_no
from recovery
join (
    select run_no, any_value(trace_id) as trace_id, any_value(trace_no) as trace_no
    from branches
    join spans on span_no = top_no
    group by run_no
) as home using (run_no)
where spans.span_no = recovery.span_no;

-- Only if any: from recovery
update branches
set run_no = moved.run_no
from (select distinct top_no, run_no from recovery join descent using (span_no) where run_no is not null) as moved
where branches.top_no = moved.top_no;

-- Only if any: from recovery
delete from spans where span_no in (select span_no from recovery where run_no is null);
