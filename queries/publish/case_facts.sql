-- One row is one finding or note of the period: the columns of `findings`, then what its evidence cites. Private.
create macro spoken(seconds) as case
    when seconds is null then null
    when abs(seconds) < 0.05 then 'under 0.1 s'
    when abs(seconds) < 100 then format('{:.1f} s', abs(seconds))
    when abs(seconds) < 6000 then format('{:.0f} min', abs(seconds) / 60)
    when abs(seconds) < 172800 then format('{:.1f} hours', abs(seconds) / 3600)
    else format('{:.1f} days', abs(seconds) / 86400)
end;

-- Empty unless any: from cases
create table case_facts as
select
    case_id, finding, tool, with_zone(cases.happened_at) as time,
    act.effect_id, original.effect_id as original_effect_id, relative.effect_id as follows_effect_id,
    act.call_id, cases.request_id, cause, variant, confidence, array_to_string(candidates, '|') as candidates,
    amount, currency, reversed_amount, open_amount, is_reversed,
    customer,
    shown(key) as match_values,
    act.message_id, act.method as link, story_id, file, position_of(place) as position,
    sign, doubt, relative.setback, is_reopened is true as is_reopened,
    case
        when act.idempotency_key = relative.idempotency_key then 'same_key'
        when act.idempotency_key <> relative.idempotency_key then 'changed_key'
    end as key_sign,
    original.effect_amount as original_amount, original.effect_currency as original_currency,
    act.effect_amount <> original_amount
        or (act.effect_currency <> original_currency and act.effect_amount = original_amount) as has_other_amount,
    coalesce(act.effect_id, 'Call ' || act.call_id) as subject,
    coalesce(relative.effect_id, 'call ' || relative.call_id) as relative,
    earlier.call_id as earlier_call, later.call_id as later_call,
    earlier.message_id as earlier_message, later.message_id as later_message,
    earlier.request_id as earlier_request, later.request_id as later_request,
    earlier.worker as earlier_worker, later.worker as later_worker,
    earlier.idempotency_key as earlier_key, later.idempotency_key as later_key,
    earlier.exit_reason,
    left(split_part(coalesce(earlier.error, act.error), chr(10), 1), 90) as error,
    spoken(seconds_between(earlier.started_at, earlier.ended_at)) as call_length,
    case
        when act.happened_at = relative.happened_at then 'at the same time as'
        else spoken(seconds_between(relative.happened_at, act.happened_at)) || ' after'
    end as gap,
    spoken(seconds_between(earlier.began_at, later.began_at)) as task_gap,
    spoken(seconds_between(earlier.began_at, earlier.exited_at)) as exit_gap,
    (finding = 'lost_effect' and act.is_bare) is true as has_no_result,
    (finding = 'missing_effect' and cases.request_id in (from paused_requests)
        and digest(cases.request_id, tool) not in (select digest(request_id, tool) from acts where status = 'failed')
    ) is true as has_paused,
    (finding = 'missing_effect' and (has_call_log() or has_role('tasks')) and cases.request_id not in (
        select request_id from task_lives
        where request_id is not null
            and (trace <> 'none' or has_role('tasks') or task_no in (select task_no from acts))
    )) is true as may_wait,
    repair_id, repair_id is not null as has_repair,
    spoken(seconds_to_repair) || if(seconds_to_repair < 0, ' earlier', ' later') as repair_gap,
    substitute_id, substitute_id is not null as has_substitute,
    disputed_id, disputed_id is not null and finding = 'duplicate' and not is_reversed as is_disputed,
    awaited_id, awaited_id is not null and finding = 'duplicate' and not is_reversed as has_pending_refund,
    (doubted_reversals.operation_no is not null and (is_reversed or reversed_amount > 0)) is true as is_doubted,
    refunded_id, is_doubted and refunded_id is not null as may_have_failed,
    is_doubted and refunded_id is null as may_count_twice,
    (finding = 'duplicate' and reversed_amount > act.effect_refund and lower(customer) <> original.payer
        and is_shared) is true as has_foreign_credit,
    is_doubted or has_foreign_credit as is_refund_doubtful,
    (doubt not in ('after_reversal', 'other_currency') and original.effect_refund > 0 and not is_reversed) is true
        as has_refunded_original,
    case when finding = 'duplicate' and not is_reversed then caution end as caution, cautioned,
    finding = 'duplicate' and not is_reversed and coalesce(disputed_id, awaited_id, cautioned) is not null
        as is_open_doubtful,
    case when finding = 'lost_effect' then act.returned_excluded end as void_state, void_state is not null as is_void,
    early_refunded_id,
    (early_refunded_id is not null and finding = 'duplicate' and reversed_amount > act.effect_refund) is true
        as has_early_refund,
from cases
left join repairs using (case_id)
left join substitutions using (case_id)
left join cited as act on act.act_no = cases.act_no
left join cited as original on original.act_no = original_act_no
left join cited as relative on relative.act_no = relative_act_no
left join cited as earlier on earlier.act_no = earlier_act_no
left join cited as later on later.act_no = later_act_no
left join open_disputes on open_disputes.operation_no = original.operation_no
left join awaited_refunds on awaited_refunds.operation_no = original.operation_no
left join doubted_reversals on doubted_reversals.operation_no = original.operation_no
left join (select distinct story_id, true as is_shared from cases where doubt = 'other_customer') using (story_id)
left join early_refunds on early_refunds.operation_no = original.operation_no
left join (
    select distinct on (operation_no) operation_no, caution, subject as cautioned
    from cautions
    order by operation_no, caution, act_no desc
) as cautions on cautions.operation_no = original.operation_no
left join files on part_no = place.part_no
where is_in_period(cases.happened_at)
order by cases.happened_at, cases.act_no, finding, case_id;
