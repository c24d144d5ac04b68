-- Values inside a row, a document or a span.

create macro member_of(document, pointer) as try(json_extract_string(document, pointer));

-- Without the cast, a constant null would give a text and not a list.
create macro elements_of(document) as case
    when starts_with(ltrim(document), '[') then try(json_extract_string(document, '$[*]'))::varchar[]
    when document is not null then [document]
end;

-- Broken JSON, or bytes such as Avro's, raw or in base64. Text in brackets may be a line of a log, and no list.
create macro is_opaque(text) as case
    when regexp_matches(text, '^(\{|\[\s*[{"])') then not json_valid(text)
    when regexp_matches(text, '[\x00-\x08\x0e-\x1a\x1c-\x1f]') then true
    when regexp_full_match(text, '(AAAA[\w+/-]{4,}=*|[\w+/-]{10,}==?)\s*') then true
    -- A word or a hexadecimal id fits base64's alphabet too.
    when regexp_full_match(text, '([A-Za-z\d+/]{4}){5,}\s*')
        then regexp_matches(text, '[\d+/]') and text <> lower(text) and text <> upper(text)
end;

create macro filled_members(prefix, object) as [
    {'name': prefix || member[1], 'text': member[2]}
    for member in list_zip(json_keys(object), object->>'$.*') if trim(member[2]) <> ''
];

create macro only_value(texts) as case when len(texts) = 1 then texts[1] end;

create macro idempotency_keys_in(arguments) as json_extract_string(
    case when contains(arguments, 'idempotency') then arguments end, ['idempotency_key', 'idempotencyKey']
);

create macro attribute_of(attributes, wanted) as [pair.value for pair in attributes if pair.key = wanted][1];

-- Ties a transcript's result to its call. A short id may be counted up, so it holds only within a conversation.
create macro handle_of(tool_call_id, thread) as
    digest(tool_call_id, if(strlen(tool_call_id) > 10, '', coalesce(thread, '')));

-- OpenTelemetry joins a record's topic, partition and offset with points.
create macro kafka_id(message_id) as nullif(regexp_replace(message_id, '\.(\d+)\.(\d+)$', ':\1:\2'), message_id);
