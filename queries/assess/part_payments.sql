-- Adds a gap where a card's check or a deposit meets an expectation, and would hide that the rest never came.
-- Only if any: from call_outcomes where outcome <> 'lost' and exists (from expectations where amount is not null)
insert into gaps by name
with members as (
    select
        act_no, effect_no, operation_no, request_id, tool, ask, happened_at, is_told, is_paused, arguments,
        bool_or(effect_no is not null) over (partition by operation_no, arguments) as has_same_arguments,
    from acts
    semi join (from acts semi join call_outcomes using (call_no)) using (operation_no)
    left join (select call_no, arguments from logged_calls) using (call_no)
),
paid as (
    select
        operation_no, sum(amount) as total, max(currency) as paid_currency, max(act_no) as last_no,
        count(arguments) > 0 as has_arguments,
    from members
    join (select effect_no, amount, currency from target_records) using (effect_no)
    group by operation_no
    having bool_and(amount is not null and amount >= 0) and (min(currency) <> max(currency)) is not true
)
select
    'part_payments' as kind, source, count(distinct operation_no) as count_rows, min(request_id) as example,
    min(happened_at) as first_at, max(happened_at) as last_at,
from members
join paid using (operation_no)
join expectations using (request_id, tool, ask)
join tools using (tool)
where act_no > last_no and not is_told and not is_paused and is_in_period(happened_at)
    and total < worth_in(paid_currency, amount, currency)
    -- A call that only repeats one with an effect asks for nothing more.
    and (total = 0 or has_arguments and arguments is not null and not has_same_arguments)
group by source;
