-- Most effects are linked by now. The later steps look only at the rest, and at what could have made them.
create table hard_effects as from loose_effects;
create or replace view loose_effects as select * from hard_effects anti join links using (effect_no);

-- One row is one call that is free, or may have had the key of a loose effect, or shares a response with such a call.
create table suspect_calls as
with equal_effects as (
    select effect_no, tool from shifted_effects semi join hard_effects using (tool, key)
),
suspects as (
    select call_no from free_calls
    union all
    select call_no from call_windows semi join hard_effects using (tool, key)
    union all
    select call_no from call_elements semi join hard_effects using (tool, key)
    union all
    select call_no from links semi join equal_effects using (effect_no, tool)
)
from call_windows
where call_no in (from suspects)
    or response_no in (select response_no from call_windows semi join suspects using (call_no));

create or replace view free_calls as
select * from suspect_calls
anti join links using (call_no)
where returned_excluded is null and returned_effect_no is null;

-- One row is one task of a request that has a free call or an incomplete task.
create table suspect_tasks as
from task_lives
where request_id in (select request_id from task_lives where is_incomplete union all select request_id from free_calls);

-- One row is one effect that such a task is known, so far, to have made.
create view suspect_links as
select request_id, task_no, tool, key, ask
from links
join (select task_no, request_id from suspect_tasks) using (task_no)
join shifted_effects using (effect_no, tool);
