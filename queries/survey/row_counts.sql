-- One row is the rows of one source that are excluded for one reason, or for none.
create table row_counts as
select
    source, excluded,
    count(*) as count_rows,
    count_if(problem is null) as count_sound,
    count_if(problem is null and is_counted) as count_readable,
    coalesce(count_if(excluded is not null and is_nameless), 0) as count_nameless,
from (
    select
        source, excluded, problem, true as is_counted,
        happened_at is null or role = 'calls' or (role = 'effects' and effect_id is null) as is_nameless,
    from records
    union all
    select source, excluded, problem, kind <> 'trace', kind <> 'trace' from mapped_spans
)
group by source, excluded;
