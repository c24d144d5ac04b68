-- One row is one operation with a disputed effect.
create table open_disputes as
select operation_no, min(effect_id) as disputed_id
from acts
join disputed_effects using (effect_no)
group by operation_no;

-- One row is one operation with an effect whose refund is in doubt.
create table doubted_reversals (operation_no ubigint, refunded_id varchar);

-- Only if any: from doubtful_refunds
insert into doubted_reversals
select operation_no, min(effect_id)
from acts
join (from target_records semi join doubtful_refunds using (source, effect_id)) using (effect_no)
group by operation_no;
