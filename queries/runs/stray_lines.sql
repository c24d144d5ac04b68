-- One row is one line of a log that neither task nor time ties to its span, and that span.
create table stray_lines (call_no ubigint, original_no ubigint);

-- An id that both have proves it, though the line was written well after the call.
-- Only if any: select 1 where has_role('calls') and has_role('traces')
insert into stray_lines
with handled as (
    select
        call_no, tool, key_of(match_values) as key, started_at, is_logged, returned_id,
        unnest([
            'id ' || returned_id,
            'call ' || [id for id in [if(is_logged, call_id, tool_call_id)] if strlen(id) > 10][1]
        ]) as handle,
    from executions
    where call_no not in (select span_no from checkpointed)
),
ranked as (
    select *, row_number() over (partition by tool, handle, is_logged order by started_at, call_no) as rank
    from handled
    where handle is not null
    -- A replay has the ids of a call whose span was erased.
    qualify count_if(is_logged) over (partition by tool, handle) * 2 <= count(*) over (partition by tool, handle)
)
select line.call_no, min(span.call_no)
from (from ranked anti join copies using (call_no) where is_logged) as line
join (from ranked where not is_logged) as span using (tool, handle, rank)
where (line.key = span.key and line.returned_id = span.returned_id) is not false
    and abs(seconds_between(span.started_at, line.started_at)) < epoch(late_effect())
group by line.call_no;

-- Else values and time do, where the line is not in the task of its span.
-- Only if any: select 1 where has_role('calls') and has_role('traces')
insert into stray_lines
with placed as (
    select
        call_no, task_no, tool, key_of(match_values) as key, returned_id, executions.started_at, executions.is_logged,
        message_id, worker_names, coalesce(ended_at, executions.started_at) + interval 1 second as closes_at,
    from executions
    join run_tasks using (run_no)
    join runs using (run_no)
    where call_no not in (select span_no from checkpointed)
    -- A span that has its line takes no other.
    qualify executions.is_logged or sum(case
        when call_no in (from copies) then -executions.is_logged::integer else (not executions.is_logged)::integer
    end) over (partition by task_no, tool, key) > 0
),
uncopied as (
    from placed
    anti join copies using (call_no)
    where call_no not in (select unnest([call_no, original_no]) from stray_lines)
),
-- A line that names its worker meets only that worker's spans, unless no span names one.
lines as (
    select
        call_no as effect_no, tool, started_at as shifted_at,
        key || coalesce(
            case when exists (from uncopied where not is_logged and len(worker_names) > 0) then worker_names[1] end, ''
        ) as key,
    from uncopied
    where is_logged
),
slots as (
    select
        call_no as slot_no, tool, key || unnest(list_append(worker_names, '')) as key,
        started_at - interval 1 second as opens_at, closes_at, 1 as preference,
    from uncopied
    where not is_logged
)
select line.call_no, slot_no
from paired(slots, lines)
join uncopied as line on line.call_no = effect_no
join uncopied as span on span.call_no = slot_no
where (line.message_id <> span.message_id or line.returned_id <> span.returned_id) is not true
qualify row_number() over (partition by slot_no order by len(line.worker_names) = 0, line.started_at, effect_no) = 1;

-- Only if any: from stray_lines
insert into copies select call_no from stray_lines;
