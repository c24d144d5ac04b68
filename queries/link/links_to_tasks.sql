-- An incomplete task that wants an operation, and is short of it, takes one leftover effect.
-- Only if any: from loose_effects semi join wants using (tool, ask)
insert into links
with open_slots as (
    select
        task_no as slot_no, tool, ask as key, opens_at, latest_at as closes_at,
        -- One that never finished may not have got so far.
        if(is_acknowledged, 1, 2) as preference,
    from unserved_tasks
),
asks as (
    select effect_no, tool, ask as key, shifted_at from loose_effects where traced_task_no is null
),
slots as (from holding(open_slots, asks))
-- Past the longest usual run, a person is a rival to the task.
select effect_no, tool, null, slot_no, 'task_wants', true, if(shifted_at > closes_at + late_effect(), 2, 1)
from paired(slots, asks)
join (select effect_no, tool, shifted_at from asks) using (effect_no, tool)
join (select task_no as slot_no, closes_at from suspect_tasks) using (slot_no);
