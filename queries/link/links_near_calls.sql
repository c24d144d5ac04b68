-- An effect goes to a task that wants it and whose spans were lost out of order, or to an equal call just beside it.
-- A silent retry happens inside its call, so a send that was given up lands at most one call's length late.
-- Only if any: from loose_effects
insert into links
with calls as (
    select
        call_no, task_no, tool, call_keys.key, opens_at, closes_at,
        coalesce(ended_at, started_at) - started_at as length,
        call_no in (select call_no from free_calls) as is_free,
    from suspect_calls
    join call_keys using (call_no)
    where returned_excluded is null
    qualify row_number() over (partition by tool, call_keys.key, opens_at order by call_no desc) = 1
),
tasks as (
    select * from wanting_tasks qualify row_number() over (partition by tool, ask, began_at order by task_no desc) = 1
),
-- A task that began later must not hide a long one that is still going.
outer_tasks as (
    from tasks qualify closes_at = max(closes_at) over (partition by tool, ask order by began_at)
),
silent as (
    select task_no, tool, ask, began_at, last_span_at
    from (from expectations semi join hard_effects using (tool, ask))
    join task_lives using (request_id)
    anti join logged_calls using (task_no, tool, ask)
),
options as (
    select effect_no, effect.tool, null::bigint as call_no, task_no, 'task_wants' as method, 1 as priority
    from loose_effects as effect
    asof join tasks on effect.tool = tasks.tool and effect.ask = tasks.ask and shifted_at + resolution >= began_at
    where shifted_at <= closes_at
    union all
    select effect_no, effect.tool, call_no, task_no, 'match_and_time', 2
    from loose_effects as effect
    asof join calls on effect.tool = calls.tool and effect.key = calls.key and shifted_at >= opens_at
    where shifted_at <= closes_at + least(length, late_effect())
    union all
    -- Within what clocks may differ by, it is a free call's own, or else that of an unknown call of the same task.
    select
        effect_no, effect.tool, case when is_free then call_no end, task_no,
        case when is_free then 'match_and_time' else 'task_wants' end, 3,
    from loose_effects as effect
    asof join calls on effect.tool = calls.tool and effect.key = calls.key and shifted_at + exit_after_run() >= opens_at
    where shifted_at <= closes_at + exit_after_run()
    union all
    select effect_no, effect.tool, null, task_no, 'task_wants', 4
    from loose_effects as effect
    asof join tasks
        on effect.tool = tasks.tool and effect.ask = tasks.ask
        and shifted_at + resolution + exit_after_run() >= began_at
    where shifted_at <= closes_at + exit_after_run()
    union all
    -- A finished run may lack the one span: it expects the operation, and logged no call for it.
    select effect_no, effect.tool, null, task_no, 'task_wants', 5
    from loose_effects as effect
    asof join silent on effect.tool = silent.tool and effect.ask = silent.ask and shifted_at + resolution >= began_at
    where shifted_at <= last_span_at
    union all
    -- A task whose spans were sampled out or lost, and not erased by a kill, may have had a call that landed late.
    select
        effect_no, effect.tool, null, task_no, 'task_wants',
        if((task_no, tasks.tool, tasks.ask) in (select (task_no, tool, ask) from unserved_tasks), 6, 8),
    from loose_effects as effect
    asof join tasks on effect.tool = tasks.tool and effect.ask = tasks.ask and shifted_at >= began_at
    where lacks_spans and shifted_at <= closes_at + late_effect()
    union all
    select effect_no, effect.tool, null, task_no, 'task_wants', if(shifted_at <= closes_at, 7, 9)
    from loose_effects as effect
    asof join outer_tasks as task on effect.tool = task.tool and effect.ask = task.ask and shifted_at >= began_at
    where shifted_at <= closes_at + if(lacks_spans, late_effect(), interval 0 second)
    union all
    -- A call that was on its way at a kill may still land.
    select effect_no, effect.tool, null, task_no, 'task_wants', 10
    from loose_effects as effect
    asof join (from unserved_tasks where was_killed) as task
        on effect.tool = task.tool and effect.ask = task.ask and shifted_at >= began_at
    where shifted_at <= closes_at + late_effect() / 4
    qualify row_number() over (partition by task_no, task.tool, task.ask order by shifted_at, effect_no) = 1
)
-- So late, a person is a rival to the task.
select effect_no, tool, call_no, task_no, method, priority = 7, if(priority in (6, 8, 9, 10), 2, 1)
from options
qualify row_number() over (partition by effect_no order by priority, tool) = 1;
