-- One row is one run of several calls whose trace does not show that it is the work on one message.
create view open_ended_runs with (defer_binding) as
select run_no, message_id is not null as is_named
from runs
semi join (select run_no from executions group by run_no having count(*) > 1) using (run_no)
anti join workflow_runs using (trace_no)
where not is_logged and interrupted_at is null and (message_id is null or has_root and not is_finished);

-- One row is one moment at which such a run takes up work again after its work was over. What follows may be for
-- another request: a session's span holds many, and so does the trace in which a consumer or a pool was started.
-- Empty unless any: from open_ended_runs
create table lulls as
with ordered as (
    select
        run_no, started_at, kind, is_named, is_root, kind in ('model', 'tool') as is_work,
        max(coalesce(ended_at, 'infinity')) over earlier as open_until,
        max(if(is_work, coalesce(ended_at, 'infinity'), null)) over earlier as busy_until,
        -- A job that failed is tried again.
        last(if(is_root, error is null, null) ignore nulls) over earlier as has_succeeded,
        last(if(is_work, (kind = 'model' and error is null and len(requested) = 0) is true, null) ignore nulls)
            over earlier as has_answered,
    from span_tree
    join open_ended_runs using (run_no)
    where span_no not in (select span_no from checkpointed)
    window earlier as (
        partition by run_no order by started_at, span_no rows between unbounded preceding and 1 preceding
    )
),
idle as (
    select
        run_no, busy_until as idle_since, started_at as resumed_at,
        -- A workflow asks for its next step long after it was begun.
        has_succeeded and open_until < started_at and not (is_named and is_root) and kind <> 'client' as was_over,
    from ordered
    where busy_until < started_at
        and (was_over or has_answered and is_work and not is_named and has_succeeded is not false)
),
unworked as (
    select taken_at as unworked_at
    from deliveries
    anti join (from run_tasks semi join (from runs where has_work) using (run_no)) using (task_no)
)
select run_no, resumed_at
from idle
join run_tasks using (run_no)
left join (select task_no, acked_at from deliveries) using (task_no)
asof left join unworked on unworked_at <= resumed_at
asof left join (select taken_at from deliveries) on taken_at <= resumed_at
-- A wait within the run's own delivery is only a wait, and so is one during which no other came.
where (acked_at > resumed_at) is not true and (
    unworked_at >= date_trunc('second', idle_since)
    or resumed_at > idle_since + exit_after_run() and (not has_role('tasks') or was_over and taken_at >= idle_since)
);
