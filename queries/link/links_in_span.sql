-- Each free call takes one effect with its match values inside its span.
-- Only if any: from loose_effects where key is not null
insert into links
with open_slots as (
    select
        call_no as slot_no, tool, key, opens_at, closes_at,
        -- An id that the target does not have speaks against a call.
        case when returned_id is not null then 4 when status = 'ok' then 1 when failure = 'timeout' then 2 else 3 end
            as preference,
    from free_calls
),
slots as (from holding(open_slots, loose_effects))
select effect_no, tool, call_no, task_no, 'match_and_time', true, 1
from paired_calls(slots)
join logged_calls on call_no = slot_no;
