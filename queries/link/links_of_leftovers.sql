-- What is left of the effects goes to a call that has one already (a silent retry), or to a task that wants it.
-- Only if any: from loose_effects
insert into links
with calls as (
    select
        call_no, task_no, tool, call_keys.key, opens_at, closes_at, status,
        call.key is null as is_keyless,
        count_requested > count(distinct call_no) over (partition by response_no, tool) as has_unlogged_sibling,
        -- A shorter call that began later must not hide a long one that is still going.
        arg_max(call_no, (closes_at, call_no)) over (partition by tool, call_keys.key order by opens_at, call_no)
            as longest_call_no,
    from suspect_calls as call
    join call_keys using (call_no)
    where returned_excluded is null
    qualify row_number() over (partition by tool, call_keys.key, opens_at order by call_no desc) = 1
),
tasks as (
    select * from wanting_tasks qualify row_number() over (partition by tool, ask, opens_at order by task_no desc) = 1
),
neighbours as (
    select
        effect.effect_no, effect.tool, effect.shifted_at, effect.traced_task_no,
        case
            when effect.shifted_at > latest.closes_at and effect.shifted_at <= longest.closes_at then longest.call_no
            else latest.call_no
        end as call_no,
        effect.shifted_at <= greatest(latest.closes_at, longest.closes_at) as is_inside,
        latest.has_unlogged_sibling,
        latest.is_keyless,
        case when effect.shifted_at <= task.closes_at then task.task_no end as wanting_task_no,
        told.call_no as told_call_no,
    from loose_effects as effect
    asof left join calls as latest
        on effect.tool = latest.tool and effect.key = latest.key and effect.shifted_at >= latest.opens_at
    left join (select call_no, closes_at from suspect_calls) as longest on longest.call_no = latest.longest_call_no
    asof left join tasks as task
        on effect.tool = task.tool and effect.ask = task.ask and effect.shifted_at >= task.opens_at
    left join (
        select id_links.*, tool
        from id_links
        semi join hard_effects using (effect_no)
        join logged_calls using (call_no)
    ) as told on told.effect_no = effect.effect_no and told.tool = effect.tool
),
chosen as (
    select
        neighbours.*,
        case
            when told_call_no is not null and call.status = 'ok' and wanting_task_no is null then 'told'
            when is_inside and (traced_task_no = call.task_no) is not false and has_unlogged_sibling is not true
                then 'call'
            when traced_task_no is not null then 'trace'
            when wanting_task_no is not null then 'task'
            when told_call_no is not null then 'told'
            when is_inside then 'call'
        end as choice,
        call.task_no as call_task_no,
    from neighbours
    left join suspect_calls as call using (call_no)
)
select
    effect_no,
    chosen.tool,
    case choice when 'call' then chosen.call_no when 'told' then told_call_no end,
    case choice
        when 'call' then call_task_no
        when 'trace' then traced_task_no
        when 'task' then wanting_task_no
        else told.task_no
    end,
    case choice
        when 'call' then case when is_keyless then 'time' else 'match_and_time' end
        when 'trace' then 'trace_context'
        when 'task' then 'task_wants'
        else 'returned_id'
    end,
    choice <> 'told',
    1,
from chosen
left join logged_calls as told on told.call_no = told_call_no
where choice is not null
qualify row_number() over (partition by effect_no order by choice, chosen.tool) = 1;
