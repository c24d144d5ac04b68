-- One row is one request that only carries a person's answer, and the request that the work began with. Its run opens
-- with a call to a configured tool that one other request left pending, under the same id.
create table approvals (request_id varchar, origin_id varchar);

create view run_requests with (defer_binding) as
select run_no, task_no, is_guess, delivered_id, coalesce(request_id, delivered_id, runs.message_id) as request_id
from runs
join run_tasks using (run_no)
left join (select task_no, message_id as delivered_id from deliveries) using (task_no)
left join queued_messages on queued_messages.message_id = coalesce(delivered_id, runs.message_id);

-- One row is one run that ended waiting, where another may have taken it up.
create view waiting_runs with (defer_binding) as
from runs
where (has_paused or is_finished and (ends_asking or interrupted_at is not null))
    and exists (from runs where opens_with_call and not is_logged);

-- Only if any: from waiting_runs
insert into approvals
with recursive named as materialized (
    select span.*, request_id
    from (
        select
            run_no, kind, started_at, name as tool, tool_call_id,
            is_interrupt(error) or span_no in (from evident_pauses) as is_pause,
        from span_tree
        where kind = 'tool'
        union all
        select run_no, kind, started_at, request.name, request.id, false
        from (select *, unnest(requested) as request from span_tree where kind = 'model')
    ) as span
    join run_requests using (run_no)
    -- A short id may be counted up.
    where strlen(tool_call_id) > 10 and request_id is not null and not is_guess and tool in (select tool from tools)
),
asked as (
    select tool, tool_call_id, arg_min(request_id, started_at) as origin_id, min(started_at) as asked_at
    from named
    where is_pause
        or kind = 'model' and run_no in (select run_no from runs where ends_asking or interrupted_at is not null)
    group by tool, tool_call_id
    having min(request_id) = max(request_id)
),
-- A cached response gives its ids again.
done as (
    select tool, tool_call_id, request_id as origin_id
    from executions
    join run_requests using (run_no)
    anti join evident_pauses using (call_no)
    where has_result
),
candidates as (
    select request_id, min(origin_id) as origin_id
    from named
    join (select run_no, first_response_at from runs) using (run_no)
    left join (from asked anti join done using (tool, tool_call_id, origin_id)) using (tool, tool_call_id)
    where kind = 'tool' and is_opening(started_at, first_response_at) and (origin_id <> request_id) is not false
    group by request_id
    having min(origin_id) = max(origin_id) and bool_and((asked_at < started_at) is true)
),
-- One that expects more than its origin does is a request in its own right.
answers as (
    from candidates
    anti join (
        select own.request_id
        from expectations as own
        join candidates using (request_id)
        anti join expectations as original
            on original.request_id = origin_id and original.tool = own.tool and original.ask = own.ask
                and original.count_expected >= own.count_expected
    ) using (request_id)
),
-- The resumed run may ask again. A ring of answers has no beginning, and stays out.
chains as (
    from answers where origin_id not in (select request_id from answers)
    union all
    select answers.request_id, chains.origin_id from chains join answers on answers.origin_id = chains.request_id
)
from chains;
