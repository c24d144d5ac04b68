-- One row is one record that `where` leaves out only for want of a field.
-- Empty unless any: from records where lacked_field is not null
create table unmarked_records as
select distinct source, effect_id from records where lacked_field is not null and role = 'effects';

-- One row is one stretch in which a field of `where` seems not to have been written: for a day or more no row is kept,
-- and rows without the field come in their place. Calls, where there are any, show it better.
-- Empty unless any: from unmarked_records where not has_call_log()
create table dropped_fields as
with sightings as (
    select source, min(happened_at) as moment, bool_or(excluded is null) as is_kept, min(lacked_field) as field
    from records
    where source in (select source from unmarked_records) and not has_call_log()
        and problem is null and (excluded is null or excluded = 'filtered' and lacked_field is not null)
        and is_in_period(happened_at)
    group by source, effect_id
),
totals as (
    select
        source, count_if(is_kept) as count_kept, count_if(not is_kept) as count_lacking,
        seconds_between(min(moment), max(moment)) / 86400 as all_days,
    from sightings
    group by source
),
stretches as (
    select
        source, mode(field order by field) as field, count(*) as count_rows,
        min(moment) as first_at, max(moment) as last_at, seconds_between(first_at, last_at) / 86400 as days,
    from (select *, count_if(is_kept) over (partition by source order by moment) as stretch_no from sightings)
    where not is_kept
    group by source, stretch_no
    having days >= 1
),
expected as (
    select
        *,
        days / greatest(all_days - days, 1) as scale,
        count_kept * scale as usual_kept,
        (count_lacking - count_rows) * scale as usual_lacking,
    from stretches
    join totals using (source)
)
select source, field, count_rows, first_at, last_at
from expected
where usual_kept >= 5
    and count_rows - usual_lacking >= greatest(usual_kept / 4, 3 * sqrt(usual_lacking * (1 + scale)), 3)
    and (not has_queue() or exists (from deliveries where delivered_at between first_at and last_at))
-- What recurs is the rhythm of a week.
qualify count(*) over (partition by source) < 3;
