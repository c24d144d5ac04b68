-- A workflow may live long and serve many requests. These are the moments at which another may have come.

-- One row is one trace of a workflow and a moment in it, with how often each thing had happened by then.
create table wakings (
    trace_no ubigint, woke_at timestamp, count_signals bigint, count_timers bigint, count_failures bigint
);

-- Only if any: from workflow_runs
insert into wakings
select distinct
    trace_no, started_at, count(if(woken_by = 'signal', 1, null)) over so_far,
    count(if(woken_by = 'timer', 1, null)) over so_far, count(if(woken_by is null, 1, null)) over so_far,
from (
    select distinct
        digest(trace_id) as trace_no, span_id, started_at,
        attribute_of(attributes, 'woken_by') as woken_by,
    from mapped_spans
    where contains(scope, 'temporal') and excluded is null and (woken_by in ('signal', 'timer') or (
        -- The tracer's span for the end of a run.
        error is not null and scope <> 'temporal'
        and attribute_of(attributes, 'temporalActivityID') is null
    ))
)
window so_far as (partition by trace_no order by started_at);

-- One row is one history of a message, and when its cycle began: by a tick of its schedule, a continuation, or a start
-- under an id that may be used again. A retry stays in its cycle. `ticked_at` counts only the ticks after a success.
create table cycles (trace_no ubigint, ticked_at timestamp, cycle_since timestamp, is_scheduled boolean);

-- Only if any: from parts where format = 'temporal'
insert into cycles
with histories as (
    select
        trace_id, min(started_at) as started_at, min(message_id) as message_id, count(error) > 0 as has_failed,
        min(attribute_of(attributes, 'workflow_id')) as workflow_id,
        min(attribute_of(attributes, 'woken_by')) as woken_by,
        bool_or(attribute_of(attributes, 'continued_run_id') is null) as is_first,
    from mapped_spans
    where scope = 'temporal' and excluded is null and parent_id is null
    group by trace_id
),
marked as (
    select
        *,
        woken_by = 'cron' and lag(has_failed) over (partition by message_id order by started_at) is not true as is_fresh,
        -- A queue knows whether two starts are of one message.
        woken_by is not null or (is_first and message_id = workflow_id and not has_queue()) as opens_cycle,
    from histories
    where message_id is not null
)
select
    digest(trace_id), max(if(is_fresh, started_at, null)) over so_far,
    max(if(opens_cycle, started_at, null)) over so_far, bool_or(woken_by = 'cron') over so_far,
from marked
window so_far as (partition by message_id order by started_at);
