-- One row is one effect as one tool would match it, on the agent's clock. It happened within `resolution` after
-- `shifted_at`.
create table shifted_effects as
select
    effect_keys.*,
    effect_keys.happened_at - as_interval(offset_seconds) as shifted_at,
    resolution,
    idempotency_key,
    traceparent,
    -- The task whose trace the target recorded, where that trace shows only one.
    traces.task_no as traced_task_no,
from effect_keys
join clocks using (source)
join target_records using (effect_no)
left join (
    select trace_id, min(task_no) as task_no
    from runs
    join run_tasks using (run_no)
    where trace_id in (select split_part(traceparent, '-', 2) from target_records where traceparent is not null)
    group by trace_id
    having count(distinct task_no) = 1
) as traces on traces.trace_id = split_part(traceparent, '-', 2);
