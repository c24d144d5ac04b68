-- One row is one effect and the call or task that made it. Each later step adds the links that it can make.
create table links as
select effect_no, tool, call_no, task_no, method, true as is_inside, 1 as count_rivals
from id_links
join call_windows using (call_no)
join shifted_effects using (effect_no, tool, source)
join clocks using (source)
-- A call that began after the effect was only told its id, as an idempotent target does.
where method = 'trace_context' or shifted_at >= opens_at - usual_lag(offset_seconds);

create view loose_effects as select * from shifted_effects anti join links using (effect_no);

-- The calls that have no effect yet, and were not told of another call's.
create view free_calls as
select * from call_windows
anti join links using (call_no)
where returned_excluded is null and returned_effect_no is null;

-- Gives calls' slots their loose effects. Tools that match one target by the same fields take turns, as one tool does.
create macro paired_calls(call_slots, among := 'loose_effects') as table
with alike_slots as (
    select * replace (first_alike(tool) as tool) from query_table(call_slots)
),
alike_effects as (
    select distinct effect_no, first_alike(tool) as tool, key, shifted_at from query_table(among)
)
select effect_no, slot_no from paired(alike_slots, alike_effects);
