-- A log with one time for a call may have written it when the call returned, however long that took. A call that was
-- answered with a failure most likely made nothing.
create or replace view unmeasured_slots with (defer_binding) as
select
    call_no as slot_no, tool, key, greatest(taken_at - resolution, opens_at - close_in_time()) as opens_at, closes_at,
    if(status = 'ok', 1, 2) as preference,
from free_calls
join (select task_no, taken_at from suspect_tasks where is_run_certain) using (task_no)
join clocks using (source)
where ended_at is null and returned_id is null and (status = 'ok' or failure = 'timeout');

-- Only if any: from loose_effects semi join free_calls using (tool, key) where has_role('calls')
insert into links
with slots as (from holding(unmeasured_slots, loose_effects))
select effect_no, tool, call_no, task_no, 'match_and_time', false, 1
from paired_calls(slots)
join suspect_calls on call_no = slot_no;
