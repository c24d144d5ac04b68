-- One row is one span. Dumps nest and spell their fields as they like, so each is looked up by its dotted path,
-- without case or underscores.

-- The members of an object, or of OTLP's list of keys and values.
create or replace macro entries_of(prefix, text) as case
    when text ^@ '[' then [
        {
            'key': prefix || (coalesce(entry->>'key', entry->>'Key')),
            'value': coalesce(
                entry->>'$.Value.Value', list_any_value(json_extract_string(entry, '$.value.*')), entry->>'value'
            )
        }
        for entry in try(json_extract(text, '$[*]'))
    ]
    else members(prefix, text)
end;

create or replace macro is_whole(key) as
    regexp_matches(key, '(value|args|arguments|result|_request|_response|schema|parameters|metadata)$');

create or replace macro children(pairs) as flatten([
    entries_of(pair.key || '.', pair.value)
    for pair in pairs
    if (pair.value ^@ '{' and not is_whole(pair.key))
        or (pair.value ^@ '[' and regexp_matches(pair.key, '^(?i)(resource|(resource.?|span_?)?attributes)$'))
]);

create or replace macro below(path, pairs) as [
    {'key': regexp_replace(pair.key, '^(?i:' || path || ')\.', ''), 'value': pair.value}
    for pair in pairs if regexp_matches(pair.key, '^(?i:' || path || ')\.')
];

create or replace macro flat_id(id, is_decimal, width) as hex_id(case
    when is_decimal then lpad(hex(try_cast(id as uhugeint)), width, '0')
    else regexp_replace(id, '^0x|^None$', '')
end);

-- JavaScript's times are [seconds, nanoseconds].
create or replace macro flat_time(text) as utc_time(case
    when text ^@ '[' then try(((text->>0)::bigint * 1000000 + (text->>1)::bigint // 1000)::varchar)
    else text
end);

create or replace macro otel_spans() as table
with traces as (
    select line, item, problem, unnest(rows_in(document, ['traces', 'data'])) as document from documents
),
listed as (
    select line, item, problem, unnest(rows_in(document, ['spans', '$'])) as document from traces
),
nested as (
    select line, item, problem, unnest(list_concat([document], case
        when contains(document, '"child_spans"') then try(json_extract_string(document, '$..child_spans[*]'))
    end)) as document
    from listed
),
cells as (
    select line, item, problem, [
        {
            'key': cell.key,
            'value': case
                when regexp_matches(cell.value, '^\[*\{?''') and not regexp_matches(cell.key, 'value$')
                    then coalesce(printed_json(cell.value), cell.value)
                else cell.value
            end
        }
        for cell in members('', document)
    ] as first_level
    from nested
),
second_level as (select *, children(first_level) as second_level from cells),
third_level as (select *, children(second_level) as third_level from second_level),
fourth_level as (select *, children(third_level) as fourth_level from third_level),
opened as (
    select line, item, problem, [
        field for field in list_concat(first_level, second_level, third_level, fourth_level, children(fourth_level))
        if field.value not in ('', 'NaN')
    ] as fields
    from fourth_level
),
keyed as (
    select *, [lower(replace(field.key, '_', '')) for field in fields] as keys from opened
),
named as (
    select
        line, item, problem, fields,
        fields[coalesce(
            list_position(keys, 'traceid'), list_position(keys, 'context.traceid'),
            list_position(keys, 'spancontext.traceid')
        )].value as trace_id,
        fields[coalesce(
            list_position(keys, 'context.spanid'), list_position(keys, 'spancontext.spanid'),
            list_position(keys, 'spanid'), list_position(keys, 'id')
        )].value as span_id,
        fields[coalesce(
            list_position(keys, 'parentspanid'), list_position(keys, 'parentid'), list_position(keys, 'parent.spanid'),
            list_position(keys, 'parentspancontext.spanid')
        )].value as parent_id,
        fields[coalesce(
            list_position(keys, 'parent.isremote'), list_position(keys, 'parentspancontext.isremote')
        )].value as is_remote,
        fields[coalesce(list_position(keys, 'name'), list_position(keys, 'spanname'))].value as span_name,
        fields[coalesce(list_position(keys, 'kind'), list_position(keys, 'spankind'))].value as kind,
        fields[coalesce(
            list_position(keys, 'starttimeunixnano'), list_position(keys, 'starttime'), list_position(keys, 'timestamp')
        )].value as start_time,
        fields[coalesce(list_position(keys, 'endtimeunixnano'), list_position(keys, 'endtime'))].value as end_time,
        fields[coalesce(
            list_position(keys, 'durationms'), list_position(keys, 'durationns'), list_position(keys, 'durationnano'),
            list_position(keys, 'duration')
        )].value as duration,
        case
            when list_contains(keys, 'durationms') then 1e3
            when list_has_any(keys, ['durationns', 'durationnano', 'spanname']) then 1e-3
            -- Otherwise a duration has the unit of the start.
            when regexp_matches(start_time, '^\d+$') then pow(10, 16 - len(start_time))
        end as microseconds_in_unit,
        fields[coalesce(
            list_position(keys, 'status.code'), list_position(keys, 'status.statuscode'),
            list_position(keys, 'statuscode'), list_position(keys, 'status'),
            list_position(keys, 'tags.otel.statuscode')
        )].value as status,
        list_contains(keys, 'tags.error') as has_error_tag,
        fields[coalesce(
            list_position(keys, 'status.message'), list_position(keys, 'status.description'),
            list_position(keys, 'statusmessage'), list_position(keys, 'statusdescription'),
            list_position(keys, 'tags.error')
        )].value as status_message,
        fields[coalesce(
            list_position(keys, 'scope.name'), list_position(keys, 'scopename'),
            list_position(keys, 'instrumentationscope.name'), list_position(keys, 'instrumentationlibrary.name'),
            list_position(keys, 'tags.otel.scope.name')
        )].value as scope,
        fields[coalesce(list_position(keys, 'events'), list_position(keys, 'spanevents'))].value as events,
        fields[list_position(keys, 'events.name')].value as event_names,
        fields[list_position(keys, 'events.attributes')].value as event_attributes,
        fields[coalesce(list_position(keys, 'links.attributes'), list_position(keys, 'links'))].value as links,
        fields[list_position(keys, 'attributes.llm.outputmessages')].value as output_messages,
        -- Other SDKs number the kinds from another start.
        list_contains(keys, 'starttimeunixnano') as has_otlp_kinds,
    from keyed
),
typed as (
    select
        *,
        regexp_matches(trace_id, '^\d{33,}$') as is_decimal,
        upper(regexp_extract(kind, '[a-zA-Z]+$')) as kind_name,
        -- ClickHouse keeps the events' fields in parallel lists.
        case
            when event_names is not null then try(list_zip(event_names->>'$[*]', event_attributes->>'$[*]'))
            else [
                (
                    coalesce(event->>'name', event->>'event_name', event->>'Name'),
                    coalesce(event->>'attributes', event->>'Attributes')
                )
                for event in try(json_extract(events, '$[*]'))
            ]
        end as named_events,
        -- Phoenix gathers the numbered attributes of a response into lists.
        [
            {
                'type': 'tool_call',
                'id': coalesce(part->>'/tool_call.id', part->>'/tool_call/id'),
                'name': coalesce(part->>'/tool_call.function.name', part->>'/tool_call/function/name')
            }
            for part in try(json_extract(searchable(output_messages), '$..[*]'))
            if json_exists(part, '/tool_call.function.name') or json_exists(part, '/tool_call')
        ] as parts,
    from named
)
select
    line, item, problem, scope, span_name, status_message,
    flat_id(trace_id, is_decimal, 32) as trace_id,
    flat_id(span_id, is_decimal, 16) as span_id,
    flat_id(parent_id, is_decimal, 16) as parent_id,
    coalesce(is_remote = 'true', false) as has_remote_parent,
    flat_time(start_time) as started_at,
    coalesce(
        flat_time(end_time), try(started_at + to_microseconds((duration::double * microseconds_in_unit)::bigint))
    ) as ended_at,
    resource_of(below('resource(.?_?attributes)?', fields)) as resource,
    case when kind_name <> '' then 'SPAN_KIND_' || kind_name when has_otlp_kinds then kind[1] end as span_kind,
    regexp_matches(status, '(?i)^([\w.]*error|2(\.0)?)$') or has_error_tag as has_error_status,
    list_concat(
        below('(span_?)?attributes|tags', fields),
        case when kind_name in ('TOOL', 'LLM') then [{'key': 'openinference.span.kind', 'value': kind_name}] end,
        case
            when len(parts) > 0 then [{'key': 'gen_ai.output.messages', 'value': to_json([{'parts': parts}])::varchar}]
        end
    ) as pairs,
    [{'name': event[1], 'pairs': entries_of('', event[2])} for event in named_events] as events,
    try(json_array_length(links)) as count_links,
    case when count_links = 1 then entries_of('', coalesce(links->>'$[0].attributes', links->>0)) end as link_pairs,
from typed;
