-- A tool span inside a span of the same tool is the same call.
create macro is_new_call(above, child) as child.kind = 'tool' and (child.name = above.tool) is not true;

-- A consumer span begins a branch of its own, unless it is inside another.
create macro hangs_from(above, child) as
    above.span_no = nullif(child.parent_no, child.span_no) and (above.is_consumer or child.kind <> 'consumer');

-- What each span has, given what its parent has. At the top of a branch, `above` is all null.
create macro inheritance(heirs, forebears) as table
select
    child.* exclude (message_id),
    coalesce(above.top_no, child.span_no) as top_no,
    -- What a tool publishes is not the message that it works on.
    case
        when above.call_no is not null and child.kind = 'producer' then above.message_id
        else coalesce(child.message_id, above.message_id)
    end as message_id,
    case when is_new_call(above, child) then above.call_no else above.outer_call_no end as outer_call_no,
    case when is_new_call(above, child) then child.span_no else above.call_no end as call_no,
    case when child.kind = 'turn' then child.span_no else above.turn_span_no end as turn_span_no,
    case when child.kind = 'tool' then child.name else above.tool end as tool,
    above.span_no as above_no,
from query_table(heirs) as child
left join query_table(forebears) as above on hangs_from(above, child)
where kind <> 'trace';

-- A ring of parents hangs from no top, and a trace's own row is none. Each span under them stands alone.
create macro ancestry() as table
with recursive parents as materialized (
    select span_no, parent_no, kind, name, message_id, kind = 'consumer' as is_consumer
    from spans
    where span_no in (select parent_no from spans)
),
tree as (
    select
        span_no, is_consumer, span_no as top_no, message_id,
        null::ubigint as outer_call_no,
        case when kind = 'tool' then span_no end as call_no,
        case when kind = 'turn' then span_no end as turn_span_no,
        case when kind = 'tool' then name end as tool,
    from parents as child
    anti join parents as above on hangs_from(above, child)
    where kind <> 'trace'
    union all
    select span_no, is_consumer, top_no, message_id, outer_call_no, call_no, turn_span_no, tool
    from inheritance(parents, tree)
    where above_no is not null
)
from tree;

-- One attribute may hold the message's id near the root, and an id of its own further down, which a kill lays bare.
create view bared_ids with (defer_binding) as
select distinct trace_no, message_id
from (from spans where message_id is not null and parent_no is not null and not has_remote_parent) as span
anti join deliveries using (message_id)
anti join (select trace_no, resource_no from spans where parent_no is null) as root
    on root.trace_no = span.trace_no and root.resource_no is not distinct from span.resource_no
where kind = 'other' and parent_no not in (select span_no from spans);

-- Only if any: from spans anti join deliveries using (message_id) where message_id is not null and has_queue()
update spans
set message_id = null
from (
    from bared_ids
    where trace_no in (
        select trace_no from spans semi join deliveries using (message_id)
        group by trace_no having min(message_id) = max(message_id)
    )
) as bared
where spans.trace_no = bared.trace_no and spans.message_id = bared.message_id;

-- One row is one span that has children, with the top of its branch and what it passes on.
-- Empty unless any: from spans
create table ancestors as from ancestry();

-- One row is one span that takes up a message, in a branch that works on several, as a session or a batch does.
create table openers (span_no ubigint, top_no ubigint);

-- Only if any: select top_no from ancestors where call_no is null
--   group by top_no having min(message_id) <> max(message_id)
insert into openers
with worked_on as (
    select distinct top_no, message_id
    from ancestors
    where call_no is null and span_no in (select parent_no from spans where kind in ('model', 'tool'))
        and (not has_queue() or message_id in (select message_id from deliveries))
    qualify min(message_id) over (partition by top_no) <> max(message_id) over (partition by top_no)
)
select opener.span_no, opener.top_no
from (from ancestors semi join worked_on using (top_no, message_id) where call_no is null) as opener
join spans using (span_no)
join ancestors as above on above.span_no = parent_no
where opener.message_id is distinct from above.message_id;

-- Each begins a branch of its own, and the span around them all is no delivery.
-- Only if any: from openers
update spans
set parent_no = case when span_no not in (select span_no from openers) then parent_no end,
    kind = if(kind = 'consumer' and span_no in (select top_no from openers), 'other', kind)
where span_no in (select unnest([span_no, top_no]) from openers);

-- Only if any: from openers
create or replace table ancestors as from ancestry();

-- One row is one span, with the top of its branch and what it inherits. It is a view, since most spans are leaves.
create view descent with (defer_binding) as from inheritance(spans, ancestors);
