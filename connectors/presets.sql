-- Words for the presets and their reader.

create or replace macro is_object(text) as regexp_matches(text, '^\s*\{');
create or replace macro is_json(text, opening) as
    case when regexp_matches(text, '^\s*\' || opening) then json_valid(text) else false end;

-- Looking for the key first saves a parse of most rows. With its opening quote, it would cost more than one.
create or replace macro text_at(document, pointer) as case
    when contains(document, split_part(pointer, '/', 2) || '"') then json_extract_string(document, pointer)
end;

create or replace macro object_at(document, pointer) as
    nullif(regexp_extract(text_at(document, pointer), '(?s)^\{.*'), '');

-- The log line around a row: a text log's, or the entry of a structured logger, which has a level and a time.
create or replace macro log_around(document) as coalesce(object_at(document, '/log'), case
    -- The ends of `level` and `severity`, from letters that are rare, and so quick to look for.
    when contains(document, 'vel') or contains(document, 'verity"') then list_filter([
        json_object('time', stamp)::varchar
        for stamp in try(json_extract_string(document, ['timestamp', '@timestamp', 'time', 'asctime', 'ts']))
        if stamp is not null
    ], lambda log: list_count(json_extract_string(document, ['level', 'levelname', 'severity'])) > 0)[1]
end);

create or replace macro list_of(text) as coalesce(try(json_extract_string(text, '$[*]')), []);

create or replace macro captured(text, pattern) as nullif(regexp_extract(text, pattern, 1), '');

-- Null where the bytes are not text.
create or replace macro base64_text(text) as try(decode(from_base64(text)));

-- Java writes bytes as signed numbers.
create or replace macro bytes_text(numbers) as try(decode(unhex(array_to_string(
    [printf('%02x', number & 255) for number in numbers::json::integer[]], ''
))));

-- For exports that give UTC and do not say so.
create or replace macro in_utc(text) as
    regexp_replace(trim(text), '(?i)^(.*\d[ T]\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AP]M)?)$', '\1 UTC');

-- Unlike a map, it lets a name repeat.
create or replace macro object_of(pairs) as try(json('{' || array_to_string(
    [to_json(pair[1]) || ':' || coalesce(to_json(pair[2]), 'null') for pair in pairs], ','
) || '}'));

-- The repr of Python's lists, tuples and dicts as JSON. An object in it is its one text, as of `UUID('x')`, or else
-- null. Text that is anything more, or is cut short, stays as it is.
create or replace macro literal_json(text) as coalesce(try(json(replace(array_to_string([
    case
        when starts_with(token, '''')
            then '"' || replace(replace(token[2:-2], '\''', ''''), '"', '\"') || '"'
        when regexp_matches(token, '^<.|^\w[\w.]*\(')
            then coalesce(to_json(captured(token, '^[\w.]+\(''([^''\\]*)''\)$'))::varchar, 'null')
        else coalesce(
            map {'True': 'true', 'False': 'false', 'None': 'null', '(': '[', ')': ']', ',)': ']'}[token], token
        )
    end
    for token in regexp_extract_all(
        text,
        '''(?:[^''\\]|\\.)*''|"(?:[^"\\]|\\.)*"|<[^<>]*>|\w[\w.]*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|\w+|,\)|\S'
    )
], ''), '\x', '\u00'))::varchar), text);
