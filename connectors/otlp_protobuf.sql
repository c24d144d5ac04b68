-- One row is one span as _otlp_protobuf.py decoded it, or one message that it could not decode.
create or replace macro otel_spans() as table
select
    null::bigint as line, item, problem, status_message, pairs, events, count_links, link_pairs,
    resource_of(resource) as resource,
    nullif(scope, '') as scope,
    hex_id(ids[1]) as trace_id,
    hex_id(ids[2]) as span_id,
    hex_id(ids[3]) as parent_id,
    flags & 768 = 768 as has_remote_parent,
    name as span_name,
    kind as span_kind,
    make_timestamp((nullif(times[1], 0) // 1000)::bigint) as started_at,
    make_timestamp((nullif(times[2], 0) // 1000)::bigint) as ended_at,
    status = 2 as has_error_status,
from read_ndjson($path, maximum_object_size = $longest, hive_partitioning = false, columns = {
    'item': 'integer', 'problem': 'varchar', 'scope': 'varchar', 'ids': 'varchar[]', 'flags': 'bigint',
    'name': 'varchar', 'kind': 'varchar', 'times': 'ubigint[]', 'status': 'integer', 'status_message': 'varchar',
    'resource': 'struct(key varchar, value varchar)[]',
    'pairs': 'struct(key varchar, value varchar)[]',
    'count_links': 'integer',
    'link_pairs': 'struct(key varchar, value varchar)[]',
    'events': 'struct(name varchar, pairs struct(key varchar, value varchar)[])[]'
});
