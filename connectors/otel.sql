-- What the containers of OpenTelemetry spans share. Each defines `otel_spans()`, which dialects.sql reads:
--   line, item, problem, trace_id, span_id, parent_id, has_remote_parent, started_at, ended_at, scope, resource,
--   span_name, span_kind (as OTLP numbers or names it), has_error_status, status_message,
--   pairs (all attributes, as {key, value}), events ({name, pairs}), count_links, link_pairs (of the only link).

-- Generic protobuf-to-JSON writes ids in base64. Hex is valid base64 too, so the length decides.
create or replace macro hex_id(id) as case
    when strlen(id) in (12, 24) and ends_with(id, '=') then coalesce(lower(hex(try(from_base64(id)))), id)
    when id <> repeat('0', strlen(id)) then lower(id)
end;

-- A quote inside a text is escaped, so these are found only between texts.
create or replace macro resource_of(pairs) as
    '{' || replace(replace((to_json(kept(pairs))::varchar)[9:-3], '"},{"key":', '",'), '","value":', '":') || '}';
