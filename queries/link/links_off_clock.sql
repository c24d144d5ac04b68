-- One offset does not fit every call: a worker's clock drifts, a target is slow only at times, and summer time ends.
-- So a successful call that made nothing takes an equal effect that nobody made, within `reach` of `shift` from it.
create macro off_clock(shift, reach) as table
with slots as (
    select call_no as slot_no, tool, key, 1 as preference, opens_at + shift - reach as opens_at,
        closes_at + shift + reach as closes_at,
    from free_calls
    where status = 'ok' and returned_id is null
),
-- One or two such pairs may be losses beside someone else's effects. A clock that is off is so for more calls.
placed as (
    select
        effect_no, tool, call_no, task_no, source, opens_at, closes_at,
        greatest(count(effect_no) over of_target, count(effect_no) over of_worker) > 2 as has_like_neighbours,
    from call_windows
    join (select task_no, worker_name from task_lives) using (task_no)
    left join paired_calls(slots) on call_no = slot_no
    where status = 'ok' and source in (select source from hard_effects)
    window
        of_target as (partition by source order by call_no rows between 2 preceding and 2 following),
        of_worker as (partition by source, worker_name order by call_no rows between 2 preceding and 2 following)
)
select effect_no, tool, call_no, task_no, 'match_and_time', false, 1
from placed
join (select effect_no, tool, shifted_at from hard_effects) using (effect_no, tool)
join clocks using (source)
where has_like_neighbours
    or (shift = interval 0 second and count_compared < 10)
    or shifted_at between opens_at - usual_lag(offset_seconds) - worker_drift() and closes_at + worker_drift();

create view unpaired_calls with (defer_binding) as
from free_calls semi join loose_effects using (tool, key) where status = 'ok' and returned_id is null;

-- Only if any: from unpaired_calls
insert into links from off_clock(interval 0 second, close_in_time() / 3);

-- Only if any: from unpaired_calls offset 1
insert into links from off_clock(interval 1 hour, exit_after_run());

-- Only if any: from unpaired_calls offset 1
insert into links from off_clock(-interval 1 hour, exit_after_run());
