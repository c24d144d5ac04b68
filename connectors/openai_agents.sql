-- One row is one span, or the header of a trace, which has its metadata and no time.
with batches as (
    -- The SDK's own exporter posts batches as {"data": [...]}.
    select line, item, problem, unnest(case
        when problem is null and regexp_matches(document, '^\s*\{\s*"data"') then (document->'$.data[*]')::varchar[]
        else [document]
    end) as document
    from documents
),
parsed as (
    select line, item, problem, unnest(try(from_json(document, '{
        "object": "varchar", "id": "varchar", "trace_id": "varchar", "parent_id": "varchar", "group_id": "varchar",
        "started_at": "varchar", "ended_at": "varchar", "metadata": "varchar",
        "error": {"message": "varchar", "data": {"error": "varchar"}},
        "span_data": {"type": "varchar", "name": "varchar", "input": "varchar", "output": "varchar", "data": "varchar"}
    }')))
    from batches
),
typed as (
    select
        *,
        case
            when object = 'trace' then 'trace'
            when span_data.type = 'function' then 'tool'
            when span_data.type in ('generation', 'response') then 'model'
            when span_data.type = 'turn'
                or (span_data.type = 'custom' and try(span_data.data->>'sdk_span_type') = 'turn') then 'turn'
            else 'other'
        end as kind,
        -- The SDK for JavaScript keeps the whole completion.
        case when span_data.type = 'generation'
            then try(coalesce(span_data.output->'$[0].choices[0].message', span_data.output->'$[0]'))
        end as message,
        (span_data.type = 'custom' and span_data.name = 'temporal:executeActivity') is true as is_attempt,
    from parsed
)
select
    line, item, problem, kind, parent_id,
    case when kind = 'trace' then id else trace_id end as trace_id,
    id as span_id,
    case when kind = 'tool' then span_data.name end as name,
    if(is_attempt, 'openai-agents.temporal', 'openai-agents') as scope,
    utc_time(started_at) as started_at,
    utc_time(ended_at) as ended_at,
    case
        when error is not null
            then error_text(kind, concat_ws(': ', coalesce(error.message, 'error'), error.data.error))
    end as error,
    case when kind = 'tool' then span_data.input end as arguments,
    case when kind = 'tool' then span_data.output end as result,
    case when (message->>'role') is not null then [
        {'id': request->>'id', 'name': request->>'$.function.name'}
        for request in json_extract(message, '$.tool_calls[*]')
    ] end as requested,
    kept(list_concat(
        flattened('metadata.', metadata), [{'key': 'group_id', 'value': group_id}],
        kept_ids(members('span_data.data.', span_data.data))
    )) as attributes,
    null as has_remote_parent, null as resource, null as tool_call_id, null as excluded,
from typed
