-- One row is one execution that only repeats the record of another.
create table copies as
-- A span written twice under new ids is alike to the microsecond. A coarse clock proves no such thing.
select call_no
from executions
semi join (select run_no, started_at from executions group by all having count(*) > 1) using (run_no, started_at)
where not is_logged and (epoch_us(started_at) % 1000 <> 0 or epoch_us(ended_at) % 1000 <> 0) is not false
qualify row_number() over (
    partition by run_no, tool, scope, started_at, ended_at, tool_call_id, arguments, returned_id order by call_id
) > 1;

-- Only if any: select tool from executions group by tool having min(digest(scope)) <> max(digest(scope))
insert into copies
with placed as (
    select call_no, task_no, tool, scope, key_of(match_values) as key, started_at, ended_at, is_logged
    from executions
    anti join copies using (call_no)
    join run_tasks using (run_no)
    where call_no not in (select span_no from checkpointed)
    qualify min(digest(scope)) over (partition by task_no, tool)
        <> max(digest(scope)) over (partition by task_no, tool)
),
-- Of two instrumentations, the one that saw the most calls, or else the outer one, speaks for a task.
scopes as (
    select
        task_no, tool, scope,
        row_number() over (
            partition by task_no, tool
            order by bool_and(is_logged), count(*) desc, sum(seconds_between(started_at, ended_at)) desc, scope
        ) = 1 as is_leading,
    from placed
    group by task_no, tool, scope
),
scoped as (
    select call_no, placed.task_no, placed.tool, key, started_at, ended_at, is_logged, is_leading
    from placed
    join scopes
        on placed.task_no = scopes.task_no and placed.tool = scopes.tool
            and placed.scope is not distinct from scopes.scope
)
select copy.call_no
from (from scoped where not is_leading) as copy
asof join (from scoped where is_leading) as leader
    on copy.task_no = leader.task_no and copy.tool = leader.tool
        and copy.started_at + clock_jitter() >= leader.started_at
where copy.started_at <= coalesce(leader.ended_at, leader.started_at + clock_jitter())
    and (copy.key = leader.key or not copy.is_logged) is not false
union all
-- A log's line is written a moment before or after the span of its call.
select copy.call_no
from (from scoped where is_logged and not is_leading) as copy
asof join (from scoped where is_leading) as leader
    on copy.task_no = leader.task_no and copy.tool = leader.tool and copy.key = leader.key
        and copy.started_at + interval 1 second >= leader.started_at
where copy.started_at <= coalesce(leader.ended_at, leader.started_at) + interval 1 second;
