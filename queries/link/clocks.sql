-- One row is one target, with how far its clock is ahead of the agent's: the shift that puts the most effects inside
-- their successful calls, or zero if that fits 90% as many or leaves no more calls empty.
create table clocks as
with resolutions as (
    -- The coarsest that is common: a fine clock lands on a whole second now and then.
    select source, coalesce(quantile_disc(resolution_seconds, 0.95), 0) as resolution_seconds
    from sources
    left join target_records using (source)
    where role = 'effects'
    group by source
),
good_calls as (
    -- A log's one time may be the start of a call or its end.
    select * replace (
        case when ended_at is null then started_at - 2 * exit_after_run() else started_at end as started_at,
        coalesce(at_latest(ended_at, is_logged), started_at + 2 * exit_after_run()) as ended_at
    )
    from logged_calls
    where status = 'ok'
),
unnamed_keys as (
    select tool, key from good_calls anti join id_links using (call_no)
),
-- Where an operation has as many effects as successful calls, they pair off in order.
ranked_calls as (
    select
        digest(tool, key) as key_no, call_no, source, started_at, ended_at,
        row_number() over (partition by key_no order by call_no) as rank,
        count(*) over (partition by key_no) as count_all,
    from good_calls
    semi join unnamed_keys using (tool, key)
),
ranked_effects as (
    select
        digest(tool, key) as key_no, effect_no, happened_at,
        row_number() over (partition by key_no order by effect_no) as rank,
        count(*) over (partition by key_no) as count_all,
    from effect_keys
    semi join unnamed_keys using (tool, key)
),
known_pairs as (
    select source, call_no as span_no, started_at, ended_at, happened_at
    from (
        select effect_no, call_no
        from id_links
        union
        select effect_no, call_no
        from ranked_calls
        join ranked_effects using (key_no, rank, count_all)
        anti join id_links using (call_no)
    )
    join good_calls using (call_no)
    join effect_keys using (effect_no, tool, source)
),
-- With no ids and no arguments, a sample of calls is held against every effect within ten minutes.
sampled_calls as (
    select * from good_calls
    where source not in (select source from known_pairs)
    qualify row_number() over (partition by source order by digest(call_id), call_no) <= 200
),
guessed_pairs as (
    select call.source, call_no, started_at, ended_at, happened_at
    from (
        select *, unnest(range(epoch(started_at)::bigint // 600 - 1, epoch(started_at)::bigint // 600 + 2)) as bucket
        from sampled_calls
    ) as call
    join effect_keys as effect on effect.tool = call.tool and epoch(happened_at)::bigint // 600 = bucket
),
-- With no calls at all, the tasks that expect an operation stand in for them.
task_pairs as (
    select source, task_no, began_at, acked_at, happened_at
    from (select * from task_lives qualify count(*) over (partition by request_id) = 1)
    join (select * from expectations qualify count(*) over (partition by tool, ask) = 1) using (request_id)
    join (
        select tool, ask, effect_no from effect_keys where key is not null
        qualify count(*) over (partition by tool, key) = 1
    ) using (tool, ask)
    join effect_keys using (effect_no, tool)
    where not has_call_log() and acked_at is not null
),
pairs as (
    select
        source, span_no,
        seconds_between(ended_at, happened_at) - epoch(clock_jitter()) as least_seconds,
        seconds_between(started_at, happened_at) + resolution_seconds + epoch(clock_jitter()) as most_seconds,
    from (from known_pairs union all from guessed_pairs union all from task_pairs)
    join resolutions using (source)
),
at_zero as (
    select
        source, count(distinct span_no) as count_calls, count(*) as count_pairs,
        count_if(0 between least_seconds and most_seconds) as count_at_zero,
    from pairs
    group by source
),
edges as (
    select source, unnest([least_seconds, most_seconds]) as seconds, unnest([1, -1]) as step
    from pairs
    semi join (from at_zero where count_at_zero < 0.9 * count_pairs) using (source)
),
swept as (
    select
        source, seconds,
        sum(step) over (partition by source order by seconds, step desc) as count_fitting,
        lead(seconds) over (partition by source order by seconds, step desc) as next_seconds,
    from edges
),
best as (
    select source, max(count_fitting) as count_fitting,
        arg_min((seconds + next_seconds) / 2, (-count_fitting, abs(seconds), seconds, -next_seconds))
            as offset_seconds,
    from swept
    group by source
),
shifts as (
    select source, unnest([0, offset_seconds]) as shift from best
),
-- One loss shifts a periodic job's later pairs by a period, though each call has an equal effect inside it.
met_calls as (
    select call_no as span_no, shift, true as is_met
    from (from ranked_calls join shifts using (source) join resolutions using (source) where count_all > 1) as call
    asof join (from ranked_effects where count_all > 1) as effect
        on call.key_no = effect.key_no
            and started_at + as_interval(shift - resolution_seconds) - clock_jitter() <= happened_at
    where happened_at <= ended_at + as_interval(shift) + clock_jitter()
),
gains as (
    select source, sum(if(shift = 0, -1, 1)) as count_gained
    from pairs
    join shifts using (source)
    left join met_calls using (span_no, shift)
    where is_met or shift between least_seconds and most_seconds
    group by source
)
select
    source,
    as_interval(resolution_seconds) as resolution,
    case
        when count_fitting >= greatest(if(count_at_zero = 0, 2, 3), count_calls / 2)
            and count_at_zero < 0.9 * count_fitting and count_gained > 0
            -- Among guessed pairs in dense traffic, some slight shift fits a few more by chance.
            and (
                source in (select source from known_pairs) or abs(offset_seconds) > epoch(exit_after_run())
                or count_fitting - count_at_zero > 3 * sqrt(count_at_zero)
            )
            then round(offset_seconds, 3)
        else 0
    end as offset_seconds,
    coalesce(count_calls, 0) as count_compared,
from resolutions
left join best using (source)
left join gains using (source)
left join at_zero using (source);

-- An offset may be only the target's usual lag. An effect that came sooner then seems to precede its call by this much.
create macro usual_lag(offset_seconds) as
    as_interval(if(offset_seconds between 0 and epoch(late_effect()), offset_seconds, 0));
