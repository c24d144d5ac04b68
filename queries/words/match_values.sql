-- The values that say which operation a call or an effect is of.

-- Missing and redacted values, and ids that a spreadsheet has rounded, must never compare as equal.
create macro is_placeholder(text) as regexp_matches(
    text,
    '(?i)^(|\*{3,}|[<\[]?(redacted|filtered|hidden|masked)[>\]]|_*redacted_*|<not \w+>|\[scrubbed.*\]|'
    || '[<\[]([a-z]+[_-])*(redacted|secret|pii|e?mail|phone|person|name|address|card|iban|ssn)([_-][a-z]+)*[>\]]|'
    || '\d([.,]\d+)?e\+(1[1-9]|[2-9]\d))$'
) or text in ('NULL', 'null', 'None', 'NaN', 'nan', 'NaT', '<NA>', '#N/A', 'N/A', 'undefined', '\N');

create macro match_value(text) as case
    when is_placeholder(text) then null
    when regexp_matches(text, '^-?(0|[1-9]\d*)(\.\d*0|,\d\d?)$') then rtrim(rtrim(replace(text, ',', '.'), '0'), '.')
    when regexp_matches(text, '^[\[{]') then coalesce(try(json_normalize(text)), text)
    else nfc_normalize(text)
end;

-- A macro repeats its argument wherever it names it; a list's element is worked out once.
-- Most values are ids or addresses, which one test shows to need no reading.
create macro match_values(texts) as [
    case
        when regexp_full_match(text, '[A-Za-z][ -~]*[\d @-][ -~]*[!-~]|[1-9]\d*') then text
        else [match_value(trimmed) for trimmed in [trim(text, e' \t\r\n' || chr(160))]][1]
    end
    for text in texts
];

-- These may mean "no coupon" or "North America" beside an id, but they name no operation by themselves.
create macro blank_values() as ['-', 'n/a', 'NA', '(null)', '{}', '[]'];

create macro key_of(texts) as case
    when list_position(texts, null) is not null then null
    when list_contains(blank_values(), texts[1]) and list_has_all(blank_values(), texts) then null
    else to_json(texts)::varchar
end;

-- A row's values for all of its operations, with null for an empty cell. A callback or a narrower export lacks some.
create macro values_in(operations) as
    [nullif(text, '') for text in flatten([each.match_values for each in operations])];

-- The elements of a list are match values each, in any order.
create macro as_one_value(texts) as [
    case
        when len(elements) = 1 then elements[1]
        when len(elements) > 1 then [key_of(sorted) for sorted in [list_sort(match_values(elements))]][1]
    end
    for elements in [texts]
][1];

-- In a column, they stay as they are written, less the empty ones.
create macro as_one_column(texts) as [
    case when len(elements) = 1 then elements[1] when len(elements) > 1 then to_json(list_sort(elements))::varchar end
    for elements in [list_filter(texts, lambda text: trim(text) <> '')]
][1];

-- The key of those values that `expects` names, which are most often all of them.
create macro ask_of(key, texts, asked) as
    case when len(asked) = len(texts) then key else key_of(list_select(texts, asked)) end;
