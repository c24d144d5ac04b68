-- One row is one moment at which a run takes up work again after its work was over. What follows may be for another
-- request: a session's span holds many, and so does the trace in which a consumer or a pool was started.
create view open_ended_runs with (defer_binding) as
select run_no, message_id is not null as is_named
from runs
semi join (select run_no from executions group by run_no having count(*) > 1) using (run_no)
where not is_logged and interrupted_at is null and (message_id is null or has_root and not is_finished);

-- Empty unless any: from open_ended_runs
create table lulls as
with ordered as (
    select
        run_no, started_at, is_named, is_root, kind in ('model', 'tool') as is_work,
        max(coalesce(ended_at, 'infinity')) over earlier as open_until,
        max(if(is_work, coalesce(ended_at, 'infinity'), null)) over earlier as busy_until,
        bool_or(is_root) over earlier as follows_root,
        arg_max(kind = 'model' and len(requested) = 0, ended_at) filter (is_work) over earlier as follows_answer,
        -- A retry may wait.
        last(if(kind = 'tool' or is_root, error is not null, null) ignore nulls) over earlier
            or last(if(is_root, error is not null, null) ignore nulls) over earlier as follows_failure,
    from span_tree
    join open_ended_runs using (run_no)
    where span_no not in (select span_no from checkpointed)
    window earlier as (
        partition by run_no order by started_at, span_no rows between unbounded preceding and 1 preceding
    )
),
idle as (
    select run_no, busy_until as idle_since, started_at as idle_until
    from ordered
    where busy_until < started_at and follows_failure is not true and (
        follows_root and open_until < started_at and not (is_named and is_root)
        or follows_answer and is_work and not is_named
    )
)
select run_no, idle_since, idle_until as resumed_at
from idle
asof left join (
    select taken_at from deliveries anti join (from run_tasks semi join (from runs where has_work) using (run_no))
        using (task_no)
) on taken_at <= idle_until
where idle_until > idle_since + exit_after_run() or taken_at >= idle_since;
