-- One row is one successful call without an effect, of a tool whose values seem not to be the target's in that month or
-- on that day: nearly every call lacks an effect, and holds one with values that no call has. They may be masked, or
-- spelt in another way.
create table unmatched_calls (call_no bigint, tool varchar, day date);

create view uncalled_effects with (defer_binding) as
from shifted_effects anti join (from links where call_no is not null) using (effect_no) where key is not null;

-- Only if any: select 1 from uncalled_effects having count(*) >= 5
insert into unmatched_calls
with unknown as (
    select effect_no, tool, shifted_at from uncalled_effects anti join call_windows using (tool, key)
),
judged as (
    select
        *,
        -- Where the target knows the tool's ids, an id says whether its call had an effect.
        is_linked is null and (returned_id is null or count(returned_effect_no) over (partition by tool) = 0)
            as is_open,
    from call_windows
    left join (select distinct call_no, true as is_linked from links) using (call_no)
    where status = 'ok' and key is not null
),
calls as (
    select
        call_no, call.tool, day_of(started_at) as day, is_open,
        case when is_open and shifted_at <= closes_at + exit_after_run() then effect_no end as held_no,
    from judged as call
    asof left join unknown on call.tool = unknown.tool and opens_at <= shifted_at
)
select call_no, tool, day
from calls
window monthly as (partition by tool, date_trunc('month', day)), daily as (partition by tool, day)
qualify is_open and (
    (count(distinct held_no) over monthly >= 5 and count(held_no) over monthly >= 0.8 * count(*) over monthly)
    or (count(distinct held_no) over daily >= 5 and count(held_no) over daily >= 0.8 * count(*) over daily)
);
