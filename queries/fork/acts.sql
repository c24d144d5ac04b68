-- `acts` is made in stages, since all of its joins at once would not fit under a memory limit.
create table effect_acts as
select
    effect_no, tool, call_no, task_no, method, is_inside, count_rivals, crashed_process_no,
    coalesce(is_orphan, false) as is_orphan,
    coalesce(effect.key, call.key) as key,
    coalesce(effect.ask, call.ask) as ask,
    effect.key = call.key and given_key not in (select given_key from spellings where not is_alike) as is_agreed,
    happened_at, shifted_at, resolution, traceparent, idempotency_key,
from (from links union all by name from strays)
join shifted_effects as effect using (effect_no, tool)
-- A long list would be copied for each of its rows.
left join (select call_no, key, ask, given_key from given_calls anti join call_elements using (call_no)) as call
    using (call_no);

create table call_acts as
-- A call without arguments or effect was for the one operation that its task is known to have wanted, or that its
-- request expects, if there is just one.
with task_keys as (
    select task_no, tool, min(key) as key, arg_min(ask, key) as ask
    from effect_acts
    semi join (from logged_calls where key is null) using (task_no, tool)
    group by task_no, tool
    having min(key) = max(key)
),
request_keys as (
    select task_no, tool, min(ask) as key
    from (select distinct task_no, tool from logged_calls anti join links using (call_no) where key is null)
    semi join (from tools where expects_all) using (tool)
    join (select task_no, request_id from task_lives) using (task_no)
    join expectations using (request_id, tool)
    group by task_no, tool
    having count(*) = 1
)
select
    call_no, tool, task_no, false as is_orphan,
    coalesce(told.key, call.key, task_keys.key, request_keys.key) as key,
    coalesce(told.ask, call.ask, task_keys.ask, request_keys.key) as ask,
    told.effect_no is not null as is_told,
    started_at as happened_at,
    started_at as shifted_at,
from (from logged_calls anti join links using (call_no)) as call
left join task_keys using (task_no, tool)
left join request_keys using (task_no, tool)
-- The id of another operation's effect, as a reused idempotency key gives, does nothing for this one.
left join (select effect_no, key, ask, is_agreed from effect_acts) as told
    on told.effect_no = call.returned_effect_no and (is_agreed and told.key <> call.key) is not true;

create view partial_calls with (defer_binding) as
select call_no, match_values, ask as own_ask from logged_calls where key is null and list_count(match_values) > 0;

-- The values that it does show must fit.
-- Only if any: from partial_calls
update call_acts
set key = null, ask = own_ask
from partial_calls
where call_acts.call_no = partial_calls.call_no and not is_told and list_contains([
    pair[1] <> pair[2] for pair in list_zip(gist_of(to_json(match_values))->>'$[*]', gist_of(key)->>'$[*]')
], true);

create view unordered_acts as
select *, coalesce(effect_no, -call_no) as act_key from (from effect_acts union all by name from call_acts);

-- Within one tick of the target's clock: its serial numbers, else the order of the calls, of which each returns the id
-- of its last effect. Only the numbers are sorted.
create table act_numbers as
select act_key, row_number() over (
    order by
        shifted_at, case when source in (from serial_targets) then effect_no end, coalesce(started_at, began_at),
        (effect_no = returned_effect_no) is true, effect_no, call_no
) as act_no,
from unordered_acts
join tools using (tool)
left join (select call_no, started_at, returned_effect_no from logged_calls) using (call_no)
left join (select task_no, began_at from task_lives) using (task_no);

create macro operation_of(tool, key, act_no, is_unique, request) as
    digest(tool, coalesce(key, 'act ' || act_no), case when not is_unique then request end);

-- One row is one effect or one call without an effect, with everything that it descends from and its operation.
create table acts as
with descended as (
    select
        act_no, act.* exclude (act_key, is_agreed), is_unique, call.run_no, call.turn_no, call.status, call.is_paused,
        task.message_id, coalesce(origin_id, task.request_id) as request_id,
        coalesce(is_guess, false) as is_task_guessed,
        coalesce(task.is_request_known and not is_task_guessed, false)
            and task.request_id not in (select request_id from lone_answers) as is_request_known,
        -- Without deliveries, a window alone does not show that an effect is of that run's message.
        (method = 'task_window' and not has_role('tasks')) is true as is_guessed,
        ((message_id is null or is_guessed) and (trace = 'broken' or crashed_process_no is not null)) is true
            as has_crashed,
        message_id as likely_message_id,
        case
            when task.request_id is not null then 'request ' || coalesce(origin_id, task.request_id)
            when task_no is not null then 'task ' || task_no
            else 'act ' || act_no
        end as request,
    from unordered_acts as act
    join act_numbers using (act_key)
    join tools using (tool)
    left join (select call_no, run_no, turn_no, status, is_paused from logged_calls) as call using (call_no)
    left join (select run_no, is_guess from run_tasks where is_guess) using (run_no)
    left join task_lives as task using (task_no)
    left join approvals on approvals.request_id = task.request_id
)
select *, case when not is_orphan then operation_of(tool, key, act_no, is_unique, request) end as operation_no
from descended;
