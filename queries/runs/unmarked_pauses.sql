-- One row is one execution that stopped to wait for a person, as only its place shows. A model asked for it, and the
-- run finished without telling the model what came of it. A later run then opens with it. Or it was over at once, and
-- other runs open with its tool.
-- Empty unless any: from runs where is_finished and last_call_at > last_prompt_at and not has_failed
create table unmarked_pauses as
with placed as (
    select
        call_no, run_no, tool, tool_call_id, call.started_at, ended_at, has_result,
        seconds_between(call.started_at, ended_at) as seconds,
        is_opening(call.started_at, first_response_at) as is_opening,
        last_prompt_at > call.started_at as was_told,
        is_finished and not has_failed and call.started_at > last_prompt_at and returned_id is null
            and coalesce(span_error, result_error) is null and outer_call_no is null as is_last,
    from executions as call
    join runs using (run_no)
    where not call.is_logged and call_no not in (select span_no from checkpointed)
),
usual as (
    select tool, median(seconds) as usual_seconds from placed where was_told group by tool having count(*) >= 3
),
reopened as (
    select tool, tool_call_id, max(started_at) as reopened_at
    from placed
    where is_opening and was_told and strlen(tool_call_id) > 10
    group by all
)
select call_no, run_no, ended_at
from (from placed where is_last)
left join usual using (tool)
left join reopened using (tool, tool_call_id)
where ended_at < reopened_at
    or not has_result and is_instant(started_at, ended_at, usual_seconds) and tool in (select tool from reopened);

-- Only if any: from unmarked_pauses
update runs
set interrupted_at = least(interrupted_at, first_at), last_interrupted_at = greatest(last_interrupted_at, last_at)
from (select run_no, min(ended_at) as first_at, max(ended_at) as last_at from unmarked_pauses group by run_no) as waited
where runs.run_no = waited.run_no;

-- One row is one execution that paused by that sign, or by its own word.
create view evident_pauses with (defer_binding) as
select call_no from executions where is_interrupt(coalesce(span_error, result_error))
union
select call_no from unmarked_pauses;
