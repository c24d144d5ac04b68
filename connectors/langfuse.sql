-- One row is one observation, or the header of a trace. Langfuse keeps the attributes of OpenTelemetry in `metadata`.

-- Exports encode some values as JSON once more, a CSV's times among them, and spell null in several ways.
create or replace macro decoded(text) as case
    when text in ('', '""', 'null', '\N') then null
    when text ^@ '"' then coalesce(try(text->>'$'), text)
    else text
end;

create or replace macro under(prefix, pairs) as
    [{'key': pair.key[len(prefix) + 1:], 'value': pair.value} for pair in pairs if pair.key ^@ prefix];

create or replace macro otel_spans() as table
with pages as (
    select line, item, problem, unnest(rows_in(document, ['data', 'traces'])) as document from documents
),
traces as (
    select line, item, problem, document,
        try(json_extract_string(document, ['trace', 'observations', '$.trace.observations', 'id'])) as inside,
    from pages
),
listed as (
    select line, item, problem, unnest(list_concat(
        case
            when inside[1] ^@ '{' then [inside[1]]
            when inside[2] is null or inside[4] is not null then [document]
        end,
        -- A page of traces lists only the ids of their observations.
        [row for row in try(coalesce(nullif(inside[2], '[]'), inside[3])->>'$[*]') if row ^@ '{']
    )) as document
    from traces
),
parsed as (
    select line, item, problem, unnest(try(from_json(document, '{
        "id": "varchar", "type": "varchar", "name": "varchar", "level": "varchar", "timestamp": "varchar",
        "input": "varchar", "output": "varchar", "metadata": "varchar", "release": "varchar",
        "traceId": "varchar", "parentObservationId": "varchar", "startTime": "varchar", "endTime": "varchar",
        "trace_id": "varchar", "parent_observation_id": "varchar", "start_time": "varchar", "end_time": "varchar",
        "statusMessage": "varchar", "sessionId": "varchar", "userId": "varchar",
        "status_message": "varchar", "session_id": "varchar", "user_id": "varchar", "isRootObservation": "varchar"
    }')))
    from listed
),
cleaned as (
    select line, item, problem, decoded(columns(* exclude (line, item, problem))) as "\0" from parsed
),
opened as materialized (
    select
        *,
        coalesce(traceId, trace_id) is null and timestamp is not null as is_header,
        case when is_header then id else coalesce(traceId, trace_id) end as trace,
        flattened('', if(metadata ^@ '{''', printed_json(metadata), metadata)) as fields,
        case when type = 'GENERATION' then requested_in(output) end as requested,
    from cleaned
),
typed as (
    select
        *,
        under('attributes.', fields) as attributes,
        case
            when is_header then 'trace'
            when type <> 'SPAN' then type
            -- Before there was a type for tools, one was a span that answered the model or had the name that it asked
            -- for. A graph's node may have that name too, but takes the whole conversation.
            when is_tool_message(output) or (is_asked_for and input not like '%"messages"%') then 'tool'
        end as stated_type,
    from opened
    left join (
        select distinct trace, unnest([each.name for each in requested]) as name, true as is_asked_for from opened
    ) using (trace, name)
)
select
    line, item,
    coalesce(problem, case when type is null and not is_header then 'not a trace or an observation' end) as problem,
    trace as trace_id,
    -- An observation may have its trace's id.
    case when is_header then 'trace:' || id else id end as span_id,
    coalesce(parentObservationId, parent_observation_id) as parent_id,
    -- An SDK that is given a trace's id makes up a parent for the root.
    list_contains([isRootObservation, value_of(attributes, 'langfuse.internal.as_root')], 'true') as has_remote_parent,
    utc_time(coalesce(startTime, start_time)) as started_at,
    utc_time(coalesce(endTime, end_time)) as ended_at,
    coalesce(value_of(fields, 'scope.name'), 'langfuse') as scope,
    resource_of(list_concat(under('resourceAttributes.', fields), [{'key': 'service.version', 'value': release}]))
        as resource,
    name as span_name,
    null::varchar as span_kind,
    level = 'ERROR' as has_error_status,
    coalesce(statusMessage, status_message) as status_message,
    list_concat(
        [
            pair for pair in [
                {'key': 'langfuse.observation.type', 'value': stated_type},
                {'key': 'langfuse.observation.input', 'value': nullif(input, '{}')},
                {'key': 'langfuse.observation.output', 'value': nullif(output, '{}')},
                {'key': 'session_id', 'value': coalesce(sessionId, session_id)},
                {'key': 'user_id', 'value': coalesce(userId, user_id)}
            ] if pair.value is not null
        ],
        [
            {'key': 'metadata.' || pair.key, 'value': pair.value}
            for pair in fields if not regexp_matches(pair.key, '^(attributes|resourceAttributes|scope)\.')
        ],
        case when is_header then kept_ids(members('input.', input)) else attributes end
    ) as pairs,
    []::struct(name varchar, pairs struct(key varchar, value varchar)[])[] as events,
    0 as count_links, null::struct(key varchar, value varchar)[] as link_pairs,
from typed
order by line, item;
