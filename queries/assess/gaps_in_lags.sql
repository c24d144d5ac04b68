-- Adds a gap where a target is slower than `late_effect`, with the setting that would link its effects.
-- Only if any: from overdue_claims
insert into gaps by name
-- Two equal calls are owed the two effects that follow.
with owed as (
    select claim_no, claimed_at, max(shifted_at) - claimed_at as owed_lag
    from (
        select claim_no, claimed_at, shifted_at
        from overdue_effects
        join (
            select claim_no, max(claimed_at) as claimed_at, count_if(is_owed) as count_owed
            from overdue_claims
            group by claim_no, landed_at
        ) using (claim_no, claimed_at)
        qualify row_number() over (partition by claim_no, claimed_at order by shifted_at) <= count_owed
    )
    group by claim_no, claimed_at
)
select
    'overdue_effects' as kind, source, count(*) as count_rows, min(claimed_at) as first_at, max(claimed_at) as last_at,
    (60 * ceil(epoch(coalesce(max(greatest(if(is_owed, lag, null), owed_lag)), max(lag))) / 60))::bigint::varchar
        as setting,
from (select *, landed_at - claimed_at as lag from overdue_claims)
left join owed using (claim_no, claimed_at)
join tools using (tool)
where is_in_period(claimed_at) or (claim_no, claimed_at) in (
    select (claim_no, claimed_at) from overdue_effects where is_in_period(shifted_at)
)
group by source;
