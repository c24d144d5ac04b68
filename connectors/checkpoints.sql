-- One row is one run, response or call that _checkpoints/rows.py found in a thread, or one fact about its state.
-- A tool's name on a span of the kind `other` is a request: nothing in the checkpoints shows that the tool ran.
with opened as (
    select unnest(from_json(json, '{
        "langgraph_thread": "varchar", "trace_id": "varchar", "span_id": "varchar", "parent_id": "varchar",
        "kind": "varchar", "name": "varchar", "started_at": "timestamp", "ended_at": "timestamp", "error": "varchar",
        "tool_call_id": "varchar", "arguments": "varchar", "result": "varchar", "problem": "varchar",
        "requested": [{"id": "varchar", "name": "varchar"}], "metadata": "json", "fact": "json",
        "response": "varchar", "not_before": "varchar"
    }'))
    from told
)
select
    trace_id, span_id, parent_id, kind, name, started_at, ended_at, tool_call_id, result, requested, problem,
    'langgraph.checkpoints' as scope,
    left(error, 500) as error,
    coalesce(arguments, fact::varchar) as arguments,
    case when fact is not null then 'facts about the state' end as excluded,
    kept(members('metadata.', metadata)) || list_filter([
        {'key': 'thread_id', 'value': left(langgraph_thread, 200)},
        {'key': 'messaging.message.id', 'value': metadata->>'message_id'},
        {'key': 'checkpoint.response', 'value': response},
        {'key': 'checkpoint.not_before', 'value': not_before}
    ], lambda pair: pair.value is not null) as attributes,
from opened
