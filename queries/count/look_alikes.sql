-- One row is one act that repeats nothing.
create view original_acts with (defer_binding) as
select acts.* from acts join tools using (tool) anti join forks using (act_no)
where not is_orphan and (effect_no is not null or source is null);

-- One row is one such act that equals the one before it, where nothing shows that they are of two requests.
-- Empty unless any: from acts
--   where not is_request_known or is_paused or method in ('task_window', 'time') or exists (from sittings)
create table look_alikes as
-- Calls without values that overlap may have swapped effects, which matters where a request made several calls.
with swappable as (
    select digest(tool, key)
    from acts
    where method = 'time'
    qualify count(*) over (partition by tool, request) > 1
),
last_calls as (
    select max(call_no)
    from acts
    semi join (from original_acts where is_paused) using (operation_no)
    group by operation_no
),
-- A repeat waited for a person, and its request shows no answer.
pending as (
    select operation_no
    from acts
    semi join (from acts where is_paused) using (operation_no)
    group by operation_no
    having arg_max(is_paused, call_no)
    union
    select operation_no from acts
    semi join (from runs semi join lone_answers using (run_no) where ends_asking) using (run_no)
),
unnamed as (
    from original_acts
    semi join (from tools where has_expects) using (tool)
    where request_id is null and call_no is not null
        -- Where other runs name their message, one that finished without came another way.
        and run_no not in (select run_no from runs where is_finished and exists (from named_work))
),
unserved as (from unserved_requests(unnamed)),
-- No message is left that could have asked for it, so its run may be of one that was served already.
unrequested as (
    select act_no from unnamed anti join unserved using (tool, ask)
),
-- In a plain log, a task that called no tool looks like one whose lines were lost.
placed as (
    select act_no, effect_no, operation_no, tool, key, shifted_at,
        -- It acted and then paused, and its request shows no resumption, which may have come under another id.
        is_paused is true and call_no in (from last_calls) as is_left_waiting,
        operation_no in (from pending) as is_pending,
        act_no in (from unrequested) as is_unrequested, request_id,
        -- The trace of an answer may be lost, and its own request asks for nothing.
        method = 'task_window' or run_no in (select run_no from lone_answers) as is_unasked,
        is_request_known and act_no not in (select act_no from sittings)
            and not (method = 'task_window' and (has_role('calls') or not has_role('tasks'))) is true
            and not (method = 'time' and count_rivals > 1 and digest(tool, key) in (from swappable)) is true
            as is_request_known,
    from original_acts
    where key is not null and not is_unique
)
select act_no, effect_no, lag(act_no) over equal as relative_act_no, 'unknown_request' as doubt
from placed
where digest(tool, key) in (
    select digest(tool, key) from placed where not is_request_known or is_left_waiting or is_pending
)
window equal as (partition by tool, key order by act_no)
qualify operation_no <> lag(operation_no) over equal and (
    (lag(is_left_waiting) over equal or lag(is_pending) over equal and is_unasked)
        and shifted_at <= lag(shifted_at) over equal + interval 7 day
    or is_unrequested and lag(request_id) over equal is not null
        and shifted_at <= lag(shifted_at) over equal + interval 1 day
    or shifted_at <= lag(shifted_at) over equal + close_in_time()
        and not (is_request_known and lag(is_request_known) over equal)
);

-- Where the amount is a match value, a repeat for a similar amount is another operation, which nobody expects.
-- Only if any: from substitutes
insert into look_alikes
with priced as (
    select
        act_no, effect_no, request_id, tool, amount, currency, act_no in (select act_no from substitutes) as is_unasked,
        [text for text in key->>'$[*]' if (as_amount(text) in (amount, amount * 100)) is not true] as other_values,
    from original_acts
    semi join substitutes using (request_id, tool)
    anti join unmet_expectations using (request_id, tool)
    join (select effect_no, amount, currency from target_records where not is_reversed and amount > 0) using (effect_no)
    where len(other_values) < json_array_length(key)
)
select act_no, effect_no, lag(act_no) over alike, 'other_amount'
from priced
window alike as (partition by request_id, tool, currency, other_values order by act_no)
qualify is_unasked <> lag(is_unasked) over alike and act_no not in (select act_no from look_alikes)
    and greatest(amount, lag(amount) over alike) < 2 * least(amount, lag(amount) over alike);
