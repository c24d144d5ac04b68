-- One row is one column that is missing from files with rows in the period, though others of their source have it.
create table changed_files (source varchar, name varchar, is_required boolean, count_rows bigint, file varchar);

-- Only if any: from absent_columns
insert into changed_files
with lacking as (
    select absent_columns.*, effect_id
    from (select place.part_no, effect_id from records where problem is null and is_in_period(happened_at))
    join absent_columns using (part_no)
),
-- A later export that has the column speaks for its records.
mended as (
    select source, name, effect_id, max(place.part_no) as part_no
    from records
    semi join lacking using (source, effect_id)
    join (select distinct source, name from absent_columns) as absent using (source)
    where not exists (from absent_columns as other where other.part_no = place.part_no and other.name = absent.name)
    group by all
)
select source, name, is_required, count(*), min(file)
from lacking
join (select part_no, file from parts) using (part_no)
left join mended using (source, name, effect_id)
where (mended.part_no > lacking.part_no) is not true
group by all;
