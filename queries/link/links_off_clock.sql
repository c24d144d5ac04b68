-- One offset does not fit every call: a worker's clock drifts, a target is slow only at times, and summer time ends.
-- So a successful call that made nothing takes an equal effect that nobody made, near it or just an hour away.
-- Only if any: from loose_effects semi join free_calls using (tool, key)
insert into links
with reaches as (
    from (values (0, close_in_time() / 3), (-3600, exit_after_run()), (3600, exit_after_run())) as t(seconds, reach)
),
slots as (
    select
        call_no as slot_no, tool, key, 1 as preference,
        opens_at + as_interval(seconds) - reach as opens_at,
        closes_at + as_interval(seconds) + reach as closes_at,
    from free_calls, reaches
    where status = 'ok' and returned_id is null
)
select effect_no, tool, call_no, task_no, 'match_and_time', false, 1
from paired_calls(slots)
join logged_calls on call_no = slot_no
qualify row_number() over (partition by call_no order by effect_no) = 1;
