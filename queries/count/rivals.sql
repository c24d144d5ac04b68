-- One row is one successful call that seems lost, and an equal effect within its reach that only time gave to a failed
-- call, a task, or a call that has another. It may be the first call's own, so neither is accused.
create table rivals (call_no bigint, effect_no bigint);

create view bereft_calls as from call_outcomes where outcome = 'lost' or (outcome = 'unverified' and is_twin);

-- Only if any: from bereft_calls
insert into rivals
with calls as (
    select call_no, tool, key, opens_at - usual_lag(offset_seconds) - worker_drift() as opens_at, closes_at
    from call_windows
    semi join bereft_calls using (call_no)
    join clocks using (source)
    where returned_id is null and status = 'ok'
),
spare as (
    select effect_no, tool, key, shifted_at
    from acts
    semi join calls using (tool, key)
    qualify method = 'task_window' or (method = 'task_wants' and not is_inside)
        or (method = 'match_and_time' and (status = 'failed' or count(*) over (partition by call_no) > 1))
)
select call_no, effect_no
from calls
asof join spare on calls.tool = spare.tool and calls.key = spare.key and opens_at <= shifted_at
where shifted_at <= closes_at + late_effect()
union
select call_no, effect_no
from spare
asof join calls on calls.tool = spare.tool and calls.key = spare.key and opens_at <= shifted_at
where shifted_at <= closes_at + late_effect();

-- Only if any: from rivals
update call_outcomes set outcome = 'unverified' where call_no in (select call_no from rivals);
