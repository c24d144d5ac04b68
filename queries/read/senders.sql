-- The code that enqueues a job, or sends a request to the agent, is often the parent of all its attempts. It is no
-- part of any run.

-- One row is one span of a branch that only hands work on, or an entry that it is handed to.
create table senders (span_no ubigint, trace_no ubigint, is_handed boolean, message_id varchar);

-- Only if any: from sent_spans
insert into senders
with workers as (
    select distinct worker_name(worker) as name from (select distinct worker from records where role = 'tasks')
),
callers as (
    select
        top_no, count(own_id) > 0 as names_message,
        arg_max(resource_no, then_by(started_at, span_no)) as resource_no,  -- of several, the one nearest the agent
    from sent_spans
    where entry_no is null
    group by top_no
    having bool_and(may_send(kind))
),
takers as (
    select resource_no, list(name) as taken_as
    from (select resource_no, unnest(names) as name from resources)
    semi join workers using (name)
    group by resource_no
),
entries as (
    select * exclude (span_no, own_id)
    from sent_spans as entry
    join (
        select
            entry_no, bool_or(kind = 'model') as has_model, bool_or(kind = 'tool') as has_tool,
            count(own_id) filter (kind <> 'producer') > 0 as is_named,
        from sent_spans
        group by entry_no
    ) using (entry_no)
    left join (select resource_no, names, resource->>'/service.name' as service from resources) using (resource_no)
    where span_no = entry_no and (has_model or has_tool or is_let_go)
),
handing as (
    select top_no
    from entries
    join callers using (top_no)
    left join takers on takers.resource_no = callers.resource_no
    group by top_no, names_message
    -- It enqueues jobs. What hands on several pieces of one job, as a workflow does, holds its run together.
    having bool_and(is_let_go)
        and count(distinct parent_no) filter (kind <> 'consumer') <= greatest(1, count(distinct sent_id))
    -- Or it asks one service for whole runs, and neither takes the deliveries nor is all that ties the runs together.
    or count(distinct service) <= 1 and bool_and(has_model) and (bool_or(has_tool) or count(*) = 1)
        and bool_and(taken_as is null or list_has_all(names, taken_as))
        and case
            when bool_and(is_named) then not names_message or count(*) > 1 and (has_role('tasks') or not has_queue())
            else not names_message and max(started_at) <= min(started_at) + close_in_time()
        end
)
select span_no, trace_no, entry_no is not null, sent_id
from sent_spans
semi join handing using (top_no)
where entry_no is null or span_no = entry_no;

-- A topic's id is not that of the messages which it fans out to.
-- Only if any: from senders where message_id is not null
delete from senders
where trace_no in (
    select trace_no
    from spans
    semi join (from senders where message_id is not null) using (trace_no)
    anti join senders using (trace_no, message_id)
    where message_id is not null and kind <> 'producer'
        and span_no not in (select span_no from senders where not is_handed)
);

-- What is left of a sender is the name of its trace's message, which a run that died may have no other span for.
-- Only if any: from senders
update spans
set span_no = if(is_handed, spans.span_no, hash(spans.span_no)),
    kind = if(is_handed, kind, 'trace'),
    started_at = if(is_handed, started_at, null),
    has_remote_parent = true,
    message_id = if(is_handed, coalesce(spans.message_id, if(kind = 'consumer', null, found.message_id)), only_id)
from (
    select
        senders.*,
        if(min(spans.message_id) over trace = max(spans.message_id) over trace, spans.message_id, null) as only_id,
    from senders
    join spans using (span_no)
    window trace as (partition by senders.trace_no)
) as found
where spans.span_no = found.span_no;
