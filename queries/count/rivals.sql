-- One row is one successful call that seems lost, and an equal effect within its reach that only time gave to a failed
-- call, a task, or a call that has another. It may be the first call's own, so neither is accused.
create table rivals (call_no bigint, effect_no bigint);

create view bereft_calls as from call_outcomes where outcome = 'lost' or (outcome = 'unverified' and is_twin);

create macro spare_among(equal_acts) as table
select effect_no, tool, key, ask, shifted_at
from query_table(equal_acts)
qualify method = 'task_window'
    or (method = 'task_wants' and (
        not is_inside or bool_or(act_no in (select act_no from forks)) over (partition by operation_no)
    ))
    or (method in ('match_and_time', 'time') and (status = 'failed' or count(*) over (partition by call_no) > 1));

-- Only if any: from bereft_calls
insert into rivals
with calls as (
    select call_no, tool, act.key, opens_at - usual_lag(offset_seconds) - worker_drift() as opens_at, closes_at
    from call_windows
    join (select call_no, key from acts semi join bereft_calls using (call_no)) as act using (call_no)
    join clocks using (source)
    where returned_id is null and status = 'ok'
),
alike as (from acts semi join calls using (tool, key)),
spare as (from spare_among(alike))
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

-- So it is with an operation that seems missing, where another request got such an effect while this one's task was at
-- work unseen.
create table rivalled_requests (request_id varchar, tool varchar, ask varchar, effect_no bigint);

create view bereft_tasks with (defer_binding) as
select * replace (closes_at + if(lacks_spans or was_killed, late_effect(), interval 0 second) as closes_at)
from unserved_tasks
semi join unmet_expectations using (request_id, tool, ask);

-- Only if any: from unmet_expectations semi join (from acts where effect_no is not null) using (tool, ask)
insert into rivalled_requests
with alike as (from acts semi join bereft_tasks using (tool, ask)),
spare as (from spare_among(alike))
select task.request_id, task.tool, task.ask, effect_no
from bereft_tasks as task
asof join spare on task.tool = spare.tool and task.ask = spare.ask and opens_at <= shifted_at
where shifted_at <= closes_at
union
select task.request_id, task.tool, task.ask, effect_no
from spare
asof join bereft_tasks as task on task.tool = spare.tool and task.ask = spare.ask and opens_at <= shifted_at
where shifted_at <= closes_at;

-- Only if any: from rivalled_requests
insert into rivals (effect_no) select effect_no from rivalled_requests;
