-- A long id that one response of the run lists is that response's call, whichever came last: agents work side by side,
-- a sub-agent resumes under a new span, and a second tracer may hang a call beside its agent.
-- Only if any: from turns where requested_at is null and exists (from responses where len(requested) > 0)
update turns
set response_no = span_no, turn_no = if(is_own_turn, turn_no, span_no), is_listed = true, count_listed = 1,
    is_turn_guessed = false, requested_at = started_at, answered_at = ended_at, count_requested = count_named
from (
    with misplaced as (
        select call_no, tool, tool_call_id as id, started_at as called_at, coalesce(first_run_no, run_no) as series_no
        from executions
        join turns using (call_no)
        left join resumptions using (run_no)
        where requested_at is null and strlen(tool_call_id) > 10 and parent_no is distinct from response_no
            -- A later response that does not show its calls may have asked for it again.
            and (response_no is null or count_requested is not null)
    ),
    requests as (
        select
            span_no, series_no, started_at, ended_at, request.id as id,
            count(*) over (partition by span_no, request.name) as count_named,
        from (select *, unnest(requested) as request from responses semi join misplaced using (series_no))
        qualify count(*) over (partition by series_no, request.id) = 1
    )
    from misplaced
    join requests using (series_no, id)
    -- One that has had its answer leaves the id to an agent that counts the same.
    anti join (
        select response_no as span_no, tool_call_id as id
        from turns
        join executions using (call_no)
        where requested_at is not null and has_result
    ) using (span_no, id)
    where started_at <= called_at
) as listing
where turns.call_no = listing.call_no;

-- Where no id decides, a call of one of two agents that work side by side is of its own agent's response.
-- Only if any: select 1 from executions join turns using (call_no) where requested_at is null and not is_own_turn
--   group by run_no, tool having min(parent_no) <> max(parent_no)
update turns
set response_no = span_no, turn_no = span_no, requested_at = started_at, answered_at = ended_at,
    count_requested = count_named
from (
    select
        call_no, own.span_no, own.started_at, own.ended_at,
        len([request for request in own.requested if request.name = tool]) as count_named,
    from (
        from executions
        join turns using (call_no)
        where requested_at is null and not is_own_turn
        window alike as (partition by run_no, tool)
        qualify min(parent_no) over alike <> max(parent_no) over alike
    ) as call
    asof join (
        from responses
        window agent as (partition by agent_no order by started_at, span_no)
        qualify started_at < lag(ended_at) over agent and parent_no <> lag(parent_no) over agent
            or lead(started_at) over agent < ended_at and parent_no <> lead(parent_no) over agent
    ) as own on call.parent_no = own.parent_no and call.started_at >= own.ended_at
    asof join responses as latest on call.parent_no = latest.parent_no and call.started_at >= latest.started_at
    where own.span_no = latest.span_no
) as beside
where turns.call_no = beside.call_no;
