-- One row is one key that the forgetting of a date must name: that of a story which goes on past the date, or of a
-- process that may still run.
create table chosen as
with own_ages as (
    select story, coalesce(max(moment), max(dated_at)) < forget_until() as is_old from story_rows group by story
),
act_stories as (
    select act_no, story
    from acts
    left join effect_nodes using (effect_no)
    join stories on stories.node = md5_number(coalesce(effect_nodes.node, 'task ' || task_no))
),
-- A possible duplicate may be a story of its own, and would look healthy without the one that it repeats.
repeated as (
    select original.story
    from found
    join act_stories as later using (act_no)
    join act_stories as original on original.act_no = original_act_no
    join own_ages on own_ages.story = later.story
    where not is_old
),
ages as (
    select story, is_old and story not in (from repeated) as is_old from own_ages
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
