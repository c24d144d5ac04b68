-- The code that enqueues a job is often the parent of all its attempts. It is no part of any run.

create macro may_send(kind) as kind in ('producer', 'client', 'other');

-- Lengths, unlike times, can be compared between two clocks.
create macro outlasts(child, started_at, ended_at, drift) as
    child.ended_at - child.started_at > ended_at - started_at or child.started_at > ended_at + drift;

-- One row is one span, and whether it took over work that its parent did not wait for. One that timed out did wait.
create view handoffs with (defer_binding) as
select
    child.span_no, child.parent_no, child.kind, child.started_at, child.ended_at,
    parent.message_id, parent.kind = 'producer' as is_produced,
    (is_produced or parent.resource_no <> child.resource_no) and parent.error is null
        and child.ended_at > child.started_at
        and outlasts(child, parent.started_at, parent.ended_at, if(is_produced, interval 0 second, worker_drift()))
        and (
            child.kind = 'consumer' or child.resource_no is null
            or child.resource_no in (select resource_no from spans where kind in ('model', 'tool'))
        ) as is_unawaited,
from spans as child
join spans as parent on parent.span_no = child.parent_no
where may_send(parent.kind);

-- One row is one span of a branch that only hands work on, or one that it is handed to.
create table senders (span_no ubigint, trace_no ubigint, is_handed boolean, message_id varchar);

-- Only if any: select 1 from spans group by trace_no
--   having min(resource_no) <> max(resource_no) or bool_or(kind = 'producer')
insert into senders
with recursive edges as materialized (from handoffs),
tree as (
    select
        span_no, parent_no, kind, false as is_handed, message_id,
        span_no as top_no, trace_no, started_at as since, ended_at as until, message_id as top_message_id,
    from spans
    where may_send(kind) and (parent_no in (select span_no from spans)) is not true
    union all
    select
        edges.span_no, edges.parent_no, edges.kind,
        -- A client's span may end at the first byte of a stream, for which its caller still waits.
        (is_unawaited and (
            is_produced or edges.message_id <> coalesce(top_message_id, '')
            or outlasts(edges, since, until, worker_drift())
        )) is true,
        coalesce(edges.message_id, tree.message_id), top_no, trace_no, since, until, top_message_id,
    from tree
    join edges on edges.parent_no = tree.span_no
    where not tree.is_handed and (edges.kind <> 'consumer' or is_unawaited)
)
select span_no, trace_no, is_handed, message_id
from tree
window branch as (partition by top_no)
qualify bool_or(is_handed) over branch and bool_and(is_handed or may_send(kind)) over branch
    -- What hands on several pieces of one job, as a workflow does, holds its run together.
    and count(distinct parent_no) filter (is_handed and kind <> 'consumer') over branch
        <= greatest(1, count(distinct message_id) filter (is_handed) over branch);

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
