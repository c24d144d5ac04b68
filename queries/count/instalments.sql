-- Effects that together are what was owed may be parts of one payment, and reversing one would leave it short.
-- Only if any: from doubted_forks
--   where exists (from target_records where amount = 0) or exists (from expectations where amount is not null)
update doubted_forks
set doubt = 'instalment'
where doubt is null and act_no in (
    with paid as (
        select
            operation_no, min(request_id) as request_id, min(tool) as tool, min(ask) as ask, min(currency) as currency,
            sum(amount) as total, count_if(amount <> 0) as count_paid,
            min(act_no) filter (amount <> 0) as paid_no,
            -- Equal ones must each have been asked for, since a retried half is still a duplicate.
            min(amount) < max(amount) or count(distinct call_no) filter (status = 'ok') = count(*)
                and count(distinct run_no) = 1 as are_distinct,
        from acts
        semi join (from acts semi join doubted_forks using (act_no)) using (operation_no)
        join (select effect_no, amount, currency from target_records) using (effect_no)
        group by operation_no
        having count(amount) = count(*) and count(distinct currency) <= 1
    )
    select act_no
    from acts
    join paid using (operation_no)
    left join expectations as owed
        on owed.request_id = paid.request_id and owed.tool = paid.tool and owed.ask = paid.ask
    -- A card may be checked with a charge of nothing.
    where count_paid = 1 and act_no = paid_no
        or are_distinct and count_paid > 1 and count_expected = 1 and total = read_amount(bare_amount(owed.amount))
            and (upper(trim(owed.currency)) <> paid.currency) is not true
);
