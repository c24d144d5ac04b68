-- Adds a gap where a card's check or a deposit meets an expectation, and would hide that the rest never came.
-- Only if any: from call_outcomes where outcome <> 'lost' and exists (from expectations where amount is not null)
insert into gaps by name
with idle as (
    select
        act_no, operation_no, request_id, tool, ask, happened_at,
        regexp_extract_all(arguments, ':\s*"?(\d+(\.\d+)?)"?\s*[,}]', 1)::double[] as numbers,
    from acts
    semi join (from call_outcomes where outcome <> 'lost') using (call_no)
    join (select call_no, arguments from logged_calls) using (call_no)
    where not is_told and not is_paused and is_in_period(happened_at)
),
paid as (
    select operation_no, sum(amount) as total, max(currency) as paid_currency, max(act_no) as last_no
    from acts
    semi join idle using (operation_no)
    join (select effect_no, amount, currency from target_records) using (effect_no)
    group by operation_no
    having bool_and(amount is not null and amount >= 0) and (min(currency) <> max(currency)) is not true
),
short as (
    select idle.*, total, worth_in(paid_currency, amount, currency) as worth
    from idle
    join paid using (operation_no)
    join expectations using (request_id, tool, ask)
    where act_no > last_no and total < worth
)
select
    'part_payments' as kind, source, count(distinct operation_no) as count_rows, min(request_id) as example,
    min(happened_at) as first_at, max(happened_at) as last_at,
from short
join tools using (tool)
-- Else what was paid may be all that was asked for, as with a discount.
where total = 0 or list_has_any(numbers, flatten([
    [owed::double, (owed * 100)::double] for owed in [worth, worth - total]
]))
group by source;
