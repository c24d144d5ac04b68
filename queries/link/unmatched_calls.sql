-- One row is one successful call without an effect, of a tool whose values seem not to be the target's in that month or
-- on that day: it holds an effect with values that no call has, and so do nearly all calls, or else nearly all without
-- an effect and few of the others. The values may be masked, or spelt in another way.
create table unmatched_calls (call_no bigint, tool varchar, day date);

create view uncalled_effects with (defer_binding) as
from shifted_effects anti join (from links where call_no is not null) using (effect_no) where key is not null;

-- Only if any: select 1 from uncalled_effects having count(*) >= 5
insert into unmatched_calls
with unknown as (
    select effect_no, tool, shifted_at, count(*) over (partition by tool, month_of(shifted_at)) as count_unknown
    from uncalled_effects
    anti join call_windows using (tool, key)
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
        call_no, call.tool, day_of(started_at) as day, is_open, count_unknown,
        case when shifted_at <= closes_at + exit_after_run() then effect_no end as held_no,
        case when shifted_at <= closes_at + late_effect() then effect_no end as following_no,
        seconds_between(opens_at, closes_at + exit_after_run()) as seconds,
        unnest([(true, date_trunc('month', day)::date), (false, day)]) as stretch,
    from judged as call
    asof left join unknown on call.tool = unknown.tool and opens_at <= shifted_at
),
stretches as (
    select
        tool, stretch,
        count(held_no) filter (is_open) as count_holding,
        -- A target that lags has them after its calls. On one day, that may be an outage beside other writers.
        stretch[1] and count(distinct following_no) filter (is_open) >= greatest(5, 0.8 * count(*))
            -- Where other writers make most rows, one follows any call by chance.
            and median(count_unknown) <= 2 * count(*) as is_lagging,
        count_holding >= 0.8 * count(*) or is_lagging as is_general,
    from calls
    group by tool, stretch
    having is_lagging or count(distinct held_no) filter (is_open) >= 5 and (is_general or (
        count_holding >= 0.8 * count_if(is_open) and count(held_no) - count_holding <= 0.2 * count_if(not is_open)
        -- A call that hangs holds a stranger's effect by chance.
        and median(seconds) filter (is_open) <= 2 * median(seconds) filter (not is_open)
    ))
)
select distinct call_no, tool, day
from calls
join stretches using (tool, stretch)
where is_open and (is_general or held_no is not null);
