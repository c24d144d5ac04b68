-- One row is one operation that the request of a suspect task expects, or called for.
create table wishes as
select request_id, tool, ask from expectations semi join suspect_tasks using (request_id)
union
select request_id, tool, ask from call_windows semi join suspect_tasks using (request_id) where ask is not null;

-- One row is one operation that such a request is known to want, so far: it wished for it, or got it.
create view wants as
from wishes union select request_id, tool, ask from suspect_links where ask is not null;

-- An `expects` names all that a request asks of a tool, so it rules out other values.
create macro is_ruled_out(request, wanted_tool) as exists (
    from (select request_id as asker, tool as asked_of from expectations)
    where asker = request and asked_of = wanted_tool
);

-- One row is one incomplete task and an operation that its request wants.
create view wanting_tasks as
select
    task_no, request_id, tool, ask, began_at,
    if((select has_acks from habits), acked_at is not null, redelivered_at is null) as has_finished,
    (trace = 'none' or has_holes) and (exited_at < task.latest_at + late_effect() / 4) is not true as lacks_spans,
    (trace <> 'whole' and exited_at <= task.closes_at) is true as was_killed,
    task.opens_at - resolution - clock_jitter() as opens_at,
    -- A target may commit a moment after its caller has died.
    task.closes_at + case when task.closes_at = exited_at then exit_after_run() else clock_jitter() end as closes_at,
    task.latest_at + case when task.latest_at = exited_at then exit_after_run() else clock_jitter() end as latest_at,
from suspect_tasks as task
join wants using (request_id)
join tools using (tool)
join clocks using (source)
where is_incomplete;

-- One row is one operation that an untraced task wants, and that its worker called for then in another task's run,
-- beyond what that one expects. The two were a batch.
-- Empty unless any: from suspect_tasks where trace = 'none' and worker_name is not null and has_call_log()
create table served_along as
with untraced as (
    select task_no, message_id, tool, ask, digest(worker_name, tool, ask) as handle, opens_at, latest_at
    from (from suspect_tasks where trace = 'none' and worker_name is not null and has_role('tasks'))
    join expectations using (request_id)
),
surplus as (
    select digest(worker_name, tool, ask) as handle, message_id as served_id, started_at
    from (from logged_calls semi join untraced using (tool, ask) where status = 'ok')
    join (select task_no, request_id, message_id, worker_name from task_lives) using (task_no)
    left join (from expectations semi join untraced using (tool, ask)) using (request_id, tool, ask)
    qualify count(*) over (partition by run_no, tool, ask) > coalesce(count_expected, 0)
)
select task_no, tool, ask
from untraced
asof join surplus on untraced.handle = surplus.handle and opens_at <= started_at
where started_at <= latest_at and message_id is distinct from served_id;

-- The wanting tasks that have logged fewer calls for it, and have fewer effects, than the request expects. One that
-- died after a call may have left the rest to its replay.
create view unserved_tasks with (defer_binding) as
select wanting_tasks.*, coalesce(count_expected, 1) - coalesce(count_served, 0) as count_lacking
from wanting_tasks
anti join served_along using (task_no, tool, ask)
left join (from expectations semi join suspect_tasks using (request_id)) using (request_id, tool, ask)
left join (
    select
        task_no, tool, ask, count_if(is_call) as count_calls,
        greatest(count_calls, count_if(not is_call)) as count_served,
    from (
        select task_no, tool, ask, true as is_call
        from logged_calls semi join suspect_tasks using (task_no) where not is_paused
        union all
        select task_no, tool, ask, false from suspect_links
    )
    group by task_no, tool, ask
) using (task_no, tool, ask)
where count_lacking > 0 and (has_finished or coalesce(count_calls, 0) = 0);

-- One row is one effect that such a task may yet take.
create view unserved_slots with (defer_binding) as
select *, task_no * 32 + unnest(range(if(has_finished, least(count_lacking, 32), 1)::bigint)) as slot_no
from unserved_tasks;

-- One row is one suspect call and a key that it may have had: its own, or that of its effect or its request.
create view call_keys as
select call_no, key from suspect_calls where key is not null
union
select call_no, key from call_elements semi join suspect_calls using (call_no)
union
select call_no, effect.key
from links
semi join suspect_calls using (call_no)
join shifted_effects as effect using (effect_no, tool)
where effect.key is not null
union
select call_no, keys[unnest(range(1, least(len(keys), 16) + 1))]
from (select call_no, request_id, tool from free_calls where key is null)
join (
    select request_id, tool, list(distinct key order by key) as keys
    from suspect_links
    where key is not null
    group by request_id, tool
) using (request_id, tool);
