-- One row is one logged execution of a side-effect tool in the period: the second number.
create table calls as
select
    call_id,  -- The span or run id
    tool,  -- The tool's name
    with_zone(started_at) as time,  -- When it began
    with_zone(ended_at) as end_time,  -- When it ended
    status,  -- ok, failed or open, by the call's own report
    error,  -- Why it counts as failed
    coalesce(outcome, 'effect') as outcome,  -- effect, no_effect, absorbed, lost or unverified, by the target's record
    shown(key) as match_values,  -- The values that say which operation it was for
    arguments,  -- Its arguments, as JSON
    returned_id,  -- The effect id that it returned
    tool_call_id,  -- The model's id for it, which may repeat
    task_id,  -- Its task
    message_id,  -- Its task's message
    request_id,  -- Its task's request
    trace_id,  -- Its task's trace
    file,  -- The file that holds it
    position_of(place) as position,  -- Where in that file
from logged_calls
left join call_outcomes using (call_no)
join (select task_no, task_id, message_id, request_id, trace_id from task_lives join task_ids using (task_no))
    using (task_no)
left join files on part_no = place.part_no
where is_in_period(started_at)
order by call_no;
