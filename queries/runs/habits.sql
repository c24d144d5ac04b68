-- One row, of what is usual: how long a run waits to begin and takes, how often a worker takes a task, whether it takes
-- one at a time or forks for each, whether it acknowledges before the work is done, and whether spans go missing even
-- from runs that finished.
create table habits as
with timed as (
    select
        began_at,
        coalesce(case when trace = 'whole' then last_span_at end, acked_at) as ended_at,
        lead(began_at) over (partition by worker_name order by began_at, task_no) as next_at,
        worker_name is not null as has_worker,
        resolution_seconds,
        case when trace = 'whole' and has_role('tasks') then seconds_between(taken_at, began_at) end as seconds_waited,
        -- The two clocks may differ, so the run must also be longer than the queue saw it held.
        case when trace = 'whole' and acked_at is not null then least(
            seconds_between(acked_at, last_span_at),
            seconds_between(began_at, last_span_at) - seconds_between(taken_at, acked_at)
        ) end as seconds_after_ack,
        trace = 'whole' and has_holes as has_holes,
        -- A call that was asked for and never ran may have been refused, unless it took effect or other spans are lost.
        case trace
            when 'whole' then has_lost_parent
            when 'broken' then acked_at is not null or not exists (from task_runs where acked_at is not null)
        end as has_lost_other,
    from task_runs
),
measured as (
    select
        median(seconds_between(began_at, ended_at)) as usual_seconds,
        quantile_disc(seconds_between(began_at, ended_at), 0.98) as long_seconds,
        greatest(median(seconds_waited), 0) as wait_seconds,
        median(seconds_between(began_at, next_at)) filter (has_worker) as between_tasks_seconds,
        avg((seconds_between(next_at, ended_at) > resolution_seconds + 0.1)::integer) filter (has_worker)
            as overlap_share,
        avg((seconds_after_ack > resolution_seconds + 1)::integer) > 0.5 as acks_early,
        count_if(has_holes) >= greatest(3, 0.03 * count(*))
            and greatest(20 * count_if(has_lost_other), 2 * (select count(*) from unexplained)) >= count_if(has_holes)
            as loses_spans,
    from timed
)
select
    coalesce(as_interval(usual_seconds), late_effect() / 4) as usual_run,
    usual_seconds is not null as is_run_measured,
    coalesce(as_interval(greatest(long_seconds, usual_seconds * 3)), late_effect()) as longest_run,
    as_interval(wait_seconds) as usual_wait,
    as_interval(between_tasks_seconds) as usual_between_tasks,
    coalesce(overlap_share <= 0.02, false) as is_one_at_a_time,
    (select count(distinct process_name) >= greatest(10, 0.8 * count(process_name)) from task_runs)
        as is_process_per_task,
    exists (from task_runs where acked_at is not null) as has_acks,
    coalesce(acks_early, false) as acks_early,
    coalesce(loses_spans, false) as loses_spans,
from measured;
