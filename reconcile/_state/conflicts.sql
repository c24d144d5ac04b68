-- One row is one way in which rival writes to one field ended.
select
    graph, field, outcome,
    count(*) as count,
    list_sort(list_distinct(flatten(list(distinct writers)))) as nodes,
    max(len(writers)) > 1 as has_rival_nodes,
    min(winner) as winner,
    list(distinct thread_id) as thread_ids,
from (select graph, thread_id, unnest(conflicts, max_depth := 2) from state_facts)
group by graph, field, outcome
order by graph, field, count desc, outcome;
