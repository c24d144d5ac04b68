-- One row is one effect of the period, and everything that it descends from.
create table lineage as
select
    effect_id,  -- The target's id
    acts.tool,  -- The tool that it belongs to
    with_zone(acts.happened_at) as time,  -- When it happened
    format('{:016x}', operation_no) as operation_id,  -- Shared by the effects of one operation; null for an orphan
    case when is_orphan then 'orphan' else coalesce(repeats.finding, 'original') end as standing,  -- original, duplicate, possible_duplicate or orphan
    acts.request_id,  -- Its request
    acts.message_id,  -- Its message
    task_id,  -- Its task
    trace_id,  -- Its run's trace
    format('{:016x}', acts.turn_no) as turn_id,  -- Shared by the calls of one model response
    call_id,  -- The call that made it
    coalesce(method, 'none') as link,  -- returned_id, trace_context, idempotency_key, match_and_time, time, task_wants, task_window or none
from acts
join target_records using (effect_no)
left join (select call_no, call_id from logged_calls) using (call_no)
left join (select task_no, task_id, trace_id from task_lives join task_ids using (task_no)) using (task_no)
left join (select act_no, finding from found where finding like '%duplicate') as repeats using (act_no)
where is_in_period(acts.happened_at)
order by act_no;
