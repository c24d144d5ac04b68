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
        select act_no, effect_no, request_id, tool, ask, operation_no
        from acts
        semi join (from acts semi join doubted_forks using (act_no)) using (operation_no)
        union all
        -- Where the amount is a match value, the parts are operations that nobody expects.
        select act_no, effect_no, request_id, tool, ask, null from substitutes join lacking using (request_id, tool)
    ),
    paid as (
        select
            act_no, operation_no, request_id, tool, ask, amount as own_amount, currency as own_currency,
            if(operation_no is null, digest(request_id, tool), operation_no) as debt_no,
            sum(amount) over so_far as total,
            count_if(amount <> 0) over so_far as count_paid,
            -- The model must have asked for equal ones, since a retried half is still a duplicate.
            min(amount) over so_far < max(amount) over so_far
                or bool_and(cause in ('model_loop', 'parallel_calls')) over so_far as are_distinct,
        from payments
        join (select effect_no, amount, currency from target_records) using (effect_no)
        left join (select act_no, cause from doubted_forks) using (act_no)
        window so_far as (partition by debt_no order by act_no)
        qualify bool_and(amount is not null) over so_far
            and (min(currency) over so_far <> max(currency) over so_far) is not true
    )
    select act_no
    from paid
    left join expectations using (request_id, tool, ask)
    qualify act_no <= max(act_no) filter (
        -- A card may be checked with a charge of nothing.
        count_paid = 1 and own_amount <> 0 and operation_no is not null
        or are_distinct and count_paid > 1 and count_expected = 1 and total = read_amount(bare_amount(amount))
            and (upper(trim(currency)) <> own_currency) is not true
    ) over (partition by debt_no)
);
