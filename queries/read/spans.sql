-- One row is one span; a span that was sent twice is one.
create table spans as
-- Straight from a part, a function is worked out once for each distinct text.
with digested as not materialized (
    select *, digest(trace_id) as trace_no, digest(resource) as resource_digest from mapped_spans
),
stored as not materialized (
    select *, case when resource is not null then resource_digest end as resource_no from digested
),
opened as (
    select trace_id, span_id, kind, name, parent_id, started_at, arguments, tool_call_id, message_id, resource_no
    from stored
    where problem is null and ended_at is null and kind <> 'trace'
),
-- A span's end may come as a patch in a later file, without what its start had said.
patched as (
    select span.* replace (
        coalesce(nullif(span.kind, 'other'), opened.kind, 'other') as kind,
        coalesce(span.name, opened.name) as name,
        coalesce(span.parent_id, opened.parent_id) as parent_id,
        coalesce(opened.started_at, span.started_at) as started_at,
        coalesce(span.arguments, opened.arguments) as arguments,
        coalesce(span.tool_call_id, opened.tool_call_id) as tool_call_id,
        coalesce(span.message_id, opened.message_id) as message_id,
        coalesce(opened.resource_no, span.resource_no) as resource_no
    )
    from stored as span
    left join opened on opened.trace_id = span.trace_id and opened.span_id = span.span_id and span.ended_at is not null
    where problem is null and excluded is null
)
select
    digest(trace_id, span_id) as span_no,
    case when parent_id is not null then digest(trace_id, parent_id) end as parent_no,
    trace_no, source, place, trace_id, span_id, kind, name, started_at, ended_at, error, requested, message_id,
    resource_no,
    case when name is not null then scope end as scope,  -- only that of a call is asked for
    coalesce(has_remote_parent, false) as has_remote_parent,
    case
        when lower(tool_call_id) not in ('', 'unknown', 'null', 'none', '<not specified>') then tool_call_id
    end as tool_call_id,
    case when name in (select tool from tools) then arguments end as arguments,
    case when name in (select tool from tools) then result end as result,
    -- Temporal keeps all attempts in one span, and says how the one before the last failed.
    case when kind = 'tool' then attribute_of(attributes, 'retried_after') end as retried_after,
    case when kind = 'consumer' then [
        pair.value for pair in attributes if pair.key in ('messaging.destination.name', 'bullmq.queue.name')
    ][1] end as queue,
    case when kind = 'consumer' then try_cast(attribute_of(attributes, 'messaging.batch.message_count') as integer) end
        as count_messages,
    false as is_logged,
    null::varchar as worker, null::varchar as turn, null::boolean as has_status, null::boolean as is_over,
from patched;
