-- One row is one column that is missing from files with rows in the period, though others of their source have it.
create table changed_files (source varchar, name varchar, is_required boolean, count_rows bigint, file varchar);

-- Only if any: from absent_columns
insert into changed_files
with named as not materialized (
    select
        source, place.part_no, happened_at, coalesce(effect_id, concat(message_id, call_id, happened_at)) as record_id,
    from records
    where problem is null
),
lacking as (
    select absent_columns.*, record_id
    from named
    join absent_columns using (source, part_no)
    where is_in_period(happened_at)
),
-- A later export that has the column speaks for its records.
mended as (
    select source, name, record_id, max(part_no) as part_no
    from named
    join (select distinct source, name, record_id from lacking) using (source, record_id)
    anti join absent_columns using (part_no, name)
    group by all
)
select source, name, is_required, count(*), min(file)
from lacking
join (select part_no, file from parts) using (part_no)
left join mended using (source, name, record_id)
where (mended.part_no > lacking.part_no) is not true
group by all;
