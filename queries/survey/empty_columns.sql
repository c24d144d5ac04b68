-- One row is one column in which no row of a source has a value. Those that are often empty are left out.
create table empty_columns as
select source, name
from (
    unpivot (
        select
            source,
            count(happened_at) as time,
            count(exact_amount) + count(flaw) as amount,
            count(columns(usual_columns())),
        from records
        group by source
    ) on columns(* exclude (source))
)
where value = 0;
