-- A tool's arguments and results as JSON, however they were printed.

-- A Python repr as JSON, token by token. Keyword arguments, as in Charge(id='ch_1'), make an object.
create macro json_string(token) as coalesce(
    try(json('"' || regexp_replace(regexp_replace(
        replace(replace(replace(replace(token[2:-2], '\\', chr(1)), '\''', ''''), '\"', '"'), '"', '\"'),
        '\\x([0-9a-f]{2})', '\\u00\1', 'g'), chr(1), '\\\\', 'g') || '"')::varchar),
    to_json(token[2:-2])::varchar
);

create macro json_token(token) as case
    when token[1] in ('''', '"') then json_string(token)
    when token in ('True', 'False', 'true', 'false') then lower(token)
    when token in ('None', 'null') then 'null'
    when ends_with(token, '=') then ',"' || token[:-2] || '":'
    when token = '(' or regexp_matches(token, '^[\w.]+\($') then case when token = '(' then '[' else '{' end
    when token = ')' then '}'
    when regexp_matches(token, '^([{}\[\],:]|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$') then token
    when regexp_matches(token, '^[\w.]+\(''[^'']*''\)$') then to_json(split_part(token, '''', 2))::varchar
    else to_json(token)::varchar
end;

create macro repr_as_json(text) as regexp_replace(list_aggr([
    json_token(token)
    for token in regexp_extract_all(
        case when regexp_matches(text, '^\w+=') then 'object(' || text || ')' else text end,
        '''(?:[^''\\]|\\.)*''|"(?:[^"\\]|\\.)*"|\w+=|[\w.]+\(''[^'']*''\)|'
        || 'datetime\.\w+\((?:[^()]|\([^()]*\))*\)|[\w.]+\(|'
        || '\((?:[^()]|\([^()]*\))*\)|<[^>]*>|[\w.+-]+|\S'
    )
], 'string_agg', ''), '([{,]),("\w+":)', '\1\2', 'g');

-- JSON, JSON inside a JSON string, or a repr, as JSON; any other text as it is.
create macro unquoted(text) as case when starts_with(text, '"') and json_valid(text) then text->>'$' else text end;

create macro as_json(text) as case
    when text is null or json_valid(text) or not regexp_matches(text, '^\s*([{\[]|\w+=|[\w.]+\(\w+=)') then text
    else coalesce(try(json(repr_as_json(text))::varchar), text)
end;

create macro if_json(text) as case
    when text ^@ '{' or regexp_matches(text, '^\s*[{\[]') then case when json_valid(text) then text end
end;
