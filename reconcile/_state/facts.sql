-- One row is one fact that connectors/_checkpoints/facts.py stated of a step or a fork. `state_spans` has the spans.
create or replace temp table state_facts as
with latest as (
    select
        [pair.value for pair in attributes if pair.key = 'thread_id'][1] as thread_id,
        span_id, trace_id as checkpoint_id, parent_id, is_wanted,
        from_json(arguments, '{
            "kind": "varchar", "graph": "varchar", "is_unread": "boolean", "is_condensed": "boolean",
            "cleared": ["varchar"],
            "sizes": [{"field": "varchar", "bytes": "bigint", "carried": "bigint"}],
            "nodes": [{
                "graph": "varchar", "node": "varchar", "reads": ["varchar"], "extent": "varchar", "sent": ["varchar"]
            }],
            "writes": [{"field": "varchar", "node": "varchar", "effect": "varchar", "count": "bigint"}],
            "conflicts": [{
                "field": "varchar", "outcome": "varchar", "writers": ["varchar"], "winner": "varchar",
                "fits": ["varchar"]
            }]
        }') as fact,
    from state_spans
    where scope = 'langgraph.checkpoints' and excluded = 'facts about the state'
    qualify row_number() over (partition by thread_id, span_id order by place desc) = 1
)
select thread_id, unnest(fact)
from latest
-- An earlier reading may have caught a step that has ended since.
where is_wanted and not (
    fact.kind = 'pending'
    and (thread_id, checkpoint_id) in (select (thread_id, parent_id) from latest where parent_id is not null)
);
