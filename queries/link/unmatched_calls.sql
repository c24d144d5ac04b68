-- One row is one successful call without an effect, of a tool whose values seem not to be the target's, all along or on
-- that day: nearly every call lacks an effect, and holds one with values that no call has. They may be masked, or spelt
-- in another way.
create table unmatched_calls (call_no bigint, tool varchar, day date);

-- Only if any: select 1 from loose_effects having count(*) >= 5
insert into unmatched_calls
with unknown as (
    select effect_no, tool, shifted_at from loose_effects anti join call_windows using (tool, key) where key is not null
),
calls as (
    select
        call_no, call.tool, day_of(started_at) as day, is_linked is true as is_linked,
        case when linked.is_linked is null and shifted_at <= closes_at + exit_after_run() then effect_no end as held_no,
    from (from call_windows where status = 'ok' and key is not null) as call
    left join (select distinct call_no, true as is_linked from links) as linked using (call_no)
    asof left join unknown on call.tool = unknown.tool and opens_at <= shifted_at
)
select call_no, tool, day
from calls
window whole as (partition by tool), daily as (partition by tool, day)
qualify not is_linked and (
    (count(distinct held_no) over whole >= 5 and count(held_no) over whole >= 0.8 * count(*) over whole)
    or (count(distinct held_no) over daily >= 5 and count(held_no) over daily >= 0.8 * count(*) over daily)
);
