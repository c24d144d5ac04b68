-- One row is one execution begun during a response beside it. Google ADK ends a response's span only after its calls,
-- and a streamed response may go on after its first.
create table enclosures (
    call_no ubigint, enclosing_no ubigint, enclosed_since timestamp, is_sure boolean, is_likely boolean
);

-- Only if any: from runs where calls_while_responding
insert into enclosures
with beside as (
    select span_no, parent_no, started_at, ended_at, list_distinct([request.name for request in requested]) as names
    from responses
)
select
    call_no, span_no, beside.started_at, call.ended_at <= beside.ended_at or names is not null,
    -- What an earlier response asked for mostly begins before the next is under way. One on the side waits for no call.
    call.started_at > beside.started_at + greatest(clock_jitter(), (beside.ended_at - beside.started_at) / 4)
        and (busy_until > beside.started_at + clock_jitter()) is not true,
from (
    select *, lag(ended_at) over (partition by run_no, tool order by started_at, call_no) as busy_until
    from executions
    semi join (from runs where calls_while_responding) using (run_no)
) as call
asof join beside on call.parent_no = beside.parent_no and call.started_at >= beside.started_at
where call.started_at < beside.ended_at and call.ended_at is not null
-- Where it does not show what it asked for, it must end with its calls.
qualify coalesce(
    list_contains(names, tool), beside.ended_at <= max(call.ended_at) over (partition by span_no) + exit_after_run()
);

-- One row is one execution and the turn that asked for it: the format's own, else the response that lists it,
-- else the one around it, else the last before it.
-- Empty unless any: from executions
create table turns as
with requests as (
    select
        span_no, started_at, ended_at, request.name as tool,
        case when request.id is not null then hash(agent_no, digest(request.id)) end as request_no,
    from (select span_no, agent_no, started_at, ended_at, unnest(requested) as request from responses)
),
asked as (
    select
        execution.call_no, execution.run_no, execution.tool, execution.turn, execution.turn_span_no,
        execution.request_no,
        case
            -- Some frameworks run a tool inside the span of the response that asked for it.
            when execution.parent_no in (select span_no from responses) then execution.parent_no
            when listing.started_at >= coalesce(previous.started_at, listing.started_at) then listing.span_no
            when previous.span_no is null or ((is_sure or is_likely) and enclosed_since >= previous.ended_at)
                then enclosing_no
            else previous.span_no
        end as response_no,
        case when previous.span_no is not null and not is_sure and listing.span_no is null then enclosing_no end
            as guessed_no,
        listing.span_no as listing_no, listing.started_at as listed_since, listing.ended_at as listed_until,
    from (
        select
            *, hash(coalesce(first_run_no, run_no), outer_call_no) as agent_no,
            case when tool_call_id is not null then hash(agent_no, digest(tool_call_id)) end as request_no,
            -- JavaScript's SDK cuts a start to its millisecond.
            greatest(started_at, least(started_at + interval 999 microsecond, ended_at)) as begun_by,
        from executions
        left join resumptions using (run_no)
        left join enclosures using (call_no)
    ) as execution
    asof left join requests as listing
        on execution.request_no = listing.request_no and execution.started_at >= listing.started_at
    asof left join (from responses where ended_at is not null) as previous
        on execution.agent_no = previous.agent_no and execution.begun_by >= previous.ended_at
)
select
    call_no,
    response_no,
    case when turn is not null then hash(run_no, digest(turn)) else coalesce(turn_span_no, response_no) end as turn_no,
    turn is not null or turn_span_no is not null as is_own_turn,
    listing_no is not null as is_listed,
    (response_no = guessed_no and not is_own_turn) is true as is_turn_guessed,
    case when response_no = listing_no then listed_since end as requested_at,
    case when response_no = listing_no then listed_until end as answered_at,
    count_listed,
    -- Null where the response does not show what it asked for.
    case when response_no in (select span_no from responses where shows_requests) then coalesce(count_named, 0) end
        as count_requested,
from asked
left join (
    select span_no as response_no, tool, count(*) as count_named from requests group by all
) using (response_no, tool)
left join (
    select span_no as response_no, request_no, count(*) as count_listed from requests group by all
) using (response_no, request_no);
