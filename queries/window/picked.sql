-- Which stored rows an audit links, where the store holds far more than its period.
create macro is_near(moment) as (moment >= linked_since() - margin() and moment < period_end() + margin()) is true;
create macro hour_of(moment) as epoch_us(moment) // 3600000000;

create view far_keys as
select place, moment, process_key, keys, unnest(keys) as key
from entries
where keys is not null and not is_near(moment);

-- One row is one entry of another time with the same request, trace, effect or unique operation, or kin to such a one.
create table kin as
with recursive tied as (
    from far_keys where key in (select unnest(keys) from entries where is_near(moment))
    union
    from far_keys where key in (select unnest(keys) from tied)
)
from tied;

-- One row is one hour around kin, for its lineage, or around the rows that show how a source goes on beyond the period.
create table hours as
with far as not materialized (
    select *, moment < linked_since() as is_before from entries where moment is not null and not is_near(moment)
),
moments as (
    select moment from kin
    union all
    select if(is_before, max(moment), min(moment)) from far where series is not null group by series, is_before
    union all
    -- It takes up to ten rows to tell a cut-off export from a loss, or to measure a clock.
    select unnest(if(is_before, max(moment, 10), min(moment, 10))) from far where stream is not null
    group by stream, is_before
    union all
    -- A process that is seen again has outlived its tasks.
    select max(moment)
    from far
    where process_key in (select process_key from entries where is_near(moment) union all select process_key from kin)
    group by process_key
)
select distinct unnest(range(hour - reach_hours(), hour + reach_hours() + 1)) as hour
from (select distinct hour_of(moment) as hour from moments);

-- One row is one place in a part. Events are few, and a process may have begun at any time.
create table picked as
with timely as (
    select place, keys, value_keys from entries where is_near(moment) or hour_of(moment) in (from hours)
),
related as (
    select place from timely
    union all
    select place from kin
    union all
    select place from entries where annex_key is not null and annex_key in (select unnest(keys) from timely)
    union all
    select place from (select place, unnest(value_keys) as key from entries where is_negative)
    where key in (select unnest(value_keys) from timely)
    union all
    select place from entries
    where place.part_no in (select part_no from parts join sources using (source) where role = 'events')
),
filed as not materialized (
    select place, moment, is_unread, reading_no, source from entries join parts on parts.part_no = place.part_no
),
timeless as (
    select place, reading_no from filed where is_unread and (year(moment) between 1990 and 2200) is not true
),
extents as (
    select reading_no, source, min(moment) as first_at, max(moment) as last_at
    from filed
    where not is_unread
    group by all
),
-- The files whose unreadable rows cannot count against the period; survey/bad_rows.sql has the rule.
bygone as (
    select reading_no
    from extents
    qualify first_at >= period_end() or last_at < least(period_start(), max(last_at) over (partition by source))
),
torn as (
    from timeless
    where reading_no not in (
        from bygone except select reading_no from parts where part_no in (select place.part_no from related)
    )
),
every as (
    from related
    union all
    select place from torn
    union all
    -- Such a row counts wherever its file does, from its first row to its last.
    select unnest([arg_min(place, moment), arg_max(place, moment)])
    from filed
    where not is_unread and reading_no in (select reading_no from torn)
    group by reading_no
)
select distinct place.part_no, hash(place) as place_no from every where place is not null;

-- What reads two ways is settled by the rest of its file.
create table respelt_parts as
select part_no from parts
where source in (select source from parts where part_no in (select place.part_no from entries where is_respelt));

insert into unlinked
with far as (
    select source, excluded, is_row, is_named, identity
    from entries
    join parts on parts.part_no = place.part_no
    where not is_near(moment) and hash(place) not in (select place_no from picked)
)
select source, excluded, count_if(is_row), count_if(is_named) - count(distinct identity) from far group by all;
