-- One row is one act that a case names, with the facts that evidence cites.
-- Empty unless any: from found
create table cited as
select
    act_no, operation_no, task_no, call_no, is_orphan, request_id, message_id, method, happened_at, shifted_at,
    idempotency_key,
    effect_id, effect_amount, effect_currency, effect_refund, payer, call_id, error, started_at, ended_at, worker, began_at,
    task.version, returned_excluded, setback,
    not (has_result or is_logged) as is_bare,
    coalesce(task.exited_at, crash.exited_at) as exited_at,
    coalesce(task.exit_reason, crash.exit_reason) as exit_reason,
from acts
left join (
    select
        effect_no, effect_id, amount as effect_amount, currency as effect_currency, reversed_amount as effect_refund,
        lower(customer) as payer,
    from target_records
) using (effect_no)
left join (
    select call_no, call_id, error, started_at, ended_at, has_result, is_logged, returned_excluded from logged_calls
) using (call_no)
left join (select task_no, worker, began_at, version, exited_at, exit_reason from task_lives) as task using (task_no)
left join (select process_no, exited_at, exit_reason from processes) as crash on process_no = crashed_process_no
left join setbacks using (effect_no, tool, key)
where act_no in (select unnest([act_no, original_act_no, relative_act_no]) from found);
