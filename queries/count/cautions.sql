-- One row is one operation, and a reason why less may be due than the open amount of its duplicates.
create table cautions (operation_no ubigint, caution varchar, subject varchar, act_no bigint);

-- Only if any: from unsure_amounts
insert into cautions
select operation_no, caution, effect_id, act_no
from acts
semi join (from acts semi join doubted_forks using (act_no)) using (operation_no)
join unsure_amounts using (effect_no)
join (select effect_no, effect_id from target_records) using (effect_no);

-- A ledger holds a refund as a row of its own, which `where` may leave out.
-- Only if any: from target_records where excluded = 'filtered' and amount < 0
insert into cautions
select operation_no, 'refund_left_out', effect_id, act_no
from (from acts semi join doubted_forks using (act_no))
join (
    select effect_id, each.tool, key_of(match_values(each.match_values)) as key
    from (select effect_id, unnest(matched) as each from target_records where excluded = 'filtered' and amount < 0)
    qualify row_number() over (partition by tool, key order by effect_id) = 1
) using (tool, key);

-- A duplicate may have paid what its original left unpaid.
-- Only if any: from doubted_forks where doubt is null and exists (from expectations where amount is not null)
insert into cautions
select operation_no, 'underpaid', min(request_id), min(act_no)
from (from acts semi join (from acts semi join doubted_forks using (act_no)) using (operation_no))
anti join (from doubted_forks where doubt is null) using (act_no)
join (select effect_no, amount, currency from target_records) as own using (effect_no)
join expectations using (request_id, tool, ask)
group by operation_no
having min(own.amount) >= 0
    and sum(own.amount) < min(worth_in(own.currency, expectations.amount, expectations.currency));
