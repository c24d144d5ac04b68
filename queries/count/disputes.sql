-- One row is one repeated operation with a disputed effect, where no row says what the bank gave back.
create table open_disputes (operation_no ubigint, disputed_id varchar);

-- Only if any: from records where is_disputed or excluded = 'dispute'
insert into open_disputes
with disputes as (
    select source, reverses as name, count(exact_amount) > 0 as is_decided
    from target_rows
    where excluded = 'dispute'
    group by all
    union all
    select source, effect_id, false from target_sightings where is_disputed
),
names as (
    select operation_no, source, effect_id, unnest(list_prepend(effect_id, aliases)) as name
    from acts
    semi join (select operation_no from acts semi join forks using (act_no)) using (operation_no)
    join (select effect_no, source, effect_id, aliases from target_records) using (effect_no)
)
select operation_no, min(effect_id)
from (
    select operation_no, effect_id from names join disputes using (source, name)
    group by all
    having not bool_or(is_decided)
)
group by operation_no;
