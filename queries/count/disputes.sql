-- One row is one operation with a disputed effect.
create table open_disputes as
select operation_no, min(effect_id) as disputed_id
from acts
join disputed_effects using (effect_no)
group by operation_no;

-- One row is one operation with an effect whose refund may be on its way.
create table awaited_refunds as
select operation_no, min(effect_id) as awaited_id
from acts
join pending_refunds using (effect_no)
group by operation_no;

-- One row is one operation with a refund in doubt, and the effect whose refund may have failed.
create table doubted_reversals (operation_no ubigint, refunded_id varchar);

-- The refund that was recorded for a repeat may have been made on its original, which then looks cancelled before it.
-- Only if any: from recorded_refunds
insert into doubted_reversals
select distinct operation_no, null
from acts
semi join recorded_refunds using (effect_no)
semi join (from doubted_forks where doubt = 'after_reversal') using (act_no)
where effect_no in (select effect_no from target_records where not is_reversed) and operation_no in (
    select operation_no
    from acts
    semi join (from target_records where is_reversed and reversed_at is null) using (effect_no)
);

-- Only if any: from doubtful_refunds
insert into doubted_reversals
select operation_no, min(effect_id)
from acts
join (from target_records semi join doubtful_refunds using (source, effect_id)) using (effect_no)
anti join doubted_reversals using (operation_no)
group by operation_no;

-- A recorded refund may also be the one that the target shows on another repeat.
-- Only if any: from decided_effects where decision = 'refunded'
insert into doubted_reversals
select operation_no, null
from acts
semi join doubted_forks using (act_no)
anti join doubted_reversals using (operation_no)
join (select effect_no, is_reversed or reversed_amount > 0 as is_shown from target_records) using (effect_no)
left join (select distinct act_no, true as is_recorded from decided_effects where decision = 'refunded') using (act_no)
group by operation_no
having bool_or(is_recorded and not is_shown) and bool_or(is_shown and is_recorded is null);
