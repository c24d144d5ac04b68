-- One row is one operation with a disputed effect.
create table open_disputes as
select operation_no, min(effect_id) as disputed_id
from acts
join disputed_effects using (effect_no)
group by operation_no;
