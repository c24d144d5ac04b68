-- One row is one node of one graph, and how much of the state it is known to have had.
select
    graph, node,
    coalesce(list(distinct extent) filter (extent is not null), []) as extents,
    list_distinct(flatten(list(distinct carried))) as carried_fields,
    list_distinct(flatten(list(distinct coalesce(sent, [])))) as sent_fields,
    list(distinct thread_id) as thread_ids,
from (
    select thread_id, [size.field for size in sizes if size.carried is not null] as carried, unnest(nodes, max_depth := 2)
    from state_facts
)
group by graph, node
order by graph, node;
