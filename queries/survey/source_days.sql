-- One row is one source on one day, at any time, and how many distinct rows it has there.
create table source_days as
with every as (
    select source, happened_at from target_records
    union all
    select parts.source, started_at from spans join parts on part_no = place.part_no where started_at is not null
    union all
    select source, min(happened_at)
    from records
    where role in ('messages', 'tasks', 'events') and problem is null and happened_at is not null
    group by
        source, message_id, worker, attempt, kind, host, pid, instance_id,
        case when role <> 'messages' then happened_at end
)
select
    source,
    day_of(happened_at) as day,
    count(*) as count_rows,
    count_if(is_in_period(happened_at)) as count_in_period,
    min(happened_at) filter (is_in_period(happened_at)) as first_at,
    max(happened_at) filter (is_in_period(happened_at)) as last_at,
from every
group by all;
