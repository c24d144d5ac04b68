-- A row of a plain call log stands in as a tool span.
-- Only if any: from sources where role = 'calls'
insert into spans by name
with lines as (
    select
        *,
        -- A log may have one line for a call's start and one for its end.
        case
            when call_id is not null and second_at is null and call_status is distinct from 'open'
                and lag(call_status) over call = 'open' then lag(happened_at) over call
        end as opened_at,
        -- Equal lines of one file are copies, unless its clock is too coarse to tell two calls apart.
        case
            when call_id is not null then 1
            when resolution_seconds >= 1 then row_number() over alike
            else dense_rank() over alike
        end as occurrence,
    from records
    where role = 'calls' and problem is null and excluded is null
    window
        call as (
            partition by source, call_id, tool, run_id, message_id
            order by happened_at, call_status is distinct from 'open'
        ),
        alike as (
            partition by reading_no, tool, run_id, message_id, worker, happened_at, arguments, turn order by result
        )
),
logged as (
    select
        -- Call ids collide, so the id alone does not name a call.
        case when call_id is null then [arguments, turn, message_id, worker] end as marks,
        hash(
            digest(source, call_id, tool), digest(run_id, to_json(marks)), coalesce(opened_at, happened_at), occurrence
        ) as span_no,
        digest(source, coalesce(run_id, message_id, span_no::varchar)) as trace_no,
        source, place, message_id, worker, turn, result,
        coalesce(
            arguments,
            case when opened_at is not null then max(arguments) over (
                partition by source, call_id, tool, run_id, coalesce(opened_at, happened_at)
            ) end
        ) as arguments,
        run_id as trace_id,
        -- Only a name, but the ids of decided cases are made from it.
        coalesce(call_id, format('{:016x}', hash(source, call_id, tool, run_id, happened_at, occurrence, marks)))
            as span_id,
        'tool' as kind,
        tool as name,
        source as scope,
        coalesce(opened_at, happened_at) as started_at,
        case
            when opened_at is not null then happened_at
            when call_status is distinct from 'open' then second_at
        end as ended_at,
        case when call_status = 'failed' then coalesce(error, status) when call_status is null then error end as error,
        true as is_logged,
        call_status in ('ok', 'failed') as has_status,
        call_status is distinct from 'open' and (call_status is not null or not has_end_times) as is_over,
    from lines
)
select * exclude (marks) from logged;

-- Of the sightings of one span, traced or logged, the most complete stays.
delete from spans where rowid in (
    select rowid
    from spans
    semi join (select span_no from spans group by span_no having count(*) > 1) using (span_no)
    qualify row_number() over (
        partition by span_no order by ended_at is null, is_over is false, kind = 'other', started_at, place desc
    ) > 1
);
