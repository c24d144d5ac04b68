-- One row is one target, with how far its clock is ahead of the agent's: the shift that puts the most effects inside
-- their successful calls, or zero if that fits 90% as many or leaves no more calls empty.
create table clocks as
select
    source, as_interval(resolution_seconds) as resolution, 0::double as offset_seconds,
    coalesce(count_calls, 0) as count_compared,
from resolutions
left join at_zero using (source);

-- Only if any: from at_zero where count_at_zero < 0.9 * count_pairs
with edges as (
    select source, unnest([least_seconds, most_seconds]) as seconds, unnest([1, -1]) as step
    from pair_shifts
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
    from (from calls_in_order join shifts using (source) join resolutions using (source) where count_all > 1) as call
    asof join (from effects_in_order where count_all > 1) as effect
        on call.key_no = effect.key_no
            and started_at + as_interval(shift - resolution_seconds) - clock_jitter() <= happened_at
    where happened_at <= ended_at + as_interval(shift) + clock_jitter()
),
gains as (
    select source, sum(if(shift = 0, -1, 1)) as count_gained
    from pair_shifts
    join shifts using (source)
    left join met_calls using (span_no, shift)
    where is_met or shift between least_seconds and most_seconds
    group by source
)
update clocks
set offset_seconds = round(best.offset_seconds, 3)
from best
join gains using (source)
join at_zero using (source)
where clocks.source = best.source
    and count_fitting >= greatest(if(count_at_zero = 0, 2, 3), count_calls / 2)
    and count_at_zero < 0.9 * count_fitting and count_gained > 0
    -- Among guessed pairs in dense traffic, some slight shift fits a few more by chance.
    and (
        is_known or abs(best.offset_seconds) > epoch(exit_after_run())
        or count_fitting - count_at_zero > 3 * sqrt(count_at_zero)
    );

-- An offset may be only the target's usual lag. An effect that came sooner then seems to precede its call by this much.
create macro usual_lag(offset_seconds) as
    as_interval(if(offset_seconds between 0 and epoch(late_effect()), offset_seconds, 0));
