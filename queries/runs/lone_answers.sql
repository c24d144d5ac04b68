-- One row is one run that makes a call and only then asks the model, as one does that carries a person's answer.
create view answering_runs with (defer_binding) as
from runs where opens_with_call and first_response_at is not null and not is_logged;

-- One row is one run that opens with a call of a tool that models ask for, or under an id such as they give, though its
-- request has no earlier run and does not expect it. It answers a request that is unknown.
-- Empty unless any: from answering_runs
create table lone_answers as
with firsts as (
    select run_no, request_id, first_response_at
    from run_requests
    join runs using (run_no)
    anti join approvals using (request_id)
    where has_work and request_id is not null
    qualify run_no in (select run_no from answering_runs)
        and started_at = min(started_at) over (partition by request_id)
)
select distinct run_no, request_id
from executions
join firsts using (run_no)
anti join expectations using (request_id, tool)
where is_opening(started_at, first_response_at)
    and (
        tool in (select unnest(requested).name from spans where kind = 'model')
        or regexp_matches(tool_call_id, '^(call|toolu|tooluse|fc|adk)[_-].{8}')
    );
