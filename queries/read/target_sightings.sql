create view target_rows as
select rowid as record_no, *
from records
where role = 'effects' and problem is null and effect_id is not null and happened_at is not null;

-- One row is one name that a row is the `same_as`, and the effect that has it.
create table owners (source varchar, same_as varchar, owner_id varchar);

-- Only if any: from records where same_as is not null
insert into owners
select source, name, arg_max(effect_id, (same_as is null, excluded is null, name <> effect_id, place))
from (
    select *, unnest(list_append(aliases, effect_id)) as name from target_rows where (same_as = effect_id) is not false
)
where name in (select same_as from records)
group by source, name;

-- One row is one row of a target, under the id of its effect. A row that is the `same_as` another takes that one's id.
create view target_sightings as
select
    target_rows.* replace (
        coalesce(owner_id, effect_id) as effect_id,
        case when owner_id <> effect_id then list_append(aliases, effect_id) else aliases end as aliases
    ),
from target_rows
left join owners using (source, same_as);
