-- An effect that came sooner than its target's usual lag goes to an equal call, first to one that has none.
create view lagged_calls with (defer_binding) as
select * replace (opens_at - usual_lag(offset_seconds) as opens_at)
from suspect_calls
join (select source, offset_seconds from clocks) using (source)
where usual_lag(offset_seconds) > interval 0 second and returned_excluded is null;

-- Only if any: from lagged_calls semi join loose_effects using (tool, key)
insert into links
with slots as (
    select call_no as slot_no, tool, key, opens_at, closes_at, if(status = 'ok', 1, 2) as preference
    from lagged_calls
    semi join free_calls using (call_no)
    where returned_id is null
)
select effect_no, tool, call_no, task_no, 'match_and_time', false, 1
from paired_calls(slots)
join logged_calls on call_no = slot_no;

-- Only if any: from lagged_calls semi join loose_effects using (tool, key)
insert into links
select effect_no, effect.tool, call_no, task_no, 'match_and_time', false, 1
from loose_effects as effect
asof join (
    from lagged_calls qualify row_number() over (partition by tool, key, opens_at order by call_no desc) = 1
) as call on effect.tool = call.tool and effect.key = call.key and shifted_at >= opens_at
where shifted_at <= closes_at
qualify row_number() over (partition by effect_no order by effect.tool) = 1;
