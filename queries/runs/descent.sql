-- What a span has, given what its parent has.
create macro inherited(above, child) as {
    'span_no': child.span_no,
    'top_no': above.top_no,
    -- What a tool publishes is not the message that it works on.
    'message_id': case
        when child.kind = 'producer' and above.call_no is not null then above.message_id
        else coalesce(child.message_id, above.message_id)
    end,
    'outer_call_no': case
        when child.kind = 'tool' and child.name_no is distinct from above.name_no then above.call_no
        else above.outer_call_no
    end,
    -- A tool span inside a span of the same tool is the same call.
    'call_no': case
        when child.kind = 'tool' and child.name_no is distinct from above.name_no then child.span_no
        else above.call_no
    end,
    'name_no': coalesce(child.name_no, above.name_no),
    'turn_span_no': case when child.kind = 'turn' then child.span_no else above.turn_span_no end
};

-- One row is one span, with its place in its trace.
create table nodes as
with parents as (
    select span_no, kind = 'consumer' as is_consumer from spans where span_no in (select parent_no from spans)
)
select
    span.span_no, span.parent_no, span.kind, span.message_id,
    case when span.kind = 'tool' then digest(span.name) end as name_no,
    parent.span_no is null or (span.kind = 'consumer' and not parent.is_consumer) as is_top,
    span.span_no in (select span_no from parents) as is_parent,
from spans as span
left join parents as parent on parent.span_no = nullif(span.parent_no, span.span_no)
where span.kind <> 'trace';

-- One row is one span, with the top of its branch and what it inherits from its ancestors.
-- A recursion cannot spill to disk, so the leaves, which are most spans, are added after it.
create table descent as
with recursive tree as (
    select
        span_no, span_no as top_no, message_id,
        null::ubigint as outer_call_no,
        case when kind = 'tool' then span_no end as call_no,
        name_no,
        case when kind = 'turn' then span_no end as turn_span_no,
    from nodes
    where is_top
    union all
    select unnest(inherited(above, child))
    from tree as above
    join (from nodes where is_parent and not is_top) as child on child.parent_no = above.span_no
)
from tree;

insert into descent
select unnest(inherited(above, child))
from (from nodes where not is_parent and not is_top) as child
join descent as above on child.parent_no = above.span_no;

drop table nodes;

-- Spans whose parents form a ring hang from no top, and each stands alone.
-- Only if any: select 1 from spans where kind <> 'trace' having count(*) > (select count(*) from descent)
insert into descent
select span_no, span_no, message_id, null, case when kind = 'tool' then span_no end, null, null
from spans
anti join descent using (span_no)
where kind <> 'trace';
