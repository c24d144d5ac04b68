-- An id that the target lacks speaks against a call, unless the tool gives ids of something else, such as a job.
create view tools_with_other_ids with (defer_binding) as
select tool from logged_calls group by tool having count(returned_effect_no) * 2 < count(returned_id);

-- A call that still has no effect takes one that landed after it ended, even after the effect of its retry.
create view late_slots with (defer_binding) as
with slots as (
    select
        call_no as slot_no, tool, call_keys.key, opens_at, closes_at + late_effect() as closes_at, request_id, status,
        case
            when failure in ('refusal', 'pause') then 4 when status = 'ok' then 3 when failure = 'timeout' then 1 else 2
        end as preference,
        -- A call keeps its turn if its effect may have come just before it, so that no earlier call takes that.
        case
            when status = 'ok' then opens_at - usual_lag(offset_seconds) - worker_drift()
            when failure = 'timeout' then opens_at - usual_lag(offset_seconds)
            else opens_at
        end as reaches_from,
    from free_calls
    join call_keys using (call_no)
    join clocks using (source)
    left join paces using (tool)
    where (returned_id is null or status <> 'ok' or tool in (from tools_with_other_ids))
        and (failure = 'pause' and is_instant(started_at, ended_at, least_seconds)) is not true
)
-- A call with no effect in reach would only keep another call from its own.
select slots.*
from slots
asof join loose_effects as effect on slots.tool = effect.tool and slots.key = effect.key and reaches_from <= shifted_at
where shifted_at <= closes_at;

create macro landed_late(slots, among := 'loose_effects') as table
select
    effect_no, tool, call_no, task_no, case when call.key is null then 'time' else 'match_and_time' end,
    shifted_at <= closes_at, 1,
from paired_calls(slots, among := among)
join (select call_no, task_no, tool, key, closes_at from suspect_calls) as call on call_no = slot_no
join (select effect_no, tool, shifted_at from hard_effects) using (effect_no, tool)
qualify row_number() over (partition by call_no order by shifted_at, effect_no) = 1;

-- Where effects are too few, a request that was told of success and has nothing yet comes before a failed call.
-- Only if any: select 1 from free_calls semi join loose_effects using (tool, key)
--   group by tool, key having min(request_id) <> max(request_id) and bool_or(status = 'ok')
insert into links
with owed_slots as (
    select * replace (if(
        digest(request_id, tool, key) not in (select digest(request_id, tool, key) from suspect_links)
            and bool_and(status = 'ok') over request and row_number() over (request order by slot_no) = 1,
        0, preference
    ) as preference)
    from late_slots
    window request as (partition by request_id, tool, key)
)
from landed_late(owed_slots);

-- Where they are too many, those go first that no call may have made as a silent retry.
create view unheld_effects with (defer_binding) as
select effect.*
from loose_effects as effect
asof left join (
    select tool, key, opens_at, max(closes_at) over (partition by tool, key order by opens_at) as held_until
    from suspect_calls
) as call on effect.tool = call.tool and effect.key = call.key and shifted_at >= opens_at
where (shifted_at <= held_until) is not true;

-- Only if any: select 1 from loose_effects semi join free_calls using (tool, key)
--   left join (select effect_no as unheld_no from unheld_effects) on effect_no = unheld_no
--   group by tool, key having count(unheld_no) between 1 and count(*) - 1
insert into links from landed_late(late_slots, among := 'unheld_effects');

-- Only if any: from loose_effects semi join free_calls using (tool)
insert into links from landed_late(late_slots);

-- Two of the chosen calls may have held the same effect, and none an earlier one.
-- Only if any: from loose_effects semi join free_calls using (tool, key)
insert into links from landed_late(late_slots);

-- Only if any: from call_elements
insert into links from element_links(late_effect());
