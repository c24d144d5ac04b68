-- One row is one id by which a tool may know a target's record. A record's own comes first; a shared one names none.
create view target_names as
with own as not materialized (
    select source, effect_id as name, effect_no, excluded from target_records
),
aliases as (
    select source, unnest(aliases) as name, effect_no, excluded from target_records
)
from own anti join aliases using (source, name)
union all
select source, name, effect_no, excluded
from (select *, false as is_alias from own semi join aliases using (source, name) union all select *, true from aliases)
qualify rank() over (partition by source, name order by excluded is not null, is_alias) = 1
    and count(*) over (partition by source, name, excluded is not null, is_alias) = 1;
