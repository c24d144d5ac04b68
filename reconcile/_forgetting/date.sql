-- One row is one key that the forgetting of a date must name: that of a story which goes on past the date, or of a
-- process that may still run.
create table chosen as
with ages as (
    select story, coalesce(max(moment), max(dated_at)) < forget_until() as is_old from story_rows group by story
),
changes as (
    select
        (place.part_no::bigint << 32) + place.line as row_id, event_kind,
        max(happened_at) over (partition by host, pid, instance_id) = happened_at as is_last,
    from records
    where event_kind in ('start', 'exit') and happened_at < forget_until()
)
select distinct 'spared' as meaning, node as key
from story_rows
join ages using (story)
where dated_at < forget_until()
    and (not is_old or row_id in (select row_id from changes where is_last and event_kind = 'start'))
union
select 'dropped', own from story_rows join ages using (story) where is_old and dated_at >= forget_until();

create table others as select null::varchar as customer, false as is_masked where false;
