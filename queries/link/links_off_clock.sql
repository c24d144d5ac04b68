-- Too few calls do not show that a target's clock is off. A successful call that made nothing, near an equal effect
-- that nobody made, is that rather than a loss beside an orphan.
-- Only if any: from loose_effects semi join (from clocks where count_compared < 10) using (source)
insert into links
with slots as (
    select
        call_no as slot_no, tool, key, 1 as preference,
        opens_at - close_in_time() / 3 as opens_at,
        closes_at + close_in_time() / 3 as closes_at,
    from free_calls
    where status = 'ok' and returned_id is null and source in (select source from clocks where count_compared < 10)
)
select effect_no, tool, call_no, task_no, 'match_and_time', false, 1
from paired_calls(slots)
join logged_calls on call_no = slot_no;
