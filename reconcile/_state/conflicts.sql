-- One row is one way in which rival writes to one field ended.
select
    graph, field, outcome,
    count(*) as count,
    list_sort(list_distinct(flatten(list(distinct writers)))) as nodes,
    max(len(writers)) > 1 as has_rival_nodes,
    min(winner) as winner,
    -- The rules that fit every step. A fact that names none, as older ones do, contradicts no order.
    bool_and('first' in fits) is not false as fits_first,
    bool_and('last' in fits) is not false as fits_last,
    bool_and(coalesce('rank' in fits, false)) and (bool_or('rising' in fits) and bool_or('falling' in fits)) is not true
        as fits_rank,
    bool_and(coalesce('lone' in fits, false)) as is_lone,
    list(distinct thread_id) as thread_ids,
from (select graph, thread_id, unnest(conflicts, max_depth := 2) from state_facts)
group by graph, field, outcome
order by graph, field, count desc, outcome;
