-- One row is one span, with the top of its branch and what it inherits from its ancestors.
create table descent as
with recursive nodes as (
    select
        span.span_no, span.parent_no, span.kind, span.message_id,
        case when span.kind = 'tool' then digest(span.name) end as name_no,
        parent.span_no is null or (span.kind = 'consumer' and not parent.is_consumer) as is_top,
    from spans as span
    left join (
        select span_no, kind = 'consumer' as is_consumer from spans where span_no in (select parent_no from spans)
    ) as parent on parent.span_no = nullif(span.parent_no, span.span_no)
    where span.kind <> 'trace'
),
tree as (
    select
        span_no, span_no as top_no, message_id,
        null::ubigint as outer_call_no,
        case when kind = 'tool' then span_no end as call_no,
        name_no,
        case when kind = 'turn' then span_no end as turn_span_no,
    from nodes
    where is_top
    union all
    select
        child.span_no, tree.top_no,
        -- What a tool publishes is not the message that it works on.
        case
            when child.kind = 'producer' and tree.call_no is not null then tree.message_id
            else coalesce(child.message_id, tree.message_id)
        end,
        case
            when child.kind = 'tool' and child.name_no is distinct from tree.name_no then tree.call_no
            else tree.outer_call_no
        end,
        -- A tool span inside a span of the same tool is the same call.
        case
            when child.kind = 'tool' and child.name_no is distinct from tree.name_no then child.span_no
            else tree.call_no
        end,
        coalesce(child.name_no, tree.name_no),
        case when child.kind = 'turn' then child.span_no else tree.turn_span_no end,
    from tree
    join nodes as child on child.parent_no = tree.span_no
    where not child.is_top
)
select * exclude (name_no) from tree;

-- Spans whose parents form a ring hang from no top, and each stands alone.
-- Only if any: select 1 from spans where kind <> 'trace' having count(*) > (select count(*) from descent)
insert into descent
select span_no, span_no, message_id, null, case when kind = 'tool' then span_no end, null
from spans
anti join descent using (span_no)
where kind <> 'trace';
