-- One row is one operation whose original was partly refunded before any repeat. A day allows for a bare date.
-- Empty unless any: from target_records where reversed_amount > 0 and not is_reversed and reversed_at is not null
create table early_refunds as
select operation_no, min(effect_id) as early_refunded_id
from acts
join (
    select operation_no, min(happened_at) as repeated_at from acts semi join doubted_forks using (act_no) group by all
) using (operation_no)
join (select effect_no, effect_id, reversed_at from target_records where reversed_amount > 0 and not is_reversed)
    using (effect_no)
where happened_at < repeated_at and reversed_at + interval 1 day < repeated_at
group by operation_no;
