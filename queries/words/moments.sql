-- Times are UTC timestamps without a zone until they are published.

create macro seconds_between(earlier, later) as (epoch_us(later) - epoch_us(earlier)) / 1e6;
create macro as_interval(seconds) as to_microseconds((seconds * 1e6)::bigint);
create macro is_in_period(moment) as moment >= period_start() and moment < period_end();
create macro with_zone(moment) as make_timestamptz(epoch_us(moment));
create macro day_of(moment) as
    (case when period_zone() = 'UTC' then moment else timezone(period_zone(), with_zone(moment)) end)::date;
create macro month_of(moment) as date_trunc('month', day_of(moment));
-- How far two clocks that are both kept in time may still differ.
create macro worker_drift() as 5 * exit_after_run();

-- A message's due time. A date in a far future stands for none.
create macro due_of(role, second_at) as case when role = 'messages' and year(second_at) <= 2200 then second_at end;

-- A logged time in whole seconds may be any moment of that second.
create macro at_latest(moment, is_logged) as
    moment + to_seconds((is_logged is true and epoch_us(moment) % 1000000 = 0)::integer);

-- The latest delivery that work begun at `moment` may follow.
create macro delivered_by(moment, is_logged) as
    greatest(moment + clock_jitter(), at_latest(moment, is_logged) - interval 1 microsecond);

-- What begins before its run's first response was not asked for in that run.
create macro is_opening(started_at, first_response_at) as started_at < coalesce(first_response_at, 'infinity');

-- Too quick to have reached a target. A clock of whole seconds makes any call look so.
create macro is_instant(started_at, ended_at, pace_seconds) as
    20 * seconds_between(started_at, ended_at) < pace_seconds
    and (ended_at > started_at or epoch_us(started_at) % 1000000 <> 0);
