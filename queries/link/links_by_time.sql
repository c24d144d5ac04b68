-- Where a call or an effect shows no match values, a free call takes an effect inside its span by time alone.
-- An effect picks its likeliest call and a call its likeliest effect; the step runs again for those who lost.
-- Only if any: from loose_effects where key is null or tool in (select tool from free_calls where key is null)
insert into links
with calls as (
    select *, row_number() over (partition by tool order by opens_at, call_no) as rank
    from free_calls
    where key is null or tool in (select tool from loose_effects where key is null)
),
last_calls as (
    select tool, opens_at, max(rank) as rank from calls group by tool, opens_at
),
-- Only the last few calls before an effect are looked at, which keeps the work linear.
nearby as (
    select effect.*, unnest(range(last_calls.rank - 15, last_calls.rank + 1)) as rank
    from loose_effects as effect
    asof join last_calls on effect.tool = last_calls.tool and effect.shifted_at >= last_calls.opens_at
),
owed as (
    select digest(request_id, tool) from wishes anti join suspect_links using (request_id, tool, ask)
    union all
    select digest(request_id, tool) from wishes semi join loose_effects using (tool, ask)
),
candidates as (
    select
        effect_no, tool, call_no, call.task_no, status, shifted_at,
        wanted.ask is not null as is_wanted,
        shifted_at between opens_at + clock_jitter() and closes_at - clock_jitter() as is_strictly_inside,
        closes_at - opens_at as length,
        count(distinct call.task_no) over (partition by effect_no) as count_rivals,
    from nearby as effect
    join calls as call using (tool, rank)
    left join wants as wanted
        on wanted.request_id = call.request_id and wanted.tool = call.tool and wanted.ask = effect.ask
    where shifted_at <= closes_at
        and (call.key is null or effect.key is null)
        and (effect.traced_task_no = call.task_no) is not false
        and not list_contains([pair[1] <> pair[2] for pair in list_zip(call.match_values, effect.match_values)], true)
        and (
            is_wanted or effect.ask is null or not is_ruled_out(call.request_id, call.tool)
            -- A request may get more than it expects.
            or status = 'ok' and is_strictly_inside and digest(call.request_id, call.tool) not in (from owed)
                and digest(tool, effect.ask) not in (select digest(tool, ask) from expectations)
        )
        -- A failed call is long and often made nothing, so it waits until the others have chosen.
        and (status = 'ok' or is_wanted or effect.traced_task_no is not null)
),
best_calls as (
    select * from candidates
    qualify row_number() over (
        partition by effect_no order by is_wanted desc, status <> 'ok', is_strictly_inside desc, length, call_no
    ) = 1
)
select effect_no, tool, call_no, task_no, 'time', true, case when is_wanted then 1 else count_rivals end
from best_calls
qualify row_number() over (
    partition by call_no order by is_wanted desc, is_strictly_inside desc, count_rivals, shifted_at, effect_no
) = 1;
