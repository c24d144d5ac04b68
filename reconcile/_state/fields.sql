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
subgraphs as (
    select distinct graph, node, true as is_subgraph
    from (select unnest(nodes, max_depth := 2) from state_facts)
    where extent = 'subgraph'
),
writers as (
    select
        graph, field, node,
        sum(count) filter (effect not in ('unchanged', 'returned')) as count_writes,
        bool_and(effect in ('unchanged', 'returned', 'restored')) as only_writes_back,
        bool_or(effect in ('merged', 'ignored')) as shows_reducer,
        -- A reducer that only passes over empty writes, or tidies each, still lets one node overwrite another.
        bool_or(effect in ('skipped', 'tidied', 'bypassed')) as has_reducer,
        bool_or(effect = 'altered') as is_altered,
        -- A subgraph returns all of its fields anyway.
        bool_or(effect = 'returned' and is_subgraph is null and node not like '(%') as may_mutate,
    from (select graph, unnest(writes, recursive := true) from state_facts)
    left join subgraphs using (graph, node)
    group by graph, field, node
),
written as (
    select
        graph, field,
        list({'node': node, 'writes': count_writes} order by count_writes desc, node) filter (count_writes > 0)
            as writers,
        coalesce(list(node) filter (only_writes_back), []) as bystanders,
        list(node) filter (may_mutate) as mutators,
        bool_or(shows_reducer) or (bool_or(is_altered) and not bool_or(may_mutate)) as shows_reducer,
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
