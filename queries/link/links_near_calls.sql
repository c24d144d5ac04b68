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
    -- One that lies within another would hide it.
    from (from wanting_tasks qualify closes_at = max(closes_at) over (partition by tool, ask order by began_at))
    qualify row_number() over (partition by tool, ask, began_at order by task_no desc) = 1
),
-- A log with one time for a call does not say how long it took.
unmeasured as (
    select call_no, task_no, tool, key, opens_at, taken_at, call_no in (select call_no from free_calls) as is_free
    from suspect_calls
    join (select task_no, taken_at from suspect_tasks where is_run_certain) using (task_no)
    where ended_at is null and status <> 'open' and (failure in ('refusal', 'pause')) is not true
        and (returned_id is null or not is_free)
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
    -- A task whose spans were sampled out or lost, and not erased by a kill, may have had a call whose effect landed late.
    select effect_no, effect.tool, null, task_no, 'task_wants', 6
    from loose_effects as effect
    asof join tasks on effect.tool = tasks.tool and effect.ask = tasks.ask and shifted_at >= began_at
    where lacks_spans and shifted_at <= closes_at + late_effect()
    union all
    select effect_no, effect.tool, call_no, task_no, 'match_and_time', if(is_free, 7, 8)
    from loose_effects as effect
    asof join unmeasured on effect.tool = unmeasured.tool and effect.key = unmeasured.key and shifted_at <= opens_at
    where shifted_at + resolution >= greatest(taken_at, opens_at - close_in_time())
)
-- So late, or beside the call's own effect, a person is a rival.
select effect_no, tool, call_no, task_no, method, false, if(priority in (6, 8), 2, 1)
from options
qualify row_number() over (partition by effect_no order by priority, tool) = 1;
