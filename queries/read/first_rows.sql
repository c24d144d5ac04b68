-- One row is one live source that deletes without saying so, and the time before which it may have done so:
-- its first row, less the longest pause that it is known to make. That time joins `unreached`.
create table first_rows (source varchar, reached_at timestamp);

-- Only if any: from forgetful
insert into first_rows
with moments as (
    select source, happened_at from records semi join forgetful using (source) where problem is null
    union all
    select source, started_at from spans semi join forgetful using (source)
),
pauses as (
    select
        *,
        -- Beyond the margin, rows are left out.
        case when happened_at < period_end() + margin() or not exists (from unlinked)
            then happened_at - lag(happened_at) over (partition by source order by happened_at) end as pause,
    from moments
)
select source, least(min(happened_at) - coalesce(max(pause), interval 0 day), any_value(complete_since)) as reached_at
from pauses
join forgetful using (source)
where happened_at is not null
group by source;

-- If the exports begin no earlier, the work began then, and nothing suggests a deletion. An audit of all
-- time asks for nothing before the first row of any source.
-- Only if any: from first_rows
insert into unreached
with untrusted as (
    from forgetful where year(period_start()) > 1990
),
exported as (
    select happened_at from records anti join untrusted using (source) where problem is null and role <> 'events'
    union all
    select started_at from spans anti join untrusted using (source)
)
select source, null, reached_at from first_rows
where (reached_at <= (select min(happened_at) from exported)) is not true;
