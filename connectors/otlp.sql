-- One row is one span, or one line that holds no spans and should.

-- Files spell the keys in several ways. Structs without names are cast by position.
create or replace macro nth(fields, position) as struct_extract_at(fields, position);

-- A kvlist or an array as the JSON that it stands for, token by token. Both close alike, but a kvlist's
-- brackets follow the brace that ends its last entry.
create or replace macro plain_json(value) as list_aggr([
    case
        when token ^@ '{"key":' then token[8:-10] || ':'
        when token ^@ '{"kvlist' then if(ends_with(token, '['), '{', '{}')
        when token ^@ '{"array' then if(ends_with(token, '['), '[', '[]')
        when token ^@ '{"int' then regexp_extract(token, '-?\d+')
        when token ^@ '{"' then token[strpos(token, ':') + 1:-2]
        else case token when '{}' then 'null' when '}]}}' then '}' when ']}}' then ']' when ',' then ',' else '' end
    end
    for token in regexp_extract_all(
        value,
        '\{"key":"(?:[^"\\]|\\.)*","value":|\{"\w+":\{(?:"values":\[\]\}\}|"values":\[|\}\})|'
        || '\{"\w+":(?:"(?:[^"\\]|\\.)*"|[^{}]*)\}|\{\}|\}?\]\}\}|.'
    )
], 'string_agg', '');

-- What has passed through a float has 5.0 for 5.
create or replace macro whole(number) as split_part(number, '.', 1);

create or replace macro scalars_of(attributes) as [
    {'key': pair.key, 'value': coalesce(nth(pair.value, 1), whole(nth(pair.value, 2)), nth(pair.value, 3))}
    for pair in attributes
];

-- Most of a file's bytes, which no dialect reads, and which every new list would copy.
create or replace macro is_prompt_key(key) as
    key = 'gen_ai.input.messages' or key = 'gen_ai.system_instructions' or key ^@ 'llm.input_messages.';

-- Arrays of scalars are common, and say nothing that the audit needs.
create or replace macro pairs_of(attributes) as [
    {
        'key': pair.key,
        'value': case
            when is_prompt_key(pair.key) then null
            when nth(pair.value, 1) is not null then nth(pair.value, 1)
            when nth(pair.value, 2) is not null then whole(nth(pair.value, 2))
            when nth(pair.value, 3) is not null then nth(pair.value, 3)
            when nth(pair.value, 4) is not null then plain_json('{"kvlist":' || nth(pair.value, 4) || '}')
            when contains(nth(pair.value, 5), '{"kvlist') then plain_json('{"array":' || nth(pair.value, 5) || '}')
        end
    }
    for pair in attributes
];

create or replace macro listed(text) as case when text is not null then [text] end;

create or replace macro otel_spans() as table
with parsed as (
    select line, item, nth($request, 1) as batches,
        case
            when batches is not null then null
            when not json_valid(document) then 'not valid JSON'
            when not regexp_matches(document, '^\s*\{\s*("resource_?(?i:logs|metrics)"|\})')
                then 'not an OTLP export request'
        end as problem,
    from documents
),
-- The second unnest keeps a row that has a problem and no elements. A `case` would copy every list.
batches as (
    select line, item, unnest(batches) as batch, unnest(listed(problem)) as problem from parsed
),
scopes as (
    select
        line, item,
        resource_of(scalars_of(batch.resource.attributes)) as resource,
        unnest(nth(batch, 2)) as scope,
        unnest(listed(coalesce(problem, case when nth(batch, 2) is null then 'a resource without scopeSpans' end)))
            as problem,
    from batches
),
spans as (
    select line, item, resource, scope.scope.name as scope, unnest(scope.spans) as span,
        unnest(listed(problem)) as problem,
    from scopes
)
select
    line, item, problem, resource, scope,
    hex_id(nth(span, 1)) as trace_id,
    hex_id(nth(span, 2)) as span_id,
    hex_id(nth(span, 3)) as parent_id,
    coalesce(span.flags & 768 = 768, false) as has_remote_parent,
    span.name as span_name,
    whole(span.kind) as span_kind,
    make_timestamp((nullif(nth(span, 7), 0) // 1000)::bigint) as started_at,
    make_timestamp((nullif(nth(span, 8), 0) // 1000)::bigint) as ended_at,
    whole(span.status.code) in ('2', 'STATUS_CODE_ERROR', 'ERROR') as has_error_status,
    span.status.message as status_message,
    pairs_of(span.attributes) as pairs,
    case
        when span.events is not null
            then [{'name': event.name, 'pairs': scalars_of(event.attributes)} for event in span.events]
    end as events,
    len(span.links) as count_links,
    case when count_links = 1 then scalars_of(span.links[1].attributes) end as link_pairs,
from spans;
