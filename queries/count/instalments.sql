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
        select *, row_number() over (partition by debt_no, amount order by act_no) = 1 as is_new_amount
        from payments
        join (select effect_no, amount, currency, is_reversed from target_records) using (effect_no)
        left join (select act_no, cause from doubted_forks) using (act_no)
    ),
    paid as (
        select
            * exclude (amount, currency), amount as own_amount, currency as own_currency,
            sum(amount) over so_far as total,
            min(amount) over so_far as least_amount,
            count_if(amount <> 0) over so_far as count_paid,
            -- What would be left, were each earlier amount paid once, and not at all if it was given back.
            amount + sum(if(is_new_amount and not is_reversed, amount, 0)) over earlier as net,
            -- The model must have asked for equal ones, since a retried half is still a duplicate.
            bool_and(is_new_amount or amount = 0 or cause in ('model_loop', 'parallel_calls')) over so_far as are_meant,
        from priced
        window
            so_far as (partition by debt_no order by act_no),
            earlier as (partition by debt_no order by act_no rows between unbounded preceding and 1 preceding)
        qualify bool_and(amount is not null) over so_far
            and (min(currency) over so_far <> max(currency) over so_far) is not true
    ),
    owed as (
        select paid.*, count_expected, worth_in(own_currency, amount, currency) as worth
        from paid
        left join expectations using (request_id, tool, ask)
    )
    select act_no
    from owed
    qualify is_one_operation and is_new_amount and least_amount >= 0 and net <= worth * count_expected
        or act_no <= max(act_no) filter (
            -- A card may be checked with a charge of nothing.
            is_one_operation and least_amount = 0 and own_amount <> 0 and count_paid <= coalesce(count_expected, 1)
            or are_meant and count_paid > 1 and count_expected = 1 and total = worth
        ) over (partition by debt_no)
);
