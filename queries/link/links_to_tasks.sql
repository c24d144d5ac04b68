-- An incomplete task that wants an operation, and logged no call for it, takes one leftover effect.
-- Only if any: from loose_effects semi join wants using (tool, ask)
insert into links
with accounted as (
    select task_no, tool, ask from logged_calls semi join suspect_tasks using (task_no) where not is_paused
    union
    select task_no, tool, ask from suspect_links
),
slots as (
    select task_no as slot_no, tool, ask as key, opens_at, latest_at as closes_at, 1 as preference
    from wanting_tasks
    anti join accounted using (task_no, tool, ask)
),
asks as (
    select effect_no, tool, ask as key, shifted_at from loose_effects where traced_task_no is null
)
-- Past the longest usual run, a person is a rival to the task.
select effect_no, tool, null, slot_no, 'task_wants', true, if(shifted_at > closes_at + late_effect(), 2, 1)
from paired(slots, asks)
join (select effect_no, tool, shifted_at from asks) using (effect_no, tool)
join (select task_no as slot_no, closes_at from suspect_tasks) using (slot_no);
