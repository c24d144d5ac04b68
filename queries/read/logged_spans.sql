-- A row of a plain call log stands in as a tool span.
-- Only if any: from sources where role = 'calls'
insert into spans by name
select
    first_line_no as span_no,
    digest(source, coalesce(run_id, message_id, span_no::varchar)) as trace_no,
    source, place, message_id, worker, turn, result, arguments,
    run_id as trace_id,
    -- Only a name, but the ids of decided cases are made from it.
    coalesce(call_id, format('{:016x}', hash(source, call_id, tool, run_id, happened_at, named_no, marks)))
        as span_id,
    'tool' as kind,
    tool as name,
    source as scope,
    coalesce(opened_at, happened_at) as started_at,
    case
        when opened_at is not null and stage = 4 then greatest(happened_at, second_at)
        when call_status is distinct from 'open' then second_at
    end as ended_at,
    case when call_status = 'failed' then coalesce(error, status) when call_status is null then error end as error,
    true as is_logged,
    call_status in ('ok', 'failed') as has_status,
    call_status is distinct from 'open' and (call_status is not null or not has_end_times) as is_over,
from log_lines
where is_last and not is_contested;

-- One row is one logged call, with what a span has no column for.
create table last_lines (place struct(part_no integer, line bigint, item integer), is_unclear bool, named_at timestamp);

-- Only if any: from sources where role = 'calls'
insert into last_lines select place, is_unclear, named_at from log_lines where is_last;

-- One row is one end that may be of several calls.
create table contested_ends (source varchar, happened_at timestamp);

-- Only if any: from sources where role = 'calls'
insert into contested_ends select source, happened_at from log_lines where is_contested;

-- Of the sightings of one span, traced or logged, the most complete stays. A trace may name several messages.
delete from spans where rowid in (
    select rowid
    from spans
    semi join (select span_no from spans group by span_no having count(*) > 1) using (span_no)
    qualify row_number() over (
        partition by span_no, case when kind = 'trace' then message_id end
        order by ended_at is null, is_over is false, kind = 'other', started_at, place desc
    ) > 1
);
