-- One row is one original effect whose calls all reported failure. It `is_unsure` if an equal successful call may have
-- made it, may be a retry of the same request, or may be missing from the trace.
-- Empty unless any: from operations where count_failed_calls > 0
create table unacknowledged as
with failed as (
    select act_no, effect_no, acts.tool, key, happened_at, shifted_at, may_lack_calls
    from acts
    anti join forks using (act_no)
    join operations using (operation_no)
    join (select effect_no, effect_id from target_records) using (effect_no)
    left join (select call_no, unread_result from logged_calls) using (call_no)
    where count_failed_calls > 0 and count_failed_calls + count_idle_pauses = count_calls
        and count_unlogged = 0 and not has_keyless_success
        and effect_no not in (select effect_no from disclaimed)
        and operation_no not in (select operation_no from spread_elements where status = 'ok')
        -- The id may be there after all, in an envelope that is not known.
        and contains(unread_result, effect_id) is not true
),
retries as (
    select call_no, tool, key, shifted_at from acts semi join failed using (tool, key)
    where status = 'ok' and not is_request_known
)
select
    act_no, failed.tool, happened_at,
    (retries.shifted_at <= failed.shifted_at + close_in_time()) is true or effect_no in (select effect_no from rivals)
        or may_lack_calls as is_unsure,
from failed
asof left join retries
    on failed.tool = retries.tool and failed.key = retries.key
        and failed.shifted_at - late_effect() <= retries.shifted_at
-- Whichever request that retry was of, the agent was told of the effect.
where effect_no not in (
    select returned_effect_no from logged_calls semi join retries using (call_no) where returned_effect_no is not null
);
