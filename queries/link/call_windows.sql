-- One row is one call, with the times between which the target may have stamped an effect made inside it.
-- Empty unless any: from logged_calls
create table call_windows as
with timed as (
    select
        *,
        ended_at is null and status <> 'open' as has_one_time,
        -- With one time for a call, a small offset may be only how long calls take, and no clock's at all.
        as_interval(if(has_one_time and abs(offset_seconds) <= epoch(late_effect()) / 4, offset_seconds, 0)) as doubt,
    from logged_calls
    left join clocks using (source)
)
select
    call_no, task_no, tool, source, key, ask, match_values, status, started_at, ended_at, response_no, count_requested,
    returned_id, returned_effect_no, returned_excluded,
    task.request_id,
    -- A call that got no answer may well take effect later, and one that paused or was turned down hardly does.
    case when is_paused then 'pause' when is_timeout(error) then 'timeout' when is_refusal(error) then 'refusal' end
        as failure,
    case
        -- A log with one time for a call may have written it when the call returned.
        when has_one_time then least(
            call.started_at, greatest(call.started_at - late_effect() / 4, if(is_guess, null, task.taken_at))
        )
        else call.started_at
    end - coalesce(resolution, interval 0 second) - clock_jitter() - greatest(doubt, interval 0 second) as opens_at,
    clock_jitter() - least(doubt, interval 0 second) + coalesce(
        at_latest(call.ended_at, is_logged),
        greatest(
            call.started_at, least(task.done_at, task.exited_at, task.next_task_at, call.started_at + late_effect())
        )
    ) as closes_at,
from timed as call
join task_lives as task using (task_no)
left join (select run_no, is_guess from run_tasks where is_guess) using (run_no);
