-- A workflow may live long and serve many requests. These are the moments at which another may have come.

-- One row is one trace of a workflow and a moment in it, with how often each thing had happened by then.
create table wakings (
    trace_no ubigint, woke_at timestamp, count_signals bigint, count_timers bigint, count_failures bigint
);

-- Only if any: from workflow_runs
insert into wakings
select distinct
    trace_no, started_at, count(*) filter (woken_by = 'signal') over so_far,
    count(*) filter (woken_by = 'timer') over so_far, count(*) filter (woken_by is null) over so_far,
from (
    select distinct
        digest(trace_id) as trace_no, span_id, started_at,
        [pair.value for pair in attributes if pair.key = 'woken_by'][1] as woken_by,
    from mapped_spans
    where contains(scope, 'temporal') and excluded is null and (woken_by in ('signal', 'timer') or (
        -- The tracer's span for the end of a run.
        error is not null and scope <> 'temporal'
        and not list_contains([pair.key for pair in attributes], 'temporalActivityID')
    ))
)
window so_far as (partition by trace_no order by started_at);

-- One row is one history of a message: when its schedule last ticked, when its workflow was started and with what, and
-- when it last continued as new. A retry changes none of these.
create table cycles (
    trace_no ubigint, ticked_at timestamp, begun_at timestamp, input_id varchar, continued_at timestamp
);

-- Only if any: from parts where format = 'temporal'
insert into cycles
with histories as (
    select
        trace_id, min(started_at) as started_at, min(message_id) as message_id,
        min([pair.value for pair in attributes if pair.key = 'workflow_id'][1]) as workflow_id,
        min([pair.value for pair in attributes if pair.key = 'input_id'][1]) as input_id,
        min([pair.value for pair in attributes if pair.key = 'woken_by'][1]) as woken_by,
        bool_or(not list_contains([pair.key for pair in attributes], 'continued_run_id')) as is_first,
    from mapped_spans
    where scope = 'temporal' and excluded is null and parent_id is null
    group by trace_id
)
select
    digest(trace_id), max(if(woken_by = 'cron', started_at, null)) over so_far,
    max(if(is_first, started_at, null)) over so_far,
    -- A queue knows better whether two starts are of one message.
    arg_max(input_id, started_at) filter (is_first and message_id = workflow_id and not has_queue()) over so_far,
    max(if(woken_by = 'continuation', started_at, null)) over so_far,
from histories
where message_id is not null
window so_far as (partition by message_id order by started_at);
