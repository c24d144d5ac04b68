-- One row is one field of one graph.
with sizes as (
    select
        graph, field,
        quantile_disc(bytes, 0.5) as median_bytes,
        max(bytes) as max_bytes,
        quantile_disc(carried, 0.5) as carried_bytes,
    from (select graph, unnest(sizes, recursive := true) from state_facts)
    group by graph, field
),
writers as (
    select
        graph, field, node,
        sum(count) filter (effect <> 'unchanged') as count_writes,
        bool_or(effect in ('merged', 'ignored')) as shows_reducer,
        -- A reducer that only passes over empty writes, or tidies each, still lets one node overwrite another.
        bool_or(effect in ('merged', 'ignored', 'skipped', 'tidied', 'bypassed')) as has_reducer,
    from (select graph, unnest(writes, recursive := true) from state_facts)
    group by graph, field, node
),
written as (
    select
        graph, field,
        list({'node': node, 'writes': count_writes} order by count_writes desc, node) filter (count_writes > 0)
            as writers,
        bool_or(shows_reducer) as shows_reducer,
        bool_or(has_reducer) as has_reducer,
    from writers
    group by graph, field
),
read as (
    select graph, field, list(distinct node order by node) as readers
    from (select graph, node, unnest(reads) as field from (select unnest(nodes, max_depth := 2) from state_facts))
    group by graph, field
),
cleared as (select distinct graph, unnest(cleared) as field, true as is_fleeting from state_facts)
from sizes
full join written using (graph, field)
left join read using (graph, field)
left join cleared using (graph, field)
order by graph, field;
