-- An effect that came sooner than its target's usual lag goes to an equal call that has none.
create view lagged_slots with (defer_binding) as
select
    call_no as slot_no, tool, key, opens_at - usual_lag(offset_seconds) as opens_at, closes_at,
    if(status = 'ok', 1, 2) as preference,
from free_calls
join clocks using (source)
where usual_lag(offset_seconds) > interval 0 second and returned_id is null;

-- Only if any: from lagged_slots semi join loose_effects using (tool, key)
insert into links
select effect_no, tool, call_no, task_no, 'match_and_time', false, 1
from paired_calls(lagged_slots)
join logged_calls on call_no = slot_no;
