-- The code that enqueues a job is often the parent of all its attempts. It is no part of any run.

-- One row is one span, and whether it took over work that its parent did not wait for. Lengths, unlike times, can be
-- compared between two clocks.
create view handoffs with (defer_binding) as
select
    child.span_no, child.parent_no, child.kind, parent.message_id,
    (parent.kind = 'producer' or parent.resource_no <> child.resource_no) and child.ended_at > child.started_at and (
        child.ended_at - child.started_at > parent.ended_at - parent.started_at
        or child.started_at > parent.ended_at + if(parent.kind = 'producer', interval 0 second, worker_drift())
    ) and (
        child.kind = 'consumer' or child.resource_no is null
        or child.resource_no in (select resource_no from spans where kind in ('model', 'tool'))
    ) as is_handed,
from spans as child
join spans as parent on parent.span_no = child.parent_no
where parent.kind in ('producer', 'client', 'other');

-- One row is one span of a branch that only hands work on, or one that it is handed to.
create table senders (span_no ubigint, is_handed boolean, message_id varchar);

-- Only if any: select 1 from spans group by trace_no
--   having min(resource_no) <> max(resource_no) or bool_or(kind = 'producer')
insert into senders
with recursive edges as materialized (from handoffs),
tree as (
    select span_no, span_no as top_no, kind, false as is_handed, message_id
    from spans
    where kind in ('producer', 'client', 'other') and (parent_no in (select span_no from spans)) is not true
    union all
    select edges.span_no, top_no, edges.kind, edges.is_handed is true, coalesce(edges.message_id, tree.message_id)
    from tree
    join edges on edges.parent_no = tree.span_no
    where not tree.is_handed
)
select span_no, is_handed, message_id
from tree
window branch as (partition by top_no)
qualify bool_or(is_handed) over branch and bool_and(is_handed or kind in ('producer', 'client', 'other')) over branch;

-- What is left of a sender is the name of its trace's message, which a run that died may have no other span for.
-- Only if any: from senders
update spans
set span_no = if(is_handed, spans.span_no, hash(spans.span_no)),
    kind = if(is_handed, kind, 'trace'),
    started_at = if(is_handed, started_at, null),
    has_remote_parent = true,
    message_id = if(is_handed, coalesce(spans.message_id, found.message_id), only_id)
from (
    select
        senders.*,
        if(min(spans.message_id) over trace = max(spans.message_id) over trace, spans.message_id, null) as only_id,
    from senders
    join spans using (span_no)
    window trace as (partition by trace_no)
) as found
where spans.span_no = found.span_no;
