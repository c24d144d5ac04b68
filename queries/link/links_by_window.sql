-- An effect that nobody is known to want goes to a keyless call, or to an incomplete task, whose window
-- holds it.
-- Only if any: from loose_effects
insert into links
with windows as (
    select task_no, null::bigint as call_no, null as tool, request_id, opens_at, closes_at, latest_at
    from task_lives
    where is_incomplete
    union all
    select
        task_no, call_no, tool, request_id, started_at, closes_at,
        closes_at + if(status = 'failed' or (status = 'ok' and returned_id is null), late_effect(), interval 0 second),
    from free_calls
    where key is null
),
ranked as (
    select *, row_number() over (order by opens_at, task_no, call_no) as rank from windows
),
nearby as (
    select effect.*, unnest(range(last_windows.rank - 31, last_windows.rank + 1)) as rank
    from loose_effects as effect
    asof join (select opens_at, max(rank) as rank from ranked group by opens_at) as last_windows
        on effect.shifted_at + effect.resolution + clock_jitter() >= last_windows.opens_at
),
served as (
    select distinct task_no, tool from links semi join windows using (task_no)
),
candidates as (
    select
        effect_no, effect.tool, effect.key, shifted_at, slot.task_no, slot.call_no, slot.opens_at,
        coalesce(slot.request_id, slot.task_no::varchar) as request,
        served.task_no is not null as is_served,
    from nearby as effect
    join ranked as slot using (rank)
    left join served on served.task_no = slot.task_no and served.tool = effect.tool
    where (slot.tool = effect.tool) is not false
        and case
            -- Only what its request expects shows that a late effect is that of a call without values.
            when slot.call_no is not null
                and digest(slot.request_id, effect.tool, effect.ask)
                    in (select digest(request_id, tool, ask) from expectations semi join free_calls using (request_id))
                then shifted_at <= latest_at
            else shifted_at <= closes_at + clock_jitter()
                and (effect.ask is null or not is_ruled_out(slot.request_id, effect.tool))
        end
),
-- Equal effects most likely come from one request, so the request that could have made the most of them wins.
voted as (
    select
        *,
        count(distinct effect_no) over (partition by tool, key, request) as count_held,
        count(distinct request) over (partition by effect_no) as count_rivals,
        -- Where several of its tasks could have, each made one.
        abs(
            dense_rank() over (partition by tool, key, request order by shifted_at, effect_no)
            - dense_rank() over (partition by tool, key, request order by task_no)
        ) as out_of_turn,
    from candidates
)
select
    effect_no, tool, call_no, task_no, case when call_no is null then 'task_window' else 'time' end, true, count_rivals,
from voted
qualify row_number() over (
    partition by effect_no order by call_no is null, count_held desc, is_served, out_of_turn, opens_at desc, task_no,
        call_no, tool
) = 1;
