-- `acts` is made in stages, since all of its joins at once would not fit under a memory limit.
create table effect_acts as
select
    effect_no, tool, call_no, task_no, method, is_inside, count_rivals, crashed_process_no,
    coalesce(is_orphan, false) as is_orphan,
    coalesce(effect.key, call.key) as key,
    coalesce(effect.ask, call.ask) as ask,
    effect.key = call.key as is_agreed,
    happened_at, shifted_at, resolution, traceparent, idempotency_key,
from (from links union all by name from strays)
join shifted_effects as effect using (effect_no, tool)
left join (select call_no, key, ask from logged_calls) as call using (call_no);

create table descended as
-- A call without arguments or effect was for the one operation that its task is known to have wanted, if there is just
-- one.
with task_keys as (
    select task_no, tool, min(key) as key, arg_min(ask, key) as ask
    from effect_acts
    semi join (from logged_calls where key is null) using (task_no, tool)
    group by task_no, tool
    having min(key) = max(key)
),
call_acts as (
    select
        call_no, tool, task_no, false as is_orphan,
        coalesce(told.key, call.key, task_keys.key) as key,
        coalesce(told.ask, call.ask, task_keys.ask) as ask,
        told.effect_no is not null as is_told,
        started_at as happened_at,
        started_at as shifted_at,
    from logged_calls as call
    anti join links using (call_no)
    left join task_keys using (task_no, tool)
    -- The id of another operation's effect, as a reused idempotency key gives, does nothing for this one.
    left join (select effect_no, key, ask, is_agreed from effect_acts) as told
        on told.effect_no = call.returned_effect_no and (is_agreed and told.key <> call.key) is not true
)
select
    case when source in (from serial_targets) then effect_no end as serial_no,
    coalesce(call.started_at, task.began_at) as sought_at,
    (effect_no = call.returned_effect_no) is true as is_returned,
    act.*, is_unique, call.run_no, call.turn_no, call.tool_call_id, call.status, call.started_at,
    task.message_id, task.request_id, task.trace, task.sent_at,
    coalesce(is_guess, false) as is_task_guessed,
    coalesce(task.is_request_known and not is_task_guessed, false) as is_request_known,
from (from effect_acts union all by name from call_acts) as act
join tools using (tool)
left join (
    select call_no, run_no, turn_no, tool_call_id, status, started_at, returned_effect_no from logged_calls
) as call using (call_no)
left join (select run_no, is_guess from run_tasks) using (run_no)
left join task_lives as task using (task_no);

drop table effect_acts;

create table lineages as
with numbered as (
    select
        -- Within one tick of the target's clock: its serial numbers, else the order of the calls, of which each
        -- returns the id of its last effect.
        row_number() over (order by shifted_at, serial_no, sought_at, is_returned, effect_no, call_no) as act_no,
        * exclude (serial_no, sought_at, is_returned),
    from descended
)
select
    *,
    -- Without deliveries, a window alone does not show that an effect is of that run's message.
    (method = 'task_window' and not has_role('tasks')) is true as is_guessed,
    ((message_id is null or is_guessed) and (trace = 'broken' or crashed_process_no is not null)) is true
        as has_crashed,
    case
        when request_id is not null then 'request ' || request_id
        when task_no is not null then 'task ' || task_no
        else 'act ' || act_no
    end as own_request,
from numbered;

drop table descended;

-- One row is one effect or one call without an effect, with everything that it descends from and its operation.
create table acts as
with uncalled as (
    from lineages where turn_no is null and tool_call_id is not null
),
-- A resume after an interrupt runs the call again under its id, with no turn, whatever message carries it.
resumes as (
    select later.act_no, earlier.own_request
    from uncalled as later
    asof join (
        select lineages.*
        from lineages
        join runs using (run_no)
        semi join uncalled using (tool_call_id)
        -- Where no turns are traced, only an id that was not merely counted up shows it.
        where interrupted_at is not null and (turn_no is not null or strlen(tool_call_id) > 10)
    ) as earlier
        on later.tool = earlier.tool and later.key = earlier.key and later.tool_call_id = earlier.tool_call_id
            and later.started_at > earlier.started_at
),
crashed as (
    from lineages where has_crashed
),
-- A crashed run that has lost its message id joins the next equal operation.
replays as (
    select crashed.act_no, successor.own_request, successor.message_id
    from crashed
    asof join (from lineages semi join crashed using (tool, key) where not has_crashed and not is_orphan) as successor
        on crashed.tool = successor.tool and crashed.key = successor.key and crashed.act_no < successor.act_no
    where successor.shifted_at <= crashed.shifted_at + close_in_time()
        -- Without deliveries, a message that was already waiting is the one that the crashed run had.
        or (not has_role('tasks') and crashed.message_id is null and successor.sent_at <= crashed.shifted_at)
)
select
    lineages.* exclude (own_request, is_agreed, started_at, tool_call_id, trace, sent_at),
    coalesce(replays.message_id, lineages.message_id) as likely_message_id,
    coalesce(resumes.own_request, replays.own_request, lineages.own_request) as request,
    case
        when not is_orphan then digest(tool, coalesce(key, 'act ' || act_no), case when not is_unique then request end)
    end as operation_no,
from lineages
left join resumes using (act_no)
left join replays using (act_no);

drop table lineages;
