-- One row is one span. Jaeger keeps the status, kind and scope of OpenTelemetry as tags, and its events as logs.
create or replace macro otel_spans() as table
with traces as (
    select line, item, problem, unnest(rows_in(document, ['data'])) as trace from documents
),
listed as (
    select
        line, item, problem,
        try(from_json(
            trace->'processes', '"map(varchar, struct(serviceName varchar, tags struct(key varchar, value varchar)[]))"'
        )) as processes,
        unnest(rows_in(trace, ['spans'])) as span,
    from traces
),
parsed as (
    select line, item, problem, processes, unnest(try(from_json(span, '{
        "traceID": "varchar", "spanID": "varchar", "parentSpanID": "varchar", "operationName": "varchar",
        "startTime": "varchar", "duration": "ubigint", "processID": "varchar",
        "references": [{"refType": "varchar", "traceID": "varchar", "spanID": "varchar"}],
        "tags": [{"key": "varchar", "value": "varchar"}],
        "logs": [{"fields": [{"key": "varchar", "value": "varchar"}]}],
        "process": {"serviceName": "varchar", "tags": [{"key": "varchar", "value": "varchar"}]}
    }')))
    from listed
),
placed as (
    select
        * replace (coalesce(process, processes[processID]) as process),
        -- A consumer's parent is written as FOLLOWS_FROM, and so is a link, which may lead to another trace.
        [each for each in "references" if each.traceID is null or each.traceID = traceID] as relatives,
    from parsed
)
select
    line, item, problem,
    -- Jaeger leaves out leading zeros.
    hex_id(if(len(traceID) < 32, lpad(traceID, 32, '0'), traceID)) as trace_id,
    hex_id(spanID) as span_id,
    hex_id(coalesce(
        [each for each in relatives if each.refType = 'CHILD_OF'][1].spanID, parentSpanID, relatives[1].spanID
    )) as parent_id,
    false as has_remote_parent,
    utc_time(startTime) as started_at,
    try(started_at + to_microseconds(duration::bigint)) as ended_at,
    coalesce(value_of(tags, 'otel.scope.name'), value_of(tags, 'otel.library.name')) as scope,
    resource_of(list_concat([{'key': 'service.name', 'value': process.serviceName}], process.tags)) as resource,
    operationName as span_name,
    'SPAN_KIND_' || upper(value_of(tags, 'span.kind')) as span_kind,
    value_of(tags, 'error') = 'true' or value_of(tags, 'otel.status_code') = 'ERROR' as has_error_status,
    value_of(tags, 'otel.status_description') as status_message,
    tags as pairs,
    [{'name': value_of(log.fields, 'event'), 'pairs': log.fields} for log in logs] as events,
    len([each for each in "references" if each.refType = 'FOLLOWS_FROM' and each.traceID <> traceID]) as count_links,
    null::struct(key varchar, value varchar)[] as link_pairs,
from placed;
