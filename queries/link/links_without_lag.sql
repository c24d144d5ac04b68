-- An effect that came sooner than its target's usual lag goes to an equal call that has none.
create view early_slots with (defer_binding) as
select
    call_no as slot_no, tool, key, opens_at - usual_lag(offset_seconds) as opens_at, closes_at,
    if(status = 'ok', 1, 2) as preference,
    usual_lag(offset_seconds) > interval 0 second and (status <> 'failed' or failure = 'timeout') as is_likely,
from free_calls
join clocks using (source)
where returned_id is null;

create macro landed_early(slots) as table
select effect_no, tool, call_no, task_no, 'match_and_time', false, 1
from paired_calls(slots)
join logged_calls on call_no = slot_no;

-- Only if any: from early_slots semi join loose_effects using (tool, key) where is_likely
insert into links
with slots as (from early_slots where is_likely)
from landed_early(slots);
