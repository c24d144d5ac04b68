-- One row is one run: the agent's work as a trace or a call log shows it. `has_work` is false for a stray HTTP span.
-- Empty unless any: from spans
create table runs as
-- A service that the agent called may log in its trace long after it has finished or died.
with callees as (
    select resource_no
    from spans
    where resource_no is not null
    group by resource_no
    having not bool_or(kind in ('model', 'tool'))
),
gathered as (
    select
        run_no,
        min(source) as source,
        any_value(trace_id) as trace_id,
        min(trace_no) as trace_no,
        arg_min(message_id, then_by(started_at, span_no)) as message_id,
        arg_min(resource_no, then_by(started_at, span_no)) as resource_no,
        min(worker) as worker,
        min(started_at) as started_at,
        max(coalesce(ended_at, started_at)) as last_span_at,
        -- Checkpoints do not say when a run that paused ended.
        bool_or(is_root and kind = 'other' and is_interrupt(error)) is true as has_paused,
        min(case when kind = 'model' then started_at end) as first_response_at,
        max(case when kind = 'model' then started_at end) as last_prompt_at,
        max(case when kind = 'model' then ended_at end) as last_response_at,
        max(case when kind = 'tool' then started_at end) as last_call_at,
        max(case when is_root and kind <> 'client' then ended_at end) as root_ended_at,
        -- Two deliveries share a trace through the parent that their message carries. An agent's handoff has none.
        max(case when is_root and parent_no is not null and kind not in ('client', 'model', 'tool') then started_at end)
            as last_root_at,
        max(started_at) as last_start_at,
        bool_or(is_logged) as is_logged,
        bool_or(has_lost_parent) as has_lost_parent,
        bool_or(kind in ('model', 'tool')) as has_work,
        bool_or(kind = 'consumer') as has_consumer,
        bool_or(count_messages > 1) is true as is_batch,
        -- With no span around the agent, each response and each call is a trace, and its end is not the task's.
        bool_or(is_root and kind in ('model', 'tool') and is_logged is not true) as is_fragment,
        bool_or(is_root and error is not null and not is_interrupt(error)) as has_failed,
        bool_or(is_root and is_timeout(error) and not is_cancellation(error)) is true as has_timed_out,
        is_opening(min(case when kind = 'tool' then started_at end), first_response_at) as opens_with_call,
        min(case when kind = 'tool' then started_at end) < min(case when kind = 'model' then ended_at end)
            and not opens_with_call as calls_while_responding,
        max(case when len(requested) > 0 then ended_at end) > last_prompt_at as ends_asking,
        min(case when is_interrupt(error) then coalesce(ended_at, started_at) end) as interrupted_at,
        max(case when is_interrupt(error) then coalesce(ended_at, started_at) end) as last_interrupted_at,
        place_of(min(order_of(place))) as place,
    from span_tree
    where span_no = top_no or (resource_no in (from callees)) is not true
    group by run_no
)
select
    gathered.* exclude (resource_no, root_ended_at, last_start_at),
    host, pid, instance_id, version,
    case when worker is not null then [worker_name(worker)] else coalesce(names, []) end as worker_names,
    process_name,
    root_ended_at is not null as has_root,
    not is_logged and coalesce(root_ended_at >= last_start_at, false) as is_finished,
from gathered
left join resources using (resource_no);

-- A request may be answered at once, and worked on in the background, in one span that outlives the root.
-- Only if any: from runs where has_root and has_work and not is_finished and not has_lost_parent and not is_logged
update runs
set is_finished = true, has_failed = has_failed or has_background_failed
from (
    select run_no, bool_or(error is not null and not is_interrupt(error)) as has_background_failed
    from (
        from span_tree
        semi join (from runs where has_root and has_work and not (is_finished or has_lost_parent)) using (run_no)
        window own as (partition by run_no)
        qualify kind = 'other' and call_no is null and ended_at = max(ended_at) over own
            and started_at <= min(if(kind in ('model', 'tool'), started_at, null)) over own
            and ended_at >= max(started_at) over own
            -- Otherwise it may be an early step, and a kill erased the one that acted.
            and (error is not null or bool_or(name in (select tool from tools)) over own)
    )
    group by run_no
) as worked
where runs.run_no = worked.run_no;

-- A consumer's span may only hand its message on to another in the same process. Without deliveries, it would stretch
-- the message's first task over every later one.
-- Only if any: from runs where has_consumer and not has_work and message_id is not null and not has_role('tasks')
update runs
set has_consumer = false
where run_no in (
    select idle.run_no
    from (from runs where has_consumer and not has_work) as idle
    asof join (from runs where has_work) as working
        on idle.message_id = working.message_id and idle.process_name = working.process_name
            and idle.started_at <= working.started_at
    where working.started_at <= idle.last_span_at
);

-- Another queue of the same service may count its jobs with the same ids. None of its runs is the agent's, unless they
-- have deliveries of their own, as dead letters do.
-- Only if any: from runs where has_consumer and not has_work and message_id is not null
update runs
set has_consumer = false
where run_no in (
    with spare as (
        select message_id
        from (select message_id, count(*) as count_tasks from deliveries group by message_id)
        left join (select message_id, count(*) as count_runs from runs where has_work group by all) using (message_id)
        where count_tasks > coalesce(count_runs, 0)
    ),
    consumers as (
        select run_no, queue, has_work, (message_id in (from spare)) is true as has_delivery
        from (select span_no, queue from spans where queue is not null)
        join (select span_no, run_no from span_tree) using (span_no)
        join runs using (run_no)
    )
    select run_no
    from consumers
    window own as (partition by queue)
    qualify bool_or(has_work) over () and not bool_or(has_work) over own and avg(has_delivery::integer) over own < 0.5
);
