-- One row is one finding or note, at any time. The diagnosis puts its `sign` into words.
-- The losses with one `debt_no` are of one operation, which is owed `count_owed` times.
create table found as
with of_any_tool as (
    select effect_no
    from shifted_effects
    where key is not null and source in (select source from tools group by source having count(*) > 1)
    group by effect_no
    having count(*) > 1
),
-- A ledger holds a refund as a row of its own.
two_signed as (
    select digest(tool, key)
    from shifted_effects
    join (
        select effect_no, amount as signed from target_records
        where source in (select source from target_records where amount < 0)
    ) using (effect_no)
    where key is not null
    group by tool, key
    having min(signed) < 0 and max(signed) > 0
),
refunded as (
    select operation_no, min(currency) as least_currency, max(currency) as greatest_currency
    from acts
    anti join forks using (act_no)
    join (select effect_no, currency from target_records where is_reversed or reversed_amount > 0) using (effect_no)
    group by operation_no
),
reused_strays as (
    select effect_no from strays semi join reused_ids using (effect_no)
),
uncalled as (
    select effect_no from strays where is_uncalled
),
rivalled as (
    select effect_no from rivals
),
coarse as (
    select act_no from witnesses where is_coarse and (has_unseen_neighbour or resolution > late_effect())
),
repeats as (
    select
        forks.*,
        case
            when act.effect_no is null then 'calls_only'
            when act.effect_no in (select effect_no from disclaimed)
                or original.effect_no in (select effect_no from disclaimed) then 'disclaimed'
            when act.effect_no in (from reused_strays) or original.effect_no in (from reused_strays) then 'reused_id'
            when act.effect_no in (from uncalled) or original.effect_no in (from uncalled) then 'uncalled'
            when forks.sign is null then 'reported'
            when forks.sign = 'shared_id' and not act.is_unique then 'shared_id'
            -- A new order after a full refund is no duplicate, unless the refund is known to have come later.
            when act.is_unique and target.is_reversed and coalesce(
                target.reversed_at < act.happened_at + act.resolution,
                act.request <> original.request or own.amount <> target.amount
            ) then 'after_reversal'
            -- No sum says what is still owed.
            when own.currency <> least_currency or own.currency <> greatest_currency
                or own.has_foreign_refund or target.has_foreign_refund then 'other_currency'
            when digest(act.tool, act.key) in (from two_signed) then 'opposite'
            -- The two are in one request only by a guess among several.
            when not act.is_unique and (
                greatest(act.count_rivals, relative.count_rivals) > 1
                or (act.task_no = relative.task_no and act.run_no <> relative.run_no
                    and (act.is_task_guessed or relative.is_task_guessed))
                -- A call without values may have been for what its request still lacks.
                or (act.method = 'time' and not act.is_inside and act.status = 'ok'
                    and digest(act.request_id, act.tool) in (select digest(request_id, tool) from unmet_expectations))
            ) then 'guessed_request'
            when act.effect_no in (from rivalled)
                or (original.effect_no in (from rivalled) and relative.effect_no in (from rivalled))
                then 'guessed_request'
            when not act.is_unique and act.call_no = relative.call_no
                and (act.act_no in (from coarse) or relative.act_no in (from coarse)) then 'coarse_time'
            when not act.is_unique and act.run_no = relative.run_no and act.call_no <> relative.call_no
                and relative.status = 'ok' and act.act_no in (from batched) then 'batched'
            when ('task_window' in (act.method, relative.method) or act.task_no is null)
                and act.effect_no in (from of_any_tool) then 'shared_target'
            when relative.task_no is null and relative.effect_no in (from of_any_tool) then 'shared_target'
            when act.effect_no in (from withdrawn) or original.effect_no in (from withdrawn) then 'withdrawn'
        end as doubt,
    from forks
    join acts as act using (act_no)
    join acts as original on original.act_no = original_act_no
    join acts as relative on relative.act_no = relative_act_no
    left join target_records as target on target.effect_no = original.effect_no
    left join target_records as own on own.effect_no = act.effect_no
    left join refunded on refunded.operation_no = original.operation_no
),
originals as (
    select acts.* from acts join tools using (tool) anti join forks using (act_no)
    where not is_orphan and (effect_no is not null or source is null)
),
-- Calls without values that overlap may have swapped effects, which matters where a request made several calls.
swappable as (
    select digest(tool, key)
    from acts
    where method = 'time'
    qualify count(*) over (partition by tool, request) > 1
),
last_calls as (
    select max(call_no) from acts semi join (from originals where is_paused) using (operation_no) group by operation_no
),
-- In a plain log, a task that called no tool looks like one whose lines were lost.
placed as (
    select act_no, effect_no, operation_no, tool, key, shifted_at,
        -- It acted and then paused, and its request shows no resumption, which may have come under another id.
        is_paused is true and call_no in (from last_calls) as is_left_waiting,
        is_request_known and not (method = 'task_window' and has_role('calls')) is true
            and not (method = 'time' and count_rivals > 1 and digest(tool, key) in (from swappable)) is true
            as is_request_known,
    from originals
    where key is not null and not is_unique
),
look_alikes as (
    select act_no, effect_no, lag(act_no) over equal as relative_act_no
    from placed
    where digest(tool, key) in (select digest(tool, key) from placed where not is_request_known or is_left_waiting)
    window equal as (partition by tool, key order by act_no)
    qualify operation_no <> lag(operation_no) over equal and (
        lag(is_left_waiting) over equal and shifted_at <= lag(shifted_at) over equal + interval 7 day
        or shifted_at <= lag(shifted_at) over equal + close_in_time()
            and not (is_request_known and lag(is_request_known) over equal)
    )
),
missing as (
    select *, unnest(range(1, count_missing + 1)) as copy_no from unmet_expectations
    where not is_pending and not is_unverifiable(source, asked_at, last_seen_at)
        and not is_among_unread(source, ask->>0)
)
select case when doubt is null then 'duplicate' else 'possible_duplicate' end as finding, * from repeats
union all by name
select
    'possible_duplicate' as finding, if(effect_no in (from uncalled), 'uncalled', 'unknown_request') as doubt,
    act_no, relative_act_no, relative_act_no as original_act_no,
from look_alikes
union all by name
select 'unacknowledged_effect' as finding, 'unacknowledged' as sign, act_no from unacknowledged where not is_unsure
union all by name
select
    'orphan_effect' as finding,
    case
        when has_equal then 'orphan_repeat'
        when not has_role('tasks') then 'orphan_no_queue'
        when has_linked_neighbour then 'orphan_near_repeat'
        else 'orphan'
    end as sign,
    act_no,
from acts
join (select effect_no, has_equal, has_linked_neighbour from strays) using (effect_no)
where is_orphan
union all by name
select
    'untraced_effect' as finding, case when task_no is null then 'untraced_alone' else 'untraced_task' end as sign,
    act_no,
from originals
where call_no is null and has_call_log()
union all by name
select
    case outcome when 'lost' then 'lost_effect' else 'absorbed_repeat' end as finding,
    outcome as sign, act_no,
    case when outcome = 'lost' then operation_no end as debt_no,
    greatest(count_originals - count_effects, 1) as count_owed,
from acts
join call_outcomes using (call_no)
left join operations using (operation_no)
where outcome in ('lost', 'absorbed')
union all by name
select
    'missing_effect' as finding,
    case when count_tasks = 0 then 'never_delivered' else 'missing' end as sign,
    case when tool in (select tool from tools where is_unique and expects_all) then digest(tool, ask, copy_no) end
        as debt_no,
    1 as count_owed,
    request_id, tool, ask, copy_no, asked_at, place,
from missing;
