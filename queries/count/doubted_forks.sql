-- One row is one repeat, and the `doubt`, if any, that makes it only a possible duplicate.
-- Empty unless any: from forks
create table doubted_forks as
with of_any_tool as (
    select effect_no
    from shifted_effects
    where key is not null and source in (select source from tools group by source having count(*) > 1)
    group by effect_no
    having count(*) > 1
),
-- A ledger holds a refund as a row of its own.
two_signed as (
    select digest(tool, key)
    from shifted_effects
    join (
        select effect_no, amount as signed from target_records
        where source in (select source from target_records where amount < 0)
    ) using (effect_no)
    where key is not null
    group by tool, key
    having min(signed) < 0 and max(signed) > 0
),
refunded as (
    select operation_no, min(currency) as least_currency, max(currency) as greatest_currency
    from acts
    anti join forks using (act_no)
    join (select effect_no, currency from target_records where is_reversed or reversed_amount > 0) using (effect_no)
    group by operation_no
),
-- The effects before which all of their operation's were given back, and when the last was.
cleared as (
    select act_no, max(reversed_at) over earlier as cleared_at, amount <> last(amount) over earlier as is_amended
    from (from acts semi join refunded using (operation_no) where is_unique)
    join (select effect_no, amount, is_reversed, reversed_at from target_records) using (effect_no)
    window earlier as (partition by operation_no order by act_no rows between unbounded preceding and 1 preceding)
    qualify bool_and(is_reversed) over earlier
),
reused_strays as (
    select effect_no from strays semi join reused_ids using (effect_no)
),
uncalled as (
    select effect_no from strays where is_uncalled
),
rivalled as (
    select effect_no from rivals
),
recurring as (
    select digest(tool, key) from acts where exists (from sparse_months)
    group by tool, key having min(operation_no) <> max(operation_no)
),
idled as (
    select act_no from witnesses where has_idle_neighbour and method in ('match_and_time', 'task_wants')
),
maybe_wanted as (
    select act_no from witnesses where may_be_wanted
),
outliving as (
    select call_no from logged_calls semi join outliving_spans using (span_no)
),
journalled as (
    select call_no, journalled_id from logged_calls join journalled_calls using (span_no)
),
coarse as (
    select act_no from witnesses where is_coarse and (has_unseen_neighbour or resolution > late_effect())
)
select
    forks.*,
    case
        when act.effect_no is null then 'calls_only'
        when act.effect_no in (select effect_no from disclaimed)
            or original.effect_no in (select effect_no from disclaimed) then 'disclaimed'
        when act.effect_no in (from reused_strays) or original.effect_no in (from reused_strays) then 'reused_id'
        when act.effect_no in (from uncalled) or original.effect_no in (from uncalled) then 'uncalled'
        when forks.sign is null then 'reported'
        when forks.sign in ('shared_id', 'woken') and not act.is_unique then forks.sign
        -- One caller may have sent two rightful requests.
        when forks.sign = 'two_roots' and not act.is_unique and act.message_id is null
            and act.run_no not in (select run_no from runs where has_failed) then 'one_trace'
        -- A new order after a full refund is no duplicate, unless the refund is known to have come later.
        -- An amended order may be charged first.
        when cleared.act_no is not null and (is_amended or coalesce(
            cleared_at < act.happened_at + act.resolution, act.request <> original.request
        )) then 'after_reversal'
        -- No sum says what is still owed.
        when own.currency <> least_currency or own.currency <> greatest_currency
            or own.has_foreign_refund or target.has_foreign_refund then 'other_currency'
        when digest(act.tool, act.key) in (from two_signed) then 'opposite'
        -- The two are in one request only by a guess among several.
        when not act.is_unique and (
            greatest(act.count_rivals, relative.count_rivals) > 1
            or (act.task_no = relative.task_no and act.run_no <> relative.run_no
                and (act.is_task_guessed or relative.is_task_guessed))
            -- A call without values may have been for what its request still lacks.
            or (act.method = 'time' and not act.is_inside and act.status = 'ok'
                and digest(act.request_id, act.tool) in (select digest(request_id, tool) from unmet_expectations))
        ) then 'guessed_request'
        -- Its request is unknown, and may be one that expects as many.
        when not act.is_unique and act.request_id is null and act.call_no <> relative.call_no and relative.status = 'ok'
            and digest(act.tool, act.ask) in (select digest(tool, ask) from expectations where count_expected > 1)
            then 'guessed_request'
        -- Or what its request expects is unknown, and others do expect an operation twice.
        when act.act_no in (from maybe_wanted) and act.task_no = relative.task_no and relative.status = 'ok'
            and forks.cause not in ('timeout_retry', 'library_retry') and act.call_no <> relative.call_no
            and act.tool in (select tool from expectations where count_expected > 1) then 'unknown_expectation'
        -- A request of which no trace tells may have made one of the two.
        when not act.is_unique and act.task_no = relative.task_no and (
            forks.sign = 'no_lineage' and month_of(act.shifted_at) in (from sparse_months)
                and (not (act.is_inside and relative.is_inside) or digest(act.tool, act.key) in (from recurring))
                and not (is_by_id(act.method) and is_by_id(relative.method))
            or forks.sign in ('one_call', 'untraced', 'no_lineage')
                and (act.act_no in (from idled) or relative.act_no in (from idled))
        ) then 'guessed_request'
        when act.effect_no in (from rivalled)
            or (original.effect_no in (from rivalled) and relative.effect_no in (from rivalled))
            then 'guessed_request'
        when not act.is_unique and act.call_no <> relative.call_no and relative.status = 'ok'
            and (act.call_no in (from outliving) or relative.call_no in (from outliving)) then 'outliving'
        when not act.is_unique and act.run_no = relative.run_no and own_line.journalled_id <> other_line.journalled_id
            then 'one_trace'
        when not act.is_unique and act.call_no = relative.call_no
            and (act.act_no in (from coarse) or relative.act_no in (from coarse)) then 'coarse_time'
        when not act.is_unique and act.run_no = relative.run_no and act.call_no <> relative.call_no
            and act.act_no in (from batched)
            and (relative.status = 'ok' or act.act_no in (select act_no from claims where claimant_id <> request_id))
            then 'batched'
        when ('task_window' in (act.method, relative.method) or act.task_no is null)
            and act.effect_no in (from of_any_tool) then 'shared_target'
        when relative.task_no is null and relative.effect_no in (from of_any_tool) then 'shared_target'
        when act.effect_no in (from withdrawn) or original.effect_no in (from withdrawn) then 'withdrawn'
    end as doubt,
from forks
join acts as act using (act_no)
join acts as original on original.act_no = original_act_no
join acts as relative on relative.act_no = relative_act_no
left join target_records as target on target.effect_no = original.effect_no
left join target_records as own on own.effect_no = act.effect_no
left join journalled as own_line on own_line.call_no = act.call_no
left join journalled as other_line on other_line.call_no = relative.call_no
left join cleared on cleared.act_no = act.act_no
left join refunded on refunded.operation_no = original.operation_no;
