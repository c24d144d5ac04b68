-- An incomplete task that wants an operation takes one leftover effect, or if it finished, as many as it is short of.
-- Only if any: from loose_effects semi join wants using (tool, ask)
insert into links
with open_slots as (
    select
        slot_no, task_no, tool, ask as key, opens_at, latest_at as closes_at,
        closes_at as usually_closes_at,
        -- One that never finished may not have got so far.
        if(has_finished, 1, 2) as preference,
    from unserved_slots
),
asks as (
    select effect_no, tool, ask as key, shifted_at from loose_effects where traced_task_no is null
),
slots as (from holding(open_slots, asks))
-- Past the longest usual run, a person is a rival to the task.
select effect_no, tool, null, task_no, 'task_wants', true, if(shifted_at > usually_closes_at + late_effect(), 2, 1)
from paired(slots, asks)
join (select effect_no, tool, key, shifted_at from asks) using (effect_no, tool)
join (select slot_no, tool, key, task_no, usually_closes_at from open_slots) using (slot_no, tool, key);
