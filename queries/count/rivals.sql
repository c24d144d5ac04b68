-- One row is one successful call that seems lost, and an equal effect within its reach that only time gave to a failed
-- call or to an incomplete task. It may be the call's own, so neither is accused.
create table rivals (call_no bigint, effect_no bigint);

-- Only if any: from call_outcomes where outcome = 'lost'
insert into rivals
select call.call_no, effect_no
from (
    select call_no, tool, key, opens_at - usual_lag(offset_seconds) - worker_drift() as opens_at, closes_at
    from call_windows
    semi join (from call_outcomes where outcome = 'lost') using (call_no)
    join clocks using (source)
    where returned_id is null
) as call
asof join (from acts where method = 'task_window' or (method = 'match_and_time' and status = 'failed')) as effect
    on call.tool = effect.tool and call.key = effect.key and opens_at <= shifted_at
where shifted_at <= closes_at + late_effect();

-- Only if any: from rivals
update call_outcomes set outcome = 'unverified' where call_no in (select call_no from rivals);
