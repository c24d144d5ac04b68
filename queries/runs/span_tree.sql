-- One row is one top of a branch of spans.
-- Empty unless any: from spans
create table tops as
select
    top_no, trace_no, kind, started_at, ended_at, message_id, is_logged is true as is_logged,
    hash(trace_no, resource_no, digest(worker)) as process_trace_no,
    parent_no is null or has_remote_parent or kind = 'consumer' as is_root,
from descent
where span_no = top_no;

-- A resumed run may go on in the trace that paused, which then names its message too, but not its time. Roots and
-- deliveries pair off in order where each root begins with its own. Else a top is of the latest delivery before it.
-- A trace stays one run unless that settles all its tops, and it has a delivery for each root.
-- Only if any: select 1 from spans where kind = 'trace' group by trace_no having min(message_id) <> max(message_id)
update tops
set message_id = named_id
from (
    with offers as (
        select
            trace_no, message_id, taken_at, true as is_root,
            row_number() over (partition by trace_no order by task_no) as rank,
            count(*) over (partition by trace_no) as count_all,
        from (select distinct trace_no, message_id from spans where kind = 'trace')
        join deliveries using (message_id)
        qualify min(message_id) over (partition by trace_no) <> max(message_id) over (partition by trace_no)
    ),
    unnamed as (
        select
            *, row_number() over (partition by trace_no, is_root order by started_at, top_no) as rank,
            count(*) over (partition by trace_no, is_root) as count_all,
        from tops
        semi join offers using (trace_no)
        where message_id is null
    ),
    named as (
        select top_no, case
            when bool_and(
                in_order.taken_at between started_at - exit_after_run() and delivered_by(started_at, false)
            ) over (partition by unnamed.trace_no, unnamed.is_root) then in_order.message_id
            when count_if(unnamed.is_root) over (partition by unnamed.trace_no) <= latest.count_all
                then latest.message_id
        end as named_id, unnamed.trace_no,
        from unnamed
        left join offers as in_order using (trace_no, is_root, rank, count_all)
        asof left join offers as latest
            on unnamed.trace_no = latest.trace_no and delivered_by(started_at, false) >= latest.taken_at
    )
    from named qualify count(named_id) over (partition by trace_no) = count(*) over (partition by trace_no)
) as found
where tops.top_no = found.top_no;

-- One row is one top, and its run.
-- Empty unless any: from spans
create table branches as
with trace_messages as (
    select trace_no, min(message_id) as trace_message_id
    from (
        select trace_no, message_id from descent
        union all
        select trace_no, message_id from spans where kind = 'trace'
    )
    where trace_no in (select trace_no from tops where message_id is null)
    group by trace_no
    having min(message_id) = max(message_id)
),
named as (
    select * replace (coalesce(message_id, trace_message_id) as message_id), message_id is not null as is_named
    from tops
    left join trace_messages using (trace_no)
),
-- A trace or a run id may be reused when its message is delivered again. A log and traces each tell of every delivery.
reused as (
    select message_id, is_logged, taken_at
    from deliveries
    join (
        select message_id, is_logged, count(distinct process_trace_no) as count_traces
        from named
        semi join (select message_id from deliveries group by message_id having count(*) > 1) using (message_id)
        group by message_id, is_logged
    ) using (message_id)
    qualify count(*) over (partition by message_id, is_logged) > count_traces
),
rooted as (
    select
        top_no, message_id, is_logged,
        -- A span whose parent is lost goes with the root before it, or else the first.
        coalesce(
            max(case when is_root or is_named then started_at end) over (
                partition by process_trace_no order by started_at
            ),
            min(started_at) over (partition by process_trace_no)
        ) as root_started_at,
    from named
    where process_trace_no in (select process_trace_no from named semi join reused using (message_id, is_logged))
),
redelivered as (
    select top_no, taken_at
    from rooted
    asof join reused
        on rooted.message_id = reused.message_id and rooted.is_logged = reused.is_logged
            and delivered_by(root_started_at, rooted.is_logged) >= taken_at
),
others as (
    from tops where kind <> 'consumer'
),
consumed as (
    select others.top_no, consumer.top_no as consumer_no
    from others
    asof join (from tops semi join others using (process_trace_no) where kind = 'consumer') as consumer
        on others.process_trace_no = consumer.process_trace_no and others.started_at >= consumer.started_at
    where others.started_at <= consumer.ended_at
)
-- A consumer span is one run. So is the rest of a trace in one process and delivery, whether or not its root survived.
select
    top_no, is_root, message_id,
    case
        when kind = 'consumer' then top_no
        else coalesce(consumer_no, hash(process_trace_no, digest(message_id), taken_at))
    end as run_no,
from named
left join consumed using (top_no)
left join redelivered using (top_no);

-- One row is one span, with its run and what it inherits from its ancestors.
create view span_tree with (defer_binding) as
select
    descent.* replace (coalesce(descent.message_id, branches.message_id) as message_id),
    run_no,
    is_root and span_no = top_no as is_root,
    not branches.is_root and span_no = top_no as has_lost_parent,
from descent
join branches using (top_no);
