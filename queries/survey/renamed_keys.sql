-- One row is one key that seems to be another name of a field in `where`: rows of the period that lack the field have
-- the wanted value there, and no row has both.
create table renamed_keys (source varchar, field varchar, name varchar, count_rows bigint);

-- Only if any: from records where len(stand_ins) > 0
insert into renamed_keys
with named as not materialized (
    select
        source, excluded, happened_at, stand_ins, coalesce(effect_id, concat(message_id, call_id, happened_at)) as id,
    from records
    where problem is null
),
left_out as (
    select source, unnest(stand_ins, recursive := true)
    from named
    anti join (from named where excluded is distinct from 'filtered') using (source, id)
    where is_in_period(happened_at)
),
beside as (
    select source, unnest(neighbours, recursive := true) from mapped_records
)
select source, field, name, count(*)
from (select *, lower(split_part(field, '.', -1)) as one, lower(split_part(name, '.', -1)) as other from left_out)
anti join beside using (source, field, name)
anti join (select source, name as field from changed_files) using (source, field)
group by source, field, name, one, other
having (bool_and(is_telling) and count(*) >= 3) or levenshtein(one, other) <= greatest(len(one), len(other)) / 4;
