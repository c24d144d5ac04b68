-- One row is one effect and the call or task that made it. Each later step adds the links that it can make.
create table links as
select effect_no, tool, call_no, task_no, method, true as is_inside, 1 as count_rivals
from id_links
join call_windows using (call_no)
join shifted_effects using (effect_no, tool)
-- A call that began after the effect was only told its id, as an idempotent target does.
where method = 'trace_context' or shifted_at >= opens_at;

create view loose_effects as select * from shifted_effects anti join links using (effect_no);

-- The calls that have no effect yet, and were not told of another call's.
create view free_calls as
select * from call_windows
anti join links using (call_no)
where returned_excluded is null and returned_effect_no is null;
