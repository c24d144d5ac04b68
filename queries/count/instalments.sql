-- The first effects of an operation may together be what was owed, and reversing one would leave it short.
-- Only if any: from doubted_forks
--   where exists (from target_records where amount = 0) or exists (from expectations where amount is not null)
update doubted_forks
set doubt = 'instalment'
where doubt is null and act_no in (
    with lacking as (
        select request_id, tool, ask from unmet_expectations qualify count(*) over (partition by request_id, tool) = 1
    ),
    payments as (
        select
            act_no, effect_no, tool, ask, operation_no as debt_no, true as is_one_operation,
            coalesce(request_id, max(request_id) over (partition by operation_no)) as request_id,
        from acts
        semi join (from acts semi join doubted_forks using (act_no)) using (operation_no)
        union all
        -- Where the amount is a match value, the parts are operations that nobody expects.
        select act_no, effect_no, tool, ask, digest(request_id, tool), false, request_id
        from substitutes
        join lacking using (request_id, tool)
    ),
    priced as (
        select
            act_no, debt_no, is_one_operation, cause, count_expected, own.amount, own.currency,
            worth_in(own.currency, expectations.amount, expectations.currency) as worth,
            row_number() over (partition by debt_no, own.amount order by act_no) = 1 as is_new_amount,
            -- It stays with the customer even once the repeats are given back.
            not is_reversed
                and row_number() over (partition by debt_no, own.amount, is_reversed order by act_no) <= count_expected
                as is_kept,
        from payments
        join target_records as own using (effect_no)
        left join expectations using (request_id, tool, ask)
        left join (select act_no, cause from doubted_forks) using (act_no)
    ),
    paid as (
        select
            *,
            sum(amount) over so_far as total,
            amount + sum(if(is_kept, amount, 0)) over earlier as net,
            min(amount) over so_far >= 0 as is_positive,
            bool_or(amount = 0) over so_far as is_checked,
            count_if(amount <> 0) over so_far as count_paid,
            -- A retried half is still a duplicate. Among other parts, it takes a sign to say that it was retried.
            bool_and(is_new_amount or amount = 0 or cause in ('model_loop', 'parallel_calls')) over so_far
                or bool_and(is_new_amount or cause in ('model_loop', 'parallel_calls', 'undetermined')) over so_far
                    and min(nullif(amount, 0)) over so_far < max(amount) over so_far as are_meant,
        from priced
        window
            so_far as (partition by debt_no order by act_no),
            earlier as (partition by debt_no order by act_no rows between unbounded preceding and 1 preceding)
        qualify bool_and(amount is not null) over so_far
            and (min(currency) over so_far <> max(currency) over so_far) is not true
    )
    select act_no
    from paid
    qualify is_one_operation and is_new_amount and is_positive and net <= worth * count_expected
        or act_no <= max(act_no) filter (
            -- A card may be checked with a charge of nothing.
            is_one_operation and is_checked and amount <> 0 and count_paid <= coalesce(count_expected, 1)
            or are_meant and count_paid > 1 and count_expected = 1 and total = worth
        ) over (partition by debt_no)
);

-- Where a run pays the parts again, the later ones have the cause of its first, and are no loop.
-- Only if any: from doubted_forks where doubt = 'instalment'
update doubted_forks
set sign = opening.sign, cause = opening.cause, variant = opening.variant, candidates = opening.candidates,
    earlier_act_no = opening.earlier_act_no, later_act_no = opening.later_act_no,
    confidence = if(opening.confidence is null, null, 'likely')
from (
    with repeats as (
        select fork.*, operation_no, run_no, amount, cause in ('model_loop', 'parallel_calls') as is_asked
        from doubted_forks as fork
        join (select act_no, operation_no, run_no, effect_no from acts) using (act_no)
        join (select effect_no, amount from target_records) using (effect_no)
    )
    select part.act_no as part_no, opening.*
    from (select distinct on (operation_no, run_no, amount) * from repeats order by act_no) as part
    semi join (from repeats where doubt = 'instalment') using (operation_no, amount)
    join (select distinct on (operation_no, run_no) * from repeats order by act_no) as opening
        using (operation_no, run_no)
    where part.is_asked and part.doubt is null and not opening.is_asked and opening.doubt is null
) as opening
where doubted_forks.act_no = part_no;
