-- What the trace connectors share, first of all the rule that keeps prompts and model output out of the store.

create or replace macro is_id_key(key) as regexp_matches(key, '(?i:(^|[._-])id)$|[a-z]Id$');

-- Keys that hold content by convention, or by the look of their name.
create or replace macro content_words() as
    '(?i)prompt|completion|messages|content|instruction|input|output|result|response|question|answer|query|text|body|'
    || 'argument|args|parameters|definitions|schema|description|document|reasoning|summary|msg|message$|'
    || 'secret|password|token|authorization|cookie|api.?key';

-- Only what looks like an id is kept: short, in no list, and either named like one or a single ASCII word under a
-- harmless key. This runs for every attribute, so the cheap tests come first.
create or replace macro is_kept(key, value) as case
    when key is null or value is null or strlen(value) > 200 then false
    when (suffix(key, 'd') or suffix(key, 'D')) and is_id_key(key) then not regexp_matches(key, '\.\d+\.')
    when regexp_matches(key, '\.\d+\.|' || content_words()) then false
    else regexp_matches(value, '^[!-z]+$')
end;

create or replace macro members(prefix, object) as [
    {'key': prefix || member[1], 'value': member[2]}
    for member in coalesce(try(list_zip(json_keys(object), object->>'$.*')), [])
];

-- The members of a JSON object and of the objects in it, under dotted keys.
create or replace macro flattened(prefix, object) as flatten([
    case when starts_with(pair.value, '{') then members(pair.key || '.', pair.value) else [pair] end
    for pair in members(prefix, object)
]);

create or replace macro kept(pairs) as [pair for pair in pairs if is_kept(pair.key, pair.value)];

create or replace macro kept_ids(pairs) as [pair for pair in kept(pairs) if is_id_key(pair.key)];

-- A tool's error is its own; any other span's may quote the model, so only the exception's name is kept.
create or replace macro error_text(kind, text) as case
    -- JavaScript puts the message before the name.
    when contains(text, e'\n\nGraphInterrupt: ') then 'GraphInterrupt'
    when kind = 'tool' then left(split_part(text, 'Traceback (most recent call last)', 1), 500)
    when text is not null
        then coalesce(
            nullif(regexp_extract(text, '^([\w.]+(Error|Exception|Interrupt|Timeout|Required|Deferred))\b', 1), ''),
            'error'
        )
end;

-- Epoch times show their unit by their size. Times without a zone are in the session's: UTC, or the source's own.
create or replace macro utc_time(text) as case
    when regexp_matches(text, '^\d{18,19}$') then make_timestamp(try_cast(text as bigint) // 1000)
    when regexp_matches(text, '^\d{15,16}(\.\d+)?$') then make_timestamp(text::double::bigint)
    when regexp_matches(text, '^\d{12,13}(\.\d+)?$') then make_timestamp((text::double * 1e3)::bigint)
    when regexp_matches(text, '^\d{9,10}(\.\d+)?$') then make_timestamp((text::double * 1e6)::bigint)
    when regexp_matches(text, '^\d{4}-') then make_timestamp(epoch_us(try_cast(text as timestamptz)))
end;

create or replace macro value_of(pairs, wanted) as list_filter(pairs, lambda pair: pair.key = wanted)[1].value;

-- LangChain's answer to a model's request.
create or replace macro is_tool_message(text) as
    list_count(try(json_extract_string(text, ['tool_call_id', '$.kwargs.tool_call_id']))) > 0;

-- The rows under the first of `paths` that holds a list, or else the document itself.
create or replace macro rows_in(document, paths) as coalesce(
    try(json_extract_string(list_filter(json_extract_string(document, paths), lambda text: text ^@ '[')[1], '$[*]')),
    [document]
);

-- What Python and ClickHouse print for a list or a map, as JSON.
create or replace macro printed_json(text) as try(json(list_aggr([
    case
        when token ^@ '''' then '"' || replace(replace(replace(replace(
            token[2:-2], '\\', '\u005c'), '\''', ''''), '"', '\"'), '\x', '\u00') || '"'
        when token ^@ '"' then replace(replace(token, '\\', '\u005c'), '\x', '\u00')
        when token in ('None', 'nan') then 'null'
        else lower(token)
    end
    for token in regexp_extract_all(text, '''(?:[^''\\]|\\.)*''|"(?:[^"\\]|\\.)*"|\w+|[^\w''"]+')
], 'string_agg', ''))::varchar);

-- A search at every depth takes the square of the nesting, and no response has so many brackets.
create or replace macro searchable(text) as case
    when strlen(text) < 10000 then text
    when strlen(text) - strlen(replace(replace(text, '{', ''), '[', '')) < 5000 then text
end;

-- The calls that a model's response asks for, in the shape of any provider or framework. Null if none is seen,
-- since a response of an unknown shape may hold some.
create or replace macro requested_in(response) as list_filter([[
    {
        'id': coalesce(
            part.call_id, part.toolCallId, part.toolUse.toolUseId, part.function_call.id, part.functionCall.id,
            part.toolRequest.ref, part.tool_call.id, part.id
        ),
        'name': coalesce(
            part.function.name, part.toolName, part.toolUse.name, part.function_call.name, part.functionCall.name,
            part.toolRequest.name, part.tool_call.tool_name, part.name
        )
    }
    for part in try(from_json(
        -- LangChain lists the same calls in several places.
        coalesce(
            [
                listed for listed in json_extract(searchable(response), '$..tool_calls')
                if json_array_length(listed) > 0
            ][1],
            to_json(json_extract(searchable(response), '$..[*]'))
        ),
        '[{
            "type": "varchar", "id": "varchar", "call_id": "varchar", "name": "varchar", "args": "json",
            "function": {"name": "varchar", "arguments": "varchar"}, "toolCallId": "varchar", "toolName": "varchar",
            "toolUse": {"toolUseId": "varchar", "name": "varchar"},
            "toolRequest": {"ref": "varchar", "name": "varchar"},
            "tool_call": {"id": "varchar", "tool_name": "varchar"},
            "function_call": {"id": "varchar", "name": "varchar"}, "functionCall": {"id": "varchar", "name": "varchar"}
        }]'
    ))
    if part.type in ('tool_call', 'tool_use', 'function_call', 'custom_tool_call')
        or (part.name is not null and part.args is not null)
        or coalesce(
            part.function.arguments, part.toolName, part.toolUse.name, part.function_call.name, part.functionCall.name,
            part.toolRequest.name, part.tool_call.tool_name
        ) is not null
]], lambda calls: len(calls) > 0)[1];
