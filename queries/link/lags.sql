-- One row is one target, with how long before and after their calls its effects may land: twice what the furthest of
-- them show. A few may be flukes.
create table lags (source varchar, sooner interval, later interval);

-- Only if any: from hard_effects
insert into lags
with outside as (
    select source, shifted_at > closes_at as is_late, greatest(shifted_at - closes_at, opens_at - shifted_at) as lag
    from links
    join call_windows using (call_no, tool)
    join shifted_effects using (effect_no, tool, source)
    where status = 'ok' and method <> 'time' and shifted_at not between opens_at and closes_at
),
furthest as (
    select source, is_late, least(2 * lag, late_effect()) as lag
    from outside
    join clocks using (source)
    qualify row_number() over (partition by source, is_late order by lag desc) = greatest(3, count_compared // 200)
)
select
    source,
    least(coalesce(any_value(lag) filter (not is_late), interval 0 second), any_value(usual_lag(offset_seconds))),
    coalesce(any_value(lag) filter (is_late), interval 0 second),
from clocks
left join furthest using (source)
group by source;
