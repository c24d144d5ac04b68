-- One row is one task, from the queue or known only by its run, with what its runs show.
create table task_runs as
with gathered as (
    select
        task_no,
        count(*) as count_runs,
        arg_min(runs.message_id, seniority) as message_id,
        arg_min(trace_id, seniority + if(has_work, 0, 1::hugeint << 120)) as trace_id,
        arg_min(run_no, seniority + if(len(worker_names) > 0, 0, 1::hugeint << 120)) as named_run_no,
        arg_min(process_name, seniority) as process_name,
        arg_min(coalesce(runs.worker, host || ':' || pid, host, instance_id), seniority) as worker,
        arg_min(pid, seniority) as pid,
        arg_min(version, seniority) as version,
        bool_or(instance_id is not null) as has_instance_id,
        min(started_at) as started_at,
        -- A finished trace of the work says when the task ended. A later line of a log may be of the next delivery.
        if(
            bool_or(runs.is_finished and runs.has_work and not runs.is_logged),
            max(last_span_at) filter (not runs.is_logged), max(last_span_at)
        ) as last_span_at,
        max(last_response_at) as last_response_at,
        bool_or(has_work) as has_work,
        bool_and(is_logged) as is_logged,
        bool_and(is_finished) filter (not is_logged) as is_finished,
        bool_or(has_failed) as has_failed,
        bool_or(interrupted_at is not null) as is_interrupted,
        arg_max(ends_asking is true, seniority) filter (not runs.is_logged) as ends_asking,
        arg_max(runs.ends_asking is true or is_fragment or last_call_at is null, seniority) filter (not runs.is_logged)
            as may_go_on,
        bool_or(has_lost_parent) as has_lost_parent,
        bool_and(is_by_message) as is_by_message,
        bool_and(is_by_worker) as is_by_worker,
        place_of(min(order_of(place))) as place,
    from run_tasks
    join (select *, then_by(started_at, run_no) as seniority from runs) as runs using (run_no)
    group by task_no
)
select
    task_no,
    deliveries.task_no is not null as is_queued,
    coalesce(deliveries.message_id, gathered.message_id) as message_id,
    coalesce(queued_messages.request_id, gathered.message_id) as request_id,
    coalesce(is_request_known, false) as is_request_known,
    sent_at, due_at, delivered_at, taken_at, acked_at, queue_acked_at, attempt, attempt as attempt_from_1,
    coalesce(deliveries.worker, gathered.worker) as worker,
    coalesce(worker_name, worker_names[-1]) as worker_name,
    -- On the agent's clock where there is a run, as its spans and effects are.
    case
        when has_role('tasks') and not is_finished and started_at > taken_at then taken_at
        else coalesce(started_at, taken_at)
    end as began_at,
    coalesce(resolution_seconds, 0) as resolution_seconds,
    coalesce(is_time_ambiguous, false) as is_time_ambiguous,
    coalesce(is_undated, false) as is_undated,
    coalesce(count_runs, 0) as count_runs,
    trace_id, process_name, pid, version, last_span_at, last_response_at, is_by_message, is_by_worker,
    coalesce(worker_names, []) as worker_names,
    coalesce(has_instance_id, false) as has_instance_id,
    coalesce(has_failed, false) as has_failed,
    coalesce(is_interrupted, false) as is_interrupted,
    coalesce(count_short > count_paused or has_lost_parent, false) as has_holes,
    coalesce(has_lost_parent, false) as has_lost_parent,
    -- It paused before a call and was never acknowledged, so the trace of what followed may have died with it.
    (ends_asking and count_short > 0 and not gathered.has_failed and is_queued and acked_at is null) is true
        as has_paused,
    -- Its last trace may have been only a prelude.
    (may_go_on and not gathered.has_failed and is_queued and acked_at is null) is true as may_go_on,
    redelivered_at,
    coalesce(has_work, false) as has_work,
    case
        when count_runs is null then 'none'
        when is_logged then 'log'
        when is_finished then 'whole'
        else 'broken'
    end as trace,
    coalesce(deliveries.place, gathered.place) as place,
from deliveries
full join gathered using (task_no)
left join shortfalls using (task_no)
left join (
    select task_no, lead(taken_at) over (partition by message_id order by task_no) as redelivered_at
    from deliveries
    semi join unclear_messages using (message_id)
) using (task_no)
left join (select run_no as named_run_no, worker_names from runs) using (named_run_no)
left join queued_messages on queued_messages.message_id = coalesce(deliveries.message_id, gathered.message_id);

-- A run that names its request is of that request, even if its delivery is not on record.
-- Only if any: from named_requests
update task_runs
set request_id = named.request_id
from (select task_no, request_id from named_requests join run_tasks using (run_no)) as named
where task_runs.task_no = named.task_no and not is_queued;

-- Some sources count the retries, from 0. In others, 0 is a job that waits.
-- Only if any: from task_runs where attempt = 0
update task_runs
set attempt_from_1 = attempt + 1
where place.part_no in (
    select part_no from parts where source in (
        select source
        from task_runs
        join parts on part_no = task_runs.place.part_no
        group by source
        having coalesce(
            avg((attempt = 0)::integer) filter (count_runs > 0 or acked_at is not null), avg((attempt = 0)::integer)
        ) > 0.25
    )
);
