-- One row is one span that comes from a graph's checkpoints. A request is a call that the model asked for, and that
-- may or may not have been started. A resumed step began at some time after `not_before`.
create table checkpointed (span_no ubigint, response varchar, not_before timestamp, is_request boolean);

-- Only if any: from parts where format = 'langgraph'
insert into checkpointed
with told as (
    select
        digest(trace_id, span_id) as span_no,
        min(attribute_of(attributes, 'checkpoint.response')) as response,
        min(attribute_of(attributes, 'checkpoint.not_before')::timestamp) as not_before,
    from mapped_spans
    where scope = 'langgraph.checkpoints'
    group by all
)
select span_no, response, not_before, kind = 'other' and name is not null from told join spans using (span_no);

-- An earlier reading may have caught a call before its step ended, or a subgraph before its run was known.
-- Only if any: from checkpointed
delete from spans where span_no in (
    select span_no
    from checkpointed
    join spans using (span_no)
    qualify row_number() over (partition by span_id order by place desc) > 1
        or (is_request and name not in (select tool from tools))
        or (response is not null and case
            when ended_at is null
                then bool_or(ended_at is not null) over (partition by response, tool_call_id, trace_no)
            else min(case when ended_at is null and not is_request then trace_no end) over (
                partition by response, tool_call_id, result
            ) <> trace_no
        end)
);

-- Requests go through the next steps as open calls, so that each gets its key, turn and task.
-- Only if any: from checkpointed
update spans
set
    kind = if(is_request, 'tool', kind),
    is_over = not is_request and kind = 'tool',
    started_at = coalesce(resumed_at, started_at),
    ended_at = case when not is_request then ended_at end
from (
    select
        span_no, is_request,
        case
            when taken_at >= not_before then taken_at
            when not_before is not null then greatest(not_before, ended_at - late_effect() / 4)
        end as resumed_at,
    from checkpointed
    join spans as span using (span_no)
    asof left join deliveries on span.message_id = deliveries.message_id and ended_at >= taken_at
) as known
where spans.span_no = known.span_no;
