-- One row is one operation: what should happen once, or as many times as its request expects it.
-- Most have one effect, and no call that failed. No later step asks about those, so they are left out.
create table operations as
with notable as (
    select operation_no
    from acts
    group by operation_no
    having count(*) > 1 or count(effect_no) = 0 or bool_or(status = 'failed')
),
unseen as (
    select
        coalesce('request ' || request_id, 'task ' || task_no) as request,
        max(latest_at) filter (trace <> 'broken' or acked_at is not null) as unseen_until,
        max(closes_at) as broken_until,
    from task_lives
    where is_incomplete and trace <> 'log'
    group by request
),
variants as (
    select request_id, tool, ask, count(distinct key) as count_variants
    from acts
    where effect_no is not null and tool in (select tool from tools where has_expects and not expects_all)
    group by all
),
keyless as (
    select (request_id, tool) from acts where key is null and status = 'ok'
)
select
    operation_no,
    any_value(tool) as tool,
    -- Where `expects` names only some of the values, other operations may have met part of it.
    coalesce(max(greatest(count_expected - coalesce(count_variants - 1, 0), 1)), 1) as count_originals,
    count(effect_no) as count_effects,
    count(distinct call_no) as count_calls,
    count(distinct call_no) filter (status = 'failed') as count_failed_calls,
    count(*) filter (is_paused and effect_no is null) as count_idle_pauses,
    count(effect_no) filter (call_no is null) as count_unlogged,
    -- A call that shows no values, or is not on record, may have been told that it was done.
    bool_or((request_id, tool) in (from keyless)) is true as has_keyless_success,
    bool_or(
        (unseen_until >= shifted_at or broken_until >= shifted_at and not is_inside)
        and (is_paused and effect_no is null) is not true
    ) is true as may_lack_calls,
from (from acts semi join notable using (operation_no))
left join expectations using (request_id, tool, ask)
left join variants using (request_id, tool, ask)
left join unseen using (request)
group by operation_no;
