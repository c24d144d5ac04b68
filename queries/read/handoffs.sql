-- Where the agent takes over from other code in its trace. senders.sql judges that code.

create macro may_send(kind) as kind in ('producer', 'client', 'other');

-- Lengths, unlike times, can be compared between two clocks.
create macro outlasts(child, started_at, ended_at, drift) as
    child.ended_at - child.started_at > ended_at - started_at or child.started_at > ended_at + drift;

-- One row is one span, and whether it is where the agent takes over from its parent. A parent that timed out did wait.
create view handoffs with (defer_binding) as
select
    child.span_no, child.parent_no, child.kind, child.started_at, child.ended_at, child.resource_no,
    child.message_id as own_id, parent.message_id as sent_id, parent.kind = 'producer' as is_produced,
    parent.error is null
        and outlasts(child, parent.started_at, parent.ended_at, if(is_produced, interval 0 second, worker_drift()))
        as is_unawaited,
    (if(is_produced, is_unawaited, parent.resource_no <> child.resource_no) and child.ended_at > child.started_at and (
        child.kind = 'consumer' or child.resource_no is null
        or child.resource_no in (select resource_no from spans where kind in ('model', 'tool'))
    )) is true as is_entry,
from spans as child
join spans as parent on parent.span_no = child.parent_no;

-- One row is one span under a top that may be a sender's. It is the sender's own, or in the piece under an entry.
-- Empty unless any: select 1 from spans group by trace_no
--   having min(resource_no) <> max(resource_no) or bool_or(kind = 'producer')
create table sent_spans as
with recursive edges as materialized (from handoffs),
tree as (
    select
        span_no, parent_no, kind, resource_no, started_at, message_id as own_id, message_id as sent_id,
        null::ubigint as entry_no, null::boolean as is_let_go,
        span_no as top_no, trace_no, started_at as since, ended_at as until, message_id as top_id,
    from spans
    where may_send(kind) and (parent_no in (select span_no from spans)) is not true
        -- What a kill leaves of a worker's run has lost its parent, and is no sender.
        and (parent_no is null or has_remote_parent or kind = 'producer')
        and trace_no in (select trace_no from spans semi join (from edges where is_entry) using (span_no))
    union all
    select
        edges.span_no, edges.parent_no, edges.kind, edges.resource_no, edges.started_at, edges.own_id,
        coalesce(edges.sent_id, tree.sent_id),
        coalesce(entry_no, if(is_entry, edges.span_no, null)),
        -- A client's span may end at the first byte of a stream, for which its caller still waits.
        coalesce(is_let_go, if(is_entry, (is_unawaited and (
            is_produced or edges.sent_id <> coalesce(top_id, '') or outlasts(edges, since, until, worker_drift())
        )) is true, null)),
        top_no, trace_no, since, until, top_id,
    from tree
    join edges on edges.parent_no = tree.span_no
    where if(edges.kind = 'consumer', entry_no is null and is_entry and is_unawaited, tree.kind <> 'consumer')
)
select * exclude (since, until, top_id) from tree;
