-- A draft may be only the step before another effect of its operation.
-- Only if any: from drafts
insert into disclaimed
select effect_no, 'draft', mark
from (from acts where effect_no is not null and operation_no is not null)
left join drafts using (effect_no)
qualify mark is not null and bool_or(mark is null) over (partition by operation_no);
