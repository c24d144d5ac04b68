-- One row is one run that takes up a paused one of its request, as after an approval, and the run that began them all.
-- It opens with a call that the run before it asked for last, so their turns are one series. Where its last response
-- does not show what it asks for, that run ended on an interrupt, or the request has no other beginning.
create table resumptions (run_no ubigint, first_run_no ubigint, paused_run_no ubigint);

-- Only if any: select 1 from waiting_runs union all select 1 from answering_runs
insert into resumptions
with eligible as (
    select
        run_no, task_no, delivered_id, source, started_at, first_response_at, last_span_at, opens_with_call,
        then_by(started_at, run_no) as seniority,
        coalesce('request ' || coalesce(origin_id, request_id), 'task ' || task_no) as request,
        ends_asking, last_interrupted_at >= coalesce(last_response_at, started_at) as ends_interrupted,
        (is_finished or has_paused) and not has_failed as is_over,
    from runs
    join run_requests using (run_no)
    left join approvals using (request_id)
    where has_work and not is_logged and not is_guess
),
working as (
    from eligible
    semi join (from eligible where opens_with_call) using (request)
    qualify count(first_response_at) over (partition by request) > 0
),
edges as (
    select
        run_no,
        -- A sub-agent's call comes inside the one that set it to work.
        list(distinct name) filter (kind = 'tool' and is_opening(started_at, first_response_at)) as first_tools,
        arg_max(list_distinct([request.name for request in requested]), then_by(started_at, span_no)) as last_tools,
        arg_max(requested is null, then_by(started_at, span_no)) filter (kind = 'model') as ends_unshown,
        list(tool_call_id) filter (kind = 'tool' and strlen(tool_call_id) > 10) as call_ids,
    from span_tree
    join (select run_no, first_response_at from working) using (run_no)
    group by run_no
),
marked as (
    select
        *,
        (
            opens_with_call and lag(is_over) over earlier
            and lag(last_span_at) over earlier <= started_at + clock_jitter()
            and (
                lag(ends_asking) over earlier and list_has_any(lag(last_tools) over earlier, first_tools)
                or lag(ends_unshown is not false and ends_interrupted) over earlier
                or lag(ends_unshown) over earlier and count_if(opens_with_call is not true) over alike = 1
                    and len(call_ids) > 0 and list_has_any(call_ids, lag(call_ids) over earlier) is not true
                    -- A redelivery may have lost its first response.
                    and (delivered_id = lag(delivered_id) over earlier and task_no <> lag(task_no) over earlier)
                        is not true
            )
        ) is true as is_resumed,
    from working
    join edges using (run_no)
    window alike as (partition by request, source), earlier as (alike order by seniority)
)
select run_no, last(if(is_resumed, null, run_no) ignore nulls) over earlier, lag(run_no) over earlier
from marked
window earlier as (partition by request, source order by seniority)
qualify is_resumed;
